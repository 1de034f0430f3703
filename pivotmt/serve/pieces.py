"""A document in smaller segments, such as sentences, whose translations are joined again when it is written."""

import itertools
import re
from collections.abc import Callable, Iterable, Iterator, Sequence

from pivotmt.documents.document import Document
from pivotmt.documents.skeleton import Slot
from pivotmt.text.paragraphs import MARKER
from pivotmt.text.patterns import UNSPACED_CHARACTER, compiled
from pivotmt.translator.links import Range, placed
from pivotmt.translator.results import Translation
from pivotmt.translator.segments import Fixed, Link, Paired, Segment

Cutter = Callable[[str], list[str]]  # gives a text's pieces, which may differ from it only in white space


class Pieces(Document):
    """No piece holds a line break, a tab or an item's marker: those stay in the gaps."""

    def __init__(self, blocks: Sequence[Document], cut: Cutter) -> None:
        self.blocks = blocks
        self._cuts = [_Cut(segment, list(_ranges(segment, cut))) for block in blocks for segment in block.segments]

    @staticmethod
    def of_text(text: str, cut: Cutter) -> "Pieces":
        return Pieces([Slot((), Segment(text.removeprefix("\ufeff")))], cut)

    @property
    def segments(self) -> list[Segment]:
        return [piece for cut in self._cuts for piece in cut.pieces]

    def written(self, translations: Iterable[Translation], language: str) -> bytes:
        joined = (cut.joined(own) for cut, own in self._dealt(translations))
        return b"".join(block.written([next(joined) for _ in block.segments], language) for block in self.blocks)

    def gaps(self, translations: Iterable[Translation]) -> list[str]:
        """What a reader sees before, between and after the translations. A blank line parts the blocks' segments."""
        gaps = [""]
        for number, (cut, own) in enumerate(self._dealt(translations)):
            first, *others = cut.gaps(own)
            gaps[-1:] = gaps[-1] + "\n\n" * bool(number) + first, *others
        return gaps

    def _dealt(self, translations: Iterable[Translation]) -> Iterator[tuple["_Cut", list[Translation]]]:
        rest = iter(translations)
        return ((cut, [next(rest) for _ in cut.pieces]) for cut in self._cuts)


class _Cut:
    """A segment, and its pieces."""

    def __init__(self, segment: Segment, ranges: list[Range]) -> None:
        self.segment, self.ranges = segment, ranges
        self.pieces = [_within(segment, *place) for place in ranges]

    def gaps(self, translations: Sequence[Translation]) -> list[str]:
        """The source's, but a space parts two sentences only if the target's script has spaces."""
        edges = [0, *itertools.chain(*self.ranges), len(self.segment.text)]
        gaps = [self.segment.text[start:end] for start, end in zip(edges[::2], edges[1::2], strict=True)]
        for number, before in enumerate(translations[:-1], 1):
            if gaps[number] in ("", " "):
                gaps[number] = " " * bool(before.text and not compiled(UNSPACED_CHARACTER).match(before.text[-1]))
        return gaps

    def joined(self, translations: Sequence[Translation]) -> Translation:
        text, *gaps = self.gaps(translations)
        links = [Link(0, len(text), 0, len(text))] * bool(text.strip())
        moved: dict[int, Fixed] = {}  # by where each starts in the source
        for (origin, _), piece, own, gap in zip(self.ranges, self.pieces, translations, gaps, strict=True):
            shift = len(text)
            links += (
                Link(start + shift, end + shift, low + origin, high + origin) for start, end, low, high in own.links
            )
            for span, place in zip(piece.fixed, own.fixed, strict=True):
                moved[span.start + origin] = _shifted(place, shift)
            text += own.text + gap
        fixed = tuple(moved[span.start] for span in self.segment.fixed)
        paired = placed(self.segment, text, links, fixed) if self.segment.paired else ()
        return Translation(text, 0.0, (), (), links=tuple(links), fixed=fixed, paired=paired)


def _ranges(segment: Segment, cut: Cutter) -> Iterator[Range]:
    text = segment.text
    for start, end, *_ in segment.fixed:  # as one word, so that it is never cut
        text = text[:start] + "x" * (end - start) + text[end:]
    for cell in re.finditer(r"\S(?:[^\t\r\n]*\S)?", text):
        start = compiled(f"(?:{MARKER})*+").match(text, *cell.span()).end()  # type: ignore[union-attr]
        shown = [place for place in range(start, cell.end()) if not text[place].isspace()]
        stops = itertools.accumulate(len("".join(piece.split())) for piece in cut(text[start : cell.end()]))
        for first, stop in itertools.pairwise(sorted({0, *stops, len(shown)})):
            yield shown[first], shown[stop - 1] + 1


def _shifted(span: Fixed, shift: int) -> Fixed:
    return span._replace(start=span.start + shift, end=span.end + shift)


def _within(segment: Segment, start: int, end: int) -> Segment:
    """A stretch of a segment, with as much of each span as lies in it."""
    paired: list[Paired] = []
    numbers: dict[int, int] = {}
    for number, span in enumerate(segment.paired):
        low, high = max(span.start, start), min(span.end, end)
        if low < high or (low == high and span.start == span.end):
            numbers[number] = len(paired)
            paired.append(Paired(low - start, high - start, numbers.get(span.parent, -1)))
    fixed = tuple(_shifted(span, -start) for span in segment.fixed if start <= span.start < end)
    return Segment(segment.text[start:end], fixed, tuple(paired))
