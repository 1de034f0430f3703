"""The units that the aligner counts: case-folded words, the rarer ones cut to a prefix."""

import unicodedata
from collections.abc import Container
from dataclasses import dataclass

import regex
import torch
from torch import Tensor

from pivotmt.align.settings import AlignerSettings
from pivotmt.tensors.ragged import Ragged
from pivotmt.tensors.segments import segment_sum, take, where_true
from pivotmt.text.vocabulary import Text, Vocabulary

_DIGIT = regex.compile(r"\d")


@dataclass(frozen=True, eq=False)
class StemmedText:
    """A text and each word's stem. Batches look their stems up, so that the corpus is not held twice."""

    vocabulary: Vocabulary  # of stems
    words: Ragged  # int32 word ids
    stem_of_word: Tensor  # [words] int32

    def whole(self) -> Text:
        return Text(self.vocabulary, self.words.mapped(self.stem_of_word))


def stem_text(text: Text, settings: AlignerSettings, known: Vocabulary | None, training: bool = True) -> StemmedText:
    """A text as stems, whose ids follow falling frequency.

    Words stay whole if a trained model knows them so, or, in training, if they are frequent.
    """
    device = text.device
    counts = torch.bincount(text.sentences.values, minlength=len(text.vocabulary))
    used = where_true(counts > 0)
    counts = take(counts, used)
    words = [_fold(text.vocabulary.words[word]) for word in used.tolist()]
    frequent = _frequent(words, counts, settings.whole_word_count) if training else set()
    whole = frequent.union(filter(known.index.__contains__, words)) if known else frequent
    stems = [_stem(word, whole, settings.prefix) for word in words]
    vocabulary = Vocabulary.of(_by_frequency(stems, counts)[0])
    stem_of_word = torch.zeros(len(text.vocabulary), dtype=torch.int32, device=device)
    stem_of_word[used] = vocabulary.ids(stems, device)
    return StemmedText(vocabulary, text.sentences, stem_of_word)


def _fold(word: str) -> str:
    return unicodedata.normalize("NFC", word.casefold())


def _stem(word: str, whole: Container[str], prefix: int) -> str:
    return word if not prefix or word in whole or _DIGIT.search(word) else word[:prefix]


def _by_frequency(strings: list[str], counts: Tensor) -> tuple[list[str], Tensor]:
    """The distinct strings and their total counts. Ties go by spelling, so the order of a vocabulary is moot."""
    distinct = Vocabulary(sorted(set(strings)))
    totals = segment_sum(counts, distinct.ids(strings, counts.device), len(distinct))
    totals, order = totals.sort(descending=True, stable=True)
    return [distinct.words[place] for place in order.tolist()], totals


def _frequent(words: list[str], counts: Tensor, least: int) -> set[str]:
    ranked, totals = _by_frequency(words, counts)
    return set(ranked[: int((totals >= least).sum())])
