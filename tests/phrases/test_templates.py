import dataclasses
import itertools
import math
import random
from collections import Counter

import pytest

import pivotmt
from pivotmt.phrases import PhraseSettings, build_table
from pivotmt.phrases.table import link_points
from pivotmt.phrases.templates import FILLINGS_A_PHRASE, Templates
from pivotmt.settings import group_settings, parse_overrides
from pivotmt.tensors.ragged import Ragged
from pivotmt.text.vocabulary import Text
from tests.experiment.toy import QUICK, sentences


def random_corpus(seed):
    rng = random.Random(seed)
    sources = [rng.choices("abcdefg", k=rng.randint(1, 4)) for _ in range(25)]
    targets = [rng.choices("TUVWXYZ", k=rng.randint(1, 4)) for _ in range(25)]
    cells = [list(itertools.product(range(len(s)), range(len(t)))) for s, t in zip(sources, targets, strict=True)]
    return sources, targets, [sorted(rng.sample(own, min(len(own), rng.randint(1, 3)))) for own in cells]


def link_counts(sources, targets, links):
    counts = Counter()
    for source, target, points in zip(sources, targets, links, strict=True):
        counts.update((source[i], target[j]) for i, j in points)
        counts.update((word, None) for i, word in enumerate(source) if i not in dict(points))
        counts.update((None, word) for j, word in enumerate(target) if j not in {j for _, j in points})
    return counts


@pytest.mark.parametrize("seed", range(4))
def test_fillings_have_their_templates_links_and_the_lexicons_probabilities(seed, device):
    corpus = random_corpus(seed)
    source, target = (Text.from_tokens(side, device) for side in corpus[:2])
    links, settings = Ragged.from_lists(corpus[2], device), group_settings(PhraseSettings, "phrases", longest=3)
    table = build_table(source, target, links, settings)
    templates = dataclasses.replace(Templates.train(table, source, target, links, 3, settings), alone=True)
    counts, names = link_counts(*corpus), templates.class_table.source_vocabulary.words
    source_class = dict(zip(source.vocabulary.words, map(names.__getitem__, templates.source_classes), strict=True))
    target_class = {
        target.vocabulary.words[word]: names[key & 0xFFFFFFFF]
        for key, row in zip(*(column.tolist() for column in templates.slots.items()), strict=True)
        for word in templates.choices[row].tolist()
        if word
    }

    def probability(word, given):
        return counts[given, word] / sum(count for (other, _), count in counts.items() if other == given)

    phrases = [list(pair) for pair in itertools.product("abcdefg", repeat=2)]
    filled = templates.table_for(table, Text.from_tokens(phrases, device).in_vocabulary(source.vocabulary), 10)
    assert 49 < len(filled) <= (49 + 7) * FILLINGS_A_PHRASE
    for phrase in phrases:
        patterns = {
            tuple(each["target"]): each for each in templates.class_table.entries([source_class[w] for w in phrase])
        }
        for entry in filled.entries(phrase):
            pattern = patterns[tuple(map(target_class.get, entry["target"]))]
            givens = [[phrase[i] for i, j in entry["links"] if j == at] or [None] for at in range(len(entry["target"]))]
            pairs = zip(entry["target"], givens, strict=True)
            lexical = math.prod(sum(probability(word, given) for given in own) / len(own) for word, own in pairs)
            scores = entry["scores"]
            assert (entry["links"], entry["reordering"]) == (pattern["links"], pattern["reordering"])
            assert scores["template"] == pytest.approx(pattern["scores"]["direct_phrase"])
            assert scores["direct_lexical"] == pytest.approx(lexical, rel=1e-3)
            assert scores["direct_phrase"] == pytest.approx(scores["template"] * scores["lexicon"], rel=1e-4)


NOUNS, ADJECTIVES = {"chat": "cat", "chien": "dog", "loup": "wolf"}, {"noir": "black", "gris": "grey", "roux": "red"}


@pytest.mark.parametrize("alone", [False, True])
def test_a_swap_carries_over_to_words_that_were_never_seen_together(alone, device):
    seen = [pair for pair in itertools.product(NOUNS, ADJECTIVES) if pair != ("loup", "roux")]
    source = Text.from_tokens([*seen, ("chat", "noir", "hein")], device)
    target = Text.from_tokens([(ADJECTIVES[second], NOUNS[first]) for first, second in [*seen, seen[0]]], device)
    links, settings = Ragged.from_lists([[(0, 1), (1, 0)]] * 9, device), group_settings(PhraseSettings, "phrases")
    table = build_table(source, target, links, settings)
    templates = dataclasses.replace(Templates.train(table, source, target, links, 2, settings), alone=alone)
    text = Text.from_tokens([["loup", "roux", "hein"], ["chat", "noir", "zut"]], device)
    filled = templates.table_for(table, text.in_vocabulary(source.vocabulary), 10)

    assert table.entries(["loup", "roux"]) == []
    (new,), (old,) = filled.entries(["loup", "roux"]), filled.entries(["chat", "noir"])
    assert (new["target"], new["links"]) == (["red", "wolf"], link_points(0x0102))
    assert (new["scores"]["share_templates"], old["scores"]["share_templates"]) == (1, alone)
    assert filled.entries(["noir", "zut"]) == filled.entries(["loup", "roux", "hein"]) == []


def test_templates_cannot_be_trained_to_replace_the_table():
    with pytest.raises(pivotmt.InputError, match=r"model\.templates must be one of none, backoff, not 'only'"):
        pivotmt.train("fr", "en", [(["chat"], ["cat"])], settings={"model.templates": "only"})


def test_a_system_with_templates(device, tmp_path):
    settings = parse_overrides(QUICK) | {"model.templates": "backoff", "model.template_classes": 5}
    corpora = [(sentences("fr", 40, seed), sentences("en", 40, seed)) for seed in range(2)]
    lines, expected = sentences("fr", 8, "dev"), sentences("en", 8, "dev")
    pivotmt.train("fr", "en", corpora, (lines, expected), device=str(device), settings=settings).save(tmp_path / "m")
    model = pivotmt.load(tmp_path / "m", str(device))
    assert model.translate([*lines, "", "Zoé"]) == [*expected, "", "Zoé"]
    assert (model.translate([]), model.translate([""])) == ([], [""])
    assert model.look_up("petit chat")[0]["target"] == "small cat"
    together, weights = model.nbest(lines, 5), model.describe()["weights"]
    assert together[3] == model.nbest(lines[3:4], 5)[0]
    for each in itertools.chain(*together):
        score = sum(w * v for name in weights for w, v in zip(weights[name], each.features[name], strict=True))
        assert score == pytest.approx(each.score, abs=0.02)
        assert len(each.features["AlignmentTemplates0"]) == 3
