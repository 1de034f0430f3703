"""The pruning that keeps the search within its beam."""

import functools

import torch
from torch import Tensor

from pivotmt.tensors.segments import row_max, segment_max, take, take_columns, where_true

BUCKETS = 32


def prune(scores: Tensor, sentence: Tensor, sentences: int, limit: int, threshold: float, wanted: int) -> Tensor:
    """Indices of about the `limit` best of [N] scores, for each of the first `wanted` sentences."""
    behind = take(segment_max(scores, sentence, sentences, -torch.inf), sentence).sub_(scores)
    bucket, fits = _histogram_cut(behind, sentence, sentences, limit, threshold)
    if wanted < sentences:
        fits[wanted:].zero_()
    return where_true(take(fits.view(-1), bucket))


def prune_grid(scores: Tensor, sentence: Tensor, sentences: int, limit: int, threshold: float) -> Tensor:
    """The same for [E, T] scores with a sentence for each row: [2, N] the rows and the columns of those that stay."""
    best = take(segment_max(row_max(scores), sentence, sentences, -torch.inf), sentence)
    behind = best.unsqueeze(1) - scores
    cells = (behind < threshold).nonzero().T  # few pass, so the rest is cheap
    row, column = cells.unbind()
    behind = take(behind.view(-1), column.add(row, alpha=scores.shape[1]))
    bucket, fits = _histogram_cut(behind, take(sentence, row), sentences, limit, threshold)
    return take_columns(cells, where_true(take(fits.view(-1), bucket)))


def _histogram_cut(
    behind: Tensor, sentence: Tensor, sentences: int, limit: int, threshold: float
) -> tuple[Tensor, Tensor]:
    """[N] each item's bucket, by how far it is behind its sentence's best, and [sentences, buckets] those that stay.

    That is far cheaper than a top-k, and it treats ties alike in any batch. The best bucket stays however full it is.
    """
    bucket = behind.mul_(BUCKETS / threshold).clamp_(max=BUCKETS).long().add_(sentence, alpha=BUCKETS + 1)
    one, room = _constants(limit, behind.device)
    counts = bucket.new_zeros(sentences * (BUCKETS + 1)).scatter_add_(0, bucket, one.expand_as(bucket))
    return bucket, counts.view(sentences, -1).cumsum_(1) <= room


@functools.lru_cache(maxsize=64)
def _constants(limit: int, device: torch.device) -> tuple[Tensor, Tensor]:
    """1, and how many items may lie in each bucket and those before it. The last is for all beyond the threshold."""
    room = torch.tensor([torch.iinfo(torch.int64).max, *[limit] * (BUCKETS - 1), -1], device=device)
    return room.new_ones(1), room
