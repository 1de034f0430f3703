import random

import pytest
import torch

from pivotmt.neural import joint
from pivotmt.neural.joint import EDGE, HISTORY, REACH, JointModel, examples
from pivotmt.neural.settings import NeuralSettings
from pivotmt.settings import group_settings
from pivotmt.tensors.ragged import Ragged
from tests.tensors.runs import shorten_runs


def slow_examples(given, predicted, links, backwards, shift):
    def at(words, place):
        return words[place] if 0 <= place < len(words) else EDGE

    step = -1 if backwards else 1
    centres = {j: [i for i, own in links if own == j] for _, j in links}
    centres[-1 if backwards else len(predicted)] = [-1 if backwards else len(given)]
    for place in range(-backwards, len(predicted) + 1 - backwards):
        lender = place
        while lender not in centres:
            lender += step
        centre = sum(centres[lender]) // len(centres[lender])
        history = [at(predicted, j) for j in sorted(place - step * back for back in range(1, HISTORY + 1))]
        yield history + [at(given, i) + shift for i in range(centre - REACH, centre + REACH + 1)], at(predicted, place)


def tensors(pairs, device):
    given, predicted, links = (Ragged.from_lists(column, device) for column in zip(*pairs, strict=True))
    return given, predicted, links.with_values(links.values.view(-1, 2))


@pytest.mark.parametrize("backwards", [False, True])
@pytest.mark.parametrize("seed", range(4))
def test_examples_equal_a_slow_reading(seed, backwards, device, monkeypatch):
    rng, pairs = random.Random(seed), []
    for _ in range(8):
        given, predicted = (rng.choices(range(1, 9), k=rng.randint(0, 6)) for _ in range(2))
        links = [(i, j) for i in range(len(given)) for j in range(len(predicted)) if rng.random() < 0.2]
        pairs.append((given, predicted, links))
    contexts, words = examples(*tensors(pairs, device), backwards, 10)
    expected = [example for pair in pairs for example in slow_examples(*pair, backwards, 10)]
    assert list(zip(contexts.tolist(), words.tolist(), strict=True)) == expected
    shorten_runs(monkeypatch, 7)
    for inverse in (False, True):
        whole, in_runs = (
            make(*tensors(pairs, device), inverse, backwards, 10) for make in (joint._examples, joint._all_examples)
        )
        assert all(map(torch.equal, whole, in_runs))


@pytest.mark.parametrize("kind", ["forward", "backward", "inverse"])
def test_a_model_learns_a_cipher_and_its_scores_are_about_probabilities(kind, device):
    def pair(source, target):
        return source, target, [(place, place) for place in range(len(source))]

    rng = random.Random(0)
    sources = [rng.choices(range(1, 6), k=4) for _ in range(1500)]
    corpus = tensors([pair(source, [6 - word for word in source]) for source in sources], device)
    settings = group_settings(NeuralSettings, "neural", embedding=8, hidden=32, epochs=10)
    model = JointModel.train(*corpus, (6, 6), kind, settings, seed=0)
    right, wrong = pair([1, 2, 5, 1], [5, 4, 1, 5]), pair([1, 2, 5, 1], [5, 3, 1, 5])
    scores = model.score(*tensors([right, wrong], device))
    assert float(scores[0]) == pytest.approx(0, abs=1.5)
    assert scores[1] < scores[0] - 2
    assert torch.equal(model.score(*tensors([wrong], device)), scores[1:])
