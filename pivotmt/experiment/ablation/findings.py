"""What the scores of an ablation say: which systems cannot be told apart, and which resources mattered."""

import itertools
import string
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from pivotmt.experiment.outcome import Gain, Outcome, Outcomes, of_kind, ranked
from pivotmt.experiment.scoring.comparison import gain_over
from pivotmt.metrics.bootstrap import SIGNIFICANCE_LEVEL

COPYING = "no-spelling-rules"  # the system with every resource that only copies unknown words
USES = {"dev": "as a dev set", "training": "as training text", "halves": "half to train and half to tune"}


class Effect(Gain):
    """The main system's gain from one resource."""

    without: str  # the system that lacks only it
    alone: str | None  # the system that has only it


class Point(Gain):
    """The gain from so many lines of in-domain text."""

    system: str
    lines: int


def alike_groups(names: Sequence[str], differ: Callable[[str, str], bool]) -> list[list[str]]:
    """Every largest set in which no two differ, in the order of `names` (Piepho 2004: insert and absorb)."""
    groups = {frozenset(names)}
    for pair in itertools.combinations(names, 2):
        if differ(*pair):
            groups = {group - {name} if group >= set(pair) else group for group in groups for name in pair}
            groups = {group for group in groups if not any(group < other for other in groups)}
    return [[names[rank] for rank in ranks] for ranks in sorted(sorted(map(names.index, group)) for group in groups)]


def _letters(systems: Outcomes) -> dict[str, list[str]]:
    names = list(ranked(of_kind(systems, "main", "baseline", "ablation")))
    groups = alike_groups(names, lambda one, other: gain_over(systems, one, other)["p"] < SIGNIFICANCE_LEVEL)
    labels = (letter + str(lap or "") for lap in itertools.count() for letter in string.ascii_lowercase)
    return dict(zip(labels, groups, strict=False))


def _trained_on(systems: Outcomes, resources: Sequence[str]) -> str | None:
    return next(
        (name for name, each in of_kind(systems, "main", "ablation").items() if each.resources == resources), None
    )


def _effects(systems: Outcomes, main: str) -> dict[str, Effect]:
    resources = systems[main].resources or []
    effects: dict[str, Effect] = {}
    for resource in resources:
        if without := _trained_on(systems, [other for other in resources if other != resource]):
            alone = _trained_on(systems, [resource])
            effects[resource] = {"without": without, "alone": alone, **gain_over(systems, main, without)}
    return dict(sorted(effects.items(), key=lambda item: -item[1]["gain"]))


def _figures(gain: Gain) -> str:
    return f"{gain['gain']:+.2f} BLEU, p = {gain['p']:.3f}"


def _is_gain(gain: Gain) -> bool:
    return gain["p"] < SIGNIFICANCE_LEVEL and gain["gain"] > 0


def _verdict(gain: Gain, above: str, level: str, below: str) -> str:
    return level if gain["p"] >= SIGNIFICANCE_LEVEL else above if gain["gain"] > 0 else below


def _against_baselines(systems: Outcomes, main: str) -> str:
    clauses = [
        f"{_verdict(gain_over(systems, main, name), 'beats', 'cannot be told from', 'falls below')} {words} "
        f"({systems[name].bleu:.2f})"
        for name, words in {"gloss": "the word-for-word gloss", "untranslated": "the untranslated source"}.items()
    ]
    return f"The system scores {systems[main].bleu:.2f} BLEU. It {' and '.join(clauses)}."


def _on_resources(effects: dict[str, Effect]) -> list[str]:
    openings = (
        "These mattered, in that the system is worse without each",
        "Beside the others, these made no measurable difference",
        "These did harm, in that the system is better without each",
    )
    lists: dict[str, list[str]] = {opening: [] for opening in openings}
    for resource, effect in effects.items():
        lists[_verdict(effect, *openings)].append(f"{resource} ({_figures(effect)})")
    return [f"{opening}: {'; '.join(items)}." for opening, items in lists.items() if items]


def _fewest(systems: Outcomes, main: str) -> list[str]:
    alike = [
        (outcome.resources or [], outcome.bleu)
        for name, outcome in ranked(of_kind(systems, "ablation")).items()
        if name != COPYING and gain_over(systems, name, main)["p"] >= SIGNIFICANCE_LEVEL
    ]
    if not alike:
        return []
    names, bleu = min(alike, key=lambda each: len(each[0]))
    return [f"The fewest resources tried that cannot be told from all of them: {' + '.join(names)} ({bleu:.2f} BLEU)."]


def _on_spelling(systems: Outcomes, main: str) -> list[str]:
    if COPYING not in systems:
        return []
    gain, rates = gain_over(systems, main, COPYING), [systems[name].unknown_rate for name in (COPYING, main)]
    verdict = _verdict(gain, "helped", "made no measurable difference", "did harm")
    unknown = f"unknown words went from {rates[0]:.1%} to {rates[1]:.1%}"
    return [f"The learned spelling rules {verdict} ({_figures(gain)}); {unknown}."]


def _curves(systems: Outcomes, start: str) -> dict[str, list[Point]]:
    """Each use of in-domain text by its size, with the gain over `start`, which has none."""
    curves: dict[str, list[Point]] = {use: [] for use in USES}
    for name, outcome in systems.items():
        if outcome.use and outcome.in_domain_lines:
            curves[outcome.use].append(
                {"system": name, "lines": outcome.in_domain_lines, **gain_over(systems, name, start)}
            )
    return {use: sorted(points, key=lambda point: point["lines"]) for use, points in curves.items() if points}


def _on_use(use: str, points: Sequence[Point]) -> str:
    last = points[-1]
    helping = list(itertools.takewhile(_is_gain, reversed(points))) or [last]
    verdict = _verdict(
        last, f"helps from {helping[-1]['lines']:,} lines on", "makes no measurable difference", "does harm"
    )
    return f"In-domain text used {USES[use]} {verdict} (at {last['lines']:,} lines: {_figures(last)})."


def _on_in_domain(systems: Outcomes, main: str, start: Outcome, curves: Mapping[str, list[Point]]) -> list[str]:
    tuned = f"{start.bleu:.2f} when tuned on {start.tuned_on}, and " if start.tuned_on else ""
    sentences = [f"With no in-domain text the system scores {tuned}{systems['untuned'].bleu:.2f} untuned."]
    sentences[0] += " The gains below are over the first of these." * bool(tuned)
    sentences += [_on_use(use, points) for use, points in curves.items()]
    gains = {use: gain_over(systems, points[-1]["system"], main) for use, points in curves.items()}
    if better := [f"{USES[use]} ({_figures(gain)})" for use, gain in gains.items() if use != "dev" and _is_gain(gain)]:
        sentences.append(f"The system only tunes on that text, and would do better to use it {' or '.join(better)}.")
    return sentences


def conclusions(systems: Outcomes) -> dict[str, Any]:
    """The keys that an ablation adds to results.json. `systems` were scored on one test set."""
    (main,) = of_kind(systems, "main")
    effects, in_domain = _effects(systems, main), None
    findings = [_against_baselines(systems, main), *_on_resources(effects), *_fewest(systems, main)]
    findings += _on_spelling(systems, main)
    if start := next((name for name in ("other-dev", "untuned") if name in systems), None):
        curves = _curves(systems, start)
        findings += _on_in_domain(systems, main, systems[start], curves)
        in_domain = {"over": start, "uses": curves}
    return {"findings": findings, "groups": _letters(systems), "effects": effects, "in_domain": in_domain}
