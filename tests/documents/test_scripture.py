"""USFM, USX and Paratext folders."""

from pathlib import Path

import pytest

from pivotmt.errors import InputError
from pivotmt.translator.results import Translation
from pivotmt.translator.segments import Paired
from tests.bulk.conftest import command, model_folder  # noqa: F401
from tests.corpus.samples import pairs, write
from tests.documents.rewriting import backwards, capitals, read, unchanged, written

USFM = r"""\id MRK a test
\h Marc
\rem a remark
\c 1
\s1 Un titre
\r (Luc 3:1)
\p
\v 1 Le \nd chat\nd*\f + \fr 1:1 \ft Ou \fqa chien \ft dans \ref Luc 2|LUK 2\ref*\f* dort \x a \xo 1.1 \xt Ps 3\x*ici,
\q1 et le chien \tl Eli\tl*
\q2 \wj court vite.\wj*
\v 2 \va 3\va* [[Fin.]] \fig Un lac|src="lac.jpg" ref="1:2"\fig*
\tr \tc1 Juda \tc2 dix
"""
USX = """<?xml version="1.0"?>
<usx version="3.0"><book code="MRK" style="id">a test</book><chapter number="1" style="c"/>
<para style="s1">Un titre</para><!-- a remark -->
<para style="q1"><verse number="1" style="v"/>Le <char style="nd">chat</char> &amp; le<note caller="+" style="f">\
<char style="fr">1:1 </char><char style="ft">Une note</char></note></para>
<para style="q2">chien dort.<verse eid="MRK 1:1"/></para>
</usx>
"""
START = "\\id MRK\n\\c 1\n\\p\n\\v 1 "


@pytest.mark.parametrize(
    ("name", "book", "texts"),
    [
        (
            "a.usfm",
            USFM,
            "Marc|Un titre|Le chat dort ici, et le chien Eli court vite.|Ou|chien|dans Luc 2|[[Fin.]]|Un lac|Juda|dix",
        ),
        ("a.usx", USX, "Un titre|Le chat & le chien dort.|Une note"),
    ],
)
def test_whole_sentences_are_translated_and_all_else_stays(tmp_path, name, book, texts):
    blocks = read(tmp_path / name, book)
    assert "|".join(segment.text for segment in blocks[0].segments) == texts
    assert written(blocks, unchanged) == book


def test_lines_and_notes_keep_their_order_and_markers_follow_their_words(tmp_path):
    verse = "a \\add b\\add* c\\x - \\xt Ps 1\\x*\n\\q1 d e\\x - \\xt Ps 2\\x*\n\\q2 f g\n"
    dealt = "g f e\\x - \\xt Ps 1\\x*\n\\q1 d c\\x - \\xt Ps 2\\x*\n\\q2 \\add b\\add* a\n"
    assert written(read(tmp_path / "a.usfm", START + verse), backwards) == START + dealt


def test_a_bar_is_text_where_no_attribute_follows(tmp_path):
    assert written(read(tmp_path / "a.usfm", START + "\\wj a | b\\wj*")) == START + "\\wj A | B\\wj*\n"


def test_a_note_before_a_word_does_not_part_another_from_its_comma(tmp_path):
    def translate(segment):
        return Translation("x, y", 0.0, (), (), paired=(Paired(1, 1),))

    note = "\\x - \\xt Ps 1\\x*"
    assert written(read(tmp_path / "a.usfm", f"{START}a {note}b"), translate) == f"{START}x, {note}y\n"


@pytest.mark.parametrize(
    ("name", "book", "expected"),
    [
        ("a.sfm", START + '\\zaln-s |x-strong="G1"\\*\\w un|lemma="a"\\w*\\zaln-e\\* b\n', START + "\\w UN\\w* B\n"),
        (
            "a.usx",
            '<usx><para style="p"><char strong="G1" style="w">un</char> b</para></usx>\n',
            '<usx><para style="p"><char style="w">UN</char> B</para></usx>\n',
        ),
    ],
)
def test_what_describes_a_source_word_goes_with_it(tmp_path, name, book, expected):
    blocks = read(tmp_path / name, book)
    assert (written(blocks, unchanged), written(blocks, capitals)) == (book, expected)


@pytest.mark.parametrize("marker", ["\\fm \\f + \\ft note\\f*", "\\f + \\ft note", "\\rq Ps 1", "\\fig a"])
def test_an_aside_that_never_ends_costs_one_verse_and_is_named(tmp_path, caplog, marker):
    french = write(tmp_path / "fr.usfm", f"{START}Un{marker} long.\n\\v 2 \\add Deux.\n\\v 3 Trois.\n\\v 4 [-]\n")
    english = write(tmp_path / "en.usfm", f"{START}One.\n\\v 2 Two.\n\\v 3 Three.\n\\v 4 Four.\n")
    assert pairs(french, english) == [("", "One."), ("Deux.", "Two."), ("Trois.", "Three."), ("", "Four.")]
    assert f"{marker.split()[0]} in MRK 1:1" in caplog.text


def test_usx_pairs_with_usfm_by_verse(tmp_path):
    found = pairs(write(tmp_path / "a.usx", USX), write(tmp_path / "b.usfm", START + "The cat."))
    assert found == [("Le chat & le chien dort.", "The cat.")]


@pytest.mark.parametrize(
    ("name", "book", "cause"),
    [
        ("a.usx", USX[:-9], "line \\d: this is not well-formed"),
        ("a.usx", '<!DOCTYPE usx [<!ENTITY a SYSTEM "b.txt">]><usx>&a;</usx>', "never loaded"),
        ("a.usx", "<html/>", "not USX"),
        ("a.usfm", START + "\\+add a" * 200, "open at once"),
        ("a.usfm", "Le chat.", "not USFM"),
    ],
)
def test_damage_is_named(tmp_path, name, book, cause):
    with pytest.raises(InputError, match=cause):
        read(tmp_path / name, book)


@pytest.mark.parametrize(
    ("name", "book", "places"),
    [
        ("a.usfm", USFM, ["MRK", "MRK 1", *["MRK 1:1"] * 4, *["MRK 1:2"] * 4]),
        ("a.usx", USX, ["MRK 1", "MRK 1:1", "MRK 1:1"]),
    ],
)
def test_each_segment_has_its_verse(tmp_path, name, book, places):
    assert [place for block in read(tmp_path / name, book) for place in block.places] == places


def test_a_paratext_project_is_drafted_and_read(command, model_folder, tmp_path, monkeypatch):  # noqa: F811
    monkeypatch.chdir(tmp_path)
    settings = '<ScriptureText>{}<LanguageIsoCode>{}:::</LanguageIsoCode><Naming PostPart="A.ABC"/></ScriptureText>\n'
    write(Path("in/Settings.xml"), settings.format("<Guid>12</Guid>", "fr"))
    write(Path("in/41MRKA.ABC"), START + "Vieux chat suit chien ici.")
    for name in ("custom.vrs", "Notes_Ann.xml", "gather/41MRKA.SFM"):
        write(Path("in", name), "# chat\n")
    command("translate", model_folder, "in", "-o", "out")
    assert {path.name: path.read_text() for path in Path("out").glob("[!.]*")} == {
        "Settings.xml": settings.format("", "en"),
        "41MRKA.ABC": START + "Old cat follows dog here.\n",
        "custom.vrs": "# chat\n",
    }
    assert pairs("in", "out") == [("Vieux chat suit chien ici.", "Old cat follows dog here.")]
