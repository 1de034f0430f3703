"""Gives every cell, a source and a target token of one pair, its slot in one table of stem pairs.

The table starts with a dense block for the commonest stems, where a slot is a sum. The other pairs that occur follow
in sorted order, and only their cells, about one in eight, are remembered between passes. Only the table's numbers must
fit in memory: its stems wait in a spill, as do the batches and their cells, of which each rank has its own share.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import TypeVar

import torch
from torch import Tensor

from pivotmt.align.batches import PADDING, JumpSample, PairBatch, each_batch
from pivotmt.align.numbering import Numbering, distinct
from pivotmt.align.stems import StemmedText
from pivotmt.errors import InputError
from pivotmt.progress import track
from pivotmt.tensors.memory import require_room
from pivotmt.tensors.precision import full_precision
from pivotmt.tensors.segments import take, where_true
from pivotmt.tensors.spill import Spill, Ticket
from pivotmt.tensors.workers import parallel_map
from pivotmt.text.vocabulary import Vocabulary

Result = TypeVar("Result")

_LARGEST_BLOCK_SIDE = 2000  # at a power of two, every row's commonest columns would compete for the same cache sets
_BYTES_OF_A_SLOT = 24  # a count and a probability, for each direction if they are trained apart


@dataclass(frozen=True, eq=False)
class CellIndex:
    vocabularies: tuple[Vocabulary, Vocabulary]
    block: tuple[int, int]  # how many source and target stems the dense block holds
    size: int  # the number of slots
    rare_pairs: list[Ticket]  # runs of the slots after the block, as [R] int32 source stems and [R] target stems
    spill: Spill
    # A batch with the int32 flat places of its rare cells, their slots, and the batch's sample.
    batches: list[tuple[Ticket, Ticket, JumpSample]]

    @staticmethod
    def build(source: StemmedText, target: StemmedText, max_length: int, spill: Spill) -> "CellIndex":
        """Index a corpus of stems. The index serves for as long as `spill` is open."""
        side = min(_LARGEST_BLOCK_SIDE, int(len(source.words.values) ** 0.5 * 2) + 1)
        block = min(len(source.vocabulary), side), min(len(target.vocabulary), side)
        width, dense = len(target.vocabulary), block[0] * block[1]
        dtype = torch.int32 if len(source.vocabulary) * width < 2**31 else torch.int64  # narrow keys sort faster
        rare_pairs: list[Ticket] = []
        size = dense

        def keep(keys: Tensor) -> None:
            nonlocal size
            size += len(keys)
            _check_size(size, spill.device)
            rare_pairs.append(spill.put([(keys // width).int(), (keys % width).int()]))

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
        return CellIndex((source.vocabulary, target.vocabulary), block, size, rare_pairs, spill, batches)

    @property
    def device(self) -> torch.device:
        return self.spill.device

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

    def _rare_runs(self) -> Iterator[tuple[slice, Tensor, Tensor]]:
        """Each run of the slots after the block, with its source stems and its target stems."""
        start = self.block[0] * self.block[1]
        for sources, targets in map(self.spill.get, self.rare_pairs):
            yield slice(start, start + len(sources)), sources, targets
            start += len(sources)

    def stems_of(self, slots: Tensor) -> tuple[Tensor, Tensor]:
        """The source and the target stem of each of some slots, which are in rising order."""
        sources, targets = slots // self.block[1], slots % self.block[1]  # right for those of the block
        for run, rows, columns in self._rare_runs():
            own = slice(*torch.searchsorted(slots, slots.new_tensor([run.start, run.stop])).tolist())
            places = slots[own] - run.start
            sources[own], targets[own] = take(rows, places), take(columns, places)
        return sources, targets

    def combine(self, operation: Callable[[Tensor, Tensor], Tensor], source: Tensor, target: Tensor) -> Tensor:
        """[size] an elementwise operation on a value of each slot's source stem and one of its target stem."""
        common = operation(source[: self.block[0], None], target[: self.block[1]]).flatten()
        result = common.new_empty(self.size)
        result[: len(common)] = common
        for run, rows, columns in self._rare_runs():
            result[run] = operation(take(source, rows), take(target, columns))
        return result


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
