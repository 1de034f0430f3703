"""The data of the report's sections on an ablation."""

from collections.abc import Mapping
from typing import Any

from pivotmt.experiment.ablation.findings import COPYING, USES
from pivotmt.experiment.report import plots


def combinations(results: Mapping[str, Any]) -> dict[str, Any] | None:
    systems = {name: facts for name, facts in results["systems"].items() if facts["kind"] != "in-domain"}
    if not any(facts["kind"] == "ablation" for facts in systems.values()):
        return None
    bounds = [bound for facts in systems.values() for bound in facts["bleu_ci"]]
    letters = {
        name: "".join(letter if name in group else " " * len(letter) for letter, group in results["groups"].items())
        for name in systems
    }
    ranked = dict(sorted(systems.items(), key=lambda item: -item[1]["bleu"]))
    return {"systems": ranked, "letters": letters, "copying": COPYING, "ticks": plots.ticks(min(bounds), max(bounds))}


def curves(results: Mapping[str, Any]) -> dict[str, Any] | None:
    if not (found := results.get("in_domain")) or not found["uses"]:
        return None
    systems = results["systems"]
    series = {
        USES[use]: [(point["lines"], systems[point["system"]]["bleu"]) for point in points]
        for use, points in found["uses"].items()
    }
    without = {
        f"none, tuned on {facts['tuned_on']}" if facts["tuned_on"] else "none, untuned": facts
        for facts in (systems[name] for name in dict.fromkeys([found["over"], "untuned"]))
    }
    plot = plots.by_size(series, {label: facts["bleu"] for label, facts in without.items()})
    return {"plot": plot, "without": without, "uses": {USES[use]: points for use, points in found["uses"].items()}}
