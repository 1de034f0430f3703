"""Legs that an experiment is given ready-made: a saved model, or a pretrained one by its name or folder."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from pivotmt.api import load
from pivotmt.errors import InputError
from pivotmt.experiment.building import Stages, System
from pivotmt.experiment.data.prepared import contents_of
from pivotmt.experiment.plan import Pair, Plan, pair_name
from pivotmt.settings import require
from pivotmt.storage.fingerprints import fingerprint
from pivotmt.storage.manifest import MANIFEST
from pivotmt.systems.pretrained.importing import import_neural
from pivotmt.text.files import expanded
from pivotmt.translator.contract import Translator


def ready_names(given: Any, plan: Plan) -> dict[Pair, str]:
    """The config's `ready`, by the plan's legs. A null takes an entry back."""
    is_valid = isinstance(given, Mapping) and all(isinstance(own, str | None) for own in given.values())
    require(is_valid, "ready", given, "one name or folder for each leg, as in +ready.en-de=google-t5/t5-small")
    legs = {pair_name(pair): pair for pair in plan.legs}
    if strays := [key for key, name in given.items() if name and key not in legs]:
        raise InputError(
            f"ready.{strays[0]} is no leg of the paths, which have {', '.join(legs) or 'none'}",
            f"change source, target or pivots, or add ready.{strays[0]}=null",
        )
    return {legs[key]: name for key, name in given.items() if name}


def _saved(folder: Path, pair: Pair, device: str) -> Translator:
    model = load(folder, device, mapped=True)
    if (model.source, model.target) != pair:
        raise InputError(f"ready.{pair_name(pair)} names {folder}, which translates {model.source}-{model.target}")
    return model


def _origins(facts: Any) -> Iterator[dict[str, str]]:
    """The pretrained models that a description names, as parts or as teachers."""
    if isinstance(facts, dict) and facts.get("kind") == "neural":
        yield {key: facts[key] for key in ("name", "revision", "licence")}
    elif isinstance(facts, dict | list):
        for own in facts.values() if isinstance(facts, dict) else facts:
            yield from _origins(own)


def ready_leg(name: str, pair: Pair, stages: Stages) -> System:
    """The model as it is, in the cache. A folder is known by its content, and a name by itself."""
    label, folder, device = pair_name(pair), expanded(name), str(stages.device)
    if (folder / MANIFEST).exists():
        model = _saved(folder, pair, device)
        system = stages.model("open", label, "leg", fingerprint(model), lambda: model)
    else:
        inputs = pair, contents_of(str(folder)) if folder.is_dir() else name
        system = stages.model("import", label, "leg", inputs, lambda: import_neural(name, *pair, device=device))
    system.outcome.ready = name
    system.outcome.pretrained = list(_origins(system.model.describe())) or None
    return system
