import threading
from dataclasses import dataclass

import pytest
import torch

from pivotmt.tensors import shuffle, spill
from pivotmt.tensors.prefixes import first_word_shards
from pivotmt.tensors.ragged import Ragged
from pivotmt.tensors.records import Columns
from tests.tensors.runs import shorten_runs


@dataclass(frozen=True, eq=False)
class Numbers(Columns):
    value: torch.Tensor


@pytest.mark.parametrize("room", [0, 1000])
def test_a_shard_holds_its_records_in_the_order_of_adding(room, device, monkeypatch):
    monkeypatch.setattr(spill, "working_bytes", lambda _: room)
    with spill.Spill(device) as store:
        dealer = shuffle.Shuffle(Numbers, 4, store)
        for batch in torch.arange(20, device=device).split([7, 0, 13]):
            dealer.add(*dealer.deal(Numbers(batch), batch % 3))
        assert [dealer.get(shard).value.tolist() for shard in range(4)] == [
            *(list(range(first, 20, 3)) for first in range(3)),
            [],
        ]


def test_jobs_that_run_together_fit_the_room_and_a_larger_one_runs_alone(monkeypatch):
    monkeypatch.setattr(shuffle, "room_in_hand", lambda _: 10)
    torch.set_num_threads(4)
    running, seen = [], []

    def work(size):
        running.append(size)
        threading.Event().wait(0.002)
        seen.append(list(running))
        running.remove(size)
        return size

    sizes = [4, 4, 4, 50, 1, 9, 2, 7] * 3
    assert list(shuffle.map_within_budget(work, sizes, int, torch.device("cpu"))) == sizes
    assert all(sum(together) <= 10 or together == [50] for together in seen)


def test_a_frequent_word_is_a_shard_by_itself(device):
    shard, bounds = first_word_shards(torch.tensor([60, 10, 10, 10, 0, 5, 4], device=device), 4)
    assert (shard.tolist(), bounds) == ([0, 1, 1, 2, 2, 2, 2], [0, 1, 3, 7])


def test_many_rows_are_selected_in_runs(device, monkeypatch):
    shorten_runs(monkeypatch, 3)
    rows, chosen = [[1, 2], [], [3, 4, 5, 6, 7], [8]], [1, 3, 2, 2, 1, 0, 1]
    selected = Ragged.from_lists(rows, device).select(torch.tensor(chosen, device=device))
    assert selected.tolist() == [rows[row] for row in chosen]
