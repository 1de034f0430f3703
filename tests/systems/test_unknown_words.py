import random

import pytest

import pivotmt
from pivotmt.settings import parse_overrides
from pivotmt.spelling.affixes import Affixes
from pivotmt.spelling.compounds import Analyser
from tests.experiment.toy import QUICK, TRAINING

NOUNS = {"Verkehr": "traffic", "Politik": "policy", "Wasser": "water", "Markt": "market", "Bericht": "report"}
PHRASES = NOUNS | {
    **{noun + "s": NOUNS[noun] for noun in ("Politik", "Wasser", "Markt", "Bericht")},
    **{"Wassermarkt": "water market", "Marktbericht": "market report", "Herr Kunz": "Mr Kunz", "Herr Lutz": "Mr Lutz"},
}
VERBS = {"suche": "seek", "finde": "find", "kenne": "know", "liebe": "love", "prüfe": "check"}
VERBS |= {verb + "n": meaning for verb, meaning in VERBS.items() if verb != "prüfe"}


def corpus(seed):
    rng = random.Random(seed)
    parts = [[rng.choice(list(each.items())) for each in (VERBS, PHRASES, VERBS, PHRASES)] for _ in range(250)]
    lines = [[" ".join(part[side] for part in own) for own in parts] for side in range(2)]
    return [f"Wir {line}." for line in lines[0]], [f"We {line}." for line in lines[1]]


def train(how, device, **more):
    settings = parse_overrides(QUICK if more.get("tune", True) else TRAINING) | {"model.unknown_words": how}
    return pivotmt.train("de", "en", [corpus(0)], device=str(device), settings=settings, **more)


@pytest.fixture(scope="module")
def bold(device, tmp_path_factory):
    folder = tmp_path_factory.mktemp("bold")
    train("bold", device, tune=False).save(folder)
    return pivotmt.load(folder, str(device))


def test_only_changes_that_keep_the_meaning_are_learned():
    stems = [first + last for first in ("ka", "lu", "si", "bo", "te") for last in ("nta", "kaw", "lat", "gum", "dok")]
    meanings = {form: stem for stem in stems for form in (stem, "nag" + stem, stem + "n")}
    affixes = Affixes.learn(meanings | {"di" + stem: "not" for stem in stems})
    analyser = Analyser(affixes, {"sayaw": 3})
    found = [analyser.relative(word, prefixes=True) for word in ("nagsayaw", "sayawn", "disayaw", "sayawk")]
    assert found == [("sayaw",), ("sayaw",), (), ()]


def test_the_split_has_the_fewest_parts_and_then_the_commonest():
    counts = {"stau": 9, "becken": 9, "staub": 2, "ecken": 2, "wach": 2, "stube": 2, "wachs": 5, "tube": 5, "rare": 1}
    analyser = Analyser(Affixes({"s": [("", 0.5)]}, {}), counts | {"staubecken": 2})
    assert analyser.parts("wachstube") == ("wachs", "tube")
    assert analyser.parts("staubeckenswach") == ("staubecken", "wach")
    assert analyser.parts("staubeckenxwach") == analyser.parts("staurare") == analyser.parts("stau" * 5000) == ()


def test_compounds_and_inflections_are_translated_through_known_words(bold):
    lines = ["Wir prüfen Verkehrswasserpolitik.", "", "Wir suchen Wasser."]
    assert bold.translate(lines) == ["We check traffic water policy.", "", "We seek water."]
    explained = bold.explain(lines)[0]
    assert explained.unknown == ()
    assert " ".join(phrase.source for phrase in explained.hops[0].phrases) == "wir prüfe verkehr wasser politik ."


@pytest.mark.parametrize(
    "kept",
    [
        "Herr Wasserbericht",
        "Ottokar Wasserbericht",
        "Wasserbericht Kunz",
        "WasserBericht",
        "WASSERBERICHT",
        "Kunzs",
        "Wasserkunz",
        "wasserbericht2",
        "wasserbericht.de",
        "https://a.example/prüfen",
        "{prüfen}",
        "a/prüfen",
        "#prüfen",
        "prüfen()",
    ],
)
def test_names_and_code_are_copied(kept, bold):
    assert kept.removeprefix("Herr ").removesuffix("()") in bold.translate([f"Wir suchen {kept} finden Wasser."])[0]


def test_a_cautious_model_needs_the_case_to_rule_out_a_name(device):
    model = train("cautious", device, tune=False)
    assert model.translate(["Wir prüfen Wasserbericht.", "wir prüfen wasser."]) == [
        "We check Wasserbericht.",
        "we prüfen water.",
    ]


def test_tuning_sees_the_guesses(device):
    dev = ["Wir prüfen Verkehrspolitik prüfen Wasserbericht."], ["We check traffic policy check water report."]
    assert train("bold", device, dev=dev).describe()["tuning"]["bleu_by_round"][0] == 100


def test_a_joined_table_guesses_as_its_first_leg_does(bold, device):
    english, settings = corpus(1)[1], parse_overrides(QUICK)
    second = pivotmt.train(
        "en", "xx", [(english, [line.replace("e", "o") for line in english])], tune=False, device=str(device)
    )
    joined = pivotmt.pivot([[bold, second]], "triangulate", settings=settings)
    assert joined.translate(["Wir prüfen Wasserbericht."]) == ["Wo chock wator roport."]
