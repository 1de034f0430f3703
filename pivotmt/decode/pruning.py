"""The pruning that keeps the search within its beam."""

import functools

import torch
from torch import Tensor

from pivotmt.tensors.segments import segment_max, take, where_true

BUCKETS = 32


def prune(scores: Tensor, sentence: Tensor, sentences: int, limit: int, threshold: float, wanted: int) -> Tensor:
    """Indices of about the `limit` best of [N] scores, for each of the first `wanted` sentences."""
    behind = take(segment_max(scores, sentence, sentences, -torch.inf), sentence).sub_(scores)
    bucket, fits = _histogram_cut(behind, sentence, sentences, limit, threshold)
    if wanted < sentences:
        fits[wanted:].zero_()
    return where_true(take(fits.view(-1), bucket))


def prune_grid(scores: Tensor, sentence: Tensor, sentences: int, limit: int, threshold: float) -> tuple[Tensor, Tensor]:
    """The same for [E, T] scores with a sentence for each row: the rows, and the flat indices, of those that stay."""
    best = take(segment_max(scores.amax(1), sentence, sentences, -torch.inf), sentence)
    behind = best.unsqueeze(1) - scores
    row, place = (behind < threshold).nonzero().T.contiguous().unbind()  # few cells pass, so the rest is cheap
    place.add_(row, alpha=scores.shape[1])
    bucket, fits = _histogram_cut(take(behind.view(-1), place), take(sentence, row), sentences, limit, threshold)
    kept = where_true(take(fits.view(-1), bucket))
    return take(row, kept), take(place, kept)


def _histogram_cut(
    behind: Tensor, sentence: Tensor, sentences: int, limit: int, threshold: float
) -> tuple[Tensor, Tensor]:
    """[N] each item's bucket, by how far it is behind its sentence's best, and [sentences, buckets] those that stay.

    That is far cheaper than a top-k, and it treats ties alike in any batch. The best bucket stays however full it is.
    """
    bucket = behind.mul_(BUCKETS / threshold).clamp_(max=BUCKETS).long().add_(sentence, alpha=BUCKETS + 1)
    counts = bucket.new_zeros(sentences * (BUCKETS + 1)).scatter_add_(0, bucket, torch.ones_like(bucket))
    return bucket, counts.view(sentences, -1).cumsum_(1) <= _room(limit, behind.device)


@functools.lru_cache(maxsize=64)
def _room(limit: int, device: torch.device) -> Tensor:
    """How many items may lie in each bucket and those before it. The last is for all beyond the threshold."""
    return torch.tensor([torch.iinfo(torch.int64).max, *[limit] * (BUCKETS - 1), -1], device=device)
