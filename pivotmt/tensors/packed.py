"""Columns that take less room than a tensor, and are read by rows as one is.

`take(column, rows)` and `column[start:stop]` give plain tensors from a tensor and from a packed column alike, and
`column[:]` decodes everything. A column is packed from one or more runs of its rows, so it need never be whole.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import TypeAlias

import torch
from torch import Tensor
from torch.nn.functional import pad

from pivotmt.storage import stored
from pivotmt.tensors.hashing import hash_columns
from pivotmt.tensors.segments import first_in_group, row_runs, run_length, take

_BLOCK_BITS = 5
_LEVELS = 256


class Packed(ABC):
    """A column that unpacks only the rows that are asked for."""

    @property
    @abstractmethod
    def shape(self) -> tuple[int, ...]: ...

    @abstractmethod
    def index_select(self, dim: int, rows: Tensor, /) -> Tensor:
        """The values of [N] rows. `dim` is 0."""

    @property
    def device(self) -> torch.device:
        return next(value for value in vars(self).values() if isinstance(value, Column)).device

    @property
    def nbytes(self) -> int:
        return sum(value.nbytes for value in vars(self).values() if isinstance(value, Column))

    def __len__(self) -> int:
        return self.shape[0]

    def __getitem__(self, run: slice) -> Tensor:
        rows = range(len(self))[run]
        empty = self.index_select(0, torch.arange(0, device=self.device))
        values = empty.new_empty(len(rows), *self.shape[1:])
        for part in row_runs(len(rows), self.device):
            own = rows[part]
            values[part] = self.index_select(0, torch.arange(own.start, own.stop, own.step, device=self.device))
        return values

    def select(self, rows: Tensor) -> "Column":
        """A column of some rows, with the very values that they have here."""
        return self.index_select(0, rows)


Column: TypeAlias = Tensor | Packed


def selected(column: Column, rows: Tensor) -> Column:
    """`take`, but what is packed stays packed."""
    return column.select(rows) if isinstance(column, Packed) else take(column, rows)


def last_at_most(column: Column, wanted: Tensor) -> Tensor:
    """[N] the last row of a rising column that is at most each wanted value. None is below the first row."""
    if isinstance(column, Tensor):
        return torch.searchsorted(column, wanted, right=True).sub_(1)
    assert isinstance(column, Rising | PairKeys)
    return column.last_at_most(wanted)


def _even_runs(runs: Sequence[Tensor], least: int = 0) -> Iterator[Tensor]:
    """The same rows in one or more runs that suit the device, or that have about `least` rows if that is more."""
    length = max(least, run_length(runs[0].device))
    waiting = [runs[0][:0]]
    for piece in (piece for run in runs for piece in run.split(length)):
        if sum(map(len, waiting)) + len(piece) > length:
            yield torch.cat(waiting)
            waiting = []
        waiting.append(piece)
    yield torch.cat(waiting)


def _narrow(values: Tensor, bound: int) -> Tensor:
    """Integers from 0 to below `bound`, in few bytes. Two bytes hold them unsigned, so only `_wide` reads them."""
    return values.to(torch.uint8 if bound <= 1 << 8 else torch.int16 if bound <= 1 << 16 else torch.int32)


def _wide(codes: Tensor) -> Tensor:
    return codes.int().bitwise_and_(0xFFFF) if codes.dtype == torch.int16 else codes.int()


@stored("rising-column")
@dataclass(frozen=True, eq=False)
class Rising(Packed):
    """One or more int64 values that never fall. Each block of 32 has its first value, and narrow steps from that."""

    firsts: Tensor  # [B] int64
    steps: Tensor  # [B * 32] the last value repeats to the end of its block
    size: int

    @staticmethod
    def of(values: Tensor) -> "Rising":
        blocks = torch.cat([values, values[-1:].expand(-len(values) % (1 << _BLOCK_BITS))]).view(-1, 1 << _BLOCK_BITS)
        firsts = blocks[:, 0].clone()
        longest = int((blocks[:, -1] - firsts).max())
        kinds = torch.uint8, torch.int16, torch.int32, torch.int64
        kind = next(kind for kind in kinds if longest <= torch.iinfo(kind).max)
        return Rising(firsts, blocks.sub_(firsts[:, None]).view(-1).to(kind), len(values))

    @property
    def shape(self) -> tuple[int, ...]:
        return (self.size,)

    def index_select(self, dim: int, rows: Tensor, /) -> Tensor:
        return take(self.firsts, rows >> _BLOCK_BITS).add_(take(self.steps, rows))

    def last_at_most(self, wanted: Tensor) -> Tensor:
        block = last_at_most(self.firsts, wanted)
        step = (wanted - take(self.firsts, block)).clamp_(max=torch.iinfo(self.steps.dtype).max).to(self.steps.dtype)
        place = last_at_most(take(self.steps.view(-1, 1 << _BLOCK_BITS), block), step[:, None]).view(-1)
        return place.add_(block, alpha=1 << _BLOCK_BITS).clamp_(max=self.size - 1)


@stored("pair-keys-column")
@dataclass(frozen=True, eq=False)
class PairKeys(Packed):
    """Rising keys of the form high << 32 | low, or -1, kept without the unused bits between the halves."""

    keys: Rising  # high << bits | low
    bits: int  # so many that no low half is all ones, which stands for any larger one

    @staticmethod
    def of(keys: Tensor) -> "PairKeys":
        bits = int((keys + 1).bitwise_and_(0xFFFFFFFF).max()).bit_length()
        return PairKeys(Rising.of(_without_gap(keys, bits)), bits)

    @property
    def shape(self) -> tuple[int, ...]:
        return self.keys.shape

    def index_select(self, dim: int, rows: Tensor, /) -> Tensor:
        keys = take(self.keys, rows)
        return keys.add_((keys + 1) >> self.bits, alpha=(1 << 32) - (1 << self.bits))

    def last_at_most(self, wanted: Tensor) -> Tensor:
        return self.keys.last_at_most(_without_gap(wanted, self.bits))


def _without_gap(keys: Tensor, bits: int) -> Tensor:
    return (keys & 0xFFFFFFFF).clamp_(max=(1 << bits) - 1).add_(keys >> 32, alpha=1 << bits)


@stored("unpadded-column")
@dataclass(frozen=True, eq=False)
class Unpadded(Packed):
    """[N, width] int32 ids that are padded on the right with 0, kept narrow and without the padding."""

    offsets: Rising  # [N + 1]
    ids: Tensor  # [M + width] so that a whole row can be read from any offset
    width: int

    @staticmethod
    def of(runs: Sequence[Tensor]) -> "Unpadded":
        return Unpadded._of_even(_even_runs(runs), runs[0].shape[1])

    @staticmethod
    def _of_even(runs: Iterable[Tensor], width: int) -> "Unpadded":
        ids, lengths = [], []
        for run in runs:
            real = run != 0
            ids.append(_narrow(run[real], int(run.max()) + 1 if run.numel() else 0))
            lengths.append(real.sum(1, dtype=torch.uint8))
        bound = 1 << 8 * max(own.element_size() for own in ids)
        offsets = Rising.of(pad(torch.cat(lengths), (1, 0)).long().cumsum_(0))  # `offsets_of` would copy them twice
        whole = torch.cat([_narrow(_wide(own), bound) for own in ids])
        return Unpadded(offsets, pad(whole, (0, width)), width)

    @property
    def shape(self) -> tuple[int, ...]:
        return len(self.offsets) - 1, self.width

    def index_select(self, dim: int, rows: Tensor, /) -> Tensor:
        places = take(self.offsets, rows)[:, None] + torch.arange(self.width, device=rows.device)  # [N, width]
        return _wide(take(self.ids, places)).mul_(places < take(self.offsets, rows + 1)[:, None])

    def select(self, rows: Tensor) -> "Unpadded":
        return Unpadded._of_even((take(self, run) for run in _even_runs([rows])), self.width)


@stored("coded-column")
@dataclass(frozen=True, eq=False)
class Coded(Packed):
    """Rows that often repeat, kept exactly: each distinct one once, and a narrow code for every row."""

    codes: Tensor  # [N]
    book: Tensor  # [distinct, ...] int64 or float32

    @staticmethod
    def of(runs: Sequence[Tensor], most: int) -> "Coded | None":
        """None if more than `most` rows are distinct. Rows of several values are told apart by a 64-bit hash."""
        book, own_codes = runs[0][:0], []
        keys = _keys(book)
        for run in _even_runs(runs, 2 * most):  # each run is sorted with all the rows that are known
            known = len(keys)
            distinct, inverse = torch.unique(torch.cat([keys, _keys(run)]), return_inverse=True)
            if len(distinct) > most:
                return None
            # Known rows keep their codes, and new ones follow in the order in which they first appear.
            first, order = first_in_group(inverse, len(distinct)).sort()
            code = torch.empty_like(order).scatter_(0, order, torch.arange(len(order), device=run.device))
            keys, book = take(distinct, order), torch.cat([book, take(run, first[known:] - known)])
            own_codes.append(_narrow(take(code, inverse[known:]), len(keys)))
        return Coded(torch.cat([_narrow(_wide(own), len(keys)) for own in own_codes]), book)

    @property
    def shape(self) -> tuple[int, ...]:
        return len(self.codes), *self.book.shape[1:]

    def index_select(self, dim: int, rows: Tensor, /) -> Tensor:
        return take(self.book, _wide(take(self.codes, rows)))

    def select(self, rows: Tensor) -> "Coded":
        return Coded(take(self.codes, rows), self.book)


def _keys(rows: Tensor) -> Tensor:
    bits = rows.view(torch.int32) if rows.is_floating_point() else rows
    return bits if bits.dim() == 1 else hash_columns(bits.new_zeros(len(bits)), bits.unbind(1))


@stored("quantised-column")
@dataclass(frozen=True, eq=False)
class Quantised(Packed):
    """[N, F] finite float32 values, a byte each. The levels lie closest near the top, where log probabilities matter.

    A value at d below the highest of its F, which spans r, is off by at most sqrt(d r) / 255 + r / 510^2.
    """

    codes: Tensor  # [N, F] uint8
    levels: Tensor  # [256, F] from each one's highest value to its lowest

    @staticmethod
    def of(runs: Sequence[Tensor]) -> "Quantised":
        """Round a column from its runs, which hold at least one row."""
        ends = torch.cat([torch.stack([run.amin(0), run.amax(0)]) for run in runs if len(run)])
        lowest, highest = ends.amin(0), ends.amax(0)
        span = highest - lowest
        scale = (_LEVELS - 1) ** 2 / span.clamp(min=1e-30)
        codes = [(highest - run).mul_(scale).sqrt_().round_().to(torch.uint8) for run in _even_runs(runs)]
        depths = torch.arange(_LEVELS, device=span.device).square_() / (_LEVELS - 1) ** 2
        return Quantised(torch.cat(codes), highest - depths[:, None] * span)

    @property
    def shape(self) -> tuple[int, ...]:
        return self.codes.shape

    def index_select(self, dim: int, rows: Tensor, /) -> Tensor:
        return self.levels.gather(0, take(self.codes, rows).long())

    def select(self, rows: Tensor) -> "Quantised":
        return Quantised(take(self.codes, rows), self.levels)
