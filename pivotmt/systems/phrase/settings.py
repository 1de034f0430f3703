"""What training takes from conf/."""

import dataclasses
from dataclasses import dataclass
from typing import Literal

from pivotmt.align import AlignerSettings, align
from pivotmt.align.clustering import MOST_CLASSES
from pivotmt.factors.settings import FactorSettings
from pivotmt.lm import LMSettings
from pivotmt.neural.settings import NeuralSettings
from pivotmt.phrases import STANDARD_SCORES, PhraseSettings
from pivotmt.phrases.templates import TEMPLATE_SCORES
from pivotmt.settings import require
from pivotmt.settings.beam import check_distortion_limit
from pivotmt.systems.phrase.unknown_words import Guessing
from pivotmt.tensors.ragged import Ragged
from pivotmt.text.tokenizer import TokenizerSettings
from pivotmt.text.vocabulary import Text


@dataclass(frozen=True)
class ModelSettings:
    distortion_limit: int
    class_lms: tuple[int, ...]
    bilingual_lms: tuple[int, ...]
    symbol_lm_order: int
    templates: Literal["none", "backoff"]
    template_classes: int
    unknown_words: Guessing
    table_weights: tuple[float, ...]
    word_weight: float
    phrase_weight: float
    distortion_weight: float
    reordering_weight: float
    template_weights: tuple[float, ...]
    lm_weight: float
    symbol_lm_weight: float
    pooled_prefixes: tuple[int, ...] = ()

    def __post_init__(self) -> None:
        check_distortion_limit(self.distortion_limit)
        for name, fewest in ("class_lms", 1), ("bilingual_lms", 0):
            valid = all(fewest <= classes <= MOST_CLASSES for classes in getattr(self, name))
            require(valid, f"model.{name}", getattr(self, name), f"numbers from {fewest} to {MOST_CLASSES}")
        valid = all(prefix >= 0 for prefix in self.pooled_prefixes)
        require(valid, "model.pooled_prefixes", self.pooled_prefixes, "numbers of at least 0")
        require(1 <= self.symbol_lm_order <= 6, "model.symbol_lm_order", self.symbol_lm_order, "from 1 to 6")
        valid = 1 <= self.template_classes <= MOST_CLASSES
        require(valid, "model.template_classes", self.template_classes, f"from 1 to {MOST_CLASSES}")
        for name, size in ("table_weights", len(STANDARD_SCORES)), ("template_weights", len(TEMPLATE_SCORES)):
            require(len(getattr(self, name)) == size, f"model.{name}", getattr(self, name), f"{size} numbers")


@dataclass(frozen=True)
class TrainingSettings:
    tokenizer: TokenizerSettings
    aligner: AlignerSettings
    lm: LMSettings
    phrases: PhraseSettings
    model: ModelSettings
    factors: FactorSettings
    neural: NeuralSettings

    def links(self, source: Text, target: Text) -> Ragged:
        return align(source, target, dataclasses.replace(self.aligner, threshold=self.phrases.link_threshold))
