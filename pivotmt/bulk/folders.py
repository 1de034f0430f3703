"""A folder of documents to a folder of translations, as one stream of blocks that is batched across files."""

import logging
import time
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple, get_args

from pivotmt.bulk import walking
from pivotmt.bulk.layout import Slot, filled
from pivotmt.bulk.ledger import Draft, Ledger, State, check_folders, open_ledger
from pivotmt.bulk.sharing import Work, lead
from pivotmt.errors import InputError
from pivotmt.progress import track
from pivotmt.settings import require
from pivotmt.settings.beam import Beam
from pivotmt.text.files import expanded, packed
from pivotmt.text.paragraphs import Layout
from pivotmt.translator.contract import Translator

logger = logging.getLogger(__name__)

# A batch is sized to take about this long: that much is lost to a kill, however slow the model.
BATCH_SECONDS = 5.0
SMALLEST_BATCH, LARGEST_BATCH = 100_000, 2_000_000  # characters
_BLOCK_COST = 100  # characters that a block counts for beyond its own, so that empty files fill a batch too
_LOG_SECONDS = 30.0


@dataclass
class FolderReport:
    translated: int = 0
    already_done: int = 0
    passed_over: int = 0  # hidden files and folders, and folders of translations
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
) -> FolderReport:
    """Translate each document under `folder` that has no up-to-date translation under `out`.

    A document that cannot be translated is logged and listed in the report, and the others go on.
    """
    require(layout in get_args(Layout), "layout", layout, "auto, lines or wrapped")
    folder, out, beam = expanded(folder), expanded(out), Beam.of(preset)

    def job(work: Work) -> FolderReport:
        check_folders(folder, out)
        with open_ledger(out, (model, beam, tokenized, encoding, layout)) as ledger:
            return _FolderRun(folder, ledger, work, encoding, layout).run()

    return lead(job, lambda lines, _: model.translate(lines, beam, tokenized=tokenized))


class _Block(NamedTuple):
    document: str
    draft: Draft
    slots: list[Slot]
    is_last: bool

    @property
    def texts(self) -> list[str]:
        return [slot.text for slot in self.slots if slot.text]


@dataclass
class _FolderRun:
    folder: Path
    ledger: Ledger
    work: Work
    encoding: str
    layout: Layout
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
        """Does the work, and yields once for each document that has been dealt with."""
        report, counted = self.report, 0
        batch: list[_Block] = []
        size, limit = 0, SMALLEST_BATCH
        for block in self._blocks():
            if block:
                batch.append(block)
                size += _BLOCK_COST + sum(len(slot.before) + len(slot.text) for slot in block.slots)
            if size >= limit:
                began = time.monotonic()
                self._finish(batch)
                fitting = size * BATCH_SECONDS / max(time.monotonic() - began, 0.001)
                batch, size, limit = [], 0, int(min(max(fitting, SMALLEST_BATCH), LARGEST_BATCH))
            while counted < report.translated + report.already_done + len(report.failures):
                counted += 1
                yield None
        self._finish(batch)

    def _blocks(self) -> Iterator[_Block | None]:
        """None follows each document, even one that needs no work."""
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
        output = walking.output_name(source, name)
        origin, state = self.ledger.check(output, source)  # before it is read: a change in between shows next time
        if state == State.FOREIGN:
            place = self.ledger.out / output
            raise InputError(f"{place} was written or edited by someone else; move it away to translate {source}")
        if state == State.EDITED:
            logger.warning("%s has been edited, and stays; remove it to translate it again", self.ledger.out / output)
        if state in (State.DONE, State.EDITED):
            self.report.already_done += 1
            return
        draft = self.ledger.new_draft(output, origin)
        try:
            blocks = walking.read(source, self.encoding, self.layout)
            slots = next(blocks, [])
            for following in blocks:
                yield _Block(name, draft, slots, is_last=False)
                slots = following
        except InputError as error:
            raise InputError(f"{error}{'. Its earlier translation is out of date' * (state == State.STALE)}") from error
        yield _Block(name, draft, slots, is_last=True)

    def _finish(self, batch: list[_Block]) -> None:
        for block, text in zip(batch, self._translated(batch), strict=True):
            if block.document not in self.report.failures:
                _append(block.draft, text)
        whole = [block for block in batch if block.is_last and block.document not in self.report.failures]
        self.ledger.enter([block.draft for block in whole])
        for block in whole:
            try:
                self.ledger.publish(block.draft)
                self.report.translated += 1
            except InputError as error:
                self._fail(block.document, str(error))

    def _translated(self, batch: list[_Block]) -> list[str]:
        """Each block's output. If the model refuses some text, as a factored one may, halving finds whose it is."""
        texts = [text for block in batch for text in block.texts]
        try:
            translations = iter(self.work(texts, 0) if texts else [])
        except InputError as error:
            if len(batch) > 1:
                return self._translated(batch[: len(batch) // 2]) + self._translated(batch[len(batch) // 2 :])
            self._fail(batch[0].document, f"{self.folder / batch[0].document}: {error.cause}")
            return [""]
        return [filled(block.slots, translations) for block in batch]

    def _fail(self, name: str, reason: str) -> None:
        if name not in self.report.failures:
            logger.warning("%s", reason)
            self.report.failures[name] = reason


def _append(draft: Draft, text: str) -> None:
    with draft.path.open("ab") as file:
        file.write(packed(text.encode(), draft.name))
