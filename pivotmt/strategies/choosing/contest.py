"""Candidates scored on dev lines that they were not tuned on, and the choice among them."""

import dataclasses
import functools
import logging
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from pivotmt.metrics.bootstrap import Estimate, estimates
from pivotmt.metrics.scores import Scorer
from pivotmt.settings.tuning import TuningSettings
from pivotmt.strategies.ranking.branching import is_neural
from pivotmt.strategies.ranking.rescoring import Rescorer
from pivotmt.translator.contract import Capability, Translator
from pivotmt.translator.dev import DevSet

logger = logging.getLogger(__name__)

ROUNDS = 3  # of tuning on half of the lines; later ones hardly move a score
# The lead that it takes to replace a simpler model, in standard errors of the difference.
TIE = 0.5
SLOW = 1.0  # more for a model that runs several systems, or a network where the other has none
MADE = 1.0  # more on a made dev set, whose input came back through the very legs that now translate it


@dataclass(frozen=True, eq=False)
class Entry:
    name: str
    model: Translator  # as it was entered
    finish: Callable[[], Translator]  # gives it tuned on all lines
    estimate: Estimate
    scores: dict[str, float]  # by metric

    @property
    def complexity(self) -> int:
        """0 for one table, which translates in one pass and can be exported; 1 for a cascade; 2 for the others."""
        return 0 if self.model.can(Capability.TABLE) else 1 if self.model.kind == "cascade" else 2


class Contest:
    def __init__(self, dev: DevSet, settings: TuningSettings, is_made: bool) -> None:
        self.dev, self.settings, self.is_made = dev, settings, is_made
        self.entries: list[Entry] = []
        # Memory would give a leg the references of its own dev set.
        self.beam = dataclasses.replace(settings.tuner.search, memory=False)

    @cached_property
    def halves(self) -> list[range]:
        """Consecutive lines, since neighbours are too alike to be on different sides."""
        rows = range(len(self.dev.source_lines))
        return [rows[: len(rows) // 2], rows[len(rows) // 2 :]]

    def enter(self, name: str, model: Translator) -> None:
        """A model as it is."""
        self._score(name, model, self._translated(model, self.dev), lambda: model)

    def enter_tuned(self, name: str, model: Translator) -> None:
        """A model that is yet to be tuned. Each half of the lines is translated with the weights of the other."""
        if isinstance(model, Rescorer):
            tuned, lines = model.cross_validated(self.dev, self.settings, self.halves, self.beam)
            self._score(name, model, lines, lambda: tuned)
            return
        tuner = dataclasses.replace(self.settings.tuner, rounds=min(self.settings.tuner.rounds, ROUNDS))
        brief, (first, second) = dataclasses.replace(self.settings, tuner=tuner), map(self.dev.select, self.halves)
        blind = model.blind_to(self.dev)
        lines = self._translated(blind.tuned(second, brief), first) + self._translated(
            blind.tuned(first, brief), second
        )
        self._score(name, model, lines, lambda: model.tuned(self.dev, self.settings))

    def _translated(self, model: Translator, dev: DevSet) -> list[str]:
        return model.blind_to(dev).translate(dev.source_lines, self.beam)

    def _score(self, name: str, model: Translator, lines: Sequence[str], finish: Callable[[], Translator]) -> None:
        metrics = Scorer(self.dev.references, lowercase=True).metrics
        scores = {key: round(metric(lines), 2) for key, metric in metrics.items()}
        logger.info("auto: %s has dev BLEU %.2f and chrF %.2f", name, scores["bleu"], scores["chrf"])
        self.entries.append(Entry(name, model, functools.cache(finish), self._estimate(lines), scores))

    def _estimate(self, lines: Sequence[str]) -> Estimate:
        metric = Scorer(self.dev.references, lowercase=True).metrics[self.settings.tuner.metric]
        return estimates(metric, metric.statistics(lines))[0]

    def _bar(self, best: Entry, entry: Entry) -> Estimate:
        """What an entry must beat. If it holds the best table tuned on all lines, that table gets the same help."""
        if best.complexity == 0 and entry.complexity == 2 and any(part is best.finish() for part in entry.model.parts):
            return self._estimate(self._translated(best.finish(), self.dev))
        return best.estimate

    def winner(self, entries: Sequence[Entry]) -> Entry:
        """The simplest entry, unless another leads it by enough. Among equally simple ones, the earlier is kept."""
        best, *others = sorted(entries, key=lambda entry: (entry.complexity, is_neural(entry.model)))
        for entry in others:
            errors = TIE + SLOW * (entry.complexity == 2) + MADE * self.is_made
            if is_neural(entry.model) and not is_neural(best.model):
                errors = max(errors, TIE + SLOW)
            bar = self._bar(best, entry)
            spread = float((entry.estimate.samples - bar.samples).std())
            if entry.estimate.score - bar.score > errors * spread:
                best = entry
        return best

    def reason(self, chosen: Entry) -> str:
        others = [entry for entry in self.entries if entry is not chosen]
        if not others:
            return "it is the only candidate"
        rival = max(others, key=lambda entry: entry.estimate.score)
        own, other = chosen.estimate.score, rival.estimate.score
        figures = f"its dev {self.settings.tuner.metric_name} is {own:.2f}, and that of {rival.name} is {other:.2f}"
        if own > other:
            return f"{figures}, the next best"
        return f"{figures}; on {len(self.dev.source_lines):,} lines that is no sure lead, so the simpler one is kept"

    def table(self) -> list[dict[str, Any]]:
        return [{"name": entry.name, **entry.scores} for entry in self.entries]
