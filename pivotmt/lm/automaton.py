"""From lists of n-grams to the automaton that model.py describes."""

import itertools
from dataclasses import dataclass

import torch
from torch import Tensor

from pivotmt.errors import InputError
from pivotmt.lm.codebook import quantized
from pivotmt.lm.listing import Ngrams
from pivotmt.lm.model import CODE_BITS, MOST_STATE_BITS, ORDER_BITS, LanguageModel
from pivotmt.tensors.hashing import HashTable
from pivotmt.tensors.memory import release_freed_memory
from pivotmt.tensors.segments import row_runs, take, where_true
from pivotmt.tensors.workers import parallel_map
from pivotmt.text.vocabulary import START, UNKNOWN, Vocabulary

_BYTES_AN_NGRAM, _BYTES_A_CONTEXT = 44, 8
FEWEST_TO_QUANTIZE = 50_000  # n-grams; a smaller model takes about a megabyte as it is


def bytes_to_build(sizes: list[int]) -> int:
    """The peak, for so many n-grams of each order: each is held twice, as it moves from a list to the hash table."""
    return _BYTES_AN_NGRAM * sum(sizes) + _BYTES_A_CONTEXT * sum(sizes[:-1])


def build_automaton(
    vocabulary: Vocabulary, known: Tensor, orders: list[Ngrams], quantize: bool = False
) -> LanguageModel:
    """A model from n-grams whose contexts and suffixes are in the order below. Empties the list, to free memory."""
    counts, words = [int(known.sum()), *map(len, orders[1:])], len(vocabulary)
    states, keys, arcs = _connect(orders)
    start_state = int(arcs[START]) >> 32 & (1 << states.bits) - 1
    arcs[:words] = torch.where(known, arcs[:words], arcs[UNKNOWN])
    codebook, total_backoffs, bits = None, states.total_backoffs, (64, 64)
    if quantize and sum(counts) >= FEWEST_TO_QUANTIZE:
        codebook, codes = quantized(arcs.view(torch.float32)[::2], 1 << CODE_BITS)
        arcs.bitwise_right_shift_(32).bitwise_left_shift_(CODE_BITS)
        for rows in row_runs(len(arcs), arcs.device):
            arcs[rows] += codes[rows]
        total_backoffs = total_backoffs.half()
        bits = (words - 1).bit_length() + states.bits, ORDER_BITS + states.bits + CODE_BITS
    return LanguageModel(
        vocabulary=vocabulary,
        known=known,
        counts=counts,
        start_state=start_state,
        first_states=states.firsts,
        suffixes=states.suffixes,
        total_backoffs=total_backoffs,
        state_bits=states.bits,
        codebook=codebook,
        unigram_arcs=arcs[:words].clone(),
        arcs=HashTable.build(keys[words:], arcs[words:], *bits),
    )


@dataclass(frozen=True, eq=False)
class _States:
    firsts: list[int]  # the first of each length, and their number
    suffixes: Tensor  # [S] int32
    total_backoffs: Tensor  # [S] float32

    @property
    def bits(self) -> int:
        return (self.firsts[-1] - 1).bit_length()


def _connect(orders: list[Ngrams]) -> tuple[_States, Tensor, Tensor]:
    """The states, and every n-gram's key and exact arc."""
    device = orders[0].word.device
    masks = list(parallel_map(lambda pair: _find_states(*pair), list(itertools.pairwise(orders)), device))
    firsts = list(itertools.accumulate([0, 1, *(int(mask.count_nonzero()) for mask in masks)]))
    if firsts[-1] > (most := 1 << MOST_STATE_BITS):
        raise InputError(f"a language model holds at most {most:,} contexts; set lm.prune, or lower lm.order")
    below = torch.zeros(1, dtype=torch.int32, device=device), torch.zeros(1, device=device)
    states = _States(firsts, below[0].new_empty(firsts[-1]), below[1].new_empty(firsts[-1]))
    states.suffixes[0] = states.total_backoffs[0] = 0
    sizes = list(map(len, orders))
    keys, arcs = (torch.empty(sum(sizes), dtype=torch.int64, device=device) for _ in range(2))
    for order, outputs in enumerate(zip(keys.split(sizes), arcs.split(sizes), strict=True), 1):
        below = _connect_order(order, orders.pop(0), masks.pop(0) if masks else None, below, states, *outputs)
        release_freed_memory(keys.nbytes)
    return states, keys, arcs


def _connect_order(
    order: int,
    ngrams: Ngrams,
    is_state: Tensor | None,
    below: tuple[Tensor, Tensor],
    states: _States,
    keys: Tensor,
    arcs: Tensor,
) -> tuple[Tensor, Tensor]:
    """Write one order's states, keys and arcs, a run of n-grams at a time.

    `below` has, for each n-gram of the order below, its longest suffix that is a state, and its total back-off.
    Returns the same for this order.
    """
    all_reached, all_backoffs = (column.new_empty(0 if is_state is None else len(ngrams)) for column in below)
    runs = row_runs(len(ngrams), keys.device)
    counts = (0 if is_state is None else int(is_state[rows].count_nonzero()) for rows in runs)

    def connect(job: tuple[slice, int]) -> None:
        rows, first = job
        context, suffix = ngrams.context[rows], ngrams.suffix[rows]
        torch.add(take(below[0], context), ngrams.word[rows].long(), alpha=1 << states.bits, out=keys[rows])
        reached = take(below[0], suffix)
        if is_state is not None:
            total_backoffs, own = take(below[1], suffix).add_(ngrams.log_backoff[rows]), where_true(is_state[rows])
            new = slice(first, first + len(own))
            states.suffixes[new], states.total_backoffs[new] = take(reached, own), take(total_backoffs, own)
            reached.scatter_(0, own, torch.arange(new.start, new.stop, dtype=torch.int32, device=own.device))
            all_reached[rows], all_backoffs[rows] = reached, total_backoffs
        low, high = arcs[rows].view(torch.int32).view(-1, 2).unbind(1)
        low.copy_((ngrams.log_probability[rows] - take(below[1], context)).view(torch.int32))
        high.copy_(reached | order << states.bits)

    jobs = zip(runs, itertools.accumulate(counts, initial=states.firsts[order]), strict=False)
    list(parallel_map(connect, jobs, keys.device))
    return all_reached, all_backoffs


def _find_states(ngrams: Ngrams, longer: Ngrams) -> Tensor:
    """[G] whether n-grams can change the next word's probability: they have a continuation or a back-off weight."""
    is_state = ngrams.log_backoff != 0
    for rows in row_runs(len(longer), is_state.device):
        is_state.index_fill_(0, longer.context[rows].long(), True)
    return is_state
