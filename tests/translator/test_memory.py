import dataclasses
import random

import pytest
import torch

import pivotmt
from pivotmt.errors import InputError
from pivotmt.settings.beam import Beam
from pivotmt.systems.phrase import corpus_memory
from pivotmt.systems.text_only import TextOnly
from pivotmt.translator.slots import key_of
from tests.translator.conftest import SETTINGS, WordForWord, segment, sentences, shown

LINE, WRITTEN = "Chat rouge mange.", "A  RED cat – it eats!"


@pytest.fixture(params=["pair", "cascade", "glossary", "text-only", "gloss"])
def model(request, legs):
    return {
        "pair": legs["fr-en"],
        "cascade": pivotmt.pivot([[legs["fr-en"], legs["en-de"]]], "cascade"),
        "glossary": legs["fr-en"].with_glossary({"chat": "feline"}),
        "text-only": WordForWord("fr", "en"),
        "gloss": pivotmt.gloss("fr", "en", [(["chat"], ["cat"])], device=str(legs["fr-en"].device)),
    }[request.param]


def test_the_latest_correction_comes_back_and_can_be_taken_back(model):
    (draft,) = model.translate([LINE])
    learned = model.learn([LINE], ["First."]).learn([LINE], [WRITTEN])
    assert learned.translate([LINE, f"• {LINE}\t{LINE} "]) == [WRITTEN, f"• {WRITTEN}\t{WRITTEN} "]
    assert [each.memory for each in learned.explain([LINE, "Qzx."])] == [True, False]
    assert learned.nbest([LINE], 3)[0][0].text == WRITTEN
    assert learned.forget([LINE], [WRITTEN]).translate([LINE]) == ["First."]
    assert learned.forget([LINE]).translate([LINE]) == model.translate([LINE]) == [draft]
    assert learned.translate([LINE], dataclasses.replace(Beam.of("fast"), memory=False)) != [WRITTEN]


def test_a_corrected_line_is_searched_only_for_more_than_its_text(legs, monkeypatch):
    learned, search, searched = legs["fr-en"].learn([LINE], [WRITTEN]), type(legs["fr-en"]).search, []
    monkeypatch.setattr(type(learned), "search", lambda *a: searched.extend(own.text for own in a[1]) or search(*a))
    assert learned.translate([LINE, "Chat.", f"• {LINE}"])[::2] == [WRITTEN, f"• {WRITTEN}"]
    assert learned.translate_segments([segment(LINE)], bare=True)[0].text == WRITTEN
    assert list(filter(None, searched)) == ["Chat."]
    assert learned.translate_in_detail([LINE])[0].links


@pytest.mark.parametrize(
    ("source", "target", "line", "expected"),
    [
        ("Take 2 of 30 pills", "Von 30 Pillen 2", "Take 5 of 1,250.5 pills", "Von 1.250,5 Pillen 5"),
        ("Pay $1,000.50 now", "Zahle 1.000,50 $", "Pay $7.25 now", "Zahle 7,25 $"),
        ("Copy %s to {dir}", "Nach {dir}: %s", "Copy %d to {name}", "Nach {name}: %d"),
        ("Copy %s to %s", "Von %s nach %s", "Copy %d to %s", "Von %d nach %s"),
        ("See John 3:16", "Siehe Joh 3:16", "See John 4:2", "Siehe Joh 4:2"),
        ("See John 3:16", "Siehe Joh 3,16", "See John 4:2", None),
        ("Files: 1 left", "Noch 1 Datei", "Files: 5 left", None),
        ("Take 2 pills", "Nimm zwei", "Take 3 pills", None),
        ("From 2 to 2", "Bis 2 von 2", "From 3 to 4", None),
        ("Closed at 11", "Zu um 11 p.m.", "Closed at 23", None),
        ("The 2nd day", "Der 2te Tag", "The 22nd day", None),
    ],
)
def test_other_numbers_and_placeholders_are_put_in_where_that_is_safe(source, target, line, expected):
    (found,) = WordForWord("en", "de").learn([source], [target]).translate_in_detail([line])
    assert (found.text if found.memory else None) == expected


def test_markup_follows_a_remembered_line(legs):
    (line,) = sentences("fr", 1, "markup")
    (draft,), (first, *rest) = legs["fr-en"].translate([line]), line.split()
    model = legs["fr-en"].learn([f"{line} x()"], [f"x() Well, {draft}"])
    marked = segment(f"[{first}] {' '.join(rest)} `x()`")
    (before,), (after,) = (own.translate_segments([marked]) for own in (legs["fr-en"], model))
    assert shown(after) == "`x()` Well, " + shown(before).removesuffix(" `x()`")
    lacking = legs["fr-en"].learn([marked.text], [draft])  # the file needs its code
    assert "`x()`" in shown(lacking.translate_segments([marked])[0])


@pytest.mark.parametrize("frozen", [False, True])
def test_a_users_leg_may_be_any_dataclass(legs, frozen):
    @dataclasses.dataclass(frozen=frozen)
    class Remote(TextOnly):
        source: str
        target: str

        def translate_texts(self, texts):
            return [text.upper() for text in texts]

    lines = sentences("fr", 1, "user")
    (draft,), leg = legs["fr-en"].translate(lines), Remote("en", "de")
    for own, expected in (leg, draft.upper()), (leg.learn([draft], [WRITTEN]), WRITTEN):
        assert pivotmt.pivot([[legs["fr-en"], own]], "cascade").translate(lines) == [expected]


def test_a_leg_remembers_inside_a_pivot(legs):
    (pivot,) = sentences("en", 1, "leg")
    model = pivotmt.pivot([[legs["fr-en"].learn([LINE], [pivot]), legs["en-de"]]], "cascade")
    assert model.translate([LINE]) == legs["en-de"].translate([pivot])


def test_a_corpus_comes_back_but_for_its_doubtful_pairs(device):
    sources, targets = (sentences(language, 300, "corpus") for language in ("fr", "en"))
    pairs = {
        ("Tout enregistrer sous %s", "Save ALL as %s"): True,
        ("Quitter", "Log Out"): True,
        ("Ouvrir", "Open"): False,
        ("Ouvrir", "Unlock"): False,
        ("Voir page 12", "See page 47"): False,
        ("Lire page 12", "Read page 21"): False,
        ("Fin à 12 h 30", "It ends at 12.30"): True,
        ("Fermer", "This long sentence about many other things was meant for quite another line of the file."): False,
    }
    corpus = sources + [source for source, _ in pairs], targets + [target for _, target in pairs]
    model = pivotmt.train("fr", "en", [corpus], tune=False, device=str(device), settings=SETTINGS)
    for own in (model, WordForWord("fr", "en").learn(*corpus, corrections=False)):
        for ((_, target), is_trusted), found in zip(pairs.items(), own.explain(corpus[0][300:]), strict=True):
            assert found.memory == is_trusted and (found.text == target or not is_trusted)
    assert model.learn(["Quitter"], ["Leave"]).translate(["Quitter"]) == ["Leave"]
    assert model.with_glossary({"quitter": "exit"}).translate(["Quitter"]) == ["Exit"]
    assert not any(each.memory for each in model.learn(["Fin"], ["End"]).lean().explain(["Quitter", "Fin"]))


def test_a_pair_whose_words_no_other_line_links_is_not_trusted(device):
    chance = random.Random(0)
    lines = [chance.sample(range(150), 10) for _ in range(300)]
    sources, targets = (
        [" ".join(start + "".join(chr(97 + int(digit)) for digit in str(word)) for word in line) for line in lines]
        for start in "qz"
    )
    targets[:2] = targets[1::-1]
    model = pivotmt.train("fr", "en", [(sources, targets)], tune=False, device=str(device), settings=SETTINGS)
    assert [pair and pair.target for pair in model.recall(sources)] == [None, None, *targets[2:]]


def test_a_corrected_sentence_comes_back_inside_its_paragraph(legs):
    model, other = legs["fr-en"].learn([LINE], [WRITTEN]), "Vieux cheval suit Zorglub."
    (found,) = model.explain([f"{other} {LINE}"])
    assert (found.text, found.memory) == (f"{model.translate([other])[0]} {WRITTEN}", False)
    assert model.learn([f"{other} {LINE}"], ["All of it."]).translate([f"{other} {LINE}"]) == ["All of it."]


@pytest.mark.parametrize(
    ("target", "expected"),
    [
        (
            '"A red cat eats!" An old dog follows. It sees Zed.',
            ['"A red cat eats!"', "An old dog follows. It sees Zed."],
        ),
        ("A red cat eats, and an old dog follows. It sees Zed.", [None, None]),
        ("Look! A red cat eats, and an old dog follows. It sees Zed.", [None, None]),
    ],
)
def test_a_corrected_verse_comes_back_on_its_lines_if_its_sentences_pair_up(target, expected):
    lines = ["« Chat rouge mange. »", "Un vieux chien suit. Il voit Zorglub."]
    replaced = "One red cat dines. One old dog comes. It spots Zed."
    model = WordForWord("fr", "en").learn([" ".join(lines)] * 3, [replaced, replaced, target])
    assert [pair and pair.target for pair in model.recall(lines)] == expected
    assert model.forget([" ".join(lines)]).recall(lines) == [None, None]


@pytest.mark.parametrize("pairs", [(["a"], []), (["a\nb"], ["c"]), ("a", "b"), (["\ud800"], ["c"])])
def test_bad_pairs_are_refused(pairs):
    with pytest.raises(InputError):
        WordForWord("fr", "en").learn(*pairs)


def test_a_corpus_s_pairs_are_found_in_any_block(device, monkeypatch):
    monkeypatch.setattr(corpus_memory, "_PAIRS_A_BLOCK", 2)
    sources, targets = ["un é", "deux", "deux", "a 12", "deux"], ["one", "two", "pair", "a 12", "both"]
    memory = corpus_memory.CorpusMemory.of(sources, targets, torch.ones(5, dtype=torch.bool, device=device))
    lines = ["deux", "rien", "un é", "a 12"]
    found = memory.with_keys(lines, list(map(key_of, lines)))
    assert [[pair.target for pair in own] for own in found] == [["two", "pair", "both"], [], ["one"], ["a 12"]]
    assert memory.sources() == ["a 12"]
