"""The filters, `pivotmt prepare`, and training from other formats."""

import gzip
import random
from pathlib import Path

import pytest

import pivotmt
from pivotmt.corpus.filters import drop_reasons
from pivotmt.corpus.parallel_text import TextPairs
from pivotmt.corpus.preparing import PreparingSettings
from pivotmt.settings import build, load_config
from tests.cli.conftest import command  # noqa: F401
from tests.corpus.samples import ENGLISH, FRENCH, write
from tests.experiment import toy

# ruff: noqa: F811
LANGUAGES = ["--src", "fr", "--tgt", "en"]


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def lines(name):
    return Path(name).read_text(encoding="utf-8").split("\n")[:-1]


def reasons(rows, device, held_out=(), beads=None, **overrides):
    settings = build(PreparingSettings, load_config(overrides))
    part = TextPairs("a", "line", range(len(rows)), [row[0] for row in rows], [row[1] for row in rows], beads)
    return drop_reasons([part], held_out, settings.filters, settings.tokenizer, settings.aligner, device)


def test_each_filter_gives_its_reason(device):
    rows = [
        ("L'été est là.", "Summer is here.", None),
        ("l’e\u0301te\u0301 est\xa0là.", "SUMMER is here.", "duplicate"),
        ("L'été est là.", "It is summer.", None),
        ("Seul.", " \u3000", "empty side"),
        ("mot " * 251, "word " * 250, "length"),
        ("Oui", "word " * 12, "ratio"),
        ("Oui", "word " * 11, None),
        ("« Click here now »", '"Click here now"', "copy"),
        ("这是一个句子。", "这是一个句子。", "copy"),
        ("New York", "New York", None),
        ("Il pleut.", "It rains.", "overlap"),
    ]
    assert reasons(rows, device, held_out=["it  rains.", ""]) == [row[2] for row in rows]
    assert set(reasons(rows, device, filters="none")) == {None, "empty side"}


def test_the_classic_recipe(device):
    sizes = [(40, 40), (41, 40), (1, 5), (1, 6), (3, 3), (3, 3), (3, 3)]
    rows = [("mot " * source, "word " * target) for source, target in sizes]
    beads = [*[("1-1", 1.0)] * 4, ("1-2", 1.0), ("2-1", 1.0), ("1-1", 0.1)]
    expected = [None, "length", None, "ratio", None, "bead type", None]
    assert reasons(rows, device, beads=beads, filters="classic") == expected
    assert reasons(rows[-1:], device, beads=beads[-1:]) == ["confidence"]


def test_word_alignment_finds_the_mismatched_pairs(device):
    chance = random.Random(0)
    sentences = [chance.sample(range(100), chance.randint(6, 9)) for _ in range(660)]
    sources = [" ".join(chr(0x430 + word // 10) + chr(0x430 + word % 10) for word in words) for words in sentences]
    targets = [" ".join(chr(97 + word // 10) + chr(97 + word % 10) for word in words) for words in sentences]
    found = reasons(
        list(zip(sources, targets[1:60] + targets[:1] + targets[60:], strict=True)), device, filters="noisy"
    )
    assert found[:60].count("alignment") >= 48
    assert not any(found[60:])


def test_prepare_takes_documents_to_a_corpus(command, tmp_path):
    write(tmp_path / "a (1).fr.html", f"<p>{' '.join(FRENCH[:3])}</p><p>{' '.join(FRENCH[3:])}</p>")
    text = f"\ufeff{' '.join(ENGLISH[:3])}\r\n\r\n{' '.join(ENGLISH[3:])}"
    write(tmp_path / "é=1.txt.gz", gzip.compress(text.encode()))
    write(tmp_path / "test.en", [ENGLISH[4]])
    result = command("prepare", "a (1).fr.html", "é=1.txt.gz", *LANGUAGES, "--exclude", "test.en", "-o", "out")
    assert (lines("out.fr"), lines("out.en")) == (FRENCH[:4] + FRENCH[5:], ENGLISH[:4] + ENGLISH[5:])
    assert lines("out.dropped.tsv") == [
        "reason\tplace\tfr\ten",
        f"overlap\ta (1).fr.html and é=1.txt.gz, bead 5\t{FRENCH[4]}\t{ENGLISH[4]}",
    ]
    summary = {" ".join(line.split()) for line in result.out.splitlines()}
    assert summary >= {"read 6 100.0%", "dropped: overlap 1 16.7%", "kept 5 83.3%"}


def test_aligned_lines_keep_their_text_and_their_numbers(command, tmp_path):
    write(tmp_path / "a", ["<s> ||| &amp;\u2028[x]\r%s", "", "=1+1", "to"])
    write(tmp_path / "b", ["</s> | <unk>\x85y", "", "", "two"])
    command("prepare", "a", "b", "--src", "no", "--tgt", "zh-Hans", "--format", "lines", "-o", "out")
    assert (lines("out.no"), lines("out.zh-Hans")) == (["<s> ||| &amp; [x] %s", "to"], ["</s> | <unk> y", "two"])
    assert lines("out.dropped.tsv")[1:] == ["empty side\ta and b, line 3\t'=1+1\t"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("a.fr a.en -o a", "a.fr is part of the input"),
        ("a.fr short.en --format lines -o out", "a.fr has 6 lines but short.en has 2"),
        ("a.fr missing -o out", "cannot read missing: there is no such file"),
        ("a.fr empty -o out", "empty is empty"),
        ("a.fr blank -o out", "nothing is left of a.fr and blank after filtering (dropped: empty side 6)"),
        ("blank blank -o out", "there is no text in blank and blank"),
        ("a.fr latin -o out", "latin, line 1: this is not utf-8"),
        ("a.fr -o out", "name its translation too"),
        ("a.fr . -o ../out", "it is a folder"),
        ("a.fr a.en -o nowhere/out", "there is no folder"),
        ("a.fr a.en -o out --set filters.min_ratio=5", "filters.min_ratio must be from 0 to 1"),
    ],
)
def test_a_mistake_gets_one_message_and_writes_nothing(command, tmp_path, arguments, message):
    files = {"a.fr": FRENCH, "a.en": ENGLISH, "short.en": ENGLISH[:2], "empty": "", "blank": "\n", "latin": b"\xe9\n"}
    for name, contents in files.items():
        write(tmp_path / name, contents)
    assert message in command("prepare", *arguments.split(), *LANGUAGES, status=2).err
    assert sorted(path.name for path in tmp_path.iterdir()) == sorted(files)


def test_train_takes_one_path_or_two(command, tmp_path):
    rows = map(",".join, zip(toy.sentences("en", 80, 0), toy.sentences("fr", 80, 0), strict=True))
    write(tmp_path / "a.csv", ["English,French", ",Seul", *rows])
    for name, text in (("ep.fr", FRENCH), ("ep.en", ENGLISH)):
        write(tmp_path / name, ["<CHAPTER ID=1>", " ".join(text[:2]), "<P>", " ".join(text[2:])])
    result = command("train", *LANGUAGES, "--corpus", "a.csv", "--corpus", "ep.fr", "ep.en", "--no-tune", "-o", "model")
    assert "a.csv: left out 1 pairs with an empty side (row 2)" in result.err
    assert "ep.fr and ep.en: aligned 6 pairs" in result.err
    assert command("translate", "model", stdin="Vieux chat suit chien ici.").out == "Old cat follows dog here.\n"


def test_the_python_interface(tmp_path, caplog):
    prepared = pivotmt.prepare("fr", "en", (["chat", "chat", "chien"], ["cat", "cat", "dog"]), exclude=[["dog"]])
    assert (prepared.source, prepared.target, prepared.counts["duplicate"]) == (["chat"], ["cat"], 1)
    assert "most pairs were dropped (overlap 1, duplicate 1)" in caplog.text
    model = pivotmt.train("fr", "en", [Path(write(tmp_path / "a.tsv", "chat\tcat\nchien\tdog\n"))], tune=False)
    assert model.translate(["chien"]) == ["dog"]


def test_aligned_sentences_are_safe_to_open_in_a_spreadsheet(command, tmp_path):
    paths = write(tmp_path / "a", ["=1+1 font 2."]), write(tmp_path / "b", ['"=1+1" is 2.'])
    assert command("sentalign", *paths).out == '\'=1+1 font 2.\t"""=1+1"" is 2."\n'


def test_a_dictionary_decides_which_sentence_has_no_translation(command):
    french, english = ["chat noir", "chien gris", "oiseau bleu"], ["black cat", "grey dog", "blue bird"]
    terms = write(Path("terms.csv"), ["English,French", *map(",".join, zip(english, french, strict=True))])
    options = ["--format", "sentences", "--set", "sentalign.largest_bead=2", "--filters", "none", *LANGUAGES]
    for kept in ([0, 1], [0, 2], [1, 2]):
        files = write(Path("a"), french), write(Path("b"), [english[place] for place in kept])
        command("prepare", *files, *options, "--dictionary", terms, "-o", "out")
        assert lines("out.fr") == [french[place] for place in kept]
