"""A German-like target puts its negation at the end, far from the word that it translates."""

import dataclasses
import random

import pytest
import torch

import pivotmt
from pivotmt.cli.main import run_command
from pivotmt.phrases.sure_words import SureWords
from pivotmt.settings import build, load_config
from pivotmt.settings.beam import Beam
from pivotmt.systems.phrase import second_pass
from pivotmt.systems.phrase.aligned_corpus import AlignedCorpus
from pivotmt.systems.phrase.settings import TrainingSettings
from pivotmt.systems.phrase.training import initial_model
from pivotmt.tensors.ragged import Ragged
from pivotmt.text.vocabulary import Text
from tests.translator.conftest import SETTINGS

NOUNS = {"cat": "katze", "dog": "hund", "bird": "vogel", "horse": "pferd", "cow": "kuh", "fox": "fuchs"}


def linked_corpus(device):
    """ "cannot" is linked to "kann" alone in most sentences, so the table's best pair for it loses the negation."""
    rng, rows = random.Random(0), []
    for number in range(600):
        first, second = rng.sample(sorted(NOUNS), 2)
        negated, far = number % 4 == 0, number % 20 != 0
        target = [NOUNS[first], "kann", NOUNS[second], "sehen"]
        links = [(0, 0), (1, 1), (2, 3), (3, 2)]
        if negated and far:
            target.append(rng.choice(["nicht"] * 5 + ["nie"]))
            links += [(1, 4)] * (number % 12 == 0)
        elif negated:
            target.insert(2, "nicht")
            links = [(0, 0), (1, 1), (1, 2), (2, 4), (3, 3)]
        rows.append(([first, "cannot" if negated else "can", "see", second], target, sorted(links)))
    source, target, links = zip(*rows, strict=True)
    return AlignedCorpus(
        *(Text.from_tokens(side, device) for side in (source, target)), Ragged.from_lists(links, device, torch.int16)
    )


@pytest.fixture(scope="module")
def corpus(device):
    return linked_corpus(device)


@pytest.fixture(scope="module")
def pair(corpus, device):
    lines = [list(map(" ".join, side.tokens())) for side in (corpus.source, corpus.target)]
    model = pivotmt.train("en", "de", [lines], tune=False, device=str(device), settings=SETTINGS)
    training = build(TrainingSettings, load_config(SETTINGS | {"model.word_weight": 5}))  # it would rather say less
    terse = initial_model(corpus.table(training.phrases), model.language_models, training.model)
    return dataclasses.replace(model, model=terse, sure_words=corpus.sure_words())


def test_a_word_that_comes_either_way_is_no_counterpart(corpus):
    expected = corpus.sure_words().source
    assert dict(zip(expected.words, expected.counterparts.tokens(), strict=True))["cannot"] == ["nicht", "nie"]


def test_a_word_that_only_comes_with_a_sure_one_is_not_sure(device):
    rows = [("ne x pas", "not y")] * 60 + [("ne x que", "only y")] * 20 + [("x", "y")] * 400
    links = (
        [[(0, 0), (1, 1), (2, 0)] if n % 3 == 0 else [(1, 1), (2, 0)] for n in range(60)]
        + [[(1, 1)]] * 20
        + [[(0, 0)]] * 400
    )
    source, target = (Text.from_tokens([row[side].split() for row in rows], device) for side in (0, 1))
    words = SureWords.learn(source, target, Ragged.from_lists(links, device)).source.words
    assert "pas" in words and "ne" not in words


def test_a_dropped_negation_is_put_back(pair):
    line, unguarded = "cat cannot see dog", dataclasses.replace(Beam.of("default"), guards=False)
    assert not {"nicht", "nie"} & set(pair.translate([line], unguarded)[0].split())
    negated, plain = pair.translate_in_detail([line, "cat can see dog"])
    assert {"nicht", "nie"} & set(negated.text.split()) and not negated.warnings
    assert not {"nicht", "nie"} & set(plain.text.split())
    assert all({"nicht", "nie"} & set(each.text.split()) for each in pair.nbest([line], 10)[0])


def test_a_word_that_no_pair_can_give_is_named(pair, device, tmp_path, capsys):
    expected = dataclasses.replace(
        pair.sure_words.source, words=["see"], counterparts=Text.from_tokens([["kuh"]], device)
    )
    model = dataclasses.replace(pair, sure_words=dataclasses.replace(pair.sure_words, source=expected))
    assert model.translate_in_detail(["cat can see dog"])[0].warnings == ["'see' (en) may have been left out"]
    model.save(tmp_path / "model")
    (tmp_path / "in").write_text("dog\ncat can see dog\n")
    assert run_command(["translate", str(tmp_path / "model"), str(tmp_path / "in")]) == 0
    assert "line 2: 'see' (en) may have been left out" in capsys.readouterr().err


def test_a_counterpart_that_translates_another_word_does_not_hide_the_loss(pair, device):
    counterparts = Text.from_tokens([["nicht", "nie", "kuh"]], device)
    source = dataclasses.replace(
        pair.sure_words.source, words=["cannot"], counterparts=counterparts, frequent=["cannot", "can", "see"]
    )
    target = dataclasses.replace(pair.sure_words.target, frequent=["kann", "sehen", "nicht", "nie"])
    model = dataclasses.replace(pair, sure_words=SureWords(source, target))
    words = model.translate(["cat cannot see dog fox can see bird cow"])[0].split()
    assert "kuh" in words and {"nicht", "nie"} & set(words)


@pytest.mark.parametrize(("word_weight", "stays"), [(-2, False), (-20, True)])
def test_a_suspect_word_gets_a_warning_where_mending_costs_too_much(pair, device, monkeypatch, word_weight, stays):
    monkeypatch.setattr(second_pass, "_OFTEN", 1000)  # in this corpus, every pair recurs
    nothing = dataclasses.replace(pair.sure_words.source, words=[], counterparts=Text.from_tokens([], device))
    suspect = dataclasses.replace(
        pair.sure_words.target, words=["nicht", "nie"], counterparts=Text.from_tokens([["cow"]] * 2, device)
    )
    weights = list(pair.model.weights)
    weights[pair.model.columns["WordPenalty0"].start] = word_weight
    model = dataclasses.replace(pair, model=pair.model.with_weights(weights), sure_words=SureWords(nothing, suspect))
    line, unguarded = "cat cannot see dog", dataclasses.replace(Beam.of("default"), guards=False)
    assert "nicht" in model.translate([line], unguarded)[0]
    (found,) = model.translate_in_detail([line])
    assert ("nicht" in found.text) == stays
    assert found.warnings == ["'nicht' (de) may translate nothing in the source"] * stays
