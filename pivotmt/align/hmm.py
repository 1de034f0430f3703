"""The HMM of Vogel, Ney and Tillmann (1996), with the null states of Och and Ney (2003).

A path starts before the first given word, jumps from link to link, and ends with a jump past the last word. A word
from null leaves the position as it is. Measured in odds against null, a step is `state += (jump @ state) * odds`,
and padding, whose odds are 0, changes nothing.
"""

import torch
from torch import Tensor

from pivotmt.align.direction import Direction, Posterior, inside
from pivotmt.align.settings import AlignerSettings
from pivotmt.tensors.segments import take

# The lexicon keeps odds below 1e7, so this many steps stay well inside float32.
_STEPS_BETWEEN_RESCALING = 4


def hmm(direction: Direction, settings: AlignerSettings, training: bool) -> Posterior:
    height, jumps, lengths = len(direction.counts), direction.jumps, direction.given_lengths
    origins = torch.arange(-1, height, device=jumps.device)[:, None] - len(jumps) // 2  # row 0 is the start
    widths = torch.arange(height, device=jumps.device) - origins  # [I + 1, I] places in `jumps`
    transitions = take(jumps, widths)
    # States are held times the normaliser of the jumps that leave them, so one matrix serves every length.
    normaliser = (transitions @ inside(height, lengths)).reciprocal_()  # [I + 1, B]
    odds = direction.odds(normaliser[1:])
    states, arrivals, scales = _forward(odds, transitions, normaliser[0])
    endings = take(jumps, lengths - origins).div_(normaliser)  # [I + 1, B]
    total = (states[-1] * endings).sum(0)  # [B]
    _backward(odds, transitions[1:], endings[1:] / total, scales)
    before, after = states[:-1, :, : direction.sampled], odds[:, :, : direction.sampled]
    jump_counts = _count_jumps(before, after, transitions, widths, len(jumps)) if training else None
    log_odds = torch.stack([total, *scales.values()]).log_().sum(0)
    return Posterior(odds.mul_(arrivals.transpose(0, 1)), log_odds, jump_counts)


def _forward(odds: Tensor, transitions: Tensor, start: Tensor) -> tuple[Tensor, Tensor, dict[int, Tensor]]:
    """The [J + 1, I + 1, B] states, the [J, I, B] mass that jumps to each cell, and the divisors after some steps."""
    height, width, size = odds.shape
    states, arrivals = odds.new_empty(width + 1, height + 1, size), odds.new_empty(width, height, size)
    states[0, 1:], states[:, 0] = 0, start
    whole, words, incoming = states.unbind(), states[:, 1:].unbind(), transitions.T.contiguous()
    scales = {}
    for step, (column, arrival) in enumerate(zip(odds.unbind(1), arrivals.unbind(), strict=True)):
        torch.mm(incoming, whole[step], out=arrival)
        torch.addcmul(words[step], arrival, column, out=words[step + 1])
        if (step + 1) % _STEPS_BETWEEN_RESCALING == 0:
            scales[step] = whole[step + 1].sum(0)
            states[step + 2 : step + 2 + _STEPS_BETWEEN_RESCALING, 0] = whole[step + 1].div_(scales[step])[0]
    return states, arrivals, scales


def _backward(odds: Tensor, transitions: Tensor, future: Tensor, scales: dict[int, Tensor]) -> None:
    """Multiply each cell's odds by the weight of all ways to go on from it."""
    for step, column in reversed(list(enumerate(odds.unbind(1)))):
        if step in scales:
            future.div_(scales[step])
        future.addmm_(transitions, column.mul_(future))


def _count_jumps(states: Tensor, futures: Tensor, transitions: Tensor, widths: Tensor, size: int) -> Tensor:
    crossings = torch.bmm(states, futures.permute(1, 2, 0)).sum(0).mul_(transitions)  # [I + 1, I]
    # Rows are spread out and then summed, since adding floats into shared places is not repeatable on CUDA.
    return crossings.new_zeros(len(crossings), size).scatter_(1, widths, crossings).sum(0)
