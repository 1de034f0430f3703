"""What the scores of an ablation say: which systems cannot be told apart, and which resources mattered."""

import itertools
import string
from collections.abc import Callable, Sequence

from pivotmt.experiment.scoring.comparison import Facts, Systems, gain_over
from pivotmt.metrics.bootstrap import SIGNIFICANCE_LEVEL

COPYING = "no-spelling-rules"  # the system with every resource that only copies unknown words
USES = {"dev": "as a dev set", "training": "as training text", "halves": "half to train and half to tune"}


def alike_groups(names: Sequence[str], differ: Callable[[str, str], bool]) -> list[list[str]]:
    """Every largest set in which no two differ, in the order of `names` (Piepho 2004: insert and absorb)."""
    groups = {frozenset(names)}
    for pair in itertools.combinations(names, 2):
        if differ(*pair):
            groups = {group - {name} if group >= set(pair) else group for group in groups for name in pair}
            groups = {group for group in groups if not any(group < other for other in groups)}
    return [[names[rank] for rank in ranks] for ranks in sorted(sorted(map(names.index, group)) for group in groups)]


def _letters(systems: Systems) -> dict[str, list[str]]:
    ranked = sorted(
        (name for name in systems if systems[name]["kind"] != "in-domain"), key=lambda name: -systems[name]["bleu"]
    )
    groups = alike_groups(ranked, lambda one, other: systems[one]["bleu_p"][other] < SIGNIFICANCE_LEVEL)
    labels = (letter + str(lap or "") for lap in itertools.count() for letter in string.ascii_lowercase)
    return dict(zip(labels, groups, strict=False))


def _trained_on(systems: Systems, resources: Sequence[str]) -> str | None:
    tried = (name for name, facts in systems.items() if facts["kind"] in ("main", "ablation"))
    return next((name for name in tried if systems[name]["resources"] == resources), None)


def _effects(systems: Systems, main: str) -> dict[str, Facts]:
    """For each resource, the main system's gain over the system that lacks only it."""
    resources, effects = systems[main]["resources"], {}
    for resource in resources:
        if without := _trained_on(systems, [other for other in resources if other != resource]):
            alone = _trained_on(systems, [resource])
            effects[resource] = {"without": without, "alone": alone, **gain_over(systems, main, without)}
    return dict(sorted(effects.items(), key=lambda item: -item[1]["gain"]))


def _figures(gain: Facts) -> str:
    return f"{gain['gain']:+.2f} BLEU, p = {gain['p']:.3f}"


def _is_gain(gain: Facts) -> bool:
    return gain["p"] < SIGNIFICANCE_LEVEL and gain["gain"] > 0


def _verdict(gain: Facts, above: str, level: str, below: str) -> str:
    return level if gain["p"] >= SIGNIFICANCE_LEVEL else above if gain["gain"] > 0 else below


def _against_baselines(systems: Systems, main: str) -> str:
    clauses = [
        f"{_verdict(gain_over(systems, main, name), 'beats', 'cannot be told from', 'falls below')} {words} "
        f"({systems[name]['bleu']:.2f})"
        for name, words in {"gloss": "the word-for-word gloss", "untranslated": "the untranslated source"}.items()
    ]
    return f"The system scores {systems[main]['bleu']:.2f} BLEU. It {' and '.join(clauses)}."


def _on_resources(effects: dict[str, Facts]) -> list[str]:
    openings = (
        "These mattered, in that the system is worse without each",
        "Beside the others, these made no measurable difference",
        "These did harm, in that the system is better without each",
    )
    lists: dict[str, list[str]] = {opening: [] for opening in openings}
    for resource, effect in effects.items():
        lists[_verdict(effect, *openings)].append(f"{resource} ({_figures(effect)})")
    return [f"{opening}: {'; '.join(items)}." for opening, items in lists.items() if items]


def _fewest(systems: Systems, main: str) -> list[str]:
    alike = [
        facts
        for name, facts in systems.items()
        if facts["kind"] == "ablation" and name != COPYING and facts["bleu_p"][main] >= SIGNIFICANCE_LEVEL
    ]
    if not alike:
        return []
    best = min(alike, key=lambda facts: (len(facts["resources"]), -facts["bleu"]))
    names = " + ".join(best["resources"])
    return [f"The fewest resources tried that cannot be told from all of them: {names} ({best['bleu']:.2f} BLEU)."]


def _on_spelling(systems: Systems, main: str) -> list[str]:
    if COPYING not in systems:
        return []
    gain, rates = gain_over(systems, main, COPYING), [systems[name]["unknown_rate"] for name in (COPYING, main)]
    verdict = _verdict(gain, "helped", "made no measurable difference", "did harm")
    unknown = f"unknown words went from {rates[0]:.1%} to {rates[1]:.1%}"
    return [f"The learned spelling rules {verdict} ({_figures(gain)}); {unknown}."]


def _in_domain(systems: Systems) -> Facts | None:
    """Each use of in-domain text by its size, with the gain over having none."""
    if "untuned" not in systems:
        return None
    start = "other-dev" if "other-dev" in systems else "untuned"
    tried = [name for name, facts in systems.items() if facts.get("use") in USES]
    uses: dict[str, list[Facts]] = {}
    for name in sorted(tried, key=lambda name: systems[name]["in_domain_lines"]):
        point = {"system": name, "lines": systems[name]["in_domain_lines"], **gain_over(systems, name, start)}
        uses.setdefault(systems[name]["use"], []).append(point)
    return {"over": start, "uses": {use: uses[use] for use in USES if use in uses}}


def _on_use(use: str, points: Sequence[Facts]) -> str:
    last = points[-1]
    helping = list(itertools.takewhile(_is_gain, reversed(points))) or [last]
    verdict = _verdict(
        last, f"helps from {helping[-1]['lines']:,} lines on", "makes no measurable difference", "does harm"
    )
    return f"In-domain text used {USES[use]} {verdict} (at {last['lines']:,} lines: {_figures(last)})."


def _on_in_domain(systems: Systems, main: str, curves: Facts) -> list[str]:
    start = systems[curves["over"]]
    tuned = f"{start['bleu']:.2f} when tuned on {start['tuned_on']}, and " if start["tuned_on"] else ""
    sentences = [f"With no in-domain text the system scores {tuned}{systems['untuned']['bleu']:.2f} untuned."]
    sentences[0] += " The gains below are over the first of these." * bool(tuned)
    sentences += [_on_use(use, points) for use, points in curves["uses"].items()]
    gains = {use: gain_over(systems, points[-1]["system"], main) for use, points in curves["uses"].items()}
    if better := [f"{USES[use]} ({_figures(gain)})" for use, gain in gains.items() if use != "dev" and _is_gain(gain)]:
        sentences.append(f"The system only tunes on that text, and would do better to use it {' or '.join(better)}.")
    return sentences


def analyse(systems: Systems) -> Facts:
    """`systems` were scored on one test set."""
    main = next(name for name, facts in systems.items() if facts["kind"] == "main")
    effects, curves = _effects(systems, main), _in_domain(systems)
    findings = [_against_baselines(systems, main), *_on_resources(effects), *_fewest(systems, main)]
    findings += _on_spelling(systems, main)
    findings += _on_in_domain(systems, main, curves) if curves else []
    return {"findings": findings, "groups": _letters(systems), "effects": effects, "in_domain": curves}
