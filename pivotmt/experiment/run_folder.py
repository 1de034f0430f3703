"""What a run leaves in its folder: translations, results.json and report.html."""

import contextlib
import json
import logging
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from pivotmt.errors import InputError
from pivotmt.experiment.ablation import findings
from pivotmt.experiment.cache import Cache, digest, lock_on_first, make_folder
from pivotmt.experiment.data.texts import Bitext
from pivotmt.experiment.report.sections import render
from pivotmt.experiment.scoring import comparison
from pivotmt.experiment.scoring.outcome import Outcome
from pivotmt.metrics import bootstrap
from pivotmt.metrics.scores import Metric, Scorer, Statistics
from pivotmt.parallel import ranks
from pivotmt.text.files import read_lines, write_lines

logger = logging.getLogger(__name__)

RESULTS, REPORT, OWN_FOLDER = "results.json", "report.html", ".pivotmt"
_UNSCORED = dict.fromkeys(("bleu", "bleu_ci", "chrf", "chrf_ci"))


def claim(out: Path) -> contextlib.AbstractContextManager[Any]:
    """Make `out` a run's folder, unless that would overwrite something else. Jobs write to it under this lock."""
    for path in (out / RESULTS, out / REPORT, *out.glob("translations/*"), *out.glob("models/*")):
        if path.exists() and not (out / OWN_FOLDER).is_dir():
            raise InputError(f"{out} holds {path.relative_to(out)}, which no run wrote; name a new or empty folder")
    return lock_on_first(make_folder(make_folder(out) / OWN_FOLDER) / "lock")


def _statistics(metric: Metric, lines: list[str], references: list[str], cache: Cache) -> Statistics:
    inputs = (metric.signature, references, lines)
    return np.array(cache.value("score", inputs, lambda: metric.statistics(lines)[0].tolist()).value)


def _score(outcomes: Mapping[str, Outcome], references: list[str], lowercase: bool, cache: Cache) -> None:
    """Add scores, intervals and p-values to the facts of systems that share a test set."""
    scorer = Scorer([references], lowercase)
    for key, metric in scorer.metrics.items():
        statistics = [_statistics(metric, outcome.lines, references, cache) for outcome in outcomes.values()]
        estimates = dict(zip(outcomes, bootstrap.estimates(metric, statistics), strict=True))
        for name, estimate in estimates.items():
            p_values = {other: estimate.p_value(estimates[other]) for other in estimates if other != name}
            outcomes[name].facts |= {key: estimate.score, f"{key}_ci": estimate.interval, f"{key}_p": p_values}
    for outcome in outcomes.values():
        outcome.facts["signatures"] = bootstrap.signatures(scorer)


def _compare_within_run(outcomes: Mapping[str, Outcome], cache: Cache) -> dict[str, Any] | None:
    """Add gains, and agreement with the oracle, to the facts. Returns the oracle, if there are paths to choose from."""
    systems = {name: each.facts for name, each in outcomes.items() if each.references and not each.is_leg}
    comparison.add_gains(systems)
    paths = {name: outcomes[name] for name in comparison.paths_of(systems)}
    if len(paths) < 2:
        return None
    first = next(iter(paths.values()))
    metric = Scorer([first.references], first.facts["lowercase"]).bleu
    statistics = {name: _statistics(metric, each.lines, first.references, cache) for name, each in paths.items()}
    oracle = comparison.oracle(metric, statistics)
    for facts in systems.values():
        if "choices" in facts:
            facts["choices"]["agreement"] = comparison.agreement(facts["choices"], oracle)
    return oracle


def _as_json(results: Mapping[str, Any]) -> str:
    """Indented, but with each list of numbers on one line."""
    text = json.dumps(results, indent=2, ensure_ascii=False)
    return re.sub(r"\[\n([-+.,\w\s]*)\]", lambda found: f"[{' '.join(found[1].split())}]", text)


def _write(out: Path, outcomes: dict[str, Outcome], header: dict[str, Any], cache: Cache) -> dict[str, Any]:
    alike: dict[Any, dict[str, Outcome]] = {}
    for name, outcome in outcomes.items():
        outcome.facts = _UNSCORED | outcome.facts
        if outcome.references:
            alike.setdefault((outcome.facts["test_set"], outcome.facts["lowercase"]), {})[name] = outcome
    for (_, lowercase), group in alike.items():
        _score(group, next(iter(group.values())).references, lowercase, cache)
    systems = {name: outcome.facts for name, outcome in outcomes.items()}
    scored = [outcome for outcome in outcomes.values() if outcome.references]
    signatures = min(scored, key=lambda outcome: outcome.is_leg).facts["signatures"] if scored else {}
    analysis: dict[str, Any]
    if "runs" in header:
        analysis = {"means": comparison.means(systems, {label: run["swept"] for label, run in header["runs"].items()})}
    elif "resources" in header:
        analysis = findings.analyse(systems)
    else:
        analysis = {"oracle": _compare_within_run(outcomes, cache)}
    results = {"systems": systems, **analysis, "signatures": signatures, **header}
    write_lines(out / RESULTS, [_as_json(results)])
    write_lines(out / REPORT, [render(results, outcomes)])
    return results


def read_results(out: Path) -> dict[str, Any]:
    try:
        return json.loads((out / RESULTS).read_bytes())
    except (FileNotFoundError, ValueError):
        return {"systems": {}}


def _kept(out: Path, facts: dict[str, Any], tests: Mapping[str, Bitext]) -> Outcome | None:
    """An earlier job's system, if its translation is still as that job wrote it."""
    if facts["translation"] is None:
        return Outcome(facts, None, [])
    path = out / facts["translation"]
    lines = read_lines(path) if path.is_file() else []
    return Outcome(facts, tests[facts["test_set"]], lines) if digest(lines) == facts["translation_hash"] else None


@dataclass(frozen=True)
class Run:
    """A finished job, as a sweep needs to know it."""

    out: Path
    cache: Cache
    tests: dict[str, Bitext]  # by the `test_set` of its systems
    results: dict[str, Any]
    swept: dict[str, str] = field(default_factory=dict)  # its value of each key that gives subfolders


def add_results(out: Path, outcomes: dict[str, Outcome], header: dict[str, Any], cache: Cache) -> Run:
    """Write a job's results, beside those of earlier jobs that differed from it only in strategy."""
    tests = {outcome.facts["test_set"]: outcome.test for outcome in outcomes.values() if outcome.test}
    return Run(out, cache, tests, ranks.on_first(lambda: _add(out, outcomes, tests, header, cache)))


def _add(
    out: Path, outcomes: dict[str, Outcome], tests: Mapping[str, Bitext], header: dict[str, Any], cache: Cache
) -> dict[str, Any]:
    for name, outcome in outcomes.items():
        outcome.facts["translation"] = None
        if outcome.test:
            path = make_folder(out / "translations") / f"{name}.{outcome.facts['target']}"
            write_lines(path, outcome.lines)
            outcome.facts |= {"translation": f"translations/{path.name}", "translation_hash": digest(outcome.lines)}
    earlier = read_results(out)
    if earlier.get("fingerprint") == header["fingerprint"]:
        kept = {name: outcomes.get(name) or _kept(out, facts, tests) for name, facts in earlier["systems"].items()}
        outcomes = {name: outcome for name, outcome in kept.items() if outcome} | outcomes
    if others := sorted(path.name for path in out.glob("models/*") if path.name not in outcomes):
        logger.warning("%s also holds %s from another run; the results leave them out", out, ", ".join(others))
    return _write(out, outcomes, header, cache)


def compare(top: Path, runs: Sequence[Run]) -> dict[str, Any]:
    """Results and a report over the subfolders of a sweep. Systems are named <subfolder>/<system>."""
    outcomes, headers = {}, {}
    for run in {run.out: run for run in runs}.values():
        results, label = read_results(run.out), run.out.name
        headers[label] = {key: value for key, value in results.items() if key != "systems"} | {"swept": run.swept}
        for name, facts in results["systems"].items():
            if (outcome := _kept(run.out, facts, run.tests)) and not outcome.is_trial:
                facts["run"], facts["translation"] = label, facts["translation"] and f"{label}/{facts['translation']}"
                outcomes[f"{label}/{name}"] = outcome
    notes = list(dict.fromkeys(note for header in headers.values() for note in header["notes"]))
    with claim(top):
        return _write(
            top, outcomes, {"versions": runs[0].results["versions"], "notes": notes, "runs": headers}, runs[0].cache
        )
