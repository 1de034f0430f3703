"""From lists of n-grams to the automaton that model.py describes."""

import itertools

import torch
from torch import Tensor

from pivotmt.errors import InputError
from pivotmt.lm.model import NO_STATE, STATE_MASK, LanguageModel, arc_keys, arc_states, pack_arcs
from pivotmt.lm.ngrams import Ngrams
from pivotmt.tensors.hashing import HashTable
from pivotmt.tensors.segments import take, take_rows, where_true
from pivotmt.text.vocabulary import START, UNKNOWN, Vocabulary


def build_automaton(vocabulary: Vocabulary, known: Tensor, orders: list[Ngrams]) -> LanguageModel:
    """Every n-gram's context and suffix must be in the order below. The list is emptied, to free memory early."""
    counts = [int(known.sum()), *map(len, orders[1:])]
    bigrams = _bigram_gains(orders)
    first_states, states, keys, arcs = _connect(orders)
    words = len(vocabulary)
    return LanguageModel(
        vocabulary=vocabulary,
        known=known,
        counts=counts,
        start_state=int(arc_states(arcs[START])),
        first_states=first_states,
        states=states,
        unigram_arcs=torch.where(known, arcs[:words], arcs[UNKNOWN]),
        arcs=HashTable.build(keys[words:], arcs[words:]),
        bigrams=bigrams,
    )


def _connect(orders: list[Ngrams]) -> tuple[list[int], Tensor, Tensor, Tensor]:
    """The first state of each length, the rows of the states, and every n-gram's key and arc."""
    contexts = [_find_states(*pair) for pair in itertools.pairwise(orders)]
    first_states = list(itertools.accumulate([0, 1, *map(len, contexts)]))
    if first_states[-1] > STATE_MASK:
        raise InputError(f"a language model holds at most {STATE_MASK:,} contexts; use a lower order or less text")
    states = orders[0].word.new_full((first_states[-1], max(len(contexts), 1)), NO_STATE, dtype=torch.int32)
    states[0, 0] = 0
    sizes = list(map(len, orders))
    keys, arcs = (states.new_empty(sum(sizes), dtype=torch.int64) for _ in range(2))

    # For each n-gram of the order below: its longest suffix that is a state, and its total back-off.
    reached, total_backoffs = states.new_zeros(1), states.new_zeros(1, dtype=torch.float32)
    for order, (own_keys, own_arcs) in enumerate(zip(keys.split(sizes), arcs.split(sizes), strict=True), 1):
        ngrams = orders.pop(0)
        own_keys.copy_(arc_keys(take(reached, ngrams.context), ngrams.word))
        weights = ngrams.log_probability - take(total_backoffs, ngrams.context)
        reached = take(reached, ngrams.suffix)
        if contexts:
            total_backoffs = take(total_backoffs, ngrams.suffix).add_(ngrams.log_backoff)
            own, first, stop = contexts.pop(0), first_states[order], first_states[order + 1]
            _describe_states(states, first, take(reached, own), take(total_backoffs, own))
            reached.scatter_(0, own, torch.arange(first, stop, dtype=torch.int32, device=own.device))
        pack_arcs(order, reached, weights, out=own_arcs)
    return first_states, states, keys, arcs


def _find_states(ngrams: Ngrams, longer: Ngrams) -> Tensor:
    """The n-grams that can change the next word's probability: they have a continuation or a back-off weight."""
    return where_true((ngrams.log_backoff != 0).index_fill_(0, longer.context.long(), True))


def _describe_states(states: Tensor, first: int, suffixes: Tensor, total_backoffs: Tensor) -> None:
    """Fill in the rows from `first` on. A state's suffixes are its longest one and that one's suffixes."""
    rows = states[first : first + len(suffixes)]
    rows[:, 0] = total_backoffs.view(torch.int32)
    if rows.shape[1] > 1:
        rows[:, 1] = suffixes.masked_fill(suffixes == 0, NO_STATE)
        rows[:, 2:] = take_rows(states, suffixes)[:, 1:-1]


def _bigram_gains(orders: list[Ngrams]) -> tuple[Tensor, Tensor, Tensor]:
    unigrams = orders[0]
    if len(orders) == 1:
        return unigrams.word[:0].int(), unigrams.word[:0].int(), unigrams.log_probability[:0]
    bigrams = orders[1]
    backed_off = take(unigrams.log_backoff, bigrams.context) + take(unigrams.log_probability, bigrams.word)
    return bigrams.context.int(), bigrams.word.int(), bigrams.log_probability - backed_off
