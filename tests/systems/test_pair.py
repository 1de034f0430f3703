import dataclasses
import random
import sys
from unittest.mock import Mock

import pytest
import torch

import pivotmt
from pivotmt import InputError
from pivotmt.corpus.holding_out import Corpus, hold_out
from pivotmt.decode import Decoder
from pivotmt.metrics.scores import Scorer
from pivotmt.settings import group_settings, parse_overrides
from pivotmt.settings.beam import Beam
from pivotmt.storage.fingerprints import fingerprint
from pivotmt.systems.phrase import training_text
from pivotmt.systems.phrase.marked_words import with_counts
from pivotmt.text.tokenizer import TokenizerSettings
from pivotmt.text.vocabulary import Text
from tests.decode.reference import random_model
from tests.experiment.toy import QUICK, WORDS, sentences

SETTINGS = parse_overrides(QUICK)
CORPUS = sentences("fr", 90, 0), sentences("en", 90, 0)
DEV = sentences("fr", 15, "dev"), sentences("en", 15, "dev")


@pytest.fixture(scope="module")
def model(device):
    return pivotmt.train("fr", "en", [CORPUS], tune=False, device=str(device))


def test_raw_text_in_and_out_line_for_line(model):
    lines = ["Petit chat voit Zoé ici.", "", " \t", "Grand chien suit https://a.example/B?c=1 demain."]
    assert model.translate(lines) == [
        "Small cat sees Zoé here.",
        "",
        " \t",
        "Big dog follows https://a.example/B?c=1 tomorrow.",
    ]
    assert model.translate_in_detail(lines)[0].unknown == ("zoé",)
    assert model.translate(["petit Chat ."], tokenized=True) == ["small Chat ."]
    assert model.translate([]) == []


def test_a_long_line_is_translated_in_pieces(model):
    beam = group_settings(Beam, "decoder", longest_piece=12, threshold=30)
    line, expected = (" ".join(side) for side in DEV)
    assert model.translate([line], beam) == [expected]
    (hypotheses,) = model.nbest([line], 6, beam)
    assert [hypotheses[0].text, len({each.text for each in hypotheses})] == [expected, 6]
    weights = model.describe()["weights"]
    for each in hypotheses:
        score = sum(w * v for name in weights for w, v in zip(weights[name], each.features[name], strict=True))
        assert score == pytest.approx(each.score, abs=0.02)


@pytest.mark.parametrize("tuner", ["expected-bleu", "mert"])
def test_tuning_repairs_bad_weights(tuner, device):
    bad = {"model.distortion_weight": -0.9, "model.reordering_weight": 0, "model.lm_weight": 0.05}
    model = pivotmt.train("fr", "en", [CORPUS], tune=False, device=str(device), settings=bad)
    search = {"tuner.nbest": 30} | ({"tuner.largest_step": 4} if tuner == "mert" else {})
    tuned = pivotmt.tune_model(model, DEV, settings={"tuner": tuner} | search)
    bleu = Scorer([DEV[1]], lowercase=True).bleu
    assert bleu(model.translate(DEV[0])) < 60
    assert bleu(tuned.translate(DEV[0])) == pytest.approx(max(tuned.describe()["tuning"]["bleu_by_round"]), abs=0.01)
    assert bleu(tuned.translate(DEV[0])) > 90


def test_a_target_without_spaces(device):
    words = "猫 狗 小鸟 马 看见 喜欢 跟随 寻找 小 大 老 年轻 这里 经常 明天 再"
    han = dict(zip(WORDS["en"].split(), words.split(), strict=True))

    def chinese(lines):
        return ["".join(han[word] for word in line.lower()[:-1].split()) + "。" for line in lines]

    corpus, dev = (CORPUS[0], chinese(CORPUS[1])), (DEV[0], chinese(DEV[1]))
    model = pivotmt.train("fr", "zh", [corpus], dev, device=str(device), settings=SETTINGS | {"phrases.longest": 5})
    assert Scorer([dev[1]], lowercase=True).bleu(model.translate(dev[0])) > 80


def test_each_monolingual_text_is_an_lm_and_half_empty_pairs_are_counted(device, caplog):
    corpus = ["Chat.", "", "Chien.", "Oiseau."], ["Cat.", "Lost.", "Dog.", " "]
    model = pivotmt.train("fr", "en", [corpus], mono=[["A cat."], ["A dog."]], device=str(device))
    assert list(model.describe()["language_models"]) == ["LM0", "LM1", "LM2"]
    assert "left out 2 pairs with an empty side (line 2, 4)" in caplog.text
    assert model.translate(["Chien."]) == ["Dog."]


def test_held_out_pairs_leave_no_copy_in_training():
    numbers = random.Random(0).choices(range(1500), k=3000)
    corpus = Corpus("numbers", [f"source {n}" for n in numbers], [f"target {n}" for n in numbers])
    (rest,), dev = hold_out([corpus], seed=0)
    assert len(set(dev.source_lines)) == 100
    assert set(rest.source_lines) == set(corpus.source_lines) - set(dev.source_lines) | {""}
    assert [line.replace("source", "target") for line in dev.source_lines] == dev.references[0]
    assert hold_out([Corpus("few", *CORPUS)], seed=0)[1] is None


def test_held_out_targets_stay_out_where_several_sources_share_them():
    targets = [f"target {n}" for n in range(1000)]
    versions = [
        Corpus(name, [f"the {name} version of line {n}" for n in range(1000)], targets) for name in ("old", "new")
    ]
    rest, dev = hold_out(versions, seed=0)
    assert len(dev.source_lines) == 100
    assert all(set(corpus.target_lines) == set(targets) - set(dev.references[0]) | {""} for corpus in rest)

    own = Corpus("own", [f"a line with one version, {n}" for n in range(200)], [f"own {n}" for n in range(200)])
    rest, dev = hold_out([*versions, own], seed=0)
    assert set(dev.source_lines) < set(own.source_lines) and rest[0].target_lines == targets
    assert hold_out([Corpus("labels", versions[0].source_lines, ["yes", "no"] * 500)], seed=0)[1] is None


def test_a_corpus_of_invisible_characters_is_refused(device):
    with pytest.raises(InputError, match="nothing is left to train on"):
        pivotmt.train("fr", "en", [(["\ufeff\u00ad", "Chat."], ["Cat.", "\u00ad"])], device=str(device))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda model: model.translate("one string"), "list of lines"),
        (lambda model: model.translate(["fine", None]), "line 2 is None"),
        (lambda model: model.translate(["a"], "quick"), "no decoder 'quick'"),
        (lambda model: pivotmt.tune_model(model, (["a", "b"], ["a"])), "one length"),
        (lambda model: pivotmt.tune_model(model, ([""], ["a"])), "no pair with text on both sides"),
        (lambda model: pivotmt.train("fr", "en", [(["a", ""], ["", "b"])]), "nothing is left to train on"),
        (lambda model: pivotmt.train("fr", "en", [(["a", "b"], ["a"])]), "2 source lines and 1 target"),
        (lambda model: pivotmt.pivot([model]), "lists of models"),
    ],
)
def test_mistakes_get_clear_errors(model, call, message):
    with pytest.raises(InputError, match=message):
        call(model)


def test_tuning_prefers_the_corpus_that_matches_the_dev_set(device):
    def replaced(lines):
        return [line.replace("dog", "hound") for line in lines]

    corpora, dev = [CORPUS, (CORPUS[0][:40], replaced(CORPUS[1][:40]))], (DEV[0], replaced(DEV[1]))
    untuned = pivotmt.train("fr", "en", corpora, tune=False, device=str(device))
    assert untuned.translate(DEV[0]) == DEV[1]
    assert pivotmt.tune_model(untuned, dev).translate(DEV[0]) == dev[1]


def test_class_and_bilingual_lms_score_a_training_pair_as_its_own_symbols(device, tmp_path):
    settings = {"model.class_lms": [4], "model.bilingual_lms": [0, 4]}
    pivotmt.train("fr", "en", [CORPUS], tune=False, device=str(device), settings=settings).save(tmp_path)
    model = pivotmt.load(tmp_path, str(device))
    features = dict(zip(model.model.feature_names, model.model.features, strict=True))
    for (best,), line in zip(model.nbest(DEV[0], 1), DEV[1], strict=True):
        assert best.text == line
        # The toy languages match word for word, so a word's pairing says no more than the word does.
        assert best.features["BilingualLM0"] == pytest.approx(best.features["LM0"], abs=1e-3)
        classes = features["ClassLM0"].classes.of_text(model.processing.target.encode([line], device))
        expected = features["ClassLM0"].lm.score(classes.with_values(classes.values + 3))
        assert best.features["ClassLM0"] == pytest.approx(expected.tolist(), abs=1e-3)
    assert model.translate(["Zoé voit chat."]) == ["Zoé sees cat."]


def test_a_word_that_the_dev_set_avoids_gets_a_feature(device):
    def respelt(lines):
        return [line.replace(".", " indeed.") for line in lines]

    corpus = CORPUS[0] + CORPUS[0][:30], respelt(CORPUS[1]) + CORPUS[1][:30]
    dev = sentences("fr", 40, "dev"), sentences("en", 40, "dev")
    model = pivotmt.train("fr", "en", [corpus], dev, device=str(device))
    assert model.describe()["marked_words"] == ["indeed"]
    assert model.describe()["weights"]["MarkedWords0"][0] < 0
    assert model.translate(dev[0], dataclasses.replace(Beam.of("default"), memory=False)) == dev[1]


def test_neural_models_rescore_under_the_preset_best(device, tmp_path):
    settings = SETTINGS | {"neural.models": ["forward", "inverse"]}
    pivotmt.train("fr", "en", [CORPUS], DEV, device=str(device), settings=settings).save(tmp_path)
    model = pivotmt.load(tmp_path, str(device))
    lines = ["Petit chat voit Zoé ici.", "", DEV[0][0]]
    assert model.translate(lines, "best") == ["Small cat sees Zoé here.", "", DEV[1][0]]
    assert "Neural0" not in model.nbest(lines, 2)[0][0].features
    for hypothesis in model.nbest(lines, 3, "best")[0]:
        values = [value for group in hypothesis.features.values() for value in group]
        assert all(value < 0 for value in hypothesis.features["Neural0"])
        weighted = sum(weight * value for weight, value in zip(model.reranker.weights, values, strict=True))
        assert hypothesis.score == pytest.approx(weighted, abs=1e-3)
    shown = model.describe()["reranking_weights"]
    assert list(shown) == list(hypothesis.features)
    assert [weight for group in shown.values() for weight in group] == pytest.approx(model.reranker.weights, abs=1e-4)


def test_several_corpora_count_each_occurrence_once(device):
    corpora = [(["le chat", "le chien"], ["the cat", "the dog"]), (["le chat", "un rat"], ["the cat", "a rat"])]
    model = pivotmt.train("fr", "en", corpora, tune=False, device=str(device))
    assert [model.look_up(phrase)[0]["count"] for phrase in ("le chat", "le chien")] == [2, 1]


def test_counts_of_marked_words_are_the_features_that_the_decoder_gives(device):
    model, _ = random_model(1, device)
    text, words = Text.from_tokens([list("abca?"), [], list("bb")], device), [4, 5]
    plain, marked = (Decoder(own, text, Beam.of("default")) for own in (model, model.marking(words)))
    names, column = [plain.output_words[word] for word in words], model.columns["Distortion0"].start
    found = with_counts(plain.decode(nbest=9, features=True), names, plain.output_words, column)
    assert found.features[:, column : column + 2].any()
    assert torch.equal(found.features, marked.decode(nbest=9, features=True).features)


def test_tokenising_in_two_processes_changes_nothing(monkeypatch):
    corpora, cpu = [Corpus("toy", *CORPUS)], torch.device("cpu")
    lines = training_text.TrainingLines.of(corpora, (), ())
    tokenizers = lines.tokenizers(group_settings(TokenizerSettings, "tokenizer"))
    alone = training_text.TrainingText.of(lines, corpora, tokenizers, cpu)
    monkeypatch.setattr(training_text, "_SIZES_TO_FORK", range(10**9))
    monkeypatch.setattr(training_text, "worker_count", lambda _: 2)
    monkeypatch.setattr("threading.active_count", lambda: 1)  # other tests leave idle threads
    monkeypatch.setattr(training_text, "encode_source", encode := Mock(wraps=training_text.encode_source))
    shared = training_text.TrainingText.of(lines, corpora, tokenizers, cpu)
    assert encode.called == (sys.platform != "linux")  # a child's call leaves no trace here
    assert fingerprint(shared.source, shared.processing) == fingerprint(alone.source, alone.processing)
    assert shared.capitals.vocabulary is shared.source.vocabulary
    assert torch.equal(shared.capitals.usual, alone.capitals.usual)
