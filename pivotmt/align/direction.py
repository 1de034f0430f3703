"""What every alignment model takes and gives, for one direction of one batch.

Each of J emitted words comes from one of I given words, or from the null word. B is the size of the batch.
"""

from collections.abc import Callable
from dataclasses import dataclass

import torch
from torch import Tensor

from pivotmt.align.cepts import Sentences
from pivotmt.align.fertility import FertilityTables
from pivotmt.align.settings import AlignerSettings


@dataclass(frozen=True, eq=False)
class FertilityView:
    """What IBM 3, 4 and 5 need beside the lexicon."""

    tables: FertilityTables
    sentences: Sentences
    stems: Tensor  # [I, B] of the given words


@dataclass(frozen=True, eq=False)
class Direction:
    counts: Tensor  # [I, J, B] smoothed counts of each cell's pair of words
    given_scale: Tensor  # [I, B] turns counts into (1 - p0) t(emitted | given); 0 at padding
    null_scale: Tensor  # [J, B] 1 / (p0 t(emitted | null)); 0 at padding
    given_lengths: Tensor  # [B]
    emitted_lengths: Tensor  # [B]
    jumps: Tensor  # [2 * max_length + 3] the weight of each jump, with 0 in the middle
    fertility: FertilityView | None = None
    sampled: int | None = None  # jumps are counted in so many of the first pairs, or else in all

    def odds(self, weights: Tensor) -> Tensor:
        """[I, J, B] how much likelier each link is than the null link, given weights that broadcast to [I, B]."""
        return (self.counts * (self.given_scale * weights)[:, None]).mul_(self.null_scale)


@dataclass(frozen=True, eq=False)
class Posterior:
    links: Tensor  # [I, J, B] the probability that j comes from i
    log_odds: Tensor  # [B] the likelihood over that of emitting every word from null
    jump_counts: Tensor | None = None  # shaped as Direction.jumps
    samples: tuple[Tensor, Tensor, Tensor] | None = None  # whole alignments: [J, N] origins, [N] pairs, [N] weights


# The flag asks for the counts that training needs.
Model = Callable[[Direction, AlignerSettings, bool], Posterior]


def independent_posterior(odds: Tensor) -> Posterior:
    """The posterior of a model in which each word picks its link alone. Overwrites `odds`."""
    totals = odds.sum(0).add_(1)  # [J, B]
    return Posterior(odds.div_(totals), totals.log().sum(0))


def inside(size: int, lengths: Tensor) -> Tensor:
    """[size, B] 1.0 at the words of each sentence and 0.0 at its padding."""
    return (torch.arange(size, device=lengths.device)[:, None] < lengths).float()
