"""Software's messages: gettext, XLIFF, Android's strings, JSON and ARB."""

import json
import pickle
from pathlib import Path

import polib
import pytest

from pivotmt.api import read_corpora
from pivotmt.errors import InputError
from tests.corpus.samples import pairs, write
from tests.documents.rewriting import backwards, capitals, read, saying, unchanged, written
from tests.documents.test_formats import command, model_folder, translate  # noqa: F401

REVIEW = "<!-- Machine translation: needs review -->"
POT = r"""# A title
#, fuzzy
msgid ""
msgstr ""
"Language: \n"
"Content-Type: text/plain; charset=CHARSET\n"
"Plural-Forms: nplurals=INTEGER; plural=EXPRESSION;\n"

#: a.c:1
#, no-wrap
msgctxt "menu"
msgid "  say \"it\":\tnow\n"
msgstr ""

msgid "a cat"
msgid_plural "%d cats"
msgstr[0] ""
msgstr[1] ""

msgid "translator-credits"
msgstr ""

#~ msgid "old"
#~ msgstr "alt"
"""
DONE = '\n#checked\nmsgid "dog"\nmsgstr    "H" "und"\n'
XLIFF_1 = """<?xml version='1.0' encoding='UTF-8'?>
<xliff version="1.2"><file source-language='fr' target-language="en"><body>
  <trans-unit id="1">
    <source>un <g id="1">gros</g> <x id="2"/> &amp; <bpt id="3">[</bpt>chat<ept id="3">]</ept></source>
  </trans-unit>
  <trans-unit id="2"><source>chat<x id="1" ctype="lb"/>noir</source><target>black cat</target></trans-unit>
  <trans-unit id="3"><source>le chien</source><target state="new">le chien</target></trans-unit>
  <trans-unit id="4"><source>la vache</source><target/></trans-unit>
  <group translate="no"><trans-unit id="5"><source>le nom</source></trans-unit></group>
</body></file></xliff>
"""
XLIFF_2 = """<x:xliff xmlns:x="urn:oasis:names:tc:xliff:document:2.0" version="2.0" srcLang="fr"><x:file id="f">
<x:unit id="1"><x:segment><x:source>un <x:pc id="1">chat</x:pc></x:source></x:segment></x:unit></x:file></x:xliff>
"""
ANDROID = r"""<resources xmlns:xliff="urn:oasis:names:tc:xliff:document:1.2">
  <string name="a">"it's " <b>\"big\"</b>\nnow <xliff:g id="n">ab</xliff:g></string>
  <string name="b" translatable="false">name</string>
  <string-array name="c"><item>@string/a</item><item><![CDATA[a & b]]></item></string-array>
  <plurals name="d">
    <item quantity="one">a cat</item>
    <item quantity="other">%d cats</item>
  </plurals>
</resources>
"""


def test_a_template_becomes_a_catalogue_of_drafts(tmp_path):
    blocks = pickle.loads(pickle.dumps(read(tmp_path / "a.pot", POT + DONE)))
    text = written(blocks, language="de-AT")
    catalogue = polib.pofile(text.replace("#checked", "").replace('"H" "', '"H'))
    assert (catalogue.metadata["Language"], catalogue.metadata_is_fuzzy) == ("de_AT", [])
    assert (catalogue[0].msgstr, catalogue[0].flags) == ('  SAY "IT":\tNOW\n', ["fuzzy", "no-wrap"])
    assert (catalogue[1].msgstr_plural, catalogue[1].fuzzy) == ({0: "A CAT", 1: "%D CATS"}, True)
    assert text.endswith(POT[POT.index('\nmsgid "translator') :] + DONE)
    assert written(read(tmp_path / "a.po", text), backwards, "de_AT") == text


@pytest.mark.parametrize(
    ("language", "forms"), [("ja", "n"), ("ru", "nnn"), ("ar", "n1nnnn"), ("cs", "1nn"), ("xyz", "1n")]
)
def test_every_plural_form_is_filled_and_keeps_its_count(tmp_path, language, forms):
    catalogue = polib.pofile(written(read(tmp_path / "a.pot", POT), unchanged, language))
    assert list(catalogue[1].msgstr_plural.values()) == [{"1": "a cat", "n": "%d cats"}[form] for form in forms]
    assert catalogue.metadata["Plural-Forms"].startswith(f"nplurals={len(forms)};")


def test_a_catalogue_in_another_encoding_comes_back_in_utf_8(tmp_path):
    source = POT.replace("CHARSET", "ISO-8859-1") + 'msgid "café"\nmsgstr "\\351t\\xE9"\n'
    catalogue = polib.pofile(written(read(tmp_path / "a.po", source.replace("\n", "\r").encode("latin-1"))))
    assert (catalogue.encoding, catalogue.find("café").msgstr) == ("UTF-8", "été")


def test_a_wrapped_sentence_is_translated_whole_and_keeps_its_line_ends(tmp_path):
    blocks = read(tmp_path / "a.json", json.dumps(["one\ntwo three\n\nFour.  Five "]))
    assert [segment.text for segment in blocks[0].segments] == ["one two three", "Four.", "Five"]
    assert json.loads(written(blocks, backwards)) == ["three two\none\n\n. Four  Five "]


def test_xliff_gets_targets_only_where_it_lacks_them(tmp_path):
    target = '<target state="needs-review-translation" state-qualifier="mt-suggestion">'
    first = '<bpt id="3">[</bpt>chat<ept id="3">]</ept> &amp; <x id="2"/> <g id="1">gros</g> un'
    expected = XLIFF_1.replace("</source>\n", f"</source>\n    {target}{first}</target>\n")
    expected = expected.replace('<target state="new">le chien', target + "chien le")
    assert written(read(tmp_path / "a.xlf", XLIFF_1), backwards) == expected.replace(
        "<target/>", target + "vache la</target>"
    )
    assert pairs(write(tmp_path / "b.xml", expected))[1:3] == [("chat noir", "black cat"), ("le chien", "")]


def test_xliff_2_names_its_target_and_the_need_for_review(tmp_path):
    text = written(read(tmp_path / "a.xliff", XLIFF_2), language="pt_BR")
    assert 'srcLang="fr" trgLang="pt-BR">' in text
    assert '<x:segment state="translated" subState="pivotmt:needs-review">' in text
    assert '</x:source><x:target>UN <x:pc id="1">CHAT</x:pc></x:target></x:segment>' in text
    english = write(tmp_path / "en.xlf", XLIFF_2.replace('"fr"', '"en"').replace("un ", "a ").replace("chat", "cat"))
    assert pairs(tmp_path / "a.xliff", english) == [("un chat", "a cat")]


def test_spaces_stay_beside_codes_that_have_no_partner(tmp_path):
    source = '<source>a <bx id="1"/><x id="2"/> b <bx id="3"/> c</source>'
    unit = f'<xliff version="2.0"><file><unit><segment>{source}</segment></unit></file></xliff>'
    assert source.replace("source", "target") in written(read(tmp_path / "a.xlf", unit), unchanged)


def test_androids_strings_keep_their_escapes_and_get_the_targets_plurals(tmp_path):
    text = written(read(tmp_path / "strings.xml", ANDROID), language="cs")
    assert r"""IT\'S \u0020<b>\"BIG\"</b>\nNOW <xliff:g id="n">ab</xliff:g><""" in text
    assert '"false">name<' in text
    assert "<item>@string/a</item><item><![CDATA[A & B]]></item>" in text
    items = [
        '    <item quantity="one">A CAT',
        *(f'    <item quantity="{key}">%D CATS' for key in ("few", "many", "other")),
    ]
    assert "</item>\n".join(items) in text
    found = pairs(tmp_path / "strings.xml", write(tmp_path / "cs.xml", text.replace(REVIEW, "")))
    assert {("a & b", "A & B"), ("a cat", "A CAT"), ("%d cats", "%D CATS")} < set(found)


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ('{ "a":["b", 1.0, {"c" : "d\\"é"}], "e": null}', '{ "a":["B", 1.0, {"c" : "D\\"É"}], "e": null}'),
        ('{"@@locale": "en", "a": "b", "@a": {"x": "y"}}', '{"@@locale": "pl", "a": "B", "@a": {"x": "y"}}'),
        ('{"a": {"message": "b", "description": "c"}}', '{"a": {"message": "B", "description": "c"}}'),
        ('{"a_one": "b", "a_other": "c"}', '{"a_one": "B", "a_other": "C", "a_few": "C", "a_many": "C"}'),
        (
            '"has {n, plural, =0 {no} one {# cat} other {# {g, select, m {toms} other {cats}}}} at {d, time, short}"',
            '"HAS {n, plural, =0 {NO} one {# CAT}'
            + "".join(f" {key} {{# {{g, select, m {{TOMS}} other {{CATS}}}}}}" for key in ("few", "many", "other"))
            + '} AT {d, time, short}"',
        ),
        ('"{n,plural,=1{a}other{b}}"', '"{n,plural,=1{A}few{B}many{B}other{B}}"'),
    ],
)
def test_json_changes_only_in_its_messages(tmp_path, source, expected):
    assert written(read(tmp_path / "a.json", source), capitals, "pl") == expected + "\n"


def test_options_and_code_are_not_words(tmp_path):
    assert written(read(tmp_path / "a.json", """["use -x, --all or `ls' to re-run"]""")) == (
        """["USE -x, --all OR `ls' TO RE-RUN"]\n"""
    )


def test_an_apostrophe_never_quotes_icus_braces(tmp_path):
    assert written(read(tmp_path / "a.arb", '["the {a}"]'), saying("l'{a}")) == '["l’{a}"]\n'


def test_json_is_paired_by_key_and_by_branch(tmp_path):
    french = {"a": {"b": "&Ouvrir"}, "n": "Voir {n, plural, one {# chat} other {# chats}}", "@n": "note"}
    english = {"n": "See {n, plural, other {# cats} =1 {a cat}}", "a": {"b": "O_pen"}, "@n": "note"}
    paths = [write(tmp_path / f"{code}.json", json.dumps(own)) for code, own in (("fr", french), ("en", english))]
    expected = [("Ouvrir", "Open"), ("Voir {n} chat", "See a cat"), ("Voir {n} chats", "See {n} cats")]
    assert pairs(*paths) == pairs(tmp_path) == expected
    with pytest.raises(InputError, match="has the syntax of JSON"):
        pairs(*(write(tmp_path / f"train.{code}", json.dumps(french)) for code in ("fr", "en")))
    with pytest.raises(InputError, match="has the syntax of JSON"):
        pairs(tmp_path / "train.fr")


@pytest.mark.parametrize(
    ("name", "contents", "message"),
    [
        ("a.po", POT[:-90] + '"', "line 15: this is not a valid gettext"),
        ("a.json", '{"a": "b",\n', "line 2: this is not valid JSON"),
        ("a.json", "[" * 200 + "]" * 200, "100 levels"),
        ("a.xlf", XLIFF_1[:-20], r"line \d+: this is not well-formed"),
        ("a.xlf", "<xliff>" + "<g>" * 200, "100 inside each other"),
        ("a.xlf", '<!DOCTYPE xliff [<!ENTITY a SYSTEM "other.txt">]><xliff>&a;</xliff>', "outside entity"),
        ("a.xlf", '<!DOCTYPE xliff SYSTEM "other.dtd"><xliff>&a;</xliff>', "outside entity"),
        ("a.xml", "<project>text</project>", "not supported .XML that starts with <project>"),
    ],
    ids=range(8),
)
def test_a_bad_file_is_refused(tmp_path, name, contents, message):
    with pytest.raises(InputError, match=message):
        read(tmp_path / name, contents)


def test_a_catalogue_for_another_language_fails_alone_and_a_term_base_is_a_glossary(translate):  # noqa: F811
    write(Path("in/a.po"), POT.replace("Language: ", "Language: de") + DONE)
    write(Path("in/b.xlf"), XLIFF_1.replace('"en"', '"de"'))
    write(
        Path("in/c.json"),
        '{"a": "Vieux &chat suit %s ici. ", "b": "chien", "c": "<a b=_chat>chat</a> x%0*x %dx%d && Q&uux"}',
    )
    terms = '<langSet xml:lang="fr"><tig><term>chien</term></tig></langSet><langSet xml:lang="en"><tig><term>hound'
    write(Path("a.tbx"), f"<martif><termEntry>{terms}</term></tig></langSet></termEntry></martif>")
    errors = translate("in", "-o", "out", "--glossary", "a.tbx", status=2).err
    assert errors.count("it holds translations into de, and the model writes en") == 2
    assert json.loads(Path("out/c.json").read_text()) == {
        "a": "Old &cat follows %s here. ",
        "b": "hound",
        "c": "<a b=_chat>cat</a> x%0*x %dx%d && Q&uux",
    }


def test_a_template_gets_the_plural_forms_that_gettext_gives(tmp_path):
    text = written(read(tmp_path / "a.pot", POT.replace("a cat", "a %s").replace("%d cats", "%d %s")), unchanged, "fr")
    assert "nplurals=2; plural=(n > 1);" in text
    text = written(read(tmp_path / "a.pot", POT.replace("a cat", "a %s").replace("%d cats", "%d %s")), unchanged, "de")
    assert 'msgstr[0] "%d %s"' in text


@pytest.mark.parametrize(
    ("earlier", "expected"),
    [
        ("{}", {"m": {"a": "A", "b": "B"}, "n_one": "C", "n_other": "D", "n_few": "D", "n_many": "D"}),
        ('{"m": {"b": "x", "old": "y"}, "n_other": "z"}', {"m": {"a": "A", "b": "x", "old": "y"}, "n_other": "z"}),
        (
            '{"m": {"a": "", "b": "b"}, "n_one": "x", "n_few": "", "n_other": ""}',
            {"m": {"a": "A", "b": "b"}, "n_one": "x", "n_few": "D", "n_other": "D"},
        ),
    ],
)
def test_json_keeps_an_earlier_translation_and_fills_its_gaps(tmp_path, earlier, expected):
    source, path = '{"m": {"a": "a", "b": "b"}, "n_one": "c", "n_other": "d"}', tmp_path / "pl.json"
    path.write_text(earlier)
    assert json.loads(written(read(tmp_path / "en.json", source, earlier=str(path)), capitals, "pl")) == expected


def test_arb_lists_its_drafts_and_keeps_its_language(tmp_path):
    (path := tmp_path / "pl.arb").write_text('{"@@locale": "pl_PL", "@@x-needs-review": "a", "a": "x", "b": "y"}')
    blocks = read(tmp_path / "en.arb", '{"@@locale": "en", "a": "a", "b": "b", "c": "c"}', earlier=str(path))
    expected = {"@@locale": "pl_PL", "@@x-needs-review": "a c", "a": "x", "b": "y", "c": "C"}
    assert json.loads(written(blocks, language="pl")) == expected
    with pytest.raises(InputError, match="translations into pl_PL"):
        written(blocks, language="de")
    assert written(read(tmp_path / "en.arb", '{"a": "a"}')) == '{"@@x-needs-review": "a","a": "A"}\n'


@pytest.mark.parametrize(
    ("suffix", "source", "mark"),
    [
        ("arb", '{"a": "one", "b": "two"}', "a "),
        ("xml", '<resources>\n<string name="a">one</string>\n<string name="b">two</string></resources>', REVIEW),
    ],
)
def test_a_draft_teaches_nothing_until_its_mark_is_gone(tmp_path, suffix, source, mark):
    english, polish = tmp_path / f"en.{suffix}", tmp_path / f"pl.{suffix}"
    polish.write_text(draft := written(read(english, source), capitals, "pl"))
    with pytest.raises(InputError, match="remove their marks"):
        read_corpora("en", "pl", [[english, polish]], device="cpu")
    polish.write_text(draft.replace(mark, "", 1))
    (corpus,) = read_corpora("en", "pl", [[english, polish]], device="cpu")
    assert (corpus.source_lines, corpus.target_lines) == (["one"], ["ONE"])


def test_a_file_of_drafts_does_not_stop_its_folder(tmp_path):
    for name, text in ("done", "one"), ("draft", "two"):
        write(tmp_path / f"en/{name}.arb", f'{{"a": "{text}"}}')
    write(tmp_path / "pl/done.arb", '{"a": "jeden"}')
    write(tmp_path / "pl/draft.arb", '{"@@x-needs-review": "a", "a": "dwa"}')
    (corpus,) = read_corpora("en", "pl", [[tmp_path / "en", tmp_path / "pl"]], device="cpu")
    assert (corpus.source_lines, corpus.target_lines) == (["one"], ["jeden"])


def test_an_emptied_android_draft_keeps_one_mark(tmp_path):
    earlier = write(tmp_path / "pl.xml", f'<resources>\n{REVIEW}\n<string name="a"/>\n</resources>')
    text = written(read(tmp_path / "en.xml", '<resources><string name="a">one</string></resources>', earlier=earlier))
    assert text == f'<resources>\n{REVIEW}\n<string name="a">ONE</string>\n</resources>\n'


def test_android_keeps_an_earlier_translation_and_marks_each_draft(tmp_path):
    kept = '<!-- mine -->\n  <string-array name="c"><item>x</item></string-array>\n  <string name="old">y</string>'
    (path := tmp_path / "ja.xml").write_text(f'<resources>\n  <string name="a"/>\n  {kept}\n</resources>')
    text = written(read(tmp_path / "strings.xml", ANDROID, earlier=str(path)), language="ja")
    review = "\n  <!-- Machine translation: needs review -->\n  "
    assert text.startswith(ANDROID.partition("\n")[0] + review + '<string name="a">IT')
    plurals = '<plurals name="d">\n    <item quantity="other">%D CATS</item>\n  </plurals>'
    assert text.endswith(f"{kept}{review}{plurals}\n</resources>\n")
    path.write_text("<resources/>")
    text = written(read(tmp_path / "strings.xml", ANDROID, earlier=str(path)), language="ja")
    assert text.endswith(f"{plurals}\n</resources>\n")


@pytest.mark.parametrize(
    ("name", "source", "finished"),
    [("a.po", POT, POT + DONE), ("a.xlf", XLIFF_1, XLIFF_1.replace("<target/>", "<target>cow</target>"))],
    ids=["po", "xlf"],
)
def test_drafts_are_replaced_and_finished_translations_never(translate, name, source, finished):  # noqa: F811
    write(Path(name), source)
    for _ in range(2):
        translate(name, "-o", f"en.{name}")
    write(Path(f"en.{name}"), finished)
    assert "would be lost" in translate(name, "-o", f"en.{name}", status=2).err
    assert Path(f"en.{name}").read_text() == finished
