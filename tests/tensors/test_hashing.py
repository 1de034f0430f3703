import random

import pytest
import torch

from pivotmt.tensors import hashing
from pivotmt.tensors.hashing import HashTable
from pivotmt.tensors.workers import batch_scale
from tests.tensors.runs import shorten_runs


def build(pairs, device, *bits):
    keys, values = (torch.tensor(list(side), dtype=torch.int64, device=device) for side in (pairs, pairs.values()))
    return HashTable.build(keys, values, *bits)


def assert_holds(table, pairs, absent, device):
    asked = [*pairs, *absent]
    assert table.find(torch.tensor(asked, device=device)).tolist() == [pairs.get(key, 0) for key in asked]
    assert dict(zip(*(side.tolist() for side in table.items()), strict=True)) == pairs


@pytest.mark.parametrize("size", [*range(14), 24, 49, 99, 199, 1597, 30_000])
def test_finds_its_keys_and_no_others(size, device):
    rng = random.Random(size)
    pairs = {rng.getrandbits(64) - 2**63: rng.choice([-1, 1]) * rng.randrange(1, 2**63) for _ in range(size)}
    assert_holds(build(pairs, device), pairs, [0, -1, *(rng.getrandbits(63) for _ in range(100))], device)


@pytest.mark.parametrize("shift", [0, 1, 28, 32, 50])
def test_regular_keys(shift, device):
    pairs = {number << shift: number + 2000 for number in range(-1500, 1500)}
    assert_holds(build(pairs, device), pairs, [1500 << shift, 2**63 - 1, -(2**63)], device)


def test_many_shards_give_one_table_whatever_the_jobs_and_threads(device, monkeypatch):
    monkeypatch.setattr(hashing, "_SHARD_BITS", 10)
    pairs = {first << 32 | second: first + second + 1 for first in range(70) for second in range(100)}
    alone = build(pairs, device)
    monkeypatch.setattr(hashing, "_SLOTS_A_JOB", 2048 // batch_scale(device))
    shorten_runs(monkeypatch, 999)
    torch.set_num_threads(3)
    with torch.inference_mode():
        together = build(pairs, device)
    assert_holds(together, pairs, [70 << 32, 100], device)
    assert torch.equal(alone.entries, together.entries)


@pytest.mark.parametrize(
    ("size", "key_bits", "value_bits", "narrow"),
    [(0, 1, 63, True), (5, 3, 9, True), (3000, 16, 48, True), (40_000, 18, 49, True), (40_000, 18, 50, False)],
)
def test_short_keys_and_values_share_a_word_and_match_no_other_key(size, key_bits, value_bits, narrow, device):
    rng = random.Random(size)
    pairs = {key: rng.randrange(1, 2**value_bits) for key in rng.sample(range(2**key_bits), size)}
    table = build(pairs, device, key_bits, value_bits)
    assert (table.entries.dim() == 1) == narrow
    assert_holds(table, pairs, range(2**key_bits), device)


@pytest.mark.parametrize("keys", [[4, 5, 4], [7] * 100])
def test_repeated_keys_are_refused(keys, device):
    with pytest.raises(ValueError, match="distinct"):
        HashTable.build(torch.tensor(keys, device=device), torch.tensor(keys, device=device))
