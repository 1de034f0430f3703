"""What a report is about, and the cells that several of its sections use."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any
from urllib.parse import quote

from pivotmt.experiment.outcome import Outcome, Outcomes, of_kind, ranked
from pivotmt.experiment.report.blocks import Cell, Heading, Intervals
from pivotmt.experiment.scoring.comparison import scored_alike
from pivotmt.metrics.bootstrap import SIGNIFICANCE_LEVEL
from pivotmt.settings.tuning import METRIC_NAMES

STARS = (
    f"A star marks a difference that the choice of test sentences is unlikely to explain: p is below "
    f"{SIGNIFICANCE_LEVEL} in the paired bootstrap test."
)


def signatures(outcome: Outcome) -> str:
    return "; ".join(f"{METRIC_NAMES[metric]} {text}" for metric, text in (outcome.signatures or {}).items())


@dataclass(frozen=True)
class Comparable:
    """Systems that were scored on one test set with one signature, best first. No others share a ranking."""

    systems: dict[str, Outcome]
    label: str
    suffix: str  # of its files; empty if the report has no other such group

    @property
    def best(self) -> str:
        return next(iter(self.systems))

    @property
    def basis(self) -> str:
        return f"{self.label}; {signatures(self.systems[self.best])}"

    def heading(self) -> Iterator[Heading]:
        if self.suffix:
            yield Heading(self.label)

    @property
    def baseline(self) -> str | None:
        """What the others have to beat: the best baseline, cascade or direct system."""
        kinds = of_kind(self.systems, "baseline"), of_kind(self.systems, "cascade"), of_kind(self.systems, "direct")
        return next((name for names in kinds for name in names), None)


@dataclass(frozen=True)
class Subject:
    name: str  # of the run's folder
    results: Mapping[str, Any]  # as in results.json
    every: Outcomes
    line_chrf: Mapping[str, Sequence[float]]  # of each scored system that is not a leg

    @cached_property
    def saved(self) -> dict[str, Outcome]:
        return {name: outcome for name, outcome in self.every.items() if not outcome.is_unsaved}

    @property
    def runs(self) -> Mapping[str, Mapping[str, Any]]:
        """The results of each run, by its subfolder."""
        return self.results.get("runs", {"": self.results})

    @property
    def explained(self) -> Outcomes:
        """The systems of a single run. A sweep leaves the explanations to each run's own report."""
        return {} if "runs" in self.results else self.saved

    @cached_property
    def groups(self) -> list[Comparable]:
        alike = [ranked(group) for group in scored_alike(self.saved) if ranked(group)]
        firsts = [next(iter(group.values())) for group in alike]
        test_sets, groups = list(dict.fromkeys(first.test_set for first in firsts)), []
        for count, (systems, first) in enumerate(zip(alike, firsts, strict=True), 1):
            name = f"Test set {test_sets.index(first.test_set) + 1}" if len(test_sets) > 1 else "The test set"
            label = f"{name} ({first.source} → {first.target}, {len(first.lines):,} lines)"
            label += ", ignoring case" if first.lowercase else ", with case"
            groups.append(Comparable(systems, label, f"-{count}" * (len(alike) > 1)))
        return groups

    def system(self, name: str, text: str | None = None) -> Cell:
        """A system's name, which leads to its files, settings and command."""
        return Cell(text or name, "†" * bool(self.every[name].pretrained), link=f"#system-{quote(name)}")


def score(outcome: Outcome, metric: str) -> Cell | None:
    if metric not in outcome.scores:
        return None
    value, (low, high), _ = outcome.scores[metric]
    return Cell(f"{value:.2f}", f"{low:.1f}–{high:.1f}", {"": value, "low": low, "high": high})


def all_scores(outcome: Outcome) -> dict[str, Cell | None]:
    return {heading: score(outcome, metric) for metric, heading in METRIC_NAMES.items()}


def gain(figures: Mapping[str, Any] | None) -> Cell | None:
    if not figures:
        return None
    value, p = figures["gain"], figures["p"]
    if p >= SIGNIFICANCE_LEVEL:
        return Cell(f"{value:+.2f}", f"p = {p:.3f}", {"": value, "p": p})
    return Cell(f"{value:+.2f}*", f"p = {p:.3f}", {"": value, "p": p}, "good" if value > 0 else "bad")


def bleu_plot(name: str, systems: Outcomes, basis: str) -> Intervals:
    rows = {
        label + " †" * bool(outcome.pretrained): (outcome.bleu, *outcome.scores["bleu"].interval)
        for label, outcome in systems.items()
    }
    return Intervals(name, "BLEU, with 95% intervals", "BLEU", rows, basis=basis)
