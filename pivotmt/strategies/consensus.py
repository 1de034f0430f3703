"""Consensus: the candidate that agrees most with the lists of several systems (DeNero et al. 2010).

This is minimum Bayes risk under a linear BLEU whose weights, one for each system and n-gram order, are tuned
together with those of the length and the models' own scores.
"""

from collections.abc import Sequence
from dataclasses import dataclass

from pivotmt.metrics.ngrams import ORDER
from pivotmt.settings import choices, group_config, require
from pivotmt.storage import stored
from pivotmt.strategies import join
from pivotmt.strategies.cascade import Cascade
from pivotmt.strategies.ranking.agreement import expected_matches, posteriors
from pivotmt.strategies.ranking.rescoring import (
    SCORE,
    WORDS,
    Features,
    ListSettings,
    Rescorer,
    Rivals,
    starting_weights,
)
from pivotmt.strategies.request import FROM_TABLES, Request, is_joinable
from pivotmt.translator.contract import Translator

MATCHES = "Matches"


@dataclass(frozen=True)
class ConsensusSettings(ListSettings):
    systems: tuple[str, ...]
    paths_apart: bool
    sharpness: float

    def __post_init__(self) -> None:
        super().__post_init__()
        others = [name for name in choices("strategy") if name not in ("auto", "consensus")]
        known = bool(self.systems) and set(self.systems) <= set(others)
        require(known, "strategy.systems", list(self.systems), f"a list of names from {', '.join(others)}")
        require(self.sharpness > 0, "strategy.sharpness", self.sharpness, "above 0")


@stored("consensus")
@dataclass(frozen=True, eq=False, repr=False)
class Consensus(Rescorer):
    sharpness: float

    kind = "consensus"

    def features(self, rivals: Rivals) -> Features:
        pooled = rivals.pooled
        probability = posteriors(pooled.scores * self.sharpness, *rivals.list_numbers)
        matches = expected_matches(
            pooled.words.sentences, pooled.sentence, rivals.system, probability, len(rivals.lists)
        )
        return rivals.basic_features() | {MATCHES: matches.flatten(1)}


def can_use(name: str, legs: Sequence[Translator]) -> bool:
    """Whether a path goes into the input of this name."""
    return name not in FROM_TABLES or is_joinable(legs)


def _inputs(request: Request, name: str, paths_apart: bool) -> list[Translator]:
    if name == "cascade":
        return [Cascade(legs) for legs in request.routes]
    config = request.config | {"strategy": group_config("strategy", name)}
    # Paths without tables are left out. If none has any, and there is no other input, the strategy says what it lacks.
    own = request.with_only(is_joinable) if name in FROM_TABLES else request
    if not own and not set(request.settings(ConsensusSettings).systems) <= set(FROM_TABLES):
        return []
    own = own or request
    groups = [[legs] for legs in own.paths] if paths_apart else [own.paths]
    return [join(paths, config, direct=own.direct, dev=request.dev) for paths in groups]


def untuned_consensus(systems: Sequence[Translator], settings: ListSettings, sharpness: float) -> Consensus:
    """A consensus where systems and orders count alike, and a word pays if a third of its n-grams should match."""
    matches = ORDER * len(systems)
    weights = {MATCHES: [1 / matches] * matches, WORDS: [-1 / 3], SCORE: [0.2]}
    return Consensus(systems, settings.branching, settings.size, starting_weights(weights, systems), sharpness)


def build(request: Request) -> Consensus:
    settings = request.settings(ConsensusSettings)
    names = dict.fromkeys(settings.systems)
    systems = [system for name in names for system in _inputs(request, name, settings.paths_apart)]
    return untuned_consensus(systems, settings, settings.sharpness).fitted(request)
