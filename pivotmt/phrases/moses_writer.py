"""A PhraseTable to Moses' text tables."""

import functools
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import torch
from torch import Tensor

from pivotmt.phrases.moses_fields import LOWEST_SCORE, SEPARATOR
from pivotmt.phrases.table import PhraseTable, link_points
from pivotmt.progress import track
from pivotmt.tensors.ragged import Ragged
from pivotmt.tensors.segments import segment_sum, take
from pivotmt.tensors.workers import parallel_map
from pivotmt.text.escaping import escape
from pivotmt.text.files import check_output, packed, write_pieces
from pivotmt.text.tables import block_writer
from pivotmt.text.tables.block_writer import Printed, constant, joined, numbers, spellings_of, spelt
from pivotmt.text.vocabulary import Vocabulary

_DIGITS = 9  # enough to give a float32 back


def write_moses_table(table: PhraseTable, phrase_table_path: str | Path, reordering_path: str | Path | None) -> None:
    """Write Moses' text tables, sorted as by `LC_ALL=C sort`. A reordering table is always on pairs (fe)."""
    reordering_path = reordering_path if table.layout else None
    if reordering_path is not None:
        check_output(reordering_path)
    owners, phrases = table.owners(), torch.arange(len(table.sources), device=table.device)
    source = _Spelling.of(table.source_vocabulary, table.sources.words(phrases).padded(0))
    target = _Spelling.of(table.target_vocabulary, table.targets[:])
    source_ranks = take(source.ranks, owners)
    order = torch.sort(source_ranks << 32 | target.ranks, stable=True).indices
    counts = table.counts[:].double()
    totals = [
        take(segment_sum(counts, ids, len(side)), ids) for ids, side in ((target.ranks, table), (owners, phrases))
    ]
    counts = torch.stack([*totals, counts], dim=1).float() if bool(counts.any()) else counts.new_zeros(len(table), 0)

    def write(path: str | Path, label: str, fields: Callable[[Tensor], list[Printed]]) -> None:
        def block(rows: Tensor) -> bytes:
            pair = source.columns(take(owners, rows)), constant(f"{SEPARATOR} ", rows), target.columns(rows)
            return packed(joined([*pair, constant(SEPARATOR, rows), *fields(rows)]), path)

        blocks = order.split(block_writer.LINES_A_BLOCK)
        write_pieces(path, track(parallel_map(block, blocks, table.device), label, len(blocks)))

    def phrase_fields(rows: Tensor) -> list[Printed]:
        return [
            _probabilities(take(table.scores, rows)),
            spelt(take(table.links, rows)[:, None], _links),
            numbers(take(counts, rows), _DIGITS, " "),
            constant(f" {SEPARATOR} {SEPARATOR}\n", rows),
        ]

    def reordering_fields(rows: Tensor) -> list[Printed]:
        return [_probabilities(take(table.reordering, rows)), constant("\n", rows)]

    write(phrase_table_path, "writing the phrase table", phrase_fields)
    if reordering_path is not None:
        write(reordering_path, "writing the reordering table", reordering_fields)


@dataclass(frozen=True, eq=False)
class _Spelling:
    """N phrases of one side."""

    tokens: Ragged  # [vocabulary] each escaped word and a space; the padding is empty
    words: Tensor  # [N, W] padded with 0
    ranks: Tensor  # [N] each phrase's place among the distinct phrases, in byte order

    @staticmethod
    def of(vocabulary: Vocabulary, words: Tensor) -> "_Spelling":
        # A phrase that has ended sorts as the separator that follows it. Code points compare as UTF-8 bytes do.
        tokens = [f"{SEPARATOR} ", *(f"{escape(word)} " for word in vocabulary.words[1:])]
        word_ranks = torch.tensor(sorted(range(len(tokens)), key=tokens.__getitem__), device=words.device).argsort()
        ranks, bound = word_ranks.new_zeros(len(words)), 1
        for column in words.unbind(1):
            if bound * len(tokens) >= 1 << 63:
                ranks, bound = torch.unique(ranks, return_inverse=True)[1], len(words)
            ranks, bound = ranks * len(tokens) + take(word_ranks, column), bound * len(tokens)
        ranks = torch.unique(ranks, return_inverse=True)[1]
        return _Spelling(spellings_of(["", *tokens[1:]], words.device), words, ranks)

    def columns(self, rows: Tensor) -> Printed:
        return Printed(self.tokens, take(self.words, rows))


def _probabilities(scores: Tensor) -> Printed:
    return numbers(scores, _DIGITS, " ", lambda logs: logs.double().clamp_(LOWEST_SCORE, -LOWEST_SCORE).exp_())


@functools.lru_cache(1 << 16)
def _links(bits: int) -> str:
    return "".join([f" {SEPARATOR}", *(f" {i}-{j}" for i, j in link_points(bits)), f" {SEPARATOR}"])
