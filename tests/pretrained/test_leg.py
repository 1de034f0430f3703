"""The neural leg's guards: on a scripted network that makes one known mistake, and on a random one that makes all."""

import dataclasses
import random
import re

import numpy as np
import pytest
import torch

import pivotmt
from pivotmt.cli.main import run_command
from pivotmt.strategies.cascade import Cascade
from pivotmt.systems.pretrained.checking import Fault
from pivotmt.systems.pretrained.leg import Pretrained
from pivotmt.systems.pretrained.network import Output
from pivotmt.systems.pretrained.omissions import learn_sure_words
from pivotmt.systems.pretrained.subwords import Pieces
from pivotmt.systems.text_only import TextOnly
from pivotmt.translator.segments import Fixed, Paired, Segment
from tests.folders import all_bytes
from tests.pretrained import tiny

UNIT = r"\w+|\S"


class Scripted:
    """It gives the answers that it was given, and copies any other text. Each word attends to the same or its match."""

    longest, device, letters = 400, torch.device("cpu"), frozenset("aAqä")

    def __init__(self, answers):
        self.answers, self.shown = answers, []

    def pieces(self, text):
        found = list(re.finditer(UNIT, text))
        tokens = [text, *[""] * (len(found) - 1)]
        return Pieces(tokens, [each.span() for each in found], [not each[0].isascii() for each in found])

    def generate(self, pieces, languages, *, n=1, prefixes=None, new_digits=True, **_):
        self.shown += [own.tokens[0] for own in pieces]
        return [self._outputs(own.tokens[0], n, prefixes, new_digits) for own in pieces]

    def _outputs(self, source, n, prefixes, new_digits):
        answers = self.answers.get(source, source)
        answers = [answers] if isinstance(answers, str) else answers
        answers = [text for text in answers if new_digits or not re.search(r"\d", text)] or answers
        answers = [text for text in answers if text.startswith(prefixes[0] if prefixes else "")]
        given, outputs = re.findall(UNIT, source), []
        for rank, text in enumerate(answers[:n]):
            made = list(re.finditer(UNIT, text))
            best = [given.index(w[0]) if w[0] in given else min(i, len(given) - 1) for i, w in enumerate(made)]
            attention = np.eye(len(given))[best] + 0.01
            outputs.append(Output(text, [word.span() for word in made], -0.5 - rank, True, attention))
        return outputs

    def log_probabilities(self, pieces, targets, languages):
        found = [list(re.finditer(UNIT, text)) for text in targets]
        return [([*(w.span() for w in own), (0, 0)], [*(-3.0 * ("q" in w[0]) for w in own), 0.0]) for own in found]


def leg(answers, source="en", target="de"):
    return Pretrained(source, target, Scripted(answers))


@pytest.mark.parametrize(
    ("line", "answers", "expected"),
    [
        ("It costs 1,250.5 now", {"It costs 1,250.5 now": "Es kostet 1 250,5"}, "Es kostet 1.250,5"),
        ("We saw 58 cats", {"We saw 58 cats": "Wir sahen 85", "We saw 37 cats": "Wir sahen 37"}, "Wir sahen 58"),
        ("Copy %s to {dir}", {"Copy X1 to X2": "Nach X2 X1 kopieren"}, "Nach {dir} %s kopieren"),
        ("Found %d files", {"Found 37 files": "37 Dateien gefunden"}, "%d Dateien gefunden"),
        ("use Word™ on 5 m²", {"use Word X1 on 5 X2": "nimm Word X1 auf 5 X2"}, "nimm Word™ auf 5 m²"),
        ("ask Šefčovič now", {"ask X1 now": "frag X1 jetzt"}, "frag Šefčovič jetzt"),
        ("It’s here", {"It's here": "Es ist hier"}, "Es ist hier"),
        ("Open it", {"Open it": "- öffne es"}, "Öffne es"),
        ("We agree", {"We agree": "(FR) Wir stimmen zu"}, "Wir stimmen zu"),
        ('Say "no."', {'Say "no."': 'Sag "nein. "'}, "Sag „nein.“"),
        ("the twentieth", {"the twentieth": ["der 20.", "der zwanzigste"]}, "der zwanzigste"),
        ("at 12h30 today", {"at 12h30 today": "heute um 12.00", "at X1 today": "heute um X1"}, "heute um 12h30"),
        ("We go. They stay.", {"We go.": "Wir gehen.", "They stay.": "Sie bleiben."}, "Wir gehen. Sie bleiben."),
        ("See 5(2)(a) or 7", {"See X1 or 7": "Siehe 7 oder X1"}, "Siehe 7 oder 5(2)(a)"),
        ("Run `make all` now", {"Run X1 now": "Starte X1"}, "Starte `make all`"),
        ("ASK MR GREEN ABOUT %s", {"Ask Mr Green about X1": "Frag Herrn Green zu X1"}, "FRAG HERRN GREEN ZU %s"),
        ("Use %sMB of {a} now.", {"Use X1 MB of X2 now.": "Nimm X1 MB von X2 ."}, "Nimm %sMB von {a}."),
        (
            "It was Tom. He left.",
            {
                "It was Tom. He left.": "Es war Tom, er ging.",
                "Tom. He": "Tom. Er",
                "It was Tom.": "Es war Tom.",
                "He left.": "Er ging.",
            },
            "Es war Tom. Er ging.",
        ),
        (
            "Ask Mr Ford",
            {"Ask Mr Ford": "Herr Furt ist gefordert", "Ask Mr X1": "Frag Herrn X1"},
            "Frag Herrn Ford",
        ),
        ("In point (2) too", {"In point (2) too": "Auch unter 2 hier"}, "Auch unter (2) hier"),
        (f"Use {'ab' * 200}", {"Use X1": "Nimm X1"}, f"Nimm {'ab' * 200}"),
        ("by Baroness Ash", {"by Baroness Ash": "von Frau Ash", "by X1 Ash": "von Herrn Ash"}, "von Frau Ash"),
        (
            "Pay 58 at 12h30",
            {"Pay 58 at 12h30": "Zahl um 12h30", "Pay 37 at 12h30": "Zahl 37", "Pay 37 at X1": "Zahl 37 um X1"},
            "Zahl 58 um 12h30",
        ),
        ("Pay 58 12h30", {"Pay 58 12h30": "Zahl 5812h30", "Pay 37 X1": "Zahl 37X1"}, "Zahl 58 12h30"),
        ("Pay 7 12h30", {"Pay 7 12h30": "Zahl 12h30", "Pay 37 12h30": "Zahl 37 12h30"}, "Zahl 7 12h30"),
        ("See 5 and 2", {"See 5 and 2": "Siehe 5(2)"}, "Siehe 5 2"),
        ("ask Prof. Lee.", {"ask Prof. Lee.": "frag Prof. Lee."}, "frag Prof. Lee."),
        (
            "We go, they stay",
            {"We go, they stay": "wir gehen " * 9, "We go,": "Wir gehen,", "they stay": "sie bleiben"},
            "Wir gehen, sie bleiben",
        ),
        (
            "We go to it, and so do all of the rest of us",
            {
                "We go to it, and so do all of the rest of us": "Wir gehen",
                "We go to it,": "Wir gehen hin,",
                "and so do all of the rest of us": "und der Rest von uns tut es auch",
            },
            "Wir gehen hin, und der Rest von uns tut es auch",
        ),
    ],
)
def test_a_mistake_is_mended_without_a_warning(line, answers, expected):
    found = leg(answers).translate_in_detail([line])[0]
    assert (found.text, found.warnings) == (expected, [])


@pytest.mark.parametrize("line", ['Say "no" now', "Say « no » now", "Say ‘no’ now"])
@pytest.mark.parametrize("answer", ['Sag "nein" nun', "Sag « nein » nun", 'Sag " nein " nun'])
@pytest.mark.parametrize(
    ("target", "quoted"),
    [("de", "„nein“"), ("deu_Latn", "„nein“"), ("fr-CA", "« nein »"), ("pt", "“nein”"), ("zh-TW", "「nein」")],
)
def test_quotation_marks_take_the_targets_style(line, answer, target, quoted):
    model = leg(dict.fromkeys(['Say "no" now', 'Say " no " now'], answer), target=target)
    assert model.translate([line]) == [f"Sag {quoted} nun"]


def test_quotation_marks_stay_in_tokens_and_in_a_language_of_no_known_style():
    assert leg({}).translate(['a " b " c'], tokenized=True) == ['a " b " c']
    assert leg({}, target="bzd").translate(["a «b» c"]) == ["a «b» c"]


def test_another_programs_quotation_marks_take_the_targets_style_around_their_tags():
    class Copier(TextOnly):
        source, target = "fr", "de"

        def translate_texts(self, texts):
            return texts

    found = Copier().translate_segments([Segment("dis « non » ici", paired=(Paired(6, 9),))])[0]
    assert (found.text, found.paired) == ("dis „non“ ici", (Paired(5, 8),))


def test_tokenised_text_keeps_its_numbers_and_placeholders_as_they_are():
    model = leg({"pay 1,250.5 to X1 .": "zahle 1 250,5 an X1 ."})
    assert model.translate(["pay 1,250.5 to {name} ."], tokenized=True) == ["zahle 1,250.5 an {name} ."]


def test_a_name_is_restored_but_an_office_is_translated():
    answers = {
        "Ask Mr Fisher": "Frag Herrn Fischer",
        "Ask Mr X1": "Frag Herrn X1",
        "Mr Fisher": ["Herr Fischer", "Herr Fisher"],
        "Ask Mr President": "Frag Herrn Präsident",
        "Mr President": ["Herr Präsident", "Präsident"],
    }
    assert leg(answers).translate(["Ask Mr Fisher", "Ask Mr President"]) == [
        "Frag Herrn Fisher",
        "Frag Herrn Präsident",
    ]


def test_a_name_that_one_network_copies_is_fixed_for_the_next():
    first = leg({"Voici M. Green": "Here is Mr Green"}, "fr", "en")
    second = leg({"Here is Mr Green": "Hier ist Herr Grün", "Here is Mr X1": "Hier ist Herr X1"})
    assert Cascade([first, second]).translate(["Voici M. Green"]) == ["Hier ist Herr Green"]


def test_what_stays_lost_is_put_back_and_reported():
    answers = {"We saw 58 cats": "Wir sahen Katzen", "We saw 37 cats": "Wir sahen Katzen"}
    found = leg(answers).assess(["We saw 58 cats"])[0]
    assert (found.text, found.warnings) == ("Wir sahen 58 Katzen", [Fault.LOST])
    assert leg(answers).nbest(["We saw 58 cats"], 2)[0][0].features["Failed"] == [1.0]


def test_a_lone_digit_beside_a_word_with_digits_is_not_lost_silently():
    found = leg({"Pay 7 12h30": "Zahl 12h30", "Pay 37 12h30": "Zahl 12h30"}).assess(["Pay 7 12h30"])[0]
    assert (found.text, found.warnings) == ("Zahl 7 12h30", [Fault.LOST])


def test_a_placeholder_in_backticks_keeps_its_place_among_others():
    assert leg({"Copy X1 to X2": "Nach X2 X1 kopieren"}).translate(["Copy `%s` to %f"]) == ["Nach `%s` %f kopieren"]


def test_a_long_line_is_cut_and_nothing_of_it_is_lost():
    model, words = (
        leg({}),
        [f"W{letter}{other}" for letter in "abcdefghijklmnopqrst" for other in "abcdefghijklmnopqrstuvw"],
    )
    assert model.translate([" ".join(words)])[0].split() == words
    assert max(len(text.split()) for text in model.network.shown) <= 128


def test_a_glossary_term_is_shown_in_the_target_language_and_a_tag_follows_its_words():
    model = leg({"The Förderer is red": "Rot ist der Förderer"})
    model.network.pieces = lambda text, own=model.network.pieces: own(text)._replace(
        unknown=[False] * len(own(text).unknown)
    )
    assert model.with_glossary({"pump": "Förderer"}).translate(["The <b>pump</b> is red"]) == [
        "Rot ist der <b>Förderer</b>"
    ]


def test_an_improbable_word_lowers_its_confidence_and_the_lines():
    sure, unsure = leg({"one two": "eins zwei", "one six": "eins quer"}).assess(["one two", "one six"])
    assert unsure.confidence < sure.confidence
    assert unsure.words[1].confidence < 0.25 < unsure.words[0].confidence
    assert unsure.words[1].source == [(4, 7)]


def test_a_correction_comes_back_and_its_word_carries_over_until_it_is_forgotten():
    model = leg({"The printer is new": "Der Drucker ist neu", "My printer works": "Mein Drucker geht"})
    learned = model.learn(["The printer is new"], ["Der Plotter ist neu"])
    assert learned.translate(["The printer is new", "My printer works"]) == ["Der Plotter ist neu", "Mein Plotter geht"]
    assert learned.forget(["The printer is new"]).translate(["My printer works"]) == ["Mein Drucker geht"]
    assert learned.lean().rewordings is None
    confirmed = learned.learn(["My printer works"], ["Mein Drucker geht"])
    assert confirmed.rewordings.rules == []


def test_a_corrected_word_that_the_first_leg_only_copied_carries_over():
    first = pivotmt.gloss("fr", "en", [(["le", "mon", "dort", "mange"], ["the", "my", "sleeps", "eats"])], device="cpu")
    answers = {"The hibou sleeps": "Der Hibou ruht", "My Eule eats": "Meine Eule isst", "My X1 eats": "Meine X1 isst"}
    model = Cascade([first, leg(answers)])
    learned = model.learn(["Le hibou dort"], ["Die Eule ruht"])
    assert [own.translate(["Mon hibou mange"]) for own in (model, learned)] == [
        ["Meine hibou isst"],
        ["Meine Eule isst"],
    ]


def test_the_command_warns_of_a_line_whose_draft_failed(tmp_path, monkeypatch, capsys):
    model = leg({"We saw 58 cats": "Wir sahen Katzen", "We saw 37 cats": "Wir sahen Katzen"})
    monkeypatch.setattr("pivotmt.api.load", lambda *_, **__: model)
    (text := tmp_path / "text").write_text("We saw 58 cats\n")
    assert run_command(["translate", "model", str(text), "--device", "cpu"]) == 0
    assert f"line 1: {Fault.LOST}" in capsys.readouterr().err


def test_a_completion_follows_what_was_typed():
    model = leg({"It works": ["Es geht", "Leider geht es"]})
    assert model.complete("It works", "Leider g") == "Leider geht es"


def test_spans_hold_through_a_network_that_writes_nonsense():
    model, chance = Pretrained("en", "de", tiny.network()), random.Random(0)
    facts = ["%s", "%d", "{name}", "58", "3.5.1", "日本", "(", ")", "😀", "http://a.org/b"]
    words = ["the", "house", "is", "small,", "cat", "sleeps.", "We"]
    segments = []
    for _ in range(12):
        text = " ".join(chance.choices(facts + words * 2, k=chance.randint(1, 7)))
        segments.append(Segment(f"a KEEP {text}", (Fixed(2, 6, "Term", "de"),), (Paired(0, 6),)))
    for segment, found in zip(segments, model.translate_segments(segments), strict=True):
        assert [found.text[span.start : span.end] for span in found.fixed] == ["Term"]
        assert found.paired[0].start <= found.fixed[0].start < found.fixed[0].end <= found.paired[0].end
        for pattern in (r"%[sd]", r"[()]"):
            assert re.findall(pattern, found.text) == re.findall(pattern, segment.text)
        for pattern in (r"\d+", r"{name}|日本|😀|http://a.org/b"):
            assert sorted(re.findall(pattern, found.text)) == sorted(re.findall(pattern, segment.text))


def test_a_saved_leg_keeps_its_corrections_private(tmp_path):
    model = Pretrained("en", "de", tiny.network()).learn(["the house"], ["das Geheimnis"])
    model.save(tmp_path / "model")
    assert pivotmt.load(tmp_path / "model").translate(["the house"]) == ["das Geheimnis"]
    assert b"Geheimnis" not in all_bytes(tmp_path / "model", "*.*")
    assert model.reversed() is None
    assert len(model.scores(["the house " * 300, ""], ["das Haus", ""])) == 2


def test_a_network_can_be_kept_from_digits_that_its_source_lacks():
    network = tiny.network()
    pieces = list(map(network.pieces, [*tiny.TEXT[2:4], "the cat", "a dog", "books"]))
    free, kept = (network.generate(pieces, ("en", "de"), n=4, new_digits=own) for own in (True, False))
    assert any(re.search(r"\d", each.text) for own in free for each in own)
    assert not any(re.search(r"\d", each.text) for own in kept for each in own)


def test_a_number_longer_than_the_network_reads_comes_through():
    number = "1," * 600 + "1"
    assert number in Pretrained("en", "de", tiny.network()).translate([f"the cat {number}"])[0]


def test_a_capital_that_the_network_lacks_is_found_and_another_letter_is_reported():
    model = leg({"the change": "die \ufffdnderung \ufffd", "the size": "die Gr\ufffdsse"})
    found = model.translate_in_detail(["the change", "the size"])
    assert [(each.text, each.warnings) for each in found] == [("die Änderung", []), ("die Grsse", [Fault.MISSPELT])]


def test_starting_a_network_leaves_torch_its_threads():
    before, network = torch.get_num_threads(), dataclasses.replace(tiny.network())
    torch.set_num_threads(2)
    try:
        network.generate([network.pieces("the cat")], ("en", "de"))
        assert (torch.get_num_threads(), network._runtime().num_translators) == (2, 2)
    finally:
        torch.set_num_threads(before)


class Forgetful(Scripted):
    """Its subwords are whole words. An answer without "keine" is likelier without "not"."""

    gain = 2.0

    def pieces(self, text):
        found = super().pieces(text)
        return found._replace(tokens=[f"▁{text[slice(*place)]}" for place in found.places])

    def generate(self, pieces, languages, *, n=1, **_):
        lists = [self._outputs(" ".join(own.tokens).replace("▁", ""), n, None, True) for own in pieces]
        return [[each._replace(score=-5.0, attention=each.attention * 0 + 0.2) for each in own] for own in lists]

    def log_probabilities(self, pieces, targets, languages):
        assert not any("▁not" in own.tokens for own in pieces)
        return [([], [-12.0 if "keine" in text else self.gain - 5]) for text in targets]


@pytest.mark.parametrize(
    ("answers", "gain", "expected", "warnings"),
    [
        (["Wir sehen Katzen", "Wir sehen die Katzen", "Wir sehen Katzen nicht"], 0.3, "Wir sehen Katzen nicht", []),
        (["Wir sehen Katzen", "Wir sehen keine Katzen"], 2.0, "Wir sehen keine Katzen", []),
        (["Wir sehen keine Katzen", "Wir sehen Katzen nicht"], 2.0, "Wir sehen keine Katzen", []),
        (["Wir sehen Katzen", "Wir sehen die Katzen"], 2.0, "Wir sehen Katzen", ["'not' (en) may have been left out"]),
        (["Wir sehen Katzen", "Wir sehen die Katzen"], 0.3, "Wir sehen Katzen", []),
    ],
)
def test_a_dropped_negation_is_translated_again_or_named(answers, gain, expected, warnings):
    model = Pretrained("en", "de", Forgetful({"We see not cats": answers}), None, {"en": {"not": "nicht"}})
    model.network.gain = gain
    found = model.translate_in_detail(["We see not cats"])[0]
    assert (found.text, found.warnings) == (expected, warnings)
    assert model.nbest(["We see not cats"], 3)[0][0].text == expected


def test_the_sure_words_are_those_that_keep_their_translation_among_others():
    class Glossing(Scripted):
        words = ("the", "not", "und", "of")

        def _outputs(self, source, *_):
            glosses = {"the": "die" if source == "the" else "der", "not": "Nicht", "of": "von" * (source == "of")}
            return [
                Output(" ".join(glosses.get(w, w) for w in re.findall(r"\w+", source.lower())), [], -0.5, True, None)
            ]

    assert learn_sure_words(Glossing({}), ("en", "de")) == {"not": "nicht"}
