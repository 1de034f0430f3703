import dataclasses
import functools
import itertools

import pytest
import torch

from pivotmt import api
from pivotmt.errors import InputError
from pivotmt.settings import group_settings
from pivotmt.settings.beam import Beam
from pivotmt.text.patterns import find_tokens, upper
from pivotmt.text.punkt import SentenceSplitter
from pivotmt.text.restorer import Restorer
from pivotmt.text.text_side import TextSide
from pivotmt.text.tokenizer import Tokenizer, TokenizerSettings
from pivotmt.text.vocabulary import Vocabulary
from pivotmt.translator.facts import with_facts_fixed
from pivotmt.translator.segments import Segment

CPU = torch.device("cpu")
FRENCH = ["L'homme voit un homme.", "L'eau et une eau d'hiver, en hiver.", "Jusqu'ici, qu'il vienne ici."]
PLAIN = ["The dog saw Paris, and it left.", "Did the cat see Rome?", "We saw the dog's cat; it left.", "It is so!"] * 8


def learn(lines, **changes):
    return Tokenizer.learn(lines, group_settings(TokenizerSettings, "tokenizer", **changes))


def rewritten(corpus, line, source=None, dev=()):
    tokenizer = learn(corpus)
    restorer = Restorer.learn(corpus, tokenizer, CPU).following(tokenizer, dev)
    return restorer.restore(tokenizer.encode([line], CPU), source and [source])[0]


def spelt_with(sign):
    return [f"Ne {a}{sign}{b} {b}{a}u." for a, b in itertools.product(["p", "t", "ke", "ma"], ["ri", "wa", "tsie"])]


@pytest.mark.parametrize("sign", "+:=@~!^|/?")
def test_a_sign_inside_many_words_is_a_letter(sign):
    assert learn(spelt_with(sign)).tokenize(f"Xu{sign}ni 1 {sign} 2") == [f"xu{sign}ni", "1", sign, "2"]


def test_a_letter_may_stand_at_the_edge_of_a_word_but_a_stop_ends_none():
    assert rewritten(spelt_with("+"), "ne +ka m+k+ +ya .") == "Ne +ka m+k+ +ya."
    assert learn(spelt_with(":")).tokenize("ka:ni ne: 1:2") == ["ka:ni", "ne", ":", "1:2"]


@pytest.mark.parametrize("form", ["{0}/{1} {0} {1}", "{0}name={1}value", "{0}&{1} {0}{1}", "{0}({1})", "{0},{1}"])
def test_signs_between_words_and_accelerators_are_no_letters(form):
    words = itertools.product(["on", "in", "he", "up"], ["off", "out", "she"])
    assert learn([form.format(*pair) for pair in words]).letters == ""


@pytest.mark.parametrize("sign", "7@%#`")
def test_a_letter_makes_no_number_or_placeholder(sign):
    words = [f"{sign}{a}{sign}{b}" for a, b in itertools.product(["p", "t", "ke", "ma"], ["ri", "wa", "tsie"])]
    plain = [word.replace(sign, "o") for word in words]
    for source, target in (plain, words), (words, plain):
        model = api.train("xx", "yy", [(source, target)], tune=False, device="cpu")
        assert model.translate([f"{source[0]} 77 {source[5]}"]) == [f"{target[0]} 77 {target[5]}"]


def test_a_few_words_with_digits_make_no_letters():
    words = ["".join(letters) for letters in itertools.product("ptkm", "aeiou", "ptkm", "aeiou")]
    assert learn([*words, *(f"{word}8" for word in words[:10])]).letters == ""
    assert learn([word + tone for word, tone in zip(words, itertools.cycle("135"))]).letters == "135"


@pytest.mark.parametrize("word", ["भा॰ज॰पा", "ዶ/ር", "to\u200bday"])
def test_what_stands_inside_a_word_does_not_cut_it(word):
    assert learn(PLAIN).tokenize(word) == [word]


def test_a_sign_is_an_apostrophe_only_beside_a_clitic():
    assert learn(FRENCH).tokenize("L´eau l`eau d‘hiver Hawai‘i") == ["l'", "eau", "l'", "eau", "d'", "hiver", "hawai‘i"]


def test_a_word_from_another_keyboard_is_translated():
    known, target = (
        ["știință", "کیف", "كتاب", "еще", "œuvre", "vote"],
        ["science", "bag", "book", "more", "work", "poll"],
    )
    model = api.train("xx", "en", [(known, target)], tune=False, device="cpu")
    typed = ["ştiinţă", "كيف", "كتـــاب", "ещё", "oeuvre", "ｖｏ\u200eｔｅ"]
    assert model.translate(typed) == target


def test_letters_can_be_set():
    assert learn(PLAIN, letters="+]'").tokenize("a+b c]d 'e") == ["a+b", "c]d", "'e"]
    assert learn(spelt_with("+"), letters="").tokenize("a+b") == ["a", "+", "b"]
    with pytest.raises(InputError, match="no spaces"):
        learn(PLAIN, letters="+ =")


@pytest.mark.parametrize("word", ["ինչո՞ւ", "ա՛յ", "בית־ספר", 'צה"ל', "ג׳ירפה", "EU:ssa", "col‧legi", "a꞊b"])
def test_a_scripts_own_punctuation_stays_in_its_word(word):
    assert find_tokens(f"({word})") == ["(", word, ")"]


def test_an_earlier_pattern_cuts_as_it_did():
    assert find_tokens("ինչո՞ւ", version=1) == ["ինչո", "՞", "ւ"]


@pytest.mark.parametrize("mark", "ʻ'ʼ‘")
def test_the_capital_follows_a_glottal_stop(mark):
    corpus = [line.replace("'", mark) for line in ["'Oku 'alu 'a e 'Eiki.", "'Oku mohe 'a Mele 'i 'api."] * 6]
    assert rewritten(corpus, corpus[0].lower(), "The Lord goes.") == corpus[0]
    assert rewritten(corpus, f"{mark}ikai mohe .") == f"{mark}Ikai mohe."


def test_greek_capitals_have_no_accents():
    words = ["δρόμος", "τσάι", "προϊόν", "ταΐζω", "είναι", "ή", "été"]
    assert [upper(word, False) for word in words] == ["ΔΡΟΜΟΣ", "ΤΣΑΪ", "ΠΡΟΪΟΝ", "ΤΑΪΖΩ", "ΕΙΝΑΙ", "Ή", "ÉTÉ"]


def test_twins_are_plain_unless_the_language_has_them_as_letters():
    assert learn(FRENCH).tokenize("Lʼhomme ﬁn sous‑sol") == ["l'", "homme", "fin", "sous-sol"]
    assert learn(["Yáʼátʼééh, shikʼis.", "Haʼátʼíísh?"]).tokenize("Tʼáá") == ["tʼáá"]
    assert rewritten([line.replace("'", "ʼ") for line in FRENCH], "l'eau") == "Lʼeau"


def test_a_symbol_is_not_found_inside_an_address():
    line = "See http://a.org/?a=1&b=2 and cat & dog"
    assert rewritten(PLAIN, line.lower(), line) == line


@pytest.mark.parametrize(
    "sentences",
    [
        ["It is old.[1]", "It was built then.[2][note 3]", "It fell.²", "So it is."],
        ["ሰላም ነው፡፡", "ደህና ነኝ::", "እሺ።"],
        ["वह गया |", "वह आया।"],
        ['"Are you coming?" Tom asked.', '"Why?" I asked.', "He said: “Go!”", "Ann left."],
        ['"तुम कौन हो?" उसने पूछा।', "«እንሂድ።» አለ።"],
        ["「行こう。」と彼は言った。", "“走吧。”他说。", "他说：“好。”", "我们走了。"],
        ["הוא הגיע.\u200f", "\u200fהיא הלכה.\u200f", "It is ancient\u200b.\u2060", "\u200eSo it is."],
    ],
)
def test_sentences(sentences):
    text = " ".join(sentences)
    assert SentenceSplitter.learn([text]).split(text) == sentences


def tokenised(lines):
    return [" ".join(filter(str.strip, find_tokens(line))) for line in lines]


@pytest.mark.parametrize(
    ("corpus", "dev"),
    [
        (tokenised(PLAIN), PLAIN),
        (PLAIN, tokenised(PLAIN)),
        ([line.lower() for line in tokenised(PLAIN)], PLAIN),
        (PLAIN, [line.lower() for line in PLAIN]),
        (PLAIN, [line.replace("'", "’") for line in PLAIN]),
        (PLAIN, [line.replace("'", "ʼ") for line in PLAIN]),
    ],
)
def test_output_follows_the_users_text(corpus, dev):
    dev = sorted(dev)
    assert [rewritten(corpus, line, dev=dev) for line in dev[::8]] == dev[::8]


def test_text_in_the_same_style_changes_nothing():
    restorer = Restorer.learn(PLAIN, learn(PLAIN), CPU)
    assert restorer.following(learn(PLAIN), PLAIN[:9]) is restorer


PAIRS = [("La sécurité est là.", "Safety is there ."), ("Le cœur est là.", "Heart is there ."), ("Élan.", "Run .")]
SOURCE, TARGET = (list(side) for side in zip(*sorted(PAIRS * 10), strict=True))
ORDINARY = [line.replace(" .", ".") for line in TARGET]
train = functools.partial(api.train, "fr", "en", [(SOURCE, TARGET)], device="cpu")


def test_a_model_reads_capitals_without_accents_and_writes_as_its_domain_text():
    model = train(mono=[ORDINARY], tune=False)
    lines = ["LA SECURITE EST LA.", "Le coeur est là.", "Elan.", "elan"]
    found = model.translate(lines)
    assert found[0].startswith("SAFETY IS") and found[1:] == ["Heart is there.", "Run.", "elan"]


def test_tuning_follows_the_dev_text():
    model = train(tune=False)
    dev = [[f"{line[:-1]} {number}." for number, line in enumerate(side)] for side in (SOURCE, ORDINARY)]
    assert model.translate(["Élan."]) == ["Run ."]
    beam = dataclasses.replace(Beam.of("default"), memory=False)  # the corpus has this very line
    assert api.tune_model(model, dev, settings={"tuner.rounds": 1}).translate(["Élan."], beam) == ["Run."]


def test_a_letter_is_no_handle_and_an_acronym_has_no_quotation_mark():
    side = TextSide(learn(spelt_with("@")), Vocabulary.of([]))
    text = '@ka ne@ri צה"ל 12'
    spans = with_facts_fixed(Segment(text), ("es", "en"), side).fixed
    assert [text[span.start : span.end] for span in spans] == ["12"]
