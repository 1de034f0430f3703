import gzip
import json
import subprocess
import sys

import pytest

from tests.experiment.toy import sentences, write


@pytest.fixture
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    lines = sentences("de", 30, 0)
    write(tmp_path / "ref", lines)
    write(tmp_path / "upper", [line.replace("ß", "ẞ").upper() for line in lines])
    write(tmp_path / "other", sentences("de", 30, 1))
    return tmp_path


def scores(command, *arguments, **more):
    return json.loads(command("evaluate", "--json", *arguments, **more).out)["systems"]


def test_systems_are_compared_with_the_first(command, files):
    systems = scores(command, "ref", "upper", "--lowercase", "other", "ref")
    assert systems["upper"]["bleu_ci"] == pytest.approx([100, 100])
    assert [system["bleu_p"] for system in systems.values()] == [None, 1 / 1001, 1]
    assert scores(command, "ref", "upper")["upper"]["bleu"] < 5


def test_the_table(command, files):
    lines = command("evaluate", "ref", "ref", "other").out.splitlines()
    assert lines[1].split()[:5] == ["ref", "100.00", "100.00", "to", "100.00"]
    assert lines[2].endswith("0.001*")
    assert lines[-3].startswith("BLEU nrefs:1|bs:1000|seed:12345|case:mixed|eff:no|tok:13a")
    assert lines[-1].startswith("chrF++ nrefs:1|bs:1000|seed:12345|case:mixed|eff:yes|nc:6|nw:2")
    assert lines[5].split() == ["ref", "1.000"]
    assert lines[7].startswith("add --source FILE")


def test_the_source_adds_what_was_not_carried_over(command, files):
    write(files / "fr", ["Marie doit 1 250,5 euros à %s"])
    write(files / "en", ["Marie owes 1,250.5 euros to %s"])
    write(files / "out", ["Mary doit 1,250.7 euros to"])
    system = scores(command, "en", "out", "--source", "fr")["out"]
    assert (system["length_ratio"], system["untranslated"]) == (22 / 25, 1 / 4)
    assert system["changed"] == {"numbers": 1, "names": 1, "placeholders": 1}
    assert system["chrf++_ci"] == [system["chrf++"]] * 2
    assert command("evaluate", "en", "out", "--source", "fr").out.splitlines()[4].split()[2:] == [
        "25.0%",
        "1",
        "1",
        "1",
    ]
    without = scores(command, "en", "out")["out"]
    assert without == system | {"untranslated": None, "changed": None}
    assert "en has 1 lines but ref has 30" in command("evaluate", "en", "out", "--source", "ref", status=2).err


def test_it_needs_no_torch(files):
    script = "import sys; from pivotmt.cli.main import run_command as run; run(sys.argv[1:]); print(*sys.modules)"
    arguments = [sys.executable, "-c", script, "evaluate", "ref", "other", "--source", "upper"]
    printed = subprocess.run(arguments, capture_output=True, text=True, check=True).stdout.split()
    assert "untranslated" in printed
    assert "torch" not in printed


def test_more_references_and_standard_input(command, files):
    systems = scores(command, "ref", "--ref", "other", stdin=(files / "other").read_text("utf-8"))
    assert systems["-"]["bleu"] == pytest.approx(100)


def test_files_as_windows_saves_them(command, files):
    text = (files / "ref").read_text("utf-8").strip().replace("\n", "\r\n")
    (files / "saved.gz").write_bytes(gzip.compress(text.encode("utf-8-sig")))
    assert scores(command, "ref", "saved.gz")["saved.gz"]["chrf"] == 100
    (files / "legacy").write_bytes(text.encode("cp1252"))
    assert "--encoding" in command("evaluate", "legacy", "legacy", status=2).err
    assert scores(command, "legacy", "legacy", "--encoding", "cp1252")["legacy"]["chrf"] == 100


@pytest.mark.parametrize(("text", "message"), [("a\nb\n", "ref has 30 lines but bad has 2"), ("", "bad is empty")])
def test_bad_files_are_refused(command, files, text, message):
    (files / "bad").write_text(text)
    result = command("evaluate", "ref", "bad", status=2)
    assert message in result.err
    assert result.out == ""


@pytest.mark.parametrize(
    ("reference", "habit"), [("l'e\u0301te\u0301 est chaud ici", "decomposed"), ("l’été est chaud ici", "curly")]
)
def test_another_coding_is_named_and_ignored_only_on_request(command, files, reference, habit):
    write(files / "a", [reference])
    write(files / "b", ["l'été est chaud ici"])
    assert f"a has {habit}" in command("evaluate", "a", "b").err
    assert scores(command, "a", "b")["b"]["chrf"] < 90
    assert scores(command, "a", "b", "--normalize")["b"]["chrf"] == 100
    assert not command("evaluate", "a", "a").err


def test_the_tokenizer_can_be_named(command, files):
    assert "tok:intl" in command("evaluate", "ref", "ref", "--tokenize", "intl").out
