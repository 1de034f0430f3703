"""Gives every cell, a source and a target token of one pair, its slot in one table of stem pairs.

The table starts with a dense block for the commonest stems, where a slot is a sum. The other pairs that occur follow
in sorted order, and only their cells, about one in eight, are remembered between passes.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeVar

import torch
from torch import Tensor

from pivotmt.align.batches import PADDING, Batch, make_batches
from pivotmt.align.stems import Stems
from pivotmt.progress import track
from pivotmt.tensors.segments import take, where_true
from pivotmt.tensors.workers import parallel_map
from pivotmt.text.vocabulary import Vocabulary

Result = TypeVar("Result")

_LARGEST_BLOCK_SIDE = 2000  # at a power of two, every row's commonest columns would compete for the same cache sets


@dataclass(frozen=True, eq=False)
class CellIndex:
    vocabularies: tuple[Vocabulary, Vocabulary]
    batches: list[Batch]
    block: tuple[int, int]  # how many source and target stems the dense block holds
    rare_pairs: Tensor  # [2, R] int32 stems of the slots after the block
    rare_cells: list[tuple[Tensor, Tensor]]  # for each batch, int32 flat places and their slots

    @staticmethod
    def build(source: Stems, target: Stems, max_length: int) -> "CellIndex":
        device = source.tokens.device
        batches = make_batches(source, target, max_length)
        side = min(_LARGEST_BLOCK_SIDE, int(len(source.tokens) ** 0.5 * 2) + 1)
        block = min(len(source.vocabulary), side), min(len(target.vocabulary), side)
        width = len(target.vocabulary)
        dtype = torch.int32 if len(source.vocabulary) * width < 2**31 else torch.int64  # narrow keys sort faster
        found = list(parallel_map(lambda batch: _find_rare(batch, block, width, dtype), batches, device))
        all_keys = torch.cat([torch.empty(0, dtype=dtype, device=device), *(keys for _, keys, _ in found)])
        keys, slots = _number(all_keys)
        slots_by_batch = slots.add_(block[0] * block[1]).split([len(keys) for _, keys, _ in found])
        rare_cells = [(places, take(own, rank)) for (places, _, rank), own in zip(found, slots_by_batch, strict=False)]
        rare_pairs = torch.stack([keys // width, keys % width]).int()
        return CellIndex((source.vocabulary, target.vocabulary), batches, block, rare_pairs, rare_cells)

    @property
    def device(self) -> torch.device:
        return self.rare_pairs.device

    @property
    def size(self) -> int:
        return self.block[0] * self.block[1] + self.rare_pairs.shape[1]

    def map(self, work: Callable[[Batch, Tensor], Result], label: str) -> list[Result]:
        """One pass over the corpus: `work` gets each batch with its [I, J, B] slots."""

        def visit(number: int) -> Result:
            with torch.inference_mode():
                return work(self.batches[number], self._slots(number))

        return list(track(parallel_map(visit, range(len(self.batches)), self.device), label, len(self.batches)))

    def _slots(self, number: int) -> Tensor:
        rows, columns = (
            side.stems.masked_fill(side.stems >= size, PADDING)
            for side, size in zip(self.batches[number].sides, self.block, strict=True)
        )
        slots = (rows * self.block[1])[:, None] + columns
        places, rare_slots = self.rare_cells[number]
        slots.view(-1).scatter_(0, places.long(), rare_slots)
        return slots

    def stems_of(self, slots: Tensor) -> tuple[Tensor, Tensor]:
        """The source and the target stem of each of some slots, which are in rising order."""
        dense = self.block[0] * self.block[1]
        common = slots[: int((slots < dense).sum())]
        rare = self.rare_pairs.index_select(1, slots[len(common) :] - dense)
        return torch.cat([common // self.block[1], rare[0]]), torch.cat([common % self.block[1], rare[1]])

    def combine(self, operation: Callable[[Tensor, Tensor], Tensor], source: Tensor, target: Tensor) -> Tensor:
        """[size] an elementwise operation on a value of each slot's source stem and one of its target stem."""
        common = operation(source[: self.block[0], None], target[: self.block[1]])
        rare = operation(take(source, self.rare_pairs[0]), take(target, self.rare_pairs[1]))
        return torch.cat([common.flatten(), rare])


def _find_rare(batch: Batch, block: tuple[int, int], width: int, dtype: torch.dtype) -> tuple[Tensor, Tensor, Tensor]:
    """The flat places of the cells outside the block, their distinct keys, and the rank of each cell's key."""
    source, target = (side.stems for side in batch.sides)
    # Padding is 0, a common stem 1 and a rare one 2, so a product above 1 is a real cell with a rare stem.
    kinds = [(stems != PADDING).byte() + (stems >= size) for stems, size in zip((source, target), block, strict=True)]
    places = where_true((kinds[0][:, None] * kinds[1]).bitwise_and_(6).view(-1))
    keys = (source.to(dtype) * width)[:, None] + target
    return places.int(), *_number(take(keys.view(-1), places))


def _number(keys: Tensor) -> tuple[Tensor, Tensor]:
    distinct, ranks = torch.unique(keys, return_inverse=True)
    return distinct, ranks.int()
