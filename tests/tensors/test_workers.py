import torch

from pivotmt.tensors.workers import free_gpu_bytes


def test_free_memory_includes_what_torch_keeps_for_reuse(monkeypatch):
    monkeypatch.setattr(torch.cuda, "mem_get_info", lambda device: (5, 80))
    monkeypatch.setattr(torch.cuda, "memory_reserved", lambda device: 70)
    monkeypatch.setattr(torch.cuda, "memory_allocated", lambda device: 10)
    assert free_gpu_bytes(torch.device("cuda:0")) == 65
