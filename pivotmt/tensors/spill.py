"""Tensors that wait for a later pass: in memory while the budget allows, and after that on disk."""

import itertools
import tempfile
import threading
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import IO, Any, Self

import torch
from torch import Tensor

from pivotmt.errors import InputError
from pivotmt.tensors.memory import working_bytes


@dataclass(frozen=True)
class _OnDisk:
    offset: int
    shape: torch.Size
    dtype: torch.dtype


Ticket = Sequence[Tensor | _OnDisk]


class Spill:
    """A store of tensors that workers may share. Its file has no name, so not even a killed process leaves it.

    The file is read, not mapped: mapped pages would count as the process's memory.
    """

    def __init__(self, device: torch.device) -> None:
        self.device = device
        self._room = working_bytes(device)
        self._file: IO[bytes] | None = None
        self._end = 0
        self._lock = threading.Lock()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._file:
            self._file.close()

    def put(self, tensors: Sequence[Tensor]) -> Ticket:
        """Store tensors, and give the ticket for `get`. It holds those that stay in memory, so drop it once used."""
        size = sum(tensor.nbytes for tensor in tensors)
        with self._lock:
            if size <= self._room:
                self._room -= size
                return tensors
            return [self._write(tensor) for tensor in tensors]

    def get(self, ticket: Ticket, rows: slice = slice(None)) -> list[Tensor]:
        """A run of rows of each tensor. They may be the tensors that were put, so do not change them."""
        return [item[rows] if isinstance(item, Tensor) else self._read([(item, rows)]) for item in ticket]

    def joined(self, tickets: Sequence[Ticket], rows: Iterable[slice]) -> list[Tensor]:
        """`get` from one or more tickets for the same kinds of tensor, end to end."""
        runs = list(rows)

        def column(items: Sequence[Any]) -> Tensor:
            pieces: list[Tensor] = []
            for on_disk, own in itertools.groupby(zip(items, runs, strict=True), lambda at: type(at[0]) is _OnDisk):
                parts = list(own)
                pieces += [self._read(parts)] if on_disk else [item[run] for item, run in parts]
            return torch.cat(pieces) if len(pieces) > 1 else pieces[0]

        return list(map(column, zip(*tickets, strict=True)))

    def _write(self, tensor: Tensor) -> _OnDisk:
        written = _OnDisk(self._end, tensor.shape, tensor.dtype)
        try:
            self._file = self._file or tempfile.TemporaryFile(prefix="pivotmt-")  # noqa: SIM115
            self._file.seek(self._end)
            self._end += self._file.write(tensor.contiguous().view(-1).cpu().numpy().data)
            self._file.flush()
        except OSError as error:
            if self._file:
                self._file.raw.close()  # type: ignore[attr-defined]  # or closing would try the write again
            place = f"cannot write temporary files in {tempfile.gettempdir()}"
            raise InputError(f"{place}: {error.strerror}; make room there, or set TMPDIR to another folder") from error
        return written

    def _read(self, runs: Sequence[tuple[_OnDisk, slice]]) -> Tensor:
        """Runs of rows, straight into one tensor: there may be millions, and a tensor costs more than a short read."""
        assert self._file
        first, spans = runs[0][0], [range(written.shape[0])[rows] for written, rows in runs]
        tensor = torch.empty(sum(map(len, spans)), *first.shape[1:], dtype=first.dtype, device="cpu")
        room, row = tensor.view(-1).cpu().numpy().view("u1").data, first.shape[1:].numel() * tensor.element_size()
        with self._lock:
            for (written, _), span in zip(runs, spans, strict=True):
                self._file.seek(written.offset + span.start * row)
                room = room[self._file.readinto(room[: len(span) * row]) :]  # type: ignore[attr-defined]
        return tensor.to(self.device)
