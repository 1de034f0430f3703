"""Rules of order, and the moves that they bar. A rule is two ranges of tokens, [a, b) and [c, d).

If the first range is empty, the second is a *zone*, which is translated in one go: once a phrase has touched it, every
phrase must until it is done. A phrase may reach in from the left if it is the first, and out to the right if it is the
last. Otherwise no token of the second range may come before all of the first.

Which moves a rule bars depends only on where it lies from the gap, and on the coverage. Few such layouts occur, so each
gets a table.
"""

import torch
from torch import Tensor

from pivotmt.decode.coverage import Moves
from pivotmt.tensors.hashing import mixed
from pivotmt.tensors.ragged import Ragged
from pivotmt.tensors.segments import expand_ranges, segment_sum, take, where_true


def rules_at(rules: Ragged, starts: Tensor) -> Tensor:
    """[R, 4] the rules of sentences that begin at these places."""
    return rules.values + take(starts, rules.owners())[:, None]


class BarredMoves:
    """The moves that R rules bar, by the gap's position. Their zones are nested or disjoint."""

    def __init__(self, rules: Tensor, positions: int, moves: Moves, reach: int) -> None:
        # rules: [R, 4] positions. No move ends more than `reach` places after the gap.
        self.moves, (a, b, c, d) = moves, rules.unbind(1)
        first = (c - reach + 1).clamp_(min=0)
        rule, gap = expand_ranges(first, (torch.where(a == b, d, b) - first).clamp_(min=0))  # [N] the gaps it acts at
        bounds, is_zone = (take(rules, rule) - gap[:, None]).clamp_(-1, reach + 1), take(a == b, rule)
        code = mixed(((bounds + 1) << rules.new_tensor([1, 9, 17, 25])).sum(1) + is_zone)
        layouts, self.layout = torch.unique(segment_sum(code, gap, positions), return_inverse=True)
        example = layouts.scatter_(0, self.layout, torch.arange(positions, device=gap.device))  # a gap with each layout
        own = where_true(take(example, take(self.layout, gap)) == gap)
        barred = _barred(take(bounds, own), take(is_zone, own), moves)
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


def _barred(bounds: Tensor, is_zone: Tensor, moves: Moves) -> Tensor:
    """[N, patterns, moves] for N rules, placed from the gap. A zone that starts before it has been touched."""
    earlier_start, earlier_end, start, end = bounds.T[:, :, None, None]
    covered = torch.arange(moves.patterns, device=start.device)[:, None] << 1  # [patterns, 1]
    phrase = _below(moves.offset + moves.length) - _below(moves.offset)  # [moves]
    zone = _below(end) - _below(start)
    touched, remaining = (start < 0) | (zone & covered != 0), zone & ~covered
    meets, finishes = zone & phrase != 0, remaining & ~phrase == 0
    leaves_early = ~finishes & ((touched & ~meets) | (meets & (phrase >> end != 0)))
    enters_late = touched & meets & (phrase & _below(start) != 0)
    # While a gap stays open before the zone, the distortion limit hides the zone's far end.
    cannot_finish = meets & ~finishes & (_below(start) & ~(covered | phrase) != 0) & (end > moves.window)
    too_soon = meets & ((_below(earlier_end) - _below(earlier_start)) & ~(covered | phrase) != 0)
    return torch.where(is_zone[:, None, None], leaves_early | enters_late | cannot_finish, too_soon)
