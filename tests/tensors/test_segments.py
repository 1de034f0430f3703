import random

import torch

from pivotmt.tensors.ragged import Ragged
from pivotmt.tensors.segments import best_in_group, expand_ranges, segment_argmax, sum_of_counts
from pivotmt.tensors.workers import parallel_map


def test_expand_ranges_skips_empty_ones(device):
    owner, index = expand_ranges(torch.tensor([5, 9, 0], device=device), torch.tensor([2, 0, 3], device=device))
    assert (owner.tolist(), index.tolist()) == ([0, 0, 2, 2, 2], [5, 6, 0, 1, 2])


def test_groups_rank_by_score_and_break_ties_by_index(device):
    rng = random.Random(0)
    scores = rng.choices([-2.5, -0.0, 0.0, 1e-3, 7.0, -float("inf")], k=60)
    owners = rng.choices([0, 1, 3], k=60)
    ranked = [sorted((n for n in range(60) if owners[n] == group), key=lambda n: -scores[n]) for group in range(4)]
    tensors = torch.tensor(scores, device=device), torch.tensor(owners, device=device)
    assert best_in_group(*tensors, 4, 9)[0].tolist() == [n for group in ranked for n in group[:9]]
    assert segment_argmax(*tensors, 4).tolist() == [group[0] if group else 60 for group in ranked]


def test_ragged_rows(device):
    rows = Ragged.from_lists([[1, 2], [], [3, 4, 5]], device)
    assert rows.select(torch.tensor([2, 1, 2], device=device)).tolist() == [[3, 4, 5], [], [3, 4, 5]]
    assert rows.filter(rows.values % 2 == 1).tolist() == [[1], [], [3, 5]]
    assert rows.join(torch.tensor([0, 0, 3], device=device)).tolist() == [[], [1, 2, 3, 4, 5]]
    assert rows.padded(9, 2).tolist() == [[1, 2], [9, 9], [3, 4]]
    assert rows.slice(1, 3).tolist() == [[], [3, 4, 5]]


def test_workers_keep_the_order_and_see_one_thread():
    torch.set_num_threads(3)
    results = parallel_map(lambda job: (job, torch.get_num_threads()), range(40), torch.device("cpu"))
    assert list(results) == [(job, 1) for job in range(40)]
    assert torch.get_num_threads() == 3


def test_sums_of_counts_keep_fractions_and_pass_the_range_of_fixed_point(device):
    counts, owner = torch.tensor([[2.0**28, 0.25, 2.0**30, 1.5], [0, 1, 0, 1]], device=device)
    assert sum_of_counts(counts, owner.long(), 3).tolist() == [2**28 + 2**30, 1.75, 0]
