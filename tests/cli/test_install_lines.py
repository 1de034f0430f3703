import shlex
import sys
import tomllib
from importlib import metadata
from pathlib import Path

import pytest

from pivotmt.errors import missing_extra

PROJECT = tomllib.loads((Path(__file__).parents[2] / "pyproject.toml").read_text(encoding="utf-8"))["project"]
EXTRAS = PROJECT["optional-dependencies"]


def command_in(error):
    return shlex.split(str(error).partition("run: ")[2])


@pytest.mark.parametrize("extra", ["demo", "serve", "sweeps"])
def test_the_line_installs_the_extras_packages_into_this_python(monkeypatch, extra):
    optional = [f'{package}; extra == "{name}"' for name, packages in EXTRAS.items() for package in packages]
    monkeypatch.setattr(metadata, "requires", lambda _: PROJECT["dependencies"] + optional)
    monkeypatch.setattr(sys, "executable", "/my env/bin/python")
    line = command_in(missing_extra("it needs more", extra))
    assert line == ["/my env/bin/python", "-m", "pip", "install", *EXTRAS[extra]]


def test_a_checkout_that_is_not_installed_names_its_extra(monkeypatch):
    def missing(name):
        raise metadata.PackageNotFoundError(name)

    monkeypatch.setattr(metadata, "requires", missing)
    assert command_in(missing_extra("it needs more", "serve"))[-2:] == ["install", ".[serve]"]
