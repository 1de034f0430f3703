"""Experiments and the demo's data, from Python."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import torch

from pivotmt.errors import InputError
from pivotmt.experiment.data.demo_data import open_demo
from pivotmt.experiment.hydra.launch import launch
from pivotmt.experiment.plan import Plan
from pivotmt.settings import Config, group_config, require
from pivotmt.tensors.memory import memory_budget
from pivotmt.tensors.workers import choose_device


def run_experiment(overrides: Sequence[str], *, sweep: bool = False, config_dir: str | None = None) -> dict[str, Any]:
    """`pivotmt run`, with its overrides, as in ["experiment=demo", "out=runs/demo"]. Gives what results.json holds."""
    if isinstance(overrides, str) or not isinstance(overrides, Sequence):
        raise InputError("give a list of overrides, as in ['experiment=demo', 'out=runs/demo']")
    return launch(overrides, "run", config_dir, sweep, _setup)[1]


def demo_texts(source: str, target: str) -> dict[str, tuple[list[str], list[str]]]:
    """The source and target lines of `train`, `dev` and `test`. They need the `demo` extra, and share no message."""
    plan = Plan.from_config({"source": source, "target": target, "pivots": []})
    data = open_demo(group_config("data", "demo"), plan)
    stems = {"train": f"train.{source}-{target}", "dev": "dev", "test": "test"}
    return {
        role: (data.read(f"{stem}.{source}").lines, data.read(f"{stem}.{target}").lines) for role, stem in stems.items()
    }


@contextmanager
def _setup(config: Config) -> Iterator[torch.device]:
    """Set a job's threads and memory and choose its device, and afterwards leave the process as it was."""
    before = torch.get_num_threads()
    threads = before if config["threads"] is None else config["threads"]
    require(isinstance(threads, int) and threads > 0, "threads", threads, "a whole number of at least 1")
    torch.set_num_threads(threads)
    try:
        with memory_budget(config):
            yield choose_device(config["device"])
    finally:
        torch.set_num_threads(before)
