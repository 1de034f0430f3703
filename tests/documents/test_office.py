"""Word, PowerPoint, OpenDocument and EPUB files, written back; and workbooks, read as they show."""

import datetime
import io
import pickle
import re
import zipfile

import openpyxl
import pytest

from pivotmt.corpus.formats.sheets import read_sheets
from pivotmt.documents import archives
from pivotmt.errors import InputError
from tests.documents.rewriting import backwards, capitals, read

W = "http://schemas.openxmlformats.org/wordprocessingml/2006/main"
ODF = "urn:oasis:names:tc:opendocument:xmlns"


def zipped(members):
    contents = io.BytesIO()
    with zipfile.ZipFile(contents, "w") as archive:
        for name, text in members.items():
            archive.writestr(name, text, zipfile.ZIP_STORED if name == "mimetype" else zipfile.ZIP_DEFLATED)
    return contents.getvalue()


def package(**parts):
    types = "".join(f'<Override PartName="/{kind}.xml" ContentType="a.{kind}+xml"/>' for kind in parts)
    members = {f"{kind}.xml": text for kind, text in parts.items()}
    return zipped({"[Content_Types].xml": f"<Types>{types}</Types>", "picture.png": b"\x89PNG", **members})


def word(body, namespace=W, prolog="", **others):
    parts = {"document": body, **others}
    return package(**{kind: f'{prolog}<w:{kind} xmlns:w="{namespace}">{own}</w:{kind}>' for kind, own in parts.items()})


def run(text, style=""):
    return f"<w:r>{style and f'<w:rPr>{style}</w:rPr>'}<w:t>{text}</w:t></w:r>"


def field(code, shown):
    begin, separate, end = (f'<w:r><w:fldChar w:fldCharType="{kind}"/></w:r>' for kind in ("begin", "separate", "end"))
    return f"{begin}<w:r><w:instrText>{code}</w:instrText></w:r>{separate}{run(shown)}{end}"


def translated(path, contents, translate=capitals, language="en"):
    """The segments' texts, and the translation's members."""
    (document,) = pickle.loads(pickle.dumps(read(path, contents)))
    archive = zipfile.ZipFile(io.BytesIO(document.written(map(translate, document.segments), language)))
    assert archive.namelist() == zipfile.ZipFile(path).namelist()
    members = {name: archive.read(name).decode("latin-1") for name in archive.namelist()}
    return [each.text for each in document.segments], {
        name: text.replace(' xml:space="preserve"', "") for name, text in members.items()
    }


@pytest.mark.parametrize("namespace", [W, "http://purl.oclc.org/ooxml/wordprocessingml/main"])
def test_a_sentence_is_whole_and_its_formatting_follows_its_words(tmp_path, namespace):
    runs = [run("a sm"), "<w:proofErr/>", run("all ", "<w:noProof/>"), run("r", "<w:b/>"), run("ed", "<w:b/>")]
    body = f"<w:p>{''.join(runs)}{run(' ')}<w:hyperlink>{run('cat')}</w:hyperlink></w:p>"
    texts, members = translated(tmp_path / "a.docx", word(body, namespace), backwards)
    assert texts == ["a small red cat"]
    expected = f"<w:p><w:hyperlink>{run('cat')}</w:hyperlink>{run(' ')}{run('red', '<w:b/>')}{run(' small a')}</w:p>"
    assert expected in members["document.xml"]
    assert members["picture.png"] == "\x89PNG"


BOX = f"<w:txbxContent><w:p>{run('box')}</w:p></w:txbxContent>"


@pytest.mark.parametrize(
    ("runs", "texts", "shown"),
    [
        (run("see page ") + field("PAGE", "iv") + run(" now"), ["see page iv now"], "SEE PAGE PAGEiv NOW"),
        (run("see ") + field("REF a", "this") + run(" now"), ["see this now"], "SEE REF aTHIS NOW"),
        (f"{run('a ')}<w:del><w:r><w:delText>old</w:delText></w:r></w:del>{run('cat')}", ["a cat"], "A oldCAT"),
        (f"{run('a ')}<w:ins>{run('new')}</w:ins>{run(' cat')}", ["a new cat"], "A NEW CAT"),
        (f"{run('a ')}<w:r><w:sym/></w:r><w:r><w:sym/></w:r>{run(' cat')}", ["a cat"], "A  CAT"),
        (f"{run('one')}<w:r><w:tab/></w:r>{run('two')}", ["one", "two"], "ONETWO"),
        (f"{run('one')}<w:r><w:br/></w:r>{run('two')}", ["one two"], "ONETWO"),
        (run("cat") + run("1", '<w:vertAlign w:val="superscript"/>'), ["cat"], "CAT1"),
        (f"<w:r><w:Choice>{BOX}</w:Choice><w:Fallback>{BOX}</w:Fallback></w:r>", ["box"], "BOXBOX"),
        ('<w:r><w:drawing><w:docPr descr="a cat" title="cat.png"/></w:drawing></w:r>', ["a cat"], ""),
    ],
)
def test_what_stands_in_a_word_paragraph(tmp_path, runs, texts, shown):
    found, members = translated(tmp_path / "a.docx", word(f"<w:p>{runs}</w:p>"))
    assert (found, re.sub("<[^>]*>|\n", "", members["document.xml"])) == (texts, shown)


def test_word_files_get_the_targets_language_and_direction(tmp_path):
    text = run("אב", '<w:b/><w:lang w:val="fr"/>')
    contents = word(f"<w:p><w:pPr><w:keepNext/><w:jc/></w:pPr>{text}</w:p>", header=f"<w:p>{run('top')}</w:p>")
    _, members = translated(tmp_path / "a.docx", contents, language="he")
    assert (
        '<w:keepNext/><w:bidi/><w:jc/></w:pPr><w:r><w:rPr><w:b/><w:bCs/><w:rtl/><w:lang w:val="he"'
        in members["document.xml"]
    )
    assert run("TOP") in members["header.xml"]
    _, members = translated(tmp_path / "a.docx", word(f"<w:p><w:pPr><w:bidi/></w:pPr>{run('a', '<w:rtl/>')}</w:p>"))
    assert not re.search("bidi|rtl", members["document.xml"])


def test_a_figure_by_itself_is_translated_for_its_separators(tmp_path):
    figures, others = ["3,125 %", "38 723", "$1,250.75"], ["12", "1.2", "2.10.1.", "1,1-2,5"]
    body = "".join(f"<w:p>{run(text)}</w:p>" for text in figures + others)
    assert translated(tmp_path / "a.docx", word(body))[0] == figures


def test_a_slide(tmp_path):
    runs = '<r><rPr lang="fr"/><t>a </t></r><r><rPr b="1"/><t>c</t></r><r><rPr b="1" err="1"/><t>at</t></r>'
    slide = f'<sld xmlns="http://schemas.openxmlformats.org/drawingml/2006/main"><p><pPr algn="l"/>{runs}</p></sld>'
    texts, members = translated(tmp_path / "a.pptx", package(presentation="<a/>", slide=slide), backwards, "ar")
    assert texts == ["a cat"]
    expected = '<pPr algn="r" rtl="1"/><r><rPr b="1" lang="ar"/><t>cat</t></r><r><rPr lang="ar"/><t> a</t></r>'
    assert expected in members["slide.xml"]


def test_an_open_document(tmp_path):
    spaces = f'xmlns="{ODF}:text:1.0" xmlns:s="{ODF}:style:1.0" xmlns:fo="{ODF}:xsl-fo-compatible:1.0"'
    note = "<note><note-citation>1</note-citation><p>my note</p></note>"
    content = f'<d {spaces}><p>a <span style-name="B">r</span><span style-name="B">ed</span>{note} cat</p></d>'
    bold = '<s:text-properties fo:font-weight="bold"/>'
    styles = f'<d {spaces}><s:default-style s:family="paragraph">{bold}</s:default-style></d>'
    contents = zipped({"content.xml": content, "styles.xml": styles})
    texts, members = translated(tmp_path / "a.odt", contents, backwards, "ar")
    assert texts == ["a red cat", "my note"]
    assert f'cat <span style-name="B">red</span>{note.replace("my note", "note my")} a' in members["content.xml"]
    assert re.search('writing-mode="rl-tb" fo:text-align="end".*fo:language="ar"', members["styles.xml"])
    assert 's:font-weight-complex="bold"' in members["styles.xml"]


BOOK = {
    "mimetype": "application/epub+zip",
    "META-INF/container.xml": '<c><rootfile full-path="b/p.opf" media-type="application/oebps-package+xml"/></c>',
    "b/p.opf": '<package version="3.0"><title>cats</title><language>fr</language>'
    '<item id="a" href="a%20b.xhtml" media-type="application/xhtml+xml"/><spine><itemref idref="a"/></spine></package>',
    "b/a b.xhtml": '<html lang="fr"><body><p>a <b>cat</b></p></body></html>',
}


def test_a_book(tmp_path):
    _, members = translated(tmp_path / "a.epub", zipped(BOOK), language="ar")
    assert members["b/a b.xhtml"] == '<html dir="rtl" lang="ar"><body><p>A <b>CAT</b></p></body></html>'
    assert re.search('CATS</title><language>ar<.*direction="rtl"', members["b/p.opf"])


@pytest.mark.parametrize(
    ("name", "contents", "message"),
    [
        ("a.docx", word("<w:p/>")[:-30], "damaged"),
        ("a.docx", word("<w:p>"), "damaged"),
        ("a.pptx", word("<w:p/>"), "not a PowerPoint"),
        ("a.docx", word(run("&x;"), prolog='<!DOCTYPE d [<!ENTITY x SYSTEM "other.txt">]>'), "declares entities"),
        ("a.docx", word("<w:p/>" * 2000), "over 1,000 tags"),
        ("a.epub", zipped(BOOK | {"META-INF/encryption.xml": '<CipherReference URI="b/a%20b.xhtml"/>'}), "encrypted"),
    ],
    ids=["cut", "ill-formed", "other kind", "entity", "huge", "locked"],
)
def test_a_bad_file_is_refused_by_name(tmp_path, monkeypatch, name, contents, message):
    monkeypatch.setattr(archives, "MOST_TAGS", 1000)
    with pytest.raises(InputError, match=f"{name}.*{message}"):
        read(tmp_path / name, contents)


SHOWN = [
    (0.1, "0%", "10%"),
    (0.1 + 0.2, "General", "0.3"),
    (-1234.5, '#,##0.00 "€";(#,##0.00)', "(1,234.50)"),
    (2.5, "[$$-409]0", "$3"),
    (7, "000", "007"),
    (5551234, "000-0000", "555-1234"),
    (1.5, "# ?/?", "1 1/2"),
    (True, "General", "TRUE"),
    (datetime.datetime(2024, 5, 1), "d mmm", "1 May"),
    (datetime.datetime(2024, 5, 1), "[$-40C]d mmmm yyyy", "1 mai 2024"),
    (datetime.time(14, 5), "h:mm AM/PM", "2:05 PM"),
    (datetime.timedelta(hours=30), "[h]:mm", "30:00"),
]


@pytest.mark.parametrize("is_strict", [False, True])
def test_a_workbook_reads_as_it_shows(tmp_path, is_strict):
    book, path = openpyxl.Workbook(), tmp_path / "a.xlsx"
    for row, (value, code, _) in enumerate(SHOWN, 1):
        book.active.cell(row, 1, value).number_format = code
    book.save(path)
    if is_strict:
        usual = rb"schemas.openxmlformats.org/(spreadsheetml|officeDocument)/2006"
        with zipfile.ZipFile(path) as old:
            members = {name: re.sub(usual, rb"purl.oclc.org/ooxml/\1", old.read(name)) for name in old.namelist()}
        path.write_bytes(zipped(members))
    (rows,) = read_sheets(str(path), "utf-8").values()
    assert [cells for _, cells in rows] == [[text] for *_, text in SHOWN]
