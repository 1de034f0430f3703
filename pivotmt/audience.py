"""Who may read what a process writes: nobody who could not read every file that it has read.

Text passes through lists and tensors, which cannot say where they came from, so the process remembers instead.
"""

import contextlib
import os
import stat
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

GROUP, OTHERS = stat.S_IRWXG, stat.S_IRWXO


def _kept_out_by_folders(path: Path) -> int:
    modes, folder = [], os.path.realpath(path)
    while folder != (folder := os.path.dirname(folder)):  # noqa: PTH120 (a folder of small documents waits for this)
        with contextlib.suppress(FileNotFoundError, NotADirectoryError):
            modes.append(os.stat(folder).st_mode)  # noqa: PTH116
    return sum(bits for bits in (GROUP, OTHERS) if not all(mode & bits & 0o111 for mode in modes))


@dataclass(frozen=True)
class Audience:
    barred: int = 0  # the permission bits of those whom some input's own mode keeps out
    shut_out: int = 0  # of those who cannot enter a folder above some input
    groups: frozenset[int] = frozenset()  # of the inputs that others cannot read

    def after_reading(self, path: Path) -> "Audience":
        found = path.stat()
        if not stat.S_ISREG(found.st_mode):  # the mode of a pipe or a terminal says nothing about its text
            return self
        barred = sum(bits for bits in (GROUP, OTHERS) if not found.st_mode & bits & 0o444)
        groups = self.groups | {found.st_gid} if barred else self.groups
        return Audience(self.barred | barred, self.shut_out | _kept_out_by_folders(path), groups)

    def mode(self, place: Path, wanted: int) -> int:
        """What is left of the `wanted` mode for a file or folder that is, or will be, at `place`."""
        group = next(path for path in (place, *place.absolute().parents) if path.exists()).stat().st_gid
        barred = self.barred | (GROUP if self.groups - {group} else 0)
        return wanted & ~barred & ~(self.shut_out and self.shut_out & ~_kept_out_by_folders(place))

    def restrict(self, path: Path) -> None:
        wanted = stat.S_IMODE(path.stat().st_mode)
        if (mode := self.mode(path, wanted)) != wanted:
            with contextlib.suppress(PermissionError):  # the file system has no modes, or the file is another's
                path.chmod(mode)

    def create(self, path: str, flags: int) -> int:
        """An `opener` for `open`, with which a new file is never too readable, even for a moment."""
        return os.open(path, flags, self.mode(Path(path), 0o666))


_current = Audience()


def current() -> Audience:
    return _current


def note_input(path: Path) -> None:
    """Narrow the audience of all later outputs to those who may read this file."""
    global _current
    with contextlib.suppress(OSError):  # whoever reads it will say what is wrong
        _current = _current.after_reading(path)


@contextlib.contextmanager
def separate(start: Audience) -> Iterator[None]:
    """For work that writes all its results itself, so that what it reads need not bear on later work."""
    global _current
    before, _current = _current, start
    try:
        yield
    finally:
        _current = before
