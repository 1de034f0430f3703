import functools
import re
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from pivotmt.documents.formats import html
from tests.documents.rewriting import backwards, read, saying, unchanged, written

render = MarkdownIt("commonmark").enable(["table", "strikethrough"]).render


@pytest.fixture(scope="module")
def markdown(tmp_path_factory):
    return functools.partial(read, tmp_path_factory.mktemp("markdown") / "a.md")


@pytest.mark.parametrize(
    "text",
    [
        "BEFORE\n````python\nx = y\n```\n\n````\n```inline``` AFTER\n",
        "---\nlang: fr\n---\n# TITLE {#anchor} #\n",
        "---\nA RULE ABOVE\n\nA TITLE\n===\n",
        'SEE [THE REPORT](a/b_(c).pdf "IT"), ![A *MAP*](map.png) OR [THIS][key], RUN `git add`.\n\n[key]: ./there\n',
        "| THE NAME | A \\| B |\n| :-- | --- |\n| <b>THE NAME</b> | THE `a \\| b` NAME |\n",
        "- [x] VOTE[^note] AT <https://example.org>\n\n[^note]: NOTE\n",
        "+++\ntitle = 'x'\n+++\n# TITLE\n    code\n\n\tmore | code\nA LONG TEXT\n    GOES ON\n",
        "- ITEM\n\n    ITS TEXT\n\n      its code\n\n  1. INNER\n\n      ITS TEXT\n\nTEXT\n\n    code\n",
        "<!--\na note\n-->\nTEXT $a_b$\n<script>\nx = y\n</script>\n$$\na = b\n$$\n$$ a $$\n<!-- a --> TEXT\n",
        "> [!note]\n> - ONE TWO\n>   AND SIX  \n>   AND\\\n>   TEN\n>\n> <div>\n> TEXT\n> </div>\n",
        '!!! note "TITLE"\n    TEXT\n\n:::tip\nTEXT [[a page]]\n:::\n\nTERM\n: MEANING\n',
        "A \\*B\\* C_D [1] &lt;E> <kbd>ctrl</kbd> ~~F~~\n",
    ],
)
def test_all_but_the_text_stays_as_it_is(markdown, text):
    assert written(markdown(text.lower())) == text


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("a **b _c_** [d e](x) `f g`", "`f g` [e d](x) **_c_ b** a"),
        ("a [b c]\n\n[b c]: x", "[c b][b c] a\n\n[b c]: x"),
        ("> a *b\n> c* d e", "> e d *c\n> b* a"),
        ("a *b  \nC* d", "d <em>C b  \n</em> a"),
    ],
)
def test_markup_follows_its_words(markdown, text, expected):
    assert written(markdown(text), backwards) == expected + "\n"


def test_emphasis_survives_in_a_script_without_spaces(markdown):
    assert written(markdown("我 _去_ 学"), functools.partial(backwards, space="")) == "学<em>去</em>我\n"


@pytest.mark.parametrize("text", ["1. a", "- a", "# a", "> a", "*a* _b_ `c`", "[a](b) <c> &amp;", "a - b 1. c # d = e"])
def test_a_translation_is_never_taken_for_syntax(markdown, text):
    page = render(written(markdown("a\nb"), saying(text)))
    assert re.findall("<.*?>", page) == ["<p>", "</p>"]
    assert " ".join(page[3:-5].split()) == text.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")


def test_each_line_is_a_paragraph_if_the_user_says_so(markdown):
    assert written(markdown("a b\nc d", layout="lines"), backwards) == "b a\nd c\n"


def test_a_sentence_is_the_segment_that_it_is_in_html(markdown):
    text = "Le **débat *est* clos**, [voir `a b`](x) ![une carte](y) ici  \net là.\n\n- [Un](a) [Deux](b)\n"
    assert markdown(text)[0].segments == html.parsed(render(text)).segments


@pytest.mark.parametrize("path", sorted((Path(__file__).parents[2] / "docs").glob("*.md")), ids=lambda path: path.name)
def test_the_manual_comes_back_with_its_text_and_structure(markdown, path):
    text = path.read_text(encoding="utf-8")
    assert render(written(markdown(text), unchanged)).split() == render(text).split()


PIECES = ["*", "**", "_", "`", "[", "](x)", "![", "un", "Deux", " ", "\n", "  \n", "> ", "- ", "|", "\\", "<b>", "."]


@given(st.lists(st.sampled_from(PIECES), max_size=12).map("".join))
def test_no_word_is_lost_or_repeated(markdown, text):
    for translate in (unchanged, backwards):
        output = re.sub("</?(em|strong)>", "", written(markdown(text), translate))
        assert sorted(re.findall("un|Deux", output)) == sorted(re.findall("un|Deux", text))


@pytest.mark.parametrize("piece", ["$$ a\n\n", "[^a", "*a ", "> ", "`a ", "<b>a ", "[a](b) c "])
def test_endless_markup_is_read_to_its_end(markdown, piece):
    text = piece * 5000 + "\n\nend\n"
    assert written(markdown(text)).endswith("\n\nEND\n")


def test_a_translation_in_angle_brackets_does_not_become_a_tag(markdown):
    assert written(markdown("Voir <répertoire>"), saying("See <folder>")) == "See &lt;folder>\n"


def test_a_bare_address_gains_no_escapes(markdown):
    text = "A &amp; \\_b http://x.org/c_d?e=1&f=2"
    assert written(markdown(text), unchanged) == "A & \\_b http://x.org/c_d?e=1&f=2\n"
