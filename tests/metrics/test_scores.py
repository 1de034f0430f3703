import random

import pytest
import sacrebleu
from sacrebleu.significance import PairedTest

from pivotmt.errors import InputError
from pivotmt.metrics import bootstrap
from pivotmt.metrics.scores import Scorer, fitting_tokenizer, length_ratio

WORDS = ["The", "the", "cat", "dog", "sat", "ran", "on", "a", "mat,", "road.", "Größe"]


def sentences(seed, count=60):
    chance = random.Random(seed)
    return [" ".join(chance.choices(WORDS, k=chance.randint(4, 12))) for _ in range(count)]


def spoiled(lines, share, seed):
    chance = random.Random(seed)
    return [" ".join(chance.choice(WORDS) if chance.random() < share else w for w in line.split()) for line in lines]


@pytest.mark.parametrize("lowercase", [False, True])
def test_scores_equal_sacrebleus(lowercase):
    references = [sentences(0), spoiled(sentences(0), 0.3, 1)]
    scorer = Scorer(references, lowercase)
    for hypotheses in (spoiled(references[0], 0.3, 2), ["", *references[1][1:]]):
        assert scorer.bleu(hypotheses) == sacrebleu.BLEU(lowercase).corpus_score(hypotheses, references).score
        assert scorer.chrf(hypotheses) == sacrebleu.CHRF(lowercase=lowercase).corpus_score(hypotheses, references).score


@pytest.mark.parametrize(
    ("text", "tokenizer"),
    [
        ("Das ist gut.", "13a"),
        ("यह अच्छा है।", "13a"),
        ("이것은 좋다", "13a"),
        ("The word 猫 means cat", "13a"),
        ("1 + 2", "13a"),
        ("我们用 Python 写程序。", "zh"),
        ("これは良い天気です。", "char"),
        ("วันนี้อากาศดี", "char"),
    ],
)
def test_the_tokenizer_fits_the_script(text, tokenizer):
    assert fitting_tokenizer([text]) == tokenizer


def test_chinese_is_scored_by_character():
    assert Scorer([["我们今天去学校"]], False).bleu(["我们今天去学习"]) == pytest.approx(100 * (3 / 7) ** 0.25)


def test_lengths_are_checked():
    with pytest.raises(InputError, match="1 translations for 2 references"):
        Scorer([["a", "b"]], False).bleu(["a"])
    with pytest.raises(InputError, match="2, 1 lines"):
        Scorer([["a", "b"], ["a"]], False)
    with pytest.raises(InputError, match="no references"):
        Scorer([[]], False)


def test_blank_references_are_left_out_of_chrf_and_the_length():
    with_blank, without = Scorer([["a cat", " "]], False), Scorer([["a cat"]], False)
    for key in "chrf", "chrf++":
        assert with_blank.metrics[key](["a cart", "more words"]) == without.metrics[key](["a cart"])
    assert length_ratio(["a cart", "more words"], with_blank.references) == 5 / 4
    assert length_ratio(["abc", "ab"], [["ab", ""], ["abcd", "ab"]]) == 1
    assert length_ratio(["a"], [[""]]) is None


@pytest.mark.parametrize("key", ["bleu", "chrf++"])
def test_intervals_and_p_values_equal_sacrebleus(monkeypatch, key):
    monkeypatch.setattr(bootstrap, "_DRAWS_AT_ONCE", 61 * 7)
    references = sentences(0, 61)
    systems = [spoiled(references, 0.3, 1), spoiled(references, 0.33, 2)]
    own = sacrebleu.BLEU(references=[references]) if key == "bleu" else sacrebleu.CHRF(6, 2, references=[references])
    _, results = PairedTest(list(zip("ab", systems, strict=True)), {key: own}, None, "bs", 1000)()
    metric, expected = Scorer([references], False).metrics[key], list(results.values())[-1]
    first, second = bootstrap.estimates(metric, metric.statistics(*systems))
    for estimate, result in zip((first, second), expected, strict=True):
        low, high = estimate.interval
        assert low < estimate.score < high
        assert (estimate.score, (high - low) / 2) == pytest.approx((result.score, result.ci), abs=1e-3)
    assert second.p_value(first) == first.p_value(second) == expected[1].p_value


def test_a_system_does_not_differ_from_itself():
    references = sentences(0)
    metric = Scorer([references], False).chrf
    good, bad = spoiled(references, 0.1, 1), spoiled(references, 0.7, 1)
    one, same, worse = bootstrap.estimates(metric, metric.statistics(good, good, bad))
    assert one.p_value(same) == 1
    assert one.p_value(worse) == 1 / 1001
