import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pivotmt.documents.formats.html import parsed
from pivotmt.translator.segments import Fixed, Paired, Segment
from tests.documents.rewriting import backwards, read, saying, unchanged, written


def test_a_sentence_is_one_segment_with_a_span_for_each_tag():
    page = "<p> Le <a href=x>d&eacute;bat <b> est </b></a>clos <img src=y>\n sur <code>a &lt; b</code>.</p>"
    spans = (Fixed(22, 27),), (Paired(3, 12), Paired(9, 12, 0), Paired(17, 17))
    assert parsed(page).segments == [Segment("Le débat est clos sur a < b.", *spans)]


@pytest.mark.parametrize(
    "page",
    [
        "<p class='a > b' id=c>{}</p >\n<br/> <b>{}</b>",
        "<!doctype html><!-- chat --><script>chat < chien</script><style>chat</style>{}<p>&nbsp;</p>{}<a href='",
        '<div translate="no">chat<div>chat</div>chat<br></div>{}<p><code>chat</code></p>{}',
        "<pre>a\n  <b>chat</b></pre>{}<textarea>chat </p> chat</textarea>&nbsp;{}",
        "<ul><li class='a notranslate'>chat<ul><li>chat</ul><li>{}<li translate=no>chat</ul>{}",
        "<body translate=no><p translate=no>chat<p>{}<![if x]><![what]><?php chat ?><hr>{}",
        "<h2>1. {}</h2>{{% if chat %}}{}{{% endif %}}<svg><text>chat</text></svg>",
    ],
)
def test_all_but_the_text_stays_as_it_is(page):
    document = parsed(page.format("un &amp;\n deux", "un < deux"))
    assert document.segments == [Segment("un & deux"), Segment("un < deux")]
    assert written([document], saying("<one> &")) == page.format(*["&lt;one&gt; &amp;"] * 2)


@pytest.mark.parametrize(
    ("page", "expected"),
    [
        ("<p> a b <b>c</b>\n</p>", "<p> <b>c</b> b a\n</p>"),
        ("a <a href=x>b <i>c</i></a> <kbd>d e</kbd>", "<kbd>d e</kbd> <a href=x><i>c</i> b</a> a"),
        ("a b<sup>1</sup> c H<sub>2</sub>O", "H<sub>2</sub>O c b<sup>1</sup> a"),
        ("a b<br>c d<br>E f", "d c b<br> a<br>f E"),
        ("<a>a b</a> | <a>c d</a>", "<a>b a</a> | <a>d c</a>"),
        ("a b <del>c d</del> e", "e b <del>d c</del> a"),
        ("a {{ b c }} d", "d {{ b c }} a"),
    ],
)
def test_markup_follows_its_words(page, expected):
    assert written([parsed(page)], backwards) == expected


def test_attributes_that_people_read_are_text():
    page = "<img src=a alt=b title='c \"d'> e <a title=\"f\">h</a><meta name=description content=i><hr title=''>"
    assert written([parsed(page)]) == (
        '<img src=a alt="B" title=\'C "D\'> E <a title="F">H</a><meta name=description content="I"><hr title=\'\'>'
    )
    assert written([parsed("<img alt='a'>")], saying("l'<")) == "<img alt='l&#x27;&lt;'>"


@pytest.mark.parametrize(
    ("page", "language", "expected"),
    [
        ("<html>", "pt_BR", '<html lang="pt-BR">'),
        ("<HTML lang='fr' id=a>", "he", "<HTML dir=\"rtl\" lang='he' id=a>"),
        ('<html dir="rtl" lang="ar"><body dir="rtl">', "nan", '<html dir="ltr" lang="nan"><body dir="ltr">'),
        ('<p xml:lang="fr" lang="fr"><i lang="la">', "en", '<p xml:lang="en" lang="en"><i lang="la">'),
    ],
)
def test_the_page_names_the_targets_language(page, language, expected):
    assert written([parsed(page)], language=language) == expected


@pytest.mark.parametrize(
    ("contents", "expected"),
    [
        ('<meta charset="latin1">été'.encode("cp1252"), '<meta charset="utf-8">ÉTÉ\n'),
        ("<!doctype html>été".encode("utf-16"), "\ufeff<!doctype html>ÉTÉ\n"),
        ("<!doctype html>&eacute;", "\ufeff<!doctype html>É\n"),
        ("<!doctype html>été\r\n", "<!doctype html>ÉTÉ\n"),
    ],
)
def test_a_browser_can_tell_that_the_page_is_now_utf_8(tmp_path, contents, expected):
    assert written(read(tmp_path / "a.html", contents)) == expected


@pytest.mark.parametrize(
    "piece", ["<a ", "<!--", "<b>a ", "<b>a</b> b ", "<nav>a", "&#11111", "<a b='", "<p translate=no>"]
)
def test_endless_markup_gives_bounded_segments(piece):
    document = parsed(page := piece * 5000 + "</b>" * 5000)
    assert all(len(segment.paired) <= 400 for segment in document.segments)
    assert written([document], unchanged).count("<") == page.count("<")


PIECES = ["<b>", "</b>", "<a>", "</a>", "<p>", "<br>", "<img>", "<code>", "</code>", "<sub>", "un", "Deux", " ", "."]


@given(st.lists(st.sampled_from(PIECES), max_size=14).map("".join))
def test_no_tag_or_word_is_lost_or_repeated(page):
    def words(page):
        return re.sub("<.*?>", "", page.replace("<br>", " ")).split()

    document = parsed(page)
    same, moved = written([document], unchanged), written([document], backwards)
    assert (re.findall("<.*?>", same), words(same)) == (re.findall("<.*?>", page), words(page))
    assert sorted(moved.replace(" ", "")) == sorted(page.replace(" ", ""))


def test_a_button_has_its_label_translated_unless_the_form_sends_it():
    page = '<input type=submit value="un"><input type=submit name=do value="deux"><input value="trois">'
    assert parsed(page).segments == [Segment("un")]
