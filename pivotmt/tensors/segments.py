"""Reductions and index arithmetic over groups of elements, without padding."""

import itertools
from collections.abc import Iterable, Sequence
from typing import Protocol

import numpy as np
import torch
from torch import Tensor

from pivotmt.tensors.workers import batch_scale

_CPU_RUN_LENGTH = 1 << 17


class Rows(Protocol):
    """A tensor, or a column of `tensors.packed`."""

    @property
    def shape(self) -> tuple[int, ...]: ...

    def index_select(self, dim: int, index: Tensor, /) -> Tensor: ...


def take(values: Rows, index: Tensor) -> Tensor:
    """`values[index]` along the first dimension, several times faster on the CPU."""
    if index.dim() == 1:
        return values.index_select(0, index)
    return values.index_select(0, index.reshape(-1)).view(*index.shape, *values.shape[1:])


def take_columns(values: Tensor, index: Tensor) -> Tensor:
    """`take` from each row of a matrix, in one operation."""
    return values.gather(1, index.expand(len(values), -1))


def take_windows(words: Tensor, starts: Tensor, width: int) -> Tensor:
    """[N, width] the words from each start on. The last word of all repeats."""
    places = starts[:, None] + torch.arange(width, dtype=starts.dtype, device=words.device)
    return take(words, places.clamp_(max=len(words) - 1))


def take_spans(words: Tensor, starts: Tensor, lengths: Tensor, width: int) -> Tensor:
    """[N, width] the words of N spans, padded with 0."""
    inside = torch.arange(width, dtype=lengths.dtype, device=words.device) < lengths[:, None]
    return take_windows(words, starts, width).mul_(inside)


def take_flags(flags: Iterable[bool], index: Tensor) -> Tensor:
    """`take` from Python's truth values, such as one for each word of a vocabulary."""
    return take(torch.from_numpy(np.fromiter(flags, dtype=np.bool_)).to(index.device), index)


def overwrite(values: Tensor, changes: dict[int, int] | dict[int, bool]) -> None:
    """Set some of the values, given by their places."""
    places = torch.tensor(list(changes), dtype=torch.int64, device=values.device)
    values.index_copy_(0, places, values.new_tensor(list(changes.values())))


def where_true(mask: Tensor) -> Tensor:
    """Indices of a flat mask's true elements. On CUDA this waits for the device."""
    return mask.nonzero().squeeze(1)


def offsets_of(counts: Tensor) -> Tensor:
    """[N] counts to [N + 1] int64 boundaries."""
    return torch.cat([counts.new_zeros(1, dtype=torch.int64), counts.cumsum(0)])


def run_length(device: torch.device) -> int:
    """How many elements simple operations take at a time, where the whole would need large temporary tensors."""
    return _CPU_RUN_LENGTH * batch_scale(device)


def row_runs(size: int, device: torch.device) -> list[slice]:
    """Slices that cut so many rows into runs of `run_length`."""
    length = run_length(device)
    return [slice(start, start + length) for start in range(0, size, length)]


def shard_bounds(offsets: Tensor, size: int) -> list[tuple[int, int]]:
    """From the [N + 1] boundaries of N rows, runs of rows with about `size` elements each."""
    marks = torch.arange(0, int(offsets[-1]), size, device=offsets.device)
    return list(itertools.pairwise(sorted({0, *torch.searchsorted(offsets, marks).tolist(), len(offsets) - 1})))


def expand_ranges(starts: Tensor, counts: Tensor) -> tuple[Tensor, Tensor]:
    """Every index in N ranges, as (the range it belongs to, the index). Empty ranges yield nothing."""
    # starts, counts: [N]; M = counts.sum()
    counts = counts.long()
    owner = torch.repeat_interleave(counts)  # [M]
    shift = starts - counts.cumsum(0) + counts  # [N] from a place in the output to its index
    return owner, take(shift, owner).add_(torch.arange(len(owner), device=owner.device))


def take_ranges(values: Tensor, starts: Tensor, offsets: Tensor) -> Tensor:
    """N ranges of `values`, end to end. `offsets` are their [N + 1] boundaries in the result."""
    size = int(offsets[-1])
    if size <= _CPU_RUN_LENGTH or size <= (length := run_length(values.device)):  # most calls need not ask the GPU
        return take(values, expand_ranges(starts, offsets.diff())[1])
    result, values = values.new_empty(size, *values.shape[1:]), values.contiguous()
    for first, last in shard_bounds(offsets, length):
        index = expand_ranges(starts[first:last], offsets[first : last + 1].diff())[1]
        torch.index_select(values, 0, index, out=result[int(offsets[first]) : int(offsets[last])])
    return result


def row_max(values: Tensor) -> Tensor:
    """[N] `amax(1)` of one or more short, contiguous rows of floats, several times faster on the CPU."""
    return torch.max_pool1d(values.view(1, 1, -1), values.shape[1]).view(-1)


def segment_sum(values: Tensor, owner: Tensor, size: int) -> Tensor:
    """[M] values to [size] sums. Only integer sums are repeatable on CUDA."""
    return values.new_zeros(size).scatter_add_(0, owner.long(), values)


def segment_max(values: Tensor, owner: Tensor, size: int, empty: float) -> Tensor:
    """[M] values to [size] maxima, none below `empty`."""
    return values.new_full((size,), empty).scatter_reduce_(0, owner.long(), values, "amax")


def segment_min(values: Tensor, owner: Tensor, size: int, empty: float) -> Tensor:
    """[M] values to [size] minima, none above `empty`."""
    return values.new_full((size,), empty).scatter_reduce_(0, owner.long(), values, "amin")


def segment_argmax(values: Tensor, owner: Tensor, size: int) -> Tensor:
    """The index of each group's first maximum, or M for an empty group."""
    lowest = -torch.inf if values.is_floating_point() else torch.iinfo(values.dtype).min
    winners = where_true(values == take(segment_max(values, owner, size, lowest), owner))
    return segment_min(winners, take(owner, winners), size, len(values))


def first_in_group(owner: Tensor, size: int) -> Tensor:
    """The index of each group's first element, or M for an empty group."""
    return segment_min(torch.arange(len(owner), device=owner.device), owner, size, len(owner))


def merged_counts(parts: list[tuple[Tensor, Tensor]]) -> tuple[Tensor, Tensor]:
    """The distinct keys of several lists of keys and counts, and the total of each."""
    keys, counts = map(torch.cat, zip(*parts, strict=True))
    keys, inverse = torch.unique(keys, return_inverse=True)
    return keys, segment_sum(counts, inverse, len(keys))


def find_sorted(keys: Tensor, wanted: Tensor) -> tuple[Tensor, Tensor]:
    """[N] the place of each wanted key among one or more rising keys, and [N] whether it is there."""
    places = torch.searchsorted(keys, wanted).clamp_(max=len(keys) - 1)
    return places, take(keys, places) == wanted


def rank_in_group(owner: Tensor, size: int) -> Tensor:
    """0, 1, 2, ... within each run of a sorted `owner`."""
    starts = offsets_of(torch.bincount(owner, minlength=size))  # [size + 1]
    return torch.arange(len(owner), device=owner.device).sub_(take(starts, owner))


def order_by_group(scores: Tensor, owner: Tensor) -> Tensor:
    """The order that sorts by owner, then by falling score, then by index: one integer sort."""
    bits = (scores.float() + 0.0).view(torch.int32)  # adding zero turns -0.0 into 0.0
    rising = bits ^ ((bits >> 31) & 0x7FFFFFFF)  # integers that compare as the floats do
    return torch.sort((owner.long() << 32).sub_(rising).add_(1 << 31), stable=True).indices


def best_in_group(scores: Tensor, owner: Tensor, size: int, limit: int) -> tuple[Tensor, Tensor]:
    """Indices of each group's `limit` best elements, in the order of `order_by_group`, and their ranks."""
    order = order_by_group(scores, owner)
    rank = rank_in_group(take(owner, order), size)
    kept = where_true(rank < limit)
    return take(order, kept), take(rank, kept)


def take_rows(rows: Tensor, index: Tensor) -> Tensor:
    """`take` with a flat index for a contiguous matrix. A row of 16 bytes moves as one element, which is faster."""
    if rows.shape[1] * rows.element_size() != 16:
        return rows.index_select(0, index)
    return rows.view(torch.complex128).view(-1).index_select(0, index).view(rows.dtype).view(-1, rows.shape[1])


def repeatable_sum(values: Tensor, owner: Tensor, size: int) -> Tensor:
    """`segment_sum` of [M] or [M, K] floats of about unit size, in fixed point, so that their order cannot matter."""
    fixed = (values * 2.0**36).long()
    index = owner.long() if values.dim() == 1 else owner.long()[:, None].expand_as(fixed)
    return fixed.new_zeros(size, *values.shape[1:]).scatter_add_(0, index, fixed).float().mul_(2.0**-36)


def weighted_sums(features: Tensor, weights: Sequence[float]) -> Tensor:
    """[H] scores of [H, F] features, summed in doubles: a device's order of adding depends on the batch."""
    return (features.double() @ features.new_tensor(weights, dtype=torch.float64)).float()


def sum_of_counts(counts: Tensor, owner: Tensor, size: int) -> Tensor:
    """`repeatable_sum` of [M] counts, whose totals in a large corpus pass the 2^27 that its fixed point holds."""
    whole = counts.floor()
    fractions = segment_sum((counts - whole).mul_(2.0**36).long(), owner, size)
    return fractions.double().mul_(2.0**-36).add_(segment_sum(whole.long(), owner, size)).float()


def segment_logsumexp(logs: Tensor, owner: Tensor, size: int) -> Tensor:
    """[M] finite logs to the [size] logs of their groups' sums."""
    highest = segment_max(logs, owner, size, -torch.inf)
    return repeatable_sum((logs - take(highest, owner)).exp_(), owner, size).log_().add_(highest)
