"""Selection: every path translates, and each sentence keeps the result with the highest raw or calibrated score."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, Self, TypeVar

from pivotmt.settings.tuning import TuningSettings
from pivotmt.storage import stored
from pivotmt.strategies.cascade import Cascade
from pivotmt.strategies.ranking.branching import Branching, is_neural
from pivotmt.strategies.ranking.disagreement import with_disagreement
from pivotmt.strategies.ranking.rescoring import SCORE, SCORE_IN_LIST, Features, Rescorer, Rivals, starting_weights
from pivotmt.strategies.request import Request
from pivotmt.systems.candidates import Candidates, Lister, candidates_of
from pivotmt.tensors.segments import take
from pivotmt.translator.contract import LARGEST_NBEST, Composite, Query, Translator
from pivotmt.translator.dev import DevSet
from pivotmt.translator.segments import Segment
from pivotmt.tune.metric import dev_score

Model = TypeVar("Model", bound=Translator)

# A path's best text is judged by the mean of its hops' scores; the rest of its list trails as it did in the path.
UNTUNED = {SCORE: [0.5], SCORE_IN_LIST: [1.0]}
ONE_PIVOT = Branching(1, "default", neural_beam=LARGEST_NBEST)  # its lists are as long as they are asked for


@dataclass(frozen=True)
class SelectSettings:
    score: Literal["raw", "calibrated"] | None


def best_on_dev(models: Sequence[Model], dev: DevSet, settings: TuningSettings) -> Model:
    score = dev_score(dev.references, settings.tuner.metric)
    return max(models, key=lambda model: score(model.blind_to(dev).translate(dev.source_lines, settings.tuner.search)))


@stored("select")
@dataclass(frozen=True, eq=False, repr=False)
class Select(Composite, Lister):
    paths: Sequence[Translator]

    kind, parts_field = "select", "paths"

    def candidates(self, segments: Sequence[Segment], n: int, query: Query) -> Candidates:
        rivals = Rivals([candidates_of(path, segments, n, query) for path in self.paths], segments)
        pooled = with_disagreement(rivals.pooled, rivals.system, len(self.paths)) if query.confidence else rivals.pooled
        return (pooled.distinct() if n > 1 else pooled).best(n)

    def tuned(self, dev: DevSet, settings: TuningSettings) -> Self:
        """A copy with tuned paths, if the selection as a whole gains from them."""
        return best_on_dev([self, self.with_parts([path.tuned(dev, settings) for path in self.paths])], dev, settings)


@stored("calibrated-select")
@dataclass(frozen=True, eq=False, repr=False)
class CalibratedSelect(Rescorer):
    kind = "calibrated select"

    def rivals(self, segments: Sequence[Segment], n: int, query: Query) -> Rivals:
        return Rivals([self.list_of(system, segments, n, query) for system in self.systems], segments)

    def features(self, rivals: Rivals) -> Features:
        features = rivals.basic_features()
        of_best = {name: take(values, rivals.leaders) for name, values in features.items()}
        return of_best | {SCORE_IN_LIST: features[SCORE_IN_LIST]}


def calibrated(request: Request) -> CalibratedSelect:
    systems = [Cascade(legs) for legs in request.routes]
    model = CalibratedSelect(systems, ONE_PIVOT, 1, starting_weights(UNTUNED, systems))
    return model.fitted(request) if len(request.routes) > 1 else model


def is_raw(request: Request) -> bool:
    """Whether the last legs' own scores choose. Those of a neural leg do not compare with a decoder's."""
    score = request.settings(SelectSettings).score
    return score == "raw" if score else len({is_neural(legs[-1]) for legs in request.routes}) == 1


def build(request: Request) -> Translator:
    if not is_raw(request):
        return calibrated(request)
    return Select([Cascade(legs) for legs in request.routes])
