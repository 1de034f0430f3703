import dataclasses
import logging

import pytest
import torch

import pivotmt
from pivotmt.exchange.exporting import export_moses
from pivotmt.overlay.counts import GrowingCounts
from pivotmt.settings import build, load_config, parse_overrides
from pivotmt.strategies.cascade import Cascade
from pivotmt.strategies.joining.reversal import ReversedLegs
from pivotmt.systems.phrase.settings import TrainingSettings
from pivotmt.translator.dev import DevSet
from tests.experiment.toy import QUICK, run, sentences, write_data

SETTINGS = parse_overrides(QUICK)
LESSONS = ["Petit hibou voit chien ici.", "Grand chien suit Jeannot demain."]
TARGETS = ["Small owl sees dog here.", "Big dog follows McJohn tomorrow."]


def trained(source, target, device, **options):
    corpus = sentences(source, 90, 0), sentences(target, 90, 0)
    return pivotmt.train(source, target, [corpus], device=str(device), **options)


@pytest.fixture(scope="module")
def model(device):
    return trained("fr", "en", device, tune=False)


def test_counts_grow_in_order(device):
    counts = GrowingCounts.empty(device)
    for keys in [5, -3, 5], [9, 5, -7, 1]:
        counts = counts.adding(torch.tensor(keys, device=device))
    assert counts.keys.tolist() == [-7, -3, 0, 1, 5, 9]
    assert counts.of(torch.tensor([5, 4, -7, 10], device=device)).tolist() == [3, 0, 1, 0]


def test_new_words_and_names_serve_other_lines_and_are_saved(model, device, tmp_path):
    lines = ["Grand hibou suit chat demain.", "Petit chat voit Jeannot ici.", "", "Petit hibou voit 1987."]
    expected = ["Big owl follows cat tomorrow.", "Small cat sees McJohn here.", "", "Small owl sees 1987."]
    learned = model.learn(LESSONS[:1], TARGETS[:1]).learn(LESSONS[1:], TARGETS[1:])
    assert learned.translate(lines) == expected
    learned.save(tmp_path / "model")
    assert pivotmt.load(tmp_path / "model", str(device)).translate(lines) == expected
    assert learned.forget(LESSONS[:1]).translate(lines[:2]) == ["Big hibou follows cat tomorrow.", expected[1]]
    for without in model, learned.lean(), learned.unlearned():
        assert without.translate(lines[:1]) == ["Big hibou follows cat tomorrow."]


def test_a_known_word_takes_the_corrections_wording(model):
    learned = model.learn(["Petit chat voit chien ici."], ["Small cat sees hound here."])
    assert learned.translate(["Grand chat voit chien demain."]) == ["Big cat sees hound tomorrow."]
    assert learned.look_up("chien")[0]["target"] == "hound"


def test_a_very_common_word_needs_two_corrections(model, monkeypatch):
    monkeypatch.setattr("pivotmt.overlay.phrases._TOO_COMMON", 5)
    once = model.learn(["Petit chat voit chien ici."], ["Small cat sees hound here."])
    twice = once.learn(["Grand chat suit chien ici."], ["Big cat follows hound here."])
    found = [own.look_up("chien") for own in (once, twice)]
    assert [{each["target"]: each["scores"]["share_reworded"] for each in own}["hound"] for own in found] == [0, 1]


def test_scores_are_the_weighted_features(model):
    learned = model.learn(LESSONS, TARGETS)
    weights = learned.describe()["weights"]
    for each in learned.nbest(["Grand hibou voit chien ici."], 5)[0]:
        score = sum(w * v for name in weights for w, v in zip(weights[name], each.features[name], strict=True))
        assert each.score == pytest.approx(score, abs=0.02)


def test_pairs_without_words_or_links_are_harmless(model):
    learned = model.taught(["\u200b", "chat " * 300], ["x", "cat " * 300])
    assert learned.translate(["Petit chat voit chien ici."]) == ["Small cat sees dog here."]


@pytest.mark.parametrize("strategy", ["cascade", "triangulate", "consensus"])
def test_pivot_models_learn_words_that_no_leg_has(model, device, strategy):
    joined = pivotmt.pivot([[model, trained("en", "de", device, tune=False)]], strategy)
    lesson, line = "Petit hibou voit chien ici.", "Grand hibou suit chat demain."
    target, expected = (text.replace("hibou", "eule") for text in joined.translate([lesson, line]))
    learned = joined.learn([lesson], [target])
    assert "eule" in expected and learned.translate([line]) == [expected]
    assert "hibou" in learned.forget([lesson]).translate([line])[0]


def test_a_leg_keeps_its_own_lessons_when_the_whole_forgets(model, device):
    joined = pivotmt.pivot([[model.learn(LESSONS, TARGETS), trained("en", "de", device, tune=False)]], "cascade")
    joined = joined.learn(["Petit chat."], ["Miau."]).forget(["Petit chat."])
    assert "owl" in joined.translate(["Grand hibou suit chat demain."])[0]


def test_domain_lines_are_learned_but_do_not_fool_the_tuner(device, caplog):
    words = ["ab" + first + second for first in "cdfg" for second in "aeiou"]  # each is in one line
    domain = [f"Petit {word} voit chien ici." for word in words], [f"Small z{word} sees dog here." for word in words]
    learned = trained("fr", "en", device, domain=domain, settings=SETTINGS)
    assert learned.translate(["Grand abca suit chat demain."]) == ["Big zabca follows cat tomorrow."]
    assert max(learned.record["tuning"]["bleu_by_round"]) < 70
    assert learned.blind_to(DevSet(domain[0], [domain[1]])).translate(["Grand abca."]) == ["Big abca."]
    with caplog.at_level(logging.INFO, "pivotmt"):
        unseen = trained("fr", "en", device, dev=domain, settings=SETTINGS)
    assert "--domain" in caplog.text and not unseen.learned_pairs


def test_held_out_pairs_are_learned_afterwards(device):
    pairs = [
        [f"{line} {other}" for line, other in zip(sentences(code, 1100, 0), sentences(code, 1100, 1), strict=True)]
        for code in ("fr", "en")
    ]
    model = pivotmt.train("fr", "en", [pairs], device=str(device), settings=SETTINGS)
    assert [pair.source for pair in model.learned_pairs] == model.corpus.dev.source_lines


def test_a_small_share_of_held_out_pairs_teaches_only_its_new_words(model):
    held_out = DevSet(LESSONS[:1], [["Small owl sees hound here."]], sets_style=False)
    model = dataclasses.replace(model, corpus=dataclasses.replace(model.corpus, dev=held_out))
    learned = model.learn(held_out.source_lines, held_out.references[0], corrections=False)
    lines = [*LESSONS[:1], "Grand hibou suit chien demain."]
    assert learned.translate(lines) == [*held_out.references[0], "Big owl follows dog tomorrow."]
    assert not learned.overlay.bears_on(model.processing.source.encode(["Petit chat voit chien ici."], model.device))
    assert learned.nbest(["Petit chat."], 1)[0][0].features["Learned0"] == [0] * 5


def test_the_guard_takes_a_correction_as_a_choice(model):
    text = model.processing.source.encode(["chien"], model.device)
    learned = model.learn(["Petit chat voit chien ici."], ["Small cat sees hound here."])
    entries = learned.overlay.model_for(model.model, (), text, 20).table.entries(["chien"])
    assert [entry["count"] for entry in entries if entry["target"] == ["hound"]] == [2]


def test_joins_and_exports_say_that_they_leave_lessons_out(model, device, caplog, tmp_path):
    learned = model.learn(LESSONS, TARGETS)
    pivotmt.pivot([[learned, trained("en", "de", device, tune=False)]], "triangulate")
    assert "lack the 2 pairs that fr-en learned" in caplog.text
    assert any("2 pairs that it learned" in loss for loss in export_moses(learned, tmp_path / "moses"))


def test_an_experiment_learns_its_dev_set_on_request(tmp_path):
    run(write_data(tmp_path / "data"), tmp_path / "out", "pivots=[en]", "strategy=cascade", "domain=true")
    learned = {path.name: len(pivotmt.load(path).learned_pairs) for path in (tmp_path / "out" / "models").iterdir()}
    assert learned["fr-en"] == learned["en-de"] == 0
    assert max(learned.values()) > 5


def test_a_leg_that_has_learned_can_be_turned_round(model):
    learned = model.learn(LESSONS, TARGETS)
    turned = ReversedLegs([learned], build(TrainingSettings, load_config())).of(learned)
    assert turned.translate(["Big cat follows dog tomorrow."]) == ["grand chat suit chien demain ."]


def test_a_lean_copy_of_lean_legs_drops_what_their_cascade_learned(model):
    taught = Cascade([model.lean()]).learn(LESSONS, TARGETS)
    assert [own.translate(["Grand hibou."]) for own in (taught, taught.lean())] == [["Big owl."], ["Big hibou."]]


def test_many_new_pairs_are_aligned_as_the_corpus_was(device, monkeypatch):
    model, used, links = (
        trained("fr", "en", device, tune=False, settings={"aligner": "ibm1"}),
        [],
        TrainingSettings.links,
    )
    monkeypatch.setattr(TrainingSettings, "links", lambda own, *texts: used.append(own.aligner) or links(own, *texts))
    model.learn(LESSONS * 75, TARGETS * 75)
    assert [set(own.schedule) for own in used] == [{"ibm1"}]
