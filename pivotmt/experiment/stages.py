"""One job of an experiment, from its config to its results."""

import logging
import platform
from collections.abc import Sequence
from dataclasses import dataclass
from importlib import metadata
from pathlib import Path
from typing import Any, Literal

import torch

from pivotmt.decode import Beam
from pivotmt.errors import InputError
from pivotmt.experiment import demo_data
from pivotmt.experiment.building import Builder, System, cascade
from pivotmt.experiment.cache import Cache, digest, versions
from pivotmt.experiment.checks import survey
from pivotmt.experiment.data import Data, open_folder
from pivotmt.experiment.outcome import Outcome
from pivotmt.experiment.plan import Plan, cascade_name, hops, pair_name
from pivotmt.experiment.results import Run, add_results, claim
from pivotmt.experiment.testing import translate_test
from pivotmt.settings import Config, build
from pivotmt.storage import check_destination

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class DataSource:
    name: Literal["folder", "demo"]


@dataclass(frozen=True)
class RunSettings:
    out: str
    cache: str | None
    lowercase: bool
    data: DataSource
    decoder: Beam


def _outcome(system: System, legs: Sequence[System], data: Data, settings: RunSettings, cache: Cache) -> Outcome:
    source, target = system.model.source, system.model.target
    facts = {"source": source, "target": target, **system.facts, "seconds": 0.0, "test_lines": 0}
    test = data.test((source, target))
    if test is None:
        return Outcome(facts, None, [])
    lines, measured = translate_test(system, legs, test.source.lines, settings.decoder, cache)
    return Outcome(facts | measured | {"test_set": digest(test.contents), "lowercase": settings.lowercase}, test, lines)


def _joined(plan: Plan, pairs: dict[Any, System], builder: Builder) -> dict[str, System]:
    paths = {cascade_name(route): [pairs[pair] for pair in hops(route)] for route in plan.routes}
    systems = {name: cascade(legs) for name, legs in paths.items()}
    strategy = builder.config["strategy"]["name"]
    if paths and strategy != "cascade":
        systems[strategy] = builder.strategy(list(paths.values()), pairs.get(plan.ends), plan.ends)
    return systems


def _header(config: Config, plan: Plan, device: torch.device) -> dict[str, Any]:
    languages = {"source": plan.source, "target": plan.target}
    pivots = [route[1] if len(route) == 3 else route[1:-1] for route in plan.routes]
    return {
        "config": config | languages | {"pivots": pivots},
        "versions": {name: metadata.version(name) for name in ("pivotmt", "hydra-core")}
        | {"python": platform.python_version(), **versions()},
        "hardware": {"device": str(device), "threads": torch.get_num_threads()},
    }


def run_experiment(config: Config, subfolder: str, device: torch.device) -> Run:
    settings, plan = build(RunSettings, config), Plan.from_config(config)
    is_demo = settings.data.name == "demo"
    data = demo_data.open_demo(config["data"], plan) if is_demo else open_folder(config["data"])
    kinds = dict.fromkeys(plan.legs, "leg") | ({plan.ends: "direct"} if data.corpora(plan.ends) else {})
    if not kinds:
        raise InputError(f"{data.place} has no corpus for {pair_name(plan.ends)}; name pivots, as in 'pivots=[en]'")
    summary, notes = survey(data, list(kinds), plan.ends)
    for note in notes:
        log.warning("%s", note)
    if is_demo:
        log.info("%s", demo_data.NOTE)
        notes.append(demo_data.NOTE)

    top = Path(settings.out).expanduser()
    out, cache = top / subfolder, Cache(Path(settings.cache).expanduser() if settings.cache else top / "cache")
    builder = Builder(config, data, cache, device)  # checks the settings, before anything is written
    lock = claim(out)
    for name in [*map(pair_name, kinds), *map(cascade_name, plan.routes), config["strategy"]["name"]]:
        check_destination(out / "models" / name)

    pairs = {}
    for pair, kind in kinds.items():
        pairs[pair] = builder.pair(pair, kind)
        with lock:
            pairs[pair].model.save(out / "models" / pair_name(pair))
    joined, legs = _joined(plan, pairs, builder), list(pairs.values())
    outcomes = {}
    for name, system in ({pair_name(pair): system for pair, system in pairs.items()} | joined).items():
        log.info("%s: testing", name)
        outcomes[name] = _outcome(system, legs, data, settings, cache)

    # Whatever is not a strategy's own: jobs that agree on it can share their results.
    tests = [data.test(plan.ends), data.dev(plan.ends), *map(data.test, pairs)]
    shared = [leg.key for leg in legs], plan.routes, [each.contents if each else None for each in tests]
    fingerprint = digest(shared, vars(settings.decoder), settings.lowercase, builder.tuning_inputs)
    header = {"data": summary, "notes": notes, **_header(config, plan, device), "fingerprint": fingerprint}
    with lock:
        for name, system in joined.items():
            system.model.save(out / "models" / name)
        return add_results(out, outcomes, header, cache)
