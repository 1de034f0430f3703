"""Fallback: the default path translates everything, and the others only the sentences that it is least sure of."""

import dataclasses
import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import torch
from torch import Tensor

from pivotmt.settings import require
from pivotmt.settings.tuning import TuningSettings
from pivotmt.storage import stored
from pivotmt.strategies.cascade import Cascade
from pivotmt.strategies.consensus import Consensus, untuned_consensus
from pivotmt.strategies.joining.reversal import corpus_of
from pivotmt.strategies.ranking.rescoring import ListSettings, Rivals, length_of
from pivotmt.strategies.request import Request
from pivotmt.strategies.select import ONE_PIVOT, best_on_dev
from pivotmt.systems.candidates import Candidates
from pivotmt.tensors.segments import take, where_true
from pivotmt.translator.contract import Query
from pivotmt.translator.dev import DevSet
from pivotmt.translator.results import Translation
from pivotmt.translator.segments import Segment

LOST = 1000.0  # more doubt than any score gives: a sentence above it met an unknown word


@dataclass(frozen=True)
class FallbackSettings(ListSettings):
    share: float
    sharpness: float

    def __post_init__(self) -> None:
        super().__post_init__()
        require(self.sharpness > 0, "strategy.sharpness", self.sharpness, "above 0")
        require(0 < self.share < 1, "strategy.share", self.share, "between 0 and 1")


def doubts(found: Candidates, segments: Sequence[Segment]) -> list[float]:
    """For each line, the score lost for each word; or, above all those, the density of unknown words."""
    best = found.best(1)

    def doubt(line: Segment, score: float, translation: Translation) -> float:
        if not line.text.strip():
            return -math.inf
        unknown = sum(any(map(str.isalpha, word)) for word in translation.unknown)  # no path does more with a number
        return LOST + unknown / length_of(line) if unknown else -score / length_of(line)

    return list(map(doubt, segments, best.scores.tolist(), best.translations()))


@stored("fallback")
@dataclass(frozen=True, eq=False, repr=False)
class Fallback(Consensus):
    """The first system's translation, or a consensus of all where its doubt is above the threshold.

    Scores alone choose among paths too badly to gain on so few sentences.
    """

    share: float  # of sentences that the threshold is meant to reroute
    threshold: float  # of doubt

    kind = "fallback"

    def _first_try(self, segments: Sequence[Segment], n: int, query: Query) -> Candidates:
        return ONE_PIVOT.lists(self.systems[0], segments, n, dataclasses.replace(query, features=True, bare=False))

    def rivals(self, segments: Sequence[Segment], n: int, query: Query) -> Rivals:
        first = self._first_try(segments, n, query)
        pairs = zip(doubts(first, segments), first.best(1).is_failed.tolist(), strict=True)
        doubtful = [(failed or doubt > self.threshold) and len(self.systems) > 1 for doubt, failed in pairs]
        rerouted = torch.tensor(doubtful, dtype=torch.bool, device=self.device)
        rows, again = where_true(rerouted), list(itertools.compress(segments, doubtful))
        lists = [self.list_of(system, again, self.size, query) for system in self.systems]
        lists = [dataclasses.replace(found, sentence=take(rows, found.sentence)) for found in lists]
        lists[0] = Candidates.concatenate([first.select(where_true(~take(rerouted, first.sentence))), lists[0]])
        return Rivals(lists, segments)

    def ranked(self, rivals: Rivals) -> Candidates:
        found = super().ranked(rivals)
        # Only a rerouted line has candidates of other systems than the first.
        rerouted = torch.isin(found.sentence, found.sentence[rivals.system > 0])
        # The other lines keep the default path's order.
        scores = torch.where(rerouted, found.scores, rivals.pooled.scores)

        def finish(rows: Tensor) -> list[Translation]:
            pairs = zip(found.finish(rows), take(rerouted, rows).tolist(), strict=True)
            return [
                dataclasses.replace(
                    translation, rerouted=flag, calibrated_score=translation.calibrated_score if flag else None
                )
                for translation, flag in pairs
            ]

        return dataclasses.replace(found, scores=scores, finish=finish)

    def with_threshold_for(self, dev: DevSet, settings: TuningSettings) -> Self:
        """A copy that reroutes at most its share of these lines."""
        segments = [Segment(line) for line in dev.source_lines if line.strip()]
        first = self.blind_to(dev)._first_try(segments, 1, Query(settings.tuner.search))
        falling = sorted(doubts(first, segments), reverse=True)
        return dataclasses.replace(self, threshold=falling[int(self.share * len(falling))]) if falling else self

    def tuned(self, dev: DevSet, settings: TuningSettings) -> Self:
        """A copy tuned as if all sentences were rerouted, since each says something about the weights."""
        whole = Consensus(self.systems, self.branching, self.size, self.weights, self.sharpness).tuned(dev, settings)
        changed = dataclasses.replace(self, weights=whole.weights).with_threshold_for(dev, settings)
        return best_on_dev([self, changed], dev, settings)

    def settings_shown(self) -> dict[str, Any]:
        return super().settings_shown() | {"share": self.share, "threshold": round(self.threshold, 4)}


def build(request: Request) -> Fallback:
    settings = request.settings(FallbackSettings)
    whole = untuned_consensus([Cascade(legs) for legs in request.routes], settings, settings.sharpness)
    if len(request.routes) > 1:
        whole = whole.fitted(request)
    model = Fallback(whole.systems, whole.branching, whole.size, whole.weights, whole.sharpness, settings.share, LOST)
    # The threshold needs real source text, and a dev set made by translating has too few unknown words.
    corpus = corpus_of(request.paths[0][0])
    sample = request.given_dev or (corpus.dev if corpus else None)
    return model.with_threshold_for(sample, request.tuning) if sample else model
