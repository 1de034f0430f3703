"""The tuner's settings; conf/tuner explains them."""

from dataclasses import dataclass
from typing import Literal

from pivotmt.settings import require


@dataclass(frozen=True)
class TunerSettings:
    method: Literal["expected-bleu", "mert"]
    rounds: int
    patience: int
    nbest: int
    beam: str
    sharpness: float
    restraint: float
    random_directions: int
    largest_step: float

    def __post_init__(self) -> None:
        for name in ("rounds", "patience", "nbest", "sharpness", "restraint", "largest_step"):
            require(getattr(self, name) > 0, f"tuner.{name}", getattr(self, name), "above 0")
        require(self.random_directions >= 0, "tuner.random_directions", self.random_directions, "at least 0")
