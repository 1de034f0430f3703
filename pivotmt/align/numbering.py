"""Numbers the distinct keys of many sorted runs, on every rank alike, one range of keys at a time."""

import itertools
from collections.abc import Callable, Sequence

import torch
from torch import Tensor

from pivotmt.parallel import ranks
from pivotmt.tensors.memory import room_in_hand
from pivotmt.tensors.segments import offsets_of, take
from pivotmt.tensors.spill import Spill, Ticket
from pivotmt.tensors.workers import batch_scale, parallel_map, worker_count

_SAMPLING = 256  # one key in so many helps to choose the ranges
_BYTES_TO_SORT_A_KEY = 64
_KEYS_IN_A_RANGE = 500_000  # to stay in a core's cache
_MOST_RANGES = 200  # if memory allows, since each run has a slice for each range


def distinct(keys: Tensor) -> tuple[Tensor, Tensor]:
    """The distinct keys in rising order, and the int32 place of each key among them."""
    found, places = torch.unique(keys, return_inverse=True)
    return found, places.int()


class Numbering:
    """Numbers for the keys of runs, each a ticket for distinct rising keys. `keep` gets them all, range by range."""

    def __init__(
        self, runs: Sequence[Ticket], dtype: torch.dtype, spill: Spill, keep: Callable[[Tensor], None]
    ) -> None:
        self._spill, self._none = spill, torch.empty(0, dtype=dtype, device=spill.device)
        cuts = self._cuts(runs)

        def bounds(run: Ticket) -> Tensor:
            (keys,) = spill.get(run)
            return torch.cat([cuts.new_zeros(1), torch.searchsorted(keys, cuts), cuts.new_full((1,), len(keys))])

        found = [cuts.new_zeros(len(cuts) + 2).long(), *parallel_map(bounds, runs, spill.device)]
        self._in_runs = torch.stack(found)[1:].cpu()  # [runs, ranges + 1] where each range starts in each run
        self._in_ranges = torch.stack([offsets_of(sizes) for sizes in self._in_runs.diff().T])  # [ranges, runs + 1]
        self._numbers: list[Ticket] = []
        count = 0
        for own, places in parallel_map(lambda part: self._range(runs, part), range(len(cuts) + 1), spill.device):
            keys = own
            if ranks.rank_count() > 1:
                keys = torch.cat(ranks.gather(own)).unique()
                places = take(torch.searchsorted(keys, own, out_int32=True), places)
            keep(keys)
            self._numbers.append(spill.put([places.add_(count)]))
            count += len(keys)

    def _cuts(self, runs: Sequence[Ticket]) -> Tensor:
        """The keys at which ranges start, but for the first."""
        device, workers = self._spill.device, worker_count(self._spill.device)
        own = torch.cat([self._none, *(self._spill.get(run)[0][_SAMPLING // 2 :: _SAMPLING].clone() for run in runs)])
        sample = torch.cat(ranks.gather(own)).sort().values
        quickest = max(_KEYS_IN_A_RANGE * batch_scale(device), len(sample) * _SAMPLING // _MOST_RANGES)
        size = min(quickest, room_in_hand(device) // (_BYTES_TO_SORT_A_KEY * workers))
        step = min(ranks.gather(max(size // _SAMPLING, 1)))
        return sample[step::step].contiguous()

    def _range(self, runs: Sequence[Ticket], part: int) -> tuple[Tensor, Tensor]:
        rows = itertools.starmap(slice, self._in_runs[:, part : part + 2].tolist())
        return distinct(self._spill.joined(runs, rows)[0] if runs else self._none)

    def of_run(self, run: int) -> Tensor:
        """The int32 number of each of its keys."""
        rows = itertools.starmap(slice, self._in_ranges[:, run : run + 2].tolist())
        return self._spill.joined(self._numbers, rows)[0]
