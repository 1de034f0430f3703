import random

import pytest
import torch
from sacrebleu.metrics import CHRF

import pivotmt
from pivotmt.metrics.characters import chrf
from pivotmt.metrics.scores import Scorer
from pivotmt.settings import group_settings
from pivotmt.settings.tuning import TunerSettings
from pivotmt.systems.phrase.tuning import DevReferences
from pivotmt.text.tokenizer import Tokenizer
from pivotmt.tune.loop import Trial, tune_weights
from pivotmt.tune.metric import dev_score
from pivotmt.tune.pool import Hypotheses
from tests.experiment.toy import sentences

WORDS = ["a", "ab", "Ab", "aba", "häuser", "Häusern", "дом", "дома", "猫", ".", "|", "ab,", "(a)"]


def statistics_of(hypotheses, sentence, references, device, metric="chrf"):
    encode = Tokenizer.whitespace().encode
    text = encode(hypotheses, device)
    judge = DevReferences([encode(lines, device) for lines in references], text.vocabulary.words, True, metric)
    return judge.statistics(text.sentences, torch.tensor(sentence, device=device))


@pytest.mark.parametrize("sets", [1, 3])
@pytest.mark.parametrize("longest", [1, 3, 12])
@pytest.mark.parametrize(("metric", "word_order"), [("chrf", 0), ("chrf++", 2)])
def test_statistics_and_score_are_sacrebleus(sets, longest, metric, word_order, device):
    chance = random.Random(longest)

    def lines(count):
        return [" ".join(chance.choices(WORDS, k=chance.randint(0, longest))) for _ in range(count)]

    references, hypotheses, sentence = [lines(20) for _ in range(sets)], lines(100), chance.choices(range(20), k=100)
    own = [[each[number] for number in sentence] for each in references]
    found = statistics_of(hypotheses, sentence, references, device, metric)
    assert found.tolist() == Scorer(own, lowercase=True).metrics[metric].statistics(hypotheses)[0].tolist()
    expected = CHRF(word_order=word_order, lowercase=True).corpus_score(hypotheses, own).score
    assert 100 * float(chrf(found.sum(0))) == pytest.approx(expected)


@pytest.mark.parametrize("method", ["expected-bleu", "mert"])
def test_a_wrong_ending_beats_a_wrong_word(method, device):
    texts, reference = ["die kleinen hütten", "die kleinen häusern"], ["die kleinen häuser"]
    features = torch.eye(2, device=device)
    lists = Hypotheses(features[0].long() * 0, features, statistics_of(texts, [0, 0], [reference], device))

    def decode(weights, _):
        return Trial(Scorer([reference], lowercase=True).chrf([texts[weights[1] > weights[0]]]), lists)

    settings = group_settings(TunerSettings, "tuner", method, metric="chrf", largest_step=4)
    weights = tune_weights(decode, (0.1, 0.0), [True, True], tuple, settings, 0).weights
    assert weights[1] > weights[0]


@pytest.mark.parametrize("method", ["expected-bleu", "mert"])
def test_padding_does_not_pay(method, device):
    texts, reference = ["die kleinen häuten", "die kleinen häuser häuten"], ["die kleinen häuser"]
    plain, held = Scorer([reference], lowercase=True).chrf, dev_score([reference], "chrf")
    assert plain(texts[1:]) > plain(texts[:1]) == held(texts[:1]) > held(texts[1:])
    features = torch.eye(2, device=device)
    lists = Hypotheses(features[0].long() * 0, features, statistics_of(texts, [0, 0], [reference], device))

    def decode(weights, _):
        return Trial(held([texts[weights[1] > weights[0]]]), lists)

    settings = group_settings(TunerSettings, "tuner", method, metric="chrf", largest_step=4)
    weights = tune_weights(decode, (0.0, 0.1), [True, True], tuple, settings, 0).weights
    assert weights[0] > weights[1]


@pytest.mark.parametrize(("tuner", "metric"), [("expected-bleu", "chrf++"), ("mert", "chrf")])
def test_pairs_and_rescorers_tune_for_chrf(tuner, metric, device, caplog):
    bad = {"model.distortion_weight": -0.9, "model.reordering_weight": 0, "model.lm_weight": 0.05}
    corpus, dev = ([sentences(code, size, seed) for code in ("fr", "en")] for size, seed in ((90, 0), (15, "dev")))
    dev = [[line for line in lines if line not in seen] for lines, seen in zip(dev, corpus, strict=True)]
    model = pivotmt.train("fr", "en", [corpus], tune=False, device=str(device), settings=bad)
    settings = {"tuner": tuner, "tuner.metric": metric, "tuner.nbest": 30}
    settings |= {"tuner.largest_step": 4} if tuner == "mert" else {"tuner.restraint": 0.001}
    tuned, score = pivotmt.tune_model(model, dev, settings=settings), dev_score([dev[1]], metric)
    rounds = tuned.describe()["tuning"][f"{metric}_by_round"]
    assert score(model.translate(dev[0])) == pytest.approx(rounds[0], abs=0.01)
    assert score(tuned.translate(dev[0])) == pytest.approx(max(rounds), abs=0.01)
    assert max(rounds) > max(rounds[0] + 10, 90)
    with caplog.at_level("INFO", "pivotmt"):
        joined = pivotmt.pivot(
            [[model], [tuned]], "consensus", dev=dev, settings=settings | {"strategy.systems": "cascade"}
        )
    assert f"tuned consensus: dev {metric.replace('f', 'F')} {score(joined.translate(dev[0])):.2f}" in caplog.text
