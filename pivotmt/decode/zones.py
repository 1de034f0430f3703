"""Zones: spans of the input that are translated in one go, so that a paired span can go around the result.

Once a phrase has touched a zone, every phrase must touch it until it is done. A phrase may reach in from the left if
it is the first, and out to the right if it is the last. Which moves that bars depends only on where the zone lies
from the gap, and on the coverage; few such layouts occur, so each gets a table.
"""

import torch
from torch import Tensor

from pivotmt.decode.coverage import Moves
from pivotmt.tensors.hashing import mixed
from pivotmt.tensors.ragged import Ragged
from pivotmt.tensors.segments import expand_ranges, segment_sum, take, where_true


def zones_at(zones: Ragged, starts: Tensor) -> Tensor:
    """[Z, 2] the zones of sentences that begin at these places."""
    return zones.values + take(starts, zones.owners())[:, None]


class Zones:
    """The moves that Z nested or disjoint zones bar, by the gap's position."""

    def __init__(self, zones: Tensor, positions: int, moves: Moves, reach: int) -> None:
        # zones: [Z, 2] start and end positions. No move ends more than `reach` places after the gap.
        self.moves, (starts, ends) = moves, zones.unbind(1)
        first = (starts - reach + 1).clamp_(min=0)
        zone, gap = expand_ranges(first, ends - first)  # [N] each zone, with each gap from which a move can meet it
        start, end = (take(starts, zone) - gap).clamp_(min=-1), (take(ends, zone) - gap).clamp_(max=reach + 1)
        layouts, self.layout = torch.unique(segment_sum(mixed(start << 8 | end), gap, positions), return_inverse=True)
        example = layouts.scatter_(0, self.layout, torch.arange(positions, device=gap.device))  # a gap with each layout
        own = where_true(take(example, take(self.layout, gap)) == gap)
        barred = _barred(take(start, own), take(end, own), moves)
        counts = barred.new_zeros(len(layouts), *barred.shape[1:], dtype=torch.int16)
        counts.index_add_(0, take(self.layout, take(gap, own)), barred.short())
        self.table = (counts > 0).view(-1, moves.count)  # [layouts * patterns, moves]

    def barred(self, control: Tensor, gap: Tensor) -> Tensor:
        """[K, moves] for K hypotheses."""
        row = take(self.moves.pattern, control).add_(take(self.layout, gap), alpha=self.moves.patterns)
        return take(self.table, row)


def _below(place: Tensor) -> Tensor:
    """The bits of all places before this one; bit k stands for the word k places after the gap."""
    return (1 << place.clamp(min=0)) - 1


def _barred(start: Tensor, end: Tensor, moves: Moves) -> Tensor:
    """[N, patterns, moves] for N zones, placed from the gap. One that starts before it has been touched."""
    start, end = start[:, None, None], end[:, None, None]
    covered = torch.arange(moves.patterns, device=start.device)[:, None] << 1  # [patterns, 1]
    phrase = _below(moves.offset + moves.length) - _below(moves.offset)  # [moves]
    zone = _below(end) - _below(start)
    touched, remaining = (start < 0) | (zone & covered != 0), zone & ~covered
    meets, finishes = zone & phrase != 0, remaining & ~phrase == 0
    leaves_early = ~finishes & ((touched & ~meets) | (meets & (phrase >> end != 0)))
    enters_late = touched & meets & (phrase & _below(start) != 0)
    # While a gap stays open before the zone, the distortion limit hides the zone's far end.
    cannot_finish = meets & ~finishes & (_below(start) & ~(covered | phrase) != 0) & (end > moves.window)
    return leaves_early | enters_late | cannot_finish
