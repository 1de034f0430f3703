"""Fallback for each phrase: the default path's options, and the next path's where those are missing or weak."""

from dataclasses import dataclass

from pivotmt.settings import require
from pivotmt.strategies.joining.table_builder import TableBuilder
from pivotmt.strategies.request import Request
from pivotmt.systems.phrase.pair import PhraseBased


@dataclass(frozen=True)
class PhraseFallbackSettings:
    threshold: float

    def __post_init__(self) -> None:
        require(0 < self.threshold <= 1, "strategy.threshold", self.threshold, "a probability above 0")


def build(request: Request) -> PhraseBased:
    settings, builder = request.settings(PhraseFallbackSettings), TableBuilder(request)
    builder.add_triangulated()
    builder.add_real_pairs()
    return builder.system(good_enough=settings.threshold)
