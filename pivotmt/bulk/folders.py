"""A folder of documents to a folder of translations, a group of documents at a time."""

import dataclasses
import functools
import logging
import os
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import get_args

from pivotmt.bulk import walking
from pivotmt.bulk.drafting import Drafter, Job, unreadable
from pivotmt.bulk.ledger import Ledger, State, check_folders, open_ledger
from pivotmt.bulk.sharing import bulk_scale, lead
from pivotmt.documents.file_languages import other_language
from pivotmt.documents.formats import format_of
from pivotmt.documents.sources import Source
from pivotmt.errors import InputError
from pivotmt.progress import track
from pivotmt.settings import require
from pivotmt.settings.beam import Beam
from pivotmt.tensors.workers import worker_count
from pivotmt.text.files import expanded
from pivotmt.text.paragraphs import Layout
from pivotmt.translator.contract import Translator
from pivotmt.translator.results import Translation
from pivotmt.translator.segments import Segment
from pivotmt.translator.shares import Work

logger = logging.getLogger(__name__)

# A batch is sized to take about this long: that much is lost to a kill, however slow the model.
BATCH_SECONDS = 5.0
SMALLEST_BATCH, LARGEST_BATCH = 100_000, 2_000_000  # characters
_LOG_SECONDS = 30.0


@dataclass
class FolderReport:
    """How many of a folder's documents were translated, and why any failed."""

    translated: int = 0
    already_done: int = 0
    passed_over: int = 0  # hidden files and folders, folders of translations, and messages in other languages
    failures: dict[str, str] = field(default_factory=dict)  # a document's path within the folder -> the reason


def translate_folder(
    model: Translator,
    folder: str | Path,
    out: str | Path,
    preset: str | Beam = "default",
    *,
    tokenized: bool = False,
    encoding: str = "utf-8",
    layout: Layout = "auto",
    unknown: str | None = None,
) -> FolderReport:
    """Translate each document under `folder` that has no up-to-date translation under `out`.

    A document that cannot be translated is logged and listed in the report, and the others go on.
    """
    require(layout in get_args(Layout), "layout", layout, "auto, lines or wrapped")
    folder, out, beam = expanded(folder), expanded(out), Beam.of(preset, unknown)
    scale = bulk_scale(model.device)

    def job(work: Work[Segment, Translation]) -> FolderReport:
        check_folders(folder, out)
        drafter = functools.partial(_drafted, model, Drafter(work, model.target, LARGEST_BATCH * scale))
        with open_ledger(out, (model, beam, tokenized, encoding, layout)) as ledger:
            return _FolderRun(folder, ledger, drafter, model.source, model.target, encoding, layout, scale).run()

    def work(segments: list[Segment], _: int) -> list[Translation]:
        return model.translate_segments(segments, beam, tokenized=tokenized, bare=True)

    return lead(job, model.on_every_core(work))


def _drafted(model: Translator, drafter: Drafter, jobs: list[Job]) -> list[str]:
    """The drafter's answer. Each core takes whole documents if they divide evenly, since reading them is slow too.

    Otherwise one process reads them, and the cores share their segments.
    """
    workers, sizes = worker_count(model.device), list(map(len, jobs))
    if workers == 1 or 2 * workers * max(sizes, default=0) > sum(sizes):
        return drafter(jobs, 0)
    return model.on_every_core(dataclasses.replace(drafter, largest_batch=drafter.largest_batch // workers))(jobs, 0)


@dataclass
class _FolderRun:
    folder: Path
    ledger: Ledger
    drafter: Callable[[list[Job]], list[str]]
    source: str
    target: str
    encoding: str
    layout: Layout
    scale: int  # of the largest batch
    report: FolderReport = field(default_factory=FolderReport)

    def run(self) -> FolderReport:
        total = sum(not entry.hidden for entry in walking.walk(self.folder, self.ledger.out))
        if not total:
            logger.warning("%s holds no documents", self.folder)
        logged = time.monotonic()
        for done, _ in enumerate(track(self._settled(), "documents", total), 1):
            if time.monotonic() - logged > _LOG_SECONDS:
                logger.info("%s of %s documents", f"{done:,}", f"{total:,}")
                logged = time.monotonic()
        return self.report

    def _settled(self) -> Iterator[None]:
        """Do the work, and yield once for each document that has been dealt with."""
        report, counted = self.report, 0
        batch: list[Job] = []
        size, limit = 0, SMALLEST_BATCH
        for job in self._jobs():
            if job and batch and size + len(job) > limit:
                began = time.monotonic()
                self._finish(batch)
                fitting = size * BATCH_SECONDS / max(time.monotonic() - began, 0.001)
                batch, size, limit = [], 0, int(min(max(fitting, SMALLEST_BATCH), LARGEST_BATCH * self.scale))
            if job:
                batch.append(job)
                size += len(job)
            while counted < report.translated + report.already_done + len(report.failures):
                counted += 1
                yield None
        self._finish(batch)

    def _jobs(self) -> Iterator[Job | None]:
        """For each entry of the folder its job, or None if it needs no work or has failed."""
        for name, hidden, problem in walking.walk(self.folder, self.ledger.out):
            job = None
            if hidden:
                self.report.passed_over += 1
            elif problem:
                self._fail(name, problem)
            else:
                try:
                    job = self._job(name)
                except InputError as error:
                    self._fail(name, str(error))
                except OSError as error:
                    self._fail(name, unreadable(error, self.folder / name))
            yield job

    def _job(self, name: str) -> Job | None:
        source = self.folder / name
        if language := other_language(self.folder, name, self.source, self.target):
            logger.info("%s is marked as %s, not %s, and is passed over", source, language, self.source)
            self.report.passed_over += 1
            return None
        form = format_of(str(source), [self.source])
        output = name + form.added_suffix
        if form.added_suffix and os.path.lexists(other := self.folder / output):
            raise InputError(f"its translation would have the name of that of {other}", "rename one", str(source))
        origin, state = self.ledger.check(output, source)  # before it is read: a change in between shows next time
        if state == State.FOREIGN:
            place = self.ledger.out / output
            raise InputError(f"{place} was written or edited by someone else; move it away to translate {source}")
        if state == State.EDITED:
            logger.warning("%s has been edited, and stays; remove it to translate it again", self.ledger.out / output)
        if state in (State.DONE, State.EDITED):
            self.report.already_done += 1
            return None
        draft = self.ledger.new_draft(output, origin, source)
        reading = Source(str(source), self.encoding, self.layout)
        return Job(name, reading, form, draft, source.stat().st_size, state == State.STALE)

    def _finish(self, batch: list[Job]) -> None:
        for job, reason in zip(batch, self.drafter(batch), strict=True):
            if reason:
                self._fail(job.name, reason)
        whole = [job for job in batch if job.name not in self.report.failures]
        self.ledger.enter([job.draft for job in whole])
        for job in whole:
            if job.form.added_suffix:
                logger.info("%s: only its text comes back, as %s", job.source.path, job.draft.name)
            try:
                self.ledger.publish(job.draft)
                self.report.translated += 1
            except InputError as error:
                self._fail(job.name, str(error))

    def _fail(self, name: str, reason: str) -> None:
        logger.warning("%s", reason)
        self.report.failures[name] = reason
