"""The width of the search."""

import functools
from dataclasses import dataclass, replace

from pivotmt.settings import group_settings, require

LARGEST_DISTORTION_LIMIT = 12


def check_distortion_limit(limit: int) -> None:
    expected = f"from 0 to {LARGEST_DISTORTION_LIMIT}"
    require(0 <= limit <= LARGEST_DISTORTION_LIMIT, "the distortion limit", limit, expected)


@dataclass(frozen=True)
class Beam:
    """How wide the search is; conf/decoder explains the fields."""

    edges: int
    candidates: int
    threshold: float
    table_scan: int
    table_limit: int
    rerank: int
    distortion_limit: int | None
    longest_piece: int
    guards: bool = True
    memory: bool = True
    unknown: str = "copy"
    longest_part: int = 60

    def __post_init__(self) -> None:
        for name in ("edges", "candidates", "threshold", "table_scan", "table_limit", "longest_piece", "longest_part"):
            require(getattr(self, name) > 0, f"decoder.{name}", getattr(self, name), "above 0")
        require(0 <= self.rerank <= 1000, "decoder.rerank", self.rerank, "from 0 to 1000")
        require(self.unknown in ("copy", "mark", "drop"), "decoder.unknown", self.unknown, "copy, mark or drop")
        if self.distortion_limit is not None:
            check_distortion_limit(self.distortion_limit)

    def distortion_limit_or(self, models_own: int) -> int:
        return models_own if self.distortion_limit is None else self.distortion_limit

    @staticmethod
    def of(preset: "str | Beam", unknown: str | None = None) -> "Beam":
        beam = preset if isinstance(preset, Beam) else _preset(str(preset or ""))
        return beam if unknown is None else replace(beam, unknown=unknown)


@functools.cache  # reading conf/ takes a tenth of a sentence's time
def _preset(name: str) -> Beam:
    return group_settings(Beam, "decoder", name)
