"""The learned text's n-grams, as a feature: what each gains when that text is mixed into the language model."""

from dataclasses import dataclass
from functools import cached_property

import torch
from torch import Tensor

from pivotmt.decode.features import Preview, TargetPhrases
from pivotmt.lm import LanguageModel
from pivotmt.lm.model import with_boundaries
from pivotmt.overlay.counts import GrowingCounts
from pivotmt.storage import stored
from pivotmt.tensors.hashing import BASE, MIXER
from pivotmt.tensors.segments import segment_max, take, where_true
from pivotmt.text.vocabulary import END, START, Text

_WORD_BITS, _GAIN_BITS, _CHECK_BITS = 24, 8, 22
_WORD, _GAIN, _CHECK = ((1 << bits) - 1 for bits in (_WORD_BITS, _GAIN_BITS, _CHECK_BITS))
_GAIN_STEP = 1 / 16  # nats
_SHARE = 0.6  # of the learned text in the mixture, at full strength
_UNSEEN = (2000, 6, 3)  # by order: further occurrences that each context is given, as if with other words
_SLOTS_AN_NGRAM = 4
_WEAK_TO, _STRONG_FROM = 0.12, 0.28  # the learned text's share of the mixture that foresees new text best
_ALIKE_ODDS, _AT_FIRST = 2, (80.0, 200.0)
_WEAKEST = (0.2, 0.02)  # the strength of a few lines, and of a corpus
_PRIOR, _ROUNDS, _FEWEST_TO_JUDGE, _PARTS = (300.0, 750.0), 12, 100, 4


def _keys(context: Tensor, words: Tensor) -> Tensor:
    """The hashes of n-grams. A context has up to two words, the earlier in the higher bits."""
    return (context * BASE).add_(words).mul_(MIXER)


def _weighed(ratios: Tensor, before: tuple[float, float]) -> tuple[float, float]:
    """EM for the learned text's share of a mixture, from [M] its probabilities of more tokens over the LM's."""
    tokens, ratios = before[1] + len(ratios), ratios.double()
    share = ratios.new_tensor(before[0] / before[1])
    for _ in range(_ROUNDS):
        share = (before[0] + (share * ratios / (share * ratios + 1 - share)).sum()) / tokens
    return round(float(share) * tokens, 3), tokens


@stored("wording")
@dataclass(frozen=True, eq=False)
class Wording:
    """An n-gram's gain is worked out when it is seen, since the language model never changes."""

    ngrams: GrowingCounts  # each one's count, above the bits of its gain
    tokens: int = 0
    evidence: tuple[float, float] = _AT_FIRST  # of the tokens that came a few at a time: those it foresaw, and all

    def adding(self, text: Text, lm: LanguageModel | None, corpus_tokens: int) -> tuple["Wording", float]:
        """A copy with this text, and the text's strength: from 0 if it is like the LM's own, to 1 if it is not.

        A text that foresees itself hardly better than any so long a part of the LM's `corpus_tokens` would is left out.
        """
        sentences = with_boundaries(text.sentences)
        words, positions = sentences.values.long(), sentences.positions()
        if lm is None:
            return self, 1
        distinct, which = torch.unique(words, return_inverse=True)
        symbols = take(lm.vocabulary.ids(map(text.vocabulary.words.__getitem__, distinct.tolist()), lm.device), which)
        context, states = torch.zeros_like(words), torch.zeros_like(words)
        given, foreseen, orders = torch.full_like(words, self.tokens + len(words)), torch.zeros_like(words), []
        # Neighbouring lines are too alike to judge by, so a token is foreseen only from the other parts of the text.
        is_corpus = len(text) >= _FEWEST_TO_JUDGE
        part = sentences.owners() * (_PARTS if is_corpus else 1) // len(text)
        given_far = given - take(torch.bincount(part), part)
        for order, unseen in enumerate(_UNSEEN):
            keys, inside = _keys(context, words), where_true(positions >= order)
            distinct, which, counts = torch.unique(keys, return_inverse=True, return_counts=True)
            counts = take(counts + (self.ngrams.of(distinct) >> _GAIN_BITS), which)
            scores, states = lm.step(states, symbols)
            ratios = counts / (given + unseen) / scores.exp() * (words != START)
            orders.append([take(column, inside) for column in (keys, counts, ratios)])
            which, near = torch.unique(keys + part, return_inverse=True, return_counts=True)[1:]
            far = counts - take(near, which)
            foreseen = torch.where(positions >= order, (far + unseen * foreseen) / (given_far + unseen), foreseen)
            given_far = far.roll(1)
            context, given, states = (context << _WORD_BITS | words).roll(1), counts.roll(1), states.roll(1)

        evidence = _weighed((foreseen / scores.exp())[positions > 1], _PRIOR if is_corpus else self.evidence)
        odds = evidence[0] / max(evidence[1] - evidence[0], 1)
        if is_corpus and corpus_tokens and odds < _ALIKE_ODDS * len(words) / corpus_tokens:
            return self, 0
        strength = min(max((evidence[0] / evidence[1] - _WEAK_TO) / (_STRONG_FROM - _WEAK_TO), _WEAKEST[is_corpus]), 1)
        keys, counts, ratios = map(torch.cat, zip(*orders, strict=True))
        gains = (1 + _SHARE * strength * (ratios - 1)).log() * strength**0.5
        values = counts.clamp(max=_CHECK) << _GAIN_BITS | (gains / _GAIN_STEP).round().clamp(0, _GAIN).long()
        distinct, which = torch.unique(keys, return_inverse=True)
        ngrams = self.ngrams.setting(distinct, segment_max(values, which, len(distinct), 0))
        return Wording(ngrams, self.tokens + len(words), self.evidence if is_corpus else evidence), strength

    @cached_property
    def _slots(self) -> Tensor:
        """[2^n] int32: a gain above some bits of its key. Of two n-grams in one slot, the lesser gain is lost."""
        keys, size = self.ngrams.keys, 1 << max(_SLOTS_AN_NGRAM * len(self.ngrams.keys), 1 << 16).bit_length()
        entries = (self.ngrams.values & _GAIN) + 1 << _CHECK_BITS | (keys >> 12 & _CHECK).int()
        return entries.new_zeros(size).scatter_reduce_(0, keys >> 34 & size - 1, entries, "amax")

    def levels(self, context: Tensor, words: Tensor) -> Tensor:
        """One more than each n-gram's gain in steps, or 0 if it is not there."""
        keys = _keys(context, words)
        entries = take(self._slots, keys >> 34 & len(self._slots) - 1)
        return (entries >> _CHECK_BITS).mul_(entries & _CHECK == keys >> 12 & _CHECK)

    def bind(self, phrases: TargetPhrases) -> "BoundWording | NoWording":
        if not self.tokens:
            return NoWording(torch.zeros_like(phrases.lengths, dtype=torch.float32))
        words = phrases.words.long()
        words = words * (words < len(phrases.table.target_vocabulary))
        words = torch.cat([words, torch.zeros_like(words[:1])])  # [W + 1, O]
        levels, final = torch.zeros_like(words, dtype=torch.int32), words[0].clone()
        levels[0] = self.levels(torch.zeros_like(final), final)
        options = torch.arange(len(final), device=final.device)
        for place in range(1, len(words) - 1):
            options = take(options, where_true(take(phrases.lengths, options) > place))
            word = take(words[place], options)
            level, state = self.step(take(final, options), word)
            levels[place].scatter_(0, options, torch.maximum(level, self.levels(torch.zeros_like(word), word)))
            final.scatter_(0, options, state)
        levels.clamp_(min=1)
        return BoundWording(self, words[0], words[1], levels[0], levels[1], final, (levels - 1).sum(0) * _GAIN_STEP)

    def step(self, states: Tensor, words: Tensor) -> tuple[Tensor, Tensor]:
        """The best level of each word in its context, and the next state: it keeps two words only if they are known."""
        last = states & _WORD
        short, long = self.levels(torch.stack([last, states]), words).mul_(last != 0)
        return torch.maximum(short, long), (last << _WORD_BITS).mul_(short > 0).add_(words)


@dataclass(frozen=True, eq=False)
class BoundWording:
    wording: Wording
    first: Tensor  # [O] each option's first word
    second: Tensor  # [O] or 0
    first_level: Tensor  # [O] with nothing before the phrase
    second_level: Tensor  # [O]
    final: Tensor  # [O] the state after a phrase of several words
    estimates: Tensor  # [O]

    start = START

    def advance(self, states: Tensor, options: Tensor) -> tuple[Tensor, Tensor]:
        second = take(self.second, options)
        level, after = self.wording.step(states, take(self.first, options))
        added = level.sub_(take(self.first_level, options)).clamp_(min=0)
        added += self.wording.levels(after, second).sub_(take(self.second_level, options)).clamp_(min=0)
        return added * _GAIN_STEP, torch.where(second == 0, after, take(self.final, options))

    def finish(self, states: Tensor) -> Tensor:
        return (self.wording.step(states, torch.full_like(states, END))[0] - 1).clamp_(min=0) * _GAIN_STEP

    def preview(self, options: Tensor, weight: float) -> Preview | None:
        return None


@dataclass(frozen=True, eq=False)
class NoWording:
    """Holds the feature's place until there is some wording, and keeps no hypotheses apart."""

    estimates: Tensor  # [O] zeros

    start = START

    def advance(self, states: Tensor, options: Tensor) -> tuple[Tensor, Tensor]:
        return self.finish(states), states

    def finish(self, states: Tensor) -> Tensor:
        return self.estimates.new_zeros(len(states))

    def preview(self, options: Tensor, weight: float) -> Preview | None:
        return None
