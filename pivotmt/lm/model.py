"""A back-off language model as an automaton that is queried in batches.

A state is a context that can still change a probability. Let B(c) be the sum of the log back-off weights of the
context c and of all its suffixes. The arc for the n-gram (c, w) holds log p(w | c) - B(c). Then in any state s,
log p(w | s) is B(s) plus the arc of the longest suffix of s that has one for w: all orders can be probed at once.

An arc is one int64. From the top, it holds its n-gram's order, the next state and the bits of that float, so the
largest arc is the longest, and a missing one is zero.
"""

from dataclasses import dataclass
from functools import cached_property

import torch
from torch import Tensor

from pivotmt.storage import stored
from pivotmt.tensors.hashing import HashTable
from pivotmt.tensors.ragged import Ragged
from pivotmt.tensors.segments import RUN_LENGTH, shard_bounds, take, take_rows, where_true
from pivotmt.tensors.workers import parallel_map
from pivotmt.text.vocabulary import END, START, Vocabulary

STATE_BITS = 28
STATE_MASK = (1 << STATE_BITS) - 1
NO_STATE = -1


def arc_keys(states: Tensor, words: Tensor) -> Tensor:
    """The hash keys of arcs. NO_STATE gives one key for all words, so its probes stay in cache."""
    return words.long().mul(1 << STATE_BITS) | states


def pack_arcs(order: int, next_states: Tensor, weights: Tensor, out: Tensor) -> None:
    low, high = out.view(torch.int32).view(-1, 2).unbind(1)
    low.copy_(weights.view(torch.int32))
    high.copy_(next_states | order << STATE_BITS)


def arc_weights(arcs: Tensor) -> Tensor:
    return arcs.int().view(torch.float32)


def arc_states(arcs: Tensor) -> Tensor:
    return (arcs >> 32).bitwise_and_(STATE_MASK)


def arc_orders(arcs: Tensor) -> Tensor:
    return arcs >> (32 + STATE_BITS)


def with_boundaries(sentences: Ragged) -> Ragged:
    """Each sentence between START and END, as int32."""
    numbers = torch.arange(len(sentences) + 1, device=sentences.device)
    offsets = sentences.offsets + 2 * numbers
    words = sentences.values.new_full((len(sentences.values) + 2 * len(sentences),), END, dtype=torch.int32)
    inside = torch.ones_like(words, dtype=torch.bool).index_fill_(0, offsets[:-1], False)
    inside.index_fill_(0, offsets[1:] - 1, False)
    return Ragged(words.masked_scatter_(inside, sentences.values.int()).index_fill_(0, offsets[:-1], START), offsets)


@stored("language-model", part=True)
@dataclass(frozen=True, eq=False)
class LanguageModel:
    vocabulary: Vocabulary
    known: Tensor  # [V] bool; the other words score as UNKNOWN
    counts: list[int]  # of n-grams, by order
    start_state: int
    first_states: list[int]  # [order + 1] states are numbered by length; the first of each, and their number
    states: Tensor  # [S, max(order - 1, 1)] int32: the bits of B(state), then its proper suffixes, longest first
    unigram_arcs: Tensor  # [V] int64, the arcs of state 0
    arcs: HashTable  # those of the other states, by `arc_keys`
    bigrams: tuple[Tensor, Tensor, Tensor]
    pruned_orders: int = 0  # so many of the highest orders lack their rare n-grams

    @property
    def order(self) -> int:
        return len(self.counts)

    @property
    def device(self) -> torch.device:
        return self.states.device

    @cached_property
    def total_backoffs(self) -> Tensor:
        """[S] B(state)."""
        return self.states[:, 0].view(torch.float32)

    def bigram_gains(self) -> tuple[Tensor, Tensor, Tensor]:
        """Every bigram (v, w), as int32 v, int32 w, and log p(w | v) - log backoff(v) - log p(w)."""
        return self.bigrams

    def step(self, states: Tensor, words: Tensor) -> tuple[Tensor, Tensor]:
        """The natural log probability of each word in its state, and the next state. It never waits for the device."""
        # states, words: [N]
        rows = take_rows(self.states, states)  # [N, order - 1]
        contexts = words.new_empty(rows.shape[::-1], dtype=torch.int64).copy_(rows.T)
        contexts[0] = states
        arcs = self.arcs.find(arc_keys(contexts, words).view(-1)).view_as(contexts)
        longest = torch.maximum(arcs.amax(0), self.unigram_arcs.index_select(0, words))
        return arc_weights(longest).add_(rows.view(torch.float32)[:, 0]), arc_states(longest)

    def step_from_empty(self, words: Tensor) -> tuple[Tensor, Tensor]:
        arcs = take(self.unigram_arcs, words)
        return arc_weights(arcs), arc_states(arcs)

    def score(self, sentences: Ragged) -> Tensor:
        """[N] float32, each sentence's natural log probability from its start to its end."""
        tokens = sentences.offsets + torch.arange(len(sentences) + 1, device=self.device)
        batches = shard_bounds(tokens, RUN_LENGTH[self.device.type])
        scores = parallel_map(lambda batch: self._score_batch(sentences.slice(*batch)), batches, self.device)
        return torch.cat([self.total_backoffs[:0], *scores])

    def has_seen(self, sentences: Ragged) -> Tensor:
        """[N] whether the model holds every n-gram of each sentence, as for its training text. Pruned orders aside."""
        text = with_boundaries(sentences)
        expected = (text.positions() + 1).clamp_(max=self.order - self.pruned_orders)
        shorter = arc_orders(self.longest_arcs(text)) < expected
        return text.filter(shorter.index_fill_(0, text.starts, False)).lengths == 0

    def _score_batch(self, sentences: Ragged) -> Tensor:
        text = with_boundaries(sentences)
        arcs = self.longest_arcs(text)  # [M]
        # A word's back-off is booked with the word before it, whose arc names the state.
        backoffs = take(self.total_backoffs, arc_states(arcs).index_fill_(0, text.offsets[1:] - 1, 0))
        terms = arc_weights(arcs).index_fill_(0, text.starts, 0).add_(backoffs)
        # Fixed point makes a sentence's sum independent of its batch.
        totals = take(terms.mul_(1 << 24).long().cumsum_(0), text.offsets[1:] - 1)
        return totals.diff(prepend=totals.new_zeros(1)).float().div_(1 << 24)

    def longest_arcs(self, text: Ragged) -> Tensor:
        """[M] the arc that each word takes.

        With the whole text at hand, orders are probed in turn at all places, and an n-gram only where both of its
        (n-1)-grams were found. That takes half the probes of `step`.
        """
        words = text.values.long()
        arcs = take(self.unigram_arcs, words)
        if self.order == 1:
            return arcs
        contexts = arc_states(arcs).index_fill_(0, text.offsets[1:] - 1, NO_STATE)[:-1]
        found = self.arcs.find(arc_keys(contexts, words[1:]))
        torch.maximum(arcs[1:], found, out=arcs[1:])
        for order in range(2, self.order):
            longest = arcs >= order << (32 + STATE_BITS)
            before = where_true(longest[:-1] & longest[1:])
            found = self.arcs.find(arc_keys(arc_states(take(arcs, before)), take(words[1:], before)))
            arcs[1:].scatter_reduce_(0, before, found, "amax")
        return arcs
