"""Sharing each batch among the ranks of torchrun, of which the first reads and writes, and among a rank's cores."""

import bisect
import contextlib
import functools
import itertools
import operator
from collections.abc import Callable
from typing import TypeVar

import torch

from pivotmt.errors import InputError
from pivotmt.parallel import ranks
from pivotmt.parallel.forks import can_fork, forked
from pivotmt.tensors.memory import GIGABYTE, budget_bytes, divided_budget
from pivotmt.tensors.workers import batch_scale, one_thread, threaded_map, worker_count
from pivotmt.translator.contract import Capability, Translator
from pivotmt.translator.segments import Segment

Result = TypeVar("Result")
Item = TypeVar("Item", str, Segment)
Output = TypeVar("Output")
Work = Callable[[list[Item], int], list[Output]]  # from lines or segments, and the number of those before them

SMALLEST_SHARE = 25_000  # characters; less does not pay for a process
_PROCESS_BYTES = GIGABYTE // 2  # of the memory budget
GPU_SHARE = 8_000_000  # characters that keep a GPU full
_SHARES_IN_HAND = 2  # the host reads or finishes the text of one while the GPU searches the other
_LARGEST_SCALE = 8  # the host holds a whole batch's text and translations


def bulk_scale(device: torch.device) -> int:
    """How many times more text a batch should have than for one process on the CPU, so that each rank is kept full."""
    return ranks.rank_count() * min(batch_scale(device), _LARGEST_SCALE)


def on_every_core(work: Work[Item, Output], model: Translator) -> Work[Item, Output]:
    """The same work, with a process for each core's share of a large batch, since threads would wait for the GIL.

    CUDA does not survive a fork, so a GPU's shares go to threads, which overlap wherever one waits for the device.
    """
    if not _can_be_shared(model):
        return work

    def shared(lines: list[Item], before: int) -> list[Output]:
        size = sum(map(_size, lines))
        if model.device.type != "cpu" and size > GPU_SHARE:
            jobs = _jobs(work, lines, before, size // GPU_SHARE + 1)
            return list(itertools.chain(*threaded_map(operator.call, jobs, _SHARES_IN_HAND)))
        count = min(worker_count(model.device), size // SMALLEST_SHARE, budget_bytes(model.device) // _PROCESS_BYTES)
        if count < 2 or not can_fork():
            return work(lines, before)
        return list(itertools.chain(*_in_processes(_jobs(work, lines, before, count))))

    return shared


def _in_processes(jobs: list[Callable[[], Result]]) -> list[Result]:
    """The jobs' results. This process does the first, and a child each of the others."""
    with one_thread(), divided_budget(len(jobs)), contextlib.ExitStack() as children:
        return [result() for result in [jobs[0], *(children.enter_context(forked(job)) for job in jobs[1:])]]


def _can_be_shared(model: Translator) -> bool:
    """A network has threads of its own, and a user's class may keep state, hold a connection or charge for calls."""
    is_ours = type(model).__module__.startswith("pivotmt.")
    return is_ours and not model.can(Capability.SCORE) and all(map(_can_be_shared, model.parts))


def lead(job: Callable[[Work[Item, Output]], Result], work: Work[Item, Output]) -> Result:
    """Run `job` on the first rank, with a `work` in which all take part. Every rank gets its result."""
    if ranks.rank_count() == 1:
        return job(work)

    def shared(lines: list[Item], before: int) -> list[Output]:
        outcomes = _do_share(work, *ranks.on_first(lambda: (lines, before)))
        outputs: list[Output] = []
        for outcome in outcomes:
            if isinstance(outcome, InputError):
                raise outcome
            outputs += outcome
        return outputs

    if ranks.rank() == 0:
        result = job(shared)
        ranks.on_first(lambda: None)
    else:
        while batch := ranks.on_first(lambda: ()):
            _do_share(work, *batch)
    return ranks.on_first(lambda: result)


def _do_share(work: Work[Item, Output], lines: list[Item], before: int) -> list[list[Output] | InputError]:
    """Each rank's output for its run of the lines, or its complaint about them."""
    start, stop = _shares(lines, ranks.rank_count())[ranks.rank()]
    outcome: list[Output] | InputError
    try:
        with ranks.alone():
            outcome = work(lines[start:stop], before + start) if start < stop else []
    except InputError as error:
        outcome = error
    return ranks.gather(outcome)


def _jobs(work: Work[Item, Output], lines: list[Item], before: int, count: int) -> list[Callable[[], list[Output]]]:
    runs = [(start, stop) for start, stop in _shares(lines, count) if start < stop]
    return [functools.partial(work, lines[start:stop], before + start) for start, stop in runs]


def _shares(lines: list[Item], count: int) -> list[tuple[int, int]]:
    """The starts and stops of so many runs of the lines, with about as much text in each."""
    ends = list(itertools.accumulate(map(_size, lines), initial=0))
    return list(itertools.pairwise(bisect.bisect_left(ends, ends[-1] * share // count) for share in range(count + 1)))


def _size(line: str | Segment) -> int:
    return len(line if isinstance(line, str) else line.text) + 1
