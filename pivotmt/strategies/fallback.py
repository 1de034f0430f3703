"""Fallback: the default path translates everything, and the others only the sentences that it is least sure of."""

import dataclasses
import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor

from pivotmt.decode import Beam
from pivotmt.settings import require
from pivotmt.storage import stored
from pivotmt.strategies.request import Request
from pivotmt.strategies.rescoring import Rivals, length_of
from pivotmt.strategies.reversal import corpus_of
from pivotmt.strategies.select import CalibratedSelect, best_on_dev, calibrated
from pivotmt.systems.candidates import Candidates, Translation
from pivotmt.systems.data import DevSet
from pivotmt.systems.translator import Search
from pivotmt.systems.tuning import TuningSettings
from pivotmt.tensors.segments import take

LOST = 1000.0  # more doubt than any score gives: a sentence above it met an unknown word


@dataclass(frozen=True)
class FallbackSettings:
    share: float

    def __post_init__(self) -> None:
        require(0 < self.share < 1, "strategy.share", self.share, "between 0 and 1")


def doubts(found: Candidates, lines: Sequence[str]) -> list[float]:
    """For each line, the score lost for each word; or, above all those, the density of unknown words."""
    best = found.best(1)

    def doubt(line: str, score: float, translation: Translation) -> float:
        if not line.strip():
            return -math.inf
        unknown = sum(any(map(str.isalpha, word)) for word in translation.unknown)  # no path does more with a number
        return LOST + unknown / length_of(line) if unknown else -score / length_of(line)

    return list(map(doubt, lines, best.scores.tolist(), best.translations()))


@stored("fallback")
@dataclass(frozen=True, eq=False, repr=False)
class Fallback(CalibratedSelect):
    share: float  # of sentences that the threshold is meant to reroute
    threshold: float  # of doubt

    kind = "fallback"

    def rivals(self, lines: list[str], n: int, search: Search) -> Rivals:
        default, *others = self.systems
        lists = [self.list_of(default, lines, n, search)]
        rows = [row for row, doubt in enumerate(doubts(lists[0], lines)) if doubt > self.threshold]
        numbers = torch.tensor(rows, dtype=torch.int64, device=self.device)
        for system in others:
            found = self.list_of(system, [lines[row] for row in rows], n, search)
            lists.append(dataclasses.replace(found, sentence=take(numbers, found.sentence)))
        return Rivals(lists, lines)

    def ranked(self, rivals: Rivals) -> Candidates:
        found = super().ranked(rivals)
        rerouted = torch.isin(found.sentence, found.sentence[rivals.system > 0])

        def finish(rows: Tensor) -> list[Translation]:
            pairs = zip(found.finish(rows), take(rerouted, rows).tolist(), strict=True)
            return [dataclasses.replace(translation, rerouted=flag) for translation, flag in pairs]

        return dataclasses.replace(found, finish=finish)

    def with_threshold_for(self, lines: Sequence[str], settings: TuningSettings) -> "Fallback":
        """A copy that reroutes at most its share of these lines."""
        lines = [line for line in lines if line.strip()]
        found = self.list_of(self.systems[0], lines, 1, Search(Beam.of(settings.tuner.beam)))
        falling = sorted(doubts(found, lines), reverse=True)
        return dataclasses.replace(self, threshold=falling[int(self.share * len(lines))]) if lines else self

    def tuned(self, dev: DevSet, settings: TuningSettings) -> "Fallback":
        """Every sentence says something about the weights, so they are tuned as if all were rerouted."""
        weights = CalibratedSelect(self.systems, self.branching, self.size, self.weights).tuned(dev, settings).weights
        changed = dataclasses.replace(self, weights=weights).with_threshold_for(dev.source_lines, settings)
        return best_on_dev([self, changed], dev, settings)

    def describe(self) -> dict[str, Any]:
        facts = super().describe()
        systems = facts.pop("systems")
        return facts | {"share": self.share, "threshold": round(self.threshold, 4), "systems": systems}


def build(request: Request) -> Fallback:
    share, select = request.settings(FallbackSettings).share, calibrated(request)
    model = Fallback(select.systems, select.branching, select.size, select.weights, share, LOST)
    # The threshold needs real source text, and a dev set made by translating has too few unknown words.
    corpus = corpus_of(request.paths[0][0])
    sample = request.given_dev or (corpus.dev if corpus else None)
    return model.with_threshold_for(sample.source_lines, request.tuning) if sample else model
