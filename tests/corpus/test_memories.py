"""TMX files and gettext catalogues."""

import polib
import pytest

from pivotmt.errors import InputError
from tests.corpus.samples import pairs, read, write

TMX = """<?xml version="1.0" encoding="UTF-8"?>
<!DOCTYPE tmx SYSTEM "tmx14.dtd">
<tmx version="1.4"><header/><body>
<tu><tuv xml:lang="EN-GB"><note>no</note><seg>A <bpt i="1">&lt;b></bpt>hot<ept i="1">&lt;/b></ept> &amp;
 <hi>dry</hi><ph>&lt;br/></ph>summer</seg></tuv><tuv lang="fr"><seg>Un été&#x1E;sec</seg></tuv></tu>
<tu><tuv xml:lang="fr"><seg>Seul</seg></tuv><tuv xml:lang="de"><seg>Allein</seg></tuv></tu>
</body></tmx>"""
PO = r"""msgid ""
msgstr "Language: fr_FR\n"
"Content-Type: text/plain; charset=UTF-8\n"

msgctxt "season"
msgid "The \"summer\""
msgstr "L'"
"été\n"

msgid "a file"
msgid_plural "%d files"
msgstr[0] "un fichier"
msgstr[1] "%d fichiers"

#, fuzzy
msgid "Open"
msgstr "Fermer"

#~ msgid "Old"
#~ msgstr "Vieux"
"""
MESSAGES = [("L'été", 'The "summer"'), ("un fichier", "a file"), ("%d fichiers", "%d files")]


@pytest.mark.parametrize(
    ("declared", "encoding"),
    [("UTF-8", "utf-8"), ("UTF-8", "utf-8-sig"), ("UTF-16", "utf-16"), ("UTF-16", "utf-8"), ("windows-1252", "cp1252")],
)
def test_tmx_gives_text_without_formatting_codes(tmp_path, declared, encoding):
    path = write(tmp_path / "a.tmx", TMX.replace("UTF-8", declared), encoding)
    assert pairs(path) == [("Un été sec", "A hot & dry summer"), ("Seul", "")]


def test_tmx_tells_variants_of_a_language_apart(tmp_path):
    path = write(tmp_path / "a.tmx", TMX.replace("EN-GB", "pt-BR").replace('"fr"', '"pt-PT"'))
    assert pairs(path, languages=("pt_BR", "pt"))[0] == ("A hot & dry summer", "Un été sec")
    with pytest.raises(InputError, match="has no fr or en text; its languages are de, pt-BR, pt-PT"):
        read(path)


def test_tmx_loads_no_outside_entity(tmp_path):
    write(tmp_path / "other.txt", "outside")
    write(tmp_path / "other.dtd", '<!ENTITY word "outside">')
    for definition in (
        f'[<!ENTITY word SYSTEM "{(tmp_path / "other.txt").as_uri()}">]',
        f'SYSTEM "{(tmp_path / "other.dtd").as_uri()}"',
    ):
        text = TMX.replace('SYSTEM "tmx14.dtd"', definition).replace("Seul", "&word;")
        with pytest.raises(InputError, match="outside entity"):
            read(write(tmp_path / "a.tmx", text))
    text = TMX.replace('SYSTEM "tmx14.dtd"', '[<!ENTITY word "dedans">]').replace("Seul", "&word;")
    assert pairs(write(tmp_path / "a.tmx", text))[1] == ("dedans", "")


@pytest.mark.parametrize(
    ("contents", "message"),
    [
        (TMX.replace("Seul", "R & D"), "line 6: this is not well-formed"),
        (TMX.removesuffix("</body></tmx>"), "not well-formed"),
        (TMX.encode("cp1252"), "line 5: this is not utf-8 text, though the file declares it"),
        ("<tmx/>", "no translation units"),
    ],
)
def test_a_damaged_tmx_is_refused(tmp_path, contents, message):
    with pytest.raises(InputError, match=message):
        read(write(tmp_path / "a.tmx", contents))


def test_a_catalogue_gives_its_finished_translations(tmp_path):
    path = write(tmp_path / "a.po", "\ufeff" + PO.replace("\n", "\r\n").replace("un fichier", "un\u2028fichier"))
    assert pairs(path) == [*MESSAGES, ("", "Open")]
    assert pairs(path, languages=("en", "fr"))[0] == MESSAGES[0][::-1]
    assert pairs(write(tmp_path / "b.po", PO.replace("UTF-8", "ISO-8859-1"), "latin-1"))[:3] == MESSAGES
    assert sorted(pairs(write(tmp_path / "a.mo", polib.pofile(PO).to_binary()))) == sorted(MESSAGES)
    with pytest.raises(InputError, match="translates into fr_FR, not de or en"):
        read(path, languages=("de", "en"))
    with pytest.raises(InputError, match=r"not a valid gettext catalogue.*line 2"):
        read(write(tmp_path / "c.po", 'msgid "a"\nnonsense here\n'))


def test_two_catalogues_are_joined_through_their_originals(tmp_path):
    french = write(tmp_path / "fr.po", PO)
    german = write(tmp_path / "de.po", PO.replace("fr_FR", "de").replace("un fichier", "eine Datei"))
    assert pairs(french, german, languages=("fr", "de"))[1] == ("un fichier", "eine Datei")
    with pytest.raises(InputError, match="swap the two"):
        read(german, french, languages=("fr", "de"))
