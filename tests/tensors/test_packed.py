import bisect
import itertools
import random

import pytest
import torch

from pivotmt import storage
from pivotmt.tensors.packed import Coded, PairKeys, Quantised, Rising, Unpadded, last_at_most, selected
from pivotmt.tensors.segments import take
from tests.tensors.runs import shorten_runs

BOUNDS = [2, 256, 257, 2**15, 2**15 + 1, 2**16, 2**16 + 1, 2**31]


@pytest.fixture(autouse=True)
def short_runs(monkeypatch, device):
    shorten_runs(monkeypatch, 1000)


def assert_reads_as(column, values, folder):
    storage.save(column, folder)
    column = storage.load(folder, type(column), values.device, mapped=True)
    assert (tuple(column.shape), column[:].dtype) == (values.shape, values.dtype)
    for run in slice(None), slice(0), slice(1, None, 3), slice(-2, None), slice(len(values), None):
        assert torch.equal(column[run], values[run])
    rows = random.Random(1).choices(range(len(values)), k=50) if len(values) else []
    rows = torch.tensor(rows, dtype=torch.int32, device=values.device)
    assert torch.equal(take(column, rows.view(2, len(rows) // 2)), take(values, rows.view(2, len(rows) // 2)))
    assert torch.equal(selected(column, rows)[:], take(values, rows))


def assert_searches_as(column, values, wanted):
    found = last_at_most(column, torch.tensor(wanted, device=column.device))
    assert found.tolist() == [bisect.bisect_right(values, value) - 1 for value in wanted]


@pytest.mark.parametrize("size", [1, 32, 33, 500])
@pytest.mark.parametrize("step", [0, 1, 255, 256, 2**15 - 1, 2**15, 2**31 - 1, 2**31])
def test_rising_values(size, step, device, tmp_path):
    values = list(itertools.accumulate((step * (row % 70 == 7) for row in range(size - 1)), initial=-5))
    column = Rising.of(torch.tensor(values, device=device))
    assert_reads_as(column, torch.tensor(values, device=device), tmp_path)
    assert_searches_as(column, values, [max(value + off, -5) for value in values for off in (-1, 0, 1, 2**40)])


@pytest.mark.parametrize("words", [0, *BOUNDS])
def test_keys_of_a_trie(words, device, tmp_path):
    rng = random.Random(words)
    lows = [0, words - 1, *(rng.randrange(words) for _ in range(30))] if words else []
    keys = [-1, *sorted({rng.randrange(100) << 32 | low for low in lows * 10})]
    column = PairKeys.of(torch.tensor(keys, device=device))
    assert_reads_as(column, torch.tensor(keys, device=device), tmp_path)
    absent = [high << 32 | low for high in range(102) for low in (0, words, 2 * words + 1, 2**32 - 1)]
    assert_searches_as(column, keys, keys + absent)


@pytest.mark.parametrize("words", BOUNDS)
@pytest.mark.parametrize("size", [0, 2500])
def test_padded_rows(words, size, device, tmp_path):
    rng = random.Random(words)
    # Only the later runs need wide ids.
    tops = [min(words, 2 ** (1 + row // 70)) for row in range(size)]
    rows = [([rng.choice([top - 1, rng.randrange(1, top)])] * rng.randrange(8) + [0] * 7)[:7] for top in tops]
    values = torch.tensor(rows, dtype=torch.int32, device=device).view(size, 7)
    assert_reads_as(Unpadded.of(values.split(700)), values, tmp_path)


@pytest.mark.parametrize("distinct", [0, 1, *BOUNDS[1:-1]])
def test_repeated_rows(distinct, device, tmp_path):
    ids = torch.arange(2 * distinct, device=device) * 7919 % max(distinct, 1)
    for values in (ids << 40) - 3, torch.stack([ids // 9, ids % 9], dim=1).float().log():
        column = Coded.of(values.split(5000), distinct)
        assert len(column.book) == distinct
        assert column.codes.element_size() == (1 if distinct <= 256 else 2 if distinct <= 65536 else 4)
        assert_reads_as(column, values, tmp_path)
        assert torch.equal(Coded.of([values], 10**6).codes, column.codes)
        assert not distinct or Coded.of([values], distinct - 1) is None


@pytest.mark.parametrize("span", [1e-3, 1, 14, 100])
def test_rounding_keeps_its_bound_its_order_and_both_ends(span, device, tmp_path):
    rng = random.Random(1)
    depths = torch.tensor(sorted([0, 1, *(rng.random() ** 2 for _ in range(3000))]), device=device) * span
    values = torch.stack([-depths, span - depths, depths * 0 - 2], dim=1)
    column = Quantised.of([values[:0], *values.split(700)])
    rounded = column[:]
    assert column.codes.nbytes == values.numel()
    bound = (depths * span).sqrt() / 255 + span / 510**2 + span * 1e-6
    assert ((rounded - values).abs() <= bound[:, None]).all() and (rounded.diff(dim=0) <= 0).all()
    assert torch.equal(rounded[[0, -1]], values[[0, -1]]) and torch.equal(rounded[:, 2], values[:, 2])
    assert_reads_as(column, rounded, tmp_path)
