"""An n-gram model as a decoder feature."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import torch
from torch import Tensor

from pivotmt.decode.features import Preview, TargetPhrases
from pivotmt.lm import LanguageModel
from pivotmt.storage import stored
from pivotmt.tensors.segments import take, where_true
from pivotmt.text.vocabulary import END, START, Vocabulary

GAIN_STEP = 1 / 8  # nats
LONGER_MATCHES = 1.3  # a bigram that gains tends to be part of a longer n-gram that gains more
SLOTS_PER_BIGRAM = 16
MOST_SLOTS = 1 << 26


@dataclass(frozen=True, eq=False)
class BigramSketch:
    """What each bigram gains over backing off, at `gains[rows[previous] + word]`.

    There are no keys to check, so a lookup is one gather. Bigrams may collide, which can only misguide pruning.
    """

    rows: Tensor  # [V] int32
    gains: Tensor  # int8, in steps of GAIN_STEP

    @staticmethod
    def of(lm: LanguageModel) -> "BigramSketch":
        previous, word, gain = lm.bigram_gains()
        size = min(SLOTS_PER_BIGRAM * len(gain) + 1, MOST_SLOTS)
        ids = torch.arange(len(lm.vocabulary), device=lm.device)
        rows = (ids * 2654435761 & 0xFFFFFFFF) * size >> 32  # Fibonacci hashing spreads the common words evenly
        steps = (gain / GAIN_STEP).round_().clamp_(0, 127).to(torch.int8)
        gains = steps.new_zeros(size + len(ids)).scatter_reduce_(0, take(rows, previous) + word, steps, "amax")
        return BigramSketch(rows.int(), gains)


@stored("language-model-feature")
@dataclass(frozen=True, eq=False)
class LanguageModelFeature:
    lm: LanguageModel
    symbols: Tensor  # [V] int32: the LM's id for each target word of the table

    @staticmethod
    def over_words(lm: LanguageModel, targets: Vocabulary) -> "LanguageModelFeature":
        return LanguageModelFeature(lm, lm.vocabulary.ids(targets.words, lm.device))

    @cached_property
    def sketch(self) -> BigramSketch:
        return BigramSketch.of(self.lm)

    def bind(self, phrases: TargetPhrases) -> "BoundLanguageModel":
        known, words = len(self.symbols), phrases.words
        others = phrases.table.target_vocabulary.words[known:] + phrases.copied  # learned, or copied
        places = where_true(words.view(-1) >= known)
        spelt = map(others.__getitem__, take(words.view(-1), places).sub_(known).tolist())
        symbols = take(self.symbols, words.clamp(max=known - 1))
        symbols.view(-1).index_copy_(0, places, self.lm.vocabulary.ids(spelt, self.lm.device))
        return bind_symbols(self.lm, symbols, phrases.lengths, self.sketch)


def bind_symbols(
    lm: LanguageModel, words: Tensor, lengths: Tensor, sketch: BigramSketch | None = None
) -> "BoundLanguageModel":
    """Any LM over the options' [W, O] symbols, be they words, classes or word pairs."""
    scores, contexts = torch.zeros_like(words, dtype=torch.float32), torch.zeros_like(words)
    scores[0], context = lm.step_from_empty(words[0])
    contexts[0] = context
    estimates, final = scores[0].clone(), _pack(context, words[0])
    options = torch.arange(words.shape[1], device=words.device)
    for place in range(1, len(words)):
        longer = where_true(take(lengths, options) > place)
        options = take(options, longer)
        word = take(words[place], options)
        score, context = lm.step(take(context, longer), word, place)
        scores[place].scatter_(0, options, score)
        contexts[place].scatter_(0, options, context.int())
        final.scatter_(0, options, _pack(context, word))
        estimates += scores[place]
    return BoundLanguageModel(lm, sketch, words.unbind(), lengths, scores.unbind(), contexts.unbind(), final, estimates)


def _pack(context: Tensor, word: Tensor) -> Tensor:
    """A feature state: the LM's state, with its last word for the preview. The empty context has no last word."""
    return (word * (context != 0)).long().add_(context, alpha=1 << 32)


@dataclass(frozen=True, eq=False)
class BoundLanguageModel:
    lm: LanguageModel
    sketch: BigramSketch | None
    words: Sequence[Tensor]  # W of [O]
    lengths: Tensor  # [O]
    own_scores: Sequence[Tensor]  # of each word, with nothing before the phrase
    own_contexts: Sequence[Tensor]  # likewise, the LM's state after each word
    own_final: Tensor  # [O] likewise, the feature's state after the phrase
    estimates: Tensor  # [O]

    @property
    def start(self) -> int:
        return self.lm.start_state << 32 | START

    def advance(self, states: Tensor, options: Tensor) -> tuple[Tensor, Tensor]:
        """What context adds to the options' estimates, and the states after them.

        A phrase stops asking the LM once its context is the one that it has on its own.
        """
        context = states >> 32
        alive = torch.arange(len(states), device=states.device)
        added, after = torch.zeros_like(states, dtype=torch.float32), torch.empty_like(states)
        places = min(len(self.words), max(self.lm.order - 1, 1))
        for place in range(places):
            word = take(self.words[place], options)
            score, context = self.lm.step(context, word)
            added.scatter_add_(0, alive, score.sub_(take(self.own_scores[place], options)))
            differs = context != take(self.own_contexts[place], options)
            after.scatter_(
                0, alive, torch.where(differs, word.add(context, alpha=1 << 32), take(self.own_final, options))
            )
            if place + 1 == places:
                break
            going = where_true(differs.logical_and_(take(self.lengths, options) > place + 1))
            if not len(going):
                break
            alive, options, context = take(alive, going), take(options, going), take(context, going)
        return added, after

    def finish(self, states: Tensor) -> Tensor:
        return self.lm.step(states >> 32, torch.full_like(states, END))[0]

    def preview(self, options: Tensor, weight: float) -> Preview | None:
        if (sketch := self.sketch) is None:
            return None
        first_words = take(self.words[0], options)  # [spans, T]

        def guess(states: Tensor, spans: Tensor) -> Tensor:
            previous = states & 0xFFFFFFFF
            slots = take(first_words, spans).add_(take(sketch.rows, previous).unsqueeze(1))  # [E, T]
            return take(sketch.gains, slots).float().mul_(weight * GAIN_STEP * LONGER_MATCHES)

        return guess
