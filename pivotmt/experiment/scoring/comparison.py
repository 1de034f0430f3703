"""Systems against each other: gains with their significance, the best path for each sentence, means over seeds."""

from collections.abc import Mapping, Sequence
from statistics import fmean
from typing import Any

from pivotmt.metrics.scores import Metric, Statistics

Facts = dict[str, Any]
Systems = Mapping[str, Facts]


def paths_of(systems: Systems) -> list[str]:
    """What a strategy can choose among: the cascades, and a direct system that is not only a reference."""
    return [name for name, facts in systems.items() if facts["kind"] == "cascade" or facts.get("use") == "input"]


def gain_over(systems: Systems, name: str, other: str) -> Facts:
    return {"gain": systems[name]["bleu"] - systems[other]["bleu"], "p": systems[name]["bleu_p"][other]}


def add_gains(systems: Systems) -> None:
    """`systems` were scored on one test set."""
    cascades, direct = ([name for name in systems if systems[name]["kind"] == kind] for kind in ("cascade", "direct"))
    best = sorted(cascades, key=lambda name: -systems[name]["bleu"])[:1]
    for name, facts in systems.items():
        roles = dict.fromkeys(direct, "the direct system") if facts["kind"] in ("cascade", "strategy") else {}
        if facts["kind"] == "strategy":
            default = cascades[:1] if facts.get("fallback") else []
            roles = dict.fromkeys(facts.get("inputs", []), "an input") | roles
            roles |= dict.fromkeys(default, "the default path") | dict.fromkeys(best, "the best cascade")
        facts["gains"] = [
            {"over": other, "role": role, **gain_over(systems, name, other)} for other, role in roles.items()
        ]


def oracle(metric: Metric, statistics: Mapping[str, Statistics]) -> Facts:
    """From the best path's output, each sentence in turn takes the path that gives the highest corpus score."""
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


def agreement(choices: Facts, best: Facts) -> float | None:
    """How often a strategy took the winning path, among the sentences in which it took one and one won."""
    taken, paths = list(choices["counts"]), list(best["wins"])
    pairs = zip(choices["by_line"], best["winners"], strict=True)
    hits = [taken[own] == paths[winner] for own, winner in pairs if None not in (own, winner)]
    return fmean(hits) if hits else None


def _mean(systems: Systems, names: Sequence[str]) -> Facts:
    scores = [systems[name]["bleu"] for name in names]
    means = {key: fmean(systems[name][key] for name in names) for key in ("bleu", "chrf", "seconds")}
    distinct = len({systems[name]["translation_hash"] for name in names})
    return means | {"bleu_range": [min(scores), max(scores)], "seeds": len(names), "distinct_outputs": distinct}


def _mean_gain(gains: Sequence[Facts]) -> Facts | None:
    """With the largest p-value of any seed, or 1 if the seeds disagree about the sign."""
    if not gains:
        return None
    agreed = len({each["gain"] > 0 for each in gains}) == 1
    return {"gain": fmean(each["gain"] for each in gains), "p": max(each["p"] for each in gains) if agreed else 1.0}


def means(systems: Systems, swept: Mapping[str, Mapping[str, str]]) -> list[Facts]:
    """Each system's mean over the seeds, for each value of the other swept keys. `swept` has each run's values."""
    groups: dict[tuple[str, str], dict[str | None, str]] = {}  # (setting, system) -> seed -> full name
    for name, facts in systems.items():
        if facts["bleu"] is not None:
            values = swept[facts["run"]]
            setting = ", ".join(value for key, value in values.items() if key != "seed")
            groups.setdefault((setting, name.partition("/")[2]), {})[values.get("seed")] = name
    first, rows = next(iter(groups), ("", ""))[0], []
    for (setting, system), names in groups.items():
        kind = systems[next(iter(names.values()))]["kind"]
        gains = [gain for name in names.values() for gain in systems[name].get("gains", [])]
        earlier = groups.get((first, system), {})
        over = {
            "cascade": [gain for gain in gains if gain["role"] == "the best cascade"],
            "direct": [gain for gain in gains if gain["role"] == "the direct system"],
            "first": [
                gain_over(systems, name, earlier[seed])
                for seed, name in names.items()
                if earlier.get(seed) in systems[name]["bleu_p"]
            ],
        }
        row = {"setting": setting, "system": system, "kind": kind, **_mean(systems, list(names.values()))}
        rows.append(row | {f"over_{key}": _mean_gain(own) for key, own in over.items()})
    return rows
