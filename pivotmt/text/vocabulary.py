"""Words as ids. Two vocabularies are joined through their strings."""

import itertools
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import torch
from torch import Tensor

from pivotmt.storage import stored
from pivotmt.tensors.ragged import Ragged

UNKNOWN, START, END = 0, 1, 2
MOST_TOKENS = 2_000_000_000  # in a training text: places and counts are int32
# A token never holds a space, so no text can produce these.
SPECIAL_WORDS = ["<unknown word>", "<sentence start>", "<sentence end>"]


@stored("vocabulary")
@dataclass(frozen=True, eq=False)
class Vocabulary:
    words: list[str]  # by id, starting with SPECIAL_WORDS

    @staticmethod
    def of(words: Iterable[str]) -> "Vocabulary":
        return Vocabulary(list(dict.fromkeys(itertools.chain(SPECIAL_WORDS, words))))

    def __len__(self) -> int:
        return len(self.words)

    @cached_property
    def index(self) -> dict[str, int]:
        return dict(zip(self.words, itertools.count()))

    def extended(self, new: Sequence[str]) -> "Vocabulary":
        """A copy with some new words at its end. Copying the index is far quicker than making it."""
        longer = Vocabulary([*self.words, *new])
        vars(longer)["index"] = self.index | dict(zip(new, itertools.count(len(self))))
        return longer

    def ids(self, words: Iterable[str], device: torch.device) -> Tensor:
        """[N] int32, with UNKNOWN for the words that are not here."""
        found = map(self.index.get, words, itertools.repeat(UNKNOWN))
        return torch.from_numpy(np.fromiter(found, dtype=np.int32)).to(device)


@stored("text")
@dataclass(frozen=True, eq=False)
class Text:
    """Tokenised sentences, with a vocabulary that holds all their words."""

    vocabulary: Vocabulary
    sentences: Ragged  # int32 word ids

    @staticmethod
    def from_tokens(sentences: Sequence[Sequence[str]], device: torch.device) -> "Text":
        vocabulary = Vocabulary.of(itertools.chain.from_iterable(sentences))
        ids = vocabulary.ids(itertools.chain.from_iterable(sentences), device)
        lengths = torch.tensor([len(sentence) for sentence in sentences], dtype=torch.int64, device=device)
        return Text(vocabulary, Ragged.from_lengths(ids, lengths))

    @staticmethod
    def concatenate(texts: Sequence["Text"]) -> "Text":
        """The texts end to end. The first one's words keep their ids."""
        vocabulary = Vocabulary.of(word for text in texts for word in text.vocabulary.words)
        return Text(vocabulary, Ragged.concatenate([text.in_vocabulary(vocabulary) for text in texts]))

    def __len__(self) -> int:
        return len(self.sentences)

    @property
    def device(self) -> torch.device:
        return self.sentences.device

    def select(self, rows: Tensor) -> "Text":
        return Text(self.vocabulary, self.sentences.select(rows))

    def replaced(self, changes: Mapping[int, Sequence[str]]) -> tuple["Text", Tensor]:
        """The text with the tokens at some places replaced by any number of words, and each new token's old place."""
        tokens, new = self.sentences.values, Text.from_tokens(list(changes.values()), self.device)
        alone = Text(self.vocabulary, Ragged.from_lengths(tokens, torch.ones_like(tokens)))
        spellings, rows = Text.concatenate([alone, new]), torch.arange(len(tokens) + len(new), device=self.device)
        rows = rows[: len(tokens)].index_copy(0, rows.new_tensor(list(changes)), rows[len(tokens) :])
        spelt = spellings.sentences.select(rows)  # a row for each old token
        return Text(spellings.vocabulary, spelt.join(self.sentences.offsets)), spelt.owners()

    def in_vocabulary(self, other: Vocabulary) -> Ragged:
        """The sentences in another vocabulary's ids, with UNKNOWN for the words that it lacks."""
        if other is self.vocabulary:
            return self.sentences
        return self.sentences.mapped(other.ids(self.vocabulary.words, self.device))

    def tokens(self) -> list[list[str]]:
        word = self.vocabulary.words.__getitem__
        return [list(map(word, sentence)) for sentence in self.sentences.tolist()]
