"""The settings of conf/phrases/."""

from dataclasses import dataclass
from typing import Literal

from pivotmt.phrases.reordering import REORDERING_MODELS, ReorderingModel
from pivotmt.phrases.table import LONGEST_PHRASE
from pivotmt.settings import require


@dataclass(frozen=True)
class PhraseSettings:
    link_threshold: float
    longest: int
    smoothing: Literal["kneser-ney", "none"]
    reordering: str
    reordering_smoothing: float
    keep: int | None
    prune: tuple[int, ...]
    prune_from: int
    lexical_fallback: int

    def __post_init__(self) -> None:
        require(0 < self.link_threshold < 1, "phrases.link_threshold", self.link_threshold, "between 0 and 1")
        require(1 <= self.longest <= LONGEST_PHRASE, "phrases.longest", self.longest, f"from 1 to {LONGEST_PHRASE}")
        names = ["none", *REORDERING_MODELS]
        require(self.reordering in names, "phrases.reordering", self.reordering, "one of " + ", ".join(names))
        require(self.reordering_smoothing > 0, "phrases.reordering_smoothing", self.reordering_smoothing, "above 0")
        require(self.keep is None or self.keep > 0, "phrases.keep", self.keep, "at least 1, or null")
        require(all(count >= 0 for count in self.prune), "phrases.prune", self.prune, "counts of at least 0")
        require(self.prune_from >= 0, "phrases.prune_from", self.prune_from, "at least 0")
        require(self.lexical_fallback >= 0, "phrases.lexical_fallback", self.lexical_fallback, "at least 0")

    def pruned_counts(self, tokens: int) -> list[int]:
        """By source length from 0, the highest count of a pair that is dropped from a corpus of this size."""
        counts = self.prune if self.prune and tokens >= self.prune_from else (0,)
        return [0, *counts, *counts[-1:] * self.longest]

    @property
    def reordering_model(self) -> ReorderingModel | None:
        return REORDERING_MODELS.get(self.reordering)
