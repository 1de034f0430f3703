"""Selection: every path translates, and each sentence keeps the result with the highest raw or calibrated score."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal, TypeVar

import torch

from pivotmt.metrics.scores import Scorer
from pivotmt.settings.beam import Beam
from pivotmt.settings.tuning import TuningSettings
from pivotmt.storage import stored
from pivotmt.strategies.cascade import Cascade
from pivotmt.strategies.ranking.branching import Branching
from pivotmt.strategies.ranking.rescoring import SCORE, SCORE_IN_LIST, Features, Rescorer, Rivals
from pivotmt.strategies.request import Request
from pivotmt.systems.candidates import Candidates, Translation
from pivotmt.tensors.segments import take
from pivotmt.translator.contract import Search, Translator, as_lines
from pivotmt.translator.dev import DevSet

Model = TypeVar("Model", bound=Translator)

# A path's best text is judged by the mean of its hops' scores; the rest of its list trails as it did in the path.
UNTUNED = {SCORE: [0.5], SCORE_IN_LIST: [1.0]}
ONE_PIVOT = Branching(1, "default")


@dataclass(frozen=True)
class SelectSettings:
    score: Literal["raw", "calibrated"]


def best_on_dev(models: Sequence[Model], dev: DevSet, settings: TuningSettings) -> Model:
    score = Scorer(dev.references, lowercase=True).metrics[settings.tuner.metric]
    return max(models, key=lambda model: score(model.translate(dev.source_lines, settings.tuner.beam)))


@stored("select")
@dataclass(frozen=True, eq=False, repr=False)
class Select(Translator):
    paths: Sequence[Translator]

    def __post_init__(self) -> None:
        object.__setattr__(self, "source", self.paths[0].source)
        object.__setattr__(self, "target", self.paths[0].target)

    @property
    def device(self) -> torch.device:
        return self.paths[0].device

    def translate_in_detail(
        self, lines: Sequence[str], preset: str | Beam = "default", *, tokenized: bool = False
    ) -> list[Translation]:
        lines = as_lines(lines)
        results = [path.translate_in_detail(lines, preset, tokenized=tokenized) for path in self.paths]
        return [max(rivals, key=lambda result: result.score) for rivals in zip(*results, strict=True)]

    def candidates(self, lines: list[str], n: int, search: Search) -> Candidates:
        return Candidates.concatenate([path.candidates(lines, n, search) for path in self.paths]).distinct().best(n)

    def tuned(self, dev: DevSet, settings: TuningSettings) -> "Select":
        """Better paths need not make a better selection, so the result is checked as a whole."""
        return best_on_dev([self, Select([path.tuned(dev, settings) for path in self.paths])], dev, settings)

    def describe(self) -> dict[str, Any]:
        paths = [path.describe() for path in self.paths]
        return {"kind": "select", "source": self.source, "target": self.target, "paths": paths}

    def look_up(self, phrase: str) -> list[dict[str, Any]]:
        return [entry for path in self.paths for entry in path.look_up(phrase)]


@stored("calibrated-select")
@dataclass(frozen=True, eq=False, repr=False)
class CalibratedSelect(Rescorer):
    kind = "calibrated select"

    def rivals(self, lines: list[str], n: int, search: Search) -> Rivals:
        return Rivals([self.list_of(system, lines, n, search) for system in self.systems], lines)

    def features(self, rivals: Rivals) -> Features:
        features = rivals.basic_features()
        of_best = {name: take(values, rivals.leaders) for name, values in features.items()}
        return of_best | {SCORE_IN_LIST: features[SCORE_IN_LIST]}


def calibrated(request: Request) -> CalibratedSelect:
    model = CalibratedSelect([Cascade(legs) for legs in request.routes], ONE_PIVOT, 1, UNTUNED)
    return model.fitted(request) if len(request.routes) > 1 else model


def build(request: Request) -> Translator:
    if request.settings(SelectSettings).score == "calibrated":
        return calibrated(request)
    return Select([Cascade(legs) for legs in request.routes])
