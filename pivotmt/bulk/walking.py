"""Which files of a folder are documents."""

import os
import re
import stat
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from pivotmt.bulk.ledger import LEDGER_FOLDER
from pivotmt.documents.formats.paratext import is_projects_own

_LEFT_BEHIND = re.compile(r"\..*|~\$.*|.*~|__MACOSX|(?i:thumbs\.db|desktop\.ini)", re.DOTALL)


class FolderItem(NamedTuple):
    name: str  # its path within the folder
    hidden: bool = False
    problem: str = ""


def walk(folder: Path, out: Path) -> Iterator[FolderItem]:
    """The files under a folder but not under `out`: lazily, in the file system's order, and through links."""
    return _walk(str(folder), "", {_identity(out.stat())}, {_identity(folder.stat())})


def _identity(status: os.stat_result) -> tuple[int, int]:
    return status.st_dev, status.st_ino


def _walk(path: str, prefix: str, avoided: set[tuple[int, int]], above: set[tuple[int, int]]) -> Iterator[FolderItem]:
    try:
        with os.scandir(path) as entries:
            for entry in entries:
                name = prefix + entry.name
                try:
                    if _LEFT_BEHIND.fullmatch(entry.name) or is_projects_own(entry.path):
                        yield FolderItem(name, hidden=True)
                    elif entry.is_file():
                        yield FolderItem(name)
                    elif not stat.S_ISDIR((status := os.stat(entry)).st_mode):  # noqa: PTH116
                        yield FolderItem(name, problem=f"{entry.path} is not a regular file")
                    elif _identity(status) in above or _identity(status) in avoided:
                        continue
                    elif Path(entry, LEDGER_FOLDER).is_dir():  # translations, perhaps into another language
                        yield FolderItem(name, hidden=True)
                    else:
                        yield from _walk(entry.path, name + "/", avoided, above | {_identity(status)})
                except OSError as error:
                    yield FolderItem(name, problem=f"cannot read {entry.path}: {error.strerror}")
    except OSError as error:
        yield FolderItem(prefix, problem=f"cannot read {path}: {error.strerror}")
