"""The languages of an experiment, and the paths and legs between them."""

import itertools
import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from pivotmt.errors import InputError

Pair = tuple[str, str]
Route = tuple[str, ...]  # the languages of a path, from the source to the target

# YAML reads the codes of Norwegian and a few others as truth values; it reads `nan` as text, but Hydra does not.
_MISREAD = {False: "no", True: "on"}
_READY = "ready"


def _language(value: Any, key: str) -> str:
    code = _MISREAD[value] if isinstance(value, bool) else str(value)
    if value is None or not re.fullmatch(r"\w[\w@+-]*", code):
        raise InputError(f"{key} must be a language code such as fr, zh-Hans or pt_BR, not {value!r}")
    return code


def as_list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [] if value is None else [value]


def pair_name(pair: Pair) -> str:
    return "-".join(pair)


def ready_name(pair: Pair) -> str:
    return "-".join([*pair, _READY])


def hops(route: Sequence[str]) -> list[Pair]:
    return list(itertools.pairwise(route))


@dataclass(frozen=True)
class Plan:
    source: str
    target: str
    routes: tuple[Route, ...]

    @classmethod
    def from_config(cls, config: Mapping[str, Any]) -> "Plan":
        source, target = _language(config["source"], "source"), _language(config["target"], "target")
        if source == target:
            raise InputError(f"source and target are both {source}; name two languages")
        pivots = [[_language(code, "a pivot") for code in as_list(entry)] for entry in as_list(config["pivots"])]
        routes = tuple(dict.fromkeys((source, *codes, target) for codes in pivots if codes))
        for route in routes:
            if len(set(route)) < len(route):
                raise InputError(f"the path {' > '.join(route)} meets a language twice; change pivots")
        return cls(source, target, routes)

    @property
    def ends(self) -> Pair:
        return self.source, self.target

    @property
    def legs(self) -> list[Pair]:
        return list(dict.fromkeys(pair for route in self.routes for pair in hops(route)))

    def paths(self, trained: Collection[Pair], ready: Collection[Pair]) -> dict[str, list[str]]:
        """The names of each cascade's legs: for a route, first with every ready leg, then with every trained one."""
        paths = {}
        for route in self.routes:
            name, pairs = "-".join(["cascade", *route[1:-1]]), hops(route)
            with_ready = [ready_name(pair) if pair in ready else pair_name(pair) for pair in pairs]
            with_trained = [pair_name(pair) if pair in trained else ready_name(pair) for pair in pairs]
            if any(pair in ready for pair in pairs):
                paths[f"{name}-{_READY}"] = with_ready
            if with_trained not in paths.values():
                paths[name] = with_trained
        return paths
