"""Rows of different lengths in one flat tensor."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import torch
from torch import Tensor

from pivotmt.storage import stored
from pivotmt.tensors.segments import Rows, expand_ranges, offsets_of, take, take_ranges, where_true


@stored("ragged")
@dataclass(frozen=True, eq=False)
class Ragged:
    values: Tensor  # [M, ...]
    offsets: Tensor  # [N + 1] int64; row n is values[offsets[n] : offsets[n + 1]]

    @staticmethod
    def from_lengths(values: Tensor, lengths: Tensor) -> "Ragged":
        return Ragged(values, offsets_of(lengths))

    @staticmethod
    def from_owners(values: Tensor, owners: Tensor, rows: int) -> "Ragged":
        """Rows from values and the row of each. `owners` is sorted."""
        return Ragged.from_lengths(values, torch.bincount(owners, minlength=rows))

    @staticmethod
    def from_lists(rows: Sequence[Sequence[Any]], device: torch.device, dtype: torch.dtype = torch.int32) -> "Ragged":
        values = torch.tensor(list(itertools.chain.from_iterable(rows)), dtype=dtype, device=device)
        return Ragged.from_lengths(values, torch.tensor([len(row) for row in rows], dtype=torch.int64, device=device))

    @staticmethod
    def from_padded(rows: Tensor, fill: int = 0) -> "Ragged":
        """The [N, W] rows without their padding: the reverse of `padded`."""
        real = rows != fill
        return Ragged.from_lengths(take(rows.reshape(-1), where_true(real.reshape(-1))), real.sum(1))

    @staticmethod
    def concatenate(parts: Sequence["Ragged"]) -> "Ragged":
        values = torch.cat([part.values for part in parts])
        return Ragged.from_lengths(values, torch.cat([part.lengths for part in parts]))

    def __len__(self) -> int:
        return len(self.offsets) - 1

    @property
    def device(self) -> torch.device:
        return self.values.device

    @property
    def starts(self) -> Tensor:
        return self.offsets[:-1]

    @cached_property
    def lengths(self) -> Tensor:
        return self.offsets.diff()

    def owners(self) -> Tensor:
        """[M] the row of each value."""
        return torch.repeat_interleave(self.lengths, output_size=len(self.values))

    def positions(self) -> Tensor:
        """[M] the place of each value in its row."""
        return expand_ranges(torch.zeros_like(self.lengths), self.lengths)[1]

    def suffixes(self) -> tuple[Tensor, Tensor]:
        """[M] the start and [M] the length of the span from each value to the end of its row."""
        starts = torch.arange(len(self.values), device=self.device)
        return starts, take(self.offsets[1:], self.owners()) - starts

    def with_values(self, values: Tensor) -> "Ragged":
        return Ragged(values, self.offsets)

    def mapped(self, table: Rows) -> "Ragged":
        """The same rows with `table[value]` for each value."""
        return self.with_values(take(table, self.values))

    def select(self, rows: Tensor) -> "Ragged":
        starts = take(self.offsets, rows)
        offsets = offsets_of(take(self.offsets, rows + 1) - starts)
        return Ragged(take_ranges(self.values, starts, offsets), offsets)

    def slice(self, start: int, stop: int) -> "Ragged":
        offsets = self.offsets[start : stop + 1]
        return Ragged(self.values[int(offsets[0]) : int(offsets[-1])], offsets - offsets[0])

    def filter(self, keep: Tensor) -> "Ragged":
        """The same rows with only the values that the [M] mask keeps."""
        return Ragged(take(self.values, where_true(keep)), take(offsets_of(keep), self.offsets))

    def join(self, groups: Tensor) -> "Ragged":
        """Row g of the result is rows groups[g] to groups[g + 1], end to end."""
        return Ragged(self.values, take(self.offsets, groups))

    def padded(self, fill: int, width: int | None = None) -> Tensor:
        """[N, width] with longer rows cut."""
        if width is None:
            width = int(self.lengths.max()) if len(self) else 0
        columns = torch.arange(width, device=self.device)
        index = torch.where(columns < self.lengths[:, None], self.starts[:, None] + columns, len(self.values))
        return take(torch.cat([self.values, self.values.new_full((1,), fill)]), index)

    def tolist(self) -> list[list[Any]]:
        values = self.values.tolist()
        return [values[start:stop] for start, stop in itertools.pairwise(self.offsets.tolist())]


def linked_tokens(source: Ragged, target: Ragged, links: Ragged) -> tuple[Tensor, Tensor]:
    """[M] each link's place in `source.values`, and in `target.values`."""
    row = links.owners()
    points = links.values.reshape(-1, 2)  # links made from empty lists are flat
    return take(source.offsets, row).add_(points[:, 0]), take(target.offsets, row).add_(points[:, 1])
