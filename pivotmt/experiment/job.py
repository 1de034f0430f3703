"""One job of an experiment, from its config to its results."""

import contextlib
import gc
import logging
import platform
from collections.abc import Iterator
from dataclasses import dataclass
from importlib import metadata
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
from pivotmt.experiment.outcome import SystemKind
from pivotmt.experiment.plan import Pair, Plan, pair_name, ready_name
from pivotmt.experiment.ready import ready_leg, ready_names
from pivotmt.experiment.resource_job import run_resources
from pivotmt.experiment.run_folder import Run, add_results, claim, save_model
from pivotmt.experiment.scoring.comparison import compare_paths
from pivotmt.experiment.scoring.measuring import measure
from pivotmt.factors.settings import FactorSettings
from pivotmt.settings import Config, build
from pivotmt.settings.beam import Beam
from pivotmt.storage import check_destination
from pivotmt.storage.fingerprints import fingerprint
from pivotmt.text.files import expanded

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class DataSource:
    name: Literal["folder", "demo", "documents", "resources"]


@dataclass(frozen=True)
class RunSettings:
    out: str
    cache: str | None
    lowercase: bool
    train_beside_ready: bool
    seed: int
    auto: routing.RoutingSettings
    data: DataSource
    decoder: Beam
    factors: FactorSettings


def _planned(config: Config, settings: RunSettings, cache: Cache, device: torch.device) -> tuple[Plan, Data, list[Any]]:
    """The plan, the data as it lies in `data.root`, and the paths that `pivots=auto` weighed."""
    is_auto = config["pivots"] in ("auto", ["auto"])
    plan = Plan.from_config(config | {"pivots": []} if is_auto else config)
    if is_auto and config["ready"]:
        raise InputError("pivots=auto weighs corpora, which ready legs lack; name the pivots, as in 'pivots=[en]'")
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


def _pairs(
    plan: Plan, ready: dict[Pair, str], trained: list[Pair], builder: Builder, direct_use: str
) -> Iterator[tuple[str, System]]:
    """The legs and the direct system. Ready ones come first, so that a wrong name costs no training."""
    for pair, name in ready.items():
        yield ready_name(pair), ready_leg(name, pair, builder)
    kinds: dict[Pair, SystemKind] = {pair: "direct" if pair == plan.ends else "leg" for pair in trained}
    builder.train_ahead(kinds)
    for pair, kind in kinds.items():
        system = builder.pair(pair, kind)
        system.outcome.use = direct_use if pair == plan.ends else None
        yield pair_name(pair), system


def _joined(plan: Plan, names: dict[str, list[str]], pairs: dict[str, System], builder: Builder) -> dict[str, System]:
    paths = {name: {leg: pairs[leg] for leg in legs} for name, legs in names.items()}
    systems = {name: builder.in_domain(name, cascade(legs)) for name, legs in paths.items()}
    settings = builder.config["strategy"]
    if paths and (strategy := settings["name"]) != "cascade":
        direct = next((system for system in pairs.values() if system.outcome.use == "input"), None)
        system = builder.strategy(paths, direct)
        if strategy == "consensus":
            inputs = inputs_of(system, settings, paths)
            routes = [*paths, *([pair_name(plan.ends)] if direct else [])]
            system.outcome.inputs = routes * ("cascade" in settings["systems"]) + list(inputs)
            systems |= inputs
        systems[strategy] = system
    return systems


def _header(config: Config, plan: Plan, command: str, device: torch.device) -> dict[str, Any]:
    languages = {"source": plan.source, "target": plan.target}
    pivots = [route[1] if len(route) == 3 else route[1:-1] for route in plan.routes]
    return {
        "command": command,
        "config": config | languages | {"pivots": pivots},
        "versions": {name: metadata.version(name) for name in ("pivotmt", "hydra-core")}
        | {"python": platform.python_version(), **versions()},
        "hardware": {"device": str(device), "threads": torch.get_num_threads()},
    }


@contextlib.contextmanager
def _seldom_collecting() -> Iterator[None]:
    """A run keeps millions of links, which have no cycles, and which every full collection would visit."""
    before = gc.get_threshold()
    gc.set_threshold(100_000, 5, 1000)
    try:
        yield
    finally:
        gc.set_threshold(*before)


@_seldom_collecting()
def run_job(config: Config, subfolder: str, command: str, device: torch.device) -> Run:
    settings, arrangement = build(RunSettings, config), build(Arrangement, config["data"], "data")
    top = expanded(settings.out)
    out, cache = top / subfolder, Cache(expanded(settings.cache) if settings.cache else top / "cache")
    if settings.data.name == "resources":
        plan, stages = Plan.from_config(config), Stages(config, cache, device)
        return run_resources(
            plan.ends, stages, settings.decoder, settings.lowercase, out, _header(config, plan, command, device)
        )
    plan, data, weighed = _planned(config, settings, cache, device)
    data = data.with_factors(plan.ends, settings.factors.source, settings.factors.target)
    ready = ready_names(config["ready"], plan)
    data, notes = arrange(data, plan, arrangement, settings.seed, ready)
    wanted = [pair for pair in [*plan.legs, plan.ends] if settings.train_beside_ready or pair not in ready]
    trained = [pair for pair in wanted if data.corpora(pair)]
    if not (trained or ready):
        raise InputError(f"{data.place} has no corpus for {pair_name(plan.ends)}; name pivots, or add pivots=auto")
    seed, is_reference = settings.seed, arrangement.direct_use == "reference"
    allotment = Allotment(
        data, trained, plan.ends, seed, joint_dev=arrangement.joint_dev, reference=is_reference, ready=ready
    )
    summary, warnings = survey(data, trained, plan.ends, allotment.leaks.seen, list(ready))
    builder = Builder(config, allotment, cache, device)  # checks the settings, before anything is written
    for note in (notes := notes + warnings + allotment.leaks.notes):
        logger.warning("%s", note)
    if settings.data.name == "demo":
        logger.info("%s", demo_data.NOTE)
        notes.append(demo_data.NOTE)

    lock = claim(out)
    paths = plan.paths(trained, ready)
    for name in [*map(pair_name, trained), *map(ready_name, ready), *paths, config["strategy"]["name"]]:
        check_destination(out / "models" / name)

    pairs = {}
    for name, system in _pairs(plan, ready, trained, builder, arrangement.direct_use):
        pairs[name] = system
        with lock:
            system.outcome.model = save_model(system.model, out, name)
    joined = _joined(plan, paths, pairs, builder)
    outcomes = measure(pairs | joined, data, settings.decoder, settings.lowercase, cache)

    # Whatever is not a strategy's own: jobs that agree on it can share their results.
    tests = [data.test(plan.ends), data.dev(plan.ends), *map(data.test, [*trained, *ready])]
    shared = [leg.key for leg in pairs.values()], plan.routes, [each.contents if each else None for each in tests]
    choices = arrangement.joint_dev, arrangement.direct_use, None if allotment.joint_dev else seed
    header = {"data": summary, "notes": notes, "auto": weighed, **_header(config, plan, command, device)}
    header["fingerprint"] = fingerprint(shared, settings.decoder, settings.lowercase, builder.tuning_inputs, choices)
    with lock:
        for name, system in joined.items():
            system.outcome.model = save_model(system.model, out, name)
        return add_results(out, outcomes, header, lambda scored: {"oracle": compare_paths(scored, cache)}, cache)
