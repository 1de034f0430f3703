"""One end of a model: what it knows of the language that it reads or writes."""

import dataclasses
import functools
from collections.abc import Sequence
from dataclasses import dataclass

import torch

from pivotmt.settings import group_settings
from pivotmt.text.factors import SEPARATOR
from pivotmt.text.patterns import UNSPACED_LETTER, compiled, unmarked
from pivotmt.text.places import sizes_of, token_places
from pivotmt.text.punkt import SentenceSplitter
from pivotmt.text.tokenizer import Tokenizer, TokenizerSettings
from pivotmt.text.vocabulary import Text, Vocabulary


@dataclass(frozen=True, eq=False)
class TextSide:
    tokenizer: Tokenizer
    vocabulary: Vocabulary  # commonest first
    splitter: SentenceSplitter | None = None
    factors: tuple[str, ...] = ()  # what its tokens carry

    @staticmethod
    @functools.cache
    def unknown() -> "TextSide":
        """The side of a model that has learned nothing of its language from text."""
        tokenizer = Tokenizer.learn([], group_settings(TokenizerSettings, "tokenizer"))
        return TextSide(tokenizer, Vocabulary.of([]), SentenceSplitter.learn([]))

    def sentences(self, line: str) -> list[str]:
        return (self.splitter and self.splitter.split(line)) or [line]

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
