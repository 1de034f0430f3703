"""Reads documents, translates them in batches that cross files, and writes their drafts."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from pivotmt.bulk.ledger import Draft
from pivotmt.documents.document import Document, Format
from pivotmt.documents.skeleton import Skeleton
from pivotmt.documents.sources import Source
from pivotmt.errors import InputError
from pivotmt.text.files import packed
from pivotmt.translator.results import Translation
from pivotmt.translator.segments import Segment
from pivotmt.translator.shares import Work

_BLOCK_COST = 100  # characters that a block counts for beyond its own, so that empty files fill a batch too
_USUAL_TEXT = 100_000  # characters in a binary file; more bytes than that are mostly pictures
_BYTES_A_CHARACTER = 20  # of a file, for each that it counts for beyond its text


@dataclass(frozen=True, eq=False)
class Job:
    """A document to translate."""

    name: str  # within its folder
    source: Source
    form: Format
    draft: Draft
    file_size: int
    is_stale: bool  # it has an earlier translation

    def __len__(self) -> int:
        """A guess at its characters, before it is read."""
        is_text = not (self.form.is_binary or self.form.added_suffix)
        text = self.file_size if is_text else min(self.file_size, _USUAL_TEXT)
        return text + self.file_size // _BYTES_A_CHARACTER + _BLOCK_COST


class _Block(NamedTuple):
    job: Job
    document: Document
    markup_cost: int = 0  # in characters, so that files with little but markup fill a batch too


def unreadable(error: OSError, path: str | Path) -> str:
    return f"cannot read {error.filename or path}: {error.strerror}"


@dataclass(frozen=True)
class Drafter:
    """It changes nothing but the drafts, and starts each afresh, so a forked process can take a share of the jobs."""

    work: Work[Segment, Translation]
    target: str
    largest_batch: int  # characters

    def __call__(self, jobs: list[Job], _: int) -> list[str]:
        """Why each job failed, or "" if its draft is whole."""
        failures: dict[Job, str] = {}
        started: set[Job] = set()
        for batch in self._batches(jobs, failures):
            for block, output in zip(batch, self._translated(batch, failures), strict=True):
                if (job := block.job) not in failures:
                    _write(job.draft, output, "ab" if job in started else "wb")
                    started.add(job)
        return [failures.get(job, "") for job in jobs]

    def _batches(self, jobs: list[Job], failures: dict[Job, str]) -> Iterator[list[_Block]]:
        batch: list[_Block] = []
        size = 0
        for block in (block for job in jobs for block in _blocks_of(job, failures)):
            batch.append(block)
            size += _BLOCK_COST + len(block.document.plain_text()) + block.markup_cost
            if size >= self.largest_batch:
                yield batch
                batch, size = [], 0
        yield batch

    def _translated(self, batch: list[_Block], failures: dict[Job, str]) -> list[bytes]:
        """Each block's output. If the model refuses some text, as a factored one may, halving finds whose it is."""
        segments = [block.document.segments for block in batch]
        try:
            found = iter(self.work([segment for own in segments for segment in own], 0) if any(segments) else [])
        except InputError as error:
            if (half := len(batch) // 2) > 0:
                return self._translated(batch[:half], failures) + self._translated(batch[half:], failures)
            failures.setdefault(batch[0].job, f"{batch[0].job.source.path}: {error.cause}")
            return [b""]
        return [
            self._written(block, [next(found) for _ in own], failures)
            for block, own in zip(batch, segments, strict=True)
        ]

    def _written(self, block: _Block, translations: list[Translation], failures: dict[Job, str]) -> bytes:
        for translation in translations:
            translation.warn(block.job.name)
        try:
            return block.document.written(translations, self.target)
        except InputError as error:  # such as a catalogue for another language
            failures.setdefault(block.job, str(error))
            return b""


def _blocks_of(job: Job, failures: dict[Job, str]) -> Iterator[_Block]:
    try:
        blocks = iter(job.form.read(job.source))
        document = next(blocks, Skeleton([]))
        for following in blocks:
            yield _Block(job, document)
            document = following
        yield _Block(job, document, (job.file_size + document.unpacked_size) // _BYTES_A_CHARACTER)
    except InputError as error:
        if job.is_stale:
            error.remedy = "; ".join(filter(None, [error.remedy, "its earlier translation is out of date"]))
        failures.setdefault(job, str(error))
    except OSError as error:
        failures.setdefault(job, unreadable(error, job.source.path))


def _write(draft: Draft, output: bytes, mode: str) -> None:
    with draft.path.open(mode) as file:
        file.write(packed(output, draft.name))
