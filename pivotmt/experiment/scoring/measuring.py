"""Every system of a run on the test set: its translation, and the facts that explain it."""

import logging
from collections.abc import Mapping, Sequence
from typing import Any

from pivotmt.experiment.analysis.word_analysis import WordAnalysis
from pivotmt.experiment.building import System
from pivotmt.experiment.cache import Cache, digest
from pivotmt.experiment.data.texts import Data
from pivotmt.experiment.scoring.comparison import paths_of
from pivotmt.experiment.scoring.outcome import Outcome
from pivotmt.experiment.scoring.testing import Tested, translate_test
from pivotmt.settings.beam import Beam
from pivotmt.strategies.fallback import Fallback
from pivotmt.systems.phrase.pair import PhraseBased

logger = logging.getLogger(__name__)


def _choices(tested: Tested, paths: Mapping[str, dict[str, Any]], inputs: Sequence[str]) -> dict[str, Any]:
    """The path that each sentence took, as its place in `counts`; None if it came from no single path."""
    routes = [tuple(facts.get("path", (facts["source"], facts["target"]))) for facts in paths.values()]
    # An input of one table has no pivot either, and cannot be told from the direct system.
    telling = [route for route in routes if len(route) > 2 or set(inputs) <= set(paths)]
    by_line = [routes.index(each.path) if each.path in telling else None for each in tested.translations]
    return {"counts": {name: by_line.count(number) for number, name in enumerate(paths)}, "by_line": by_line}


def _rerouting(tested: Tested, paths: Mapping[str, dict[str, Any]]) -> dict[str, Any]:
    rerouted = sum(translation.rerouted for translation in tested.translations)
    every_path = round(sum(facts["seconds"] for facts in paths.values()), 3)
    return {
        "rerouted": rerouted,
        "share": rerouted / len(tested.translations),
        "seconds_of_all_paths": every_path,
        "seconds_saved": round(every_path - tested.seconds, 3),
    }


def _explain(
    systems: Mapping[str, System], tested: Mapping[str, Tested], outcomes: Mapping[str, Outcome], cache: Cache
) -> None:
    whole = {name: systems[name] for name in tested}
    test = outcomes[next(iter(whole))].test
    assert test
    for name, words in WordAnalysis(whole, tested, test).of_all(cache).items():
        outcomes[name].facts["words"] = words
    paths = {name: outcomes[name].facts for name in paths_of({name: each.facts for name, each in whole.items()})}
    for name, system in whole.items():
        if system.facts["kind"] == "strategy" and not isinstance(system.model, PhraseBased):
            outcomes[name].facts["choices"] = _choices(tested[name], paths, system.facts.get("inputs", []))
        if isinstance(system.model, Fallback):
            outcomes[name].facts["fallback"] = _rerouting(tested[name], paths)


def measure(
    systems: Mapping[str, System], legs: Sequence[System], data: Data, beam: Beam, lowercase: bool, cache: Cache
) -> dict[str, Outcome]:
    outcomes, whole = {}, {}
    for name, system in systems.items():
        source, target = system.model.source, system.model.target
        facts = {"source": source, "target": target, **system.facts, "seconds": 0.0, "test_lines": 0}
        outcome = outcomes[name] = Outcome(facts, data.test((source, target)), [])
        if outcome.test is None:
            continue
        logger.info("%s: testing", name)
        tested = translate_test(system, legs, outcome.test.source.lines, beam, cache)
        outcome.lines = [translation.text for translation in tested.translations]
        outcome.facts |= {
            "seconds": tested.seconds,
            "test_lines": len(outcome.lines),
            "lines_with_unknown_words": sum(bool(translation.unknown) for translation in tested.translations),
            "stages": system.facts["stages"] | {"translating": tested.seconds},
            "test_set": digest(outcome.test.contents),
            "lowercase": lowercase,
        }
        if not outcome.is_leg:
            whole[name] = tested
    if whole:
        _explain(systems, whole, outcomes, cache)
    return outcomes
