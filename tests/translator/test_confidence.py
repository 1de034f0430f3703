import dataclasses
import json
import random

import pytest

import pivotmt
from pivotmt.settings.beam import Beam
from pivotmt.strategies.cascade import Cascade
from pivotmt.strategies.select import Select
from pivotmt.translator.dev import DevSet
from pivotmt.translator.ratings import Rating, Reason, through_hop
from pivotmt.translator.segments import Link
from tests.cli.conftest import command  # noqa: F401
from tests.translator.conftest import SETTINGS, WordForWord, segment, sentences, shown

KNOWN, UNKNOWN = "Chat voit chien ici demain.", "Chat voit blorfe ici demain."
FORGETFUL = dataclasses.replace(Beam.of("fast"), memory=False)


@pytest.fixture(scope="module", params=["pair", "cascade", "select"])
def model(request, legs):
    paths = [Cascade([legs[f"fr-{pivot}"], legs[f"{pivot}-de"]]) for pivot in ("en", "es")]
    return {"pair": legs["fr-en"], "cascade": paths[0], "select": Select(paths)}[request.param]


@pytest.fixture(scope="module")
def folder(legs, tmp_path_factory):
    legs["fr-en"].save(path := tmp_path_factory.mktemp("confidence") / "fr-en")
    return path


def test_an_unknown_word_lowers_confidence_and_is_named(model):
    lines = [KNOWN, "", UNKNOWN, f"- <b>Chat</b> voit 12\t{UNKNOWN}"]
    known, blank, unknown, _ = found = model.assess(lines)
    assert [each.text for each in found] == model.translate(lines)
    assert 0 < unknown.confidence < known.confidence < blank.confidence == 1
    assert (known.reasons, unknown.reasons, blank.words) == ([], ["not translated: blorfe"], [])
    for line, each in list(zip(lines, found, strict=True))[2:]:
        weakest = min(each.words, key=lambda word: word.confidence)
        assert [line[start:end] for start, end in weakest.source] == [weakest.text] == ["blorfe"]
        assert each.text[weakest.start : weakest.end] == "blorfe"
    assert model.assess([]) == [] and model.assess([""])[0].words == []


def test_a_guess_is_named_whatever_else_is_translated(device):
    corpus = [sentences(language, 60, 0) for language in ("es", "en")]
    pair = pivotmt.train("es", "en", [corpus], tune=False, device=str(device), settings=SETTINGS)
    line = "Viejo gato mira PAJARO siempre."
    (alone,), (among, _) = pair.assess([line]), pair.assess([line, "Perro mira pájaro."])
    assert alone == among and alone.reasons == ["guessed from its spelling: PAJARO"]


def test_a_line_in_memory_is_sure(legs):
    (found,) = legs["fr-en"].assess(sentences("fr", 1, "fren"))
    assert found.memory and {found.confidence, *(word.confidence for word in found.words)} == {1}


def test_a_learned_word_is_rated(legs):
    (found,) = legs["fr-en"].learn(["Chien voit blorfe ici."], ["Dog sees badger here."]).assess([UNKNOWN])
    assert (found.words[2].text, found.unknown, found.memory) == ("badger", [], False)
    assert 0 < found.words[2].confidence < found.words[1].confidence


def test_a_leg_without_evidence_gets_a_middling_confidence():
    (found,) = WordForWord("fr", "en").assess([KNOWN])
    assert {found.confidence, *(word.confidence for word in found.words)} == {0.5}


def test_a_word_inherits_the_doubts_about_its_pivot_word():
    first, second = [Rating(0, 3, 1.0), Rating(4, 7, 0.2, (Reason.RARE,))], [Rating(0, 2, 1.0), Rating(3, 5, 0.9)]
    found = through_hop(first, 0.5, second, [Link(0, 2, 4, 7), Link(3, 5, 0, 3)])
    assert found == (Rating(0, 2, 0.2, (Reason.RARE,)), Rating(3, 5, 0.9))


def test_paths_that_disagree_cast_doubt(legs, device):
    pair, other = legs["fr-en"], WordForWord("fr", "en", device)
    other.words["chien"] = "hound"
    other.search = lambda *given, search=other.search: [
        [dataclasses.replace(own[0], score=-1e3)] for own in search(*given)
    ]
    (alone,), (disputed,) = pair.assess([KNOWN]), Select([pair, other]).assess([KNOWN])
    assert disputed.reasons == ["other paths disagree: dog"] and disputed.confidence < alone.confidence
    assert [a.text for a, b in zip(alone.words, disputed.words, strict=True) if b.confidence < a.confidence] == ["dog"]


def test_calibration_follows_the_dev_set_and_is_saved(legs, tmp_path):
    sources, references = (sentences(language, 120, 7) for language in ("fr", "en"))
    chance = random.Random(0)
    halved = [" ".join(word if chance.random() < 0.5 else "xq" for word in line.split()) for line in references]
    legs["fr-en"].calibrated(DevSet(sources, [halved])).save(tmp_path / "model")
    found = pivotmt.load(tmp_path / "model", legs["fr-en"].device).assess(sentences("fr", 20, 8), FORGETFUL)
    confidences = [word.confidence for each in found for word in each.words]
    assert sum(confidences) / len(confidences) == pytest.approx(0.5, abs=0.1)


@pytest.mark.parametrize(
    ("line", "marked", "dropped"),
    [
        ("Chat voit blorfe.", "Cat sees *blorfe.", "Cat sees."),
        ("Kowalczyk voit chien.", "Kowalczyk sees dog.", "Kowalczyk sees dog."),
        ("CHAT VOIT KOWALCZYK", "CAT SEES KOWALCZYK", "CAT SEES KOWALCZYK"),
        ("Chat voit 李明.", "Cat sees 李明.", "Cat sees 李明."),
        ("Chat voit 5 kgf blorfe.txt", "Cat sees 5 kgf blorfe.txt", "Cat sees 5 kgf blorfe.txt"),
        ("Chat voit (blorfe zorgl).", "Cat sees (*blorfe *zorgl).", "Cat sees (blorfe zorgl)."),
        ("Chat voit, blorfe, chien.", "Cat sees, *blorfe, dog.", "Cat sees, dog."),
        ("blorfe, chat voit.", "*blorfe, cat sees.", "cat sees."),
        (
            "Chat voit Kowalczyk 12 {blorfe} blorfe.",
            "Cat sees Kowalczyk 12 {blorfe} *blorfe.",
            "Cat sees Kowalczyk 12 {blorfe}.",
        ),
        ("blorfe", "*blorfe", "blorfe"),
    ],
)
def test_only_untranslated_words_are_marked_or_dropped(legs, line, marked, dropped):
    found = [legs["fr-en"].translate([line], "fast", unknown=choice)[0].lower() for choice in ("mark", "drop")]
    assert found == [marked.lower(), dropped.lower()]


def test_a_line_is_no_surer_for_its_dropped_words(legs):
    (found,) = legs["fr-en"].assess(["Chat " + "blorfe zorgl " * 4], unknown="drop")
    assert found.text.strip() == "Cat" and found.confidence < 0.3


def test_spans_stay_around_their_words_when_one_is_dropped(model):
    given = [segment("Chat voit [blorfe chien] `code` ici.")]
    copied, dropped = (model.translate_segments(given, Beam.of("fast", choice))[0] for choice in ("copy", "drop"))
    assert shown(dropped) == shown(copied).replace("blorfe ", "") != shown(copied)


@pytest.mark.parametrize(
    ("choice", "expected"), [("mark", r"Cat sees \*zorgl **\*blorfe** here."), ("drop", "Cat sees **blorfe** here.")]
)
def test_an_element_holds_its_mark_and_is_never_emptied(command, folder, tmp_path, choice, expected):  # noqa: F811
    (source := tmp_path / "a.md").write_text("Chat voit zorgl **blorfe** ici.\n")
    assert command("translate", folder, source, "--unknown", choice).out.strip() == expected


def test_json_has_an_object_for_every_line(command, folder):  # noqa: F811
    out = command("translate", folder, "--json", "--unknown", "drop", stdin=f"{UNKNOWN}\n\n{KNOWN}\n").out
    first, blank, last = map(json.loads, out.splitlines())
    assert (first["unknown"], first["reasons"]) == (["blorfe"], ["not translated, and dropped: blorfe"])
    assert (blank["text"], blank["words"], last["memory"], last["warnings"]) == ("", [], False, [])
    assert (last["words"][1]["text"], last["words"][1]["source"]) == ("sees", [[5, 9]])


@pytest.mark.parametrize("name", ["a.txt", "a.md"])
def test_a_review_starts_with_the_most_doubtful_and_keeps_text_as_text(command, folder, tmp_path, name):  # noqa: F811
    (source := tmp_path / name).write_text(f"{KNOWN}\n\nZorgl blorfe <script>x ici.\n")
    plain = command("translate", folder, source).out
    assert command("translate", folder, source, "--review", tmp_path / "review.html").out == plain
    page = (tmp_path / "review.html").read_text()
    assert page.index("not translated: Zorgl, blorfe") < page.index(KNOWN) and "<script" not in page
    assert "would overwrite an input" in command("translate", folder, source, "--review", source, status=2).err


def test_a_folder_is_translated_again_for_another_choice(legs, tmp_path):
    (tmp_path / "in").mkdir()
    (tmp_path / "in" / "a.md").write_text("Chat voit blorfe et zorgl.\n")
    for choice, done in ("copy", 0), ("copy", 1), ("mark", 0):
        report = pivotmt.translate_folder(legs["fr-en"], tmp_path / "in", tmp_path / "out", unknown=choice)
        assert report.already_done == done
    assert r"\*blorfe" in (tmp_path / "out" / "a.md").read_text()
