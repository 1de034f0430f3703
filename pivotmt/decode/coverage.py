"""Coverage under a distortion limit, as a small automaton.

Everything before a hypothesis' first gap is covered, and Moses' rule (it must stay possible to jump back to the
gap) keeps all other covered words within the limit of it. So legality, distortion and orientation depend only on
a *control* state, which is relative to the gap, and on a *move*: a span, given by its offset from the gap.

A worked example. In "une très belle maison rouge", a hypothesis has translated "une" and then "rouge":

    une  très  belle  maison  rouge
     x   gap                    x        the gap is position 1
          0     1      2        3        places from the gap

- Its *control* is Control(covered=0b1000, end=4, swap_end=3), which `moves_for` has numbered, say 9.
- The *move* (offset 1, length 2), say number 7, translates "belle maison". It jumps |1 - 4| = 3 words, and ends where
  the last phrase starts, so its orientation is a swap. The gap stays, and the next control has covered=0b1110.
- The *cell*, 9 * moves + 7, is where the tables of `Moves` hold those facts.
- What "rouge" scores for a swap after it is known only now. So the hypothesis' node keeps three scores, one for each
  orientation of the next phrase, and the move leaves by the *port* node * 3 + SWAP.
"""

import functools
from dataclasses import dataclass
from typing import NamedTuple

import torch
from torch import Tensor

from pivotmt.phrases.table import DISCONTINUOUS, MONOTONE, SWAP
from pivotmt.tensors.segments import take

ORIENTATIONS = 3


def oriented(item: Tensor, orientation: Tensor | int = 0) -> Tensor:
    """One number for an item and an orientation: a port of a node, a step of an arc, or a row of a phrase."""
    return (
        item * ORIENTATIONS + orientation if isinstance(orientation, int) else orientation.add(item, alpha=ORIENTATIONS)
    )


def item_of(number: Tensor) -> Tensor:
    """The node of a port, or the arc of a step."""
    return number // ORIENTATIONS


def orientation_of(number: Tensor) -> Tensor:
    return number % ORIENTATIONS


class Control(NamedTuple):
    covered: int  # bit k: the word k places after the gap is covered
    end: int  # just past the last phrase
    swap_end: int  # where the last phrase starts, if the word before it is still free; otherwise 0


def first_free(covered: int) -> int:
    """The place of the lowest clear bit: 2 for 0b1011."""
    return (~covered & (covered + 1)).bit_length() - 1


def _apply(control: Control, offset: int, length: int, limit: int) -> tuple[Control, int] | None:
    """The next control state and how far the gap advances, or None for an illegal move."""
    span = ((1 << length) - 1) << offset
    if control.covered & span or abs(offset - control.end) > limit:
        return None
    covered = control.covered | span
    advance = first_free(covered)
    swappable = offset > 0 and not covered >> (offset - 1) & 1
    return Control(covered >> advance, offset + length - advance, offset if swappable else 0), advance


@dataclass(frozen=True, eq=False)
class Moves:
    """Tables of [C controls, M moves]. Control 0 is the start; moves are sorted by length."""

    window: int  # covered words beyond the gap lie within this many places of it
    patterns: int  # how many coverages of the window there are; a pattern is `covered >> 1`
    first_of_length: Tensor  # [longest + 1] where each length's moves begin
    offset: Tensor  # [M]
    length: Tensor  # [M]
    jump: Tensor  # [C, M] float32 distance, infinite for an illegal move
    orientation: Tensor  # [C, M]
    advance: Tensor  # [C, M]
    next_control: Tensor  # [C, M]
    pattern: Tensor  # [C]

    @property
    def count(self) -> int:
        return len(self.offset)

    def cell(self, control: Tensor, move: Tensor) -> Tensor:
        """The place of a control and a move in the flattened tables."""
        return move.add(control, alpha=self.count)

    def move_of(self, cell: Tensor) -> Tensor:
        return cell % self.count

    @functools.cached_property
    def debt(self) -> Tensor:
        """[C] the least distortion that it takes to close the gaps and go on in order (Moore and Quirk 2007).

        Without it in the future cost, hypotheses that skip a hard word look cheap and crowd the beam.
        """
        debt = torch.full_like(self.jump[:, 0], torch.inf)
        for _ in range(self.window + 1):
            debt[0] = 0
            debt = (self.jump + take(debt, self.next_control)).amin(1)
        return debt


@functools.lru_cache(maxsize=16)
def moves_for(limit: int, longest: int, device: torch.device) -> Moves:
    """The automaton for a distortion limit, and for phrases of up to `longest` words."""
    spans = [
        (offset, length)
        for length in range(1, longest + 1)
        for offset in range(limit + 1)
        if offset == 0 or offset + length <= limit
    ]
    controls = [Control(0, 0, 0)]
    numbers = {controls[0]: 0}
    rows = []
    for control in controls:  # grows as new states are reached
        for offset, length in spans:
            outcome = _apply(control, offset, length, limit)
            if outcome is None:
                rows.append((-1, DISCONTINUOUS, 0, 0))
                continue
            following, advance = outcome
            if numbers.setdefault(following, len(controls)) == len(controls):
                controls.append(following)
            swaps = offset + length == control.swap_end
            orientation = MONOTONE if offset == control.end else SWAP if swaps else DISCONTINUOUS
            rows.append((abs(offset - control.end), orientation, advance, numbers[following]))
    tables = torch.tensor(rows, device=device).T.contiguous().view(4, len(controls), len(spans))
    offsets, lengths = torch.tensor(spans, device=device).T.contiguous()
    window = max(limit, 1)
    return Moves(
        window=window,
        patterns=1 << (window - 1),
        first_of_length=torch.searchsorted(lengths, torch.arange(1, longest + 2, device=device)),
        offset=offsets,
        length=lengths,
        jump=tables[0].float().masked_fill_(tables[0] < 0, torch.inf),
        orientation=tables[1],
        advance=tables[2],
        next_control=tables[3],
        pattern=torch.tensor([control.covered >> 1 for control in controls], device=device),
    )
