"""Sentences that run over lines of poetry or cues: translated whole, and dealt back to those lines in their order."""

import bisect
import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from pivotmt.documents.inline import Atom, Role, SlotMaker, with_slots
from pivotmt.documents.skeleton import Part, Skeleton, Slot
from pivotmt.text.paragraphs import CLOSER, TERMINAL
from pivotmt.text.patterns import UNSPACED_LETTER, compiled

_LINE_END, _WRAP = _ENDS = "end of line", "wrap"  # the names of their atoms
_PIECE = rf" +|(?={UNSPACED_LETTER})\X|[^ {UNSPACED_LETTER}]+"
_TRAILING, _LEADING = r"[\p{Terminal_Punctuation}\p{Pe}\p{Pf}%]+", r"[\p{Ps}\p{Pi}¿¡]+"
_STOP = r"\p{Terminal_Punctuation}+$"
_LEEWAY = 0.15  # of two lines' width: so far a wrap may move to stay with its words


def line_end(source: str, is_wrap: bool = False) -> Atom:
    """The markup between two lines that a sentence may run over. A mere wrap gives way if words are few."""
    return Atom(Role.POINT, source, name=_WRAP if is_wrap else _LINE_END)


def ends_sentence(atoms: Sequence[Atom]) -> bool:
    last = "".join(atom.text for atom in atoms[-9:])
    return compiled(rf"(?r){TERMINAL}(?:\s|{CLOSER})*").match(last) is not None


def with_dealt_slots(atoms: Sequence[Atom], slot: SlotMaker) -> list[Part]:
    """As `with_slots`, for a `slot` that is `Dealt`."""
    lines = itertools.groupby(atoms, lambda atom: atom.name in _ENDS or atom.role is Role.BOUNDARY)
    return with_slots(list(_with_gaps([atom for _, line in lines for atom in _unwrapped(list(line))])), slot)


def _unwrapped(line: list[Atom]) -> list[Atom]:
    """A line whose outermost elements belong to its ends, so that words can move into them and out."""
    places = [
        place for place, atom in enumerate(line) if atom.text.strip() or atom.role in (Role.OPENING, Role.CLOSING)
    ]
    for depth, (first, last) in enumerate(zip(places, reversed(places), strict=True), 1):
        if (line[first].role, line[last].role, line[first].name) != (Role.OPENING, Role.CLOSING, line[last].name):
            break
        if any(line[place].name == line[first].name for place in places[depth:-depth]):
            break
        line[first], line[last] = Atom(Role.POINT, line[first].source), Atom(Role.POINT, line[last].source)
    return line


@dataclass
class _Gap(Skeleton):
    """Markup between two words, with the white space before it."""

    has_space: bool  # and so takes the place of the space between them
    ends: set[str]  # the kinds of line end in it


def _with_gaps(atoms: Sequence[Atom]) -> Iterator[Atom]:
    for is_gap, group in itertools.groupby(atoms, lambda atom: atom.role is Role.POINT or atom.text.isspace()):
        own = list(group)
        if is_gap and not all(atom.text for atom in own):
            ends = {atom.name for atom in own if atom.name in _ENDS}
            after = [own.pop()] if own[-1].text and not ends else []
            has_space = bool(ends) or (not after and any(atom.text for atom in own))
            yield Atom(Role.POINT, _Gap([atom.source for atom in own], has_space, ends))
            yield from [Atom(Role.TEXT, "", " ")] if has_space else after
        else:
            yield from own


class Dealt(Slot):
    """A segment whose points, such as notes and ends of lines, keep their order. Each line gets some words."""

    def marked_up(self, items: list[str | int], markup: list[str]) -> str:
        points = [number for number, span in enumerate(self.segment.paired) if span.start == span.end]
        own = {2 * number + side for number in points for side in (0, 1)}
        pieces: list[str | int] = []
        places = []  # of the points, among the pieces
        for item in items:
            if isinstance(item, str):
                pieces += compiled(_PIECE).findall(item)
            elif item not in own:
                pieces.append(item)
            elif item % 2:
                places.append(len(pieces))
        dealt: list[str | int] = []
        done = 0
        for number, place in zip(points, self._spread(points, places, pieces), strict=True):
            has_space, place = any(gap.has_space for gap in self._gaps(number)), max(done, place)
            following = self.segment.text[self.segment.paired[number].start :].lstrip()[:1]
            if has_space and compiled(_TRAILING).fullmatch(mark := str([*pieces, ""][place])) and mark[0] != following:
                place += 1  # no space comes between a word and its punctuation
            dealt += *pieces[done:place], 2 * number
            done = place + (has_space and pieces[place : place + 1] == [" "])
        return super().marked_up([*dealt, *pieces[done:]], markup)

    def _gaps(self, number: int) -> list[_Gap]:
        point = self.parts[2 * number]
        return [] if isinstance(point, str) else [part for part in point.parts if isinstance(part, _Gap)]

    def _spread(self, points: list[int], places: list[int], pieces: list[str | int]) -> list[int]:
        """The places, with each end of a line moved to the nearest cut that is free, and the others between those."""
        ends = [rank for rank, number in enumerate(points) if any(gap.ends for gap in self._gaps(number))]
        text, starts = self.segment.text, [self.segment.paired[points[rank]].start for rank in ends]
        edges = {word for start in starts for word in (*text[:start].split()[-1:], *text[start:].split()[:1])}
        cuts = list(self._cuts(pieces, edges)) if ends else []
        chosen, previous = {}, 0
        needed = [rank for rank in ends if any(_LINE_END in gap.ends for gap in self._gaps(points[rank]))]
        for rank in ends:
            is_inside = self.segment.paired[points[rank]].parent >= 0
            free = [place for place, depth in cuts if place > previous and (is_inside or not depth)]
            spare = free[: max(len(free) - len(needed) + bisect.bisect(needed, rank), 0)]
            free = spare or (free[:1] or [len(pieces)] if rank in needed else [previous])
            previous = chosen[rank] = min(reversed(free), key=lambda place: abs(place - places[rank]))
        chosen |= dict(self._evened(starts, chosen, needed, dict(cuts), pieces))
        bounds = [0, *chosen.values(), len(pieces)]
        lines = [bisect.bisect(ends, rank) for rank in range(len(points))]
        return [
            chosen.get(rank, min(max(place, bounds[line]), bounds[line + 1]))
            for rank, (place, line) in enumerate(zip(places, lines, strict=True))
        ]

    def _evened(
        self,
        starts: list[int],
        chosen: dict[int, int],
        needed: list[int],
        depths: dict[int, int],
        pieces: list[str | int],
    ) -> Iterator[tuple[int, int]]:
        """New places for wraps that part their two lines far from the source's proportion, and not between clauses."""
        text = self.segment.text
        widths = [0, *itertools.accumulate(len(piece) if isinstance(piece, str) else 0 for piece in pieces)]
        old, new = [0, *starts, len(text)], [0, *chosen.values(), len(pieces)]
        for line, rank in enumerate(chosen, 1):
            before, (first, cut, last) = text[old[line - 1] : old[line]], new[line - 1 : line + 2]
            width = widths[last] - widths[first]
            wanted = widths[first] + width * len(before) / max(old[line + 1] - old[line - 1], 1)
            is_clause = all(compiled(_STOP).search(str(own)) for own in (before, pieces[cut - 1] if cut else ""))
            if rank not in needed and not is_clause and abs(widths[cut] - wanted) > _LEEWAY * width:
                free = [place for place in range(first + 1, last) if 0 <= depths.get(place, -1) <= depths.get(cut, 0)]
                new[line] = min(free, key=lambda place: abs(widths[place] - wanted), default=cut)
                yield rank, new[line]

    def _cuts(self, pieces: list[str | int], edges: set[str]) -> Iterator[tuple[int, int]]:
        """The places where a line may end, and how many spans are open there.

        Punctuation stays with its word, unless it is among the `edges` of the source's lines too.
        """
        depth = 0
        for place, (before, piece, after) in enumerate(zip(pieces, pieces[1:], [*pieces[2:], ""], strict=False), 1):
            if isinstance(before, int) and before < 2 * len(self.segment.paired):
                depth += -1 if before % 2 else 1
            may_cut = piece == " " or (before != " " and compiled(UNSPACED_LETTER).match(str(piece)))
            is_bound = piece == " " and after not in edges and compiled(_TRAILING).fullmatch(str(after))
            if may_cut and not is_bound and (before in edges or not compiled(_LEADING).fullmatch(str(before))):
                yield place, depth
