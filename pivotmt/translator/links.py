"""Following links: through two hops, and from a source's paired spans to their places in its translation."""

import bisect
import itertools
import operator
from collections import defaultdict
from collections.abc import Iterable, Sequence

from pivotmt.text.patterns import compiled, is_within_word
from pivotmt.translator.segments import Fixed, Link, Paired, Segment, inner_places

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


def meet(one: Sequence[int], other: Sequence[int]) -> bool:
    """Whether two ranges share a character."""
    return one[0] < other[1] and other[0] < one[1]


def pinned(links: Sequence[Link], places: Sequence[Fixed], spans: Sequence[Fixed]) -> tuple[Link, ...]:
    """The links, sorted, with each fixed span's place linked to that span and to nothing else."""
    own = [Link(*place[:2], *span[:2]) for place, span in zip(places, spans, strict=True)]
    free = [link for link in links if not any(meet(link[:2], pin[:2]) or meet(link[2:], pin[2:]) for pin in own)]
    return tuple(sorted(free + own))


def placed(segment: Segment, text: str, links: Sequence[Link], fixed: Sequence[Fixed]) -> tuple[Paired, ...]:
    """The segment's paired spans in its translation, each inside its parent and apart from its siblings."""
    placer, children = _Placer(segment, text, links, fixed), defaultdict(list)
    for number, span in enumerate(segment.paired):
        children[span.parent].append(number)
    sources = {-1: (0, len(segment.text))} | {number: span[:2] for number, span in enumerate(segment.paired)}
    places = {-1: (0, len(text))}
    for parent in sorted(children):
        free, core = [places[parent]], placer.trimmed(sources[parent])
        for number in sorted(children[parent], key=lambda number: placer.precedence(sources[number])):
            places[number] = placer.take(sources[number], core, free)
    return tuple(Paired(*places[number], span.parent) for number, span in enumerate(segment.paired))


class _Placer:
    """Finds the characters of a translation that stand for some of its source's."""

    def __init__(self, segment: Segment, text: str, links: Sequence[Link], fixed: Sequence[Fixed]) -> None:
        self.source, self.text = segment.text, text
        self.fixed_starts = sorted(span.start for span in segment.fixed)
        self.within_fixed, self.fixed_edges = inner_places(fixed), {place for span in fixed for place in span[:2]}
        self.links = sorted(links, key=_SOURCE_START)
        self.starts = list(map(_SOURCE_START, self.links))
        self.reach = list(itertools.accumulate(map(_SOURCE_END, self.links), max))

    def trimmed(self, span: Range) -> Range:
        text = self.source[span[0] : span[1]]
        return span[1] - len(text.lstrip()), span[0] + len(text.rstrip())

    def precedence(self, span: Range) -> tuple[bool, bool, bool]:
        """Siblings take their places in this order: those around a fixed span, linked ones, others, empty ones."""
        first, stop = (bisect.bisect_left(self.fixed_starts, place) for place in span)
        return span[0] == span[1], first == stop, not self._links_of(span)

    def take(self, span: Range, parent: Range, free: list[Range]) -> Range:
        """A span's place within one of the sorted `free` stretches, from which it is then cut."""
        number, place = self._around_words(span, parent, free) or self._beside_neighbour(span, parent, free)
        free[number : number + 1] = [(free[number][0], place[0]), (place[1], free[number][1])]
        return place

    def _around_words(self, span: Range, parent: Range, free: list[Range]) -> tuple[int, Range] | None:
        """From the first to the last word of its translation, in the stretch that has most of them."""
        if span[0] == span[1]:
            return None
        if len(free) == 1 and span[0] <= parent[0] and parent[1] <= span[1]:
            return 0, free[0]
        words = defaultdict(list)
        for link in self._links_of(span):
            start, end = self._part_of(link, span)
            number = bisect.bisect_left(free, (start + 1,)) - 1
            if number >= 0 and end <= free[number][1]:
                words[number].append(
                    (start, end) if (start, end) != link[:2] else self._widened(start, end, free[number])
                )
        if not words:
            return None
        number = max(words, key=lambda number: len(words[number]))
        return number, (min(words[number])[0], max(end for _, end in words[number]))

    def _part_of(self, link: Link, span: Range) -> Range:
        """A link's characters, less those outside the span that were copied: the 2 of H2O stays on the 2."""
        before, after = self.source[link.source_start : span[0]], self.source[span[1] : link.source_end]
        start = link.start + len(before) * self.text.startswith(before, link.start, link.end)
        end = link.end - len(after) * self.text.endswith(after, start, link.end)
        is_copy = self.text[link.start : link.end] == self.source[link.source_start : link.source_end]
        return (start, end) if is_copy or self.within_fixed.isdisjoint((start, end)) else link[:2]

    def _beside_neighbour(self, span: Range, parent: Range, free: list[Range]) -> tuple[int, Range]:
        """After the translation of what came before it. One that held words takes that word, or it would vanish."""
        before = bisect.bisect_left(self.starts, span[0])
        if not before or span[0] <= parent[0]:
            point = free[0][0]
        elif span[1] >= parent[1]:
            point = free[-1][1]
        else:
            start, end = self.links[before - 1][2:]
            letter = compiled(r"(?r)\w").search(self.source, 0, end)  # a comma's link alone is too unsure
            point = max(link.end for link in self._links_of((min(start, letter.start()) if letter else start, end)))
        number = max(bisect.bisect_left(free, (point + 1,)) - 1, 0)
        low, high = free[number]
        point = self._widened(low, min(max(point, low), high), free[number])[1]
        if self.source[span[0] : span[1]].strip():
            word = compiled(r"(?r)\w").search(self.text, low, point) or compiled(r"\w").search(self.text, point, high)
            if word:
                return number, self._widened(*word.span(), free[number])
        return number, (point, point)

    def _links_of(self, span: Sequence[int]) -> list[Link]:
        near = self.links[bisect.bisect_right(self.reach, span[0]) : bisect.bisect_left(self.starts, span[1])]
        return [link for link in near if link.source_end > span[0]]

    def _widened(self, start: int, end: int, room: Range) -> Range:
        """The range, widened so that it cuts no word and no fixed span."""

        def cuts(place: int) -> bool:
            return place in self.within_fixed or (place not in self.fixed_edges and is_within_word(self.text, place))

        while start > room[0] and cuts(start):
            start -= 1
        while end < room[1] and cuts(end):
            end += 1
        return start, end
