"""Which packed form each column of a phrase table takes."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import torch
from torch import Tensor

from pivotmt.phrases.table import PAIR_COLUMNS, PhraseTable
from pivotmt.tensors.packed import Coded, Column, PairKeys, Quantised, Rising, Unpadded

ROUNDED_FROM = 1_000_000  # pairs; in a smaller table, rounding would save a few megabytes at most
BYTES_TO_PACK = 48  # for each pair: the packed table, and its widest column
_TWO_BYTES = 1 << 16


def packed_columns(runs_of: Callable[[str], Sequence[Tensor]]) -> dict[str, Any]:
    """PAIR_COLUMNS, from a function that gives each one's rows in runs. They are asked for one at a time."""
    return {name: packed_column(name, runs_of(name)) for name in PAIR_COLUMNS}


def compacted(table: PhraseTable) -> PhraseTable:
    """The table with whatever is still a plain tensor packed, and no value changed."""
    plain = {name: column for name in PAIR_COLUMNS if isinstance(column := getattr(table, name), Tensor)}
    columns: dict[str, Any] = {name: packed_column(name, [column], exact=True) for name, column in plain.items()}
    return with_packed_index(replace(table, **columns))


def with_packed_index(table: PhraseTable) -> PhraseTable:
    sources = replace(table.sources, keys=PairKeys.of(table.sources.keys[:]))
    return replace(table, sources=sources, offsets=Rising.of(table.offsets[:]))


def packed_column(name: str, runs: Sequence[Tensor], exact: bool = False) -> Column:
    if name == "targets":
        return Unpadded.of(runs)
    pairs = sum(map(len, runs))
    if name != "scores" and (coded := Coded.of(runs, max(_TWO_BYTES, pairs // 16))) is not None:
        return coded
    if not exact and pairs >= ROUNDED_FROM and name != "links":
        if name == "counts":  # a joined table's fractions: rounded down to 8 binary digits, so 3 stays 3
            coded = Coded.of([(run.view(torch.int32) & -_TWO_BYTES).view(run.dtype) for run in runs], _TWO_BYTES)
            assert coded is not None
            return coded
        if all(run.sum().isfinite() for run in runs):
            return Quantised.of(runs)
    return torch.cat(list(runs)) if len(runs) > 1 else runs[0]
