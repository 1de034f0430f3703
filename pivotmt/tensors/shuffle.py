"""Work too large to do at once: records are made in batches, dealt into shards, and read back a shard at a time."""

import math
import threading
from collections.abc import Callable, Iterable, Iterator
from typing import Generic, TypeVar

import torch
from torch import Tensor

from pivotmt.parallel import ranks
from pivotmt.progress import track
from pivotmt.tensors.memory import room_in_hand
from pivotmt.tensors.records import Columns
from pivotmt.tensors.segments import expand_ranges, offsets_of, shard_bounds
from pivotmt.tensors.spill import Spill, Ticket
from pivotmt.tensors.workers import batch_scale, shared_map

Records = TypeVar("Records", bound=Columns)
Job = TypeVar("Job")
Result = TypeVar("Result")

# What a job should take on a CPU, to stay in its cache. Results do not depend on it.
JOB_BYTES = 40 << 20
_MOST_JOBS = 200  # if memory allows, since each batch has a slice for each shard


def job_count(size: int, device: torch.device) -> int:
    """Into how many jobs all ranks cut work that would take `size` bytes at once."""
    quickest = min(math.ceil(size / (JOB_BYTES * batch_scale(device))), _MOST_JOBS)
    return max(ranks.gather(max(quickest, math.ceil(2 * size / room_in_hand(device)), ranks.rank_count())))


def map_within_budget(
    work: Callable[[Job], Result], jobs: Iterable[Job], size: Callable[[Job], int], device: torch.device
) -> Iterator[Result]:
    """`shared_map` that starts a job only when there is room for its `size` in bytes. One too large runs alone."""
    room = whole = room_in_hand(device)
    changed = threading.Condition()

    def work_in_turn(job: Job) -> Result:
        nonlocal room
        needed = min(size(job), whole)
        with changed:
            changed.wait_for(lambda: needed <= room)
            room -= needed
        try:
            return work(job)
        finally:
            with changed:
                room += needed
                changed.notify_all()

    return shared_map(work_in_turn, jobs, device)


def map_batches(work: Callable[[int, int], Result], costs: Tensor, label: str) -> Iterable[Result]:
    """`work(start, stop)` for runs of N rows, and at least once. `costs` are [N + 1] running sums of their bytes."""
    total = int(costs[-1])
    batches = shard_bounds(costs, total // job_count(total, costs.device) + 1) or [(0, 0)]
    results = map_within_budget(
        lambda rows: work(*rows), batches, lambda rows: int(costs[rows[1]] - costs[rows[0]]), costs.device
    )
    return track(results, label, len(batches))


class Shuffle(Generic[Records]):
    """Records dealt into shards. A rank keeps only those that `shared_map` gives it from `range(shards)`."""

    def __init__(self, kind: type[Records], shards: int, spill: Spill) -> None:
        self.kind, self.shards, self.spill = kind, shards, spill
        self._runs: list[tuple[Ticket, list[int]]] = []  # a batch's records by shard, and the shards' boundaries

    def deal(self, records: Records, shard: Tensor) -> tuple[Records, Tensor]:
        """The workers' half of `add`: a batch sorted by its [N] shards, and their sizes."""
        order = torch.sort(shard.int(), stable=True).indices
        return records.select(order), torch.bincount(shard, minlength=self.shards)

    def add(self, records: Records, sizes: Tensor) -> None:
        if ranks.rank_count() > 1:
            starts = offsets_of(sizes)[:-1]
            sizes = sizes * (torch.arange(self.shards, device=sizes.device) % ranks.rank_count() == ranks.rank())
            records = records.select(expand_ranges(starts, sizes)[1])
        self._runs.append((self.spill.put(records.columns), offsets_of(sizes).tolist()))

    def size(self, shard: int) -> int:
        return sum(bounds[shard + 1] - bounds[shard] for _, bounds in self._runs)

    def get(self, shard: int) -> Records:
        """A shard's records, in the order in which they were added."""
        rows = (slice(bounds[shard], bounds[shard + 1]) for _, bounds in self._runs)
        return self.kind(*self.spill.joined([ticket for ticket, _ in self._runs], rows))

    def clear(self) -> None:
        self._runs.clear()
