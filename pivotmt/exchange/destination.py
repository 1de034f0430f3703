"""The folder of an exported system, which a new export replaces only once it is whole."""

import contextlib
import re
import shutil
import zlib
from collections.abc import Iterable, Iterator
from pathlib import Path

from pivotmt.drafts import draft_name, own_folder, sync
from pivotmt.errors import InputError, write_error
from pivotmt.exchange.ini import SIGNATURE

INI, PHRASE_TABLE, REORDERING_TABLE = "moses.ini", "phrase-table.gz", "reordering-table.gz"
_OWN_FILE = re.compile(rf"{INI}|{PHRASE_TABLE}|{REORDERING_TABLE}|lm\d+\.arpa")
_CHECKSUM = "# Checksum: "
# The new export's folder goes by these names in turn, so that a rerun can tell how far a killed one came.
_WRITING, _WHOLE, _MOVING = map(draft_name, ("writing", "whole", "moving"))


def with_checksum(lines: Iterable[str]) -> list[str]:
    """The lines of a moses.ini, with a comment by which a later export knows whether it has been edited."""
    first, *rest = lines
    return [first, f"{_CHECKSUM}{zlib.crc32(''.join(rest).encode(errors='replace'))}", *rest]


def _contents(folder: Path) -> list[Path]:
    """A folder's entries, moses.ini first. It goes first and comes last, so it never describes two exports mixed."""
    paths = (path for path in folder.iterdir() if path.name not in (_WRITING, _WHOLE, _MOVING))
    return sorted(paths, key=lambda path: path.name != INI)


def _has_own_files(folder: Path) -> bool:
    return folder.is_dir() and all(_OWN_FILE.fullmatch(path.name) for path in _contents(folder))


def _is_export(folder: Path) -> bool:
    lines = (folder / INI).read_bytes().decode(errors="replace").splitlines() if (folder / INI).is_file() else []
    if not (lines and lines[0].startswith(SIGNATURE)):
        return False
    others = [line for line in lines if not line.startswith(_CHECKSUM)]
    is_edited = lines not in (with_checksum(others), others)  # 0.1.0 wrote no checksum
    return not is_edited and _has_own_files(folder)


def _is_replaceable(folder: Path) -> bool:
    if not folder.is_dir():
        return False
    if (folder / _WHOLE).is_dir() or (folder / _MOVING).is_dir():
        return _has_own_files(folder) or all(map(_has_own_files, _contents(folder)))
    return _is_export(folder) or all(map(_is_export, _contents(folder)))


def _remove(path: Path) -> None:
    if path.is_dir() and not path.is_symlink():
        for inner in _contents(path):
            inner.unlink()
        shutil.rmtree(path)
    else:
        path.unlink()


def _settle(folder: Path) -> None:
    """Drop a new export that is not whole, or put one that is in the place of the old."""
    shutil.rmtree(folder / _WRITING, ignore_errors=True)
    if (folder / _WHOLE).is_dir():
        for path in _contents(folder):
            _remove(path)
        (folder / _WHOLE).rename(folder / _MOVING)
    if (folder / _MOVING).is_dir():
        for path in reversed(_contents(folder / _MOVING)):
            path.rename(folder / path.name)
        (folder / _MOVING).rmdir()


def _check(folder: Path) -> None:
    if folder.exists() and not _is_replaceable(folder):
        raise InputError(f"{folder} holds something other than an unedited export; name a new or empty folder")


@contextlib.contextmanager
def replacing(folder: Path) -> Iterator[Path]:
    """A draft folder, whose contents replace those of `folder`."""
    try:
        _check(folder)
        with own_folder(folder):
            _settle(folder)
            try:
                (folder / _WRITING).mkdir()
                yield folder / _WRITING
                _check(folder)  # the user may have put something there meanwhile
                if _contents(folder):  # the earlier export may go only once this one would survive a power cut
                    for path in (folder / _WRITING).rglob("*"):
                        sync(path)
                (folder / _WRITING).rename(folder / _WHOLE)
            finally:
                _settle(folder)
    except (InputError, OSError) as error:
        if isinstance(cause := error if isinstance(error, OSError) else error.__cause__, OSError):
            raise write_error(f"the system to {folder}", cause) from error  # and not to a draft, which is gone
        raise
