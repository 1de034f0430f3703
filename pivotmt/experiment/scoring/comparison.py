"""Systems against each other: scores, gains, the best path for each sentence, and means over seeds."""

import functools
from collections.abc import Callable, Mapping, Sequence
from statistics import fmean
from typing import Any, TypedDict

import numpy as np

from pivotmt.experiment.cache import Cache
from pivotmt.experiment.outcome import Gain, Outcome, Outcomes, PathsTaken, Score, of_kind, ranked
from pivotmt.metrics import bootstrap
from pivotmt.metrics.scores import Metric, Scorer, Statistics


class Oracle(TypedDict):
    bleu: float
    wins: dict[str, int]  # of each path
    ties: int
    winners: list[int | None]  # for each line, a place in `wins`; None for a tie


def _statistics(metric: Metric, outcomes: Outcomes, cache: Cache) -> dict[str, Statistics]:
    def of(outcome: Outcome) -> Statistics:
        inputs = (metric.signature, outcome.references, outcome.lines)
        return np.array(cache.value("score", inputs, lambda: metric.statistics(outcome.lines)[0].tolist()).value)

    return {name: of(outcome) for name, outcome in outcomes.items()}


def _scorer(outcomes: Outcomes) -> Scorer:
    first = next(iter(outcomes.values()))
    return Scorer([first.references], first.lowercase)


def scored_alike(outcomes: Outcomes) -> list[dict[str, Outcome]]:
    """The systems that can be compared: a test set and the case decide a score's signature."""
    groups: dict[tuple[str | None, bool], dict[str, Outcome]] = {}
    for name, outcome in outcomes.items():
        if outcome.references:
            groups.setdefault((outcome.test_set, outcome.lowercase), {})[name] = outcome
    return list(groups.values())


def counting_tasks(outcomes: Outcomes, cache: Cache) -> list[Callable[[], object]]:
    """The slow part of `add_scores`, as tasks that leave their results in the cache."""
    return [
        functools.partial(_statistics, metric, group, cache)
        for group in scored_alike(outcomes)
        for metric in _scorer(group).metrics.values()
    ]


def add_scores(outcomes: Outcomes, cache: Cache) -> None:
    """Score each system that has references, with p-values against those that are scored alike."""
    for group in scored_alike(outcomes):
        scorer = _scorer(group)
        for key, metric in scorer.metrics.items():
            statistics = list(_statistics(metric, group, cache).values())
            estimates = dict(zip(group, bootstrap.estimates(metric, statistics), strict=True))
            for name, estimate in estimates.items():
                p_values = {other: estimate.p_value(estimates[other]) for other in group if other != name}
                group[name].scores[key] = Score(estimate.score, estimate.interval, p_values)
        for outcome in group.values():
            outcome.signatures = bootstrap.signatures(scorer)


def line_chrf(outcomes: Outcomes, cache: Cache) -> dict[str, list[float]]:
    """Each line's chrF, in every scored system but the legs. BLEU is too coarse for a single sentence."""
    scores = {}
    for group in scored_alike(ranked(outcomes)):
        metric = _scorer(group).chrf
        for name, statistics in _statistics(metric, group, cache).items():
            scores[name] = list(map(metric.score, statistics.tolist()))
    return scores


def paths_of(outcomes: Outcomes) -> dict[str, Outcome]:
    """What a strategy can choose among: the cascades, and a direct system that is not only a reference."""
    return {name: each for name, each in outcomes.items() if each.kind == "cascade" or each.use == "input"}


def gain_over(outcomes: Outcomes, name: str, other: str) -> Gain:
    return Gain(gain=outcomes[name].bleu - outcomes[other].bleu, p=outcomes[name].scores["bleu"].p[other])


def _add_gains(outcomes: Outcomes) -> None:
    cascades, direct = of_kind(outcomes, "cascade"), of_kind(outcomes, "direct")
    for name, outcome in outcomes.items():
        roles = dict.fromkeys(direct, "the direct system") if outcome.kind in ("cascade", "strategy") else {}
        if outcome.kind == "strategy":
            roles = dict.fromkeys(outcome.inputs or (), "an input") | roles
            roles |= dict.fromkeys(list(cascades)[:1] if outcome.fallback else (), "the default path")
            roles |= dict.fromkeys(list(ranked(cascades))[:1], "the best cascade")
        outcome.gains = [
            {"over": other, "role": role, **gain_over(outcomes, name, other)} for other, role in roles.items()
        ]


def compare_paths(outcomes: Outcomes, cache: Cache) -> Oracle | None:
    """Add gains, and agreement with the oracle, to one run's outcomes. Gives the oracle, if there is a choice."""
    whole = {name: each for name, each in outcomes.items() if each.scores and each.kind != "leg"}
    _add_gains(whole)
    if len(paths := paths_of(whole)) < 2:
        return None
    metric = _scorer(paths).bleu
    best = oracle(metric, _statistics(metric, paths, cache))
    for choices in filter(None, (outcome.choices for outcome in whole.values())):
        choices["agreement"] = _agreement(choices, best)
    return best


def oracle(metric: Metric, statistics: Mapping[str, Statistics]) -> Oracle:
    """Each sentence's best path: from the best output, each in turn takes the one that most raises the corpus score."""
    rows = list(statistics.values())
    start = max(rows, key=lambda own: metric.score(own.sum(axis=0).tolist()))
    total = start.sum(axis=0)
    winners: list[int | None] = []
    for line in range(len(start)):
        totals = [total - start[line] + own[line] for own in rows]
        scores = [metric.score(each.tolist()) for each in totals]
        best = scores.index(max(scores))
        total = totals[best]
        winners.append(best if scores.count(scores[best]) == 1 else None)
    wins = {name: winners.count(number) for number, name in enumerate(statistics)}
    return {"bleu": metric.score(total.tolist()), "wins": wins, "ties": winners.count(None), "winners": winners}


def _agreement(choices: PathsTaken, best: Oracle) -> float | None:
    """How often a strategy took the winning path, among the sentences in which it took one and one won."""
    taken, paths = list(choices["counts"]), list(best["wins"])
    pairs = zip(choices["by_line"], best["winners"], strict=True)
    hits = [taken[own] == paths[winner] for own, winner in pairs if own is not None and winner is not None]
    return fmean(hits) if hits else None


def _mean(seeds: Sequence[Outcome]) -> dict[str, Any]:
    bleu = [outcome.bleu for outcome in seeds]
    return {
        **{key: fmean(outcome.scores[key].value for outcome in seeds) for key in seeds[0].scores},
        "seconds": fmean(outcome.seconds for outcome in seeds),
        "bleu_range": [min(bleu), max(bleu)],
        "seeds": len(seeds),
        "distinct_outputs": len({tuple(outcome.lines) for outcome in seeds}),
    }


def _mean_gain(gains: Sequence[Gain]) -> Gain | None:
    """The mean, with the largest p-value of any seed, or 1 if the seeds disagree about the sign."""
    if not gains:
        return None
    agreed = len({each["gain"] > 0 for each in gains}) == 1
    return {"gain": fmean(each["gain"] for each in gains), "p": max(each["p"] for each in gains) if agreed else 1.0}


def means(outcomes: Outcomes, swept: Mapping[str, Mapping[str, str]]) -> list[dict[str, Any]]:
    """Each system's mean over the seeds, for each value of the other swept keys. `swept` has each run's values."""
    groups: dict[tuple[str, str], dict[str | None, str]] = {}  # (setting, system) -> seed -> full name
    for name, outcome in outcomes.items():
        if outcome.scores and outcome.run:
            values = swept[outcome.run]
            setting = ", ".join(value for key, value in values.items() if key != "seed")
            groups.setdefault((setting, name.partition("/")[2]), {})[values.get("seed")] = name
    rows = []
    for (setting, system), names in groups.items():
        seeds = [outcomes[name] for name in names.values()]
        gains = [gain for outcome in seeds for gain in outcome.gains or ()]
        comparable = {*names.values(), *seeds[0].scores["bleu"].p}
        first = next(at for (at, own), found in groups.items() if own == system and comparable & {*found.values()})
        earlier = groups[first, system]
        over = {
            "cascade": [gain for gain in gains if gain["role"] == "the best cascade"],
            "direct": [gain for gain in gains if gain["role"] == "the direct system"],
            "first": [
                gain_over(outcomes, name, earlier[seed])
                for seed, name in names.items()
                if earlier.get(seed) in outcomes[name].scores["bleu"].p
            ],
        }
        row = {"setting": setting, "system": system, "kind": seeds[0].kind, **_mean(seeds)}
        row |= {"pretrained": seeds[0].pretrained, "systems": list(names.values()), "first": first}
        rows.append(row | {f"over_{key}": _mean_gain(own) for key, own in over.items()})
    return rows
