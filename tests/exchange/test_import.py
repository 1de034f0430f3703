import gzip
import math

import pytest

import pivotmt
from pivotmt import InputError


def edit(path, old, new):
    text = path.read_text(encoding="utf-8")
    assert old in text
    path.write_text(text.replace(old, new), encoding="utf-8")


def drop_reordering(ini):
    edit(ini, "LexicalReordering", "#")
    edit(ini, "Order=", "#")


def test_features_and_weights_are_those_of_the_files(system, device):
    model = pivotmt.import_moses(system, "fr", "en", device=device)
    best = model.nbest(["l' homme zut"], 1, tokenized=True)[0][0]
    expected = {
        "TranslationModel0": ([2 * math.log(0.5), 2 * math.log(0.25)], [0.3, 0.4]),
        "WordPenalty0": ([-3], [-1]),
        "PhrasePenalty0": ([3], [0.2]),
        "UnknownWordPenalty0": ([-100], [1]),
        "Distortion0": ([0], [0.7]),
        "LexicalReordering0": ([2 * math.log(0.5), 0, 0, 2 * math.log(0.8), 0, 0], [0.1, 0.2, 0.3, 0.4, 0.5, 0.6]),
        "LM0": ([(-1.5 - 0.25 - 1.5 - 1.5) * math.log(10)], [0.5]),
    }
    assert best.text == "the man zut"
    assert best.features == {name: pytest.approx(values, abs=1e-4) for name, (values, _) in expected.items()}
    assert model.describe()["weights"] == {name: weights for name, (_, weights) in expected.items()}
    assert (model.source, model.target, model.model.distortion_limit) == ("fr", "en", 4)


@pytest.mark.parametrize(
    ("raw", "translation"),
    [
        ("L’homme.", "The man."),
        ("M. Pierre de pierre.", "Mr Peter's stone."),
        ("Pierre. « Pierre", "Stone. «Stone"),  # a sentence starts with a word's usual case
        ("l'HOMME de Zoé", "the man's Zoé"),
        ("Vice-roi", "Vice-king"),
        ("", ""),
    ],
)
def test_raw_text_is_cut_and_cased_as_the_vocabulary_is(system, device, raw, translation):
    assert pivotmt.import_moses(system, device=device).translate([raw], "fast") == [translation]


def test_the_command_keeps_tokenized_text_as_it_is_but_reads_escapes(system, command, tmp_path):
    command("import", system, "-o", tmp_path / "model")
    lines = "l&apos; homme de Pierre\nl' homme de pierre\nHomme\n"
    output = command("translate", tmp_path / "model", "--tokenized", "--preset", "fast", stdin=lines).out
    assert output == "the man 's Peter\nthe man 's stone\nHomme\n"
    assert command("translate", tmp_path / "model", stdin="M. Pierre\n").out == "Mr Peter\n"


def test_a_folder_stands_for_its_moses_ini(system, device):
    assert pivotmt.import_moses(system.parent, device=device).translate(["M. Pierre"]) == ["Mr Peter"]


def test_a_lowercased_system_learns_case_and_spacing_from_target_text(system, device):
    for name in ("table", "reordering", "lm.arpa"):
        system.with_name(name).write_text(system.with_name(name).read_text().lower())
    model = pivotmt.import_moses(system, target_text=["So the Man and the Man walk ."] * 5, device=device)
    assert model.translate(["L'Homme."], "fast") == ["The Man ."]


def test_a_script_without_spaces_is_cut_into_known_words(system, device):
    drop_reordering(system)
    system.with_name("table").write_text("北京 ||| Peter ||| 1 1\n北 ||| stone ||| 1 1\n人 ||| man ||| 1 1\n", "utf-8")
    assert pivotmt.import_moses(system, device=device).translate(["北京人北"], "fast") == ["Peter man stone"]


def test_moved_and_packed_files_are_found(system, device, caplog):
    table = system.with_name("table")
    system.with_name("table.gz").write_bytes(gzip.compress(table.read_bytes()))
    table.unlink()
    edit(system, "path=lm.arpa", "path=/gone/lm.arpa")
    system.write_bytes(b"\xef\xbb\xbf" + system.read_bytes().replace(b"\n", b"\r\n"))
    assert pivotmt.import_moses(system, device=device).translate(["homme"]) == ["man"]
    assert "there is no /gone/lm.arpa" in caplog.text


def test_a_missing_penalty_weighs_nothing_and_a_limit_can_be_given(system, device):
    edit(system, "PhrasePenalty\n", "")
    edit(system, "PhrasePenalty0= 0.2\n", "")
    edit(system, "]\n4", "]\n-1")
    facts = pivotmt.import_moses(system, device=device, settings={"model.distortion_limit": 9}).describe()
    assert (facts["weights"]["PhrasePenalty0"], facts["distortion_limit"]) == ([0], 9)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("# A system", "A system", "line 1: this is not a Moses configuration"),
        ("[mapping]", "[mapping", "line 4: write a section's name"),
        ("[input-factors]\n0", "[input-factors]\n0\n1", r"line 4: .*\[input-factors\] 1"),
        ("0 T 0", "0 T 0\n1 T 1", r"line 6: .*\[mapping\] 1 T 1"),
        ("[mapping]", "[ttable-file]", "line 4: this is Moses' old format"),
        ("[mapping]", "[weight-file]", r"line 4: pivotmt cannot run \[weight-file\]"),
        ("[mapping]\n0 T 0", "[search-algorithm]\n3", r"line 5: pivotmt cannot run \[search-algorithm\] 3"),
        ("[mapping]\n0 T 0", "[drop-unknown]\n1", "line 5: pivotmt cannot run"),
        ("[mapping]\n0 T 0", "[max-phrase-length]\n2", "line 5: .*phrases of 3 words"),
        ("]\n4", "]\n-1", "line 7: .*model.distortion_limit"),
        ("]\n4", "]\nfour", "line 7: .*one whole number"),
        ("[distortion-limit]\n4", "", "without limit"),
        ("PhraseDictionaryMemory num", "ProbingPT num", "line 12: ProbingPT0 is in a binary format"),
        ("path=reordering", "property-index=0", "line 13: Order is in a binary format"),
        ("output-factor=0", "output-factor=0,1", "line 12: pivotmt cannot run factors"),
        ("path=table", "path=no table", "line 12: 'table' is out of place"),
        ("path=table", "path=other", "line 12: there is no file other"),
        ("path=table", "", "line 12: .*lacks its argument path="),
        ("wbe-msd", "hier-msd", "line 13: .*type hier-msd"),
        ("wbe-msd", "wbe-mslr", "line 13: .*type wbe-mslr"),
        ("bidirectional", "backward", "line 13: Order has 3 scores"),
        ("Distortion\n", "OpSequenceModel path=x\n", "line 14: pivotmt cannot run the feature OpSequenceModel"),
        ("Distortion\n", "Distortion\nDistortion\n", "line 15: pivotmt runs one Distortion"),
        ("order=2", "oov-feature=1", "line 15: .*oov-feature="),
        ("0.3 0.4\nOrder", "0.3\nOrder", "line 19: .*needs 2 weights, not 1"),
        ("0.7", "nan", "line 21: .*finite"),
        ("KENLM0= 0.5\n", "", "line 15: KENLM0 has no weights"),
        ("KENLM0= 0.5\n", "KENLM0= 0.5\nLM1= 1\n", "line 23: there is no feature called LM1"),
        ("KENLM0= 0.5\n", "KENLM0= 0.5\nKENLM0= 1\n", "line 23: KENLM0 has weights already"),
    ],
)
def test_what_cannot_be_run_is_refused_with_its_line(system, device, old, new, message):
    edit(system, old, new)
    with pytest.raises(InputError, match=message):
        pivotmt.import_moses(system, device=device)


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("lm.arpa", b"mmap lm http://kheafield.com/code\0\xff", "line 15: .*binary KenLM"),
        ("table", b"a ||| b ||| 1 1 1\n", "line 12: .*3 scores a line"),
        ("table", b"a ||| b ||| 1 1\nc ||| d\n", "table, line 2"),
        ("table", b"a ||| b|NN c|DT d|VB e|JJ ||| 1 1\n", "line 12: .*have factors"),
        ("moses.ini", b"", "is empty"),
    ],
)
def test_files_that_do_not_fit_are_refused(system, device, name, content, message):
    drop_reordering(system)
    system.with_name(name).write_bytes(content)
    with pytest.raises(InputError, match=message):
        pivotmt.import_moses(system, device=device)
