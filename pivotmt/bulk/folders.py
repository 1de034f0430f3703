"""A folder of documents to a folder of translations, as one stream of blocks that is batched across files."""

import logging
import os
import time
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple, get_args

from pivotmt.bulk import walking
from pivotmt.bulk.ledger import Draft, Ledger, State, check_folders, open_ledger
from pivotmt.bulk.sharing import bulk_scale, lead
from pivotmt.documents.document import Document
from pivotmt.documents.file_languages import other_language
from pivotmt.documents.formats import format_of
from pivotmt.documents.skeleton import Skeleton
from pivotmt.documents.sources import Source
from pivotmt.errors import InputError
from pivotmt.progress import track
from pivotmt.settings import require
from pivotmt.settings.beam import Beam
from pivotmt.text.files import expanded, packed
from pivotmt.text.paragraphs import Layout
from pivotmt.translator.contract import Translator
from pivotmt.translator.results import Translation
from pivotmt.translator.segments import Segment
from pivotmt.translator.shares import Work

logger = logging.getLogger(__name__)

# A batch is sized to take about this long: that much is lost to a kill, however slow the model.
BATCH_SECONDS = 5.0
SMALLEST_BATCH, LARGEST_BATCH = 100_000, 2_000_000  # characters
_BLOCK_COST = 100  # characters that a block counts for beyond its own, so that empty files fill a batch too
_BYTES_A_CHARACTER = 20  # of a file, for each that it counts for beyond its text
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
        with open_ledger(out, (model, beam, tokenized, encoding, layout)) as ledger:
            return _FolderRun(folder, ledger, work, model.source, model.target, encoding, layout, scale).run()

    def work(segments: list[Segment], _: int) -> list[Translation]:
        return model.translate_segments(segments, beam, tokenized=tokenized, bare=True)

    return lead(job, model.on_every_core(work))


class _Block(NamedTuple):
    name: str  # of its file, within the folder
    draft: Draft
    document: Document
    is_last: bool = False
    markup_cost: int = 0  # in characters, so that files with little but markup fill a batch too


@dataclass
class _FolderRun:
    folder: Path
    ledger: Ledger
    work: Work[Segment, Translation]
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
        batch: list[_Block] = []
        size, limit = 0, SMALLEST_BATCH
        for block in self._blocks():
            if block:
                batch.append(block)
                size += _BLOCK_COST + len(block.document.plain_text()) + block.markup_cost
            if size >= limit:
                began = time.monotonic()
                self._finish(batch)
                fitting = size * BATCH_SECONDS / max(time.monotonic() - began, 0.001)
                batch, size, limit = [], 0, int(min(max(fitting, SMALLEST_BATCH), LARGEST_BATCH * self.scale))
            while counted < report.translated + report.already_done + len(report.failures):
                counted += 1
                yield None
        self._finish(batch)

    def _blocks(self) -> Iterator[_Block | None]:
        """The blocks of each document that needs work, and None after every document."""
        for name, hidden, problem in walking.walk(self.folder, self.ledger.out):
            if hidden:
                self.report.passed_over += 1
            elif problem:
                self._fail(name, problem)
            else:
                try:
                    yield from self._blocks_of(name)
                except InputError as error:
                    self._fail(name, str(error))
                except OSError as error:
                    self._fail(name, f"cannot read {error.filename or self.folder / name}: {error.strerror}")
            yield None

    def _blocks_of(self, name: str) -> Iterator[_Block]:
        source = self.folder / name
        if language := other_language(self.folder, name, self.source, self.target):
            logger.info("%s is marked as %s, not %s, and is passed over", source, language, self.source)
            self.report.passed_over += 1
            return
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
            return
        draft = self.ledger.new_draft(output, origin, source)
        try:
            blocks = iter(form.read(Source(str(source), self.encoding, self.layout)))
            document = next(blocks, Skeleton([]))
            for following in blocks:
                yield _Block(name, draft, document)
                document = following
        except InputError as error:
            if state == State.STALE:
                error.remedy = "; ".join(filter(None, [error.remedy, "its earlier translation is out of date"]))
            raise
        if form.added_suffix:
            logger.info("%s: only its text comes back, as %s", source, output)
        size = source.stat().st_size + document.unpacked_size
        yield _Block(name, draft, document, is_last=True, markup_cost=size // _BYTES_A_CHARACTER)

    def _finish(self, batch: list[_Block]) -> None:
        for block, output in zip(batch, self._translated(batch), strict=True):
            if block.name not in self.report.failures:
                _append(block.draft, output)
        whole = [block for block in batch if block.is_last and block.name not in self.report.failures]
        self.ledger.enter([block.draft for block in whole])
        for block in whole:
            try:
                self.ledger.publish(block.draft)
                self.report.translated += 1
            except InputError as error:
                self._fail(block.name, str(error))

    def _translated(self, batch: list[_Block]) -> list[bytes]:
        """Each block's output. If the model refuses some text, as a factored one may, halving finds whose it is."""
        segments = [segment for block in batch for segment in block.document.segments]
        try:
            translations = iter(self.work(segments, 0) if segments else [])
        except InputError as error:
            if len(batch) > 1:
                return self._translated(batch[: len(batch) // 2]) + self._translated(batch[len(batch) // 2 :])
            self._fail(batch[0].name, f"{self.folder / batch[0].name}: {error.cause}")
            return [b""]
        return [self._written(block, [next(translations) for _ in block.document.segments]) for block in batch]

    def _written(self, block: _Block, translations: list[Translation]) -> bytes:
        for translation in translations:
            translation.warn(block.name)
        try:
            return block.document.written(translations, self.target)
        except InputError as error:  # such as a catalogue for another language
            self._fail(block.name, str(error))
            return b""

    def _fail(self, name: str, reason: str) -> None:
        if name not in self.report.failures:
            logger.warning("%s", reason)
            self.report.failures[name] = reason


def _append(draft: Draft, output: bytes) -> None:
    with draft.path.open("ab") as file:
        file.write(packed(output, draft.name))
