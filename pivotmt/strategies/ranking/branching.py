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
from pivotmt.systems.candidates import Candidates, candidates_of, without_failed
from pivotmt.tensors.segments import take
from pivotmt.translator.contract import Capability, Query, Translator
from pivotmt.translator.segments import Segment

PIVOT = "Pivot."  # before the name of an earlier hop's feature, once for each hop that follows it
UNKNOWN_WORD_COST = 3.0


def softened(found: Candidates) -> Tensor:
    """[H] the scores with a small cost for an unknown word. The decoder's would drown every other difference."""
    if UNKNOWN_WORDS not in found.features:
        return found.scores
    return found.scores - found.features[UNKNOWN_WORDS][:, 0] * (1 + UNKNOWN_WORD_COST / UNKNOWN_WORD_SCORE)


def is_neural(model: Translator) -> bool:
    """Whether it has a pretrained network, whose search is dear and whose scores are unlike a decoder's."""
    return any(leaf.can(Capability.SCORE) for leaf in model.leaves)


@stored("branching")
@dataclass(frozen=True, eq=False)
class Branching:
    pivots: int  # texts carried from each hop to the next
    beam: str  # the widest search for each of them
    neural_pivots: int = 1  # no more than these go into a neural leg
    neural_beam: int = 1  # its translations of each
    scored: int = 1  # of each other system's candidates, by a neural last leg

    def lists(self, route: Translator, segments: Sequence[Segment], n: int, query: Query) -> Candidates:
        """About `n` candidates a line, with every hop's features and the mean of their softened scores.

        A text that several pivots lead to is listed once for each.
        """
        legs = route.legs if isinstance(route, Cascade) else [route]
        counts = [min(self.pivots, self.neural_pivots) if is_neural(leg) else self.pivots for leg in legs[1:]]
        first = counts[0] if counts else n
        if is_neural(legs[0]):
            first = min(first, self.neural_pivots * self.neural_beam)
        found = candidates_of(legs[0], segments, first, query)
        found = dataclasses.replace(found, scores=softened(found))
        for leg, count in zip(legs[1:], counts, strict=True):
            pivots, each = without_failed([found])[0].distinct().best(count), math.ceil(n / count)
            each = min(each, self.neural_beam) if is_neural(leg) else each
            found, parent = follow(segments, pivots, leg, each, self._narrowed(query))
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
