"""A back-off language model as an automaton that is queried in batches.

A state is a context that can still change a probability. Let B(c) be the sum of the log back-off weights of the
context c and of all its suffixes. The arc for the n-gram (c, w) holds log p(w | c) - B(c). Then in any state s,
log p(w | s) is B(s) plus the arc of the longest suffix of s that has one for w: all orders can be probed at once.

An arc is one integer. From the top, it holds its n-gram's order, the next state and that weight, so the largest arc is
the longest, and a missing one is zero. The weight is a place in a codebook, which lets an arc share one word of the
hash table with its key. In an exact model it is the bits of a float.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import torch
from torch import Tensor

from pivotmt.storage import stored
from pivotmt.tensors.hashing import HashTable
from pivotmt.tensors.ragged import Ragged
from pivotmt.tensors.segments import run_length, shard_bounds, take, where_true
from pivotmt.tensors.workers import parallel_map
from pivotmt.text.vocabulary import END, START, Vocabulary

ORDER_BITS, MOST_STATE_BITS, CODE_BITS = 3, 28, 10


def with_boundaries(sentences: Ragged) -> Ragged:
    """Each sentence between START and END, as int32."""
    numbers = torch.arange(len(sentences) + 1, device=sentences.device)
    offsets = sentences.offsets + 2 * numbers
    words = sentences.values.new_full((len(sentences.values) + 2 * len(sentences),), END, dtype=torch.int32)
    inside = torch.ones_like(words, dtype=torch.bool).index_fill_(0, offsets[:-1], False)
    inside.index_fill_(0, offsets[1:] - 1, False)
    return Ragged(words.masked_scatter_(inside, sentences.values.int()).index_fill_(0, offsets[:-1], START), offsets)


def _with_narrow_states(fields: dict[str, Any]) -> dict[str, Any]:
    """Upgrade a model of 0.1.0, in which a state's row listed all its suffixes and the bigrams had a copy.

    The arcs stay as they are, and mapped.
    """
    kept = {name: value for name, value in fields.items() if name not in ("states", "bigrams")}
    rows = fields["states"]  # [S, max(order - 1, 1)] int32: the bits of B(state), then its suffixes or -1
    suffixes = rows[:, 1].clamp(min=0) if rows.shape[1] > 1 else torch.zeros_like(rows[:, 0])
    total_backoffs = rows[:, 0].contiguous().view(torch.float32)
    return kept | {"suffixes": suffixes, "total_backoffs": total_backoffs, "state_bits": 28, "codebook": None}


@stored("language-model", part=True, upgrades=[_with_narrow_states])
@dataclass(frozen=True, eq=False)
class LanguageModel:
    vocabulary: Vocabulary
    known: Tensor  # [V] bool; the other words score as UNKNOWN
    counts: list[int]  # of n-grams, by order
    start_state: int
    first_states: list[int]  # [order + 1] states are numbered by length; the first of each, and their number
    suffixes: Tensor  # [S] int32, each state's longest proper suffix
    total_backoffs: Tensor  # [S] B(state): float16, or float32 in an exact model
    state_bits: int  # that a state takes in an arc or a key
    codebook: Tensor | None  # float32, the weights that arcs can have; None in an exact model
    unigram_arcs: Tensor  # [V] int64, the arcs of state 0
    arcs: HashTable  # those of the other states, by word << state_bits | state
    pruned_orders: int = 0  # so many of the highest orders lack their rare n-grams

    @property
    def order(self) -> int:
        return len(self.counts)

    @property
    def device(self) -> torch.device:
        return self.suffixes.device

    @property
    def _weight_bits(self) -> int:
        return 32 if self.codebook is None else CODE_BITS

    @cached_property
    def _constants(self) -> tuple[Tensor, ...]:
        """The bits of a weight, and the masks of a weight and a state. Torch takes constants faster as tensors."""
        bits = self._weight_bits
        return torch.tensor([bits, (1 << bits) - 1, (1 << self.state_bits) - 1], device=self.device).unbind()

    @cached_property
    def _word_place(self) -> Tensor:
        """[1] int64, so that narrower words and states give int64 keys."""
        return torch.tensor([1 << self.state_bits], device=self.device)

    @cached_property
    def _probed_unigrams(self) -> Tensor:
        return self.unigram_arcs + self.arcs.floor

    def arc_weights(self, arcs: Tensor) -> Tensor:
        if self.codebook is None:
            return arcs.int().view(torch.float32)
        return self.codebook.index_select(0, arcs & self._constants[1])

    def arc_states(self, arcs: Tensor) -> Tensor:
        return (arcs >> self._constants[0]).bitwise_and_(self._constants[2])

    def arc_orders(self, arcs: Tensor) -> Tensor:
        return arcs >> self._weight_bits + self.state_bits

    def _least_arc(self, order: int) -> int:
        return order << self._weight_bits + self.state_bits

    def _keys(self, states: Tensor, words: Tensor) -> Tensor:
        return torch.addcmul(states, words, self._word_place)

    def arcs_of_order(self, order: int) -> tuple[Tensor, Tensor, Tensor]:
        """The state, the last word and the arc of each n-gram of one order, unsorted."""
        if order == 1:
            words = where_true(self.known)
            return torch.zeros_like(words), words, take(self.unigram_arcs, words)
        keys, arcs = self.arcs.items(range(self._least_arc(order), self._least_arc(order + 1)))
        return keys & self._constants[2], keys >> self.state_bits, arcs

    def bigram_gains(self) -> tuple[Tensor, Tensor, Tensor]:
        """Every bigram (v, w), as int32 v, int32 w, and log p(w | v) - log backoff(v) - log p(w)."""
        alone, next_states = self.arc_weights(self.unigram_arcs), self.arc_states(self.unigram_arcs)
        word_of_state = where_true(self.known & (next_states > 0))  # from state 1 on
        states, words, arcs = self.arcs_of_order(2)
        return take(word_of_state, states - 1).int(), words.int(), self.arc_weights(arcs) - take(alone, words)

    def step(self, states: Tensor, words: Tensor, longest: int | None = None) -> tuple[Tensor, Tensor]:
        """The natural log probability of each word in its state, and the next state. It never waits for the device."""
        # states, words: [N]; `longest` saves probes where no state is known to have more words
        depth = max(min(self.order - 1, longest or self.order), 1)
        contexts = self.suffixes.new_empty(depth, len(words))  # a state and its suffixes; state 0 has no arcs to find
        context, *shorter = contexts.unbind()
        context.copy_(states)
        for suffix in shorter:
            context = torch.index_select(self.suffixes, 0, context, out=suffix)
        arcs = self.unigram_arcs.new_empty(depth + 1, len(words))
        self.arcs.probe(self._keys(contexts, words).view(-1), out=arcs[1:].view(-1))
        torch.index_select(self._probed_unigrams, 0, words, out=arcs[0])
        taken = arcs.amax(0)
        return self.arc_weights(taken).add_(self.total_backoffs.index_select(0, states)), self.arc_states(taken)

    def step_from_empty(self, words: Tensor) -> tuple[Tensor, Tensor]:
        """`step` from state 0, the empty context."""
        arcs = take(self.unigram_arcs, words)
        return self.arc_weights(arcs), self.arc_states(arcs)

    def score(self, sentences: Ragged) -> Tensor:
        """[N] float32, each sentence's natural log probability from its start to its end."""
        tokens = sentences.offsets + torch.arange(len(sentences) + 1, device=self.device)
        batches = shard_bounds(tokens, run_length(self.device))
        scores = parallel_map(lambda batch: self._score_batch(sentences.slice(*batch)), batches, self.device)
        return torch.cat([self.total_backoffs[:0].float(), *scores])

    def has_seen(self, sentences: Ragged) -> Tensor:
        """[N] whether the model holds every n-gram of each sentence, as for its training text. Pruned orders aside."""
        text = with_boundaries(sentences)
        expected = (text.positions() + 1).clamp_(max=self.order - self.pruned_orders)
        shorter = self.arc_orders(self.longest_arcs(text)) < expected
        return text.filter(shorter.index_fill_(0, text.starts, False)).lengths == 0

    def _score_batch(self, sentences: Ragged) -> Tensor:
        text = with_boundaries(sentences)
        arcs = self.longest_arcs(text)  # [M]
        # A word's back-off is booked with the word before it, whose arc names the state.
        backoffs = take(self.total_backoffs, self.arc_states(arcs).index_fill_(0, text.offsets[1:] - 1, 0))
        terms = self.arc_weights(arcs).index_fill_(0, text.starts, 0).add_(backoffs)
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
        contexts = self.arc_states(arcs).index_fill_(0, text.offsets[1:] - 1, 0)[:-1]
        found = self.arcs.find(self._keys(contexts, words[1:]))
        torch.maximum(arcs[1:], found, out=arcs[1:])
        for order in range(2, self.order):
            longest = arcs >= self._least_arc(order)
            before = where_true(longest[:-1] & longest[1:])
            found = self.arcs.find(self._keys(self.arc_states(take(arcs, before)), take(words[1:], before)))
            arcs[1:].scatter_reduce_(0, before, found, "amax")
        return arcs
