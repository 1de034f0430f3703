"""One queue for every client. What arrives while a batch is decoded makes up the next, so a lone client never waits."""

import asyncio
import time
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from typing import Any, TypeVar

from pivotmt.serve.refusals import Refusal, refusal_for
from pivotmt.serve.settings import ServerSettings
from pivotmt.translator.segments import Segment

Result = TypeVar("Result")
Task = Callable[[list[Segment]], Sequence[Result]]  # a result for each line; requests with equal tasks share batches

_LINE_COST = 10  # in characters, beside its own
_SMALLEST_BUDGET = 8000  # characters; in a smaller batch, most of the time is the cost of having a batch
_GATHERING = 1 / 3  # of a batch's time: the longest wait for its clients to ask again
_POLL_SECONDS = 0.001


def _cost(line: Segment) -> int:
    return len(line.text) + _LINE_COST


@dataclass(eq=False)
class _Order:
    task: Task[Any]
    waiting: deque[Segment]
    done: asyncio.Future[list[Any]]
    results: list[Any] = field(default_factory=list)


class Batcher:
    """The queue. It lives on the event loop, and decodes on a thread. Cancelling a call drops its waiting lines."""

    def __init__(self, settings: ServerSettings) -> None:
        self.settings = settings
        self.queued = 0  # the cost of all waiting lines
        self._orders: dict[_Order, None] = {}  # the one that has waited longest for a turn comes first
        self._budgets: dict[Task[Any], float] = {}
        self._thread = ThreadPoolExecutor(1, "decoder")
        self._worker: asyncio.Task[None] | None = None
        self._room_made = asyncio.Event()

    async def all(self, task: Task[Result], lines: Sequence[Segment]) -> list[Result]:
        """Every line's result. Refuses if the queue is full, or if a line fails."""
        if not self._has_room(lines):
            raise Refusal(503, "The server is busy: its queue is full; try again shortly")
        results = []
        for result in await self.each(task, lines):
            if isinstance(result, Refusal):
                raise result
            results.append(result)
        return results

    async def each(self, task: Task[Result], lines: Sequence[Segment]) -> list[Result | Refusal]:
        """Every line's result or failure. Waits for room in the queue."""
        if not lines:
            return []
        while not self._has_room(lines):
            self._room_made.clear()
            await self._room_made.wait()
        order = _Order(task, deque(lines), asyncio.get_running_loop().create_future())
        self._orders[order] = None
        self.queued += sum(map(_cost, lines))
        if self._worker is None or self._worker.done():
            self._worker = asyncio.create_task(self._work())
        try:
            return await order.done
        finally:
            self._drop(order)

    def refuse_all(self, refusal: Refusal) -> None:
        for order in list(self._orders):
            if not order.done.done():
                order.done.set_exception(refusal)
            self._drop(order)

    def close(self) -> None:
        self._thread.shutdown(cancel_futures=True)

    def _has_room(self, lines: Sequence[Segment]) -> bool:
        """Whether lines fit in half of the room that is left, so that big requests cannot shut out small ones."""
        return not self.queued or 2 * sum(map(_cost, lines)) <= self.settings.queue_characters - self.queued

    def _drop(self, order: _Order) -> None:
        self._orders.pop(order, None)
        self.queued -= sum(map(_cost, order.waiting))
        order.waiting.clear()
        self._room_made.set()

    async def _work(self) -> None:
        while self._orders:
            task = next(iter(self._orders)).task
            budget = self._budgets.get(task, _SMALLEST_BUDGET)
            owners, lines, cost = self._next_batch(task, budget)
            began = time.perf_counter()
            results = await asyncio.get_running_loop().run_in_executor(self._thread, _isolating, task, lines)
            seconds, clients = time.perf_counter() - began, len(self._orders)
            if cost >= budget:
                fitting = cost * self.settings.batch_seconds / seconds
                self._budgets[task] = max(_SMALLEST_BUDGET, min(fitting, 2 * budget))
            self._deliver(owners, results)
            await self._gather(clients, _GATHERING * min(seconds, self.settings.batch_seconds))

    async def _gather(self, clients: int, seconds: float) -> None:
        """Wait for busy clients to ask again, or they would settle into two groups that take turns."""
        deadline = time.perf_counter() + seconds
        while clients > max(len(self._orders), 1) and self.queued < _SMALLEST_BUDGET and time.perf_counter() < deadline:
            await asyncio.sleep(_POLL_SECONDS)

    def _next_batch(self, task: Task[Any], budget: float) -> tuple[list[_Order], list[Segment], int]:
        """A line from each of the task's orders in turn, until the budget is spent."""
        turns = deque(order for order in self._orders if order.task == task)
        owners, lines, cost = [], [], 0
        while turns and cost < budget:
            owners.append(order := turns.popleft())
            lines.append(order.waiting.popleft())
            cost += _cost(lines[-1])
            if order.waiting:
                turns.append(order)
        self.queued -= cost
        self._room_made.set()
        return owners, lines, cost

    def _deliver(self, owners: list[_Order], results: Sequence[Any]) -> None:
        for order, result in zip(owners, results, strict=True):
            order.results.append(result)
        for order in dict.fromkeys(owners):
            self._orders.pop(order, None)
            if order.done.done():
                continue
            if order.waiting:
                self._orders[order] = None  # behind those that came in the meantime
            else:
                order.done.set_result(order.results)


def _isolating(task: Task[Result], lines: list[Segment]) -> Sequence[Result | Refusal]:
    """A task's results. A batch that fails is halved, until the lines at fault stand alone."""
    try:
        return task(lines)
    except Exception as error:
        if len(lines) == 1:
            return [refusal_for(error)]
    half = len(lines) // 2
    return [*_isolating(task, lines[:half]), *_isolating(task, lines[half:])]
