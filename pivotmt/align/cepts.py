"""Whole alignments, as IBM 3, 4 and 5 see them (Brown et al. 1993). A cept is a given word with the words it emits.

Positions count from 1 here. An emitted word's origin is NULL, a given position, or I + 1 if the word is padding.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import torch
from torch import Tensor

from pivotmt.align.settings import AlignerSettings
from pivotmt.tensors.segments import take_columns

NULL = 0


@dataclass(frozen=True, eq=False)
class Sentences:
    """What distortion may depend on, for one direction of a batch."""

    given_classes: Tensor  # [I, B] int32
    emitted_classes: Tensor  # [J, B] int32
    given_lengths: Tensor  # [B]
    emitted_lengths: Tensor  # [B]


@dataclass(frozen=True, eq=False)
class Cepts:
    """N alignments, each of one pair of a batch."""

    sentences: Sentences
    origins: Tensor  # [J, N] int64
    pairs: Tensor  # [N]

    @property
    def height(self) -> int:
        return len(self.sentences.given_classes)

    @cached_property
    def positions(self) -> Tensor:
        """[J, 1] int32"""
        return torch.arange(1, len(self.origins) + 1, dtype=torch.int32, device=self.origins.device)[:, None]

    @cached_property
    def linked(self) -> Tensor:
        """[J, N] which words come from a given word."""
        return (self.origins != NULL) & (self.origins <= self.height)

    @cached_property
    def fertilities(self) -> Tensor:
        """[I + 2, N] how many words each origin has."""
        return self.sums(self.positions.new_ones(1, 1))

    def sums(self, values: Tensor) -> Tensor:
        """[I + 2, N] totals for each origin, of values that broadcast to [J, N]."""
        totals = values.new_zeros(self.height + 2, len(self.pairs))
        return totals.scatter_add_(0, self.origins, values.expand_as(self.origins))

    def of_pairs(self, values: Tensor) -> Tensor:
        """From [L, B] to [L, N]."""
        return take_columns(values, self.pairs)


@dataclass(frozen=True, eq=False)
class Placements:
    """[J, N] int32: each linked word's position, as a distance drawn from one row of a table."""

    rows: Tensor
    distances: Tensor
    limits: tuple[Tensor, Tensor] | None  # the least and the greatest distance possible, if the row is cut to those


@dataclass(frozen=True)
class Distortion:
    """What sets IBM 3, 4 and 5 apart."""

    place: Callable[[Cepts, AlignerSettings], Placements]
    # The table's rows, as blocks of (fine, coarse) contexts. A row backs off to its coarse context, then to its block.
    blocks: Callable[[AlignerSettings], list[tuple[int, int]]]
    in_order: bool  # whether a cept's words are placed from left to right, or in any order
