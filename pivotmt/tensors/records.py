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
    def concatenate(cls, pieces: Sequence[Self]) -> Self:
        if len(pieces) == 1:
            return pieces[0]
        return cls(*map(torch.cat, zip(*(piece.columns for piece in pieces), strict=True)))

    def select(self, rows: Tensor) -> Self:
        return type(self)(*(take(column, rows) for column in self.columns))
