"""What a strategy is given."""

import dataclasses
import itertools
import logging
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TypeVar

from pivotmt.errors import InputError
from pivotmt.phrases import STANDARD_SCORES
from pivotmt.settings import Config, build
from pivotmt.settings.tuning import TuningSettings
from pivotmt.strategies.joining.made_dev import make_dev
from pivotmt.strategies.joining.reversal import ReversedLegs
from pivotmt.strategies.joining.teachers import TEACHING_STRATEGIES, Backwards, is_teacher, pairs_among
from pivotmt.systems.phrase.pair import PhraseBased, pair_of
from pivotmt.systems.phrase.settings import TrainingSettings
from pivotmt.text.tokenizer import Tokenizer
from pivotmt.translator.contract import Capability, Translator, WithGlossary
from pivotmt.translator.dev import DevSet

logger = logging.getLogger(__name__)

Settings = TypeVar("Settings")

FROM_TABLES = ("triangulate", "phrase-fallback")  # the strategies that need a table in every leg


def check_path(legs: list[Translator]) -> None:
    if not legs:
        raise InputError("a path needs at least one model")
    for first, second in itertools.pairwise(legs):
        if first.target != second.source:
            raise InputError(
                f"the path's languages do not meet: {first.source}-{first.target} is followed by "
                f"{second.source}-{second.target}; list the models in order, each starting where the last one ends"
            )
        if names := second.reads.factors:
            raise InputError(
                f"{second.source}-{second.target} reads tokens such as {'|'.join(names)}, but the leg before it "
                "writes plain text; train it with --target-factors only"
            )


def is_joinable(legs: Sequence[Translator]) -> bool:
    """Whether the legs all have tables of probabilities."""
    return all(leg.can(Capability.JOIN) for leg in legs)


def cutting(tokenizer: Tokenizer) -> tuple[str, bool, bool]:
    """A key that is equal for tokenisers that give the same tokens."""
    return tokenizer.segmentation, tokenizer.pretokenized, tokenizer.split_hyphens


@dataclass(frozen=True, eq=False)
class Request:
    paths: list[list[Translator]]  # the first is the default
    direct: Translator | None
    given_dev: DevSet | None
    config: Config
    tunes: bool = True  # false leaves the tuning to the caller
    mono: Sequence[Sequence[str]] = ()  # target texts, each for one more LM of a table that is built
    names: Sequence[str] = ()  # of the paths, in messages; by default they are named after their pivots

    def __post_init__(self) -> None:
        if not self.paths:
            raise InputError("there is no path to join; give at least one, such as fr-en then en-de")
        for legs in self.paths:
            check_path(legs)
        if any(isinstance(leg, WithGlossary) for legs in self.routes for leg in legs):
            raise InputError("a glossary belongs to the whole system; join the models without one, and then add it")
        for leg in itertools.chain(*self.routes):
            if isinstance(leg, Backwards) and not self._teaches(leg):
                raise leg.refusal()
        if len(ends := {f"{legs[0].source}-{legs[-1].target}" for legs in self.routes}) > 1:
            listed = " and ".join(sorted(ends))
            raise InputError(f"all paths must join the same two languages, but these join {listed}")
        if len({legs[0].reads.factors for legs in self.routes}) > 1:
            raise InputError("all paths read the same input, so train their first legs with the same source factors")
        devices = {str(leaf.device) for legs in self.routes for leg in legs for leaf in leg.leaves}
        if len(devices) > 1 and self.name != "cascade":  # which hands on only text
            raise InputError(f"the models are on {' and '.join(sorted(devices))}; load them all with the same device")

    @property
    def routes(self) -> list[list[Translator]]:
        """The paths, and then the direct model as a path of one leg."""
        return [*self.paths, *([[self.direct]] if self.direct else [])]

    def with_only(self, keeps: Callable[[Sequence[Translator]], bool]) -> "Request | None":
        """The request for some of its routes, or None if no pivot is left."""
        paths, direct = list(filter(keeps, self.paths)), self.direct if self.direct and keeps([self.direct]) else None
        has_pivot = any(len(legs) > 1 for legs in paths)
        return dataclasses.replace(self, paths=paths, direct=direct, names=()) if has_pivot else None

    @property
    def name(self) -> str:
        return self.config["strategy"]["name"]

    def settings(self, kind: type[Settings]) -> Settings:
        return build(kind, self.config["strategy"], "strategy")

    @cached_property
    def training(self) -> TrainingSettings:
        return build(TrainingSettings, self.config)

    @cached_property
    def tuning(self) -> TuningSettings:
        return build(TuningSettings, self.config)

    @cached_property
    def reversed_legs(self) -> ReversedLegs:
        return ReversedLegs([leg for legs in self.routes for leg in legs], self.training)

    @cached_property
    def dev(self) -> DevSet | None:
        """The source-target dev set that was given, or else one made from the legs, if they allow it."""
        if not self.tunes:
            return None
        if self.given_dev:
            return self.given_dev
        made = make_dev(self.routes, self.reversed_legs, self.tuning)
        if made is None:
            logger.warning("%s is not tuned: there is no dev set, and the legs keep none to make one from", self.name)
        else:
            logger.info("%s: made a dev set of %d sentences from the legs' own", self.name, len(made.source_lines))
        return made

    def check_tables(self) -> None:
        """Refuse legs that cannot be joined through their words. A teacher is joined through raw text instead."""
        legs = [leg for legs in self.routes for leg in legs]
        for leg in dict.fromkeys(self._phrase_based(leg) for leg in legs if not self._teaches(leg)):
            if leg.taught_lines:  # not for the few that training held out itself
                logger.warning(
                    "%s joins tables, which lack the %s pairs that %s-%s learned after training; to keep them, train "
                    "it with them as a corpus, or choose cascade or nbest",
                    *(self.name, f"{leg.taught_lines:,}", leg.source, leg.target),
                )
        sides = [
            (a.target, [a.writes.tokenizer, b.reads.tokenizer])
            for legs in self.routes
            for a, b in itertools.pairwise(legs)
            if not (is_teacher(a) or is_teacher(b))
        ]
        firsts, lasts = (pairs_among(legs[end] for legs in self.routes) for end in (0, -1))
        sides.append((self.paths[0][0].source, [leg.processing.source for leg in firsts]))
        sides.append((self.paths[0][-1].target, [leg.processing.target for leg in lasts]))
        for language, tokenizers in sides:
            if len({tokenizer.segmentation for tokenizer in tokenizers}) > 1:
                raise InputError(
                    f"{self.name} joins the legs through their words, but they cut '{language}' into different pieces; "
                    "choose combined, which can cut legs again if they keep their corpora, or a strategy such as nbest"
                )
            if len(set(map(cutting, tokenizers))) > 1:
                logger.warning("the legs tokenise '%s' differently, so only the tokens that agree can meet", language)

    def _teaches(self, leg: Translator) -> bool:
        return self.name in TEACHING_STRATEGIES and is_teacher(leg)

    def _phrase_based(self, leg: Translator) -> PhraseBased:
        if not leg.can(Capability.JOIN):
            raise InputError(
                f"{self.name} joins tables of probabilities, but {leg.source}-{leg.target} is a {leg.kind} model; "
                f"{'give its legs instead, or ' * bool(leg.parts)}choose auto, "
                f"{'synthetic, combined, ' * is_teacher(leg)}cascade, select, fallback, nbest or consensus"
            )
        leg = pair_of(leg)
        if len(leg.model.table.score_names) < len(STANDARD_SCORES):
            raise InputError(
                f"{self.name} needs Moses' four standard scores, but the table of {leg.source}-{leg.target} has "
                f"{len(leg.model.table.score_names)}; choose a strategy such as select"
            )
        return leg
