import pytest
import torch

from pivotmt.metrics.ngrams import log_bleu
from pivotmt.settings import group_settings
from pivotmt.settings.tuning import TunerSettings
from pivotmt.tune.expected_bleu import Objective, maximise_expected_bleu
from pivotmt.tune.loop import Trial, tune_weights
from pivotmt.tune.mert import line_search
from pivotmt.tune.pool import Hypotheses, Pool


def random_lists(seed, device, sentences=12, size=9, features=4):
    """Lists of uneven length in which the hidden weights (1, -1, 1, ...) tell good hypotheses from bad."""
    generator = torch.Generator().manual_seed(seed)
    count = sentences * size
    sentence = torch.randint(sentences, (count,), generator=generator, device="cpu").sort().values
    values = torch.randn(count, features, generator=generator, device="cpu")
    hidden = 1 - 2 * (torch.arange(features, device="cpu") % 2).float()
    quality = (values @ hidden / features**0.5).sigmoid()[:, None]
    totals = torch.randint(18, 23, (count, 1), generator=generator, device="cpu") - torch.arange(4, device="cpu")
    statistics = torch.cat([(totals * quality).long(), totals, torch.full((count, 1), 20, device="cpu")], dim=1)
    return Hypotheses(sentence.to(device), values.to(device), statistics.to(device))


def blocks_of(lists):
    pool = Pool()
    pool.add(lists)
    return pool.blocks()


def winners_bleu(lists, weights):
    scores = lists.features.double() @ weights
    best = [scores.masked_fill(lists.sentence != number, -torch.inf).argmax() for number in lists.sentence.unique()]
    return float(log_bleu(lists.statistics[torch.stack(best)].sum(0)))


@pytest.mark.parametrize("seed", range(8))
def test_line_search_finds_the_best_of_all_intervals(seed, device, monkeypatch):
    monkeypatch.setattr("pivotmt.tune.pool.SENTENCES_A_BLOCK", 2)
    lists = random_lists(seed, device, sentences=4, size=5)
    weights, direction = random_lists(seed + 100, device).features[:2].double()
    intercept, slope = lists.features.double() @ weights, lists.features.double() @ direction
    crossings = (intercept[:, None] - intercept) / (slope - slope[:, None])
    crossings = crossings[(lists.sentence[:, None] == lists.sentence) & (crossings.abs() < 3)].unique().tolist()
    middles = [(low + high) / 2 for low, high in zip([-3, *crossings], [*crossings, 3], strict=True)]
    best = max(winners_bleu(lists, weights + step * direction) for step in middles)
    step = line_search(blocks_of(lists), weights, direction, 3.0)
    assert winners_bleu(lists, weights + step * direction) == pytest.approx(best)


def test_the_expected_bleu_gradient_matches_differences(device):
    lists = random_lists(0, device)
    start, offset = lists.features[:2].double()
    objective = Objective(blocks_of(lists), start, sharpness=0.7, restraint=0.3)
    _, gradient = objective(start + offset)
    for axis, slope in zip(torch.eye(4, device=device) * 0.01, gradient.tolist(), strict=True):
        difference = objective(start + offset + axis)[0] - objective(start + offset - axis)[0]
        assert slope == pytest.approx(difference / 0.02, abs=2e-4)


def test_expected_bleu_learns_many_weights_and_leaves_fixed_ones(device):
    lists = random_lists(1, device, sentences=600, size=12, features=150)
    start = torch.zeros(150, dtype=torch.float64, device=device)
    free = torch.arange(150, device=device) > 0
    weights = maximise_expected_bleu(blocks_of(lists), start, free, sharpness=1.0, restraint=0.05)
    assert weights[0] == 0
    assert (weights[2::2] > 0).all()
    assert (weights[1::2] < 0).all()


def test_the_pool_counts_a_hypothesis_once(device):
    pool, lists = Pool(), random_lists(2, device)
    pool.add(lists)
    pool.add(lists)
    assert len(pool.hypotheses.sentence) == len(lists.sentence)


@pytest.mark.parametrize("method", ["expected-bleu", "mert"])
@pytest.mark.parametrize("misleading", [False, True])
def test_tuning_gains_where_it_can_and_never_loses(method, misleading, device):
    lists, start = random_lists(3, device, sentences=40), (1.0, 0.5, 0.1, 0.2)

    def dev_bleu(weights):
        bleu = 100 * winners_bleu(lists, torch.tensor(weights, dtype=torch.float64, device=device))
        return -bleu if misleading else bleu

    settings = group_settings(TunerSettings, "tuner", method)
    result = tune_weights(lambda weights, _: Trial(dev_bleu(weights), lists), start, [True] * 4, tuple, settings, 0)
    assert dev_bleu(result.weights) == max(result.history)
    assert result.weights == start if misleading else dev_bleu(result.weights) > dev_bleu(start) + 10


@pytest.mark.parametrize(
    ("scores", "rounds"), [([20, 21, 21.05, 21.1, 22, 23, 24], 3), ([10, 10, 10.05, 10.05, 30, 30.05, 40], 5)]
)
def test_tuning_stops_once_it_has_climbed_and_settled(scores, rounds, device):
    features = torch.tensor([[0.0, 1.0], [1.0, 0.0]], device=device)
    lists = Hypotheses(features[:, 0].long() * 0, features, features.new_ones(2, 9).long())
    settings, trials = group_settings(TunerSettings, "tuner"), (Trial(score, lists) for score in scores)
    result = tune_weights(lambda *_: next(trials), (1.0, 0.5), [True, True], tuple, settings, 0)
    assert result.history == scores[: rounds + 1]
