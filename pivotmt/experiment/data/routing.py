"""`pivots=auto`: the paths that a folder's corpora allow, and the choice among them."""

import functools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from pivotmt.errors import InputError
from pivotmt.experiment.data.arranging import rows_with_text
from pivotmt.experiment.data.texts import Data
from pivotmt.experiment.plan import Pair, Route, hops, pair_name
from pivotmt.settings import require

MOST_LISTED = 20


@dataclass(frozen=True)
class RoutingSettings:
    paths: int
    hops: int
    hop_penalty: float
    least_share: float

    def __post_init__(self) -> None:
        require(self.paths >= 1, "auto.paths", self.paths, "at least 1")
        require(2 <= self.hops <= 3, "auto.hops", self.hops, "2 or 3")
        require(self.hop_penalty >= 1, "auto.hop_penalty", self.hop_penalty, "at least 1")
        require(0 <= self.least_share <= 1, "auto.least_share", self.least_share, "from 0 to 1")


def _routes(start: Route, target: str, pairs: Sequence[Pair], most_hops: int) -> Iterator[Route]:
    for language in sorted({code for pair in pairs if start[-1] in pair for code in pair} - set(start)):
        if language == target:
            yield from [(*start, target)] if len(start) > 1 else []
        elif len(start) < most_hops:
            yield from _routes((*start, language), target, pairs, most_hops)


def _strength(sizes: Sequence[int], hop_penalty: float) -> float:
    """The harmonic mean of a path's legs, since it is little better than the smallest, less for a third hop."""
    return len(sizes) / sum(1 / size for size in sizes) / hop_penalty ** (len(sizes) - 2) if all(sizes) else 0.0


def _verdict(rank: int, strength: float, best: float, settings: RoutingSettings) -> tuple[bool, str]:
    if not strength:
        return False, "one of its legs has no pair with text on both sides"
    share = f"{strength / best:.0%} as strong as the best"
    if strength < settings.least_share * best:
        return False, f"only {share}, below auto.least_share"
    if rank >= settings.paths:
        return False, f"{share}, but auto.paths allows only {settings.paths}"
    return True, share if rank else "the strongest, and so the default path"


def find_paths(data: Data, ends: Pair, settings: RoutingSettings) -> list[dict[str, Any]]:
    """The paths, strongest first, each with whether it is chosen and why."""

    @functools.cache
    def size(pair: Pair) -> int:
        return sum(len(rows_with_text(corpus.sides)) for corpus in data.corpora(pair))

    sizes = {route: list(map(size, hops(route))) for route in _routes(ends[:1], ends[1], data.pairs, settings.hops)}
    strengths = {route: _strength(own, settings.hop_penalty) for route, own in sizes.items()}
    if not any(strengths.values()) and not data.corpora(ends):
        present = ", ".join(map(pair_name, data.pairs)) or "no files such as train.fr-en.fr"
        raise InputError(
            f"no path of up to {settings.hops} hops leads from {ends[0]} to {ends[1]} in {data.place}, which has "
            f"{present}; add a corpus that links them, or name the pivots"
        )
    paths, best = [], max(strengths.values(), default=0)
    for rank, route in enumerate(sorted(sizes, key=lambda route: -strengths[route])[: settings.paths + MOST_LISTED]):
        chosen, reason = _verdict(rank, strengths[route], best, settings)
        figures = {"path": list(route), "pairs": sizes[route], "strength": round(strengths[route])}
        paths.append(figures | {"chosen": chosen, "reason": reason})
    return paths


def in_words(path: dict[str, Any]) -> str:
    sizes = " and ".join(f"{size:,}" for size in path["pairs"])
    verb = "chose" if path["chosen"] else "passed over"
    return f"{verb} {' > '.join(path['path'])} (legs of {sizes} pairs): {path['reason']}"
