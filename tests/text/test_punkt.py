import textwrap

import pytest

from pivotmt.errors import InputError
from pivotmt.text.paragraphs import paragraphs_of
from pivotmt.text.punkt import SentenceSplitter

ENGLISH = [
    "The ferry left at six with Dr. Okoro on board.",
    "She had asked Capt. Lund for a cabin, but the captain had none to spare.",
    "The crew carried flour, salt, rope, etc. to the island.",
    "Was the sea calm?",
    "It was not!",
    '"We shall be late," said Capt. Lund.',
    'She answered: "Then we shall be late."',
    "The log (see p. 12) gives the wind as 7.5 knots.",
    "A letter from J. R. Hale waited at the pier.",
    "It asked for nails, tar, paint, etc.",
    "The doctor read it... and then she read it again.",
    "It was dated 1921.",
    "She wrote to Capt. Lund, i.e. to the only man with a boat.",
    "The answer is at www.example.org/log.html for all to read.",
]
GERMAN = [
    "Die Fähre fuhr am 3. Oktober zum letzten Mal.",
    "Sie stammte aus dem 19. Jahrhundert und trug z. B. Mehl, Salz bzw. Kohle.",
    "Am 14. Mai kam die neue, und sie war die 2. ihrer Art.",
    "Der Kapitän rief: „Leinen los!“",
    "Die Mannschaft zählte nur noch 12.",
    "Sie fuhr bis zum 1. Advent, denn der Hafen fror zu.",
]


@pytest.mark.parametrize("sentences", [ENGLISH, GERMAN])
def test_learns_from_the_text_itself(sentences):
    text = " ".join(sentences)
    assert SentenceSplitter.learn([text]).split(text) == sentences


@pytest.mark.parametrize(
    ("sentences", "space"),
    [
        (["船は六時に出た。", "海は静かだったか？", "「いいえ。」", "風速は７．５だった。"], ""),
        (["नाव छह बजे चली।", "समुद्र शांत था॥", "सब खुश थे।"], ""),
        (["नाव छह बजे चली ।", "समुद्र शांत था ।"], " "),
        (["هل البحر هادئ؟", "نعم هو هادئ."], " "),
        (["ጀልባው ሄደ።", "ባሕሩ ጸጥ አለ።"], ""),
        (["Ήταν ήρεμη η θάλασσα;", "Όχι."], " "),
        (["배가 떠났습니다.", "바다는 조용했습니다.", "배가 떠났습니다.", "끝."], " "),
        (["Il a dit : « Partons ! »", "« Déjà ? » demanda Luc.", "Oui ; Anne aussi."], " "),
        (["¿Salió el barco?", "¡Claro!", "Salió…", "Nadie lo vio."], "\u00a0"),
        (["1. Untie the boat.", "2. Start the engine (gently!) and wait."], "\t"),
        (["the boat left.", "the water was quiet.", "nobody waved."], " "),
    ],
)
def test_scripts_and_punctuation(sentences, space):
    text = space.join(sentences)
    assert SentenceSplitter.learn([text]).split(text) == sentences


def test_blank_text_and_marks():
    splitter = SentenceSplitter.learn([])
    mark = '<SPEAKER ID=2 NAME="Lund. Captain">'
    assert [splitter.split(text) for text in ("", " \t", "...", mark)] == [[], [], ["..."], [mark]]
    with pytest.raises(InputError, match="list of paragraphs"):
        SentenceSplitter.learn("One string.")


def test_a_saved_splitter_knows_its_abbreviations(tmp_path):
    SentenceSplitter.learn_from_sample(ENGLISH).save(tmp_path / "splitter")
    text = "Ask Capt. Berg. He knows."
    assert SentenceSplitter.load(tmp_path / "splitter").split(text) == ["Ask Capt. Berg.", "He knows."]
    assert SentenceSplitter.learn([]).split(text) == ["Ask Capt.", "Berg.", "He knows."]


PARAGRAPHS = [" ".join(ENGLISH[:3]), "A heading", " ".join(ENGLISH[3:9]), "<P>", " ".join(ENGLISH[9:13])]


@pytest.mark.parametrize("width", [40, 72])
def test_wrapped_paragraphs(width):
    lines = [line for paragraph in PARAGRAPHS for line in [*textwrap.wrap(paragraph, width), ""]]
    assert paragraphs_of(lines) == PARAGRAPHS
    assert paragraphs_of(lines, "lines") == list(filter(None, lines))


def test_indents_start_paragraphs():
    paragraphs = PARAGRAPHS[::2]
    assert (
        paragraphs_of([line for own in paragraphs for line in textwrap.wrap(own, 50, initial_indent="  ")])
        == paragraphs
    )


@pytest.mark.parametrize(
    "lines",
    [
        PARAGRAPHS,
        ENGLISH,
        [ENGLISH[0], "A heading of about the same length as that one", "End."],
        ["open the harbour gate", "close the harbour gate"],
        [],
    ],
)
def test_a_paragraph_a_line(lines):
    assert paragraphs_of(lines) == lines


def test_line_ends_inside_words():
    lines = ["The harbour is small, and the har-", "bour master is a well-", "known man."]
    assert paragraphs_of(lines) == ["The harbour is small, and the harbour master is a well-known man."]
    assert paragraphs_of(["船は六時に", "港を出た。"], "wrapped") == ["船は六時に港を出た。"]


@pytest.mark.parametrize(
    "lines", [["I see a cat.", "I see a dog.", "You see a cat.", "We go.", "He ran."], ["Er ist da.", "Sie ist da."]]
)
def test_a_word_that_only_ends_lines_is_no_abbreviation(lines):
    splitter = SentenceSplitter.learn(lines)
    assert (splitter.abbreviations, splitter.split(" ".join(lines))) == ([], lines)
