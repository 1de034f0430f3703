"""Floors of quality on real text, a little below what a few thousand pairs give."""

import itertools

import sacrebleu

import pivotmt
from pivotmt.cli.main import run_command
from pivotmt.text.files import iter_lines
from tests.experiment.toy import write


def opening(path, count):
    return list(itertools.islice(iter_lines(path), count))


def test_bleu_on_europarl(real_data):
    def texts(stem, count):
        return [opening(real_data / "europarl" / f"{stem}.{code}.gz", count) for code in ("fr", "en")]

    model = pivotmt.train("fr", "en", [texts("train.fr-en", 4000)], texts("dev", 150), settings={"tuner.rounds": 2})
    source, reference = texts("test", 300)
    assert sacrebleu.corpus_bleu(model.translate(source), [reference]).score > 17.5


def test_alignment_error_rate_on_hansards(real_data, tmp_path, capsys):
    folder = real_data / "hansards"
    sides = [
        write(tmp_path / code, [*iter_lines(folder / f"test.{code}.gz"), *opening(folder / f"train.{code}.gz", 4000)])
        for code in ("en", "fr")
    ]
    assert run_command(["align", *sides, "--tokenized", "--gold", str(folder / "test.gold.gz")]) == 0
    assert float(capsys.readouterr().err.partition("AER ")[2].split()[0]) < 7
