"""Documents in sentences, written back with a person's corrections."""

import json
import re

import pytest

from pivotmt.documents.formats import html
from pivotmt.serve.edits import problems, revised
from pivotmt.serve.explanations import explained
from pivotmt.serve.pieces import Pieces
from pivotmt.translator.results import Doubt, Translation
from pivotmt.translator.segments import Link, Segment

PAIR = {"source": "fr", "target": "en"}
RED = "The <b>red</b> cat runs <code>a. b</code> now."


@pytest.mark.parametrize(
    ("source", "edit", "expected"),
    [
        (RED, "The crimson cat runs a. b now.", "The <b>crimson</b> cat runs <code>a. b</code> now."),
        (RED, "a. b is run by a cat, red.", "<code>a. b</code> is run by a cat, <b>red</b>."),
        (RED, "The dark blue cat\nruns <i> &", "The <b>dark blue</b> cat runs &lt;i&gt; &amp; <code>a. b</code>"),
        ("Take <code>a</code> away.", "A banana, and a too.", "A banana, and <code>a</code> too."),
        ("One <i>two. Three</i> four.", "So, three four.", "One <i>two. So, three</i> four."),
        ("我有<b>红</b>猫", "我的猫是红的", "我的猫是<b>红</b>的"),
        ("One. <b>Two</b> three.", "", "<b>One</b>. "),
    ],
)
def test_markup_follows_the_words_of_an_edit(source, edit, expected):
    document = Pieces([html.parsed(f"<p>{source}</p>")], lambda text: re.split(r"(?<=\.) ", text))
    translations = []
    for sentence in document.segments:
        links = [Link(*word.span(), *word.span()) for word in re.finditer(r"[A-Za-z]+|\S", sentence.text)]
        translations.append(
            revised(sentence, sentence.text, links, edit if sentence is document.segments[-1] else None)
        )
    assert document.written(translations, "en").decode() == f"<p>{expected}</p>"


@pytest.mark.parametrize(
    ("edit", "expected"),
    [
        ("{name} has %s MP3 of %d in ls.", []),
        ("%s of %d in ls.", ["'{name}' is missing"]),
        ("%s of %d for {nom} in ls.", ["'{name}' is missing", "'{nom}' is not in the source"]),
        ("%d, %s for {name} in ls.", ["%s, %d must keep this order"]),
        ("%s of %d %d for {name} in ls.", ["'%d' is there too often"]),
        ("%s of %d for {name}.", ["'ls' is missing, so the file will have it at the end of this sentence"]),
    ],
)
def test_an_edits_placeholders_are_checked(translators, edit, expected):
    source, draft = "%s sur %d pour {name} dans ls.", "%s of %d for {name} in ls."
    assert problems(translators["fr-en"], source, ["ls"], draft, edit) == expected


def test_unknown_words_are_the_users_own(translators):
    links = Link(0, 6, 2, 13), Link(7, 8, 14, 15), Link(9, 10, 16, 17)
    doubts = (Doubt("pas", "fr", True),)
    translation = Translation("Bakery 5 €", 0.0, ("bakery", "5", "€"), (), links=links, doubts=doubts)
    (found,) = explained(translators["fr-en"], Segment("😀 Boulangerie 5 €"), [translation])["translations"]
    assert (found["unknown"], found["warnings"]) == (["Boulangerie"], ["'pas' (fr) may have been left out"])


def test_a_file_is_written_with_the_sentences_that_are_sent(serve):
    server, file = serve(), ("a.md", b"# Chat\n\nPetit **chat** voit `x` demain. Vieux cheval suit *chien* ici.\n")
    sentences = server.multipart("/explain", file, **PAIR)[1]["sentences"]
    assert [sentence["fixed"] for sentence in sentences] == [[], ["x"], []]
    settled = [{"draft": own["translations"][0]["text"], "links": own["translations"][0]["links"]} for own in sentences]
    settled[2]["edit"] = "Here an old horse follows puppies."
    expected = b"# Cat\n\nSmall **cat** sees `x` tomorrow. Here an old horse follows *puppies*.\n"
    assert server.multipart("/write_file", file, sentences=json.dumps(settled), **PAIR) == (200, expected)
    status, answer = server.multipart("/write_file", file, sentences=json.dumps(settled[1:]), **PAIR)
    assert (status, "does not fit the file" in answer["error"]) == (400, True)


def test_a_catalogue_of_another_language_is_refused_before_anyone_works_on_it(serve):
    catalogue = b'msgid ""\nmsgstr "Language: gl\\n"\n\nmsgid "chat"\nmsgstr "gato"\n\nmsgid "chien"\nmsgstr ""\n'
    status, answer = serve().multipart("/explain", ("a.po", catalogue), **PAIR)
    assert (status, "it holds translations into gl" in answer["error"]) == (400, True)
