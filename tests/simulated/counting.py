"""Counts what some work would ask of a GPU."""

import contextlib
import sys
from collections import Counter, defaultdict

import torch

from tests.simulated.device import simulator
from tests.simulated.rules import COPIES, INDEXING, name_of

# How often the host waits in each, to learn a value or the size of the result.
WAITS = dict.fromkeys(("nonzero", "masked_select", "equal", "_unique2", "unique_consecutive", "unique_dim"), 1)
WAITS |= {"bincount": 2, "repeat_interleave": 2}
WITHOUT_A_KERNEL = {"_unsafe_view", "lift_fresh"}


@contextlib.contextmanager
def counting():
    """Gives the launches, waits and copies of the block, each by the package of pivotmt that asked for them."""
    counts = defaultdict(Counter)

    def observe(operation, args, kwargs, result):
        for kind, count in _costs(operation, args, kwargs).items():
            counts[kind][_package()] += count

    simulator.observers.append(observe)
    try:
        yield counts
    finally:
        simulator.observers.remove(observe)


def _costs(operation, args, kwargs):
    """An operation counts as one launch, though a sort takes several. The host waits for a copy, too."""
    name = name_of(operation)
    if operation.is_view or "empty" in name or name in WITHOUT_A_KERNEL:
        return {}
    if name == "_local_scalar_dense":
        return {"waits": 1}
    if name in COPIES:
        source, target = args[name == "copy"].device, kwargs.get("device") or args[0].device
        if source.type != target.type:
            return {"copies": 1, "waits": 1}
    by_mask = name in INDEXING and any(index is not None and index.dtype == torch.bool for index in args[1])
    waits = 0 if kwargs.get("output_size") is not None else WAITS.get(name, int(by_mask))
    return {"launches": 1, "waits": waits} if waits else {"launches": 1}


def _package():
    frame = sys._getframe()
    while frame := frame.f_back:
        top, package, *_ = *frame.f_globals.get("__name__", "").split("."), ""
        if top == "pivotmt" and package != "tensors":
            return package
    return "other"
