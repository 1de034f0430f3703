"""Records kept as one tensor for each field."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import torch
from torch import Tensor

from pivotmt.tensors.segments import take


@dataclass(frozen=True, eq=False)
class Columns:
    """Base of dataclasses whose fields are all tensors with one row for each record."""

    @property
    def columns(self) -> list[Tensor]:
        return list(vars(self).values())

    def __len__(self) -> int:
        return len(self.columns[0])

    @classmethod
    def concatenate(cls, parts: Sequence[Self]) -> Self:
        if len(parts) == 1:
            return parts[0]
        return cls(*map(torch.cat, zip(*(part.columns for part in parts), strict=True)))

    def select(self, rows: Tensor) -> Self:
        return type(self)(*(take(column, rows) for column in self.columns))
