"""A translation's punctuation is mended, and its spans move along."""

import dataclasses

import pytest
import torch

from pivotmt.text.restorer import Restorer
from pivotmt.text.text_side import TextSide
from pivotmt.text.vocabulary import Vocabulary
from pivotmt.translator.facts import with_facts_fixed
from pivotmt.translator.punctuation import mended
from pivotmt.translator.results import Translation
from pivotmt.translator.segments import Fixed, Segment


def side(words):
    return dataclasses.replace(TextSide.unknown(), vocabulary=Vocabulary.of(words))


def marked(text):
    return with_facts_fixed(Segment(text), ("en", "es"), TextSide.unknown())


def mend(source, *texts, reads=(".",), writes=("?", "¿")):
    found = [Translation(text, 0.0, (), (), fixed=marked(text).fixed) for text in texts]
    return mended(found, marked(source), side(reads), side(writes))


@pytest.mark.parametrize(
    ("source", "text", "expected"),
    [
        ("The sons of Noah", "Los hijos de Noé :", "Los hijos de Noé"),
        ("He said (and go) to 5.", "Dijo (, y ve) á 5.", "Dijo (y ve) á 5."),
        ("He said: who has 5?", "Dijo: quién tiene 5?", "Dijo: ¿quién tiene 5?"),
        ("He said “who?”", "Dijo “quién?”", "Dijo “¿quién?”"),
        ("How good (it is).", "¿Qué bueno (es).", "Qué bueno (es)."),
        ("See https://a.example/?b now.", "Ve https://a.example/?b ya.", "Ve https://a.example/?b ya."),
    ],
)
def test_punctuation_is_mended(source, text, expected):
    (found,) = mend(source, text)
    assert (found.text, found.fixed) == (expected, marked(expected).fixed)


@pytest.mark.parametrize(
    ("learned", "source", "text", "expected"),
    [
        ("usa %ñame ou %ítem", "It is 99% of it.", "É 99%da cousa.", "É 99% da cousa."),
        ("usa %ñame ou %ítem", "It is 99%of it.", "É 99%da cousa.", "É 99%da cousa."),
        ("es sind 5 % davon", "It is 99% pure.", "Eine 99%ige Sache.", "Eine 99%ige Sache."),
    ],
)
def test_a_percentage_makes_no_placeholder_with_the_next_word(learned, source, text, expected):
    writes = side(["."])
    restorer = Restorer.learn([learned] * 20, writes.tokenizer, torch.device("cpu"))
    found = [Translation(text, 0.0, (), (), fixed=marked(text).fixed)]
    assert mended(found, marked(source), writes, dataclasses.replace(writes, restorer=restorer))[0].text == expected


def test_placeholders_that_were_apart_stay_apart():
    spans = (Fixed(0, 3), Fixed(4, 7))
    (found,) = mended([Translation("{a}:{b}", 0.0, (), (), fixed=spans)], marked("{a}: {b}"), side(["."]), side(["."]))
    assert (found.text, found.fixed) == ("{a}: {b}", marked("{a}: {b}").fixed)
    assert mend("At {a}:{b}", "En {a}:{b}")[0].text == "En {a}:{b}"


def test_a_list_stays_distinct():
    assert [each.text for each in mend("Noah", "Noé.", "Noé:", "Noe")] == ["Noé", "Noe"]


def test_languages_keep_their_own_ways():
    assert mend("no stop", "A stop.", reads=[f"w{n}" for n in range(200)])[0].text == "A stop."
    assert mend("Who?", "Wer?", writes=("?",))[0].text == "Wer?"
