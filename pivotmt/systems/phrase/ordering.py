"""The decoder's rules of order, from where a text's paired spans, marks, placeholders, numbers and names stand."""

import bisect
import itertools
from collections import defaultdict
from collections.abc import Iterable, Iterator

import torch

from pivotmt.tensors.ragged import Ragged
from pivotmt.translator.links import Range
from pivotmt.translator.segments import SpanKind

Rule = tuple[int, int, int, int]

_KEEP_ORDER = SpanKind.ORDERED, SpanKind.NUMBER, SpanKind.QUANTITY  # each among its own kind


def rules_of(
    pieces: Ragged, paired: Iterable[Range], marks: Iterable[tuple[int, SpanKind]], groups: Iterable[Range]
) -> Ragged:
    """Each piece's rules, as decode/zones.py takes them. All places count all tokens.

    `marks` rise. A group is a name with its title or its first name, or a number with its unit.
    """
    offsets = pieces.offsets.tolist()
    zones: dict[int, list[Range]] = defaultdict(list)
    for first, stop in paired:
        for piece in range(bisect.bisect(offsets, first) - 1, bisect.bisect_left(offsets, stop)):
            origin, end = offsets[piece : piece + 2]
            zones[piece].append((max(first, origin) - origin, min(stop, end) - origin))
    for first, stop in _merged(sorted(groups)):
        piece = bisect.bisect(offsets, first) - 1
        group = first - offsets[piece], min(stop, offsets[piece + 1]) - offsets[piece]
        zones[piece] += [group] * (not any(_cross(group, zone) for zone in zones[piece]))
    marked: dict[int, list[tuple[int, SpanKind]]] = defaultdict(list)
    for token, kind in marks:
        piece = bisect.bisect(offsets, token) - 1
        marked[piece].append((token - offsets[piece], kind))
    rows = [
        (piece, *rule)
        for piece in sorted(zones.keys() | marked.keys())
        for rule in _rules(offsets[piece + 1] - offsets[piece], zones[piece], marked[piece])
    ]
    table = torch.tensor(rows, dtype=torch.int64, device=pieces.device).view(-1, 5)
    return Ragged.from_owners(table[:, 1:], table[:, 0], len(pieces))


def _merged(ranges: Iterable[Range]) -> list[Range]:
    merged: list[Range] = []
    for start, end in ranges:
        first, stop = merged.pop() if merged and start < merged[-1][1] else (start, end)
        merged.append((first, max(stop, end)))
    return merged


def _cross(first: Range, second: Range) -> bool:
    return first[0] < second[0] < first[1] < second[1] or second[0] < first[0] < second[1] < first[1]


def _rules(length: int, zones: list[Range], marks: list[tuple[int, SpanKind]]) -> Iterator[Rule]:
    """Marks enclose a zone, and come first and last in it. Nothing moves past one without a partner."""
    unclosed, enclosed, walls = [], [], []
    for token, kind in marks:
        if kind.opens:
            unclosed.append(token)
        elif kind.closes and unclosed:
            enclosed.append((unclosed.pop(), token + 1))
        elif kind.closes:
            walls.append(token)
    sequences = ([token for token, own in marks if own == kind] for kind in _KEEP_ORDER)
    ordered = itertools.chain.from_iterable(map(itertools.pairwise, sequences))
    orders = [(first, first + 1, second, second + 1) for first, second in ordered]
    orders += [(start, cut, cut, end) for start, end in enclosed for cut in (start + 1, end - 1)]
    orders += [(0, cut, cut, length) for wall in walls + unclosed for cut in (wall, wall + 1) if 0 < cut < length]
    zones = [zone for zone in zones if not any(_cross(zone, other) for other in enclosed)]
    zones = [(start, end) for start, end in {*zones, *enclosed} if 1 < end - start < length]
    yield from ((start, start, start, end) for start, end in sorted(zones))
    # A zone cannot be left, so it is entered only once its words need wait for none outside it.
    waits = {
        (a, min(b, start), start, end) for a, b, c, d in orders for start, end in zones if a < start < d and c < end
    }
    yield from sorted({*orders, *waits})
