"""Web pages, PDFs, Word files, and folders."""

import gzip
from pathlib import Path

import docx
import pytest

from pivotmt.corpus import corpus_reader
from pivotmt.documents.formats import html
from pivotmt.errors import InputError
from pivotmt.text import files
from tests.corpus.samples import pairs, pdf, read, write

PAGE = """<html><head>{}<title>Été</title><style>p {{}}</style><script>a = "<p>";</script></head><body>
<nav><a>Accueil</a></nav><p>Il fait <b>tr</b>ès&nbsp;chaud
&amp; sec,<br>dit-il.<!-- no --><p hidden>Caché<ul><li>Un<li>Deux<br>Trois</ul></body></html>"""


def paragraphs(path, **options):
    return read(path, path, **options)[0].source


@pytest.mark.parametrize(
    ("declaration", "encoding"), [("", "utf-8"), ("", "utf-16"), ('<meta charset="iso-8859-1">', "cp1252")]
)
def test_a_page_gives_the_text_that_it_shows(tmp_path, declaration, encoding):
    path = write(tmp_path / "a.html", PAGE.format(declaration), encoding)
    assert paragraphs(path) == ["Été", "Il fait très chaud & sec, dit-il.", "Un", "Deux", "Trois"]


def test_markdown_gives_its_text_without_its_syntax(tmp_path):
    path = write(tmp_path / "a.md", ["# Été", "Il fait **très**", "[chaud](x).", "```", "code", "```"])
    assert paragraphs(path) == ["Été", "Il fait très chaud."]


def test_an_unknown_syntax_is_taken_for_lines_only_if_the_user_says_so(tmp_path):
    paths = write(tmp_path / "a.c", "chat"), write(tmp_path / "a.e", "cat")
    with pytest.raises(InputError, match="format not supported"):
        pairs(*paths)
    assert pairs(*paths, format="lines") == [("chat", "cat")]


def test_unclosed_tags_lose_no_text(tmp_path):
    assert len(paragraphs(write(tmp_path / "a.htm", "<div><font>Mot." * 3000))) == 3000


def test_a_pdf_loses_its_layout(tmp_path):
    head = (810, "Rapport annuel")
    first = [
        head,
        (700, "Le porte-parole a lu une décla-"),
        (688, "ration. Puis le porte-"),
        (676, "parole est"),
        (30, "1"),
    ]
    second = [head, (700, "parti."), (600, "Un autre sujet."), (30, "- 2 -")]
    assert paragraphs(write(tmp_path / "a.pdf", pdf(first, second))) == [
        "Le porte-parole a lu une déclaration. Puis le porte-parole est parti.",
        "Un autre sujet.",
    ]


def test_a_word_file_gives_paragraphs_and_cells(tmp_path):
    document = docx.Document()
    document.add_paragraph("Il fait ").add_run("chaud.").bold = True
    document.add_table(1, 2).cell(0, 1).text = "Été"
    document.save(tmp_path / "a.docx")
    assert paragraphs(tmp_path / "a.docx") == ["Il fait chaud.", "Été"]


@pytest.mark.parametrize(
    ("name", "contents", "message"),
    [
        ("a.pdf", pdf([]), "no readable text layer"),
        ("a.pdf", b"text", "not a PDF"),
        ("a.docx", b"text", "not a Word document"),
        ("a.doc", b"text", r"save it as \.docx"),
        ("a.html", b"", "is empty"),
        ("a.html", b"<p>\n\xe9t\xe9", "line 2.*--encoding"),
    ],
)
def test_an_unreadable_document_is_refused(tmp_path, name, contents, message):
    with pytest.raises(InputError, match=message):
        paragraphs(write(tmp_path / name, contents))


def test_a_document_past_the_limit_is_refused(tmp_path, monkeypatch):
    for module in (html, corpus_reader):
        monkeypatch.setattr(module, "LARGEST_DOCUMENT", 1000)
    for name in ("a.html.gz", "a.txt.gz"):
        with pytest.raises(InputError, match="the limit"):
            paragraphs(write(tmp_path / name, gzip.compress(b"word " * 1000)), format="documents")


def test_a_line_past_the_limit_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(files, "LONGEST_LINE", 1000)
    with pytest.raises(InputError, match="line 1: over 1,000 characters"):
        paragraphs(write(tmp_path / "a.txt", "word " * 1000))


@pytest.mark.parametrize(
    "names",
    [
        ("a.fr", "a.en"),
        ("Report 1.FR.txt", "report_1_en-GB.html"),
        ("fr/x/mise en page.txt", "en/x/mise en page.txt"),
        ("mise en page.fr.txt", "mise en page.en.txt"),
        ("fra_été.txt", "eng_e\u0301te\u0301.txt"),
    ],
)
def test_a_folder_pairs_documents_by_name(tmp_path, names, caplog):
    for name, text in zip([*names, "alone.fr.txt", "logo.fr.png", ".DS_Store"], "FEabc", strict=True):
        write(tmp_path / name, text)
    assert pairs(tmp_path) == [("F", "E")]
    assert "1 files without a translation" in caplog.text


def test_two_folders_and_files_with_both_languages(tmp_path):
    for name in ("one/1.txt", "one/2.fr.txt", "two/1.html", "two/2.en.txt"):
        write(tmp_path / name, Path(name).name)
    assert pairs(tmp_path / "one", tmp_path / "two") == [("1.txt", "1.html"), ("2.fr.txt", "2.en.txt")]
    with pytest.raises(InputError, match="holds no pair of documents"):
        read(tmp_path / "one")
    write(tmp_path / "one" / "terms.csv", "chat,cat\n")
    assert pairs(tmp_path / "one") == [("chat", "cat")]
    write(tmp_path / "two" / "1.txt", "again")
    with pytest.raises(InputError, match="cannot tell how"):
        read(tmp_path / "one", tmp_path / "two")


def test_a_folder_joins_tables_that_have_one_language_each(tmp_path):
    files = {"ui.fr": "open,Ouvrir", "ui.en": "open,Open", "terms.fr-en": "chat,cat", "terms.en-fr": "dog,chien"}
    for name, row in files.items():
        write(tmp_path / f"{name}.csv", row)
    assert sorted(pairs(tmp_path)) == [("Ouvrir", "Open"), ("chat", "cat"), ("chien", "dog")]
