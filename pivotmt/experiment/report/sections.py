"""The report's sections. Each is a template in templates/, fed by a function here."""

from collections.abc import Mapping
from typing import Any

import jinja2

from pivotmt.experiment.ablation.findings import COPYING, USES
from pivotmt.experiment.analysis.generality import GENERALITY
from pivotmt.experiment.outcome import Outcomes, of_kind, ranked
from pivotmt.experiment.report import plots
from pivotmt.metrics.bootstrap import SIGNIFICANCE_LEVEL

_MOST_SENTENCES, _MOST_TRANSLATIONS = 200, 2000  # keep the page small enough to send


def _scores(outcomes: Outcomes) -> dict[str, Any]:
    systems = ranked(outcomes)
    values = [value for outcome in systems.values() for value in (outcome.bleu, *outcome.scores["bleu"].interval)]
    return {"systems": systems, "ticks": plots.ticks(min(values), max(values))} if systems else {}


def _combinations(outcomes: Outcomes, groups: Mapping[str, list[str]]) -> dict[str, Any]:
    letters = {
        name: "".join(letter if name in group else " " * len(letter) for letter, group in groups.items())
        for name in outcomes
    }
    return _scores(of_kind(outcomes, "main", "baseline", "ablation")) | {"letters": letters, "copying": COPYING}


def _curves(outcomes: Outcomes, in_domain: Mapping[str, Any] | None) -> dict[str, Any] | None:
    if not (in_domain and in_domain["uses"]):
        return None
    uses = {USES[use]: points for use, points in in_domain["uses"].items()}
    series = {use: [(each["lines"], outcomes[each["system"]].bleu) for each in points] for use, points in uses.items()}
    without = {
        f"none, tuned on {outcome.tuned_on}" if outcome.tuned_on else "none, untuned": outcome
        for outcome in (outcomes[in_domain["over"]], outcomes["untuned"])
    }
    plot = plots.by_size(series, {label: outcome.bleu for label, outcome in without.items()})
    return {"plot": plot, "without": without, "uses": uses}


def _speed(outcomes: Outcomes) -> dict[str, Any] | None:
    points = {name: (outcome.seconds, outcome.bleu) for name, outcome in ranked(outcomes).items()}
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
    for name, outcome in of_kind(outcomes, "cascade").items():
        legs = [outcomes[leg] for leg in outcome.legs or ()]
        loss = legs[-1].bleu - outcome.bleu if outcome.scores and legs[-1].references == outcome.references else None
        if any(leg.scores for leg in legs):
            paths.append({"name": name, "whole": outcome, "legs": legs, "loss": loss})
    return paths


def _pretrained(outcomes: Outcomes) -> dict[tuple[str, ...], list[str]]:
    """The systems that use each pretrained model, by its name, revision and licence."""
    users: dict[tuple[str, ...], list[str]] = {}
    for name, outcome in outcomes.items():
        for origin in outcome.pretrained or ():
            users.setdefault((origin["name"], origin["revision"], origin["licence"]), []).append(name)
    return users


def _times(outcomes: Outcomes) -> dict[str, Any]:
    systems = {name: outcome.stages for name, outcome in outcomes.items()}
    stages = list(dict.fromkeys(stage for seconds in systems.values() for stage in seconds))
    longest = max((sum(seconds.values()) for seconds in systems.values()), default=0)
    return {"systems": systems, "stages": stages, "longest": longest or 1}


def _sentences(outcomes: Outcomes) -> dict[str, Any] | None:
    """Sentences from all over the test set, by every system that translated them: first hops show the pivot text."""
    test = next((outcome.test for outcome in outcomes.values() if outcome.test and outcome.kind != "leg"), None)
    if test is None:
        return None
    shown = {name: each for name, each in outcomes.items() if each.test and each.test.source.lines == test.source.lines}
    count = len(test.source.lines)
    wanted = min(count, _MOST_SENTENCES, max(1, _MOST_TRANSLATIONS // len(shown)))
    return {"test": test, "systems": shown, "numbers": [count * step // wanted for step in range(wanted)]}


def render(results: Mapping[str, Any], every: Outcomes) -> str:
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader("pivotmt.experiment.report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.policies["json.dumps_kwargs"] = {"ensure_ascii": False}
    outcomes = {name: outcome for name, outcome in every.items() if not outcome.is_unsaved}
    ends = [(each.source, each.target) for each in outcomes.values() if each.kind != "leg"]
    one_run = {} if "runs" in results else outcomes  # a sweep leaves the explanations to each run's own report
    return templates.get_template("report.html").render(
        results=results,
        systems=every,
        title=", ".join(dict.fromkeys(" → ".join(pair) for pair in ends)),
        level=SIGNIFICANCE_LEVEL,
        scores=_scores(outcomes),
        sweep=_sweep(results),
        gains={name: each for name, each in one_run.items() if each.gains},
        speed=None if "resources" in results else _speed(one_run),
        combinations=_combinations(every, results["groups"]) if of_kind(every, "ablation") else None,
        curves=_curves(every, results.get("in_domain")),
        main=next(iter(of_kind(one_run, "main").values()), None),
        fallbacks={name: each for name, each in one_run.items() if each.fallback},
        choosers={name: each for name, each in one_run.items() if each.choices},
        words={name: each for name, each in one_run.items() if each.words},
        terms={name: each for name, each in one_run.items() if each.words and "specific" in each.words},
        chosen={name: each for name, each in one_run.items() if each.choice},
        pretrained=_pretrained(outcomes),
        generality=GENERALITY,
        hops=_hops(one_run),
        times=_times(outcomes),
        sentences=_sentences(outcomes),
    )
