"""Models that releases have saved still open, and give what they gave then."""

import dataclasses
import json
import subprocess
import sys
import tarfile
from pathlib import Path

import pytest
import torch

import pivotmt
from pivotmt import storage
from pivotmt.bulk.folders import FolderReport
from pivotmt.lm import TextLanguageModel
from pivotmt.phrases.compact import compacted
from pivotmt.phrases.table import PAIR_COLUMNS
from pivotmt.settings.beam import Beam
from pivotmt.storage.reading import read_verbatim
from pivotmt.storage.registry import class_named, homes
from pivotmt.storage.tensor_files import AS_SAVED
from pivotmt.systems.glossary import read_glossary
from pivotmt.text import patterns
from tests.fixtures.make_models import EXPECTED, FRENCH, MAKERS, results

ARCHIVES = sorted(Path(__file__).with_name("fixtures").glob("models-*.tar.xz"))
NEVER_KEPT = {"checkpoint"}  # only the job that wrote one reads it


@pytest.fixture(scope="module")
def releases(tmp_path_factory):
    """A folder for each archive."""
    home = tmp_path_factory.mktemp("releases")
    for path in ARCHIVES:
        with tarfile.open(path) as archive:
            archive.extractall(home / path.stem, filter="data")
    return [home / path.stem for path in ARCHIVES]


@pytest.mark.parametrize("name", MAKERS)
def test_a_model_gives_what_it_gave(name, releases, device):
    folders = [release / name for release in releases if (release / name).is_dir()]
    assert folders, f"no archive has this model; run tests/fixtures/make_models.py for {name}"
    for folder in folders:
        storage.verify(folder)
        expected = json.loads((folder.parent / EXPECTED).read_bytes())[name]
        found = results(folder, expected["input"], str(device))
        assert found == [pytest.approx(row, abs=1e-3) for row in expected["results"]]


def test_an_old_model_can_be_joined_and_saved_again(releases, tmp_path, device):
    legs = [pivotmt.load(releases[0] / name, str(device)) for name in ("pair", "lean")]
    pivotmt.pivot([legs[:1], legs[1:]], "select").save(tmp_path)
    assert pivotmt.load(tmp_path, str(device)).translate(["Vieux chat suit chien ici."]) == [
        "Old cat follows dog here."
    ]


@pytest.mark.parametrize("name", ["pair", "lean"])
def test_an_old_table_is_packed_without_loss(name, releases, tmp_path, device):
    old = pivotmt.load(releases[0] / name, str(device))
    table = compacted(old.model.table)
    dataclasses.replace(old, model=dataclasses.replace(old.model, table=table)).save(tmp_path)
    for column in ("offsets", *PAIR_COLUMNS):
        assert getattr(table, column)[:].tolist() == getattr(old.model.table, column)[:].tolist()
    assert results(tmp_path, FRENCH, str(device)) == results(releases[0] / name, FRENCH, str(device))


def test_every_stored_class_is_in_some_model(releases, monkeypatch):
    assert {name: [class_named(name).__module__.removeprefix("pivotmt.")] for name in homes()} == homes()
    saved = set()  # a manifest does not show what lies in private parts, so the models are opened
    monkeypatch.setattr("pivotmt.storage.reading.class_named", lambda name: saved.add(name) or class_named(name))
    for manifest in (path for release in releases for path in release.glob(f"*/{storage.MANIFEST}")):
        storage.load(manifest.parent, object, torch.device("cpu"))
    assert homes().keys() - saved == NEVER_KEPT


def test_loading_imports_only_what_the_model_needs(releases):
    code = """import sys, torch
from pivotmt import storage
storage.load(sys.argv[1], object, torch.device("cpu"))
print(*sys.modules)"""
    run = subprocess.run([sys.executable, "-c", code, releases[0] / "lm"], capture_output=True, text=True, check=True)
    packages = {module.split(".")[1] for module in run.stdout.split() if module.startswith("pivotmt.")}
    assert packages & {"lm", "decode", "systems", "strategies"} == {"lm"}


def test_an_upgraded_model_can_be_saved_again(releases, tmp_path, device):
    model = pivotmt.load(releases[0] / "templates", str(device))
    model.save(tmp_path)
    assert '"class_table"' in (tmp_path / storage.MANIFEST).read_text()
    assert pivotmt.load(tmp_path, str(device)).translate(FRENCH) == model.translate(FRENCH)


def test_an_old_language_model_loses_nothing(releases, tmp_path):
    (first,) = pivotmt.load(releases[0] / "pair", "cpu").language_models
    saved = read_verbatim(AS_SAVED[first]).fields
    storage.save(first, tmp_path)
    lm = storage.load(tmp_path, type(first), first.device)
    assert torch.equal(lm.arcs.entries, saved["arcs"].fields["entries"])
    assert torch.equal(lm.total_backoffs.view(torch.int32), saved["states"][:, 0])
    suffixes = lm.suffixes
    for column in saved["states"].T[1:]:
        assert torch.equal(suffixes, column.clamp(min=0))
        suffixes = lm.suffixes[suffixes]
    found, expected = (
        {(previous, word): gain for previous, word, gain in zip(*(column.tolist() for column in columns), strict=True)}
        for columns in (lm.bigram_gains(), saved["bigrams"])
    )
    assert found == pytest.approx(expected, abs=1e-5)


def test_the_token_pattern_has_a_version(releases):
    tokenizer = TextLanguageModel.load(releases[0] / "lm", device="cpu").tokenizer
    assert tokenizer.pattern_version == 1
    with pytest.raises(pivotmt.InputError, match=r"newer pattern.*upgrade pivotmt"):
        dataclasses.replace(tokenizer, pattern_version=patterns.VERSION + 1)


@pytest.fixture
def translated(tmp_path):
    """What 0.1.0's `pivotmt translate MODEL in -o out/MODEL` made, with `--glossary terms.tsv` for out/MODEL+terms."""
    with tarfile.open(Path(__file__).with_name("fixtures") / "translations-0.1.0.tar.xz") as archive:
        archive.extractall(tmp_path, filter="data")
    return tmp_path


def test_the_first_releases_folders_resume(releases, translated):
    reports = {}
    for out in (translated / "out").iterdir():
        name, _, terms = out.name.partition("+")
        model = pivotmt.load(releases[0] / name, "cpu")
        if terms:
            model = model.with_glossary(read_glossary(translated / "terms.tsv"))
        (out / "edited.txt").write_text("my own work")
        reports[out.name] = pivotmt.translate_folder(
            model, translated / ("tagged" if name == "factored" else "in"), out
        )
    assert len(reports) == 24
    assert reports == dict.fromkeys(reports, FolderReport(already_done=2))


def test_the_first_releases_folders_go_on_and_can_become_stale(releases, translated):
    @dataclasses.dataclass(frozen=True)
    class LaterBeam(Beam):
        added: int = 0

    def translate(model, name, preset="default"):
        report = pivotmt.translate_folder(model, translated / "in", translated / "out" / name, preset)
        return report.translated, report.already_done

    pair, cascade = (pivotmt.load(releases[0] / name, "cpu") for name in ("pair", "cascade"))
    later = LaterBeam(**vars(Beam.of("default")))
    (translated / "in/new.txt").write_text(FRENCH[0])
    assert translate(pair, "pair", later) == (1, 2)
    assert translate(pair, "pair") == (0, 3)
    assert translate(pair, "pair", dataclasses.replace(later, added=1)) == (3, 0)
    assert translate(pair, "lean") == translate(cascade, "cascade", "fast") == (3, 0)
    assert translate(pair.with_glossary({"chat": "puss"}), "pair+terms") == (3, 0)
