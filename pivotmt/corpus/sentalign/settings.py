"""The sentence aligner's settings. Their defaults and meanings are in conf/sentalign/."""

from dataclasses import dataclass

from pivotmt.settings import require


@dataclass(frozen=True)
class SentenceAlignerSettings:
    passes: int
    largest_bead: int
    band: int
    widest_band: int
    prefix: int
    word_weight: float
    lexicon_pairs: int

    def __post_init__(self) -> None:
        for name in ("passes", "band", "prefix", "lexicon_pairs"):
            require(getattr(self, name) >= 1, f"sentalign.{name}", getattr(self, name), "1 or more")
        require(2 <= self.largest_bead <= 7, "sentalign.largest_bead", self.largest_bead, "from 2 to 7")
        width = self.widest_band
        require(self.band <= width <= 1000, "sentalign.widest_band", width, "from sentalign.band to 1000")
        require(0 <= self.word_weight <= 10, "sentalign.word_weight", self.word_weight, "from 0 to 10")

    @property
    def shapes(self) -> list[tuple[int, int]]:
        """The numbers of source and target sentences in the beads that have text on both sides."""
        return [(source, size - source) for size in range(2, self.largest_bead + 1) for source in range(1, size)]
