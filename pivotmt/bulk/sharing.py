"""Sharing each batch among the ranks of torchrun, of which the first reads and writes."""

from collections.abc import Callable

import torch

from pivotmt.errors import InputError
from pivotmt.parallel import ranks
from pivotmt.tensors.workers import batch_scale
from pivotmt.translator.shares import Item, Output, Result, Work, even_shares

_LARGEST_SCALE = 8  # the host holds a whole batch's text and translations


def bulk_scale(device: torch.device) -> int:
    """How many times more text a batch should have than for one process on the CPU, so that each rank is kept full."""
    return ranks.rank_count() * min(batch_scale(device), _LARGEST_SCALE)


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
    start, stop = even_shares(lines, ranks.rank_count())[ranks.rank()]
    outcome: list[Output] | InputError
    try:
        with ranks.alone():
            outcome = work(lines[start:stop], before + start) if start < stop else []
    except InputError as error:
        outcome = error
    return ranks.gather(outcome)
