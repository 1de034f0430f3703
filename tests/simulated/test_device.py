"""The simulated device refuses, disturbs and counts what it says."""

import os

import pytest
import torch

from tests.simulated import installing

SIMULATION = os.environ.get("PIVOTMT_SIMULATE")


@pytest.fixture
def values(device):
    if device.type == "cpu" or not SIMULATION:
        pytest.skip("this is about the simulated device")
    return torch.arange(50, device=device)


@pytest.mark.parametrize(
    "mistake",
    [
        lambda values: values + values.cpu(),
        lambda values: values.cpu()[values],
        lambda values: values.index_select(0, values.cpu()),
        lambda values: values @ values,
        lambda values: values.numpy(),
        lambda values: torch.rand(2, device=values.device, generator=torch.Generator("cpu")),
    ],
)
def test_it_refuses_what_cuda_does(values, mistake):
    with pytest.raises((RuntimeError, TypeError), match=r"different devices|CUDA has no|call \.cpu"):
        mistake(values)


def test_only_open_orders_are_disturbed(values):
    ties = torch.zeros_like(values)
    assert ties.sort(stable=True).indices.tolist() == values.tolist()
    assert (ties.sort().indices.tolist() != values.tolist()) == (SIMULATION == "disturbed")
    last_writes = {int(ties.scatter(0, ties, values)[0]) for _ in range(9)}
    assert (len(last_writes) > 1) == (SIMULATION == "disturbed")


def test_launches_waits_and_copies_are_counted(values):
    from tests.simulated.counting import counting

    with counting() as counts:
        values.view(5, 10).sum().item()  # a launch and a wait
        values[values > 3].tolist()  # two launches, a wait for the size, and a copy with its wait
    assert {kind: own.total() for kind, own in counts.items()} == {"launches": 3, "waits": 3, "copies": 1}


def test_a_torch_with_other_hooks_is_left_alone(monkeypatch):
    monkeypatch.setattr(installing, "HOOKS", ("_no_such_hook",))
    before = torch.cuda.is_available
    with pytest.raises(installing.Unavailable):
        installing.install()
    assert torch.cuda.is_available is before
