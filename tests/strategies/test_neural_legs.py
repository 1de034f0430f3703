"""Strategies with a stand-in for a neural leg, which knows the whole toy language but fails at the word for old."""

import dataclasses
import pickle

import pytest

import pivotmt
from pivotmt.errors import InputError
from pivotmt.systems.pretrained.leg import Pretrained
from pivotmt.systems.text_only import TextOnly
from pivotmt.translator.contract import Capability
from tests.experiment import toy
from tests.pretrained import tiny
from tests.strategies.test_sentence_strategies import BIRD, GERMAN, HORSE, QUICK, TUNING, paths  # noqa: F401

# ruff: noqa: F811
OLD = {"vieux", "old"}


class Network(TextOnly):
    kind, capabilities = "neural", frozenset({Capability.SCORE})
    source = target = device = None

    def __init__(self, source, target, device, fails=True):
        self.source, self.target, self.device, self.fails, self.asked = source, target, device, fails, []
        self.words = dict(zip(toy.WORDS[source].split(), toy.WORDS[target].split(), strict=True))

    def translate_texts(self, texts):
        lines = (" ".join(self.words.get(word, word) for word in text.lower().strip(".").split()) for text in texts)
        return [line.capitalize() + "." for line in lines]

    def search(self, segments, n, query):
        self.asked.append((len(segments), n))
        lists = []
        for segment, (found,) in zip(segments, super().search(segments, n, query), strict=True):
            failed = "a loop" * bool(self.fails and OLD & set(segment.text.lower().split()))
            lists.append(
                [dataclasses.replace(found, failed=failed, features={"Neural": [0.0]} if query.features else {})]
            )
        return lists

    def scores(self, sources, targets):
        pairs = zip(self.translate_texts(sources), targets, strict=True)
        return [-1.0 - 10 * len(set(own.split()) - set(target.split())) for own, target in pairs]


@pytest.mark.parametrize("place", [0, 1])
@pytest.mark.parametrize("name", ["select", "raw", "fallback", "nbest", "consensus", "auto"])
def test_a_failed_line_takes_the_other_path(paths, device, name, place):
    path = list(paths[0])
    path[place] = Network(path[place].source, path[place].target, device)
    settings = {"strategy.score": "raw"} if name == "raw" else {}
    if (name, place) == ("consensus", 0):  # untuned, two systems through Spanish would outvote it
        settings = {"strategy.systems": "[cascade]"}
    model = pivotmt.pivot([path, paths[1]], "select" if name == "raw" else name, settings=settings)
    old, bird, blank = model.translate_in_detail(["Vieux chat suit chien ici.", BIRD, ""], "fast")
    assert (old.text, old.failed) == ("Alt katze folgt hund hier.", "") and "en" not in old.path
    assert (bird.text, bird.path, blank.text) == (GERMAN[1], ("fr", "en", "de"), "")
    assert model.translate([]) == []


@pytest.mark.parametrize("name", ["select", "fallback", "nbest", "auto"])
def test_a_neural_middle_leg_translates_and_is_left_where_it_fails(paths, device, name):
    path = [paths[0][0], Network("en", "es", device), paths[1][1]]
    lines = ["Vieux chat suit chien ici.", "Chat suit chien ici."]
    old, sound = pivotmt.pivot([path], name).translate_in_detail(lines, "fast")
    assert (old.failed, sound.failed) == ("a loop", "")
    assert (sound.text, sound.path) == ("Katze folgt hund hier.", ("fr", "en", "es", "de"))
    (old,) = pivotmt.pivot([path, paths[0]], name).translate_in_detail(lines[:1], "fast")
    assert (old.text, old.failed, old.path) == ("Alt katze folgt hund hier.", "", ("fr", "en", "de"))


@pytest.mark.parametrize("name", ["select", "fallback", "nbest"])
def test_a_real_network_keeps_a_number_and_still_pickles(paths, name):
    if paths[0][0].device.type != "cpu":
        pytest.skip("the tiny network is on the CPU, since CTranslate2 cannot run on a simulated device")
    network = Pretrained("en", "de", tiny.network())
    found, blank = pivotmt.pivot([[paths[0][0], network], paths[1]], name).translate(["Chat suit 417 chien.", ""])
    assert (found.count("417"), blank) == (1, "")
    assert pickle.loads(pickle.dumps(network)).translate(["The cat."]) == network.translate(["The cat."])


def test_a_cascade_that_ends_in_a_network_learns_a_domain_but_cannot_be_tuned(paths, device):
    path, lines = [paths[0][0], Network("en", "de", device)], ([HORSE], ["Ein Ross."])
    model = pivotmt.pivot([path], "cascade", domain=lines)
    assert model.translate([HORSE]) == ["Ein Ross."]
    with pytest.raises(InputError, match="en-de, the last leg, is a neural model, which has no weights"):
        pivotmt.tune_model(model, [toy.sentences(language, 20, "choice") for language in ("fr", "de")])


def test_with_no_other_path_a_failed_line_is_kept_with_its_warning(paths, device):
    (found,) = pivotmt.pivot([[paths[0][0], Network("en", "de", device)]], "consensus").translate_in_detail([HORSE])
    assert (found.text, found.warnings) == (GERMAN[0], ["a loop"])


def test_a_neural_leg_gets_few_texts_and_scores_the_other_paths(paths, device):
    first, last = Network("fr", "en", device), Network("en", "de", device)
    settings = {"strategy.neural_pivot_texts": 2, "strategy.neural_beam": 3}
    model = pivotmt.pivot([[first, last], paths[1]], "nbest", settings=settings)
    (hypotheses,) = model.nbest([BIRD], 200)
    assert (first.asked, last.asked) == ([(1, 2)], [(1, 3)])
    scores = {each.text: each.features["NeuralScore"] for each in hypotheses}
    assert (scores[GERMAN[1]], scores["Klein katze sieht oiseau morgen."]) == ([0], [-11])


@pytest.mark.parametrize("knows_the_domain", [True, False])
def test_auto_takes_the_neural_path_only_where_it_is_better(paths, device, knows_the_domain):
    network = Network("en", "de", device, fails=False)
    if not knows_the_domain:
        network.words |= {"cat": "mieze", "dog": "köter", "sees": "erblickt"}
    dev = [toy.sentences(language, 60, "choice") for language in ("fr", "de")]
    settings = TUNING | {"strategy.candidates": "[]"}
    model = pivotmt.pivot([paths[1], [paths[0][0], network]], dev=dev, settings=settings)
    assert (model.choice["chosen"], model.kind) == (
        ("cascade-en", "cascade with a spare") if knows_the_domain else ("cascade-es", "cascade")
    )


@pytest.mark.parametrize("name", ["triangulate", "phrase-fallback"])
def test_strategies_that_need_tables_name_those_that_do_not(paths, device, name):
    with pytest.raises(InputError, match=r"en-de is a neural model.*auto"):
        pivotmt.pivot([[paths[0][0], Network("en", "de", device)]], name)


def test_auto_lets_a_neural_leg_teach_where_there_is_time(paths, device):
    dev = [toy.sentences(language, 20, "choice") for language in ("fr", "de")]
    path = [paths[0][0], Network("en", "de", device, fails=False)]
    model = pivotmt.pivot([path], dev=dev, settings=TUNING | QUICK | {"strategy.candidates": "[combined]"})
    assert model.choice["chosen"] == "combined, taught" and model.can(Capability.TABLE)
    assert model.translate([HORSE]) == GERMAN[:1]
