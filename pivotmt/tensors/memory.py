"""The memory budget. Like the thread count, it belongs to the process, and no result depends on it."""

import contextlib
import ctypes
import functools
import os
import sys
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import psutil
import torch

from pivotmt.errors import InputError
from pivotmt.settings import build, require

GIGABYTE = 10**9
_WORKING_SHARE, _SHARE_IN_HAND = 16, 8  # the rest is for the corpus, the model, and the allocator's waste


@dataclass(frozen=True)
class MemorySettings:
    memory: float | None  # gigabytes

    def __post_init__(self) -> None:
        require(self.memory is None or self.memory >= 1, "memory", self.memory, "at least 1 (gigabytes), or null")


_stated: float | None = None


def set_memory_budget(config: Mapping[str, Any]) -> None:
    """Set the budget from the config's `memory`, for the rest of the process."""
    global _stated
    _stated = build(MemorySettings, config).memory


@contextlib.contextmanager
def memory_budget(config: Mapping[str, Any]) -> Iterator[None]:
    """`set_memory_budget` for one call of the Python interface."""
    global _stated
    before = _stated
    set_memory_budget(config)
    try:
        yield
    finally:
        _stated = before


@contextlib.contextmanager
def divided_budget(processes: int) -> Iterator[None]:
    """A block in which so many forked processes share the host's budget."""
    global _stated
    before, _stated = _stated, budget_bytes(torch.device("cpu")) / GIGABYTE / processes
    try:
        yield
    finally:
        _stated = before


def budget_bytes(device: torch.device) -> int:
    """The most that this process should hold on a device; the CPU stands for the host."""
    if device.type == "cuda":
        within_reach = torch.cuda.mem_get_info(device)[0] + torch.cuda.memory_reserved(device)
        return min(within_reach, int(_stated * GIGABYTE)) if _stated else within_reach
    return int(_stated * GIGABYTE) if _stated else _host_bytes() // int(os.environ.get("LOCAL_WORLD_SIZE", "1"))


def working_bytes(device: torch.device) -> int:
    """What a stage may spend on intermediate results that it keeps for a later pass."""
    share = budget_bytes(device) // _WORKING_SHARE
    # The system caches files in the memory that is left, so a host gains little by keeping more.
    return share if device.type == "cuda" else min(share, GIGABYTE // 16)


def room_in_hand(device: torch.device) -> int:
    """What the jobs that run at one time may take together."""
    return budget_bytes(device) // _SHARE_IN_HAND


def has_room(more: int, device: torch.device) -> bool:
    """Whether so many bytes more fit beside what the process holds."""
    budget = budget_bytes(device)
    if _held_bytes(device) + more > budget // 2:
        release_freed_memory()
    return _held_bytes(device) + more <= budget


def require_room(more: int, device: torch.device, what: str, remedy: str) -> None:
    """Refuse what cannot be streamed and cannot fit."""
    if not has_room(more, device):
        needed, budget = _held_bytes(device) + more, budget_bytes(device)
        limit = f"memory={_stated:g} allows" if _stated else f"{'the host' if device.type == 'cpu' else device} has"
        sizes = f"about {needed / GIGABYTE:.1f} GB in all, and {limit} {budget / GIGABYTE:.1f} GB"
        raise InputError(f"{what} needs {sizes}; {'raise memory, or ' if _stated else ''}{remedy}")


def _held_bytes(device: torch.device) -> int:
    if device.type == "cuda":
        return torch.cuda.memory_allocated(device)
    usage = psutil.Process().memory_info()
    return int(usage.rss - getattr(usage, "shared", 0))  # mapped files can give their pages up


def release_freed_memory(about: int = GIGABYTE) -> None:
    """Give back the pages that glibc keeps. Between stages they are holes, too small for what comes next.

    They cost time to get again, so they stay when little was freed: `about` is its size in bytes.
    """
    if about < GIGABYTE // 10:
        return
    if sys.platform == "linux" and (trim := getattr(ctypes.CDLL(None), "malloc_trim", None)):
        trim(0)


@functools.cache
def _host_bytes() -> int:
    """The machine's memory, or the least limit of the control groups that hold us, as containers and Slurm set them."""
    limits = [psutil.virtual_memory().total]
    groups = Path("/proc/self/cgroup")
    for line in groups.read_text().splitlines() if groups.exists() else ():
        _, controllers, group = line.split(":", 2)
        name = "memory.limit_in_bytes" if controllers else "memory.max"  # versions 1 and 2
        for folder in (Path(group), *Path(group).parents):
            with contextlib.suppress(OSError, ValueError):  # no such controller, or "max"
                limits.append(int(Path(f"/sys/fs/cgroup/{controllers}{folder}", name).read_text()))
    return min(limits)
