from pathlib import Path

import pytest
import torch

from pivotmt.errors import InputError
from pivotmt.tensors import memory, spill

CPU = torch.device("cpu")


def test_a_stated_budget_holds_for_its_block_only(monkeypatch):
    monkeypatch.setattr(memory, "_held_bytes", lambda _: 500_000_000)
    before = memory.budget_bytes(CPU)
    with memory.memory_budget({"memory": "1.5"}):
        assert memory.budget_bytes(CPU) == 1_500_000_000
        memory.require_room(1_000_000_000, CPU, "the table", "prune it")
        with pytest.raises(InputError, match=r"the table needs about 2.0 GB .* 1.5 GB; raise memory, or prune it"):
            memory.require_room(1_500_000_000, CPU, "the table", "prune it")
    assert memory.budget_bytes(CPU) == before


def test_ranks_on_one_machine_share_its_memory(monkeypatch):
    whole = memory.budget_bytes(CPU)
    monkeypatch.setenv("LOCAL_WORLD_SIZE", "4")
    assert memory.budget_bytes(CPU) == whole // 4


@pytest.mark.parametrize("value", ["0", "-2", "4GB", "nan"])
def test_a_bad_budget_is_refused(value):
    with pytest.raises(InputError, match="memory must be"):
        memory.set_memory_budget({"memory": value})


@pytest.mark.parametrize("room", [0, 100, 1 << 20])
def test_a_spill_gives_back_what_was_put(room, device, monkeypatch, tmp_path):
    monkeypatch.setattr(spill, "working_bytes", lambda _: room)
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    grid = torch.arange(12, device=device).view(4, 3)
    groups = [[grid[:, 0], grid > 4], [grid.float(), grid.short()], [grid[:0], grid[:, :0].int()]]
    with spill.Spill(device) as store:
        tickets = [store.put(group) for group in groups]
        assert not list(tmp_path.iterdir())
        for rows in (slice(None), slice(1, 3), slice(2, 2)):
            for ticket, group in zip(tickets, groups, strict=True):
                for found, tensor in zip(store.get(ticket, rows), group, strict=True):
                    assert found.dtype == tensor.dtype
                    assert torch.equal(found, tensor[rows])


@pytest.mark.parametrize("room", [0, 100, 1 << 20])  # 100 holds the first group and the last
def test_a_spill_joins_runs_of_rows(room, device, monkeypatch):
    monkeypatch.setattr(spill, "working_bytes", lambda _: room)
    grid = torch.arange(36, device=device).view(12, 3)
    with spill.Spill(device) as store:
        tickets = [store.put([part, part[:, 0] % 2 == 0]) for part in grid.split([2, 3, 3, 3, 1])]
        rows, even = store.joined(tickets, [slice(1, 2), slice(0, 2), slice(3, 3), slice(1, 3), slice(None)])
    assert torch.equal(rows, grid[[1, 2, 3, 9, 10, 11]])
    assert even.tolist() == [False, True, False, False, True, False]


def test_a_full_disk_is_named(device, monkeypatch):
    monkeypatch.setattr(spill, "working_bytes", lambda _: 0)
    monkeypatch.setattr("tempfile.TemporaryFile", lambda **_: Path("/dev/full").open("r+b"))  # noqa: SIM115
    with pytest.raises(InputError, match=r"No space left.*TMPDIR"), spill.Spill(device) as store:
        store.put([torch.ones(3, device=device)])
