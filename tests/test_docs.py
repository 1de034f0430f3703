"""The manual keeps up with the product."""

import argparse
import importlib
import re
from pathlib import Path

import pytest

from pivotmt.cli.main import COMMANDS
from pivotmt.settings import CONF

ROOT = Path(__file__).parent.parent
PAGES = {path: path.read_text(encoding="utf-8") for path in [ROOT / "README.md", *ROOT.glob("docs/**/*.md")]}


def anchors(page):
    return {re.sub(r"[^\w\- ]", "", title).lower().replace(" ", "-") for title in re.findall(r"(?m)^#+ (.*)", page)}


def flags(parser):
    for action in parser._actions:
        if action.nargs == argparse.PARSER:
            for inner in action.choices.values():
                yield from flags(inner)
        elif action.option_strings:
            yield action.option_strings


def test_links_lead_somewhere():
    broken = []
    for path, page in PAGES.items():
        for name, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page):
            target = (path.parent / name).resolve() if name else path
            if not target.exists() or (anchor and anchor not in anchors(target.read_text(encoding="utf-8"))):
                broken.append(f"{path.name}: {name}#{anchor}")
    assert broken == []


def test_the_readme_lists_every_page():
    assert [path.name for path in ROOT.glob("docs/*.md") if f"docs/{path.name}" not in PAGES[ROOT / "README.md"]] == []


@pytest.mark.parametrize("command", COMMANDS)
def test_every_flag_is_in_the_manual(command):
    parser, manual = argparse.ArgumentParser(add_help=False), "\n".join(PAGES.values())
    importlib.import_module(f"pivotmt.cli.{command}").add_arguments(parser)
    assert f"`{command}" in PAGES[ROOT / "docs/reference/commands.md"]
    assert [
        names for names in flags(parser) if not any(re.search(rf"(?<![\w-]){name}\b", manual) for name in names)
    ] == []


def test_every_config_file_is_in_the_reference():
    rows = PAGES[ROOT / "docs/reference/configuration.md"].splitlines()
    files = [
        (path.parent.relative_to(CONF).as_posix(), path.stem)
        for path in [*CONF.glob("*/*.yaml"), *CONF.glob("*/*/*.yaml")]
    ]
    listed = [
        (group, name)
        for group, name in files
        if any(row.startswith(f"| `{group}`") and f"`{name}`" in row for row in rows)
    ]
    assert listed == files
