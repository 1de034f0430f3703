"""Under torchrun the first rank reads and writes, and every rank translates a share of each batch."""

import bisect
import itertools
from collections.abc import Callable
from typing import TypeVar

from pivotmt.errors import InputError
from pivotmt.parallel import ranks

Result = TypeVar("Result")
Work = Callable[[list[str], int], list[str]]  # from lines, and the number of lines before them, to lines of output


def lead(job: Callable[[Work], Result], work: Work) -> Result:
    """Run `job` on the first rank, with a `work` in which all take part. Every rank gets its result."""
    if ranks.rank_count() == 1:
        return job(work)

    def shared(lines: list[str], before: int) -> list[str]:
        outcomes = _do_share(work, *ranks.on_first(lambda: (lines, before)))
        if problem := next((outcome for outcome in outcomes if isinstance(outcome, str)), None):
            raise InputError(problem)
        return list(itertools.chain(*outcomes))

    if ranks.rank() == 0:
        result = job(shared)
        ranks.on_first(lambda: None)
    else:
        while batch := ranks.on_first(lambda: ()):
            _do_share(work, *batch)
    return ranks.on_first(lambda: result)


def _do_share(work: Work, lines: list[str], before: int) -> list[list[str] | str]:
    """Each rank's output for its run of the lines, or its complaint about them."""
    ends = list(itertools.accumulate((len(line) + 1 for line in lines), initial=0))
    start, stop = (bisect.bisect_left(ends, ends[-1] * (ranks.rank() + side) // ranks.rank_count()) for side in (0, 1))
    outcome: list[str] | str
    try:
        with ranks.alone():
            outcome = work(lines[start:stop], before + start) if start < stop else []
    except InputError as error:
        outcome = str(error)
    return ranks.gather(outcome)
