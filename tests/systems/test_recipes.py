"""The trial of presets, and what the preset `stems` is made of."""

import itertools
import random

import pytest
import torch

import pivotmt
from pivotmt.corpus.holding_out import Corpus
from pivotmt.systems.phrase.recipes import are_worth_trying
from pivotmt.translator.dev import DevSet
from tests.experiment.toy import sentences

QUICK = {"tuner.rounds": 1, "tuner.nbest": 5, "tuner.beam": "fast", "lm.order": 2, "phrases.longest": 2}
SYLLABLES = ["".join(pair) for pair in itertools.product("bdklmnprst", "aeiou")]
STEMS = [("".join(own[:3]), "".join(own[3:])) for own in (random.Random(n).choices(SYLLABLES, k=6) for n in range(40))]


def inflected(count, endings):
    """Pairs of lines that match stem for stem. Their words have these endings."""
    chance = random.Random(count)
    lines = [[(*stem, chance.choice(endings)) for stem in chance.sample(STEMS, 4)] for _ in range(count)]
    return [[" ".join(word[side] + word[2] for word in line).capitalize() + "." for line in lines] for side in (0, 1)]


CORPUS, DEV = inflected(1000, ["", "n"]), inflected(100, ["", "wa", "yu"])


@pytest.fixture(scope="module")
def chosen():
    return pivotmt.train("es", "gn", [CORPUS], DEV, device="cpu", settings=QUICK)


def test_train_keeps_the_preset_that_tunes_best_and_says_so(chosen, tmp_path):
    chosen.save(tmp_path / "model")
    model = pivotmt.load(tmp_path / "model", "cpu")
    facts = model.describe()
    scores = facts["recipe"]["dev_chrf"]
    assert facts["recipe"]["chosen"] == "stems" and scores["stems"] > scores["default"] + 10
    assert facts["tuning"]["settings"]["tuner"]["rounds"] == 1
    assert STEMS[1][1] in model.translate([f"{STEMS[0][0].title()} {STEMS[1][0]}wa."])[0]


def test_facts_come_through_the_chosen_preset(chosen):
    first, second, name = STEMS[0][0].title(), STEMS[1][0], STEMS[2][0].title() + "wa"
    (found,) = chosen.translate_in_detail([f"{first} 58 {name} %s <b>{second}wa</b> {second}_wa."])
    for fact in ("58", name, "%s", f"<b>{STEMS[1][1]}", f"{second}_wa"):
        assert fact in found.text


def test_what_the_user_sets_wins():
    facts = pivotmt.train("es", "gn", [CORPUS], DEV, device="cpu", settings=QUICK | {"preset": "default"}).describe()
    assert "recipe" not in facts and "bleu_by_round" in facts["tuning"]
    own = QUICK | {"tuner.metric": "bleu", "model.unknown_words": "copy"}
    facts = pivotmt.train("es", "gn", [CORPUS], DEV, device="cpu", settings=own).describe()
    assert "dev_bleu" in facts["recipe"] and facts["settings"]["model"]["unknown_words"] == "copy"


def test_presets_are_tried_only_where_many_target_words_are_unseen():
    def tried(corpus, dev):
        return are_worth_trying([Corpus("corpus", *corpus)], DevSet(dev[0], dev[1:]))

    assert tried(CORPUS, DEV)
    assert not tried(CORPUS, inflected(100, ["", "n"]))
    assert not tried([lines[:200] for lines in CORPUS], DEV)
    assert not tried(CORPUS, [DEV[0], [f"我们{chr(0x4E00 + number)}去。" for number in range(100)]])


def test_pooled_alignments_count_each_pair_once(device):
    corpus = [sentences(code, 60, 0) for code in ("fr", "en")]
    plain, pooled = (
        pivotmt.train("fr", "en", [corpus], tune=False, device=str(device), settings={"model.pooled_prefixes": own})
        for own in ([], [4, 3])
    )
    best = [model.look_up("chat")[0] for model in (plain, pooled)]
    assert best[0]["target"] == best[1]["target"] == "cat" and best[0]["count"] == best[1]["count"] > 0


def test_pooled_alignments_are_pruned_as_one_corpus(device):
    def pairs(prune_from):
        settings = {"model.pooled_prefixes": [4, 3], "phrases.prune_from": prune_from}
        model = pivotmt.train("fr", "en", [corpus], tune=False, device=str(device), settings=settings)
        return model.model.table, len(model.corpus.source.sentences.values)

    corpus = [sentences(code, 60, 0) for code in ("fr", "en")]
    pruned, tokens = pairs(0)
    whole = pairs(tokens + 1)[0]
    long_and_rare = [
        (table.counts[:] <= 1) & (table.source_words(torch.arange(len(table), device=device)).lengths >= 5)
        for table in (whole, pruned)
    ]
    assert long_and_rare[0].any() and not long_and_rare[1].any()
