"""Each format of documents and corpora: with seeded damage under caps on time and memory, and as editors save it."""

import io
import json
import pickle
import re
import zipfile

import openpyxl
import pytest

import pivotmt
from pivotmt import InputError
from pivotmt.documents.formats import format_of
from pivotmt.documents.sources import Source
from pivotmt.translator import journal
from pivotmt.translator.segments import check_segment
from tests.corpus.samples import pairs, write
from tests.documents import test_office as office
from tests.documents.rewriting import backwards, unchanged
from tests.documents.test_scripture import USFM, USX
from tests.documents.test_software import ANDROID, DONE, POT, XLIFF_1, XLIFF_2
from tests.documents.test_subtitles import SRT, VTT
from tests.faults.test_parsers import fuzz, mutated
from tests.faults.test_parsers import saved as saved

MESSAGES = {
    "@@locale": "fr",
    "a": "Voir {n, plural, =0 {rien} one {# <b>été</b>} other {# {g, select, m {chats} other {vies}}}}.\nFin &Oui",
    "@a": {"description": "une note"},
    "b": {"c_one": "un %s", "c_other": "des $t(x) {{n}}", "d": ["un 😀", 1, None]},
}
HTML = """<!doctype html><html lang="fr"><meta charset="utf-8"><title>Un été</title>
<nav><a href="/">Ici</a> <a href=x title='Un lien'>là</a></nav><!-- non -->
<p>Le <b>chat <i>noir</i></b> &amp; H<sub>2</sub>O<br>dort <code>x</code> <img alt="Un lac">.<script>a<b</script>
"""
MARKDOWN = """---
title: Un
---
# Un *été* [sec](x "Titre") {#a}

> - [x] Le **chat** `a` dort
>   dans $x$ la ![maison](y)[^1] <b>vide</b> \\* [ici].

| Un | Deux \\| trois |
| - | - |

[^1]: Une note <https://a.example>

[ici]: z
"""
TBX = """<martif><termEntry><langSet xml:lang="fr"><tig><term>l'<hi>été</hi></term></tig></langSet>
<langSet xml:lang="en"><tig><term>summer</term><termNote type="status">preferred</termNote></tig></langSet>
</termEntry></martif>
"""
TEXTS = {
    "a.usfm": USFM,
    "a.usx": USX,
    "a.srt": SRT,
    "a.vtt": VTT,
    "a.po": POT + DONE,
    "a.xlf": XLIFF_1,
    "a.xliff": XLIFF_2,
    "a.xml": ANDROID,
    "a.json": json.dumps(MESSAGES, indent=1),
    "a.arb": json.dumps(MESSAGES, indent=1, ensure_ascii=False),
    "a.html": HTML,
    "a.md": MARKDOWN,
    "a.txt": "Un été\n\n- Le chat dort dans la maison et\n  le chien court.\nUn\tDeux\n",
}
RUNS = f"{office.run('a ', '<w:b/>')}<w:hyperlink>{office.run('cat')}</w:hyperlink>{office.field('REF a', 'here')}"
SLIDE = '<p><pPr algn="l"/><r><rPr baseline="3"/><t>a </t></r><br/><r><t>cat</t></r></p><cNvPr descr="a dog"/>'
PARAGRAPH = '<p>a <span style-name="B">red</span><s c="2"/><note><p>my note</p></note> <a>cat</a><tab/>dog</p>'
ARCHIVES = {
    "a.docx": office.word(f"<w:p>{RUNS}<w:r>{office.BOX}</w:r></w:p>", styles="<w:rPrDefault/>"),
    "a.pptx": office.package(presentation="<a/>", slide=f'<sld xmlns="drawingml">{SLIDE}</sld>'),
    "a.odt": office.zipped({"content.xml": f'<d xmlns="{office.ODF}:text:1.0">{PARAGRAPH}</d>'}),
    "a.epub": office.zipped(office.BOOK),
}
TOKEN = re.compile(rb'<[^<>]*>|\\\+?\w+\*?|"[^"\n]{0,20}"|&\w+;|\w+|[^\w]')
ODD = [rb"\ud800", b"&#0;", b"&#xD800;", b"&#99999999;", b"<![CDATA[", b"<!--", "\uffff".encode(), b"undefined"]


def shuffled(data, chance):
    """Damage that tends to keep a file's syntax: whole tags, markers or words move, go, or repeat many times."""
    if chance.random() < 0.3:
        return mutated(data, chance)
    tokens = TOKEN.findall(data)
    for _ in range(chance.choice([1, 1, 2, 4])):
        start, other = (chance.randrange(len(tokens) + 1) for _ in range(2))
        size = chance.choice([0, 1, 1, 2, 3, 8])
        new = chance.choice([[], tokens[other : other + size + 1], tokens[other : other + 1], [chance.choice(ODD)]])
        tokens[start : start + size] = new * (300 if chance.random() < 0.02 else 1)
    return b"".join(tokens)


def with_a_member_shuffled(data, chance):
    if chance.random() < 0.1:
        return mutated(data, chance)
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    (name,) = chance.choices(list(members), list(map(len, members.values())))
    return office.zipped(members | {name: shuffled(members[name], chance)})


def rewritten(path, translate, language="en", **options):
    """A file's segments and its translation, by way of a pickle as in the server."""
    blocks = pickle.loads(pickle.dumps(list(format_of(str(path)).read(Source(str(path), **options)))))
    segments = [segment for block in blocks for segment in block.segments]
    return segments, b"".join(block.written(map(translate, block.segments), language) for block in blocks)


@pytest.mark.parametrize("name", [*TEXTS, *ARCHIVES])
def test_a_damaged_document_is_refused_or_comes_back_readable(tmp_path, name, effort):
    path, output = tmp_path / name, tmp_path / f"translated-{name}"
    write(path, (TEXTS | ARCHIVES)[name])

    def check():
        format_of(str(path)).passages(Source(str(path)))
        segments, translation = rewritten(path, backwards)
        for segment in segments:
            check_segment(segment, 1)
        output.write_bytes(translation)
        try:
            rewritten(output, unchanged)
        except InputError as error:
            raise AssertionError(translation[:2000]) from error
        rewritten(path, unchanged, earlier=str(output))

    fuzz(path, check, 30 * effort, with_a_member_shuffled if name in ARCHIVES else shuffled)


@pytest.mark.parametrize(
    ("name", "contents", "message"),
    [
        ("a.json", json.dumps(["{n,plural,one{a}other{" * 14 + "a" + "}}" * 14]), "inside 5 other choices"),
        ("a.docx", office.word(f"<w:p>{office.run('a')}<w:r>" * 80 + "</w:r></w:p>" * 80), "a.docx.*too deeply"),
        ("a.docx", office.word("<w:p/>", styles="<![CDATA[\n"), "a.docx: it is damaged.*again"),
        ("a.xml", "<!--" * 20_000, "a.xml.*not well-formed"),
    ],
    ids=["choices", "boxes", "styles", "comments"],
)
def test_what_could_not_be_written_is_refused_as_it_is_read(tmp_path, name, contents, message):
    with pytest.raises(InputError, match=message):
        office.read(tmp_path / name, contents)


def workbook():
    book, contents = openpyxl.Workbook(), io.BytesIO()
    book.active.append(["fr", "en"])
    for row, (value, code, _) in enumerate(office.SHOWN, 2):
        book.active.cell(row, 1, "été")
        book.active.cell(row, 2, value).number_format = code
    book.save(contents)
    with zipfile.ZipFile(contents) as archive:
        return office.zipped({name: archive.read(name) for name in archive.namelist() if "theme" not in name})


@pytest.mark.parametrize("name", ["a.tbx", "a.xlf", "a.csv", "a.xlsx"])
def test_a_damaged_corpus_is_refused_or_gives_text(tmp_path, name, effort):
    texts = {"a.tbx": TBX, "a.xlf": XLIFF_1, "a.csv": 'fr;en\n"un ""été""";summer\nchat;"cat;\ntom"\n'}
    write(path := tmp_path / name, texts.get(name) or workbook())

    def check():
        for source, target in pairs(path):
            assert "\n" not in (source + target).encode().decode()

    fuzz(path, check, 20 * effort, shuffled if name in texts else with_a_member_shuffled)


def test_a_damaged_journal_keeps_its_whole_lines(saved, tmp_path, effort):
    model = taught = pivotmt.load(saved, "cpu")
    for change in (["deux", "trois"], ["two", "three"]), (["deux"], None, True), (["un"], ["one"]):
        taught, _ = journal.recorded(taught, tmp_path, journal.Change(*change))
    path = tmp_path / journal.JOURNAL
    last = b"\n" + path.read_bytes().splitlines(keepends=True)[-1]

    def check():
        found = journal.caught_up(model, tmp_path).learned_pairs
        assert ("un", "one", True) in found or not path.read_bytes().endswith(last)
        assert all(isinstance(side, str) and side.strip() for pair in found for side in pair[:2])

    fuzz(path, check, 15 * effort, shuffled, is_ever_refused=False)


@pytest.mark.parametrize("name", TEXTS)
def test_a_document_reads_alike_however_it_was_saved(tmp_path, name):
    text, path = TEXTS[name], tmp_path / name

    def read(text, saved_as, **options):
        write(path, text, saved_as)
        return rewritten(path, unchanged, **options)[0], format_of(name).passages(Source(str(path), **options))

    expected = read(text, "utf-8")
    for marked in "utf-8-sig", "utf-16", "utf-32":
        assert read(text, marked) == read(text, marked, encoding="cp1252") == expected
    for other in text.replace("\n", "\r\n"), text.replace("\n", "\r"), text.rstrip():
        assert read(other, "utf-8") == expected


@pytest.mark.parametrize("label", ["utf-7", "unicode_escape", "undefined", "hex", "idna", "utf-16le"])
def test_a_declared_encoding_that_the_file_cannot_be_in_is_ignored(tmp_path, label):
    write(path := tmp_path / "a.html", rf'<meta charset="{label}"><p>été +2AA- \ud800')
    assert [segment.text for segment in rewritten(path, unchanged)[0]] == [r"été +2AA- \ud800"]
