import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pivotmt.serve.markup import Markup

PHRASES = {
    "une directive verte": "a green directive",
    "une directive": "a directive",
    "directive verte": "green directive",
    "une": "one",
    "verte": "green",
    "sur l'eau.": "about water.",
    "sur l'": "on the",
    "eau": "water",
    "la maison brûle": "our home burns",
    "la": "our",
    "maison": "House",
    "brûle": "burns",
    "une rue": "一条街",
    "rue": "街",
}


def rewritten(page, change=lambda piece: PHRASES.get(piece, piece)):
    markup = Markup(lambda line: [line], page)
    return markup.filled(map(change, markup.pieces))


@pytest.mark.parametrize(
    "page",
    [
        '<p title="chat > chien" class=a>{}</p>\n<br/> <b>{}</b>',
        "<!doctype html><!-- chat --><script>chat < chien</script><style>chat</style>{}<p>&nbsp;</p>{}<a href='",
        '<div translate="no">chat<div>chat</div>chat<br></div>{}<code>chat</code>{}',
        "<pre>a\n  <b>chat</b></pre>{}<textarea>chat <p> chat</textarea>&nbsp;{}",
    ],
)
def test_markup_stays_as_it_is(page):
    markup = Markup(lambda line: [line], page.format("un &amp;\n deux", "1 < 2"))
    assert markup.pieces == ["un & deux", "1 < 2"]
    assert markup.filled(["<one>", "&"]) == page.format("&lt;one&gt;", "&amp;")


@pytest.mark.parametrize(
    ("page", "expected"),
    [
        ("<p> une directive <b>verte</b>\n</p>", "<p> a <b>green</b> directive\n</p>"),
        ("une <a href=x><i>directive verte</i></a>", "a <a href=x><i>green directive</i></a>"),
        ("sur l'<i>eau</i>.", "about <i>water</i>."),
        ("la <b>maison</b> brûle", "our <b>home</b> burns"),
        ("une <b>rue</b>", "一条<b>街</b>"),
        # The rest go from tag to tag.
        ("une <b>directive</b> <i>verte</i>", "one <b>directive</b> <i>green</i>"),
        ("<a>une directive</a> <a>verte</a>", "<a>a directive</a> <a>green</a>"),
        ("eau<span>1</span> verte", "water<span>1</span> green"),
        ("sur l'<code>eau</code>.", "on the <code>eau</code>."),
    ],
)
def test_inline_tags_follow_their_words(page, expected):
    assert rewritten(page) == expected


def test_an_endless_character_reference_is_text():
    assert rewritten("&#" + "1" * 5000).replace(" ", "") == "&amp;#" + "1" * 5000


@given(st.lists(st.sampled_from(["<b>", "</b>", "<a>", "</a>", "<p>", "<br>", "un", "deux", " ", "."]), max_size=14))
def test_no_tag_or_word_is_lost_or_repeated(parts):
    page = "".join(parts)
    output = rewritten(page, str)
    assert re.findall("<.*?>", output) == re.findall("<.*?>", page)
    assert re.sub("<.*?>", "", output).split() == re.sub("<.*?>", "", page).split()
