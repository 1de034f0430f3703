"""A page that lists a job's segments, most doubtful first, each with its reasons."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import jinja2

from pivotmt.text import files
from pivotmt.translator.assessments import DOUBTFUL_LINE, Assessment, Word, assessments
from pivotmt.translator.contract import Translator
from pivotmt.translator.results import Translation
from pivotmt.translator.segments import Segment


class _Entry(NamedTuple):
    place: str  # a verse, or a number among the file's lines or segments
    source: str
    confidence: float
    memory: bool
    reasons: list[str]
    parts: list[tuple[str, Word | None]]  # of the translation, each with its word if that is doubtful


@dataclass
class Review:
    model: Translator
    name: str  # of what is translated
    unit: str  # line or segment
    tokenized: bool
    count: int = 0
    entries: list[_Entry] = field(default_factory=list)

    def add(
        self, segments: Sequence[Segment], found: list[Translation], places: Sequence[str] = ()
    ) -> list[Translation]:
        """Note the next segments' translations, which have their confidence, and pass them on."""
        assessed = assessments(segments, found, self.model.reads, self.model.writes, self.tokenized)
        for segment, each, place in zip(segments, assessed, places or [""] * len(segments), strict=True):
            self.count += 1
            if segment.text.strip():
                place, parts = place or f"{self.unit.capitalize()} {self.count}", list(_parts(each))
                self.entries.append(_Entry(place, segment.text, each.confidence, each.memory, each.reasons, parts))
        return found

    def write(self, path: str | Path) -> None:
        loader = jinja2.PackageLoader("pivotmt.bulk", "")
        templates = jinja2.Environment(loader=loader, autoescape=True, undefined=jinja2.StrictUndefined)
        entries = sorted(self.entries, key=lambda entry: entry.confidence)
        pieces = templates.get_template("review.html").generate(review=self, entries=entries, doubtful=DOUBTFUL_LINE)
        files.write_pieces(path, [files.packed("".join(pieces).encode(errors="replace"), str(path))])


def _parts(assessment: Assessment) -> Iterator[tuple[str, Word | None]]:
    done = 0
    for word in assessment.words:
        if word.reasons:
            yield from ((assessment.text[done : word.start], None), (word.text, word))
            done = word.end
    yield assessment.text[done:], None
