import io
from pathlib import Path

import pytest

from pivotmt.cli.main import run_command
from pivotmt.errors import InputError
from pivotmt.lm import TextLanguageModel, tokenized_text
from pivotmt.text.tokenizer import Tokenizer
from tests.lm.reference_lm import arpa_text, kneser_ney, word_scores

RAW = ["L'homme lit le journal.", "Un homme voit l'enfant.", "", "Un enfant lit, l'homme dort."]


@pytest.fixture
def lm(tmp_path, monkeypatch, capsys, device):
    """Runs `pivotmt lm` in a folder that holds raw.txt, and returns the status, output lines and messages."""
    monkeypatch.chdir(tmp_path)
    Path("raw.txt").write_text("\n".join(RAW), encoding="utf-8")

    def run(command, typed=""):
        monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(typed.encode())))
        status = run_command(["lm", *command.split(), "--device", str(device)])
        printed = capsys.readouterr()
        return status, printed.out.splitlines(), printed.err

    return run


def numbers(lines):
    return [float(line) if line else None for line in lines]


def test_tokenized_text_gets_the_reference_scores_and_blank_for_blank(lm):
    assert lm("train raw.txt -o model --order 3 --arpa lm.arpa --tokenized")[0] == 0
    reference = kneser_ney([line.split() for line in RAW], 3)
    lines = ["Un homme lit, un", " ", "L'homme"]
    expected = [sum(word_scores(reference, line.split())) if line.strip() else None for line in lines]
    for model in ("model", "lm.arpa"):
        _, printed, log = lm(f"score {model}", "\n".join(lines))
        assert numbers(printed) == pytest.approx(expected, abs=1e-5)
        assert f"perplexity {10 ** (-(expected[0] + expected[2]) / 7):.2f} over 7 tokens, 1 of them unknown" in log


def test_raw_text_is_tokenized_alike_by_the_folder_and_its_arpa_file(lm):
    lm("train raw.txt -o model --arpa lm.arpa.gz")
    Path("tokens.txt").write_text("l' enfant lit .\n")
    expected = numbers(lm("score model --tokenized tokens.txt")[1])
    for model in ("model", "lm.arpa.gz"):
        _, printed, log = lm(f"score {model}", "L’enfant lit.\n")
        assert numbers(printed) == pytest.approx(expected, abs=1e-5)
        assert "0 of them unknown" in log


def test_escaped_text_matches_an_escaped_file(lm):
    sentences = [["l&apos;", "a", "&lt;s&gt;"], ["l'", "&amp;", "&lt;s&gt;"]]
    reference = kneser_ney(sentences, 2)
    Path("other.arpa").write_text(arpa_text(reference))
    printed = lm("score other.arpa --tokenized", "\n".join(map(" ".join, sentences)))[1]
    assert numbers(printed) == pytest.approx([sum(word_scores(reference, words)) for words in sentences], abs=1e-5)


@pytest.mark.parametrize(
    ("command", "typed", "message"),
    [
        ("train missing.txt -o model", "", "missing.txt: there is no such file"),
        ("train - -o model", "", "standard input is empty"),
        ("train - -o model", "\n \n", "standard input has only blank lines"),
        ("train raw.txt -o model --order 7", "", "lm.order must be from 1 to 6"),
        ("train raw.txt -o .", "", "holds something other than a pivotmt model"),
        ("train raw.txt -o model --arpa raw.txt", "", "would overwrite an input"),
        ("train raw.txt -o model --arpa nowhere/lm.arpa", "", "there is no folder"),
        ("score raw.txt", "a", "raw.txt is not an ARPA file"),
        ("score missing", "a", "missing: there is no such file"),
        ("score .", "a", "is not a pivotmt model"),
    ],
)
def test_mistakes_exit_with_a_message_and_write_nothing(lm, command, typed, message):
    status, printed, log = lm(command, typed)
    assert (status, printed) == (2, [])
    assert message in log
    assert [path.name for path in Path().iterdir()] == ["raw.txt"]


def test_the_python_interface(device, tmp_path):
    TextLanguageModel.train(["a b a"], order=1, device=device).save(tmp_path)
    model = TextLanguageModel.load(tmp_path, device=device)
    assert [10**score for score in model.score(["A", "", "c"])] == pytest.approx([6 / 64, 2 / 8, 2 / 64], rel=1e-5)
    assert model.perplexity(["b", ""]) == pytest.approx(4)
    with pytest.raises(InputError, match="list of sentences"):
        model.score("a b")


ODD_LINES = [
    "b a",
    "",
    " \t",
    "A\xa0a\u2028é\nb\x1cc\r",
    "a\0 a\0\0 \ud800 \u200b \ufeff",
    "long" * 9 + " " + "long" * 10,
    "c",
]


@pytest.mark.parametrize("lines", [[], [""], ODD_LINES])
def test_tokenized_text_gets_the_tokenizers_ids(lines, device, monkeypatch):
    monkeypatch.setattr(tokenized_text, "_LINES_A_BLOCK", 2)
    found, expected = tokenized_text.encode_tokenized(lines, device), Tokenizer.whitespace().encode(lines, device)
    assert found.vocabulary.words == expected.vocabulary.words
    assert found.sentences.tolist() == expected.sentences.tolist()
