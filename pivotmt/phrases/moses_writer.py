"""A PhraseTable to Moses' text tables."""

import functools
import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor

from pivotmt.phrases.moses_fields import (
    CHUNK_LINES,
    SEPARATOR,
)
from pivotmt.phrases.table import PhraseTable, link_points
from pivotmt.progress import track
from pivotmt.tensors.segments import segment_sum, take
from pivotmt.text.escaping import escape
from pivotmt.text.files import check_output, write_lines
from pivotmt.text.vocabulary import Vocabulary


def write_moses_table(table: PhraseTable, phrase_table_path: str | Path, reordering_path: str | Path | None) -> None:
    """Lines are in the order of `LC_ALL=C sort`. The reordering table, if there is one, is always on pairs (fe)."""
    reordering_path = reordering_path if table.layout else None
    if reordering_path is not None:
        check_output(reordering_path)
    source = _Spelling.of(table.source_vocabulary, table.sources.words(table.owners()).padded(0))
    target = _Spelling.of(table.target_vocabulary, table.targets)
    order = torch.sort(source.ranks << 32 | target.ranks, stable=True).indices
    counts = table.counts.double()
    totals = [take(segment_sum(counts, side.ranks, len(table)), side.ranks) for side in (target, source)]
    counts = torch.stack([*totals, counts], dim=1) if bool(counts.any()) else counts.new_zeros(len(table), 0)

    def lines(label: str, fields: Callable[[Tensor], list[np.ndarray]]) -> Iterator[str]:
        for rows in track(order.split(CHUNK_LINES), label):
            phrases = source.cells(rows), _constant(rows, f"{SEPARATOR} "), target.cells(rows)
            cells = np.hstack([*phrases, _constant(rows, SEPARATOR), *fields(rows), _constant(rows, "\n")])
            yield from "".join(cells.ravel().tolist()).split("\n")[:-1]

    def phrase_fields(rows: Tensor) -> list[np.ndarray]:
        return [
            _cells(take(table.scores, rows), _probability),
            _cells(take(table.links, rows)[:, None], _links),
            _cells(take(counts, rows), " {:.9g}".format),
            _constant(rows, f" {SEPARATOR} {SEPARATOR}"),
        ]

    write_lines(phrase_table_path, lines("writing the phrase table", phrase_fields))
    if reordering_path is not None:
        label = "writing the reordering table"
        write_lines(reordering_path, lines(label, lambda rows: [_cells(take(table.reordering, rows), _probability)]))


@dataclass(frozen=True, eq=False)
class _Spelling:
    """One side of P pairs."""

    pieces: np.ndarray  # [vocabulary] each escaped word and a space; the padding is empty
    words: Tensor  # [P, W] padded with 0
    ranks: Tensor  # [P] each phrase's place among the distinct phrases, in byte order

    @staticmethod
    def of(vocabulary: Vocabulary, words: Tensor) -> "_Spelling":
        # A phrase that has ended sorts as the separator that follows it. Code points compare as UTF-8 bytes do.
        pieces = [f"{SEPARATOR} ", *(f"{escape(word)} " for word in vocabulary.words[1:])]
        word_ranks = torch.tensor(sorted(range(len(pieces)), key=pieces.__getitem__), device=words.device).argsort()
        ranks = word_ranks.new_zeros(len(words))
        for column in words.unbind(1):
            ranks = torch.unique(ranks * len(pieces) + take(word_ranks, column), return_inverse=True)[1]
        return _Spelling(np.array(["", *pieces[1:]], dtype=object), words, ranks)

    def cells(self, rows: Tensor) -> np.ndarray:
        return self.pieces[take(self.words, rows).cpu().numpy()]


def _constant(rows: Tensor, text: str) -> np.ndarray:
    return np.full((len(rows), 1), text, dtype=object)


def _cells(values: Tensor, spell: Callable[[Any], str]) -> np.ndarray:
    """A string for each value, with each distinct value spelt once."""
    distinct, inverse = torch.unique(values, return_inverse=True)
    return np.array(list(map(spell, distinct.tolist())), dtype=object)[inverse.cpu().numpy()]


def _probability(score: float) -> str:
    return f" {math.exp(score):.9g}"


@functools.lru_cache(1 << 16)
def _links(bits: int) -> str:
    return "".join([f" {SEPARATOR}", *(f" {i}-{j}" for i, j in link_points(bits)), f" {SEPARATOR}"])
