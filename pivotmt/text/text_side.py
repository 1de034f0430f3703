"""One end of a model: what it knows of the language that it reads or writes."""

import dataclasses
import functools
import unicodedata
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import torch

from pivotmt.settings import group_settings
from pivotmt.text.factors import SEPARATOR
from pivotmt.text.numbers import with_digits
from pivotmt.text.patterns import UNSPACED_LETTER, Kind, capitalize, compiled, kind_of, lower, unmarked
from pivotmt.text.places import sizes_of, token_places
from pivotmt.text.punkt import SentenceSplitter
from pivotmt.text.restorer import Restorer
from pivotmt.text.restoring.casing import LOWER
from pivotmt.text.tokenizer import Tokenizer, TokenizerSettings
from pivotmt.text.vocabulary import Text, Vocabulary

_QUOTE_STYLES = ('""', "“”", "„“", "„”", "«»", "「」")
_COMMONEST = 100  # words


@dataclass(frozen=True, eq=False)
class TextSide:
    tokenizer: Tokenizer
    vocabulary: Vocabulary  # commonest first
    splitter: SentenceSplitter | None = None
    factors: tuple[str, ...] = ()  # what its tokens carry
    restorer: Restorer | None = None
    leaves_alone: Callable[[str], bool] | None = None  # whether a foreign word comes through without a fixed span
    capitalises_nouns: Callable[[], bool] = lambda: False
    corrected: Callable[[str], str] = lambda word: ""  # what a person has had it write for a foreign word

    @staticmethod
    @functools.cache
    def unknown() -> "TextSide":
        """The side of a model that has learned nothing of its language from text."""
        tokenizer = Tokenizer.learn([], group_settings(TokenizerSettings, "tokenizer"))
        return TextSide(tokenizer, Vocabulary.of([]), SentenceSplitter.learn([]))

    def sentences(self, line: str) -> list[str]:
        return (self.splitter and self.splitter.split(line)) or [line]

    def digits(self, text: str) -> str:
        """A text with the digits that the language's text has most."""
        return with_digits(text, self._zero)

    def quote(self, opens: bool, otherwise: str) -> str:
        """The opening or the closing quotation mark that the language's text has most, if it has any."""
        return self._quotes[not opens] if self._quotes else otherwise

    def has_in_pairs(self, opening: str, closing: str) -> bool:
        """Whether the language's text has one mark about as often as the other."""
        ranks = self.vocabulary.index
        return opening in ranks and ranks[opening] < 2 * ranks.get(closing, 0)

    @functools.cached_property
    def ends_sentences(self) -> bool:
        """Whether the language's text ends its sentences with a mark, as Thai does not. Without text, it may."""
        words = self.vocabulary.words
        return len(words) < _COMMONEST or any(kind_of(word) == Kind.TERMINAL for word in words[:_COMMONEST])

    @functools.cached_property
    def joins_percent_to_any_word(self) -> bool:
        """Whether its text has taught it to leave no space after %, as the formats in programs' messages do."""
        if not (self.restorer and self.restorer.orthography):
            return False
        tokens = Text.from_tokens([["5", "%", "xqz"]], self.restorer.orthography.kinds.device)
        return "% " not in self.restorer.restore(tokens)[0]

    def inside_sentence(self, word: str) -> str:
        """A word without the capital that only a sentence's start would give it."""
        orthography = self.restorer and self.restorer.orthography
        if not (orthography and word.istitle()):
            return word
        small = lower(word, orthography.dotless)
        known = orthography.vocabulary.index.get(small)
        return small if known and self._usual_cases[known] == LOWER else word

    @functools.cached_property
    def _usual_cases(self) -> list[int]:
        assert self.restorer and self.restorer.orthography
        return self.restorer.orthography.casing.usual.tolist()

    def starting_sentence(self, word: str) -> str:
        """A word as the language's text starts a sentence with it."""
        orthography = self.restorer and self.restorer.orthography
        takes_capital = orthography and orthography.casing.capitalizes and word.islower()
        return capitalize(word, orthography.dotless) if orthography and takes_capital else word

    @functools.cached_property
    def _zero(self) -> str:
        digit = next((word[0] for word in self.vocabulary.words if word.isdecimal()), "0")
        return chr(ord(digit) - unicodedata.decimal(digit))

    @functools.cached_property
    def _quotes(self) -> str:
        ranks = self.vocabulary.index
        styles = [style for style in _QUOTE_STYLES if set(style) <= ranks.keys()]
        style = min(styles, key=lambda style: max(map(ranks.__getitem__, style)), default="")
        if style == "«»" and self.restorer and self.restorer.orthography:
            tokens = Text.from_tokens([["x", "»", "x", "«", "x"]], self.restorer.orthography.kinds.device)
            return "»«" if " »x" in self.restorer.restore(tokens)[0].lower() else style
        return style

    def words(self, lines: Sequence[str], tokenized: bool) -> list[list[tuple[str, int, int]]]:
        """Each line's whole words, without factors, and their places. Without spaces, each letter may be a word."""
        whole = dataclasses.replace(self.tokenizer, subwords=None, split_hyphens=False)
        tokenizer = Tokenizer.whitespace() if tokenized else whole
        cased = tokenizer.split(lines, torch.device("cpu"))
        forms = [[form] if tokenizer.pretokenized else _letters_if_unspaced(form) for form in cased.forms]
        units = Text.from_tokens(forms, cased.sentences.device)
        tokens, written = units.sentences.select(cased.sentences.values).join(cased.sentences.offsets), units.vocabulary
        places = tokens.with_values(token_places(lines, sizes_of(written.words, tokens), tokenizer.normalized))
        words = [unmarked(word.partition(SEPARATOR)[0] if self.factors else word) for word in written.words]
        return [
            [(words[word], start, end) for word, (start, end) in zip(*line, strict=True)]
            for line in zip(tokens.tolist(), places.tolist(), strict=True)
        ]


def _letters_if_unspaced(word: str) -> list[str]:
    return compiled(r"\X").findall(word) if compiled(UNSPACED_LETTER).match(word) else [word]
