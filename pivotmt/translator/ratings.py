"""How far each token of a translation can be trusted, and how that carries through hops."""

import bisect
import enum
import itertools
from collections.abc import Callable, Sequence
from typing import NamedTuple, Protocol, TypeVar

from pivotmt.translator.segments import Link

NO_EVIDENCE = 0.5  # the confidence in what a leg writes, if it says nothing of its own
_SURER_HOP = 0.25  # an exponent. Hops fail on the same hard words, so the plain product would be too low


class Reason(enum.StrEnum):
    """Why a word deserves a look."""

    UNKNOWN = "not translated"
    GUESSED = "guessed from its spelling"
    RARE = "rare in the training text"
    NAME = "copied as a name"
    DISPUTED = "other paths disagree"
    UNSURE = "unsure"


class Rating(NamedTuple):
    """Some characters of a translation, and the chance that a person would write them too."""

    start: int
    end: int
    confidence: float
    reasons: tuple[Reason, ...] = ()


class _Placed(Protocol):
    @property
    def start(self) -> int: ...
    @property
    def end(self) -> int: ...


Span = TypeVar("Span", bound=_Placed)


def overlapping(spans: Sequence[Span]) -> Callable[[int, int], list[Span]]:
    """A look-up of the sorted spans that share a character with a range."""
    starts, reach = [span.start for span in spans], list(itertools.accumulate((span.end for span in spans), max))
    return lambda start, end: [
        span for span in spans[bisect.bisect(reach, start) : bisect.bisect_left(starts, end)] if span.end > start
    ]


def chained(first: float, second: float) -> float:
    """The confidence in two steps together. A sure step changes nothing."""
    return min(first, second) * max(first, second) ** _SURER_HOP


def weakest(ratings: Sequence[Rating], otherwise: float) -> tuple[float, tuple[Reason, ...]]:
    """The least confidence of some ratings, and all their reasons."""
    if len(ratings) == 1:  # as for most words
        return ratings[0][2:]
    reasons = dict.fromkeys(reason for rating in ratings for reason in rating.reasons)
    return min((rating.confidence for rating in ratings), default=otherwise), tuple(reasons)


def through_hop(
    first: Sequence[Rating], otherwise: float, second: Sequence[Rating], links: Sequence[Link]
) -> tuple[Rating, ...]:
    """The second hop's ratings, each lowered by those of the pivot words that its `links` lead to."""
    in_pivot, links_of, ratings = overlapping(first), overlapping(links), []
    for start, end, confidence, reasons in second:
        before = [rating for link in links_of(start, end) for rating in in_pivot(link.source_start, link.source_end)]
        earlier, inherited = weakest(before, otherwise)
        ratings.append(Rating(start, end, chained(earlier, confidence), tuple(dict.fromkeys(inherited + reasons))))
    return tuple(ratings)
