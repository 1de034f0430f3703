"""A draft's confidence, from the probabilities that the network gives its subwords."""

import dataclasses
import math
from collections.abc import Sequence

from pivotmt.systems.pretrained.attention import membership, units
from pivotmt.translator.links import Range
from pivotmt.translator.ratings import Rating
from pivotmt.translator.results import Translation

# Logistic curves, as (slope, bias), fitted for t5-small on Europarl's English-German dev set. A network is far surer of
# its words than a person's translation bears out.
_WORD_CURVE = (3.1, -1.8)  # from a word's probability to the chance that a person writes it too
_LINE_CURVE = (4.7, -3.2)  # from the mean probability of the words to the line's chrF, over 100


def rated(draft: Translation, places: Sequence[Range], log_probabilities: Sequence[float]) -> Translation:
    """The draft with a rating for each word, given those of its subwords. The end mark comes last."""
    if not (words := units(draft.text)) or len(places) < 2:
        return draft
    sums = membership(words, [max(start, end - 1) for start, end in places[:-1]]) @ log_probabilities[:-1]
    chances = list(map(math.exp, sums))
    ratings = tuple(Rating(*word, _along(_WORD_CURVE, own)) for word, own in zip(words, chances, strict=True))
    return dataclasses.replace(draft, ratings=ratings, confidence=_along(_LINE_CURVE, sum(chances) / len(chances)))


def _along(curve: tuple[float, float], value: float) -> float:
    return 1 / (1 + math.exp(-curve[0] * value - curve[1]))
