"""Models that releases have saved still open, and give what they gave then."""

import importlib
import json
import pkgutil
import re
import tarfile
from pathlib import Path

import pytest

import pivotmt
from pivotmt import storage
from pivotmt.storage.registry import CLASSES
from tests.fixtures.make_models import EXPECTED, MAKERS, results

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


def test_every_stored_class_is_in_some_model(releases):
    for module in pkgutil.walk_packages(pivotmt.__path__, "pivotmt."):
        path = Path(module.module_finder.find_spec(module.name).origin)
        if re.search(r"^@(storage\.)?stored\(", path.read_text(encoding="utf-8"), re.MULTILINE):
            importlib.import_module(module.name)
    ours = {name for name, kind in CLASSES.items() if kind.__module__.startswith("pivotmt.")}
    manifests = (path.read_text() for release in releases for path in release.glob(f"*/{storage.MANIFEST}"))
    saved = {name for text in manifests for name in re.findall(r'"class": "([^"]+)",\s+"fields"', text)}
    assert ours - saved == NEVER_KEPT
