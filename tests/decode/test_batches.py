import pytest
import torch

from pivotmt.decode.decoder import CPU_BATCH_BYTES, LEAST_BATCH_BYTES, batch_bytes
from pivotmt.tensors.memory import GIGABYTE, memory_budget


@pytest.mark.parametrize(
    ("memory", "expected"), [(None, 65 * GIGABYTE // 4), (18, 2 * GIGABYTE), (9, LEAST_BATCH_BYTES)]
)
def test_a_gpu_batch_fits_the_budget_and_may_use_what_torch_keeps_for_reuse(memory, expected, monkeypatch):
    monkeypatch.setattr(torch.cuda, "mem_get_info", lambda device: (5 * GIGABYTE, 80 * GIGABYTE))
    monkeypatch.setattr(torch.cuda, "memory_reserved", lambda device: 70 * GIGABYTE)
    monkeypatch.setattr(torch.cuda, "memory_allocated", lambda device: 10 * GIGABYTE)
    with memory_budget({"memory": memory}):
        assert batch_bytes(torch.device("cuda:0")) == expected


@pytest.mark.parametrize(("threads", "expected"), [(2, CPU_BATCH_BYTES), (20, 50_000_000)])
def test_the_batches_of_many_cores_fit_the_budget_together(threads, expected, monkeypatch):
    monkeypatch.setattr(torch, "get_num_threads", lambda: threads)
    with memory_budget({"memory": 4}):
        assert batch_bytes(torch.device("cpu")) == expected
