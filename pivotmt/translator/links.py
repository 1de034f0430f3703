"""Following links: through two hops, and from a source's paired spans to their places in its translation."""

import bisect
import itertools
import operator
from collections import defaultdict
from collections.abc import Iterable, Sequence

from pivotmt.text.patterns import SPACED_CHARACTER, compiled
from pivotmt.translator.segments import Fixed, Link, Paired, Segment

Range = tuple[int, int]

_SOURCE_START, _SOURCE_END = operator.itemgetter(2), operator.itemgetter(3)


def as_links(rows: Iterable[Iterable[int]]) -> tuple[Link, ...]:
    """Rows of four numbers as links, several times as fast as through their constructor."""
    return tuple(map(tuple.__new__, itertools.repeat(Link), rows))


def composed(first: Sequence[Link], second: Sequence[Link]) -> tuple[Link, ...]:
    """The links from the second hop's output to the first hop's source. Both hops' are sorted."""
    if not second:
        return ()
    starts, found = [link.start for link in first], set()
    reach = list(itertools.accumulate([link.end for link in first], max))
    for start, end, pivot_start, pivot_end in second:
        for _, stop, source_start, source_end in first[
            bisect.bisect(reach, pivot_start) : bisect.bisect_left(starts, pivot_end)
        ]:
            if stop > pivot_start:
                found.add((start, end, source_start, source_end))
    return as_links(sorted(found))


def placed(segment: Segment, text: str, links: Sequence[Link], fixed: Sequence[Fixed]) -> tuple[Paired, ...]:
    """The segment's paired spans in its translation, each inside its parent and apart from its siblings."""
    placer, children = _Placer(segment.text, text, links, fixed), defaultdict(list)
    for number, span in enumerate(segment.paired):
        children[span.parent].append(number)
    sources = {-1: (0, len(segment.text))} | {number: span[:2] for number, span in enumerate(segment.paired)}
    places = {-1: (0, len(text))}
    for parent in sorted(children):
        free = [places[parent]]
        # An empty span goes last, so that it cannot cut the room of one with words.
        for number in sorted(children[parent], key=lambda number: sources[number][0] == sources[number][1]):
            places[number] = placer.take(sources[number], sources[parent], free)
    return tuple(Paired(*places[number], span.parent) for number, span in enumerate(segment.paired))


class _Placer:
    """Finds the characters of a translation that stand for some of its source's."""

    def __init__(self, source: str, text: str, links: Sequence[Link], fixed: Sequence[Fixed]) -> None:
        self.source, self.text = source, text
        self.within_fixed = {place for span in fixed for place in range(span.start + 1, span.end)}
        self.links = sorted(links, key=_SOURCE_START)
        self.starts = list(map(_SOURCE_START, self.links))
        self.reach = list(itertools.accumulate(map(_SOURCE_END, self.links), max))

    def take(self, span: Range, parent: Range, free: list[Range]) -> Range:
        """A span's place within one of the sorted `free` stretches, from which it is then cut."""
        number, place = self._around_words(span, parent, free) or self._beside_neighbour(span, parent, free)
        free[number : number + 1] = [(free[number][0], place[0]), (place[1], free[number][1])]
        return place

    def _around_words(self, span: Range, parent: Range, free: list[Range]) -> tuple[int, Range] | None:
        """From the first to the last word of its translation, in the stretch that has most of them."""
        if span[0] == span[1]:
            return None
        if len(free) == 1 and not (self.source[parent[0] : span[0]] + self.source[span[1] : parent[1]]).strip():
            return 0, free[0]
        words = defaultdict(list)
        for start, end, *_ in self._links_of(span):
            number = bisect.bisect_left(free, (start + 1,)) - 1
            if number >= 0 and end <= free[number][1]:
                words[number].append((start, end))
        if not words:
            return None
        number = max(words, key=lambda number: len(words[number]))
        return number, self._whole_words(min(words[number])[0], max(end for _, end in words[number]), free[number])

    def _beside_neighbour(self, span: Range, parent: Range, free: list[Range]) -> tuple[int, Range]:
        """After the translation of what came before it. One that held words takes a word, or it would vanish."""
        before = self.links[: bisect.bisect_left(self.starts, span[0])][-1:]
        if not (before and self.source[parent[0] : span[0]].strip()):
            point = free[0][0]
        elif not self.source[span[1] : parent[1]].strip():
            point = free[-1][1]
        else:
            point = max(link.end for link in self._links_of(before[0][2:]))
        number = min(range(len(free)), key=lambda n: (max(free[n][0] - point, point - free[n][1], 0), -n))
        low, high = free[number]
        point = min(max(point, low), high)
        start = end = point
        if self.source[slice(*span)].strip():
            word = compiled(r"\w").search(self.text, point, high) or compiled(r"(?r)\w").search(self.text, low, point)
            start, end = word.span() if word else (point, point)
        whole = self._whole_words(start, end, free[number])
        return number, whole if end > start else (whole[1], whole[1])

    def _links_of(self, span: Sequence[int]) -> list[Link]:
        near = self.links[bisect.bisect_right(self.reach, span[0]) : bisect.bisect_left(self.starts, span[1])]
        return [link for link in near if link.source_end > span[0]]

    def _whole_words(self, start: int, end: int, room: Range) -> Range:
        """The range, widened so that it cuts no word and no fixed span."""
        in_word = compiled(SPACED_CHARACTER + "{2}").match
        while start > room[0] and (start in self.within_fixed or in_word(self.text, start - 1)):
            start -= 1
        while room[0] < end < room[1] and (end in self.within_fixed or in_word(self.text, end - 1)):
            end += 1
        return start, end
