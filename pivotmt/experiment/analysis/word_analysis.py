"""The stage that follows the test set's words through every system that has one table for each hop."""

from collections.abc import Mapping
from functools import cached_property
from typing import Any, cast

from pivotmt.experiment.analysis import generality as terms
from pivotmt.experiment.analysis import losses as words
from pivotmt.experiment.analysis.tracing import Traces, is_word, trace
from pivotmt.experiment.building import System
from pivotmt.experiment.cache import Cache
from pivotmt.experiment.data.texts import Bitext
from pivotmt.experiment.scoring.testing import Tested
from pivotmt.strategies.cascade import Cascade
from pivotmt.systems.phrase.pair import PhraseBased
from pivotmt.text.vocabulary import SPECIAL_WORDS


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
    def references(self) -> list[set[str]]:
        last, lines = _legs(next(iter(self.systems.values())))[-1], self.test.target.lines if self.test.target else []
        return list(map(set, last.processing.target.encode(lines, last.device).tokens()))

    @cached_property
    def yardstick(self) -> tuple[terms.Terms, terms.Frequencies]:
        """The same for every system: the specific terms, and the frequencies of target words."""
        routes = [_legs(self.systems[name]) for name in self.paths or self.systems]
        firsts, lasts = ({(legs[end].source, legs[end].target): legs[end] for legs in routes} for end in (0, -1))
        source = terms.Frequencies(leg.corpus.source for leg in firsts.values() if leg.corpus)
        target = terms.Frequencies(leg.corpus.target for leg in lasts.values() if leg.corpus)
        text = routes[0][0].processing.source.encode(self.test.source.lines, routes[0][0].device)
        rare = [word for word in text.vocabulary.words[len(SPECIAL_WORDS) :] if is_word(word) and source.is_rare(word)]
        ties = terms.ties_along([[leg.model.table for leg in legs] for legs in routes], rare)
        return terms.specific_terms(text.tokens(), self.references, ties, target), target

    def of(self, name: str) -> dict[str, Any]:
        others = {other: self.traces(other) for other in self.paths if other != name and name in self.paths}
        covered = words.coverage(_legs(self.systems[name]), self.test.source.lines, self.tested[name].translations)
        facts = {"coverage": covered} | words.losses(self.traces(name), others, self.references)
        if self.references:
            facts |= terms.generalised(self.traces(name), *self.yardstick, self.references)
        return facts

    def of_all(self, cache: Cache) -> dict[str, dict[str, Any]]:
        if any(leg.kind == "factored" for system in self.systems.values() for leg in system.model.leaves):
            return {}  # their options are made for each input, so there is no one table to follow words through
        shared = {name: self.tested[name].key for name in self.paths}, self.paths, self.test.contents

        def cached(name: str) -> dict[str, Any]:
            return cache.value("words", (self.tested[name].key, shared), lambda: self.of(name)).value

        traceable = [name for name, each in self.systems.items() if isinstance(each.model, Cascade | PhraseBased)]
        return {name: cached(name) for name in traceable}
