"""report.html: one self-contained page. Each section is a template in templates/, fed by a function here."""

from collections.abc import Mapping
from typing import Any

import jinja2

from pivotmt.experiment.analysis.generality import GENERALITY
from pivotmt.experiment.plan import hops, pair_name
from pivotmt.experiment.report import ablation_sections as ablation_report
from pivotmt.experiment.report import plots
from pivotmt.experiment.scoring.outcome import Outcome
from pivotmt.metrics.bootstrap import SIGNIFICANCE_LEVEL

Outcomes = Mapping[str, Outcome]

_MOST_SENTENCES, _MOST_TRANSLATIONS = 200, 2000  # keep the page small enough to send


def _scores(outcomes: Outcomes) -> dict[str, Any] | None:
    systems = {name: outcome.facts for name, outcome in outcomes.items() if outcome.references and not outcome.is_leg}
    if not systems:
        return None
    values = [value for facts in systems.values() for value in (facts["bleu"], *facts["bleu_ci"])]
    ranked = dict(sorted(systems.items(), key=lambda item: -item[1]["bleu"]))
    return {"systems": ranked, "ticks": plots.ticks(min(values), max(values))}


def _having(outcomes: Outcomes, key: str) -> dict[str, dict[str, Any]]:
    return {name: outcome.facts for name, outcome in outcomes.items() if outcome.facts.get(key)}


def _speed(outcomes: Outcomes) -> dict[str, Any] | None:
    systems = {name: each.facts for name, each in outcomes.items() if each.references and not each.is_leg}
    points = {name: (facts["seconds"], facts["bleu"]) for name, facts in systems.items()}
    return plots.scatter(points) if len(points) > 1 else None


def _sweep(results: Mapping[str, Any]) -> dict[str, Any] | None:
    rows = [row for row in results.get("means", []) if row["kind"] != "leg"]
    if not rows:
        return None
    series: dict[str, dict[str, float]] = {}
    for row in rows:
        series.setdefault(row["system"], {})[row["setting"]] = row["bleu"]
    keys = [key for key in next(iter(results["runs"].values()))["swept"] if key != "seed"]
    return {"rows": rows, "keys": ", ".join(keys), "plot": plots.by_setting(series)}


def _hops(outcomes: Outcomes) -> list[dict[str, Any]]:
    """For each cascade, its legs on reference input, and how far it falls below the last of them."""
    paths = []
    for name, outcome in outcomes.items():
        if outcome.facts["kind"] == "cascade":
            prefix = outcome.facts["run"] + "/" if "run" in outcome.facts else ""
            names = [prefix + pair_name(pair) for pair in hops(outcome.facts["path"])]
            legs = [outcomes[leg] for leg in names if leg in outcomes]
            same_reference = legs and outcome.references and legs[-1].references == outcome.references
            loss = legs[-1].facts["bleu"] - outcome.facts["bleu"] if same_reference else None
            if any(leg.references for leg in legs):
                paths.append({"name": name, "whole": outcome.facts, "legs": [leg.facts for leg in legs], "loss": loss})
    return paths


def _times(outcomes: Outcomes) -> dict[str, Any]:
    systems = {name: outcome.facts["stages"] for name, outcome in outcomes.items()}
    stages = list(dict.fromkeys(stage for seconds in systems.values() for stage in seconds))
    longest = max((sum(seconds.values()) for seconds in systems.values()), default=0)
    return {"systems": systems, "stages": stages, "longest": longest or 1}


def _sentences(outcomes: Outcomes) -> dict[str, Any] | None:
    """Sentences from all over the test set, by every system that translated them: first hops show the pivot text."""
    test = next((outcome.test for outcome in outcomes.values() if outcome.test and not outcome.is_leg), None)
    if test is None:
        return None
    shown = {name: each for name, each in outcomes.items() if each.test and each.test.source.lines == test.source.lines}
    count = len(test.source.lines)
    wanted = min(count, _MOST_SENTENCES, max(1, _MOST_TRANSLATIONS // len(shown)))
    return {"test": test, "systems": shown, "numbers": [count * step // wanted for step in range(wanted)]}


def render(results: Mapping[str, Any], outcomes: Outcomes) -> str:
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader("pivotmt.experiment.report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.policies["json.dumps_kwargs"] = {"ensure_ascii": False}
    outcomes = {name: outcome for name, outcome in outcomes.items() if not outcome.is_trial}
    ends = [(each.facts["source"], each.facts["target"]) for each in outcomes.values() if not each.is_leg]
    one_run = {} if "runs" in results else outcomes  # a sweep leaves the explanations to each run's own report
    return templates.get_template("report.html").render(
        results=results,
        title=", ".join(dict.fromkeys(" → ".join(pair) for pair in ends)),
        level=SIGNIFICANCE_LEVEL,
        scores=_scores(outcomes),
        sweep=_sweep(results),
        gains=_having(one_run, "gains"),
        speed=None if "resources" in results else _speed(one_run),
        combinations=ablation_report.combinations(results),
        curves=ablation_report.curves(results),
        main=next((each.facts for each in one_run.values() if each.facts["kind"] == "main"), None),
        fallbacks=_having(one_run, "fallback"),
        choosers=_having(one_run, "choices"),
        words=_having(one_run, "words"),
        generality=GENERALITY,
        hops=_hops(one_run),
        times=_times(outcomes),
        sentences=_sentences(outcomes),
    )
