import random
from collections import Counter

import pytest
import torch

from pivotmt.strategies.ranking.agreement import expected_matches, posteriors
from pivotmt.tensors.ragged import Ragged


def ngrams(words, order):
    return Counter(zip(*(words[start:] for start in range(order)), strict=False))


@pytest.mark.parametrize("seed", range(5))
def test_expected_matches_equal_the_sum_over_all_pairs(device, seed):
    chance = random.Random(seed)
    texts = [chance.choices(range(3), k=chance.randrange(9)) for _ in range(30)]
    sentence, system = ([chance.randrange(count) for _ in texts] for count in (3, 2))
    probability = [chance.random() for _ in texts]
    rivals = list(zip(texts, sentence, system, probability, strict=True))
    expected = [
        sum(p * (ngrams(text, order) & ngrams(other, order)).total() for other, *key, p in rivals if key == [line, own])
        for text, line in zip(texts, sentence, strict=True)
        for own in range(2)
        for order in range(1, 5)
    ]
    columns = (torch.tensor(values, device=device) for values in (sentence, system, probability))
    found = expected_matches(Ragged.from_lists(texts, device), *columns, 2)
    assert found.flatten().tolist() == pytest.approx(expected, abs=1e-3)


def test_posteriors_sum_to_one_in_each_list(device):
    scores = torch.tensor([1.0, 3.0, 5.0], device=device).log() - 500
    found = posteriors(scores, torch.tensor([0, 0, 2], device=device), 3)
    assert found.tolist() == pytest.approx([0.25, 0.75, 1], abs=1e-4)
