"""How wide the search is, and the pruning that keeps it so."""

from dataclasses import dataclass

import torch
from torch import Tensor

from pivotmt.decode.coverage import check_distortion_limit
from pivotmt.settings import group_settings, require
from pivotmt.tensors.segments import segment_max, take, where_true

BUCKETS = 48


@dataclass(frozen=True)
class Beam:
    edges: int
    candidates: int
    hypotheses: int
    threshold: float
    table_scan: int
    table_limit: int
    distortion_limit: int | None
    longest_piece: int

    def __post_init__(self) -> None:
        for name in ("edges", "candidates", "hypotheses", "threshold", "table_scan", "table_limit", "longest_piece"):
            require(getattr(self, name) > 0, f"decoder.{name}", getattr(self, name), "above 0")
        if self.distortion_limit is not None:
            check_distortion_limit(self.distortion_limit)

    @staticmethod
    def of(preset: "str | Beam") -> "Beam":
        return preset if isinstance(preset, Beam) else group_settings(Beam, "decoder", preset)


def within_limit(behind: Tensor, sentence: Tensor, sentences: int, limit: int, threshold: float) -> Tensor:
    """Indices of about the `limit` best items of each sentence, given how far each is behind its sentence's best.

    A histogram finds each sentence's cut. That is far cheaper than a top-k, and it treats ties alike in any batch.
    The best bucket always stays, however full it is.
    """
    # behind, sentence: [N]
    bucket = behind.mul(BUCKETS / threshold).clamp_(max=BUCKETS).long().add_(sentence, alpha=BUCKETS + 1)
    ones = bucket.new_ones(1, dtype=torch.int32).expand(len(bucket))
    counts = ones.new_zeros(sentences * (BUCKETS + 1)).scatter_add_(0, bucket, ones).view(sentences, BUCKETS + 1)
    fits = counts.cumsum_(1) <= limit  # [sentences, BUCKETS + 1]
    fits[:, 0], fits[:, BUCKETS] = True, False
    return where_true(take(fits.view(-1), bucket))


def prune(scores: Tensor, sentence: Tensor, sentences: int, limit: int, threshold: float) -> Tensor:
    """`within_limit` for plain scores."""
    behind = take(segment_max(scores, sentence, sentences, -torch.inf), sentence).sub_(scores)
    return within_limit(behind, sentence, sentences, limit, threshold)
