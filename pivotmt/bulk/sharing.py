"""Sharing each batch among the ranks of torchrun, of which the first reads and writes."""

import bisect
import itertools
from collections.abc import Callable
from typing import TypeVar

from pivotmt.errors import InputError
from pivotmt.parallel import ranks
from pivotmt.translator.segments import Segment

Result = TypeVar("Result")
Item = TypeVar("Item", str, Segment)
Output = TypeVar("Output")
Work = Callable[[list[Item], int], list[Output]]  # from lines or segments, and the number of those before them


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
    sizes = (len(line if isinstance(line, str) else line.text) + 1 for line in lines)
    ends = list(itertools.accumulate(sizes, initial=0))
    start, stop = (bisect.bisect_left(ends, ends[-1] * (ranks.rank() + side) // ranks.rank_count()) for side in (0, 1))
    outcome: list[Output] | InputError
    try:
        with ranks.alone():
            outcome = work(lines[start:stop], before + start) if start < stop else []
    except InputError as error:
        outcome = error
    return ranks.gather(outcome)
