"""N-best rescoring: lists are carried through every hop of every path, and ranked with the features of all hops."""

from dataclasses import dataclass

from pivotmt.decode.log_linear import MARKED_WORDS, UNKNOWN_WORDS
from pivotmt.storage import stored
from pivotmt.strategies.cascade import Cascade
from pivotmt.strategies.ranking.rescoring import (
    SCORE,
    SCORE_IN_LIST,
    Features,
    ListSettings,
    Rescorer,
    Rivals,
    starting_weights,
)
from pivotmt.strategies.request import Request

UNTUNED = {SCORE: [0.6], SCORE_IN_LIST: [1.4]}  # scores compare better within a path than across paths


@stored("nbest")
@dataclass(frozen=True, eq=False, repr=False)
class NBest(Rescorer):
    kind = "nbest"

    def features(self, rivals: Rivals) -> Features:
        """The basic features and every hop's, whose weights correct the hops' own in the score, alike for all paths."""
        # The last decoder's penalty for unknown words is no part of this model's score; a count stands in for it.
        # Marked words differ from leg to leg, so paths cannot share their weights.
        features = rivals.pooled.features.items()
        hops = {name: values for name, values in features if name != UNKNOWN_WORDS and not name.endswith(MARKED_WORDS)}
        return hops | rivals.basic_features()


def build(request: Request) -> NBest:
    settings = request.settings(ListSettings)
    systems = [Cascade(legs) for legs in request.routes]
    return NBest(systems, settings.branching, settings.size, starting_weights(UNTUNED, systems)).fitted(request)
