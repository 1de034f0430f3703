"""ARPA files from language models. The n-grams are read back from the automaton's arcs."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import torch
from torch import Tensor

from pivotmt.lm.arpa_words import spell
from pivotmt.lm.listing import LN_10
from pivotmt.lm.model import LanguageModel
from pivotmt.progress import track
from pivotmt.tensors.ragged import Ragged
from pivotmt.tensors.segments import take, where_true
from pivotmt.tensors.workers import parallel_map
from pivotmt.text.files import packed, write_pieces
from pivotmt.text.tables.block_writer import LINES_A_BLOCK, Printed, constant, joined, numbers, spellings_of

_DIGITS = 8


def write_arpa(lm: LanguageModel, path: str | Path, *, moses: bool = False, comments: Sequence[str] = ()) -> None:
    """Write an ARPA file. With `moses`, all words are escaped, as in its tables. Comments must start with #."""
    write_pieces(path, track(_blocks(lm, path, moses, comments), "writing ARPA"))


def _blocks(lm: LanguageModel, path: str | Path, moses: bool, comments: Sequence[str]) -> Iterator[bytes]:
    def text(*lines: str) -> bytes:
        return packed("\n".join([*lines, ""]).encode(), path)

    yield text(*comments, "\\data\\", *(f"ngram {order}={count}" for order, count in enumerate(lm.counts, 1)))
    spellings = spellings_of((gap + word for word in spell(lm.vocabulary, moses) for gap in " \t"), lm.device)
    for order, columns in enumerate(ngrams_by_order(lm), 1):
        yield text("", f"\\{order}-grams:")
        blocks = zip(*(column.split(LINES_A_BLOCK) for column in columns), strict=True)
        yield from parallel_map(lambda block: packed(_lines(spellings, *block), path), blocks, lm.device)
    yield text("", "\\end\\")


def ngrams_by_order(lm: LanguageModel) -> Iterator[tuple[Tensor, Tensor]]:
    """Each order's words and log10 weights."""
    state_words = lm.suffixes.new_zeros(1, 0)  # [states of the order below, order - 1]
    for order, (contexts, words, arcs) in enumerate(_arcs_by_order(lm), 1):
        ngrams = torch.cat([take(state_words, contexts - lm.first_states[order - 1]), words.int()[:, None]], 1)
        columns = [(lm.arc_weights(arcs) + take(lm.total_backoffs, contexts)).clamp_(max=0)]
        if order < lm.order:
            # An n-gram is a state if its arc leads to a state of its own length. The others back off for free.
            next_states = lm.arc_states(arcs)
            own = where_true(next_states >= lm.first_states[order])
            states = take(next_states, own)
            state_words = take(ngrams, take(own, states.argsort()))
            columns.append(torch.zeros_like(columns[0]).scatter_(0, own, _own_backoffs(lm, states)))
        yield ngrams, torch.stack(columns, 1) / LN_10


def _arcs_by_order(lm: LanguageModel) -> Iterator[tuple[Tensor, Tensor, Tensor]]:
    """Each order's context states, words and arcs, sorted by state and word."""
    for order in range(1, lm.order + 1):
        states, words, arcs = lm.arcs_of_order(order)
        pairs, places = (states << 32 | words).sort()
        yield pairs >> 32, pairs & 0xFFFFFFFF, take(arcs, places)


def _own_backoffs(lm: LanguageModel, states: Tensor) -> Tensor:
    """A state's total back-off less that of its longest suffix."""
    return take(lm.total_backoffs, states).float() - take(lm.total_backoffs, take(lm.suffixes, states))


def _lines(spellings: Ragged, words: Tensor, weights: Tensor) -> bytes:
    # words: [G, order]; weights: [G, 1], or [G, 2] with back-off weights
    words = words * 2  # each word is spelt after a space, and then after a tab
    words[:, 0] += 1
    probabilities, backoffs = numbers(weights[:, :1], _DIGITS, ""), numbers(weights[:, 1:], _DIGITS, "\t")
    return joined([probabilities, Printed(spellings, words), backoffs, constant("\n", words)])
