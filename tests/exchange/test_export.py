import dataclasses
import errno
import shutil
import subprocess

import pytest

import pivotmt
from pivotmt import InputError
from pivotmt.exchange import exporting
from pivotmt.text.escaping import escape, unescape


def contents(folder):
    return {str(path.relative_to(folder)): path.is_file() and path.read_bytes() for path in folder.rglob("*")}


def parse_nbest(text):
    """(line number, translation, features, score) for each line of a list in Moses' format."""
    for line in text.splitlines():
        number, translation, fields, score = line.split(" ||| ")
        features = {}
        for field in fields.split():
            if field.endswith("="):
                values = features[field[:-1]] = []
            else:
                values.append(float(field))
        yield int(number), unescape(translation.strip()), features, float(score)


def close(features):
    return {name: pytest.approx(values, abs=2e-3) for name, values in features.items()}


def test_a_round_trip_keeps_every_feature_value(pair, raw_lines, token_lines, tmp_path, device):
    assert pivotmt.export_moses(pair, tmp_path / "a folder") == []
    (tmp_path / "a folder").rename(tmp_path / "moved")
    back = pivotmt.import_moses(tmp_path / "moved/moses.ini", device=device)
    assert (back.source, back.target, back.model.weights) == ("fr", "en", pair.model.weights)
    for ours, theirs in zip(*(model.nbest(token_lines, 1, tokenized=True) for model in (pair, back)), strict=True):
        assert (theirs[0].text, theirs[0].features) == (ours[0].text, close(ours[0].features))
    assert [" ".join(back.processing.source.tokenize(line)) for line in raw_lines] == token_lines


@pytest.mark.skipif(not shutil.which("moses2"), reason="moses2 is not on PATH")
@pytest.mark.parametrize("reordering", ["msd-bidirectional-fe", "monotonicity-backward-f", "msd-forward-fe", "none"])
def test_moses2_gives_the_same_feature_values(train, token_lines, tmp_path, command, reordering):
    train(**{"phrases.reordering": reordering}).save(tmp_path / "model")
    command("export", tmp_path / "model", "--moses", tmp_path / "moses")
    escaped = "".join(escape(line) + "\n" for line in token_lines)
    moses = ["moses2", "-f", tmp_path / "moses/moses.ini", "-n-best-list", tmp_path / "nbest", "500"]
    subprocess.run(moses, input=escaped.encode(), check=True, capture_output=True)
    theirs = list(parse_nbest((tmp_path / "nbest").read_text(encoding="utf-8")))
    flags = ["--tokenized", "--nbest", 3, "--preset", "best", "--set", "decoder.guards=false"]
    ours = list(parse_nbest(command("translate", tmp_path / "model", *flags, stdin="\n".join(token_lines)).out))
    for _, _, features, _ in ours:
        del features["UnknownWordPenalty0"]  # Moses counts it in the score, but does not list it
    if "backward" in reordering or reordering == "none":
        wanted, found = ours, theirs
    else:  # Moses2 merges hypotheses whose forward scores differ, so only its first entries have true ones
        wanted, found = {entry[0]: entry for entry in reversed(theirs)}.values(), ours
    assert {number for number, *_ in wanted} == set(range(len(token_lines)))
    for number, text, features, score in wanted:
        assert (number, text, close(features), pytest.approx(score, abs=2e-3)) in found


def test_legs_get_a_subfolder_each(pair, train, tmp_path):
    back, other = train("en", "de"), train("en", "de", **{"lm.order": 2})
    pivotmt.pivot([[pair, back], [pair, other]], "select").save(tmp_path / "model")
    (loss,) = pivotmt.export_moses(pivotmt.load(tmp_path / "model"), tmp_path / "moses")
    assert "select" in loss
    assert sorted(path.parent.name for path in tmp_path.glob("moses/*/moses.ini")) == ["en-de", "en-de.3", "fr-en"]
    pivotmt.export_moses(pair, tmp_path / "moses")
    files = ["lm0.arpa", "lm1.arpa", "moses.ini", "phrase-table.gz", "reordering-table.gz"]
    assert sorted(contents(tmp_path / "moses")) == files


def test_a_feature_that_moses_cannot_run_is_named_and_left_out(pair, tmp_path, caplog, device):
    words, other = pair.model.features
    features = words, dataclasses.replace(other, symbols=other.symbols // 2)  # as an LM over classes would have
    model = dataclasses.replace(pair, model=dataclasses.replace(pair.model, features=features))
    (loss,) = pivotmt.export_moses(model, tmp_path)
    assert "LM1" in loss and loss in caplog.text
    assert pivotmt.import_moses(tmp_path / "moses.ini", device=device).model.feature_names == ("LM0",)


def test_other_files_are_never_replaced(pair, system, tmp_path):
    pivotmt.export_moses(pair, tmp_path / "ours")
    (tmp_path / "ours/notes").write_text("mine")
    before = contents(tmp_path)
    for place in (tmp_path / "ours", system.parent, system, tmp_path):
        with pytest.raises(InputError, match="holds something other"):
            pivotmt.export_moses(pair, place)
    assert contents(tmp_path) == before


@pytest.mark.parametrize("place", [1, 1000])
def test_an_export_is_replaced_until_its_settings_are_edited(place, pair, tmp_path):
    for _ in range(2):
        pivotmt.export_moses(pair, tmp_path)
    lines = (ini := tmp_path / "moses.ini").read_text().splitlines(keepends=True)
    ini.write_text("".join([*lines[:place], "[threads]\n8\n", *lines[place:]]))
    before = contents(tmp_path)
    with pytest.raises(InputError, match="other than an unedited export"):
        pivotmt.export_moses(pair, tmp_path)
    assert contents(tmp_path) == before


def test_a_failed_write_changes_nothing(pair, tmp_path, monkeypatch):
    def fail(*_, **__):
        raise OSError(errno.ENOSPC, "No space left on device")

    pivotmt.export_moses(pair, tmp_path / "old")
    before = contents(tmp_path)
    monkeypatch.setattr(exporting, "write_arpa", fail)
    for place in ("old", "new/deeper"):
        with pytest.raises(InputError, match="No space left"):
            pivotmt.export_moses(pair, tmp_path / place)
    assert contents(tmp_path) == before


def test_a_lean_copy_has_no_corpora_or_paths(pair, system, raw_lines, tmp_path, command, device):
    named = dataclasses.replace(pair, record=pair.record | {"corpora": [{"name": str(tmp_path), "lines": 150}]})
    model = pivotmt.pivot([[named, pivotmt.import_moses(system, "en", "de", device=device)]], "select")
    model.save(tmp_path / "full")
    assert "the model itself" in command("export", tmp_path / "full", "--lean", tmp_path / "full", status=2).err
    command("export", tmp_path / "full", "--lean", tmp_path / "lean")
    assert list(tmp_path.glob("full/*/aligned-corpus*")) and not list(tmp_path.glob("lean/**/aligned-corpus*"))
    shutil.rmtree(tmp_path / "full")
    assert not any(tmp_path.name.encode() in content for content in contents(tmp_path / "lean").values())
    assert pivotmt.load(tmp_path / "lean", str(device)).translate(raw_lines) == model.lean().translate(raw_lines)
