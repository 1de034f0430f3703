import argparse
import re

import openpyxl
import pytest

import pivotmt
from pivotmt import InputError
from pivotmt.cli import options
from pivotmt.settings import group_settings, parse_overrides
from pivotmt.settings.beam import Beam
from pivotmt.systems.glossary import read_glossary
from pivotmt.translator.results import Phrase
from tests.exchange.conftest import system as system
from tests.experiment.toy import TRAINING, WORDS, quick_for, sentences
from tests.factors import test_factors as factors

SETTINGS = parse_overrides(TRAINING)
LONG = "a very long name of far more than seven words"
TERMS = {"chat": "tabby", "vieux chat": "iCat Pro++", "zorglub": "Acme Inc.", "un 2 3 4 5 6 7 8 neuf": LONG}
HAN = "猫 狗 小鸟 马 看见 喜欢 跟随 寻找 小 大 老 年轻 这里 经常 明天 再"


def train(source, target, device, settings=None):
    corpus = [sentences(language, 90, source + target) for language in (source, target)]
    return pivotmt.train(source, target, [corpus], tune=False, device=str(device), settings=SETTINGS | (settings or {}))


@pytest.fixture(scope="module")
def pair(device):
    return train("fr", "en", device)


@pytest.fixture(scope="module")
def paths(pair, device):
    return [[pair, train("en", "de", device)], [train("fr", "es", device), train("es", "de", device)]]


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("Petit CHAT voit chat ici.", "Small tabby sees tabby here."),
        ("Vieux  chat suit chien.", "iCat Pro++ follows dog."),
        ("Chat voit chien. Chat aime oiseau.", "Tabby sees dog. Tabby loves bird."),
        ("Petit zorglub aime chien.", "Small Acme Inc. loves dog."),
        ("Grand chien voit un 2 3 4 5 6 7 8 neuf ici.", f"Big dog sees {LONG} here."),
        ("PETIT CHAT VOIT CHIEN", "SMALL tabby SEES DOG"),
        ("(chat)", "(tabby)"),
        ("poisson-chat https://a.example/chat", "poisson-chat https://a.example/chat"),
        ("", ""),
    ],
)
def test_terms_are_written_as_given(pair, line, expected):
    assert pair.with_glossary(TERMS).translate([line, "Petit chien."]) == [expected, "Small dog."]


def test_an_explanation_shows_terms_as_known_phrases(pair):
    (found,) = pair.with_glossary(TERMS).explain(["Vieux chat voit Zoé"])
    assert found.hops[0].phrases[0] == Phrase("vieux chat", "iCat Pro++", False)
    assert found.unknown == ("zoé",)
    assert type(found.text) is str


def test_a_term_that_the_model_agrees_with_changes_no_score(pair):
    lines = sentences("fr", 10, "test")
    agreeing = pair.with_glossary({"chat": "cat", "voit": "sees", "petit chien": "small dog"})
    for (plain,), (fixed,) in zip(pair.nbest(lines, 1), agreeing.nbest(lines, 1), strict=True):
        assert (fixed.text, fixed.features["LM0"]) == (plain.text, pytest.approx(plain.features["LM0"], abs=1e-4))


def test_pieces_never_cut_a_term(pair):
    beam = group_settings(Beam, "decoder", longest_piece=3)
    (found,) = pair.with_glossary(TERMS).nbest(["chien vieux chat voit " * 6], 5, beam)
    assert [each.text.count("iCat Pro++") for each in found] == [6] * 5


def test_tokenized_text_matches_by_its_own_tokens(pair):
    model = pair.with_glossary({"l'eau": "H2O", "chat": "tabby"})
    assert model.translate(["Chat voit l' eau chat,"], tokenized=True) == ["tabby sees H2O chat,"]


@pytest.mark.parametrize("strategy", ["cascade", "select", "fallback", "nbest", "consensus", "triangulate"])
def test_terms_reach_the_last_language(paths, strategy):
    settings = quick_for(strategy) | ({"strategy.systems": "[cascade]"} if strategy == "consensus" else {})
    joined = pivotmt.pivot(paths[:1] if strategy == "cascade" else paths, strategy, settings=settings)
    model, line = joined.with_glossary(TERMS), "Petit chat voit zorglub ici."
    assert model.translate([line, ""]) == ["Klein tabby sieht Acme Inc. hier.", ""]
    (found,) = model.nbest([line], 4, group_settings(Beam, "decoder", threshold=30))
    assert len(found) > 1
    assert all(each.text.lower().count("tabby") == each.text.count("Acme Inc.") == 1 for each in found)
    (explained,) = model.explain([line])
    assert explained.unknown == ()
    assert set(explained.pivot_texts) <= {"Small cat sees zorglub here.", "Chico gato mira zorglub aquí."}


@pytest.mark.parametrize(
    "settings",
    [
        {"tokenizer.method": "sentencepiece", "tokenizer.pieces": 20, "phrases.longest": 7},
        {"tokenizer.split_hyphens": True},
        {"model.templates": "backoff", "model.template_classes": 4},
        {"model.class_lms": [4], "model.bilingual_lms": [0], "model.unknown_words": "bold"},
    ],
)
def test_any_kind_of_pair(device, settings):
    model = train("fr", "en", device, settings).with_glossary({"chats": "ex-Straße", "chien": "dog"})
    assert model.translate(["Chien voit chats."]) == ["Dog sees ex-Straße."]


def test_scripts_without_spaces(device):
    han = dict(zip(WORDS["en"].split(), HAN.split(), strict=True))
    chinese = ["".join(han[word] for word in line.lower()[:-1].split()) + "。" for line in sentences("en", 90, 0)]
    french, more = sentences("fr", 90, 0), {"tune": False, "device": str(device)}
    into = pivotmt.train("fr", "zh", [(french, chinese)], **more).with_glossary({"chat": "熊猫"})
    assert into.translate(["Grand chien suit chat demain."]) == ["大狗跟随熊猫明天。"]
    out_of = pivotmt.train("zh", "fr", [(chinese, french)], **more).with_glossary({"熊猫": "panda", "狗": "toutou"})
    assert out_of.translate(["大狗跟随熊猫明天。"]) == ["Grand toutou suit panda demain."]


def test_factored_input_matches_by_its_surface(device):
    model = factors.train(device).with_glossary({"hunde": "Hounds"})
    assert model.translate(["sieht|sieht|V zwei|zwei|NUM hunde|hund|PL neu|neu|A"]) == ["sees two Hounds neu"]


def test_an_imported_system(system, device):
    model = pivotmt.import_moses(system, "fr", "en", device=str(device)).with_glossary({"homme": "R&D fellow"})
    assert model.translate(["L'homme"]) == ["The R&D fellow"]


def test_a_glossary_is_saved_and_can_be_added_to(pair, paths, tmp_path):
    pair.with_glossary(TERMS).save(tmp_path)
    model = pivotmt.load(tmp_path, str(pair.device)).with_glossary({"chat": "puss"})
    assert model.translate(["chat voit vieux chat"]) == ["puss sees iCat Pro++"]
    with pytest.raises(InputError, match="belongs to the whole system"):
        pivotmt.pivot([[model, paths[0][1]]], "cascade")


@pytest.mark.parametrize(
    "text",
    [
        "chat\ttabby, striped\nchien\thound\nchat\ttabby, striped\n",
        '\ufeffSource,Target\r\nchat,"tabby, striped"\r\n\r\nchien,hound\r\nvoit,\r\n',
        "# Glossary in tab-separated format\nchat\ttabby, striped\tformal only\nchien\thound\n",
        "chat\ttabby, striped\tformal only\nchien\thound\tof hunters\n",
        "Our terms;;\nGerman;English;French\nKatze;tabby, striped;chat\nHund;hound;chien",
    ],
)
def test_files_as_people_save_them(pair, tmp_path, text):
    (tmp_path / "terms.txt").write_bytes(text.encode())
    model = pair.with_glossary(read_glossary(tmp_path / "terms.txt"))
    assert (model.terms, model.translations) == (["chat", "chien"], ["tabby, striped", "hound"])


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("Grand chien voit Petit.", ["Name"]),
        ("Chien voit petit chat et Union Libre, union libre.", ["League"]),
        ("PETIT CHAT VOIT UNION LIBRE", ["Name", "League"]),
        ("Chat voit Rose, rose et ROSE.", ["Rosa", "pink", "pink"]),
        ("Chat voit 5 MW et 5 mW.", ["milliwatt"]),
    ],
)
def test_a_term_with_a_capital_matches_only_that_form(pair, line, expected):
    terms = {"Petit": "Name", "Union libre": "League", "Rose": "Rosa", "rose": "pink", "mW": "milliwatt"}
    (found,) = pair.with_glossary(terms).translate([line])
    assert sorted(re.findall("|".join(terms.values()), found)) == sorted(expected)


def test_a_glossarys_encoding_is_its_own(pair, tmp_path):
    parser, path = argparse.ArgumentParser(), tmp_path / "terms.csv"
    options.add_glossary(parser)
    for encoding, flags in ("utf-16", []), ("cp1252", ["--glossary-encoding", "cp1252"]):
        path.write_text("fr;en\nété;summer\n", encoding=encoding)
        assert pair.with_glossary(options.glossary(parser.parse_args([f"--glossary={path}", *flags]))).terms == ["été"]
    with pytest.raises(InputError, match=r"line 2.*--glossary-encoding"):
        options.glossary(parser.parse_args([f"--glossary={path}"]))


def test_a_workbook(pair, tmp_path):
    book = openpyxl.Workbook()
    for row in ["en", "fr"], ["tabby", "chat"]:
        book.active.append(row)
    book.save(tmp_path / "terms.xlsx")
    assert pair.with_glossary(read_glossary(tmp_path / "terms.xlsx")).translate(["chat"]) == ["tabby"]


def test_mistakes(pair, tmp_path):
    (tmp_path / "terms.tsv").write_text("chat\ttabby\nchien\thound\nchat\tpuss\n", encoding="utf-8")
    with pytest.raises(
        InputError, match=r"terms.tsv, row 3: 'chat' is translated as 'puss', but as 'tabby' in .*row 1"
    ):
        pair.with_glossary(read_glossary(tmp_path / "terms.tsv"))
    for glossary, message in ({"chat": " "}, "entry 1 .* empty side"), ("terms.tsv", "read_glossary"):
        with pytest.raises(InputError, match=message):
            pair.with_glossary(glossary)
    assert pair.with_glossary({}).translate(["chat"]) == ["cat"]


def test_swapped_columns_are_refused_unless_headings_explain_them(pair, tmp_path):
    path, rows = tmp_path / "terms.tsv", "big cat\tchat\nhound\tchien\n"
    path.write_text(rows, encoding="utf-8")
    with pytest.raises(InputError, match="seems to go from en to fr"):
        pair.with_glossary(read_glossary(path))
    path.write_text("en\tfr\n" + rows, encoding="utf-8")
    assert pair.with_glossary(read_glossary(path)).translate(["chien"]) == ["hound"]
