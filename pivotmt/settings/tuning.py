"""The tuner's settings; conf/tuner explains them."""

from dataclasses import dataclass, replace
from typing import Literal

from pivotmt.settings import require
from pivotmt.settings.beam import Beam

METRIC_NAMES = {"bleu": "BLEU", "chrf": "chrF", "chrf++": "chrF++"}


@dataclass(frozen=True)
class TunerSettings:
    method: Literal["expected-bleu", "mert"]
    metric: Literal["bleu", "chrf", "chrf++"]
    rounds: int
    patience: int
    settled: float
    nbest: int
    beam: str
    marked_words: int
    sharpness: float
    restraint: float
    random_directions: int
    largest_step: float

    def __post_init__(self) -> None:
        for name in ("rounds", "patience", "nbest", "sharpness", "restraint", "largest_step"):
            require(getattr(self, name) > 0, f"tuner.{name}", getattr(self, name), "above 0")
        for name in ("settled", "marked_words", "random_directions"):
            require(getattr(self, name) >= 0, f"tuner.{name}", getattr(self, name), "at least 0")

    @property
    def search(self) -> Beam:
        """Its beam, without memory: a line that is only recalled says nothing of the weights."""
        return replace(Beam.of(self.beam), memory=False)

    @property
    def metric_name(self) -> str:
        return METRIC_NAMES[self.metric]


@dataclass(frozen=True)
class TuningSettings:
    tuner: TunerSettings
    seed: int
