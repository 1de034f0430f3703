"""The reference pages keep up with the code. Building the site, in scripts/test.sh, checks the manual's links."""

import pytest

import pivotmt
from pivotmt.cli.main import COMMANDS
from pivotmt.settings import CONF
from scripts import reference


@pytest.mark.parametrize("path", reference.PAGES, ids=lambda path: path.name)
def test_the_reference_is_fresh(path):
    page = path.read_text(encoding="utf-8")
    assert reference.refreshed(page) == page, "run python scripts/reference.py"


def test_the_reference_has_every_command_setting_and_public_name():
    parts = [found[2].split() for path in reference.PAGES for found in reference.PART.finditer(path.read_text("utf-8"))]

    def named(kind):
        return {name for own, *names in parts if own == kind for name in names}

    files = [path.relative_to(CONF).with_suffix("") for path in CONF.rglob("*.yaml")]
    others = {file.as_posix() for file in files if file.parent.as_posix() not in named("settings_group")}
    assert named("command") == set(COMMANDS)
    assert named("settings_file") == others
    assert named("python") >= set(pivotmt.__all__)


def test_a_comment_goes_with_its_key_or_between_tables():
    text = "# Intro.\ndefaults:\n  - a\n\nlm:\n  # Above.\n  order: 5 # *beside*\n\n# Next.\nout: ???\n"
    assert list(reference.settings_rows(text, "")) == [
        "Intro.",
        ["`lm.order`", "`5`", r"Above. \*beside\*"],
        "Next.",
        ["`out`", "(required)", ""],
    ]
