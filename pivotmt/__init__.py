"""Statistical machine translation through pivot languages."""

import importlib
from typing import TYPE_CHECKING, Any

from pivotmt.errors import InputError

if TYPE_CHECKING:
    from pivotmt.api import backwards, gloss, lean, load, pivot, prepare, train, tune_model
    from pivotmt.bulk.folders import translate_folder
    from pivotmt.exchange.exporting import export_moses
    from pivotmt.exchange.importing import import_moses
    from pivotmt.experiment.interface import run_experiment
    from pivotmt.systems.pretrained.importing import import_neural
    from pivotmt.translator.contract import Translator

__all__ = [
    "InputError",
    "Translator",
    "backwards",
    "export_moses",
    "gloss",
    "import_moses",
    "import_neural",
    "lean",
    "load",
    "pivot",
    "prepare",
    "run_experiment",
    "train",
    "translate_folder",
    "tune_model",
]

# Importing torch takes a second, which `pivotmt --help` must not pay.
_OUTSIDE_API = {
    "Translator": "translator.contract",
    "export_moses": "exchange.exporting",
    "import_moses": "exchange.importing",
    "import_neural": "systems.pretrained.importing",
    "run_experiment": "experiment.interface",
    "translate_folder": "bulk.folders",
}


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module 'pivotmt' has no attribute '{name}'")
    return getattr(importlib.import_module(f"pivotmt.{_OUTSIDE_API.get(name, 'api')}"), name)
