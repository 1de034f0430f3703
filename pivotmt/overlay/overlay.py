"""All that a pair has learned since training, and the model that this gives for one input."""

import dataclasses
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import torch
from torch import Tensor

from pivotmt.decode import LanguageModelFeature, LogLinearModel
from pivotmt.overlay.counts import GrowingCounts
from pivotmt.overlay.linking import Linker
from pivotmt.overlay.phrases import LEARNED_SCORES, LearnedPhrases
from pivotmt.overlay.wording import Wording
from pivotmt.phrases.occurrences import Extractor, Occurrences
from pivotmt.phrases.table import LONGEST_PHRASE, PhraseTable
from pivotmt.storage import stored
from pivotmt.tensors.ragged import Ragged, linked_tokens
from pivotmt.tensors.segments import offsets_of, take, where_true
from pivotmt.text.vocabulary import Text, Vocabulary

LEARNED = "Learned0"  # the name of its features: LEARNED_SCORES, then the wording
_TYPICAL_WEIGHTS = (0.7, 0.2, 0.2, 7.5, 0.5)  # in units of the model's scale
_PAIRS_AT_ONCE = 1000


@stored("overlay", private="use the phrases and wording that it has learned")
@dataclass(frozen=True, eq=False)
class Overlay:
    source_vocabulary: Vocabulary  # the table's words, and then the new ones
    target_vocabulary: Vocabulary
    links: Ragged  # of each pair, so that some of them can be learned again
    link_counts: GrowingCounts
    phrases: LearnedPhrases
    wording: Wording
    sources: list[str] = dataclasses.field(default_factory=list)  # the raw pairs
    targets: list[str] = dataclasses.field(default_factory=list)
    names: list[str] = dataclasses.field(default_factory=list)  # source words with a capital inside a sentence
    forms: list[str] = dataclasses.field(default_factory=list)  # such target words, as written; the latest last

    @staticmethod
    def empty(table: PhraseTable) -> "Overlay":
        nothing, phrases = (
            GrowingCounts.empty(table.device),
            LearnedPhrases(table.targets[:0].new_zeros(0), table.counts[:0].new_zeros(0)),
        )
        links = Ragged.from_lengths(table.targets[:0].new_zeros(0, 2), table.offsets[:0])
        return Overlay(table.source_vocabulary, table.target_vocabulary, links, nothing, phrases, Wording(nothing))

    def adding(
        self,
        model: LogLinearModel,
        source: Text,
        target: Text,
        links: Ragged | None,
        corpus_tokens: int,
        *,
        only_new_words: bool,
    ) -> "Overlay":
        """An overlay that has the tokens of these pairs too, and none of the raw text. It links them if it must.

        With `only_new_words`, or from much text that is just like the table's `corpus_tokens`, it takes no wording, and
        only the phrases with a word that the table cannot translate.
        """
        rows = torch.arange(len(source), device=source.device)
        source, target = _extending(self.source_vocabulary, source), _extending(self.target_vocabulary, target)
        lm = next((own.lm for own in model.features if isinstance(own, LanguageModelFeature)), None)
        wording, strength = (
            self.wording.adding(target, lm, corpus_tokens) if len(rows) and not only_new_words else (self.wording, 0)
        )
        counts, phrases, parts = self.link_counts, self.phrases, [self.links]
        for some in rows.split(_PAIRS_AT_ONCE) if len(rows) else ():
            linker = Linker(model.table, counts, source.select(some), target.select(some))
            parts.append(linker.links() if links is None else links.select(some))
            counts = linker.counted(parts[-1])
            found = _occurrences(dataclasses.replace(linker, learned=counts), parts[-1])
            if not strength:
                found = _with_new_words(found, model.table, linker.source)
            phrases = phrases.adding(linker.source.sentences, linker.target.sentences, found, strength)
        return Overlay(source.vocabulary, target.vocabulary, Ragged.concatenate(parts), counts, phrases, wording)

    @cached_property
    def name_set(self) -> set[str]:
        return set(self.names)

    def translates(self, words: Vocabulary) -> Tensor:
        """[V] whether it has a translation for each word."""
        return self.phrases.has(self.source_vocabulary.ids(words.words, self.links.device))

    def bears_on(self, text: Text) -> bool:
        """Whether it has any wording, or a translation for some word of a text."""
        return bool(self.wording.tokens) or bool(self.translates(text.vocabulary).any())

    def model_for(self, model: LogLinearModel, weights: Sequence[float], text: Text, scan: int) -> LogLinearModel:
        """The model with the learned pairs, for one text. `weights` are the overlay's own, if it has been tuned."""
        model, own = model.for_text(text, scan), weights or typical_weights(model)
        text = Text(self.source_vocabulary, text.in_vocabulary(self.source_vocabulary))
        return dataclasses.replace(
            model,
            table=self.phrases.table_for(model.table, text, self.target_vocabulary, scan),
            features=(*model.features, self.wording),
            feature_names=(*model.feature_names, LEARNED),
            weights=joined(model, model.weights, own),
        )


def typical_weights(model: LogLinearModel) -> tuple[float, ...]:
    return tuple(weight * model.scale for weight in _TYPICAL_WEIGHTS)


def joined(model: LogLinearModel, weights: Sequence[float], own: Sequence[float]) -> tuple[float, ...]:
    """Weights for a model, and perhaps more after them, with the overlay's in their places."""
    place, end = model.pair_scores, len(model.weights)
    return (*weights[:place], *own[:-1], *weights[place:end], own[-1], *weights[end:])


def parted(model: LogLinearModel, values: Tensor) -> tuple[Tensor, Tensor]:
    """The reverse of `joined`, along the last dimension."""
    sizes = [model.pair_scores, len(LEARNED_SCORES), len(model.weights) - model.pair_scores, 1]
    table, learned, others, wording, rest = values.split([*sizes, values.shape[-1] - sum(sizes)], dim=-1)
    return torch.cat([table, others, rest], dim=-1), torch.cat([learned, wording], dim=-1)


def _extending(vocabulary: Vocabulary, text: Text) -> Text:
    """The text in a vocabulary that begins with this one."""
    new = [word for word in text.vocabulary.words if word not in vocabulary.index]
    vocabulary = vocabulary.extended(new) if new else vocabulary
    return Text(vocabulary, text.in_vocabulary(vocabulary))


def _with_new_words(found: Occurrences, table: PhraseTable, source: Text) -> Occurrences:
    """The phrase pairs with a word that they translate by itself, and the table does not."""
    words = source.sentences.values
    is_new = table.row_ranges(Ragged.from_lengths(words, torch.ones_like(words)))[1] == 0
    is_new &= torch.isin(words, take(words, found.source_start[found.source_length == 1]))
    before, starts = offsets_of(is_new.long()), found.source_start
    return found.select(where_true(take(before, starts + found.source_length) > take(before, starts)))


def _occurrences(linker: Linker, links: Ragged) -> Occurrences:
    """The phrase pairs, and a pair for each link of a new word that is in none by itself."""
    source, target, known = linker.source.sentences, linker.target.sentences, len(linker.table.source_vocabulary)
    extractor = Extractor(source, target, links, len(linker.source.vocabulary), LONGEST_PHRASE)
    extractor.lexicon = linker.lexicon(extractor.lexicon.keys)
    extractor.never_linked[:known] = False
    found = extractor.between(0, len(source))
    found = found.select(where_true(~found.loses_a_word))
    is_lone = (source.values >= known).index_fill_(0, found.source_start[found.source_length == 1].long(), False)
    left, right = linked_tokens(source, target, links)
    left, right = (take(own, where_true(take(is_lone, left))) for own in (left, right))
    lexical = extractor.lexicon.lookup(take(source.values, left).long() << 32 | take(target.values, right)).log()
    one = torch.ones_like(left, dtype=torch.uint8)
    lone = Occurrences(
        left.int(), one, right.int(), one, right, one.long(), one - 1, one - 1, lexical[:, 0], lexical[:, 1], one == 0
    )
    return Occurrences.concatenate([found, lone])
