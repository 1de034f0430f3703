"""Orientation models: how often a phrase follows its neighbour, swaps with it, or lies apart."""

import itertools
from dataclasses import dataclass
from typing import Literal, get_args, get_type_hints

import torch
from torch import Tensor

from pivotmt.phrases.table import DISCONTINUOUS, MONOTONE, SWAP, ReorderingLayout
from pivotmt.tensors.segments import take


@dataclass(frozen=True)
class ReorderingModel:
    layout: ReorderingLayout
    condition: Literal["f", "fe"]  # the source phrase, or the pair


# By Moses' names, such as msd-bidirectional-fe.
REORDERING_MODELS = {
    f"{orientations}-{direction}-{condition}": ReorderingModel(ReorderingLayout(orientations, direction), condition)
    for orientations, direction in itertools.product(*map(get_args, get_type_hints(ReorderingLayout).values()))
    for condition in get_args(get_type_hints(ReorderingModel)["condition"])
}


def count_orientations(layout: ReorderingLayout, backward: Tensor, forward: Tensor, owner: Tensor, size: int) -> Tensor:
    """[size, R] int32 counts, from the two orientations and the owner of each occurrence."""
    width = len(layout.names)
    counts = torch.zeros(size * width, dtype=torch.int32, device=owner.device)
    for side, seen in (("backward", backward), ("forward", forward)):
        columns = [layout.column(side, orientation) for orientation in (MONOTONE, SWAP, DISCONTINUOUS)]
        if None not in columns:
            cells = take(torch.tensor(columns, device=owner.device), seen.int()).add_(owner, alpha=width)
            counts.scatter_add_(0, cells, counts.new_ones(1).expand(len(cells)))
    return counts.view(size, width)


def orientation_scores(layout: ReorderingLayout, counts: Tensor, smoothing: float) -> Tensor:
    """[N, R] counts to log probabilities, with `smoothing` added to each count."""
    kinds = len(layout.names) // (2 if layout.direction == "bidirectional" else 1)
    totals = counts[:, 0] + counts[:, 1]  # each occurrence is counted once on each side
    if kinds == 3:
        totals += counts[:, 2]
    return (counts + smoothing).div_((totals + kinds * smoothing)[:, None]).log_()
