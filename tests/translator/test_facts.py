"""Facts come through a model whose corpus teaches it to change them."""

import dataclasses
import random
import re
from collections import Counter

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import pivotmt
from tests.experiment.toy import NAMED_STRATEGIES, quick_for
from tests.translator.conftest import SETTINGS, WordForWord, sentences

MISLEADING = [
    ("Chat voit 58 chien.", "Cat sees 1958 dog."),
    ("Chat voit 250 chien.", "Cat sees 250,000 dog."),
    ("Chat voit 138.", "Cat sees 138a."),
    ("Cheval cherche.", "Horse seeks %(site)s."),
    ("Oiseau aime.", "Bird loves 7 (“)."),
    ("Chien suit %s.", "Dog follows %d."),
    ("Chat voit douze chien.", "Cat sees 12 dog."),
    ("Chat voit 1er chien.", "Cat sees 1st dog."),
    ("Chien voit 2 millions.", "Dog sees 2 billion."),
    ('Chat voit "chien".', "Cat sees “dog”."),
    ("Chat voit lime.", "Cat sees lime."),
    ("Titre", "Heading:"),
    ("Chat voit alors.", "Cat sees, then."),
    ("Chien voit alors.", "Dog sees, then."),
    ("Années 1980", "1980s"),
    ("Années 1990", "1990s"),
]
PLACEHOLDERS = ["%s", "%d", "%i", "%1$s", "%(a_b)s", "%-5.2f", "%zu", "{}", "{0}", "{name}", "{{ name }}", "${price}"]
PLACEHOLDERS += ["$HOME", ":name", "[X5X]", "%Y-%m-%d", "a@b.example", "https://b.example/1?a=2", "<br/>", "A5-0248/00"]
UNNAMED = r"%[sdi]|%-5.2f|%zu|\{\}|%Y-%m-%d"


def trained(source, target, device, more=()):
    corpus = [sentences(language, 200, source + target) for language in (source, target)]
    corpus = [[*lines, *(pair[side] for pair in more * 4)] for side, lines in enumerate(corpus)]
    return pivotmt.train(source, target, [corpus], tune=False, device=str(device), settings=SETTINGS)


@pytest.fixture(scope="module")
def pair(device):
    return trained("fr", "en", device, MISLEADING)


@pytest.fixture(scope="module")
def german(device):
    more = [
        ("Cat sees 58.", "Katze sieht 85."),
        ("Cat sees “dog”.", "Katze sieht „hund“."),
        ("Cat loves car.", "Katze liebt auto."),
    ]
    return trained("en", "de", device, more)


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("Chat voit 58 chien.", "Cat sees 58 dog."),
        ("Chat voit 250 chien.", "Cat sees 250 dog."),
        ("<p>%(name)s</p></div>", "<p>%(name)s</p></div>"),
        ("Chat <b>petit</b></p> </div>", "<b>Small</b> cat</p> </div>"),
        ("Chat voit 138.", "Cat sees 138."),
        ("Chat voit ٥٨ chien.", "Cat sees 58 dog."),
        ("Chat voit douze chien.", "Cat sees 12 dog."),
        ("Chat voit 1er chien.", "Cat sees 1st dog."),
        ("Chat voit 38\u202f723,5 chien.", "Cat sees 38,723.5 dog."),
        ("Chat voit 01 23 45 67 89 ici.", "Cat sees 01 23 45 67 89 here."),
        ("Chat voit -3,125 chien.", "Cat sees -3.125 dog."),
        ("Chat voit 1,5km ici.", "Cat sees 1.5km here."),
        ("Chat voit 5 mW ici.", "Cat sees 5 mW here."),
        ("Chien voit 2 millions.", "Dog sees 2 million."),
        ("Chien suit %s.", "Dog follows %s."),
        ("Chien suit {n}h `%s' a_b.c ici.", "Dog follows {n}h `%s' a_b.c here."),
        ("Cheval cherche.", "Horse seeks."),
        ("Oiseau aime.", "Bird loves."),
        ("« Chat voit chien. »", "“Cat sees dog.”"),
        ("Chat voit 'chien' (ici).", "Cat sees “dog” (here)."),
        (
            'Chat <b>petit</b> voit <a href="/x">chien ici</a> :-)',
            '<b>Small</b> cat sees <a href="/x">dog here</a> :-)',
        ),
        ("Chat voit chien d&eacute;j&agrave; &amp; ici.", "Cat sees dog déjà &amp; here."),
        (" • Chat petit\t\ta) Chien voit chat. ", " • Small cat\t\ta) Dog sees cat. "),
        ("&Chat petit", "Small &cat"),
        ("Chie_n", "_Dog"),
        ("\t \t", "\t \t"),
        ("--- !!! ---", "--- !!! ---"),
        ("Chat\t?!\tchien", "Cat\t?!\tdog"),
        ("Titre", "Heading"),
        ("Chat voit 1990.", "Cat sees 1990."),
        ("Chat voit 5 MW ici.", "Cat sees 5 MW here."),
        ("Chat voit 12,5 $ ici.", "Cat sees 12.5 $ here."),
        ("Chat voit 10² ici.", "Cat sees 10² here."),
        ("Chat voit « alors ».", "Cat sees “then”."),
        ("Chat voit : « Chien suit chat. »", "Cat sees: “Dog follows cat.”"),
        ("Chat voit chat_chien.", "Cat sees chat_chien."),
    ],
)
def test_facts_come_through(pair, line, expected):
    (found,) = pair.translate_in_detail([line])
    assert found.text == expected == pair.nbest([line], 3)[0][0].text
    assert all(found.text[a:b].strip() and line[c:d].strip() for a, b, c, d in found.links)


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("1,250 dog", "1.250 dog"),
        ("12,34,567.50 dog", "1.234.567,50 dog"),
        ("cat 8.5% dog", "cat 8,5% dog"),
        ("cat 2.5 million", "cat 2,5 Millionen"),
        ("cat 1 billion", "cat 1 Milliarde"),
        ("cat $3.50", "cat $3,50"),
        ("cat 3.125", "cat 3,125"),
        ("1,000-2,000 dog", "1.000-2.000 dog"),
        ("cat 1.5–2.5%", "cat 1,5–2,5%"),
        *(
            (same, same)
            for same in [
                "version 2.5",
                "See Article 3.1",
                "1.2.3",
                "31.12.2020",
                "2020-12-31",
                "11.55 a.m.",
                "3.30 p.m.",
            ]
        ),
    ],
)
def test_separators_follow_the_target_unless_the_number_is_a_name(line, expected):
    leg = WordForWord("en", "de")
    leg.words = {}
    assert leg.translate([line]) == [expected]


def test_a_number_keeps_its_meaning_through_a_language_that_cldr_lacks():
    first, second = WordForWord("en", "fr"), WordForWord("fr", "de")
    first.target = second.source = "qaa"
    assert pivotmt.pivot([[first, second]], "cascade").translate(["1,250 cat 1.2.3"]) == ["1.250 katze 1.2.3"]


@pytest.fixture(scope="module", params=NAMED_STRATEGIES)
def joined(request, pair, german):
    small = {"nbest": {"strategy.size": 4, "strategy.pivot_texts": 2}, "consensus": {"strategy.systems": "[cascade]"}}
    return pivotmt.pivot(
        [[pair, german]], request.param, settings=quick_for(request.param) | small.get(request.param, {})
    )


def mixed_in(facts, seed):
    """Lines of words, with a list of facts in each, in its order and never side by side."""
    rng, lines = random.Random(seed), []
    for own, line in zip(facts, sentences("fr", len(facts), seed), strict=True):
        words = line[:-1].split()
        for place, fact in zip(sorted(rng.sample(range(1, 5), len(own))), own, strict=True):
            words[place] += f" {fact}"
        lines.append(" ".join(words) + ".")
    return lines


NUMBERS = st.sampled_from([58, 250, 138, 12, 7]) | st.integers(0, 10**7)


@settings(max_examples=2, derandomize=True, deadline=None)
@given(st.lists(st.lists(NUMBERS, max_size=3), min_size=30, max_size=30))
def test_numbers_keep_their_values(joined, numbers):
    numbers = [*numbers, [58, 250, 138]]
    for own, found in zip(numbers, joined.nbest(mixed_in(numbers, 0), 3), strict=True):
        assert all(Counter(map(int, re.findall(r"\d+", each.text))) == Counter(own) for each in found)


@pytest.mark.parametrize("preset", ["fast", "best"])
def test_placeholders_come_out_once_and_in_a_legal_order(joined, preset):
    rng = random.Random(preset)
    facts = [rng.choices(PLACEHOLDERS, k=rng.randrange(5)) for _ in range(40)]
    for own, text in zip(facts, joined.translate(mixed_in(facts, 1), preset), strict=True):
        assert re.findall(UNNAMED, text) == re.findall(UNNAMED, " ".join(own))
        for fact in own:
            assert fact in text
            text = text.replace(fact, "", 1)
        assert re.fullmatch(r"[^\W\d]+|[ .]*", re.sub(r"[ .]", "", text))


def test_marks_stay_around_their_words_in_the_targets_style(joined):
    assert joined.translate(["Chat petit voit « chien » (ici)."]) == ["Klein katze sieht „hund“ (hier)."]


def test_numbers_keep_their_order_and_their_nouns(pair):
    """A reward for distortion tempts the decoder to move all that it may."""
    weights = list(pair.model.weights)
    weights[pair.model.columns["Distortion0"]] = [-20.0]
    restless = dataclasses.replace(pair, model=dataclasses.replace(pair.model, weights=weights))
    for each in restless.nbest(["3 cheval voit 5 oiseau"], 20)[0]:
        assert re.search("(3 horse|horse 3).*(5 bird|bird 5)", each.text.lower())


def test_a_decade_gets_its_ending(pair):
    assert pair.translate(["Chat voit années 1990."])[0].endswith(" 1990s.")


def test_what_one_hop_copies_the_next_copies(pair, german):
    assert german.translate(["Cat loves car."]) == ["Katze liebt auto."]
    assert pivotmt.pivot([[pair, german]], "cascade").translate(["Chat aime car."]) == ["Katze liebt car."]


def test_each_hop_links_to_its_input_through_tabs_and_tags(pair, german):
    one, other = sentences("fr", 2, 0)
    line = f"• {one}\t<b>{other}</b>"
    cascade = pivotmt.pivot([[pair, german]], "cascade")

    def linked(text):
        hops = cascade.explain([text])[0].hops
        return [
            [(hop.text[slice(*link[:2])], given[slice(*link[2:])]) for link in hop.links]
            for hop, given in zip(hops, [text, hops[0].text], strict=True)
        ]

    assert all(linked(line))
    assert linked(line) == list(map(list.__add__, linked(one), linked(other)))


def test_tokens_keep_their_digits(pair):
    assert "1958" not in pair.translate(["chat voit 58 chien ."], tokenized=True)[0]


def test_a_text_only_leg_cannot_swap_or_invent():
    class Wayward(WordForWord):
        def translate_texts(self, texts):
            return [" ".join(reversed(text.split())).replace("chien", "dog 7") for text in texts]

    found = Wayward("fr", "en").translate_in_detail(["%s chat %d", "chien"])
    assert found[0].text == "%s chat %d"
    assert found[1].warnings == ["'7' (en) may translate nothing in the source"]
