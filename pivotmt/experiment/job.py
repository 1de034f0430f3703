"""One job of an experiment, from its config to its results."""

import logging
import platform
from dataclasses import dataclass
from importlib import metadata
from pathlib import Path
from typing import Any, Literal

import torch

from pivotmt.errors import InputError
from pivotmt.experiment.building import Builder, Stages, System, cascade, inputs_of
from pivotmt.experiment.cache import Cache, versions
from pivotmt.experiment.data import demo_data, routing
from pivotmt.experiment.data.allotment import Allotment
from pivotmt.experiment.data.arranging import Arrangement, arrange
from pivotmt.experiment.data.checks import survey
from pivotmt.experiment.data.prepared import open_documents
from pivotmt.experiment.data.texts import Data, open_folder
from pivotmt.experiment.plan import Pair, Plan, cascade_name, hops, pair_name
from pivotmt.experiment.resource_job import run_resources
from pivotmt.experiment.run_folder import Run, add_results, claim, save_model
from pivotmt.experiment.scoring.comparison import compare_paths
from pivotmt.experiment.scoring.measuring import measure
from pivotmt.factors.settings import FactorSettings
from pivotmt.settings import Config, build
from pivotmt.settings.beam import Beam
from pivotmt.storage import check_destination
from pivotmt.storage.fingerprints import fingerprint

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class DataSource:
    name: Literal["folder", "demo", "documents", "resources"]


@dataclass(frozen=True)
class RunSettings:
    out: str
    cache: str | None
    lowercase: bool
    seed: int
    auto: routing.RoutingSettings
    data: DataSource
    decoder: Beam
    factors: FactorSettings


def _planned(config: Config, settings: RunSettings, cache: Cache, device: torch.device) -> tuple[Plan, Data, list[Any]]:
    """The plan, the data as it lies in `data.root`, and the paths that `pivots=auto` weighed."""
    is_auto = config["pivots"] in ("auto", ["auto"])
    plan = Plan.from_config(config | {"pivots": []} if is_auto else config)
    if settings.data.name == "demo":
        if is_auto:
            raise InputError("the demo cuts its legs for the pivots that you name; name them, as in 'pivots=[en,es]'")
        return plan, demo_data.open_demo(config["data"], plan), []
    if settings.data.name == "documents":
        data = open_documents(config, set(plan.ends).union(*plan.routes), cache, device)
    else:
        data = open_folder(config["data"])
    if not is_auto:
        return plan, data, []
    paths = routing.find_paths(data, plan.ends, settings.auto)
    for sentence in list(map(routing.in_words, paths)) or ["found no path, so only the direct system is trained"]:
        logger.info("pivots=auto %s", sentence)
    return Plan(*plan.ends, tuple(tuple(path["path"]) for path in paths if path["chosen"])), data, paths


def _joined(plan: Plan, pairs: dict[Pair, System], builder: Builder) -> dict[str, System]:
    paths = {cascade_name(route): [pairs[pair] for pair in hops(route)] for route in plan.routes}
    systems = {name: builder.in_domain(name, cascade(legs)) for name, legs in paths.items()}
    settings = builder.config["strategy"]
    if paths and (strategy := settings["name"]) != "cascade":
        direct = next((system for system in pairs.values() if system.outcome.use == "input"), None)
        system = builder.strategy(list(paths.values()), direct)
        if strategy == "consensus":
            inputs = inputs_of(system, settings, plan.routes)
            routes = [*paths, *([pair_name(plan.ends)] if direct else [])]
            system.outcome.inputs = routes * ("cascade" in settings["systems"]) + list(inputs)
            systems |= inputs
        systems[strategy] = system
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


def run_job(config: Config, subfolder: str, device: torch.device) -> Run:
    settings, arrangement = build(RunSettings, config), build(Arrangement, config["data"], "data")
    top = Path(settings.out).expanduser()
    out, cache = top / subfolder, Cache(Path(settings.cache).expanduser() if settings.cache else top / "cache")
    if settings.data.name == "resources":
        plan, stages = Plan.from_config(config), Stages(config, cache, device)
        return run_resources(
            plan.ends, stages, settings.decoder, settings.lowercase, out, _header(config, plan, device)
        )
    plan, data, weighed = _planned(config, settings, cache, device)
    data = data.with_factors(plan.ends, settings.factors.source, settings.factors.target)
    data, notes = arrange(data, plan, arrangement, settings.seed)
    trained = plan.legs + [plan.ends] * bool(data.corpora(plan.ends))
    if not trained:
        raise InputError(f"{data.place} has no corpus for {pair_name(plan.ends)}; name pivots, or add pivots=auto")
    seed, is_reference = settings.seed, arrangement.direct_use == "reference"
    allotment = Allotment(data, trained, plan.ends, seed, joint_dev=arrangement.joint_dev, reference=is_reference)
    summary, warnings = survey(data, trained, plan.ends, allotment.leaks.seen)
    builder = Builder(config, allotment, cache, device)  # checks the settings, before anything is written
    for note in (notes := notes + warnings + allotment.leaks.notes):
        logger.warning("%s", note)
    if settings.data.name == "demo":
        logger.info("%s", demo_data.NOTE)
        notes.append(demo_data.NOTE)

    lock = claim(out)
    for name in [*map(pair_name, trained), *map(cascade_name, plan.routes), config["strategy"]["name"]]:
        check_destination(out / "models" / name)

    pairs = {}
    for pair in trained:
        pairs[pair] = builder.pair(pair, "direct" if pair == plan.ends else "leg")
        pairs[pair].outcome.use = arrangement.direct_use if pair == plan.ends else None
        with lock:
            save_model(pairs[pair].model, out, pair_name(pair))
    joined = _joined(plan, pairs, builder)
    systems = {pair_name(pair): system for pair, system in pairs.items()} | joined
    outcomes = measure(systems, data, settings.decoder, settings.lowercase, cache)

    # Whatever is not a strategy's own: jobs that agree on it can share their results.
    tests = [data.test(plan.ends), data.dev(plan.ends), *map(data.test, pairs)]
    shared = [leg.key for leg in pairs.values()], plan.routes, [each.contents if each else None for each in tests]
    choices = arrangement.joint_dev, arrangement.direct_use, None if allotment.joint_dev else seed
    header = {"data": summary, "notes": notes, "auto": weighed, **_header(config, plan, device)}
    header["fingerprint"] = fingerprint(shared, settings.decoder, settings.lowercase, builder.tuning_inputs, choices)
    with lock:
        for name, system in joined.items():
            save_model(system.model, out, name)
        return add_results(out, outcomes, header, lambda scored: {"oracle": compare_paths(scored, cache)}, cache)
