"""The aligner's settings. Their defaults and meanings are in conf/aligner/."""

from dataclasses import dataclass
from typing import Literal

from pivotmt.settings import require
from pivotmt.storage import stored

ModelName = Literal["ibm1", "ibm2", "hmm", "ibm3", "ibm4", "ibm5"]
Symmetrization = Literal[
    "posterior",
    "forward",
    "reverse",
    "intersection",
    "union",
    "grow",
    "grow-diag",
    "grow-diag-final",
    "grow-diag-final-and",
]


@stored("aligner-settings")
@dataclass(frozen=True)
class AlignerSettings:
    schedule: tuple[ModelName, ...]
    agreement: bool
    warm_up: int
    leave_one_out: bool
    symmetrize: Symmetrization
    threshold: float
    prefix: int
    whole_word_count: int
    spelling: float
    smoothing: float
    null_probability: float
    tension: float
    insertion: float
    least_posterior: float
    most_origins: int
    classes: int
    max_length: int

    def __post_init__(self) -> None:
        require(len(self.schedule) > 0, "aligner.schedule", self.schedule, "a list of one model or more")
        require(self.warm_up >= 1, "aligner.warm_up", self.warm_up, "1 or more")
        for name in ("threshold", "null_probability", "insertion"):
            require(0 < getattr(self, name) < 1, f"aligner.{name}", getattr(self, name), "between 0 and 1")
        for name in ("prefix", "whole_word_count"):
            require(getattr(self, name) >= 0, f"aligner.{name}", getattr(self, name), "0 or more")
        for name in ("spelling", "tension"):
            require(0 <= getattr(self, name) <= 50, f"aligner.{name}", getattr(self, name), "from 0 to 50")
        require(self.smoothing >= 1e-3, "aligner.smoothing", self.smoothing, "0.001 or more")
        require(0 <= self.least_posterior <= 1, "aligner.least_posterior", self.least_posterior, "from 0 to 1")
        require(self.most_origins >= 1, "aligner.most_origins", self.most_origins, "1 or more")
        require(1 <= self.classes <= 200, "aligner.classes", self.classes, "from 1 to 200")
        require(1 <= self.max_length <= 1000, "aligner.max_length", self.max_length, "from 1 to 1000")
