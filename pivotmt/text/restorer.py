"""Lowercased tokens to cased, spaced lines, as the target text writes them."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass

import torch

from pivotmt.storage import stored
from pivotmt.text.restoring.orthography import Orthography
from pivotmt.text.tokenizer import CasedText, Tokenizer
from pivotmt.text.vocabulary import Text


@stored("restorer", part=True)
@dataclass(frozen=True, eq=False)
class Restorer:
    orthography: Orthography | None  # None only joins the tokens with spaces

    @staticmethod
    def learn(lines: Sequence[str], tokenizer: Tokenizer, device: torch.device) -> "Restorer":
        return Restorer(None) if tokenizer.pretokenized else encode_target(lines, tokenizer, device)[1]

    @staticmethod
    def merge(restorers: Sequence["Restorer"]) -> "Restorer":
        """The habits of the one that saw the most words, and the words of all."""
        known = sorted(filter(None, (each.orthography for each in restorers)), key=lambda each: -len(each.vocabulary))
        return Restorer(functools.reduce(Orthography.with_words_of, known)) if known else restorers[0]

    def restore(self, text: Text, sources: Sequence[str] | None = None) -> list[str]:
        """One line for each sentence. `sources` are the raw lines that the sentences translate."""
        return self.written(text, sources)[0]

    def written(self, text: Text, sources: Sequence[str] | None) -> tuple[list[str], CasedText]:
        """`restore`'s lines, and their tokens as they are spelt there."""
        if sources is not None and len(sources) != len(text):
            raise ValueError(f"{len(text)} sentences need as many source lines, not {len(sources)}")
        if self.orthography is None:
            glued = torch.zeros_like(text.sentences.values, dtype=torch.bool)
            cased = CasedText(text.vocabulary.words, text.sentences, glued, marked=False)
            return cased.lines(), cased
        return self.orthography.write(text, sources)


def encode_target(lines: Sequence[str], tokenizer: Tokenizer, device: torch.device) -> tuple[Text, Restorer]:
    """`Tokenizer.encode` and `Restorer.learn` in one pass over the lines."""
    cased = tokenizer.split(lines, device)
    text = tokenizer.lowercase(cased)
    return text, Restorer(None if tokenizer.pretokenized else Orthography.learn(lines, tokenizer, cased, text))
