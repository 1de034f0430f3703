"""Lowercased tokens to cased, spaced lines, as the target text writes them."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch import Tensor

from pivotmt.storage import stored
from pivotmt.text.restoring.house_style import following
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

    def following(self, tokenizer: Tokenizer, lines: Sequence[str], sources: Sequence[str] | None = None) -> "Restorer":
        """A restorer with the spacing, capitals and apostrophes of the user's own lines, or this one if it has them."""
        own = self.orthography and following(self.orthography, tokenizer, lines, sources)
        return self if own is self.orthography else Restorer(own)

    def restore(self, text: Text, sources: Sequence[str] | None = None) -> list[str]:
        """One line for each sentence. `sources` are the raw lines that the sentences translate."""
        return self.lines(self.spell(text, sources)[0])

    def spell(self, text: Text, sources: Sequence[str] | None) -> tuple[CasedText, Tensor]:
        """The tokens with their case and spacing, and [M] whether each starts a sentence."""
        if sources is not None and len(sources) != len(text):
            raise ValueError(f"{len(text)} sentences need as many source lines, not {len(sources)}")
        if self.orthography is None:
            glued = torch.zeros_like(text.sentences.values, dtype=torch.bool)
            sentences = text.sentences.with_values(text.sentences.values.clone())
            return CasedText(list(text.vocabulary.words), sentences, glued, marked=False), glued.clone()
        return self.orthography.spell(text, sources)

    def lines(self, cased: CasedText) -> list[str]:
        """Spelt tokens as lines, with the apostrophes that the language uses."""
        return list(map(self.orthography.with_apostrophes, cased.lines())) if self.orthography else cased.lines()


def encode_target(lines: Sequence[str], tokenizer: Tokenizer, device: torch.device) -> tuple[Text, Restorer]:
    """`Tokenizer.encode` and `Restorer.learn` in one pass over the lines."""
    cased = tokenizer.split(lines, device)
    text = tokenizer.lowercase(cased)
    return text, Restorer(None if tokenizer.pretokenized else Orthography.learn(lines, tokenizer, cased, text))
