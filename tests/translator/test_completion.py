"""A completion starts with what was typed, and says the rest once."""

import functools
import itertools
import random

import pytest

import pivotmt
from pivotmt.errors import InputError
from pivotmt.strategies.cascade import Cascade
from pivotmt.systems.text_only import TextOnly
from pivotmt.translator.completion import OMITTED, REPLACED, cheapest_edit
from tests.experiment import toy

LINE = "Petit chat voit chien demain."


@functools.cache
def trained(source, target, device):
    sides = [toy.sentences(language, 150, "complete") for language in (source, target)]
    sides[1][::4] = [line.replace("dog", "hound").replace("hund", "köter") for line in sides[1][::4]]
    sides[1][1::5] = [line.replace("sees", "looks at") for line in sides[1][1::5]]
    settings = dict(setting.split("=") for setting in toy.TRAINING)
    return pivotmt.train(source, target, [sides], tune=False, device=str(device), settings=settings)


class Echo(TextOnly):
    source, target = "fr", "en"

    def translate_texts(self, texts):
        return texts


@pytest.mark.parametrize(
    ("source", "prefix", "rest"),
    [
        (LINE, "", "Small cat sees dog tomorrow."),
        (LINE, "Small cat sees dog tomorrow.", ""),
        (LINE, "Small cat l", "ooks at dog tomorrow."),
        (LINE, "Small cat looks ", "at dog tomorrow."),
        (LINE, "Small cat sees h", "ound tomorrow."),
        (LINE, "SMALL  CA", "T sees dog tomorrow."),
        (LINE, "Small zorglub", " sees dog tomorrow."),
        (LINE, "Well, small cat ", "sees dog tomorrow."),
        (LINE, "Tomorrow", " small cat sees dog."),
        (LINE, " ", "Small cat sees dog tomorrow."),
        (f"Vieux cheval suit oiseau ici. {LINE}", "Old horse follows bird here. Small cat lo", "oks at dog tomorrow."),
        (f"Chat\t{LINE}\tCheval", "Puss\tSmall cat l", "ooks at dog tomorrow.\tHorse"),
        ("Chat voit 1 250,5 chien %s.", "Cat looks at 1,2", "50.5 dog %s."),
        ("Chat voit 12 chien %s.", "%s: 12 cat ", "sees dog."),
        ("", "Cat", ""),
    ],
)
def test_a_pair_follows_what_is_typed(device, source, prefix, rest):
    assert trained("fr", "en", device).complete(source, prefix) == prefix + rest


def test_every_start_of_the_translation_leads_to_it(device):
    model = trained("fr", "en", device)
    [whole] = model.translate([LINE])
    assert {model.complete(LINE, whole[:end]) for end in range(0, len(whole), 2)} == {whole}


def test_joined_models_and_glossaries_follow_it_too(device):
    first, second = trained("fr", "en", device), trained("en", "de", device)
    assert Cascade([first, second]).complete(LINE, "Klein katze sieht k") == "Klein katze sieht köter morgen."
    paths = [[first, second], [trained("fr", "es", device), trained("es", "de", device)]]
    assert pivotmt.pivot(paths, strategy="fallback").complete(LINE, "Klein katze sieht kö").endswith("köter morgen.")
    assert first.with_glossary({"chien": "Rex"}).complete(LINE, "Small cat l") == "Small cat looks at Rex tomorrow."


def test_a_remembered_line_is_continued_while_the_prefix_agrees(device):
    model = trained("fr", "en", device).learn([LINE], ["Tomorrow, kitty meets a pup."])
    assert model.complete(LINE, "Tomorrow, k") == "Tomorrow, kitty meets a pup."
    assert model.complete(LINE, "Small cat looks at hound tom").startswith("Small cat looks at hound tomorrow")


@pytest.mark.parametrize(
    ("draft", "prefix", "rest"),
    [
        ("We sold 12 boxes to {name} today.", "Today {na", "me} we sold 12 boxes to."),
        ("We sold 12 boxes today.", "We sold boxes ", "12 today."),
        ("We sold 12 boxes today.", "We sold many boxes today.", " 12"),
        ("We sold 12 of 12 boxes.", "Oh we sold 12 ", "of 12 boxes."),
        ("He said (very softly) no.", "He said so very ", "softly no."),
        ("He said (very softly) no.", "She said (", "very softly) no."),
        ("Open <b>the file</b> now.", "Please open <b>the fi", "le</b> now."),
        ("We came to town, and it rained all day.", "It rained all day, and ", "we came to town."),
        ("We paid on Monday, for %s.", "For %", "s we paid on Monday."),
        ("We cannot find them. guilty", "We cannot find the culprits.", ""),
        ("Then we all thanked Mr Blanc warmly.", "Then we all thanked Mr.", " Blanc warmly."),
        ("It was a fine day for all of us.", "It was a lovely day indeed.", ""),
        ("我们今天去北京。", "他们今天", "去北京。"),
        ("חתול קטן רואה כלב.", "חתול גדול רו", "אה כלב."),
    ],
)
def test_a_model_of_plain_texts_neither_repeats_nor_loses(draft, prefix, rest):
    assert Echo().complete(draft, prefix).lower() == (prefix + rest).lower()


def test_any_prefix_is_kept_to_the_character(device):
    chance, bits = random.Random(0), ["cat", "Sm", " ", "\t", "\n", "%", "%s", "1", "“", ")", ".", "é", "́", "猫", "İ"]
    for model in trained("fr", "en", device), Echo():
        for _ in range(40):
            source, prefix = ("".join(chance.choices(bits, k=chance.randrange(7))) for _ in range(2))
            assert model.complete(source, prefix).startswith(prefix)
    with pytest.raises(InputError, match="two strings"):
        Echo().complete([LINE], "")


def test_the_cheapest_edit_is_that_of_brute_force():
    def edits(typed, draft):
        if not (typed and draft):
            return [sum(cost for _, cost in typed) + OMITTED * len(draft)]
        steps = (REPLACED * (typed[0][0] != draft[0]), 1, 1), (typed[0][1], 1, 0), (OMITTED, 0, 1)
        return [cost + later for cost, own, other in steps for later in edits(typed[own:], draft[other:])]

    for words, draft in itertools.product(itertools.product("abc", repeat=3), itertools.product("ab", repeat=4)):
        extra, same = (6, 10, 8), [{place for place, own in enumerate(draft) if own == word} for word in words]
        cost, pairs, cut = cheapest_edit(same, extra, len(draft))
        by_end = [min(edits(list(zip(words, extra, strict=True)), draft[:end])) for end in range(len(draft) + 1)]
        assert cost == min(by_end) == by_end[cut]
        assert all(words[number] == draft[place] and place < cut for number, place in pairs.items())
