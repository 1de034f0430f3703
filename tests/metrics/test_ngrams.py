import math
import random

import pytest
import torch
from sacrebleu.metrics import BLEU

from pivotmt.metrics.ngrams import ReferenceNgrams, log_bleu
from pivotmt.tensors.ragged import Ragged


@pytest.mark.parametrize("seed", range(6))
def test_statistics_equal_sacrebleus(seed, device):
    rng = random.Random(seed)

    def sentence(shortest):
        return rng.choices(range(1, 4), k=rng.randint(shortest, 2 + 2 * seed))

    references = [[sentence(1) for _ in range(5)] for _ in range(1 + seed % 3)]
    owners = sorted(rng.choices(range(5), k=20))
    hypotheses = [sentence(0) for _ in owners]
    ngrams = ReferenceNgrams([Ragged.from_lists(lines, device) for lines in references])
    found = ngrams.statistics(Ragged.from_lists(hypotheses, device), torch.tensor(owners, device=device))

    def line(words):
        return " ".join(map(str, words))

    metric = BLEU(tokenize="none", smooth_method="none")
    for row, owner, words in zip(found.tolist(), owners, hypotheses, strict=True):
        expected = metric.corpus_score([line(words)], [[line(lines[owner])] for lines in references])
        assert row == [*expected.counts, *expected.totals, expected.ref_len]


def test_log_bleu_has_the_brevity_penalty(device):
    statistics = torch.tensor([800, 500, 300, 200, 1000, 950, 900, 850, 1100], device=device)
    expected = BLEU.compute_bleu([800, 500, 300, 200], [1000, 950, 900, 850], 1000, 1100).score
    assert 100 * math.exp(log_bleu(statistics)) == pytest.approx(expected, abs=0.01)
