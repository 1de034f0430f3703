"""IBM model 2 with a prior that favours the diagonal (Dyer, Chahuneau and Smith 2013)."""

import torch
from torch import Tensor

from pivotmt.align.direction import Direction, Posterior, independent_posterior, inside
from pivotmt.align.settings import AlignerSettings


def ibm2(direction: Direction, settings: AlignerSettings, training: bool) -> Posterior:
    height, width, _ = direction.counts.shape
    given = _relative_positions(height, direction.given_lengths).mul_(settings.tension).exp_()  # [I, B]
    emitted = _relative_positions(width, direction.emitted_lengths).mul_(settings.tension).exp_()  # [J, B]
    # exp(-tension |i/I - j/J|) is the smaller of two ratios, which spares an exponential for each cell.
    real = inside(height, direction.given_lengths)
    prior = (given[:, None] * emitted.reciprocal()).clamp_(max=(real / given)[:, None] * emitted)  # [I, J, B]
    scale = direction.null_scale / prior.sum(0)
    return independent_posterior(prior.mul_(direction.counts).mul_(direction.given_scale[:, None]).mul_(scale))


def _relative_positions(size: int, lengths: Tensor) -> Tensor:
    return ((torch.arange(size, device=lengths.device)[:, None] + 0.5) / lengths).clamp_(max=1)
