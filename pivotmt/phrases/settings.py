"""The settings of conf/phrases/."""

from dataclasses import dataclass, replace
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
    prune_from: int | None
    prune_count: int
    prune_words: int
    lexical_fallback: int

    def __post_init__(self) -> None:
        require(0 < self.link_threshold < 1, "phrases.link_threshold", self.link_threshold, "between 0 and 1")
        require(1 <= self.longest <= LONGEST_PHRASE, "phrases.longest", self.longest, f"from 1 to {LONGEST_PHRASE}")
        names = ["none", *REORDERING_MODELS]
        require(self.reordering in names, "phrases.reordering", self.reordering, "one of " + ", ".join(names))
        require(self.reordering_smoothing > 0, "phrases.reordering_smoothing", self.reordering_smoothing, "above 0")
        require(self.keep is None or self.keep > 0, "phrases.keep", self.keep, "at least 1, or null")
        require((self.prune_from or 0) >= 0, "phrases.prune_from", self.prune_from, "at least 0, or null")
        require(self.prune_count >= 1, "phrases.prune_count", self.prune_count, "at least 1")
        require(self.prune_words >= 3, "phrases.prune_words", self.prune_words, "at least 3")
        require(self.lexical_fallback >= 0, "phrases.lexical_fallback", self.lexical_fallback, "at least 0")

    def prunes(self, source_tokens: int) -> bool:
        return self.prune_from is not None and source_tokens >= self.prune_from

    def for_copies(self, copies: int) -> "PhraseSettings":
        """The settings that prune so many copies of a corpus as these prune the corpus."""
        prune_from = self.prune_from and self.prune_from * copies
        return replace(self, prune_from=prune_from, prune_count=self.prune_count * copies)

    @property
    def reordering_model(self) -> ReorderingModel | None:
        return REORDERING_MODELS.get(self.reordering)
