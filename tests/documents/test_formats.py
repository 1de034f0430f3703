"""The table of formats, what it refuses, and the routes that share it."""

from pathlib import Path

import docx
import pytest

from pivotmt.documents.document import Format, Passage
from pivotmt.documents.formats import FORMATS
from pivotmt.documents.skeleton import Skeleton, Slot
from pivotmt.translator.segments import Segment
from tests.bulk.conftest import command, model_folder  # noqa: F401
from tests.corpus.samples import pairs, pdf, write

FRENCH, ENGLISH = "Vieux chat suit chien ici.", "Old cat follows dog here."


@pytest.fixture
def translate(command, model_folder, tmp_path, monkeypatch):  # noqa: F811
    monkeypatch.chdir(tmp_path)
    return lambda *arguments, **options: command("translate", model_folder, *arguments, **options)


@pytest.mark.parametrize(
    ("name", "text", "expected"),
    [
        ("a.html", "<p>Vieux <b>chat</b> suit\nchien ici.\n", "<p>Old <b>cat</b> follows dog here.\n"),
        ("a.MD", "# Vieux [chat](x) suit `chien` ici.\n", "# Old [cat](x) follows `chien` here.\n"),
        ("a.md", "", ""),
    ],
)
def test_one_document_is_translated_as_in_a_folder(translate, name, text, expected):
    path = write(Path("in", name), text.encode())
    translate(path, "-o", name)
    translate("in", "-o", "out")
    assert translate(path).out == Path(name).read_text() == Path("out", name).read_text() == expected


@pytest.mark.parametrize("name", ["test.fr", "x.pl", "x.ts", "x.txt", "x.tok.src", "README"])
def test_plain_lines_stay_line_for_line_under_any_name(translate, name):
    assert translate(write(Path(name), ["Vieux chat suit", "chien ici.", ""])).out == "Old cat follows\ndog here.\n\n"


def test_a_layout_makes_one_plain_file_a_document(translate):
    path = write(Path("a.txt"), ["- Vieux chat suit", "  chien ici."])
    assert translate(path, "--layout", "wrapped").out == "- Old cat follows\n  dog here.\n"


SYNTAXES = {
    "a.yml": FRENCH,
    "a.rst": FRENCH,
    "a.doc": FRENCH,
    "a.ts": '<?xml version="1.0"?>\n<TS>',
    "b.ts": "function chat() {\n  return 1\n}",
    "a.pl": 'use strict;\nprint "le chat";',
    "a.txt": "1\n00:00:01,000 --> 00:00:02,000\nchat",
    "b.txt": '{\n  "chat": "chien"\n}',
    "a.fr": '# chat\nmsgid "chat"',
    "01GEN.PTX": "\\id GEN\n\\c 1",
    "index": "<!DOCTYPE html>chat",
}


def test_an_unknown_syntax_is_refused_alone_and_in_a_folder_but_not_on_standard_input(translate):
    for name, text in SYNTAXES.items():
        path = write(Path("in", name), text)
        assert f"{path}: " in translate(path, "-o", "out.txt", status=2).err
    assert f"{len(SYNTAXES)} failed" in translate("in", "-o", "out", status=2).err
    assert not Path("out.txt").exists()
    assert translate(stdin=SYNTAXES["b.txt"]).out.count("\n") == 3


def test_a_translation_is_not_written_under_another_formats_name(translate):
    document = docx.Document()
    document.add_paragraph(FRENCH)
    document.save("a.docx")
    assert "ends in .docx" in translate("a.docx", "-o", "b.txt", status=2).err
    assert "plain lines" in translate("a.docx", "--nbest", "2", status=2).err
    translate("a.docx", "-o", "b.docx")
    assert docx.Document("b.docx").paragraphs[0].text == ENGLISH
    write(Path("a.pdf"), pdf([(700, FRENCH)]))
    assert "ends in .txt" in translate("a.pdf", "-o", "b.pdf", status=2).err
    assert translate("a.pdf").out == ENGLISH + "\n"


def test_a_new_format_serves_translating_and_training(translate, monkeypatch):
    def rows(source):
        return [line.split("=") for line in Path(source.path).read_text().splitlines()]

    def read(source):
        return [Skeleton([f"{key}=", Slot((), Segment(text)), "\n"]) for key, text in rows(source)]

    def passages(source):
        return [Passage(text, key, *translation) for key, text, *translation in rows(source)]

    monkeypatch.setitem(FORMATS, ".ini", Format((".ini",), read, passages))
    translate(write(Path("fr.ini"), ["chat=chien", f"b={FRENCH}"]), "-o", "en.ini")
    assert Path("en.ini").read_text() == f"chat=dog\nb={ENGLISH}\n"
    assert pairs("fr.ini", "en.ini") == [("chien", "dog"), (FRENCH, ENGLISH)]
    assert pairs(write(Path("both.ini"), "a=chat=cat")) == [("chat", "cat")]
