"""Keeps a user's work from being lost to a command's output.

Each file that a command writes leaves an empty file in the user's cache, named after its path and bytes. A file without
one was made or changed by someone else. So a cache that is lost, or is read-only, only makes commands more careful.
"""

import contextlib
import filecmp
import hashlib
import itertools
import logging
import os
import shutil
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import TypeVar

from pivotmt.drafts import expanded
from pivotmt.errors import InputError

logger = logging.getLogger(__name__)

Piece = TypeVar("Piece")


def _place(name: str | Path) -> Path | None:
    """The file that writing to `name` would replace. Streams are only added to, and an empty file holds no work."""
    from pivotmt.text.files import is_stream

    path = expanded(name)
    is_file = str(name) != "-" and path.is_file() and not is_stream(path)
    return path.resolve() if is_file and path.stat().st_size else None


def _receipt(place: Path) -> Path:
    import platformdirs

    with place.open("rb", buffering=0) as file:
        digest = hashlib.file_digest(file, lambda: hashlib.sha256(os.fsencode(place) + b"\0"))
    return platformdirs.user_cache_path("pivotmt") / "written" / digest.hexdigest()[:32]


def _users_file(name: str | Path) -> Path | None:
    place = _place(name)
    return place if place and not os.path.lexists(_receipt(place)) else None


def check_is_ours(name: str) -> None:
    """Refuse to replace a file that is not as a command left it."""
    if _users_file(name):
        raise InputError(f"{name} was written or edited by someone else", "name another file, or move that one away")


def _spare_copy(place: Path) -> Path:
    """A second name for a file, of the kind that `cp --backup` gives and that a folder's translation passes over."""
    names = (place.with_name(f"{place.name}.~{number}~") for number in itertools.count(1))
    spare = next(path for path in names if not os.path.lexists(path))
    try:
        spare.hardlink_to(place)
    except OSError:  # the file system has no links
        spare.touch(0o600)
        try:
            shutil.copy2(place, spare)
        except BaseException:
            spare.unlink()
            raise
    return spare


@contextlib.contextmanager
def keeping(name: str | Path) -> Iterator[None]:
    """Around the writing of a file: an earlier one that is not as a command left it stays, under another name."""
    spare = _spare_copy(place) if (place := _users_file(name)) else None
    try:
        yield
    finally:
        place = _place(name)
        is_same = spare and place and filecmp.cmp(spare, place, shallow=False)
        if spare and is_same:
            spare.unlink()
        elif spare:
            logger.warning("%s was written or edited by someone else; that version is now %s", name, spare.name)
    if place and not is_same:  # a user's text stays theirs, even if the model has learned to repeat it
        with contextlib.suppress(OSError):
            (receipt := _receipt(place)).parent.mkdir(0o700, parents=True, exist_ok=True)
            receipt.touch()


def write_keeping(write: Callable[[str, Iterable[Piece]], None], name: str, pieces: Iterable[Piece]) -> None:
    """`keeping` for pieces that take long to make. It starts after the last, since a user may edit until then."""
    with contextlib.ExitStack() as stack:

        def then_keep() -> Iterator[Piece]:
            yield from pieces
            stack.enter_context(keeping(name))

        write(name, then_keep())


def write_completed(write: Callable[[str, Iterable[Piece]], None], name: str, pieces: Iterable[Piece]) -> None:
    """Write pieces that hold all that the file has now, unless it changes while they are made."""

    def contents() -> bytes:
        return place.read_bytes() if (place := _place(name)) else b""

    def then_check(before: bytes) -> Iterator[Piece]:
        yield from pieces
        if contents() != before:
            raise InputError(f"{name} was edited while it was being completed, and stays", "run the command again")

    write(name, then_check(contents()))
