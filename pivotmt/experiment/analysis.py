"""The stage that follows the test set's words through every system that has one table for each hop."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any, cast

from pivotmt.experiment import words
from pivotmt.experiment.building import System
from pivotmt.experiment.cache import Cache
from pivotmt.experiment.data import Bitext
from pivotmt.experiment.testing import Tested
from pivotmt.experiment.tracing import Traces, trace
from pivotmt.strategies.cascade import Cascade
from pivotmt.systems.phrase_based import PhraseBased


def _legs(system: System) -> list[PhraseBased]:
    model = system.reopen()
    return cast(list[PhraseBased], list(model.legs) if isinstance(model, Cascade) else [model])


class WordAnalysis:
    def __init__(self, systems: Mapping[str, System], tested: Mapping[str, Tested], test: Bitext) -> None:
        """`systems` go from the source to the target."""
        self.systems, self.tested, self.test = systems, tested, test
        self.paths = [name for name, system in systems.items() if system.facts["kind"] == "cascade"]
        self._traces: dict[str, Traces] = {}

    def traces(self, name: str) -> Traces:
        if name not in self._traces:
            tables = [leg.model.table for leg in _legs(self.systems[name])]
            self._traces[name] = trace(tables, self.tested[name].translations)
        return self._traces[name]

    @cached_property
    def yardsticks(self) -> tuple[words.Frequencies, words.Frequencies, Sequence[set[str]]]:
        """The same for every system: the frequencies of source and of target words, and each reference's words."""
        routes = [_legs(self.systems[name]) for name in self.paths or self.systems]
        firsts, lasts = ({(legs[end].source, legs[end].target): legs[end] for legs in routes} for end in (0, -1))
        source = words.Frequencies(leg.corpus.source for leg in firsts.values() if leg.corpus)
        target = words.Frequencies(leg.corpus.target for leg in lasts.values() if leg.corpus)
        last, references = routes[0][-1], self.test.target.lines if self.test.target else []
        return source, target, list(map(set, last.processing.target.encode(references, last.device).tokens()))

    def of(self, name: str) -> dict[str, Any]:
        source, target, references = self.yardsticks
        others = {other: self.traces(other) for other in self.paths if other != name and name in self.paths}
        covered = words.coverage(_legs(self.systems[name]), self.test.source.lines, self.tested[name].translations)
        return (
            {"coverage": covered}
            | words.losses(self.traces(name), others, references)
            | words.generalised(self.traces(name), source, target, references)
        )

    def of_all(self, cache: Cache) -> dict[str, dict[str, Any]]:
        shared = {name: self.tested[name].key for name in self.paths}, self.paths, self.test.contents

        def cached(name: str) -> dict[str, Any]:
            return cache.value("words", (self.tested[name].key, shared), lambda: self.of(name)).value

        traceable = [name for name, each in self.systems.items() if isinstance(each.model, Cascade | PhraseBased)]
        return {name: cached(name) for name in traceable}
