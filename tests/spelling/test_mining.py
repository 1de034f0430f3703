import itertools
import random

import pytest
import torch

from pivotmt.spelling.mining import chains, mine
from pivotmt.text.vocabulary import Text
from tests.spelling.words import GREEK, made_up_words


def every_chain(rows, columns):
    """Each chain of edits, as the cells that it matches."""
    if not rows and not columns:
        yield ()
    if rows:
        yield from every_chain(rows - 1, columns)
    if columns:
        yield from every_chain(rows, columns - 1)
    if rows and columns:
        yield from ((*chain, (rows - 1, columns - 1)) for chain in every_chain(rows - 1, columns - 1))


def test_chains_agree_with_enumeration(device):
    rng, sizes = random.Random(0), list(itertools.product(range(1, 5), range(1, 4)))
    odds = [[[rng.uniform(0.1, 5) for _ in range(3)] for _ in range(4)] for _ in sizes]
    rows, columns = torch.tensor(sizes, device=device).T
    totals, matches = chains(torch.tensor(odds, dtype=torch.float64, device=device), rows, columns)
    for size, own, total, found in zip(sizes, odds, totals.tolist(), matches.tolist(), strict=True):
        weighted = [
            (chain, torch.tensor([1.0, *(own[i][j] for i, j in chain)], device="cpu").prod().item())
            for chain in every_chain(*size)
        ]
        assert total == pytest.approx(sum(weight for _, weight in weighted), rel=1e-5)
        for i, j in itertools.product(range(4), range(3)):
            expected = sum(weight for chain, weight in weighted if (i, j) in chain) / total
            assert found[i][j] == pytest.approx(expected, abs=1e-5)


def test_spellings_are_told_from_translations_without_a_common_script(device):
    words = made_up_words(900, 0)
    pairs = [(word.translate(GREEK), word) for word in words[:100]]
    pairs += [(word.translate(GREEK), other) for word, other in zip(words[100:500], words[500:], strict=True)]
    rows, links = mine(*(Text.from_tokens(side, device) for side in zip(*pairs, strict=True)))
    assert rows.tolist()[:100] == list(range(100)) and len(rows) < 115
    assert links.tolist()[0] == [[place, place] for place in range(len(words[0]))]
