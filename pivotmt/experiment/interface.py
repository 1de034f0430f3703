"""Experiments and the demo's data, from Python."""

from collections.abc import Sequence
from typing import Any

from pivotmt.api import running
from pivotmt.errors import InputError
from pivotmt.experiment.data.demo_data import open_demo
from pivotmt.experiment.hydra.launch import launch
from pivotmt.experiment.plan import Plan
from pivotmt.settings import group_config


def run_experiment(overrides: Sequence[str], *, sweep: bool = False, config_dir: str | None = None) -> dict[str, Any]:
    """`pivotmt run`, with its overrides, as in ["experiment=demo", "out=runs/demo"]. Gives what results.json holds."""
    if isinstance(overrides, str) or not isinstance(overrides, Sequence):
        raise InputError("give a list of overrides, as in ['experiment=demo', 'out=runs/demo']")
    return launch(overrides, "run", config_dir, sweep, running)[1]


def demo_texts(source: str, target: str) -> dict[str, tuple[list[str], list[str]]]:
    """The source and target lines of `train`, `dev` and `test`. They need the `demo` extra, and share no message."""
    plan = Plan.from_config({"source": source, "target": target, "pivots": []})
    data = open_demo(group_config("data", "demo"), plan)
    stems = {"train": f"train.{source}-{target}", "dev": "dev", "test": "test"}
    return {
        role: (data.read(f"{stem}.{source}").lines, data.read(f"{stem}.{target}").lines) for role, stem in stems.items()
    }
