"""Files that once gave a wrong result, or took time or memory out of proportion."""

import io

import docx
import pytest
from docx.oxml import parse_xml
from docx.oxml.ns import nsdecls

from pivotmt.documents.formats.pdf import _unwrapped, read_pdf
from pivotmt.documents.formats.word import FORMAT as WORD
from pivotmt.documents.sources import Source
from pivotmt.errors import InputError
from tests.corpus.samples import pairs, pdf, write


def run(text, style=""):
    return f"<w:r><w:rPr>{style}</w:rPr><w:t>{text}</w:t></w:r>"


@pytest.mark.parametrize(
    ("runs", "text"),
    [
        (run("a") + run("b", "<w:vanish/>") + run("c", '<w:vanish w:val="0"/>'), "ac"),
        (f"<w:r><w:ruby><w:rt>{run('かん')}</w:rt><w:rubyBase>{run('漢')}</w:rubyBase></w:ruby></w:r>", "漢"),
        ('<w:r><w:t>a</w:t><w:br w:type="page"/><w:t>b</w:t></w:r>', "a b"),
    ],
    ids=["hidden", "ruby", "page break"],
)
def test_words_text_is_what_a_reader_sees(tmp_path, runs, text):
    document, saved = docx.Document(), io.BytesIO()
    document.element.body.insert(0, parse_xml(f"<w:p {nsdecls('w')}>{runs}</w:p>"))
    document.save(saved)
    assert [each.text for each in WORD.passages(Source(write(tmp_path / "a.docx", saved.getvalue())))] == [text]


def test_a_sideways_stamp_is_left_out(tmp_path):
    page = [(700, "Il pleut.) Tj 0 1 -1 0 20 300 Tm (Draft copy")]
    assert read_pdf(write(tmp_path / "a.pdf", pdf(page))) == ["Il pleut."]


def test_a_crowded_page_is_read_from_top_to_bottom(tmp_path):
    lines = [f"Item {number}." for number in range(900)]
    contents = pdf([(25_000 - 25 * place, line) for place, line in enumerate(lines)]).replace(b"595 842", b"595 28000")
    assert read_pdf(write(tmp_path / "a.pdf", contents))[:880] == lines[:880]


def test_a_line_end_is_no_space_in_a_script_without_them():
    assert _unwrapped("我们今\n天去，\n学校 to\nschool", set()) == "我们今天去，学校 to school"


def test_one_enormous_row_is_refused_by_its_number(tmp_path):
    with pytest.raises(InputError, match="row 2001: 9,000 cells"):
        pairs(write(tmp_path / "a.csv", ["un,one"] * 2000 + [",".join("a" * 9000)]))


def test_term_and_translation_are_headings(tmp_path):
    assert pairs(write(tmp_path / "a.csv", ["Translation,Term", "cat,chat"])) == [("chat", "cat")]
