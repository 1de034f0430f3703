"""Nothing that a user made is written over, and nothing private gets out."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import torch

import pivotmt
from pivotmt import audience
from pivotmt.cli.main import run_command
from pivotmt.storage.manifest import PRIVATE_FOLDER
from pivotmt.translator.contract import Capability
from tests.experiment import toy
from tests.folders import all_bytes

SECRET = "zorblat quuxly frobnitz"
QUICK = {"tuner.rounds": 1, "tuner.nbest": 5, "tuner.beam": "fast"}


def run(line):
    return run_command(line.split())


def readable(place):
    paths = [Path(place), *Path(place).rglob("*")]
    return [path for path in paths if path.is_file() and path.stat().st_mode & 0o077]


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    home = tmp_path_factory.mktemp("clinic")
    for language in toy.WORDS:
        words = toy.WORDS[language].split()
        secrets = [f"{words[0]} {SECRET} {SECRET}."] * 2 + [" ".join(words[12:])]
        toy.write(home / language, toy.sentences(language, 60, 0) + secrets)
        toy.write(home / f"dev.{language}", toy.sentences(language, 5, 1))
    with audience.separate(audience.Audience()):
        for pair in ("fr", "en"), ("en", "de"):
            files = [[home / f"{stem}{language}" for language in pair] for stem in ("", "dev.")]
            pivotmt.train(*pair, files[:1], files[1], device="cpu", settings=QUICK).save(home / "-".join(pair))
    return home


@pytest.fixture
def home(trained, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(trained, tmp_path / "home"))
    before = os.umask(0o022)
    with audience.separate(audience.Audience()):
        yield
    os.umask(before)


@pytest.mark.parametrize(
    "line",
    ["classes fr -o fr", "split fr -o link", "sentalign fr en -o hard", "translate fr-en fr -o fr-en/manifest.json"],
)
def test_no_output_replaces_an_input(home, line):
    Path("link").symlink_to("fr")
    Path("hard").hardlink_to("en")
    before = all_bytes(".")
    assert run(line) == 2 and all_bytes(".") == before


def test_nor_one_that_the_shell_opened_or_python_named(home):
    before = all_bytes(".")
    for line in "split -o fr < fr", "split fr >> fr":
        done = subprocess.run(f"{sys.executable} -m pivotmt {line}", shell=True, capture_output=True, check=False)
        assert done.returncode == 2 and b"would overwrite an input" in done.stderr
    assert all_bytes(".") == before
    with pytest.raises(pivotmt.InputError, match="would overwrite an input"):
        pivotmt.prepare("fr", "en", ("dev.fr", "dev.en"), device="cpu").save("dev")


def test_what_is_made_from_a_private_file_is_private(home):
    for name in "docs/open.txt", "docs/own.txt":
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy("dev.fr", name)
    for name, mode in ("docs/own.txt", 0o600), ("dev.fr", 0o600):
        Path(name).chmod(mode)
    assert run("translate fr-en docs -o out") == 0
    assert Path("out/open.txt") in readable("out") and Path("out/own.txt") not in readable("out")
    for line in (
        "translate fr-en dev.fr -o en",
        "train --src fr --tgt en --corpus dev.fr dev.en --no-tune -o model",
        "export model --moses moses",
        "pivot --path model en-de --strategy cascade -o joined",
    ):
        assert run(line) == 0 and not readable(line.split()[-1])
    assert readable("en-de")
    assert run("translate fr-en fr -o public") == 0 and readable("public")


def test_a_closed_folder_and_another_group_keep_their_files_private(tmp_path):
    (tmp_path / "text").touch()
    (tmp_path / "text").chmod(0o644)
    readers = audience.Audience().after_reading(tmp_path / "text")
    assert (readers.mode(tmp_path / "new", 0o644), readers.mode(Path("/new"), 0o644)) == (0o644, 0o600)
    for group, mode in (tmp_path.stat().st_gid, 0o640), (-1, 0o600):
        assert audience.Audience(audience.OTHERS, groups=frozenset({group})).mode(tmp_path / "new", 0o644) == mode


def test_a_model_translates_alike_without_its_private_text(home, caplog):
    whole, lines = pivotmt.load("fr-en", "cpu"), Path("dev.fr").read_text().splitlines()
    assert lines[0].encode() in all_bytes("fr-en") and Path("fr-en", PRIVATE_FOLDER).stat().st_mode & 0o077 == 0
    shutil.rmtree(Path("fr-en", PRIVATE_FOLDER))
    assert lines[0].encode() not in all_bytes("fr-en") and b"clinic" not in all_bytes("fr-en")
    with caplog.at_level("INFO", "pivotmt"):
        copy = pivotmt.load("fr-en", "cpu")
    assert "it translates, but cannot" in caplog.text and not copy.can(Capability.CORPUS)
    assert copy.translate(lines) == whole.translate(lines)


def test_another_user_cannot_save_a_model_over_its_private_text(home, monkeypatch, capsys):
    before = all_bytes("fr-en")
    monkeypatch.setattr(os, "access", lambda path, _: PRIVATE_FOLDER not in str(path))
    assert run("tune fr-en --dev dev.fr dev.en") != 0
    assert "is another user's" in capsys.readouterr().err
    assert all_bytes("fr-en") == before


@pytest.mark.parametrize("joined", [False, True])
def test_a_lean_copy_has_only_runs_that_two_lines_have(home, joined):
    model = pivotmt.load("fr-en", "cpu")
    if joined:
        model = pivotmt.pivot([[model, pivotmt.load("en-de", "cpu")]], "triangulate", settings=QUICK)
    pivotmt.lean(model).save("lean")
    lean = pivotmt.lean(pivotmt.load("lean", "cpu"))
    assert b"quuxly" not in all_bytes("lean") and not Path("lean", PRIVATE_FOLDER).exists()
    pivotmt.export_moses(lean, "moses")
    rows = [row.split("\t") for row in Path("moses/lm0.arpa").read_text().splitlines()]
    table = lean.model.table
    sources = table.sources.words(torch.arange(len(table.sources), device="cpu")).tolist()
    sides = {
        "fr": [[table.source_vocabulary.words[word] for word in phrase] for phrase in sources],
        model.target: [row[1].split() for row in rows if len(row) > 1]
        + [[table.target_vocabulary.words[word] for word in phrase if word] for phrase in table.targets[:].tolist()],
    }
    for language, phrases in sides.items():
        lines = {f" <s> {line.lower().replace('.', ' .')} </s> " for line in Path(language).read_text().splitlines()}
        runs = [f" {' '.join(phrase)} " for phrase in phrases if len(phrase) > 2]
        assert runs and not [run for run in runs if sum(run in line for line in lines) < 2]
    (lm,) = lean.language_models
    words = torch.nonzero(lm.known).flatten()
    for state in range(len(lm.suffixes)):
        assert float(lm.step(torch.full_like(words, state), words)[0].exp().sum()) == pytest.approx(1, abs=1e-3)
    assert lean.translate(toy.sentences("fr", 5, 0)) == toy.sentences(model.target, 5, 0)


def test_a_second_run_keeps_what_the_user_changed(home):
    root, out = toy.write_data(Path("data")), Path("out")
    toy.run(root, out, "target=en", "pivots=[]")
    assert run("tune out/models/fr-en --dev dev.fr dev.en --set tuner.rounds=1") == 0
    edited = Path(toy.write(out / "translations/fr-en.en", ["My own words."]))
    tuned = all_bytes("out/models/fr-en")
    results = toy.run(root, out, "target=en", "pivots=[]")
    assert (all_bytes("out/models/fr-en"), edited.read_text()) == (tuned, "My own words.\n")
    assert results["systems"]["fr-en"]["translation"] == "translations/fr-en.new.en"
    assert sorted(path.name for path in out.glob("*/*.new*")) == ["fr-en.new", "fr-en.new.en"]


_FORK_AND_OVERWRITE = """
import os, pathlib, signal, torch, pivotmt
from pivotmt.cli import process
process.prepare()
torch.set_num_threads(2)
model, mapped = pivotmt.load("fr-en", "cpu"), pivotmt.load("fr-en", "cpu", mapped=True)
torch.ones(1 << 20).exp()
for path in pathlib.Path("fr-en").glob("*.safetensors"):
    path.write_bytes(b"")
if not os.fork():
    signal.alarm(60)
    torch.ones(1 << 20).exp()
    print(*model.translate(["Petit chat voit chien ici."]), flush=True)
    os._exit(0)
os.wait()
mapped.translate(["chat"])
"""


def test_a_loaded_model_outlives_its_files_and_a_fork_and_a_mapped_one_says_why_it_stops(home):
    done = subprocess.run([sys.executable, "-c", _FORK_AND_OVERWRITE], capture_output=True, text=True, check=False)
    assert (done.stdout, done.returncode) == ("Small cat sees dog here.\n", 2)
    assert "written over" in done.stderr
