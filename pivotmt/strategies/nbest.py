"""N-best rescoring: lists are carried through every hop of every path, and ranked with the features of all hops."""

from dataclasses import dataclass

from pivotmt.storage import stored
from pivotmt.strategies.cascade import Cascade
from pivotmt.strategies.request import Request
from pivotmt.strategies.rescoring import SCORE, SCORE_IN_LIST, Features, ListSettings, Rescorer, Rivals

UNTUNED = {SCORE: [0.6], SCORE_IN_LIST: [1.4]}  # scores compare better within a path than across paths


@stored("nbest")
@dataclass(frozen=True, eq=False, repr=False)
class NBest(Rescorer):
    kind = "nbest"

    def features(self, rivals: Rivals) -> Features:
        """Each hop's own weights are in the score. The weights of its features correct them, alike for all paths."""
        return rivals.basic_features() | rivals.pooled.features


def build(request: Request) -> NBest:
    settings = request.settings(ListSettings)
    return NBest([Cascade(legs) for legs in request.routes], settings.branching, settings.size, UNTUNED).fitted(request)
