"""The log-linear model: a phrase table, features with state, and their weights."""

import dataclasses
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from pivotmt.decode.features import Feature
from pivotmt.phrases.table import STANDARD_SCORES, PhraseTable
from pivotmt.phrases.templates import TEMPLATE_SCORES, Templates
from pivotmt.settings.beam import check_distortion_limit
from pivotmt.storage import stored
from pivotmt.text.vocabulary import Text

# Features are named and signed as in Moses, so that weights and n-best lists carry over.
TABLE, WORDS, PHRASES, UNKNOWN_WORDS = "TranslationModel0", "WordPenalty0", "PhrasePenalty0", "UnknownWordPenalty0"
DISTORTION, REORDERING, TEMPLATES = "Distortion0", "LexicalReordering0", "AlignmentTemplates0"
MARKED_WORDS = "MarkedWords0"
UNKNOWN_WORD_SCORE = -100.0


@stored("log-linear-model")
@dataclass(frozen=True, eq=False)
class LogLinearModel:
    """A feature vector is laid out as `columns` says; those that depend only on the option come first."""

    table: PhraseTable
    features: tuple[Feature, ...]
    feature_names: tuple[str, ...]
    weights: tuple[float, ...]
    distortion_limit: int
    templates: Templates | None = None
    marked_words: tuple[int, ...] = ()  # target words whose counts are features of their own

    def __post_init__(self) -> None:
        check_distortion_limit(self.distortion_limit)

    @staticmethod
    def from_named_weights(
        table: PhraseTable, features: dict[str, Feature], weights: dict[str, Sequence[float]], distortion_limit: int
    ) -> "LogLinearModel":
        model = LogLinearModel(table, tuple(features.values()), tuple(features), (), distortion_limit)
        return model.with_weights([weight for name in model.columns for weight in weights[name]])

    @cached_property
    def columns(self) -> dict[str, slice]:
        sizes = {TABLE: len(self.table.score_names)} | ({TEMPLATES: len(TEMPLATE_SCORES)} if self.templates else {})
        sizes |= {WORDS: 1, PHRASES: 1, UNKNOWN_WORDS: 1}
        if self.marked_words:
            sizes[MARKED_WORDS] = len(self.marked_words)
        sizes[DISTORTION] = 1
        if self.table.layout:
            sizes[REORDERING] = len(self.table.layout.names)
        columns, start = {}, 0
        for name, size in (sizes | dict.fromkeys(self.feature_names, 1)).items():
            columns[name], start = slice(start, start + size), start + size
        return columns

    @property
    def pair_scores(self) -> int:
        """How many of the first features are scores of the phrase pair."""
        return self.columns[WORDS].start

    def named(self, vector: Sequence[float]) -> dict[str, list[float]]:
        """Weights or feature values by feature."""
        return {name: list(vector[columns]) for name, columns in self.columns.items()}

    def weight(self, name: str) -> float:
        return self.weights[self.columns[name].start]

    def with_weights(self, weights: Sequence[float]) -> "LogLinearModel":
        return dataclasses.replace(self, weights=tuple(weights))

    def with_templates(self, templates: Templates, weights: Sequence[float]) -> "LogLinearModel":
        model, named = dataclasses.replace(self, templates=templates), self.named(self.weights) | {TEMPLATES: weights}
        return model.with_weights([weight for name in model.columns for weight in named[name]])

    def for_text(self, text: Text, scan: int) -> "LogLinearModel":
        """The model with its templates filled in for one text, as pairs of a table. Weights keep their places."""
        if self.templates is None:
            return self
        table = self.templates.table_for(self.table, text.in_vocabulary(self.table.source_vocabulary), scan)
        return dataclasses.replace(self, table=table, templates=None)

    def marking(self, words: Sequence[int]) -> "LogLinearModel":
        """The same model, with a feature of weight 0 for each of these target words that has none yet."""
        new = tuple(word for word in words if word not in self.marked_words)
        place = self.columns[DISTORTION].start
        weights = self.weights[:place] + (0.0,) * len(new) + self.weights[place:]
        return dataclasses.replace(self, marked_words=self.marked_words + new, weights=weights)

    @property
    def scale(self) -> float:
        """What a nat is worth in the weighted score. Thresholds use it, so that scaling the weights changes nothing."""
        named = self.named(self.weights)
        probabilities = named[TABLE][: len(STANDARD_SCORES)]  # further columns are on scales of their own
        total = sum(map(abs, probabilities)) + sum(abs(self.weight(name)) for name in self.feature_names)
        return total / 2 if total else 1.0  # the two halves: the table, and the features with state
