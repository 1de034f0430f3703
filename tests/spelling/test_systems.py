"""Whole systems on made-up languages, whose spelling rules are known."""

import random

import pytest

import pivotmt
from pivotmt.spelling.borrowing import Borrowing
from pivotmt.spelling.variants import Variants
from tests.spelling.words import GREEK, made_up_words

SOURCE, TARGET, LOANS = made_up_words(300, 1), made_up_words(300, 2), made_up_words(150, 3)
MEANINGS = dict(zip(SOURCE, TARGET, strict=True))
NARROW = str.maketrans("oe", "ui")


def sentence(words):
    return " ".join(words).capitalize() + "."


def corpus(meanings, seed, spell=lambda word: word):
    rng = random.Random(seed)
    rows = [rng.sample(list(meanings), 5) for _ in range(3 * len(meanings))]
    return [sentence(map(spell, row)) for row in rows], [sentence(map(meanings.get, row)) for row in rows]


def train(device, *corpora, languages=("xx", "yy"), **more):
    return pivotmt.train(*languages, corpora, tune=False, device=str(device), **more)


@pytest.fixture(scope="module")
def mixed(device, tmp_path_factory):
    """Only the second resource, which has no o or e, knows the last hundred words. Loans end in -syon for -tion."""
    meanings = dict(list(MEANINGS.items())[:200]) | {word + "syon": word + "tion" for word in LOANS[:100]}
    narrow = corpus(dict(list(MEANINGS.items())[100:]), 1, lambda word: word.translate(NARROW))
    mono = [sentence([TARGET[0], word + "tion", "server"]) for word in LOANS]
    folder = tmp_path_factory.mktemp("mixed")
    train(device, corpus(meanings, 0), narrow, mono=[mono]).save(folder)
    return pivotmt.load(folder, str(device))


def test_a_word_is_known_in_either_spelling(mixed):
    assert mixed.describe()["spelling_variants"] == {"o": "u", "e": "i"}
    for words in SOURCE[:5], SOURCE[150:155], SOURCE[-5:]:
        lines = [sentence([SOURCE[110], *words]), sentence([SOURCE[110], *(word.translate(NARROW) for word in words)])]
        assert mixed.translate(lines) == [sentence(map(MEANINGS.get, [SOURCE[110], *words]))] * 2


def test_cognates_are_respelt_and_loans_and_names_are_copied(mixed):
    cognate, name = LOANS[-1], next(word for word in SOURCE[200:] if "o" in word).capitalize()
    lines = [f"{SOURCE[0].title()} {word}." for word in (cognate + "syon", "server", "Server", name, "xqzzy")]
    expected = [f"{TARGET[0].title()} {word}." for word in (cognate + "tion", "server", "Server", name, "xqzzy")]
    assert mixed.translate(lines) == expected


def test_each_input_has_its_own_features(mixed):
    described = mixed.describe()
    assert [(each["share"], each["lm"]) for each in described["corpora"]] == [
        ("share_corpus1", "LM2"),
        ("share_corpus2", "LM3"),
    ]
    assert described["mono"] == [{"lines": 150, "lm": "LM1"}]
    assert list(described["language_models"]) == ["LM0", "LM1", "LM2", "LM3"]


def test_tuning_believes_the_resource_that_agrees_with_the_dev_set(device):
    meanings = dict(list(MEANINGS.items())[:40])
    other = dict(zip(meanings, TARGET[40:], strict=False))
    model = train(device, corpus(meanings, 0), corpus(other, 1))
    for domain in meanings, other:
        source, reference = corpus(domain, 2)
        tuned = pivotmt.tune_model(model, (source[:40], reference[:40]))
        assert sum(map(str.__eq__, tuned.translate(source[40:]), reference[40:])) >= 76


def test_words_that_differ_in_meaning_or_are_names_keep_their_spellings():
    variants, resources = Variants({"o": "u"}), [{"kon": 9, "kun": 8, "tom": 1, "tum": 1, "oso": 1}, {"usu": 9}]
    meanings = {"kon": "if", "kun": "or", "tum": "drum", "tom": "tom", "usu": "bear", "oso": "beas"}
    assert variants.merges(meanings, resources) == {"oso": "usu"}


def test_changes_that_every_resource_makes_are_no_spelling_rules():
    meanings = {form: word for word in SOURCE for form in (word + "om", word + "um")}
    assert Variants.learn(meanings, [dict.fromkeys(meanings, 1)] * 2).rules == {}


@pytest.fixture(scope="module")
def greek(device):
    """Its names have k where the target has c, which no romanisation would give."""
    meanings = MEANINGS | {word: word.replace("k", "c") for word in LOANS}
    return train(device, corpus(meanings, 0, lambda word: word.translate(GREEK)), languages=("el", "yy"))


@pytest.mark.parametrize(
    ("written", "expected"),
    [
        ("Κατιμυ", "Catimu"),
        ("κατιμυ", "catimu"),
        ("ΚΑΤΙΜΥ", "CATIMU"),
        ("Κατιμυ-Ρακι", "Catimu-Raci"),
        ("Ψάχω", "Psacho"),  # no rule has these letters
        ("Κατιμυ-154", "Catimu-154"),
        ("Linux", "Linux"),
        ("μm", "μm"),
        ("π", "π"),
        ("Κατιμυ/Ρακι", "Catimu/Raci"),
        ("Ψ", "Ps"),  # an initial
        ("a/κατιμυ", "a/κατιμυ"),
    ],
)
def test_names_in_another_script_are_transliterated(greek, written, expected):
    assert greek.translate([f"{SOURCE[0].translate(GREEK).title()} {written}."]) == [f"{TARGET[0].title()} {expected}."]


def test_an_initial_is_no_word_unless_it_is_a_title(device):
    model = train(device, (["il a vu M. Roy"] * 2, ["he has seen Mr Roy"] * 2))
    read = model.processing.encode_source(["il a vu M. Roy", "il a vu A. Roy"], model.model.table).tokens()
    assert [tokens[1::2] for tokens in read] == [["a", "m", "roy"], ["a", "A", "roy"]]


def test_vowel_points_and_stress_marks_do_not_hide_a_word(device):
    model = train(device, (["بيت", "בית", "замок"], ["house", "home", "castle"]))
    assert model.translate(["بَيْت", "بيــت", "בַּיִת", "за\u0301мок"]) == ["house", "house", "home", "castle"]


def test_romanised_words_keep_their_vowels():
    expected = {"भारत": "bharat", "मित्र": "mitra", "কলকাতা": "kalakata", "باريس": "barys", "игорь": "igor"}
    assert Borrowing(None, "ANY").transliterations(expected, ()) == expected


def test_only_plain_names_leave_the_latin_script(device):
    latin, greek = corpus(MEANINGS | dict(zip(LOANS, LOANS, strict=True)), 0)
    model = train(device, (latin, [line.lower().translate(GREEK).capitalize() for line in greek]))
    lines = [f"{SOURCE[0].title()} {word}." for word in ("Katimu", "KATIMU", "iKatimu", "katimu", "Xqzzy")]
    assert [line.split()[1] for line in model.translate(lines)] == [
        "Κατιμυ.",
        "KATIMU.",
        "iKatimu.",
        "katimu.",
        "Xqzzy.",
    ]


def test_a_joined_table_spells_names_for_the_last_language(greek, device):
    words = [*TARGET, *(word.replace("k", "c") for word in LOANS)]
    second = train(device, corpus({word: word.replace("c", "q") for word in words}, 1), languages=("yy", "zz"))
    joined = pivotmt.pivot([[greek, second]], "triangulate", settings={"tuner.rounds": 1})
    assert joined.translate([f"{SOURCE[0].translate(GREEK).title()} Κατιμυ."]) == [f"{TARGET[0].title()} Qatimu."]


@pytest.mark.parametrize("strategy", ["cascade", "nbest"])
def test_a_later_leg_guesses_only_at_words_that_the_leg_before_can_write(mixed, device, strategy):
    written, copied = LOANS[-1], LOANS[-2]
    meanings = dict(zip(TARGET[:9], [*SOURCE[:8], written + "syon"], strict=True))
    first = train(device, corpus(meanings, 0), languages=("ww", "xx"))
    assert mixed.translate([sentence([SOURCE[0], copied + "syon"])]) == [sentence([TARGET[0], copied + "tion"])]
    model = pivotmt.pivot([[first, mixed]], strategy, settings={} if strategy == "cascade" else {"tuner.rounds": 1})
    lines = [sentence([TARGET[0], word]) for word in (TARGET[8], copied + "syon")]
    assert model.translate(lines) == [sentence([TARGET[0], word]) for word in (written + "tion", copied + "syon")]
