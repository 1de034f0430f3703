"""The stage that follows the test set's words through every system that has one table for each hop."""

import functools
from collections.abc import Mapping
from typing import Any

from pivotmt.experiment.analysis.generality import Frequencies, SpecificTerms, generalised, specific_terms, ties_along
from pivotmt.experiment.analysis.losses import coverage, losses
from pivotmt.experiment.analysis.tracing import Traces, is_word, trace
from pivotmt.experiment.building import System
from pivotmt.experiment.cache import Cache, Finished
from pivotmt.experiment.data.texts import Bitext
from pivotmt.systems.phrase.pair import PhraseBased, pair_of
from pivotmt.text.vocabulary import SPECIAL_WORDS
from pivotmt.translator.contract import Capability, Translator
from pivotmt.translator.results import Translation


def _has_one_table_a_hop(model: Translator) -> bool:
    return all(leg.can(Capability.TABLE) for leg in (model.parts if model.kind == "cascade" else [model]))


def _legs(system: System) -> list[PhraseBased]:
    return list(map(pair_of, system.reopen().leaves))


class WordAnalysis:
    """The words of one test set, in the systems that translated it from the source to the target."""

    def __init__(
        self, systems: Mapping[str, System], tested: Mapping[str, Finished[list[Translation]]], test: Bitext
    ) -> None:
        self.systems = {name: systems[name] for name in tested if _has_one_table_a_hop(systems[name].model)}
        self.paths = [name for name, system in self.systems.items() if system.outcome.kind == "cascade"]
        self.tested, self.test = tested, test
        self.traces = functools.cache(self._traces)

    def _traces(self, name: str) -> Traces:
        return trace(self.systems[name].model.leaves, self.test.source.lines, self.tested[name].value)

    @functools.cached_property
    def references(self) -> list[set[str]]:
        last, lines = _legs(next(iter(self.systems.values())))[-1], self.test.target.lines if self.test.target else []
        return list(map(set, last.processing.target.encode(lines, last.device).tokens()))

    @functools.cached_property
    def yardstick(self) -> tuple[SpecificTerms, Frequencies]:
        """The specific terms and the frequencies of target words, which are the same for every system."""
        routes = [_legs(self.systems[name]) for name in self.paths or self.systems]
        firsts, lasts = ({(legs[end].source, legs[end].target): legs[end] for legs in routes} for end in (0, -1))
        source = Frequencies(leg.corpus.source for leg in firsts.values() if leg.corpus)
        target = Frequencies(leg.corpus.target for leg in lasts.values() if leg.corpus)
        text = routes[0][0].processing.source.encode(self.test.source.lines, routes[0][0].device)
        rare = [word for word in text.vocabulary.words[len(SPECIAL_WORDS) :] if is_word(word) and source.is_rare(word)]
        ties = ties_along([[leg.model.table for leg in legs] for legs in routes], rare)
        return specific_terms(text.tokens(), self.references, ties, target), target

    def _words(self, name: str) -> dict[str, Any]:
        others = {other: self.traces(other) for other in self.paths if other != name and name in self.paths}
        covered = coverage(_legs(self.systems[name]), self.test.source.lines, self.tested[name].value)
        words = {"coverage": covered} | losses(self.traces(name), others, self.references)
        return words | (generalised(self.traces(name), *self.yardstick, self.references) if self.references else {})

    def add_words(self, cache: Cache) -> None:
        shared = [(name, self.tested[name].key) for name in self.paths], self.test.contents
        for name, system in self.systems.items():
            inputs = self.tested[name].key, shared
            system.outcome.words = cache.value("words", inputs, functools.partial(self._words, name)).value
