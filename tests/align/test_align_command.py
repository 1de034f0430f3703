from pathlib import Path

import pytest
import torch

from pivotmt.align import WordAligner, alignment_error_rate, format_links, read_gold
from pivotmt.cli.main import run_command
from pivotmt.tensors.ragged import Ragged

SOURCE = ["The house .", "The book .", "", "A book .", "A small house ."]
TARGET = ["Das Haus .", "Das Buch .", "", "Ein Buch .", "Ein kleines Haus ."]
LINKS = ["0-0 1-1 2-2", "0-0 1-1 2-2", "", "0-0 1-1 2-2", "0-0 1-1 2-2 3-3"]


@pytest.fixture
def command(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    Path("en").write_text("\n".join(SOURCE))
    Path("de").write_text("\n".join(TARGET))

    def run(line):
        status = run_command(["align", *line.split()])
        output, errors = capsys.readouterr()
        return status, output.splitlines(), errors

    return run


def test_format_links(device):
    links = Ragged.from_lists([[], [(0, 0), (9, 10), (32767, 100)], [], [(1, 2)]], device, torch.int16)
    assert format_links(links) == ["", "0-0 9-10 32767-100", "", "1-2"]
    assert format_links(links.slice(0, 1)) == [""]


def test_error_rate(tmp_path, device):
    (tmp_path / "gold").write_text("0-0 1-1 1?2 0-0\n\n2p0 0-1\n")
    links = Ragged.from_lists([[(0, 0), (1, 2)], [(0, 0)], [(0, 1), (2, 0)], [(5, 5)]], device, torch.int16)
    assert alignment_error_rate(links, read_gold(tmp_path / "gold")) == pytest.approx(1 - (2 + 4) / (5 + 3))


def test_two_files_one_joined_file_and_a_saved_aligner_agree(command):
    Path("both").write_text("\n".join(f"{a} ||| {b}" for a, b in zip(SOURCE, TARGET, strict=True)))
    assert command("en de --save model")[:2] == (0, LINKS)
    assert command("both --tokenized --model hmm")[:2] == (0, LINKS)
    assert command("en de --load model --symmetrize grow-diag-final-and -o links")[:2] == (0, [])
    assert Path("links").read_text().splitlines() == LINKS


def test_columns(command):
    lines = command("en de --scores --posteriors --tokens")[1]
    links, score, posteriors, *tokens = lines[0].split("\t")
    assert (links, tokens, lines[2]) == (LINKS[0], ["the house .", "das haus ."], "")
    assert float(score) < 0
    assert [0.5 < float(posterior) <= 1 for posterior in posteriors.split()] == [True] * 3


@pytest.mark.parametrize("model", ["ibm3", "ibm4", "ibm5"])
def test_fertility_models_on_four_lines(model, command):
    trained = command(f"en de --model {model} --save model")[1]
    assert trained[:4] == LINKS[:4]
    assert command("en de --load model")[1] == trained


def test_resume(command):
    Path("more").write_text("house , book ||| Buch , Haus\n")
    command("en de --save model --symmetrize intersection")
    assert command("more --resume model --save model --model ibm1")[:2] == (0, ["0-2 1-1 2-0"])
    saved = WordAligner.load("model", "cpu").aligner
    assert (saved.settings.schedule[-1], saved.settings.symmetrize) == ("ibm1", "intersection")
    assert {",", "small"} < set(saved.stems[0].words)
    assert "trained with aligner.prefix=5" in command("more --resume model --set aligner.prefix=4")[2]


def test_lexicon_and_picture(command):
    assert command("en de --lexicon words.tsv --picture pair.svg --line 5")[:2] == (0, LINKS)
    assert "house\thaus\t2\t1\t1" in Path("words.tsv").read_text(encoding="utf-8").splitlines()
    assert "1-1 small / kleines" in Path("pair.svg").read_text(encoding="utf-8")


def test_gold(command):
    Path("gold").write_text("0-0 1?1\n")
    assert "AER 25.00 on 1 pairs" in command("en de --tokenized --gold gold")[2]


@pytest.mark.parametrize(
    ("line", "content", "message"),
    [
        ("file", "a ||| b\na|||b\n", "file, line 2: expected one ' ||| '"),
        ("file", "a ||| b ||| c\n", "but found 2"),
        ("file", "", "file is empty"),
        ("en file", "one\n", "en has 5 lines but file has 1"),
        ("en de --tokenized --gold file", "0-0\n0:1\n", "file, line 2: '0:1' is not a link"),
        ("en de --tokenized --gold file", "1-1 3-3\n", "file, line 1: a link lies outside"),
        ("en de --tokenized --gold file", "0-0\n" * 6, "file has 6 lines"),
        ("en de --gold file", "0-0\n", "add --tokenized"),
        ("en de --model ibm9", "", "choose from hmm, ibm1, ibm2"),
        ("en de --symmetrize both", "", "grow-diag-final-and"),
        ("en de --load model --model ibm1", "", "--load does not train"),
        ("en de --load model --save other", "", "use --resume"),
        ("en de --resume model --set tokenizer.pieces=9", "", "keeps the saved tokeniser"),
        ("en de --picture file --line 6", "", "which has 5 lines"),
        ("en de --line 2", "", "add --picture"),
        ("en de --lexicon de", "", "--lexicon de would overwrite"),
        ("en de --picture -", "", "--picture - would overwrite"),
        ("en de --set aligner.threshold=2", "", "between 0 and 1"),
    ],
)
def test_mistakes(line, content, message, command):
    Path("file").write_text(content)
    if "--load" in line:
        command("en de --save model")
    status, output, errors = command(line)
    assert (status, output) == (2, [])
    assert message in errors
