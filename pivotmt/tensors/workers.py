"""The device, and threads that each take whole batches.

Our operations are too small for torch to split well, but they release the GIL. So each core gets its own batches.
"""

import contextlib
import itertools
import math
import os
import sys
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, TypeVar

import torch

from pivotmt.errors import InputError
from pivotmt.parallel import ranks
from pivotmt.settings import require
from pivotmt.tensors.memory import budget_bytes

Job = TypeVar("Job")
Result = TypeVar("Result")

_MOST_THREADS = 1024

# A core gets through about so many bytes of text while CUDA starts and loads its kernels.
_SMALL_WORK, _USEFUL_CORES = 2_000_000, 4
_BYTES_A_SCALE, _LARGEST_SCALE = 1 << 29, 64

_starting = threading.Lock()

if sys.platform != "win32":  # a forked child has none of OpenMP's threads, and would wait for them for ever
    os.register_at_fork(after_in_child=lambda: torch.set_num_threads(1))


def choose_device(name: str | torch.device = "auto", work: float = math.inf) -> torch.device:
    """The device that a name stands for.

    `auto` is a GPU if there is one, and if `work`, in bytes of text, makes up for starting it.
    """
    name = str(name)
    if name == "auto":
        is_small = work < _SMALL_WORK * min(torch.get_num_threads(), _USEFUL_CORES) and ranks.rank_count() == 1
        name = "cpu" if is_small or not torch.cuda.is_available() else "cuda"
    kind, _, number = name.partition(":")
    if name == "cpu":
        return torch.device("cpu")
    if kind != "cuda" or not (number or "0").isdecimal():
        raise InputError(f"there is no device '{name}'; choose auto, cpu, cuda or cuda:N")
    if not number and "LOCAL_RANK" in os.environ:  # torchrun starts a process for each device
        number = os.environ["LOCAL_RANK"]
        name = f"cuda:{number}"
    if int(number or 0) >= torch.cuda.device_count():
        raise InputError(f"cannot use {name}: torch sees {torch.cuda.device_count()} CUDA devices; choose cpu")
    return torch.device("cuda", int(number) if number else torch.cuda.current_device())


def named_device(name: str | torch.device, config: Mapping[str, Any], work: float = math.inf) -> torch.device:
    """The device that a call's argument or its settings name. If both do, they must agree."""
    named = {choose_device(own) for own in (name, config["device"]) if own != "auto"}
    if len(named) > 1:
        raise InputError(f"the setting device={config['device']} contradicts the device {name}", "leave it out")
    return named.pop() if named else choose_device("auto", work)


def set_threads(config: Mapping[str, Any]) -> None:
    """Give torch the config's number of threads, if it names one."""
    if config["threads"] not in (None, "null"):
        threads = str(config["threads"])
        require(threads.isdecimal() and 1 <= int(threads) <= _MOST_THREADS, "threads", threads, f"1 to {_MOST_THREADS}")
        torch.set_num_threads(int(threads))


def worker_count(device: torch.device) -> int:
    """The number of workers: as many as torch has threads, or one for a GPU."""
    return torch.get_num_threads() if device.type == "cpu" else 1


@contextlib.contextmanager
def one_thread() -> Iterator[None]:
    """A block that leaves the other cores to other processes."""
    before = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(before)


def batch_scale(device: torch.device) -> int:
    """How many times larger a batch should be than on the CPU, where it is sized for a core's caches.

    On a GPU it follows the memory budget, in powers of two, so that a little more or less free memory changes nothing.
    """
    if device.type == "cpu":
        return 1
    fitting = max(budget_bytes(device) // _BYTES_A_SCALE, 1)
    return min(1 << (fitting.bit_length() - 1), _LARGEST_SCALE)


def _use_one_thread(shared_count: int) -> None:
    with _starting:
        torch.get_num_threads()  # a thread's first call adopts the shared count, and would undo the next line
        torch.set_num_threads(1)
        # That also set the count which later threads adopt; only another thread can put it back.
        restore = threading.Thread(target=torch.set_num_threads, args=(shared_count,))
        restore.start()
        restore.join()


def parallel_map(work: Callable[[Job], Result], jobs: Iterable[Job], device: torch.device) -> Iterator[Result]:
    """`map` over the workers, in order, with a bounded number of results waiting.

    Each job sees one torch thread, so its float sums do not depend on the thread count, and nested maps run inline.
    """
    return threaded_map(work, jobs, worker_count(device))


def threaded_map(work: Callable[[Job], Result], jobs: Iterable[Job], workers: int) -> Iterator[Result]:
    """`parallel_map` with a given number of workers. One worker is the calling thread itself."""

    def work_alone(job: Job) -> Result:
        with ranks.alone():
            return work(job)

    if workers == 1:
        yield from map(work_alone, jobs)
        return
    pool = ThreadPoolExecutor(workers, initializer=_use_one_thread, initargs=(torch.get_num_threads(),))
    pending: deque[Future[Result]] = deque()
    try:
        for job in jobs:
            pending.append(pool.submit(work_alone, job))
            if len(pending) > 4 * workers:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)


def shared_map(work: Callable[[Job], Result], jobs: Iterable[Job], device: torch.device) -> Iterator[Result]:
    """`parallel_map` with the jobs dealt among the ranks. Each lists the same jobs, and gets every result, in order."""
    own = ([result] for result in parallel_map(work, ranks.share(jobs), device))
    while results := list(itertools.chain(*ranks.gather(next(own, [])))):
        while results:
            yield results.pop(0)
