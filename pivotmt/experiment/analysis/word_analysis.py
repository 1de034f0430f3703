"""The stage that follows the test set's words through every system that has one table or network for each hop."""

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


def _is_traceable(model: Translator) -> bool:
    legs = model.parts if model.kind == "cascade" else [model]
    return all(leg.can(Capability.TABLE) or leg.kind == "neural" for leg in legs)


def _has_tables(system: System) -> bool:
    return all(leg.can(Capability.TABLE) for leg in system.model.leaves)


def _legs(system: System) -> list[PhraseBased]:
    return list(map(pair_of, system.reopen().leaves))


class WordAnalysis:
    """The words of one test set, in the systems that translated it from the source to the target."""

    def __init__(
        self, systems: Mapping[str, System], tested: Mapping[str, Finished[list[Translation]]], test: Bitext
    ) -> None:
        self.systems = {name: systems[name] for name in tested if _is_traceable(systems[name].model)}
        self.paths = [name for name, system in self.systems.items() if system.outcome.kind == "cascade"]
        tabled = [name for name, system in self.systems.items() if _has_tables(system)]
        self.tabled = [name for name in self.paths if name in tabled] or tabled  # only they can show specific terms
        self.tested, self.test = tested, test
        self.traces = functools.cache(self._traces)

    def _traces(self, name: str) -> Traces:
        return trace(self.systems[name].model.leaves, self.test.source.lines, self.tested[name].value)

    @functools.cached_property
    def references(self) -> list[set[str]]:
        model = self.systems[next(iter(self.tabled or self.systems))].model
        lines = self.test.target.lines if self.test.target else []
        return list(map(set, model.writes.tokenizer.encode(lines, model.device).tokens()))

    @functools.cached_property
    def yardstick(self) -> tuple[SpecificTerms, Frequencies]:
        """The specific terms and the frequencies of target words, which are the same for every system."""
        routes = [_legs(self.systems[name]) for name in self.tabled]
        firsts, lasts = ({(legs[end].source, legs[end].target): legs[end] for legs in routes} for end in (0, -1))
        source = Frequencies(leg.corpus.source for leg in firsts.values() if leg.corpus)
        target = Frequencies(leg.corpus.target for leg in lasts.values() if leg.corpus)
        text = routes[0][0].processing.source.encode(self.test.source.lines, routes[0][0].device)
        rare = [word for word in text.vocabulary.words[len(SPECIAL_WORDS) :] if is_word(word) and source.is_rare(word)]
        ties = ties_along([[leg.model.table for leg in legs] for legs in routes], rare)
        return specific_terms(text.tokens(), self.references, ties, target), target

    def _words(self, name: str) -> dict[str, Any]:
        others = {other: self.traces(other) for other in self.paths if other != name and name in self.paths}
        covered = coverage(self.systems[name].reopen().leaves, self.test.source.lines, self.tested[name].value)
        words = {"coverage": covered} | losses(self.traces(name), others, self.references)
        if self.references and self.tabled:
            words |= generalised(self.traces(name), *self.yardstick, self.references)
        return words

    def add_words(self, cache: Cache) -> None:
        shared = [(name, self.tested[name].key) for name in self.paths], self.test.contents
        for name, system in self.systems.items():
            inputs = self.tested[name].key, shared
            system.outcome.words = cache.value("words", inputs, functools.partial(self._words, name)).value
