"""Which case each word takes: its usual one, corrected by its neighbours, and a capital where a sentence starts."""

from collections.abc import Iterator
from dataclasses import dataclass

import torch
from torch import Tensor

from pivotmt.storage import stored
from pivotmt.tensors.hashing import hash_columns
from pivotmt.tensors.segments import offsets_of, take, where_true
from pivotmt.text.patterns import Kind
from pivotmt.text.restoring.rules import Rules, commonest, context
from pivotmt.text.restoring.stream import Stream, Window, is_among

LOWER, TITLE, UPPER, MIXED = range(4)
_RARE = 2


@stored("casing")
@dataclass(frozen=True, eq=False)
class Casing:
    usual: Tensor  # [V] uint8, each word's case inside a sentence
    attested: Tensor  # [V] bool: it was seen there, so its usual case is more than a guess
    varies: Tensor  # [V] bool: it was seen there in several cases
    inside: Rules
    starts: Rules
    capitalizes: bool  # whether lines start with a capital at all

    @staticmethod
    def learn(stream: Stream, cases: Tensor, totals: Tensor) -> "Casing":
        """Learn from each token's [M] case, and the [V, 4] counts of the corpus, which the stream may only sample."""
        words, free = stream.sentences.values, stream.previous_kinds < Kind.EDGE  # free of any sentence start
        free |= (stream.previous_kinds == Kind.JOINING) | ((stream.previous_kinds == Kind.OPENING) & (cases != TITLE))
        counts = torch.bincount((words * 4 + cases) * free, minlength=totals.numel()).view(-1, 4)
        counts[0] = 0  # where the other tokens were counted
        usual, attested, varies = _usual_cases(counts, totals), counts.any(1), (counts > 0).sum(1) > 1
        guess = take(usual, words)

        inner = stream.window(where_true(take(varies, words) & free))
        contexts = _inside_contexts(inner, usual)
        inside = Rules.learn(contexts, take(guess, inner.places), take(cases, inner.places))

        # Only a word that is usually in lower case shows whether its place calls for a capital.
        telling = counts[:, LOWER] > 4 * counts[:, TITLE:].sum(1)
        openers = _openers(stream, take(telling, words))
        expected, capital = _follows_terminal(stream, openers.places), take(cases, openers.places) != LOWER
        starts = Rules.learn(_start_contexts(openers, expected), expected, capital)
        first_cases = take(cases, where_true(stream.is_first[:-1]))
        return Casing(
            usual, attested, varies, inside, starts, bool(10 * first_cases.count_nonzero() > len(first_cases))
        )

    def cases(self, stream: Stream) -> Tensor:
        """[M] each token's case, sentence starts aside."""
        words = stream.sentences.values
        cases = take(self.usual, words)
        inner = stream.window(where_true(take(self.varies, words)))
        decided = self.inside.apply(_inside_contexts(inner, self.usual), take(cases, inner.places))
        return cases.index_copy_(0, inner.places, decided)

    def sentence_starts(self, stream: Stream) -> Tensor:
        """[M] whether a token's place calls for a capital."""
        starts = torch.zeros_like(stream.kinds, dtype=torch.bool)
        openers = _openers(stream, ~starts)
        expected = _follows_terminal(stream, openers.places)
        decided = self.starts.apply(_start_contexts(openers, expected), expected).bool()
        return starts.index_copy_(0, openers.places, decided & self.capitalizes)


def _usual_cases(counts: Tensor, totals: Tensor) -> Tensor:
    """Each word's usual case. One whose capital was seen only after punctuation is cased as most rare words are."""
    rare = counts[:, :UPPER] * (totals.sum(1, keepdim=True) <= _RARE)
    unproven = totals.clone()
    unproven[:, TITLE] = 0
    fallback = torch.where(unproven.any(1), commonest(unproven), commonest(rare.sum(0, keepdim=True)))
    return torch.where(counts.any(1), commonest(counts), fallback)


def _inside_contexts(window: Window, usual: Tensor) -> Iterator[tuple[Tensor, int]]:
    before, left, word, right = window.symbols
    left_case, right_case = take(usual, left >> 2), take(usual, right >> 2)
    yield context(word, right_case, window.kinds[3]), 3
    yield context(word, left_case, window.kinds[1]), 3
    yield context(word, left), 2
    yield context(word, right), 2
    yield hash_columns(context(word, left), [before]), 2  # names of several words: "Committee on Budgets"
    yield hash_columns(context(word, left), [right]), 2


def _openers(stream: Stream, among: Tensor) -> Window:
    """The words that follow punctuation or start a line."""
    after_punctuation = (stream.previous_kinds >= Kind.EDGE) & (stream.previous_kinds != Kind.JOINING)
    return stream.window(where_true(among & after_punctuation & is_among(stream.kinds, Kind.WORD, Kind.ELISION)))


def _follows_terminal(stream: Stream, places: Tensor) -> Tensor:
    """[P] whether a line began or a sentence ended since the last word, with no comma after it."""
    stops = (stream.kinds < Kind.EDGE) | (stream.kinds == Kind.COMMA)
    # Each run of tokens that ends with a stop has one number.
    runs = offsets_of(stops)  # [M + 1]
    ends = where_true((stream.previous_kinds == Kind.TERMINAL) | stream.is_first[:-1])
    opened = torch.zeros_like(runs, dtype=torch.bool).index_fill_(0, take(runs, ends), True)
    return take(opened, take(runs, places))


def _start_contexts(window: Window, expected: Tensor) -> Iterator[tuple[Tensor, int]]:
    before, mark, word, after = window.symbols
    yield context(mark, 0, expected), 5
    yield context(mark, window.kinds[0], expected), 5
    yield context(mark, before, expected), 2  # abbreviations
    yield context(mark, word, expected), 3
    yield context(word, after, window.kinds[1]), 3
