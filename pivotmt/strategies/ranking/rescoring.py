"""Models that pool the candidates of several systems and rank them with a linear model of their own."""

import dataclasses
import itertools
import logging
from abc import abstractmethod
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import torch
from torch import Tensor

from pivotmt.decode.log_linear import UNKNOWN_WORD_SCORE, UNKNOWN_WORDS
from pivotmt.errors import InputError
from pivotmt.settings import require
from pivotmt.settings.beam import Beam
from pivotmt.settings.tuning import TuningSettings
from pivotmt.strategies.ranking.branching import Branching, is_neural
from pivotmt.strategies.ranking.disagreement import with_disagreement
from pivotmt.strategies.ranking.judging import judge_of, judged
from pivotmt.strategies.request import Request
from pivotmt.systems.candidates import Candidates, Lister, without_failed
from pivotmt.systems.phrase.tuning import DevReferences
from pivotmt.tensors.segments import segment_argmax, take, weighted_sums, where_true
from pivotmt.translator.contract import LARGEST_NBEST, Composite, Query, Translator, as_segments
from pivotmt.translator.dev import DevSet
from pivotmt.translator.results import Translation
from pivotmt.translator.segments import Segment
from pivotmt.tune.loop import Trial, Weights, tune_weights
from pivotmt.tune.metric import dev_score
from pivotmt.tune.pool import Hypotheses

logger = logging.getLogger(__name__)

Features = dict[str, Tensor]  # [H, values] by name

SCORE, SCORE_IN_LIST, WORDS, JUDGED = "Score", "ScoreInList", "Words", "NeuralScore"
TRUST = 0.1  # in neural legs' scores, until it is tuned
CHARACTERS_AT_ONCE = 20_000_000  # of all the candidates that are held together
ROUNDS = 2  # the lists never change, so further rounds would only undo the tuner's restraint


@dataclass(frozen=True)
class ListSettings:
    size: int
    pivot_texts: int
    beam: str
    neural_pivot_texts: int
    neural_beam: int
    neural_scored: int

    def __post_init__(self) -> None:
        require(1 <= self.size <= LARGEST_NBEST, "strategy.size", self.size, f"from 1 to {LARGEST_NBEST}")
        require(1 <= self.pivot_texts <= self.size, "strategy.pivot_texts", self.pivot_texts, "from 1 to strategy.size")
        for name in ("neural_pivot_texts", "neural_beam", "neural_scored"):
            require(getattr(self, name) > 0, f"strategy.{name}", getattr(self, name), "above 0")
        Beam.of(self.beam)

    @property
    def branching(self) -> Branching:
        return Branching(self.pivot_texts, self.beam, self.neural_pivot_texts, self.neural_beam, self.neural_scored)


@dataclass(frozen=True, eq=False)
class Rivals:
    """The candidates of S systems for N lines. One that failed a check is left out where a line has a sound one."""

    lists: list[Candidates]
    segments: Sequence[Segment]

    def __post_init__(self) -> None:
        object.__setattr__(self, "lists", without_failed(self.lists))

    @cached_property
    def pooled(self) -> Candidates:
        return Candidates.concatenate(self.lists)

    @cached_property
    def system(self) -> Tensor:
        """[H] whose each candidate is."""
        return torch.cat([torch.full_like(own.sentence, number) for number, own in enumerate(self.lists)])

    @property
    def list_numbers(self) -> tuple[Tensor, int]:
        """[H] each candidate's list, and the number of lists."""
        return self.pooled.sentence * len(self.lists) + self.system, len(self.segments) * len(self.lists)

    @cached_property
    def leaders(self) -> Tensor:
        """[H] the best row of each candidate's list."""
        group, groups = self.list_numbers
        return take(segment_argmax(self.pooled.scores, group, groups), group)

    def basic_features(self) -> Features:
        """What it takes to compare scores: each system has a bias, and another for each word of the input."""
        pooled, scores = self.pooled, self.pooled.scores
        own = torch.nn.functional.one_hot(self.system, len(self.lists)).float()
        lengths = take(scores.new_tensor(list(map(length_of, self.segments))), pooled.sentence)
        unknown = [values for name, values in pooled.features.items() if name.endswith(UNKNOWN_WORDS)]
        return {
            SCORE: scores[:, None],
            SCORE_IN_LIST: (scores - take(scores, self.leaders))[:, None],
            WORDS: pooled.words.sentences.lengths.float()[:, None],
            "UnknownWords": sum(unknown, torch.zeros_like(own[:, :1])) / UNKNOWN_WORD_SCORE,
            "System": own,
            "SystemByLength": own * lengths[:, None],
        }


def starting_weights(weights: dict[str, list[float]], systems: Sequence[Translator]) -> dict[str, list[float]]:
    """A strategy's untuned weights. With a neural leg, scores compare only within a list, and the leg's own decide."""
    if not any(map(is_neural, systems)):
        return weights
    own = weights | {SCORE: [0.0], SCORE_IN_LIST: [weights[SCORE][0] + weights.get(SCORE_IN_LIST, [0.0])[0]]}
    if judges := sum(judge_of(system) is not None for system in systems):
        return own | {JUDGED: [TRUST / judges] * judges}
    return own | {"System": [TRUST * is_neural(system) for system in systems]}


def length_of(segment: Segment) -> float:
    """About the number of words, in a way that also suits scripts without spaces."""
    return max(len(segment.text.strip()) / 6, 1.0)


@dataclass(frozen=True, eq=False, repr=False)
class Rescorer(Composite, Lister):
    """A model that ranks its systems' candidates by its `features`."""

    systems: Sequence[Translator]
    branching: Branching
    size: int  # of each system's list
    weights: dict[str, list[float]]  # a feature that is not here has the weight 0

    parts_field = "systems"

    @abstractmethod
    def features(self, rivals: Rivals) -> Features: ...

    def rivals(self, segments: Sequence[Segment], n: int, query: Query) -> Rivals:
        """The candidates from which to choose `n` translations of each segment."""
        return Rivals([self.list_of(system, segments, self.size, query) for system in self.systems], segments)

    def list_of(self, system: Translator, segments: Sequence[Segment], size: int, query: Query) -> Candidates:
        return self.branching.lists(system, segments, size, dataclasses.replace(query, features=True, bare=False))

    def ranked(self, rivals: Rivals) -> Candidates:
        """The pooled candidates with this model's features and scores."""
        features, finish_plain = self.features(rivals) | self._judged(rivals), rivals.pooled.finish
        scores = weighted_sums(torch.cat(list(features.values()), dim=1), self._flat_weights(features))

        def finish(rows: Tensor) -> list[Translation]:
            pairs = zip(finish_plain(rows), take(scores, rows).tolist(), strict=True)
            return [dataclasses.replace(translation, calibrated_score=score) for translation, score in pairs]

        return dataclasses.replace(rivals.pooled, scores=scores, features=features, finish=finish)

    def _judged(self, rivals: Rivals) -> Features:
        """A value for each system that ends in a neural leg."""
        columns = [
            judged(judge, number, rivals.lists, rivals.segments, self.branching.scored)
            for number, judge in enumerate(map(judge_of, self.systems))
            if judge
        ]
        return {JUDGED: torch.stack(columns, dim=1)} if columns else {}

    def _flat_weights(self, features: Features) -> Weights:
        return tuple(
            weight for name, values in features.items() for weight in self.weights.get(name, [0.0] * values.shape[1])
        )

    def candidates(self, segments: Sequence[Segment], n: int, query: Query) -> Candidates:
        parts = []
        for start, stop in self._chunks(segments, max(n, self.size)):
            ranked = self.ranked(rivals := self.rivals(segments[start:stop], n, query))
            if query.confidence:
                ranked = with_disagreement(ranked, rivals.system, len(rivals.lists))
            best = (ranked.distinct() if n > 1 else ranked).best(n).finished()
            parts.append(dataclasses.replace(best, sentence=best.sentence + start))
        return Candidates.concatenate(parts)

    def _chunks(self, segments: Sequence[Segment], size: int) -> Iterator[tuple[int, int]]:
        start, characters = 0, 0
        for number, segment in enumerate(segments):
            if characters > CHARACTERS_AT_ONCE:
                yield start, number
                start, characters = number, 0
            characters += (len(segment.text) + 50) * size * len(self.systems)  # even a short one has its features
        yield start, len(segments)

    def fitted(self, request: Request) -> Self:
        """A copy tuned on the request's dev set, if it has one."""
        return self.tuned(request.dev, request.tuning) if request.dev else self

    def tuned(self, dev: DevSet, settings: TuningSettings) -> Self:
        """A copy with tuned weights for ranking. The systems stay, so the dev set is decoded once."""
        return self._fitted_to(self._dev_lists(dev, settings.tuner.search), dev, settings)

    def cross_validated(
        self, dev: DevSet, settings: TuningSettings, folds: Sequence[range], beam: Beam
    ) -> tuple[Self, list[str]]:
        """`tuned`, and each fold's translations under weights that were tuned on the other lines."""
        found, lines = self._dev_lists(dev, beam), []
        for fold in folds:
            others = [row for row in range(len(dev.source_lines)) if row not in fold]
            model, own = self._fitted_to(_of_lines(found, others), dev.select(others), settings), _of_lines(found, fold)
            lines += _best_texts(own, model._flat_weights(own.features))
        return self._fitted_to(found, dev, settings), lines

    def _dev_lists(self, dev: DevSet, beam: Beam) -> Candidates:
        query = Query(beam)
        sources = self.marked(as_segments(dev.source_lines), query)
        if not any(own.text.strip() and other.strip() for own, other in zip(sources, dev.references[0], strict=True)):
            raise InputError("the dev set has no pair with text on both sides")
        parts, blind = [], self.blind_to(dev)
        for start, stop in self._chunks(sources, self.size):
            ranked = blind.ranked(blind.rivals(sources[start:stop], 1, query))
            parts.append(dataclasses.replace(ranked, sentence=ranked.sentence + start))
        return Candidates.concatenate(parts)

    def _fitted_to(self, found: Candidates, dev: DevSet, settings: TuningSettings) -> Self:
        weights = self._flat_weights(found.features)
        tuner = dataclasses.replace(settings.tuner, rounds=min(settings.tuner.rounds, ROUNDS), settled=0)
        trial = _trial_of(found, dev, tuner.metric)
        result = tune_weights(trial, weights, [True] * len(weights), tuple, tuner, settings.seed)
        gain = tuner.metric_name, max(result.history), result.history[0]
        logger.info("tuned %s: dev %s %.2f, from %.2f", self.kind, *gain)
        flat = iter(result.weights)
        named = {name: list(itertools.islice(flat, values.shape[1])) for name, values in found.features.items()}
        return dataclasses.replace(self, weights=named)

    def describe(self) -> dict[str, Any]:
        facts = super().describe()
        systems = facts.pop("systems")
        return facts | self.settings_shown() | {"systems": systems}

    def settings_shown(self) -> dict[str, Any]:
        weights = {name: [round(weight, 4) for weight in own] for name, own in self.weights.items()}
        return {"list_size": self.size, "pivot_texts": self.branching.pivots, "weights": weights}


def _of_lines(found: Candidates, lines: Sequence[int]) -> Candidates:
    """The candidates of some lines, which are given in rising order and are numbered anew."""
    wanted = found.sentence.new_tensor(list(lines))
    own = found.select(where_true(torch.isin(found.sentence, wanted)))
    return dataclasses.replace(own, sentence=torch.searchsorted(wanted, own.sentence))


def _best_texts(found: Candidates, weights: Weights) -> list[str]:
    scores = weighted_sums(torch.cat(list(found.features.values()), dim=1), weights)
    return [translation.text for translation in dataclasses.replace(found, scores=scores).best(1).translations()]


def _trial_of(found: Candidates, dev: DevSet, metric: str) -> Callable[[Weights, int], Trial]:
    """What stands in for the decoder in the tuner's loop."""
    references = [found.tokenizer.encode(lines, found.sentence.device) for lines in dev.references]
    ngrams = DevReferences(references, found.words.vocabulary.words, found.tokenizer.spaced, metric)
    features = torch.cat(list(found.features.values()), dim=1)
    lists = Hypotheses(found.sentence, features, ngrams.statistics(found.words.sentences, found.sentence))
    score = dev_score(dev.references, metric)

    def trial(weights: Weights, _: int) -> Trial:
        return Trial(score(_best_texts(found, weights)), lists)

    return trial
