"""Log probabilities as places in a short list of values."""

import torch
from torch import Tensor

from pivotmt.lm.listing import LN_10, LOG10_NEVER
from pivotmt.tensors.segments import row_runs, take

_GRID = 1024  # points a nat. Counts on a grid are exact, so every device makes the same codebook.
_NEVER = LOG10_NEVER * LN_10


def quantized(logs: Tensor, size: int) -> tuple[Tensor, Tensor]:
    """A rising float32 codebook of at most `size` values, and the [N] int16 place of the nearest to each log.

    The values lie as densely as the cube root of the logs' own density, which gives the least squared error.
    The first one stands for a probability of zero.
    """
    runs = row_runs(len(logs), logs.device)
    points = torch.cat([(logs[rows].clamp(min=_NEVER) - _NEVER).mul_(_GRID).round_().int() for rows in runs])
    counts = torch.bincount(points).cpu()
    counts[0] = 0
    # Rare logs are far apart, so every point in their range counts for one more.
    shares = (counts + (counts.cumsum(0) > 0)).double().pow_(1 / 3).cumsum(0)
    marks = (torch.arange(size - 1, dtype=torch.float64, device=shares.device) + 0.5) * (shares[-1] / (size - 1))
    chosen = torch.cat([counts[:1], torch.searchsorted(shares, marks).unique()])
    nearest = torch.bucketize(2 * torch.arange(len(counts), device=counts.device), chosen[1:] + chosen[:-1])
    return (chosen.double() / _GRID + _NEVER).float().to(logs.device), take(nearest.short().to(logs.device), points)
