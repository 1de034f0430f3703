"""Sharing a large batch of text among the cores, or among the threads that feed a GPU."""

import bisect
import contextlib
import functools
import gc
import itertools
import operator
from collections.abc import Callable, Sized
from typing import TypeVar

import torch

from pivotmt.parallel import ranks
from pivotmt.parallel.forks import can_fork, forked
from pivotmt.tensors.memory import GIGABYTE, budget_bytes, divided_budget
from pivotmt.tensors.workers import one_thread, threaded_map, worker_count
from pivotmt.translator.segments import Segment

Result = TypeVar("Result")
Item = TypeVar("Item", bound=Sized)  # a line, a segment, or anything else whose length counts characters
Output = TypeVar("Output")
Work = Callable[[list[Item], int], list[Output]]  # from items, and the number of those before them

SMALLEST_SHARE = 25_000  # characters; less does not pay for a process
_PROCESS_BYTES = GIGABYTE // 2  # of the memory budget
_OBJECTS_A_COLLECTION = 50_000  # a full one copies each page that the processes share
GPU_SHARE = 8_000_000  # characters that keep a GPU full
_SHARES_IN_HAND = 2  # the host reads or finishes the text of one while the GPU searches the other


def in_shares(work: Work[Item, Output], device: torch.device, lines: list[Item], before: int) -> list[Output]:
    """The work's output, from a process for each core's share of a large batch, since threads would wait for the GIL.

    CUDA does not survive a fork, so a GPU's shares go to threads, which overlap wherever one waits for the device.
    """
    size = sum(map(_size, lines))
    if size < 2 * SMALLEST_SHARE or ranks.rank_count() > 1:  # ranks go through one batch in step
        return work(lines, before)
    if device.type != "cpu" and size > GPU_SHARE:
        jobs = _jobs(work, lines, before, size // GPU_SHARE + 1)
        return list(itertools.chain(*threaded_map(operator.call, jobs, _SHARES_IN_HAND)))
    count = min(worker_count(device), size // SMALLEST_SHARE, budget_bytes(device) // _PROCESS_BYTES)
    if count < 2 or not can_fork():
        return work(lines, before)
    return list(itertools.chain(*_in_processes(_jobs(work, lines, before, count))))


def _in_processes(jobs: list[Callable[[], Result]]) -> list[Result]:
    """The jobs' results. This process does the first, and a child each of the others."""
    with one_thread(), divided_budget(len(jobs)), contextlib.ExitStack() as stack:
        stack.callback(gc.set_threshold, *gc.get_threshold())
        gc.set_threshold(_OBJECTS_A_COLLECTION)
        return [result() for result in [jobs[0], *(stack.enter_context(forked(job)) for job in jobs[1:])]]


def _jobs(work: Work[Item, Output], lines: list[Item], before: int, count: int) -> list[Callable[[], list[Output]]]:
    runs = [(start, stop) for start, stop in even_shares(lines, count) if start < stop]
    return [functools.partial(work, lines[start:stop], before + start) for start, stop in runs]


def even_shares(lines: list[Item], count: int) -> list[tuple[int, int]]:
    """The starts and stops of so many runs of the lines, with about as much text in each."""
    ends = list(itertools.accumulate(map(_size, lines), initial=0))
    return list(itertools.pairwise(bisect.bisect_left(ends, ends[-1] * share // count) for share in range(count + 1)))


def _size(item: Sized) -> int:
    return len(item.text if isinstance(item, Segment) else item) + 1
