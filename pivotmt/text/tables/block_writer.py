"""Large text tables, written a block of lines at a time without a Python object for each field.

A spelling is a row of cells of eight bytes. Its last is filled up with a byte that UTF-8 never uses.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor

from pivotmt.tensors.ragged import Ragged
from pivotmt.tensors.segments import expand_ranges, take

LINES_A_BLOCK = 1 << 15
_FILLER = b"\xff"


@dataclass(frozen=True, eq=False)
class Printed:
    """K columns of N lines, as choices among spellings."""

    spellings: Ragged
    choices: Tensor  # [N, K] rows of `spellings`


def _cells(text: bytes, device: torch.device) -> Tensor:
    return torch.from_numpy(np.frombuffer(text, np.int64).copy()).to(device)


def spellings_of(texts: Iterable[str], device: torch.device) -> Ragged:
    filled = [text + _FILLER * (-len(text) % 8) for text in map(str.encode, texts)]
    lengths = torch.tensor(list(map(len, filled)), dtype=torch.int64, device=device)
    return Ragged.from_lengths(_cells(b"".join(filled), device), lengths // 8)


def constant(text: str, lines: Tensor) -> Printed:
    return Printed(spellings_of([text], lines.device), lines.new_zeros(len(lines), 1, dtype=torch.int64))


def spelt(values: Tensor, spell: Callable[[Any], str]) -> Printed:
    """[N, K] values of which few are distinct."""
    distinct, inverse = torch.unique(values, return_inverse=True)
    return Printed(spellings_of(map(spell, distinct.tolist()), values.device), inverse)


def numbers(values: Tensor, digits: int, before: str, convert: Callable[[Tensor], Tensor] = Tensor.double) -> Printed:
    """[N, K] values as %g has them after `convert`, to nine digits or fewer. `before` is a space, a tab or nothing."""
    bits, inverse = torch.unique(values.float().view(torch.int32), return_inverse=True)  # integers sort faster
    distinct = convert(bits.view(torch.float32)).tolist()
    text = b"_%%-15.%dg" % digits * len(distinct) % tuple(distinct)
    cells = _cells(text.translate(bytes.maketrans(b" _", _FILLER + (before.encode() or _FILLER))), values.device)
    return Printed(Ragged(cells, torch.arange(0, len(cells) + 1, 2, device=values.device)), inverse)


def joined(groups: Sequence[Printed]) -> bytes:
    """The text of the N lines."""
    starts, lengths, first = [], [], 0
    for group in groups:
        starts.append(take(group.spellings.starts, group.choices) + first)
        lengths.append(take(group.spellings.lengths, group.choices))
        first += len(group.spellings.values)
    places = expand_ranges(torch.cat(starts, 1).view(-1), torch.cat(lengths, 1).view(-1))[1]
    cells = take(torch.cat([group.spellings.values for group in groups]), places)
    return cells.cpu().numpy().tobytes().translate(None, _FILLER)
