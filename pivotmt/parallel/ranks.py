"""Several processes that run the same code, as torchrun starts them. In one process these functions cost nothing.

Every rank must make the same calls in the same order. So only the thread that joined is ever in company: other
threads, the jobs of `parallel_map` and `shared_map`, and blocks under `alone` see a world of one rank.
"""

import contextlib
import datetime
import itertools
import threading
from collections.abc import Callable, Iterable, Iterator
from typing import Any, TypeVar

import torch
from torch import Tensor, distributed

from pivotmt.errors import InputError
from pivotmt.parallel.packing import pack, unpack
from pivotmt.storage.fingerprints import fingerprint

Item = TypeVar("Item")

_PATIENCE = datetime.timedelta(days=7)  # the others wait while one works alone; a death shows without a timeout


class RankLost(BaseException):
    """Another rank has failed or died, so this one cannot go on. Like an interrupt, it passes every handler."""


class _Place(threading.local):
    rank = 0
    count = 1


_place = _Place()


def join(store: "distributed.Store", rank: int, count: int) -> None:
    """Put this thread in company for the rest of the process. NCCL starts only when a CUDA tensor travels."""
    backend = "cpu:gloo,cuda:nccl" if torch.cuda.is_available() and distributed.is_nccl_available() else "gloo"
    with _talking():
        distributed.init_process_group(backend, store=store, rank=rank, world_size=count, timeout=_PATIENCE)
    _place.rank, _place.count = rank, count


def rank() -> int:
    return _place.rank


def rank_count() -> int:
    return _place.count


@contextlib.contextmanager
def alone() -> Iterator[None]:
    """A block that the other ranks take no part in. Do not yield from inside it."""
    before = _place.rank, _place.count
    _place.rank, _place.count = 0, 1
    try:
        yield
    finally:
        _place.rank, _place.count = before


def share(jobs: Iterable[Item]) -> Iterator[Item]:
    """This rank's jobs, dealt like cards. Every rank must list the same jobs."""
    return itertools.islice(jobs, rank(), None, rank_count())


def add_up(counts: Tensor) -> Tensor:
    """Sum over the ranks, in place. Only integers, whose sum does not depend on the order."""
    assert counts.dtype in (torch.int32, torch.int64) and counts.is_contiguous()
    if rank_count() > 1:
        with _talking():
            distributed.all_reduce(counts)
    return counts


def gather(value: Item) -> list[Item]:
    """Each rank's value, in the order of the ranks. See `pack` for what a value may hold."""
    return [_broadcast(value, sender) for sender in range(rank_count())]


def on_first(work: Callable[[], Item]) -> Item:
    """The first rank works alone while the others wait, and all get its result: for writing, and for decisions."""
    result: Any = None
    if rank() == 0:
        with alone():
            result = work()
    return _broadcast(result, 0)


def require_alike(value: Any, what: str) -> None:
    """Refuse a value that differs among the ranks, since shares of different things would add up to nonsense."""
    if rank_count() > 1 and len(set(gather(fingerprint(value)))) > 1:
        raise InputError(f"the ranks differ in {what}; give every machine the same files and the same kind of device")


@contextlib.contextmanager
def _talking() -> Iterator[None]:
    try:
        yield
    except torch.OutOfMemoryError:
        raise
    except RuntimeError as error:  # gloo has no class of its own for a closed connection
        raise RankLost(str(error)) from error


def _broadcast(value: Item, sender: int) -> Item:
    if rank_count() == 1:
        return value

    def carry(tensor: Tensor) -> Tensor:
        if tensor.numel():
            with _talking():
                distributed.broadcast(tensor.view(-1).view(torch.uint8), sender)  # not every dtype can travel
        return tensor

    if rank() == sender:
        outline, tensors = pack(value)
        for tensor in (torch.tensor([len(outline)], device="cpu"), outline, *tensors):
            carry(tensor)
        return value
    size = int(carry(torch.empty(1, dtype=torch.int64, device="cpu")))
    return unpack(carry(torch.empty(size, dtype=torch.uint8, device="cpu")), carry)
