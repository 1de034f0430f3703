"""Giving each core whole stages of a run, in forked processes, since much of a stage holds the GIL."""

import contextlib
import functools
import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path

import torch

from pivotmt.errors import InputError
from pivotmt.experiment.cache import Cache
from pivotmt.parallel import ranks
from pivotmt.parallel.forks import can_fork, forked
from pivotmt.tensors.memory import GIGABYTE, budget_bytes, divided_budget
from pivotmt.tensors.workers import one_thread, worker_count

FEWEST_CHARACTERS = 200_000  # less text does not pay for a process
_BYTES_A_CHARACTER = 20  # beyond a gigabyte, for the largest task


def fill_cache(cache: Cache, tasks: Sequence[Callable[[], object]], characters: int, device: torch.device) -> None:
    """Do tasks ahead, for the stages that they leave in the cache. The largest works on so many `characters`.

    It only saves time, so it may do nothing. A fault is left for the run to meet again, in its own order.
    """
    count = worker_count(device)
    # A forked process has one thread, so with more cores than tasks some would be idle.
    is_quicker = 1 < count <= len(tasks) and characters >= FEWEST_CHARACTERS
    fits = count * (GIGABYTE + characters * _BYTES_A_CHARACTER) <= budget_bytes(device)
    if not (is_quicker and fits and can_fork() and ranks.rank_count() == 1):
        return

    def work(claims: Path) -> set[str]:
        """Take each task that no other process has taken, and give the keys of the stages that were made."""
        before = set(cache.made)
        with contextlib.suppress(InputError):
            for number, task in enumerate(tasks):
                try:
                    (claims / str(number)).mkdir()
                except FileExistsError:
                    continue
                task()
        return cache.made - before

    with tempfile.TemporaryDirectory(prefix="pivotmt-") as folder, contextlib.ExitStack() as stack:
        stack.enter_context(one_thread())
        stack.enter_context(divided_budget(count))
        own = functools.partial(work, Path(folder))
        others = [stack.enter_context(forked(own)) for _ in range(count - 1)]
        cache.made_ahead.update(own(), *(result() for result in others))
