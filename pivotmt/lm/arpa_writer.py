"""ARPA files from language models. The n-grams are read back from the automaton's arcs."""

import itertools
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from pivotmt.lm.arpa_words import spell
from pivotmt.lm.model import STATE_BITS, STATE_MASK, LanguageModel, arc_orders, arc_states, arc_weights
from pivotmt.lm.ngrams import LN_10
from pivotmt.progress import track
from pivotmt.tensors.segments import take, where_true
from pivotmt.text.files import write_lines

_LINES_A_BLOCK = 1 << 14


def write_arpa(lm: LanguageModel, path: str | Path, *, moses: bool = False, comments: Sequence[str] = ()) -> None:
    """With `moses`, all words are escaped, to match a Moses phrase table. Comments are lines that start with #."""
    blocks = track(_blocks(lm, moses), "writing ARPA")
    write_lines(path, itertools.chain(comments, itertools.chain.from_iterable(blocks)))


def _blocks(lm: LanguageModel, moses: bool) -> Iterator[list[str]]:
    yield ["\\data\\", *(f"ngram {order}={count}" for order, count in enumerate(lm.counts, 1))]
    spellings = np.array(spell(lm.vocabulary, moses), dtype=object)
    state_words = lm.states.new_zeros(1, 0)  # [states of the order below, order - 1]
    for order, (contexts, words, arcs) in enumerate(_arcs_by_order(lm), 1):
        yield ["", f"\\{order}-grams:"]
        ngrams = torch.cat([take(state_words, contexts - lm.first_states[order - 1]), words.int()[:, None]], 1)
        columns = [(arc_weights(arcs) + take(lm.total_backoffs, contexts)).clamp_(max=0)]
        if order < lm.order:
            # An n-gram is a state if its arc leads to a state of its own length. The others back off for free.
            next_states = arc_states(arcs)
            own = where_true(next_states >= lm.first_states[order])
            states = take(next_states, own)
            state_words = take(ngrams, take(own, states.argsort()))
            columns.append(torch.zeros_like(columns[0]).scatter_(0, own, _own_backoffs(lm, states)))
        weights = torch.stack(columns, 1) / LN_10
        for block in zip(ngrams.split(_LINES_A_BLOCK), weights.split(_LINES_A_BLOCK), strict=True):
            yield _format(spellings[block[0].cpu().numpy()], block[1])
    yield ["", "\\end\\"]


def _arcs_by_order(lm: LanguageModel) -> Iterator[tuple[Tensor, Tensor, Tensor]]:
    """Each order's context states, words and arcs, sorted by state and word."""
    words = where_true(lm.known)
    yield torch.zeros_like(words), words, take(lm.unigram_arcs, words)
    keys, arcs = lm.arcs.items()
    orders = arc_orders(arcs)
    for order in range(2, lm.order + 1):
        own = where_true(orders == order)
        own_keys = take(keys, own)
        pairs, places = ((own_keys & STATE_MASK) << 32 | own_keys >> STATE_BITS).sort()
        yield pairs >> 32, pairs & 0xFFFFFFFF, take(arcs, take(own, places))


def _own_backoffs(lm: LanguageModel, states: Tensor) -> Tensor:
    """A state's total back-off less that of its longest suffix."""
    suffixes = take(lm.states[:, 1], states).clamp_(min=0) if lm.order > 2 else torch.zeros_like(states)
    return take(lm.total_backoffs, states) - take(lm.total_backoffs, suffixes)


def _format(words: NDArray[np.object_], weights: Tensor) -> list[str]:
    # words: [G, order]; weights: [G, 1], or [G, 2] with back-off weights
    probabilities, *backoffs = (map("%.8g".__mod__, column) for column in weights.T.tolist())
    ngrams = map(" ".join, zip(*words.T.tolist(), strict=True))
    return list(map("\t".join, zip(probabilities, ngrams, *backoffs, strict=True)))
