"""Counts that grow a little at a time."""

from dataclasses import dataclass

import torch
from torch import Tensor

from pivotmt.storage import stored
from pivotmt.tensors.segments import find_sorted, take, where_true


@stored("growing-counts")
@dataclass(frozen=True, eq=False)
class GrowingCounts:
    keys: Tensor  # [K] int64, sorted
    values: Tensor  # [K] int32

    @staticmethod
    def empty(device: torch.device) -> "GrowingCounts":
        """No counts. There is one key all the same, so that a search always has a place to look at."""
        keys = torch.zeros(1, dtype=torch.int64, device=device)
        return GrowingCounts(keys, keys.int())

    def of(self, keys: Tensor) -> Tensor:
        place, found = find_sorted(self.keys, keys)
        return take(self.values, place) * found

    def setting(self, keys: Tensor, values: Tensor) -> "GrowingCounts":
        """A copy with these values for some rising keys. The old keys are not sorted again."""
        new = take(keys, where_true(~find_sorted(self.keys, keys)[1]))
        is_old = keys.new_ones(len(self.keys) + len(new), dtype=torch.bool)
        is_old.index_fill_(0, torch.searchsorted(self.keys, new) + torch.arange(len(new), device=keys.device), False)
        all_keys, all_values = (
            own.new_empty(len(is_old)).masked_scatter_(is_old, own) for own in (self.keys, self.values)
        )
        places = torch.searchsorted(self.keys, keys) + torch.searchsorted(new, keys)
        return GrowingCounts(all_keys.index_copy_(0, places, keys), all_values.index_copy_(0, places, values.int()))

    def adding(self, seen: Tensor) -> "GrowingCounts":
        """A copy that counts each of these keys once more."""
        keys, counts = torch.unique(seen, return_counts=True)
        return self.setting(keys, counts + self.of(keys))
