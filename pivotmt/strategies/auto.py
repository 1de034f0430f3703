"""The default: every path's cascade and the strategies that fit the time are scored on dev, and the best is kept."""

import dataclasses
import itertools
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
from pivotmt.strategies.joining.made_corpora import CorpusMaker, SyntheticSettings
from pivotmt.strategies.joining.recutting import with_common_tokens
from pivotmt.strategies.joining.reversal import corpus_of, is_reversible
from pivotmt.strategies.joining.table_builder import MixtureSettings, TableBuilder
from pivotmt.strategies.ranking.branching import is_neural
from pivotmt.strategies.request import FROM_TABLES, Request, is_joinable
from pivotmt.systems.phrase.pair import pair_of
from pivotmt.translator.contract import Capability, Translator
from pivotmt.translator.dev import DevSet

logger = logging.getLogger(__name__)

USUAL_MINUTES, TIMES_A_TABLE = 15, 3
FROM_CORPORA = ("combined", "synthetic")
TAUGHT = "combined, taught"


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


def _cascades(request: Request) -> dict[str, Cascade]:
    named: dict[str, Cascade] = {}
    for number, (legs, given) in enumerate(itertools.zip_longest(request.routes, request.names), 1):
        name = given or ("-".join(["cascade", *(leg.target for leg in legs[:-1])]) if len(legs) > 1 else "direct")
        named[f"{name} (path {number})" if name in named else name] = Cascade(legs)
    return named


class Chooser:
    """Builds the candidates that the budget affords. It gives the chosen model, and the facts for its `choice`."""

    def __init__(self, request: Request) -> None:
        self.request, self.settings = request, request.settings(AutoSettings)
        # A bad setting must be an error here, since a table that cannot be built is only skipped.
        for kind in MixtureSettings, TriangulationSettings, SyntheticSettings:
            request.settings(kind)
        _ = request.training
        self.cascades = _cascades(request)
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
        """The likeliest candidate: a path with a neural leg, else the first table, else the first path."""
        neural = [name for name, cascade in self.cascades.items() if is_neural(cascade)]
        found = None if neural else next(self._first_table(), None)
        name, model = found or next((name, self.cascades[name]) for name in (*neural, *self.cascades))
        if spare := next((other for other in self.cascades.values() if self._avoids(other, model)), None):
            model = WithSpare([model, spare])
        is_alone = len(self.cascades) == 1 and not found
        reason = "it is the only path" if is_alone else "it is the likeliest to be best"
        return model, {"chosen": name, "reason": f"{reason}, and there is no dev set to compare others on"}

    def _first_table(self) -> Iterator[tuple[str, Translator]]:
        for name in self.settings.candidates:
            if self.own and name in FROM_CORPORA + FROM_TABLES:
                yield from self._built(name, name, self.own, self.table_seconds)

    def on_dev(self, contest: Contest) -> tuple[Translator, dict[str, Any]]:
        one_pass = costs.PER_DEV_CHARACTER * sum(map(len, contest.dev.source_lines))
        passes = {name: self._enter_cascade(contest, name, one_pass) for name in self.cascades}
        tuning, lists = costs.TUNING * one_pass, 0.0
        for name, cascade in self.cascades.items():
            lists += passes[name] * (costs.NEURAL_LISTS if is_neural(cascade) else costs.LISTS)
            # A made dev set is the last leg's own, so it has nothing more to teach it.
            is_tunable = not contest.is_made and cascade.can(Capability.TUNE)
            if is_tunable and self.budget.affords(f"{name}, tuned", tuning + 3 * passes[name]):
                contest.enter_tuned(f"{name}, tuned", cascade)
        for name, model in itertools.chain(self._candidates(contest, tuning, lists), self._taught(tuning)):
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

    def _taught(self, tuning: float) -> Iterator[tuple[str, Translator]]:
        """One table of all paths. Only a neural leg is asked to teach, since another may be a paid service."""
        request = self.request.with_only(lambda legs: all(is_neural(leg) or is_joinable([leg]) for leg in legs))
        if request and not all(map(is_joinable, request.routes)) and "combined" in self.settings.candidates:
            teaching = ranks.on_first(CorpusMaker(self._as("combined", request)).seconds_left)
            yield from self._built(TAUGHT, "combined", request, teaching + costs.table_seconds(request.routes) + tuning)

    def _consensus(self, contest: Contest, seconds: float) -> Iterator[tuple[str, Translator]]:
        """Of every path and the best table, which are all there already."""
        tables = [entry for entry in contest.entries if entry.complexity == 0]
        if contest.is_made and not any(map(is_neural, self.cascades.values())):
            self.budget.skip("consensus", "only a real dev set could show that it is worth its time")
        elif self.budget.affords("consensus", seconds):
            systems = [*self.cascades.values(), *([contest.winner(tables).finish()] if tables else [])]
            settings = self._as("consensus", self.request).settings(ConsensusSettings)
            yield "consensus", untuned_consensus(systems, settings, settings.sharpness)


def _has_references(legs: Sequence[Translator]) -> bool:
    corpus = corpus_of(legs[-1])
    return bool(corpus and corpus.dev) and all(map(is_reversible, legs))


def _dev_to_choose_on(request: Request) -> DevSet | None:
    """The pairs with text on both sides. References that a leg wrote itself could not judge it."""
    dev = request.dev if request.given_dev or any(map(_has_references, request.routes)) else None
    request.reversed_legs.forget()
    pairs = zip(dev.source_lines, dev.references[0], strict=True) if dev else ()
    rows = [row for row, (source, reference) in enumerate(pairs) if source.strip() and reference.strip()]
    return dev.select(rows) if dev and len(rows) > 1 else None


def build(request: Request) -> Translator:
    chooser = Chooser(request)
    minutes = round(chooser.budget.seconds / 60, 1)
    logger.info("auto: choosing a strategy within about %g minutes", minutes)
    if dev := _dev_to_choose_on(request):
        model, choice = chooser.on_dev(Contest(dev, request.tuning, is_made=not request.given_dev))
        choice |= {"dev": "given" if request.given_dev else "made from the legs", "dev_lines": len(dev.source_lines)}
    else:
        model, choice = chooser.without_dev()
    logger.info("auto: chose %s: %s", choice["chosen"], choice["reason"])
    if request.mono and model.kind in (Cascade.kind, WithSpare.kind):
        logger.warning("a cascade has no use for monolingual text; for a table that has, choose the strategy combined")
    if model.can(Capability.TABLE):
        model = model.but(record=pair_of(model).record | {"dev": choice.get("dev")})
    return model.but(choice=choice | {"minutes": minutes, "skipped": chooser.budget.skipped})
