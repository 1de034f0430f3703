"""Cuts a segment into what a network translates at once: given two sentences, it tends to drop one."""

import bisect
import itertools
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from pivotmt.text.patterns import compiled, is_within_word
from pivotmt.text.text_side import TextSide
from pivotmt.translator.lines import concatenated, ranks_of
from pivotmt.translator.results import Translation
from pivotmt.translator.segments import Segment, inner_places

# The splitter has seen no text, so it would take these for ends: Prof. Lee, 3. Mai, no. 5.
_AFTER_ABBREVIATION = r"(?<=\b(?:\p{Lu}\p{Ll}{0,3}|\d\d?)\.)|(?<=\b\p{L}{1,6}\.)\s+\d"
# Where to cut a sentence, from the best to the worst.
_JOINTS = (r"[\p{STerm};:；：](?=\s|\P{ASCII})", r"\s[\p{Pd}](?=\s)|,(?=\s)|[、，،]", r"\S(?=\s)", r"\X")


class Parts(NamedTuple):
    """A segment cut at some places, none of which is inside a fixed span."""

    whole: Segment
    places: list[tuple[int, int]]  # of the parts, without the white space around them

    @staticmethod
    def at(whole: Segment, cuts: Sequence[int]) -> "Parts":
        text, bounds = whole.text, itertools.pairwise([0, *cuts, len(whole.text)])
        places = ((end - len(text[start:end].lstrip()), start + len(text[start:end].rstrip())) for start, end in bounds)
        return Parts(whole, [(start, end) for start, end in places if start < end])

    @property
    def segments(self) -> list[Segment]:
        return [
            Segment(
                self.whole.text[start:end],
                tuple(
                    span._replace(start=span.start - start, end=span.end - start)
                    for span in map(self.whole.fixed.__getitem__, numbers)
                ),
            )
            for (start, end), numbers in zip(self.places, self._numbers(), strict=True)
        ]

    def _numbers(self) -> list[list[int]]:
        """The fixed spans of each part."""
        ends = [end for _, end in self.places[:-1]]
        numbers: list[list[int]] = [[] for _ in self.places]
        for number, span in enumerate(self.whole.fixed):
            numbers[bisect.bisect(ends, span.start)].append(number)
        return numbers

    def joined(self, lists: Sequence[list[Translation]]) -> list[Translation]:
        """The whole's translations, from those of its parts."""
        if self.places == [(0, len(self.whole.text))]:
            return lists[0]
        numbers = list(itertools.chain(*self._numbers()))
        order = sorted(range(len(numbers)), key=numbers.__getitem__)
        gaps, origins = [""] * (len(lists) + 1), [start for start, _ in self.places]
        return [concatenated(parts, gaps, origins, order) for parts in ranks_of(lists)]


def sentences(segment: Segment, is_too_long: Callable[[str], bool]) -> Parts:
    """The segment's sentences, each cut further until none is too long."""
    text, inside, cuts, end = segment.text, inner_places(segment.fixed), [], 0
    for sentence in TextSide.unknown().sentences(text)[:-1]:
        end = text.index(sentence, end) + len(sentence)
        if end not in inside and not compiled(_AFTER_ABBREVIATION).match(text, end):
            cuts.append(end)

    def within(start: int, end: int) -> Iterator[int]:
        if is_too_long(text[start:end]) and (cut := _middle(text, start, end, inside, _JOINTS)):
            yield from (*within(start, cut), cut, *within(cut, end))

    more = (cut for bounds in itertools.pairwise([0, *cuts, len(text)]) for cut in within(*bounds))
    return Parts.at(segment, sorted([*cuts, *more]))


def clauses(segment: Segment) -> Parts | None:
    """A sentence in two, if it has a mark to cut at."""
    cut = _middle(segment.text, 0, len(segment.text), inner_places(segment.fixed), _JOINTS[:2])
    return Parts.at(segment, [cut]) if cut else None


def _middle(text: str, start: int, end: int, inside: set[int], joints: Sequence[str]) -> int | None:
    """The best kind of place that is not near an end, and of those the nearest to the middle."""
    margin = (end - start) // 8
    for joint in joints:
        places = (found.end() for found in compiled(joint).finditer(text, start + margin, end - margin))
        free = [
            place for place in places if place not in inside and text[place:end].strip() and text[start:place].strip()
        ]
        if free:
            return min(free, key=lambda place: (is_within_word(text, place), abs(2 * place - start - end)))
    return None
