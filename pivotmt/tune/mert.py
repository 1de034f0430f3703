"""Minimum error rate training (Och 2003): exact line searches over the upper envelope of each n-best list."""

from collections.abc import Sequence

import torch
from torch import Tensor

from pivotmt.tensors.segments import take, where_true
from pivotmt.tensors.workers import parallel_map
from pivotmt.tune.metric import log_score
from pivotmt.tune.pool import Block

SWEEPS = 2
_NOISE = 1e-4  # a feature that varies this much less than the score differs only by rounding


def envelope(block: Block, weights: Tensor, direction: Tensor, reach: float) -> tuple[Tensor, Tensor, Tensor]:
    """The winners' summed statistics at step -reach, each step up to +reach where a winner changes, and the changes.

    All lists walk their envelopes together: the next winner is the steeper line that crosses the present one first.
    """
    intercept, slope = (block.scores(weights) + block.padding).double(), block.scores(direction).double()  # [S, N]
    statistics = block.statistics.flatten(1)  # [C, S * N]
    winner = (intercept - reach * slope).argmax(1, keepdim=True)  # [S, 1]
    origin = torch.arange(len(winner), device=winner.device)[:, None] * intercept.shape[1]
    initial = statistics.index_select(1, (origin + winner)[:, 0]).long().sum(1)
    steps, changes = [], []
    while len(winner):
        steeper = slope - slope.gather(1, winner)
        crossing = torch.where(steeper > 0, (intercept.gather(1, winner) - intercept) / steeper, torch.inf)
        step, following = crossing.min(1, keepdim=True)
        going = where_true(step[:, 0] < reach)
        intercept, slope, origin, before, winner = (
            take(x, going) for x in (intercept, slope, origin, winner, following)
        )
        steps.append(take(step[:, 0], going))
        after, before = (statistics.index_select(1, (origin + place)[:, 0]) for place in (winner, before))
        changes.append((after - before).T.long())
    return initial, torch.cat(steps), torch.cat(changes)


def line_search(blocks: Sequence[Block], weights: Tensor, direction: Tensor, reach: float) -> float:
    """The step within +-reach that gives the best score: the middle of its interval, or 0 if nothing is better."""
    parts = parallel_map(lambda block: envelope(block, weights, direction, reach), blocks, weights.device)
    initial, steps, changes = zip(*parts, strict=True)
    step, order = torch.cat(steps).sort(stable=True)
    totals = torch.cat([torch.stack(initial).sum(0, keepdim=True), take(torch.cat(changes), order)]).cumsum(0)
    bounds = torch.cat([step.new_full((1,), -reach), step, step.new_full((1,), reach)])
    score = log_score(totals).masked_fill_(bounds.diff() < 1e-6 * reach, -torch.inf)  # too narrow to hit
    best, present = int(score.argmax()), int((step < 0).sum())
    return float(bounds[best] + bounds[best + 1]) / 2 if score[best] > score[present] else 0.0


def minimise_error(
    blocks: Sequence[Block], weights: Tensor, free: Tensor, random_directions: int, reach: float, seed: int
) -> Tensor:
    """[F] the weights after line searches along each `free` feature, and along random mixtures of those."""

    def spread(direction: Tensor) -> float:
        """How far apart the direction sets a list's hypotheses."""
        parts = parallel_map(lambda block: float(block.scores(direction).abs().sum()), blocks, weights.device)
        return sum(parts)

    axes = torch.eye(len(weights), dtype=weights.dtype, device=weights.device)[free]
    own = spread(weights)
    axes = torch.stack([axis * (own / size if (size := spread(axis)) > own * _NOISE else 0) for axis in axes])
    generator = torch.Generator().manual_seed(seed % 2**63)
    for _ in range(SWEEPS):
        # Drawn on the CPU, so that every device searches the same lines.
        mixtures = torch.randn(random_directions, len(axes), generator=generator, dtype=axes.dtype, device="cpu")
        for direction in torch.cat([axes, mixtures.to(axes.device) @ axes / len(axes) ** 0.5]):
            weights = weights + line_search(blocks, weights, direction, reach) * direction
    return weights
