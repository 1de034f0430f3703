"""Paths through toy languages. English lacks the words for the horse, and Spanish those for the bird."""

import dataclasses

import pytest

import pivotmt
from pivotmt import lean
from pivotmt.cli.main import run_command
from pivotmt.errors import InputError
from pivotmt.strategies.ranking import rescoring
from pivotmt.systems.seen_lines import dev_for
from pivotmt.translator.dev import DevSet
from pivotmt.translator.results import Phrase
from tests.experiment import toy

QUICK, TUNING = (dict(setting.split("=") for setting in own) for own in (toy.TRAINING, toy.TUNING))
SMALL_LISTS = {"strategy.size": 6, "strategy.pivot_texts": 2}
SETTINGS = {
    "select": {"strategy.score": "calibrated"},
    "fallback": {"strategy.share": 0.9},
    "nbest": SMALL_LISTS,
    "consensus": SMALL_LISTS | {"strategy.systems": "[cascade]"},
}
PAIRS = zip(toy.sentences("fr", 14, "dev"), toy.sentences("de", 14, "dev"), strict=True)
DEV = [list(side) for side in zip(*(p for p in PAIRS if not ("cheval" in p[0] and "oiseau" in p[0])), strict=True)]
HORSE, BIRD, PLAIN = "Vieux cheval suit chien ici.", "Petit chat voit oiseau demain.", "Grand chien aime chat encore."
GERMAN = ["Alt pferd folgt hund hier.", "Klein katze sieht vogel morgen.", "Groß hund liebt katze wieder."]


def train(source, target, device, without="-"):
    pairs = zip(*(toy.sentences(language, 150, source + target) for language in (source, target)), strict=True)
    sides = list(zip(*(pair for pair in pairs if without not in pair[0]), strict=True))
    return pivotmt.train(source, target, [sides], tune=False, device=str(device), settings=QUICK)


@pytest.fixture(scope="module")
def paths(device):
    english = [train("fr", "en", device), train("en", "de", device, without="horse")]
    return [english, [train("fr", "es", device, without="oiseau"), train("es", "de", device)]]


def join(paths, name, settings=None, **more):
    return pivotmt.pivot(paths, name, settings=TUNING | SETTINGS[name] | (settings or {}), **more)


@pytest.fixture(scope="module", params=SETTINGS)
def model(request, paths):
    return join(paths, request.param, dev=DEV)


def test_each_sentence_takes_the_path_that_knows_its_words(model):
    horse, bird, plain, blank = model.translate_in_detail([HORSE, BIRD, PLAIN, " "], "fast")
    assert [horse.text, bird.text, plain.text, blank.text] == [*GERMAN, ""]
    assert (horse.path, bird.path) == (("fr", "es", "de"), ("fr", "en", "de"))
    assert horse.pivot_texts == ("Viejo caballo sigue perro aquí.",)
    assert horse.unknown == ()
    assert model.translate([]) == []


def test_a_saved_lean_copy_gives_the_same_results_in_any_batch(model, tmp_path, monkeypatch):
    lines = [HORSE, "", "Chat zorglub 12", BIRD]
    together = model.translate_in_detail(lines, "fast")
    lean(model).save(tmp_path / "model")
    loaded = pivotmt.load(tmp_path / "model", str(model.device))
    monkeypatch.setattr(rescoring, "CHARACTERS_AT_ONCE", 0)
    assert loaded.translate_in_detail(lines, "fast") == together
    assert together[2].unknown == ("zorglub",)
    assert loaded.describe()["weights"] == model.describe()["weights"]
    assert loaded.look_up("chat")[0]["target"] == "katze"


def test_lists_hold_all_paths_and_are_scored_by_the_weights(model):
    (hypotheses,) = model.nbest([HORSE], 5)
    assert hypotheses[0].text == GERMAN[0]
    assert {each.text for each in hypotheses} >= {GERMAN[0], "Alt horse folgt hund hier."}
    assert [each.score for each in hypotheses] == sorted((each.score for each in hypotheses), reverse=True)
    for each in hypotheses:
        terms = (w * v for name, own in model.weights.items() for w, v in zip(own, each.features[name], strict=True))
        assert each.score == pytest.approx(sum(terms), abs=1e-3)


def test_tokenized_text_and_long_lines(model):
    assert model.translate(["vieux cheval suit chien ici ."], "fast", tokenized=True) == ["alt pferd folgt hund hier ."]
    beam = dataclasses.replace(pivotmt.decode.Beam.of("fast"), longest_piece=8)
    (long,) = model.explain([" ".join([HORSE] * 4)], beam)
    assert long.text.lower() == " ".join([GERMAN[0]] * 4).lower()
    assert " ".join(phrase.source for phrase in long.hops[0].phrases) == " ".join(["vieux cheval suit chien ici ."] * 4)


@pytest.mark.parametrize("name", SETTINGS)
def test_untuned_weights_serve_one_path_a_longer_path_and_a_direct_model(paths, device, name):
    assert join(paths[:1], name).translate([BIRD], "fast") == GERMAN[1:2]
    longer = [paths[1][0], train("es", "en", device), paths[0][1]]
    model = join([longer], name, direct=train("fr", "de", device, without="chat"))
    horse, plain = model.translate_in_detail([HORSE, PLAIN], "fast")
    assert (horse.text, horse.path) == (GERMAN[0], ("fr", "de"))
    assert (plain.text, plain.path) == (GERMAN[2], ("fr", "es", "en", "de"))


@pytest.mark.parametrize("method", ["expected-bleu", "mert"])
def test_tuning_mends_bad_weights(paths, method):
    good = join(paths, "select")
    bad = dataclasses.replace(good, weights={"System": [0.05, 0.0]})
    assert bad.translate(DEV[0], "fast") != DEV[1]
    tuned = pivotmt.api.tune_model(
        bad,
        DEV,
        settings={"tuner": method, "tuner.beam": "fast"} | ({"tuner.largest_step": 5} if method == "mert" else {}),
    )
    assert tuned.translate(DEV[0], "fast") == DEV[1]


def test_fallback_reroutes_unknown_words_first_and_no_more_than_its_share(paths):
    untuned = join(paths, "fallback")
    assert [each.rerouted for each in untuned.translate_in_detail([HORSE, BIRD, "Chat 12", ""])] == [True] + [False] * 3
    legs = [leg for path in paths for leg in path]
    lines = dev_for(legs[0], legs[-1], legs, DevSet(DEV[0], DEV[1:]), "dev").source_lines  # those that no leg has seen
    for share in 0.3, 0.75:
        found = join(paths, "fallback", {"strategy.share": share}, dev=DEV).translate_in_detail(lines, "fast")
        rerouted = ["cheval" in line for line, each in zip(lines, found, strict=True) if each.rerouted]
        assert 0 < len(rerouted) <= share * len(found)
        assert sum(rerouted) == min(len(rerouted), sum("cheval" in line for line in lines))


@pytest.mark.parametrize(("name", "apart"), [("triangulate", True), ("select", False), ("nbest", False)])
def test_consensus_takes_other_strategies_as_inputs(paths, name, apart):
    settings = {"strategy.systems": f"[{name},cascade]", "strategy.paths_apart": apart}
    model = join(paths, "consensus", settings, dev=DEV)
    assert len(model.systems) == (4 if apart else 3)
    assert model.translate([HORSE, BIRD, PLAIN], "fast") == GERMAN


@pytest.mark.parametrize(
    ("name", "key", "value"),
    [
        ("consensus", "systems", "[consensus]"),
        ("consensus", "systems", "[]"),
        ("nbest", "pivot_texts", 7),
        ("fallback", "share", 1.5),
        ("select", "score", "best"),
    ],
)
def test_bad_settings_are_named(paths, name, key, value):
    with pytest.raises(InputError, match=f"strategy.{key} must be"):
        join(paths, name, {f"strategy.{key}": value})


def test_explanations_mark_the_hop_that_lost_a_word(paths, tmp_path, capsys):
    cascade = pivotmt.pivot(paths[:1], "cascade")
    (found,) = cascade.explain(["cheval"])
    assert [hop.phrases for hop in found.hops] == [
        (Phrase("cheval", "horse", False),),
        (Phrase("horse", "horse", True),),
    ]
    assert dataclasses.replace(found, hops=()) == cascade.translate_in_detail(["cheval"])[0]
    cascade.save(tmp_path / "model")
    assert (
        run_command(["translate", str(tmp_path / "model"), toy.write(tmp_path / "in", ["cheval", ""]), "--explain"])
        == 0
    )
    assert [line.split("  (score")[0] for line in capsys.readouterr().out.splitlines()] == [
        "horse",
        "  path: fr > en > de",
        "  fr: cheval",
        "    cheval > horse",
        "  en: horse",
        "    horse > horse  (unknown)",
        "  de: horse",
        "",
    ]


def test_raw_selection_explains_and_lists_what_it_translates(paths):
    select, lines = pivotmt.pivot(paths, "select"), [HORSE, PLAIN, ""]
    found = select.translate_in_detail(lines)
    assert [dataclasses.replace(each, hops=()) for each in select.explain(lines)] == found
    assert [own[0].text for own in select.nbest(lines, 3)] == [GERMAN[0], GERMAN[2], ""]


def test_lists_that_are_cut_differently_still_agree(paths, device):
    settings = QUICK | {"tokenizer.method": "sentencepiece", "tokenizer.pieces": 40, "phrases.longest": 7}
    corpus = [toy.sentences(language, 150, "pieces") for language in ("es", "de")]
    in_subwords = pivotmt.train("es", "de", [corpus], tune=False, device=str(device), settings=settings)
    model = join([paths[0], [paths[1][0], in_subwords]], "consensus", {"strategy.size": 1, "strategy.pivot_texts": 1})
    (hypotheses,) = model.nbest([PLAIN], 2, "fast")
    assert [(each.text, each.features["Matches"]) for each in hypotheses] == [(GERMAN[2], [6, 5, 4, 3] * 2)]
