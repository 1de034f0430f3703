"""From a word's translated factors to the bundles of all its factors that the target text has."""

from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch import Tensor

from pivotmt.storage import stored
from pivotmt.tensors.segments import expand_ranges, order_by_group, segment_sum, take

GENERATION_SCORES = ("direct_generation", "inverse_generation")


def extended_key(key: Tensor, factor: Tensor, size: int) -> Tensor:
    """A number for several factors' ids. Padding, whose ids are all 0, has the key 0."""
    return key * size + factor


@stored("generation-table", part=True)
@dataclass(frozen=True, eq=False)
class GenerationTable:
    """V bundles, by key and then likeliest first. The key 0 gives the bundle 0 at no cost, so padding stays padding."""

    keys: Tensor  # [V] int64
    bundles: Tensor  # [V] int32
    scores: Tensor  # [V, 2] log p(bundle | key), log p(key | surface form)

    @staticmethod
    def estimate(tokens: Tensor, factors: Sequence[tuple[Tensor, int]], surface: Tensor) -> "GenerationTable":
        # tokens: [M] bundles; factors: [V] each bundle's id, and the number of ids; surface: [V]
        counts = torch.bincount(tokens, minlength=len(surface)).clamp_(min=1)
        keys = torch.zeros_like(counts)
        for ids, size in factors:
            keys = extended_key(keys, ids, size)
        key = torch.unique(keys, return_inverse=True)[1]

        def total(labels: Tensor) -> Tensor:
            """[V] the count of all the bundles that share each one's label."""
            group = torch.unique(labels, return_inverse=True)[1]
            return take(segment_sum(counts, group, len(counts)), group)

        scores = torch.stack([counts / total(key), total(key << 32 | surface) / total(surface)], dim=1).log_()
        order = order_by_group(scores[:, 0], key)
        return GenerationTable(take(keys, order), order.int(), take(scores, order))

    def find(self, keys: Tensor, limit: int) -> tuple[Tensor, Tensor]:
        """The likeliest bundles of N keys, as [M] the key's number and [M] the row."""
        starts = torch.searchsorted(self.keys, keys)
        return expand_ranges(starts, torch.searchsorted(self.keys, keys, right=True).sub_(starts).clamp_(max=limit))
