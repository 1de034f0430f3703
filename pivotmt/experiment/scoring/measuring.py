"""Every system of a run on the test set: its translation, and the figures that explain it."""

import functools
import logging
from collections.abc import Mapping, Sequence

from pivotmt.experiment.analysis.word_analysis import WordAnalysis
from pivotmt.experiment.building import System
from pivotmt.experiment.cache import Cache
from pivotmt.experiment.cores import fill_cache
from pivotmt.experiment.data.texts import Data
from pivotmt.experiment.outcome import Outcome, Outcomes, PathsTaken
from pivotmt.experiment.scoring.comparison import counting_tasks, paths_of
from pivotmt.experiment.scoring.testing import KnownLines, translate_test
from pivotmt.settings.beam import Beam
from pivotmt.translator.results import Translation

logger = logging.getLogger(__name__)


def _choices(translations: Sequence[Translation], paths: Outcomes, inputs: Sequence[str]) -> PathsTaken:
    routes = [tuple(each.path or (each.source, each.target)) for each in paths.values()]
    # An input of one table has no pivot either, and cannot be told from the direct system.
    telling = [route for route in routes if len(route) > 2 or set(inputs) <= set(paths)]
    outputs = [each.lines for each in paths.values()]

    def taken(line: int, found: Translation) -> int | None:
        alike = [number for number, route in enumerate(routes) if route == found.path and route in telling]
        if len(alike) > 1:  # a ready leg beside a trained one: only the text tells them apart
            alike = [number for number in alike if outputs[number][line] == found.text]
        return alike[0] if len(alike) == 1 else None

    by_line = [taken(line, found) for line, found in enumerate(translations)]
    return PathsTaken(counts={name: by_line.count(number) for number, name in enumerate(paths)}, by_line=by_line)


def _rerouting(translations: Sequence[Translation], seconds: float, paths: Outcomes) -> dict[str, float]:
    rerouted = sum(translation.rerouted for translation in translations)
    every_path = round(sum(outcome.seconds for outcome in paths.values()), 3)
    return {
        "rerouted": rerouted,
        "share": rerouted / len(translations),
        "seconds_of_all_paths": every_path,
        "seconds_saved": round(every_path - seconds, 3),
    }


def measure(systems: Mapping[str, System], data: Data, beam: Beam, lowercase: bool, cache: Cache) -> dict[str, Outcome]:
    """Test each system that has a test set, and fill in its outcome."""
    outcomes, whole = {name: system.outcome for name, system in systems.items()}, {}
    known: KnownLines = {}
    for name, outcome in outcomes.items():
        if test := data.test((outcome.source, outcome.target)):
            logger.info("%s: testing", name)
            tested = translate_test(systems[name].reopen(), test.source.lines, beam, cache, known)
            outcome.add_test(test, tested.value, tested.seconds, lowercase)
            if outcome.kind != "leg":
                whole[name], whole_test = tested, test
    if whole:
        add_words = functools.partial(WordAnalysis(systems, whole, whole_test).add_words, cache)
        characters, device = sum(map(len, whole_test.source.lines)), systems[next(iter(whole))].model.device
        fill_cache(cache, [add_words, *counting_tasks(outcomes, cache)], characters, device)
        add_words()
    paths = paths_of(outcomes)
    for name, tested in whole.items():
        outcome, model = outcomes[name], systems[name].model
        if outcome.kind == "strategy" and model.parts:
            outcome.choices = _choices(tested.value, paths, outcome.inputs or ())
        if model.kind == "fallback":
            outcome.fallback = _rerouting(tested.value, tested.seconds, paths)
    return outcomes
