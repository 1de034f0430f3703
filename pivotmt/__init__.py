"""Statistical machine translation through pivot languages."""

import importlib
from typing import TYPE_CHECKING, Any

from pivotmt.errors import InputError

if TYPE_CHECKING:
    from pivotmt.api import gloss, lean, load, pivot, prepare, train, tune_model
    from pivotmt.bulk.folders import translate_folder
    from pivotmt.exchange import export_moses, import_moses
    from pivotmt.experiment.interface import run_experiment
    from pivotmt.translator.contract import Translator

__all__ = [
    "InputError",
    "Translator",
    "export_moses",
    "gloss",
    "import_moses",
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
_HOMES = {
    "Translator": "translator.contract",
    "export_moses": "exchange",
    "gloss": "api",
    "import_moses": "exchange",
    "lean": "api",
    "load": "api",
    "pivot": "api",
    "prepare": "api",
    "run_experiment": "experiment.interface",
    "train": "api",
    "translate_folder": "bulk.folders",
    "tune_model": "api",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'pivotmt' has no attribute '{name}'")
    return getattr(importlib.import_module(f"pivotmt.{_HOMES[name]}"), name)
