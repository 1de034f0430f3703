"""Selection: every path translates, and each sentence keeps the result with the highest last decoder score."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import torch

from pivotmt.decode import Beam
from pivotmt.metrics.scores import Scorer
from pivotmt.storage import stored
from pivotmt.strategies.cascade import Cascade
from pivotmt.strategies.request import Request
from pivotmt.systems.candidates import Candidates, Translation
from pivotmt.systems.data import DevSet
from pivotmt.systems.translator import Search, Translator, as_lines
from pivotmt.systems.tuning import TuningSettings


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
        bleu = Scorer(dev.references, lowercase=True).bleu
        rivals = self, Select([path.tuned(dev, settings) for path in self.paths])
        return max(rivals, key=lambda rival: bleu(rival.translate(dev.source_lines, settings.tuner.beam)))

    def describe(self) -> dict[str, Any]:
        paths = [path.describe() for path in self.paths]
        return {"kind": "select", "source": self.source, "target": self.target, "paths": paths}

    def look_up(self, phrase: str) -> list[dict[str, Any]]:
        return [entry for path in self.paths for entry in path.look_up(phrase)]


def build(request: Request) -> Select:
    return Select([Cascade(legs) for legs in request.routes])
