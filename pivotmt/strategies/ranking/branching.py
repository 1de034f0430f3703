"""A cascade that carries an n-best list, rather than one text, from each hop to the next."""

import dataclasses
import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from torch import Tensor

from pivotmt.decode.log_linear import UNKNOWN_WORD_SCORE, UNKNOWN_WORDS
from pivotmt.settings.beam import Beam
from pivotmt.storage import stored
from pivotmt.strategies.cascade import Cascade, follow
from pivotmt.systems.candidates import Candidates, candidates_of
from pivotmt.tensors.segments import take
from pivotmt.translator.contract import Query, Translator
from pivotmt.translator.segments import Segment

PIVOT = "Pivot."  # before the name of an earlier hop's feature, once for each hop that follows it
UNKNOWN_WORD_COST = 3.0


def softened(found: Candidates) -> Tensor:
    """[H] the scores with a small cost for an unknown word. The decoder's would drown every other difference."""
    if UNKNOWN_WORDS not in found.features:
        return found.scores
    return found.scores - found.features[UNKNOWN_WORDS][:, 0] * (1 + UNKNOWN_WORD_COST / UNKNOWN_WORD_SCORE)


@stored("branching")
@dataclass(frozen=True, eq=False)
class Branching:
    pivots: int  # texts carried from each hop to the next
    beam: str  # the widest search for each of them

    def lists(self, route: Translator, segments: Sequence[Segment], n: int, query: Query) -> Candidates:
        """About `n` candidates a line, with every hop's features and the mean of their softened scores.

        A text that several pivots lead to is listed once for each.
        """
        legs = route.legs if isinstance(route, Cascade) else [route]
        found = candidates_of(legs[0], segments, n if len(legs) == 1 else self.pivots, query)
        found = dataclasses.replace(found, scores=softened(found))
        for leg in legs[1:]:
            pivots = found.distinct().best(self.pivots)
            found, parent = follow(segments, pivots, leg, math.ceil(n / self.pivots), self._narrowed(query))
            earlier = {PIVOT + name: take(values, parent) for name, values in pivots.features.items()}
            scores = softened(found) + take(pivots.scores, parent)
            found = dataclasses.replace(found, scores=scores, features=earlier | found.features)
        return dataclasses.replace(found, scores=found.scores / len(legs))

    def _narrowed(self, query: Query) -> Query:
        if self.pivots == 1:
            return query
        widest = Beam.of(self.beam)
        limits = ("edges", "candidates")
        narrow: dict[str, Any] = {name: min(getattr(query.beam, name), getattr(widest, name)) for name in limits}
        return dataclasses.replace(query, beam=dataclasses.replace(query.beam, **narrow))
