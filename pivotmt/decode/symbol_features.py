"""N-gram models over other symbols than words: their classes or tags, and their pairings with source words."""

from dataclasses import dataclass

import torch
from torch import Tensor

from pivotmt.decode.features import TargetPhrases
from pivotmt.decode.lm_feature import BoundLanguageModel, bind_symbols
from pivotmt.lm import LanguageModel, LMSettings, estimate
from pivotmt.storage import stored
from pivotmt.tensors.hashing import MIXER, HashTable
from pivotmt.tensors.ragged import Ragged, linked_tokens
from pivotmt.tensors.segments import segment_sum, take
from pivotmt.text.vocabulary import SPECIAL_WORDS, UNKNOWN, Text, Vocabulary


@stored("word-map")
@dataclass(frozen=True, eq=False)
class WordMap:
    """A symbol for each word. Words that it lacks get the symbol of UNKNOWN."""

    vocabulary: Vocabulary
    symbols: Tensor  # [V] int32, from 0

    def over(self, other: Vocabulary) -> "WordMap":
        return WordMap(other, take(self.symbols, self.vocabulary.ids(other.words, self.symbols.device)))

    def of_text(self, text: Text) -> Ragged:
        return text.sentences.mapped(self.over(text.vocabulary).symbols)

    def of_options(self, phrases: TargetPhrases) -> Tensor:
        """[W, O], for a map over the table's target words."""
        return take(self.symbols, phrases.words * (phrases.words < len(self.symbols)))


def _symbol_lm(sentences: Ragged, size: int, order: int) -> LanguageModel:
    """Symbol n has the id n + len(SPECIAL_WORDS)."""
    text = Text(
        Vocabulary.of(map(str, range(size))), sentences.with_values(sentences.values.int() + len(SPECIAL_WORDS))
    )
    return estimate(text, LMSettings(order, quantize=True))


@stored("class-lm-feature")
@dataclass(frozen=True, eq=False)
class ClassLMFeature:
    lm: LanguageModel
    classes: WordMap

    @staticmethod
    def train(text: Text, classes: WordMap, order: int) -> "ClassLMFeature":
        return ClassLMFeature(_symbol_lm(classes.of_text(text), int(classes.symbols.max()) + 1, order), classes)

    def over(self, source: Vocabulary, target: Vocabulary) -> "ClassLMFeature":
        """The same feature for a table with these vocabularies."""
        return ClassLMFeature(self.lm, self.classes.over(target))

    def bind(self, phrases: TargetPhrases) -> BoundLanguageModel:
        return bind_symbols(self.lm, self.classes.of_options(phrases) + len(SPECIAL_WORDS), phrases.lengths)


def _summable_hashes(symbols: Tensor) -> Tensor:
    """Hashes that can be added up to stand for a set. Saved models hold their sums, so they must not change."""
    hashes = (symbols.long() + 1) * MIXER
    return (hashes ^ (hashes >> 32)) * MIXER


@stored("bilingual-lm-feature")
@dataclass(frozen=True, eq=False)
class BilingualLMFeature:
    """Each target word with the source words that it is linked to is one symbol (Niehues et al. 2011).

    That gives a phrase the source context, and the order, of the phrases before it.
    """

    lm: LanguageModel
    source: WordMap
    target: WordMap
    ids: HashTable  # the LM's id for each target symbol plus the hashes of its source symbols

    @staticmethod
    def train(
        source: Text, target: Text, links: Ragged, source_map: WordMap, target_map: WordMap, order: int
    ) -> "BilingualLMFeature":
        sources, targets = source_map.of_text(source), target_map.of_text(target)
        source_token, target_token = linked_tokens(sources, targets, links)
        keys = segment_sum(_summable_hashes(take(sources.values, source_token)), target_token, len(targets.values))
        keys, symbols = torch.unique(keys + targets.values, return_inverse=True)
        ids = HashTable.build(keys, torch.arange(len(keys), device=keys.device) + len(SPECIAL_WORDS))
        return BilingualLMFeature(
            _symbol_lm(targets.with_values(symbols), len(keys), order), source_map, target_map, ids
        )

    def over(self, source: Vocabulary, target: Vocabulary) -> "BilingualLMFeature":
        return BilingualLMFeature(self.lm, self.source.over(source), self.target.over(target), self.ids)

    def bind(self, phrases: TargetPhrases) -> BoundLanguageModel:
        table, keys = phrases.table, self.target.of_options(phrases).long()  # [W, O]
        if len(table):
            pair = phrases.pair.clamp(min=0)
            words = table.source_words(pair).padded(UNKNOWN)
            words = words * (words < len(self.source.symbols))  # a word that was learned later has no symbol
            links, places = take(table.links, pair), torch.arange(len(keys), device=keys.device)[:, None]
            for number, hashes in enumerate(take(_summable_hashes(self.source.symbols), words.T)):
                keys += (links >> (8 * number + places) & 1).mul_(hashes)
        ids = self.ids.find(keys.view(-1)).view_as(keys) * (phrases.pair >= 0)  # 0 is UNKNOWN
        return bind_symbols(self.lm, ids.int(), phrases.lengths)
