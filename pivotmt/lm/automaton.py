"""From lists of n-grams to the automaton that model.py describes."""

import itertools

import torch
from torch import Tensor

from pivotmt.errors import InputError
from pivotmt.lm.listing import Ngrams
from pivotmt.lm.model import NO_STATE, STATE_MASK, LanguageModel, arc_keys, arc_states, pack_arcs
from pivotmt.tensors.hashing import HashTable
from pivotmt.tensors.memory import release_freed_memory
from pivotmt.tensors.segments import row_runs, take, take_rows, where_true
from pivotmt.tensors.workers import parallel_map
from pivotmt.text.vocabulary import START, UNKNOWN, Vocabulary

_BYTES_AN_NGRAM, _BYTES_A_CONTEXT = 44, 16


def bytes_to_build(sizes: list[int]) -> int:
    """The peak, for so many n-grams of each order: each is held twice, as it moves from a list to the hash table."""
    return _BYTES_AN_NGRAM * sum(sizes) + _BYTES_A_CONTEXT * sum(sizes[:-1])


def build_automaton(vocabulary: Vocabulary, known: Tensor, orders: list[Ngrams]) -> LanguageModel:
    """A model from n-grams whose contexts and suffixes are in the order below. Empties the list, to free memory."""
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
    device = orders[0].word.device
    masks = list(parallel_map(lambda pair: _find_states(*pair), list(itertools.pairwise(orders)), device))
    first_states = list(itertools.accumulate([0, 1, *(int(mask.count_nonzero()) for mask in masks)]))
    if first_states[-1] > STATE_MASK:
        raise InputError(f"a language model holds at most {STATE_MASK:,} contexts; set lm.prune, or lower lm.order")
    states = torch.empty(first_states[-1], max(len(masks), 1), dtype=torch.int32, device=device)
    states[0], states[0, 0] = NO_STATE, 0
    sizes = list(map(len, orders))
    keys, arcs = (states.new_empty(sum(sizes), dtype=torch.int64) for _ in range(2))
    below = states.new_zeros(1), states.new_zeros(1, dtype=torch.float32)
    for order, outputs in enumerate(zip(keys.split(sizes), arcs.split(sizes), strict=True), 1):
        is_state = masks.pop(0) if masks else None
        below = _connect_order(order, orders.pop(0), is_state, first_states[order], below, (states, *outputs))
        release_freed_memory(keys.nbytes)
    return first_states, states, keys, arcs


def _connect_order(
    order: int,
    ngrams: Ngrams,
    is_state: Tensor | None,
    first_state: int,
    below: tuple[Tensor, Tensor],
    outputs: tuple[Tensor, ...],
) -> tuple[Tensor, Tensor]:
    """Write one order's states, keys and arcs, a run of n-grams at a time.

    `below` has, for each n-gram of the order below, its longest suffix that is a state, and its total back-off.
    Returns the same for this order.
    """
    states, keys, arcs = outputs
    all_reached, all_backoffs = (column.new_empty(0 if is_state is None else len(ngrams)) for column in below)
    runs = row_runs(len(ngrams), states.device)
    counts = (0 if is_state is None else int(is_state[rows].count_nonzero()) for rows in runs)

    def connect(job: tuple[slice, int]) -> None:
        rows, first = job
        context, suffix = ngrams.context[rows], ngrams.suffix[rows]
        keys[rows] = arc_keys(take(below[0], context), ngrams.word[rows])
        reached = take(below[0], suffix)
        if is_state is not None:
            total_backoffs, own = take(below[1], suffix).add_(ngrams.log_backoff[rows]), where_true(is_state[rows])
            _describe_states(states, first, take(reached, own), take(total_backoffs, own))
            reached.scatter_(0, own, torch.arange(first, first + len(own), dtype=torch.int32, device=own.device))
            all_reached[rows], all_backoffs[rows] = reached, total_backoffs
        pack_arcs(order, reached, ngrams.log_probability[rows] - take(below[1], context), out=arcs[rows])

    jobs = zip(runs, itertools.accumulate(counts, initial=first_state), strict=False)
    list(parallel_map(connect, jobs, states.device))
    return all_reached, all_backoffs


def _find_states(ngrams: Ngrams, longer: Ngrams) -> Tensor:
    """[G] whether n-grams can change the next word's probability: they have a continuation or a back-off weight."""
    is_state = ngrams.log_backoff != 0
    for rows in row_runs(len(longer), is_state.device):
        is_state.index_fill_(0, longer.context[rows].long(), True)
    return is_state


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
