"""Gives every cell, a source and a target token of one pair, its slot in one table of stem pairs.

The table starts with a dense block for the commonest stems, where a slot is a sum. The other pairs that occur follow
in sorted order, and only their cells, about one in eight, are remembered between passes. Only the table must fit in
memory: batches and their cells wait in a spill, and each rank has its own share of them.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeVar

import torch
from torch import Tensor

from pivotmt.align.batches import PADDING, JumpSample, PairBatch, each_batch
from pivotmt.align.numbering import Numbering, distinct
from pivotmt.errors import InputError
from pivotmt.progress import track
from pivotmt.tensors.memory import require_room
from pivotmt.tensors.precision import full_precision
from pivotmt.tensors.segments import take, where_true
from pivotmt.tensors.spill import Spill, Ticket
from pivotmt.tensors.workers import batch_scale, parallel_map
from pivotmt.text.vocabulary import Text, Vocabulary

Result = TypeVar("Result")

_LARGEST_BLOCK_SIDE = 2000  # at a power of two, every row's commonest columns would compete for the same cache sets
_BYTES_OF_A_SLOT = 24  # its stems, its count, and its probability before and after an M step
_SLOTS_AT_ONCE = 1 << 20


@dataclass(frozen=True, eq=False)
class CellIndex:
    vocabularies: tuple[Vocabulary, Vocabulary]
    block: tuple[int, int]  # how many source and target stems the dense block holds
    rare_pairs: Tensor  # [2, R] int32 stems of the slots after the block
    spill: Spill
    # A batch with the int32 flat places of its rare cells, their slots, and the batch's sample.
    batches: list[tuple[Ticket, Ticket, JumpSample]]

    @staticmethod
    def build(source: Text, target: Text, max_length: int, spill: Spill) -> "CellIndex":
        """Index a corpus of stems. The index serves for as long as `spill` is open."""
        side = min(_LARGEST_BLOCK_SIDE, int(len(source.sentences.values) ** 0.5 * 2) + 1)
        block = min(len(source.vocabulary), side), min(len(target.vocabulary), side)
        width, dense = len(target.vocabulary), block[0] * block[1]
        dtype = torch.int32 if len(source.vocabulary) * width < 2**31 else torch.int64  # narrow keys sort faster
        rare_pairs: list[Tensor] = []

        def keep(keys: Tensor) -> None:
            rare_pairs.append(torch.stack([keys // width, keys % width]).int())
            _check_size(dense + sum(pairs.shape[1] for pairs in rare_pairs), spill.device)

        with Spill(spill.device) as scratch:

            def find(batch: PairBatch) -> tuple[Ticket, Ticket, Ticket, JumpSample]:
                places, keys, key_of_cell = _find_rare(batch, block, width, dtype)
                ticket = spill.put([*batch.tensors(), places])
                return ticket, scratch.put([keys]), scratch.put([key_of_cell]), batch.sample

            found = dict(enumerate(each_batch(find, source, target, max_length)))
            numbering = Numbering([keys for _, keys, *_ in found.values()], dtype, scratch, keep)

            def finish(number: int) -> tuple[Ticket, Ticket, JumpSample]:
                batch, _, key_of_cell, sample = found.pop(number)
                slots = take(numbering.of_run(number).add_(dense), *scratch.get(key_of_cell))
                return batch, spill.put([slots]), sample

            batches = list(parallel_map(finish, range(len(found)), spill.device))
        return CellIndex((source.vocabulary, target.vocabulary), block, torch.cat(rare_pairs, 1), spill, batches)

    @property
    def device(self) -> torch.device:
        return self.rare_pairs.device

    @property
    def size(self) -> int:
        return self.block[0] * self.block[1] + self.rare_pairs.shape[1]

    def map(self, work: Callable[[PairBatch, Tensor], Result], label: str) -> list[Result]:
        """One pass over this rank's share of the corpus: `work` gets each batch with its [I, J, B] slots."""

        def visit(number: int) -> Result:
            with torch.inference_mode():
                return work(*self._open(number))

        with full_precision():
            return list(track(parallel_map(visit, range(len(self.batches)), self.device), label, len(self.batches)))

    def _open(self, number: int) -> tuple[PairBatch, Tensor]:
        own, rare, sample = self.batches[number]
        (*tensors, places), (rare_slots,) = self.spill.get(own), self.spill.get(rare)
        batch = PairBatch.of(number, tensors, sample)
        rows, columns = (
            side.stems.masked_fill(side.stems >= size, PADDING)
            for side, size in zip(batch.sides, self.block, strict=True)
        )
        slots = (rows * self.block[1])[:, None] + columns
        slots.view(-1).scatter_(0, places.long(), rare_slots)
        return batch, slots

    def stems_of(self, slots: Tensor) -> tuple[Tensor, Tensor]:
        """The source and the target stem of each of some slots, which are in rising order."""
        dense = self.block[0] * self.block[1]
        common = slots[: int((slots < dense).sum())]
        rare = self.rare_pairs.index_select(1, slots[len(common) :] - dense)
        return torch.cat([common // self.block[1], rare[0]]), torch.cat([common % self.block[1], rare[1]])

    def combine(self, operation: Callable[[Tensor, Tensor], Tensor], source: Tensor, target: Tensor) -> Tensor:
        """[size] an elementwise operation on a value of each slot's source stem and one of its target stem."""
        common = operation(source[: self.block[0], None], target[: self.block[1]])
        rare = (
            operation(take(source, rows), take(target, columns))
            for rows, columns in self.rare_pairs.split(_SLOTS_AT_ONCE * batch_scale(self.device), 1)
        )
        return torch.cat([common.flatten(), *rare])


def _check_size(slots: int, device: torch.device) -> None:
    remedy = "count fewer kinds of word with aligner.prefix=4, or align the corpus in parts"
    if slots >= 2**31:
        raise InputError(f"the corpus has over {2**31:,} pairs of words; {remedy}")
    require_room(slots * _BYTES_OF_A_SLOT, device, "the aligner's table of word pairs", remedy)


def _find_rare(
    batch: PairBatch, block: tuple[int, int], width: int, dtype: torch.dtype
) -> tuple[Tensor, Tensor, Tensor]:
    """The flat places of the cells outside the block, their distinct keys, and each cell's key among those."""
    source, target = (side.stems for side in batch.sides)
    # Padding is 0, a common stem 1 and a rare one 2, so a product above 1 is a real cell with a rare stem.
    kinds = [(stems != PADDING).byte() + (stems >= size) for stems, size in zip((source, target), block, strict=True)]
    places = where_true((kinds[0][:, None] * kinds[1]).bitwise_and_(6).view(-1))
    keys = (source.to(dtype) * width)[:, None] + target
    return places.int(), *distinct(take(keys.view(-1), places))
