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
    with pytest.raises(InputError, match="line 1: this is not a valid gettext catalogue"):
        read(write(tmp_path / "c.po", 'msgid "a"\nnonsense here\n'))


def test_two_catalogues_are_joined_through_their_originals(tmp_path):
    french = write(tmp_path / "fr.po", PO)
    german = write(tmp_path / "de.po", PO.replace("fr_FR", "de").replace("un fichier", "eine Datei"))
    assert pairs(french, german, languages=("fr", "de"))[1] == ("un fichier", "eine Datei")
    with pytest.raises(InputError, match="swap the two"):
        read(german, french, languages=("fr", "de"))


def tmx(path, *units):
    variant = '<tuv xml:lang="{}"><seg>{}</seg></tuv>'
    body = "".join(f"<tu>{''.join(variant.format(*own) for own in unit.items())}</tu>" for unit in units)
    return write(path / "a.tmx", f"<tmx><body>{body}</body></tmx>")


@pytest.mark.parametrize(
    ("segment", "text"),
    [
        ('gar<ph type="softhyphen"/>den<ph>&lt;img/></ph>.', "garden."),
        ("one<ph>\\line</ph>two.<ph/>Three", "one two. Three"),
        ("sun &#xD83C;&#xDF1E; &#55356;&#57118;", "sun 🌞 🌞"),
    ],
)
def test_a_placeholder_parts_words_only_if_it_is_a_break(tmp_path, segment, text):
    assert pairs(tmx(tmp_path, {"fr": "a", "en": segment})) == [("a", text)]


def test_the_exact_code_wins_and_an_alias_is_named(tmp_path, caplog):
    path = tmx(tmp_path, {"sw": "a", "swc-CD": "b", "en": "c", "nb-NO": "d"}, {"sw": "e", "en": "f"})
    assert pairs(path, languages=("swc", "en")) == [("b", "c"), ("", "f")]
    assert pairs(path, languages=("sw", "swc")) == [("a", "b"), ("e", "")]
    assert not caplog.text
    assert pairs(path, languages=("no", "en"))[0] == ("d", "c")
    assert "has no no text; taking its nb-NO text" in caplog.text


def test_a_term_base_gives_each_source_term_the_preferred_target(tmp_path):
    def terms(code, **statuses):
        term = '<termSec><term>{}</term><termNote type="administrativeStatus">{}Term-admn-sts</termNote></termSec>'
        return f'<langSec xml:lang="{code}">{"".join(term.format(*own) for own in statuses.items())}</langSec>'

    concept = terms("fr", auto="admitted", voiture="admitted") + terms("en", cart="deprecated", a="", car="preferred")
    path = write(
        tmp_path / "a.tbx", f'<tbx xmlns="urn:iso:std:iso:30042:ed-2"><conceptEntry>{concept}</conceptEntry></tbx>'
    )
    assert pairs(path) == [("auto", "car"), ("voiture", "car")]


def test_a_catalogue_is_read_as_msgfmt_reads_it_without_what_is_not_language(tmp_path):
    entries = {
        "Sa&ve": "Enre_gistrer",
        "File": "Fichier(&F)",
        "R&D file_name": r"\303\251t\xC3\xA9",
        "translator-credits": "Quelqu'un",
    }
    text = 'msgid ""\nmsgstr "Language: fr\\nPlural-Forms: nplurals=4; plural=n<3 ? n : 3;\\n"\n#seen\n'
    text += "".join(f'msgid "{original}" msgstr "{own}"\n' for original, own in entries.items())
    text += 'msgid "one"\nmsgid_plural "many"\n' + "".join(f'msgstr[{form}] "forme {form}"\n' for form in range(4))
    assert pairs(write(tmp_path / "a.po", text)) == [
        *[("Enregistrer", "Save"), ("Fichier", "File"), ("été", "R&D file_name")],
        *[("forme 1", "one"), ("forme 3", "many")],
    ]
