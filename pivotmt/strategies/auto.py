"""The default: every path's cascade and the strategies that fit the time are scored on dev, and the best is kept."""

import dataclasses
import logging
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from pivotmt.parallel import ranks
from pivotmt.phrases.triangulation import TriangulationSettings
from pivotmt.settings import choices, group_config, require
from pivotmt.settings.beam import Beam
from pivotmt.strategies import built
from pivotmt.strategies.cascade import Cascade
from pivotmt.strategies.choosing import budget as costs
from pivotmt.strategies.choosing.budget import Budget
from pivotmt.strategies.choosing.contest import Contest
from pivotmt.strategies.choosing.spare import WithSpare
from pivotmt.strategies.consensus import ConsensusSettings, untuned_consensus
from pivotmt.strategies.joining.recutting import with_common_tokens
from pivotmt.strategies.joining.table_builder import MixtureSettings, TableBuilder
from pivotmt.strategies.ranking.branching import is_neural
from pivotmt.strategies.request import FROM_TABLES, Request, is_joinable
from pivotmt.systems.phrase.pair import pair_of
from pivotmt.translator.contract import Capability, Translator

logger = logging.getLogger(__name__)

USUAL_MINUTES, TIMES_A_TABLE = 15, 3
FROM_CORPORA = ("combined", "synthetic")
TAUGHT = "taught"


@dataclass(frozen=True)
class AutoSettings:
    candidates: tuple[str, ...]
    minutes: float | None
    beam: str

    def __post_init__(self) -> None:
        others = [name for name in choices("strategy") if name != "auto"]
        known = set(self.candidates) <= set(others)
        require(known, "strategy.candidates", list(self.candidates), f"a list of names from {', '.join(others)}")
        require(self.minutes is None or self.minutes >= 0, "strategy.minutes", self.minutes, "0 or more")
        Beam.of(self.beam)


def _cascades(routes: Sequence[Sequence[Translator]]) -> dict[str, Cascade]:
    named: dict[str, Cascade] = {}
    for number, legs in enumerate(routes, 1):
        name = "-".join(["cascade", *(leg.target for leg in legs[:-1])]) if len(legs) > 1 else "direct"
        named[f"{name} (path {number})" if name in named else name] = Cascade(legs)
    return named


class Chooser:
    def __init__(self, request: Request) -> None:
        self.request, self.settings = request, request.settings(AutoSettings)
        # A bad setting must be an error here, since a table that cannot be built is only skipped.
        _ = request.settings(MixtureSettings), request.settings(TriangulationSettings), request.training
        self.cascades = _cascades(request.routes)
        self.own = request.with_only(is_joinable)  # the part that tables are made of with no teacher
        self.table_seconds = costs.table_seconds(self.own.routes) if self.own else 0.0
        usual = max(60 * USUAL_MINUTES, TIMES_A_TABLE * self.table_seconds)
        self.budget = Budget(usual if self.settings.minutes is None else 60 * self.settings.minutes)

    def _as(self, name: str, request: Request) -> Request:
        """The request for another strategy, untuned, with those of this one's settings that it has too."""
        given = self.request.config["strategy"]
        own = {key: given.get(key, value) for key, value in group_config("strategy", name).items()} | {"name": name}
        return dataclasses.replace(request, config=request.config | {"strategy": own}, tunes=False)

    def without_dev(self) -> tuple[Translator, dict[str, Any]]:
        """The likeliest candidate: a path with a leg from elsewhere, else the first table, else the first path."""
        foreign = [name for name, cascade in self.cascades.items() if not is_joinable(cascade.legs)]
        found = None if foreign else next(self._first_table(), None)
        name, model = found or next((name, self.cascades[name]) for name in (*foreign, *self.cascades))
        if spare := next((other for other in self.cascades.values() if self._avoids(other, model)), None):
            model = WithSpare([model, spare])
        return model, {"chosen": name, "reason": "there is no dev set to choose on, and it is the likeliest to be best"}

    def _first_table(self) -> Iterator[tuple[str, Translator]]:
        for name in self.settings.candidates:
            if self.own and name in FROM_CORPORA + FROM_TABLES:
                yield from self._built(name, name, self.own, self.table_seconds)

    def on_dev(self, contest: Contest) -> tuple[Translator, dict[str, Any]]:
        words = sum(len(line.split()) for line in contest.dev.source_lines)
        one_pass = costs.PER_DEV_WORD * words
        passes = {name: self._enter_cascade(contest, name, one_pass) for name in self.cascades}
        tuning, lists = costs.TUNING * one_pass, costs.LISTS * sum(passes.values())
        for name, cascade in self.cascades.items():
            # A made dev set is the last leg's own, so it has nothing more to teach it.
            is_tunable = not contest.is_made and cascade.legs[-1].can(Capability.TUNE)
            if is_tunable and self.budget.affords(f"{name}, tuned", tuning + 3 * passes[name]):
                contest.enter_tuned(f"{name}, tuned", cascade)
        for name, model in self._candidates(contest, tuning, lists):
            contest.enter_tuned(name, model)
        teachers = [(self.cascades[name].legs, seconds) for name, seconds in passes.items()]
        if self.request.with_only(lambda legs: not is_joinable(legs)) and "combined" in self.settings.candidates:
            teaching = sum(seconds * costs.corpus_words(legs) for legs, seconds in teachers if not is_joinable(legs))
            seconds = teaching / words + costs.table_seconds(self.request.routes) + tuning
            for name, model in self._built(f"combined, {TAUGHT}", "combined", self.request, seconds):
                contest.enter_tuned(name, model)
        chosen = contest.winner(contest.entries)
        others = [entry for entry in contest.entries if self._avoids(entry.model, chosen.model)]
        model = WithSpare([chosen.finish(), contest.winner(others).finish()]) if others else chosen.finish()
        return model, {"chosen": chosen.name, "reason": contest.reason(chosen), "candidates": contest.table()}

    @staticmethod
    def _avoids(spare: Translator, model: Translator) -> bool:
        """Whether a model is a cascade whose drafts may fail, and the other lacks one of the legs that can."""
        fallible = {id(leaf) for leaf in model.leaves if is_neural(leaf)}
        return model.kind == "cascade" and not fallible <= set(map(id, spare.leaves))

    def _enter_cascade(self, contest: Contest, name: str, one_pass: float) -> float:
        """The seconds that it takes for the dev set. Only the clock can tell them for a leg from elsewhere."""
        cascade, began = self.cascades[name], time.perf_counter()
        contest.enter(name, cascade)
        measured = ranks.on_first(lambda: time.perf_counter() - began)
        is_own = all(leaf.can(Capability.TUNE) for leaf in cascade.leaves)
        seconds = one_pass * len(cascade.leaves) if is_own else measured
        self.budget.spent += seconds
        return seconds

    def _candidates(self, contest: Contest, tuning: float, lists: float) -> Iterator[tuple[str, Translator]]:
        names = [name for name in dict.fromkeys(self.settings.candidates) if name != "cascade"]
        for name in names:
            if name == "consensus":
                yield from self._consensus(contest, lists)
            elif name not in FROM_CORPORA + FROM_TABLES:
                yield from self._built(name, name, self.request, lists)
            elif not self.own:
                self.budget.skip(name, "no path has only legs whose tables can be joined")
            elif name not in FROM_CORPORA or not set(FROM_CORPORA) <= set(names):
                yield from self._built(name, name, self.own, self.table_seconds + tuning)
            elif name == "combined":
                yield from self._from_corpora(self.own, tuning)

    def _built(self, label: str, name: str, request: Request, seconds: float) -> Iterator[tuple[str, Translator]]:
        if self.budget.affords(label, seconds):
            with self.budget.skipping(label):
                model = built(self._as(name, request))
            if label not in self.budget.skipped:
                yield label, model

    def _from_corpora(self, request: Request, tuning: float) -> list[tuple[str, Translator]]:
        """`combined` and `synthetic`, which share their synthetic text and its tables."""
        found: list[tuple[str, Translator]] = []
        if self.budget.affords("combined", self.table_seconds + tuning):
            with self.budget.skipping("combined"):
                builder = TableBuilder(with_common_tokens(self._as("combined", request)))
                builder.add_real_and_translated_pairs()
                shared = list(builder.components)
                builder.add_triangulated()
                found.append(("combined", builder.system()))
        if not found:
            self.budget.skip("synthetic", "it is a part of combined")
        elif missing := builder.without_corpus():
            self.budget.skip("synthetic", f"there is no corpus in {' and '.join(missing)}")
        elif self.budget.affords("synthetic", self.table_seconds / 5 + tuning):
            builder.components, builder.request = shared, self._as("synthetic", builder.request)
            found.append(("synthetic", builder.system()))
        return found

    def _consensus(self, contest: Contest, seconds: float) -> Iterator[tuple[str, Translator]]:
        """Of every path and the best table, which are all there already."""
        tables = [entry for entry in contest.entries if entry.complexity == 0]
        if self.budget.affords("consensus", seconds):
            systems = [*self.cascades.values(), *([contest.winner(tables).finish()] if tables else [])]
            settings = self._as("consensus", self.request).settings(ConsensusSettings)
            yield "consensus", untuned_consensus(systems, settings, settings.sharpness)


def build(request: Request) -> Translator:
    chooser = Chooser(request)
    logger.info("auto: choosing a strategy in at most about %.0f minutes", chooser.budget.seconds / 60)
    dev = request.dev
    request.reversed_legs.forget()
    rows = (
        [
            row
            for row, pair in enumerate(zip(dev.source_lines, dev.references[0], strict=True))
            if all(map(str.strip, pair))
        ]
        if dev
        else []
    )
    if dev and len(rows) > 1:
        model, choice = chooser.on_dev(Contest(dev.select(rows), request.tuning, is_made=not request.given_dev))
        choice |= {"dev": "given" if request.given_dev else "made from the legs", "dev_lines": len(rows)}
    else:
        model, choice = chooser.without_dev()
    logger.info("auto: chose %s: %s", choice["chosen"], choice["reason"])
    if model.can(Capability.TABLE):
        model = model.but(record=pair_of(model).record | {"dev": choice.get("dev")})
    return model.but(
        choice=choice | {"minutes": round(chooser.budget.seconds / 60, 1), "skipped": chooser.budget.skipped}
    )
