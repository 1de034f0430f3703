"""Text for a system that Moses trained. Its tokeniser and truecaser are gone, so its vocabulary stands in for them."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import torch
from torch import Tensor

from pivotmt.storage import stored
from pivotmt.tensors.segments import offsets_of, take, take_flags
from pivotmt.text.escaping import unescape
from pivotmt.text.patterns import Kind, kind_of, lower
from pivotmt.text.tokenizer import CasedText, Tokenizer
from pivotmt.text.vocabulary import Text, Vocabulary

_LONGEST_UNSPACED_WORD = 12  # characters


@stored("moses-vocabulary")
@dataclass(frozen=True, eq=False)
class MosesVocabulary(Vocabulary):
    """A vocabulary that also knows its words by their escaped spellings, as Moses' users keep tokenised text."""

    def ids(self, words: Iterable[str], device: torch.device) -> Tensor:
        return super().ids((word if word in self.index else unescape(word) for word in words), device)


@stored("moses-tokenizer")
@dataclass(frozen=True, eq=False)
class MosesTokenizer(Tokenizer):
    """Our tokens, then cased, joined and cut as the system's own words are."""

    words: list[str]  # the system's, commonest first
    cased: bool

    @cached_property
    def _ranks(self) -> dict[str, int]:
        return {word: rank for rank, word in enumerate(self.words)}

    @cached_property
    def _usual(self) -> dict[str, str]:
        return {lower(word, self.dotless): word for word in reversed(self.words)}

    def tokenize(self, line: str) -> list[str]:
        return self.encode([line], torch.device("cpu")).tokens()[0]

    def encode(self, lines: Sequence[str], device: torch.device) -> Text:
        text = self.split(lines, device)
        forms = text.sentences.values
        joined = take_flags((form == "." for form in text.forms), forms) & text.glued
        joined &= take_flags(map(self._is_abbreviation, text.forms), forms).roll(1)
        first = self._sentence_starts(text, joined) if self.cased else torch.zeros_like(joined)
        # A code holds the form, whether a full stop joins it and whether it starts a sentence. Those stops get 0.
        codes, inverse = torch.unique((forms * 4 + joined.roll(-1) * 2 + first + 1) * ~joined, return_inverse=True)
        spelt = [self._spell(text.forms, code - 1) if code else [] for code in codes.tolist()]
        tokens = Text.from_tokens(spelt, device)
        return Text(tokens.vocabulary, tokens.sentences.select(inverse).join(text.sentences.offsets))

    def _sentence_starts(self, text: CasedText, joined: Tensor) -> Tensor:
        """[M] whether no word stands between a token and the start of its line or the end of a sentence."""
        sentences = text.sentences
        kinds = take(torch.tensor(list(map(kind_of, text.forms)), device=sentences.device), sentences.values)
        words_before = offsets_of((kinds < Kind.EDGE) & (kinds != Kind.VERBATIM))  # [M + 1]
        opened = torch.zeros_like(words_before, dtype=torch.bool)
        opened.index_fill_(0, take(words_before, sentences.offsets), True)
        opened.index_fill_(0, words_before[:-1][(kinds == Kind.TERMINAL) & ~joined], True)
        return take(opened, words_before[:-1])

    def _is_abbreviation(self, form: str) -> bool:
        """Whether the system has the word more often with its full stop than without."""
        plain = lower(form, self.dotless)
        if plain + "." not in self._usual or not plain[-1].isalpha():
            return False
        return plain not in self._usual or self._ranks[self._usual[plain + "."]] < self._ranks[self._usual[plain]]

    def _spell(self, forms: list[str], code: int) -> list[str]:
        """A code's tokens, cased as by Moses' truecaser: a form stays if it is known and starts no sentence."""
        form = forms[code >> 2] + "." * (code >> 1 & 1)
        plain = lower(form, self.dotless)
        if not self.cased:
            form = plain
        elif code & 1 or form not in self._ranks:
            form = self._usual.get(plain, form)
        return list(self._longest_words(form)) if not self.spaced and kind_of(form) == Kind.UNSPACED else [form]

    def _longest_words(self, run: str) -> Iterator[str]:
        start = 0
        while start < len(run):
            words = (run[start : start + length] for length in range(_LONGEST_UNSPACED_WORD, 0, -1))
            word = next((word for word in words if word in self._ranks), run[start])
            yield word
            start += len(word)
