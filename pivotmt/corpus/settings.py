"""How corpora are read and filtered. The defaults and their meanings are in conf/corpus/ and conf/filters/."""

import re
from dataclasses import dataclass
from typing import Literal

from pivotmt.settings import require

TextFormat = Literal["auto", "lines", "sentences", "documents", "keyed"]


@dataclass(frozen=True)
class CorpusSettings:
    format: TextFormat
    columns: tuple[str, ...]
    opus_api: str
    opus_cache: str | None

    def __post_init__(self) -> None:
        require(len(self.columns) in (0, 2), "corpus.columns", self.columns, "the source's column and the target's")


@dataclass(frozen=True)
class FilterSettings:
    beads: tuple[str, ...]
    min_confidence: float
    min_tokens: int
    max_tokens: int | None
    min_ratio: float
    ratio_from_tokens: int
    copies_from_words: int | None
    duplicates: bool
    mismatches: float

    def __post_init__(self) -> None:
        is_types = all(re.fullmatch(r"[1-9]-[1-9]", bead) for bead in self.beads)
        require(is_types, "filters.beads", self.beads, "a list of types such as [1-1,1-2]")
        for name in ("min_confidence", "min_ratio", "mismatches"):
            require(0 <= getattr(self, name) <= 1, f"filters.{name}", getattr(self, name), "from 0 to 1")
        for name in ("min_tokens", "max_tokens", "ratio_from_tokens", "copies_from_words"):
            value = getattr(self, name)
            require(value is None or value >= 1, f"filters.{name}", value, "at least 1")
