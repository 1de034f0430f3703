"""What training takes from conf/."""

import dataclasses
from dataclasses import dataclass

from pivotmt.align import AlignerSettings, align
from pivotmt.align.classes import MOST_CLASSES
from pivotmt.decode.coverage import check_distortion_limit
from pivotmt.lm import LMSettings
from pivotmt.phrases import STANDARD_SCORES, PhraseSettings
from pivotmt.settings import require
from pivotmt.tensors.ragged import Ragged
from pivotmt.text.tokenizer import TokenizerSettings
from pivotmt.text.vocabulary import Text


@dataclass(frozen=True)
class ModelSettings:
    distortion_limit: int
    class_lms: tuple[int, ...]
    bilingual_lms: tuple[int, ...]
    symbol_lm_order: int
    table_weights: tuple[float, ...]
    word_weight: float
    phrase_weight: float
    distortion_weight: float
    reordering_weight: float
    lm_weight: float
    symbol_lm_weight: float

    def __post_init__(self) -> None:
        check_distortion_limit(self.distortion_limit)
        for name, fewest in ("class_lms", 1), ("bilingual_lms", 0):
            valid = all(fewest <= classes <= MOST_CLASSES for classes in getattr(self, name))
            require(valid, f"model.{name}", getattr(self, name), f"numbers from {fewest} to {MOST_CLASSES}")
        require(1 <= self.symbol_lm_order <= 6, "model.symbol_lm_order", self.symbol_lm_order, "from 1 to 6")
        size = len(STANDARD_SCORES)
        require(len(self.table_weights) == size, "model.table_weights", self.table_weights, f"{size} numbers")


@dataclass(frozen=True)
class TrainingSettings:
    tokenizer: TokenizerSettings
    aligner: AlignerSettings
    lm: LMSettings
    phrases: PhraseSettings
    model: ModelSettings

    def links(self, source: Text, target: Text) -> Ragged:
        return align(source, target, dataclasses.replace(self.aligner, threshold=self.phrases.link_threshold))
