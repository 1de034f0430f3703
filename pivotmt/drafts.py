"""Files that take their place only once they are whole, and the locks that keep writers apart.

A lock ends with its process, however that ends. So a draft that nobody holds was left by a writer that was killed.
"""

import contextlib
import hashlib
import itertools
import os
import stat
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

from pivotmt import audience

if sys.platform != "win32":
    import fcntl


def expanded(path: str | os.PathLike[str]) -> Path:
    return Path(os.path.expanduser(path))  # noqa: PTH111 (Path.expanduser raises on a file named "~draft")


@contextlib.contextmanager
def locked(path: Path, *, shared: bool = False, wait: bool = True) -> Iterator[bool]:
    """Hold a file or folder, without a lock file. False if another holds it; True also where there are no locks."""
    free = True
    with contextlib.ExitStack() as stack:
        if sys.platform != "win32":
            try:
                descriptor = os.open(path, os.O_RDONLY | os.O_NONBLOCK)
                stack.callback(os.close, descriptor)
                fcntl.flock(descriptor, (fcntl.LOCK_SH if shared else fcntl.LOCK_EX) | (0 if wait else fcntl.LOCK_NB))
            except OSError as error:
                free = not isinstance(error, BlockingIOError)
        yield free


def sync(path: Path) -> None:
    """Make a file, or the names in a folder, survive a power cut."""
    folder = path.is_dir()
    with contextlib.suppress(OSError) if folder else contextlib.nullcontext():  # not every system syncs folders
        descriptor = os.open(path, os.O_RDWR if sys.platform == "win32" else os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


@contextlib.contextmanager
def own_folder(folder: Path) -> Iterator[None]:
    """Make a folder and be its only writer. If it is new and stays empty, it goes again."""
    made = [path for path in (folder, *folder.parents) if not path.exists()]
    try:
        folder.mkdir(audience.current().mode(folder, 0o777), parents=True, exist_ok=True)
        with locked(folder):
            yield
    except BaseException:
        for path in made:
            with contextlib.suppress(OSError):
                path.rmdir()
        raise


def draft_name(name: str, number: int = 0) -> str:
    """The same for every run, so that the next one finds what a killed one left, without listing the folder."""
    return f".pivotmt-{hashlib.sha256(os.fsencode(f'{number} {name}')).hexdigest()[:16]}.tmp"


def _remove_if_abandoned(draft: Path) -> None:
    with contextlib.suppress(OSError):  # there is none, or it is another user's
        found = draft.lstat()
        with locked(draft, wait=False) as free:
            if free and os.path.samestat(found, draft.lstat()):
                draft.unlink()


def _is_at(file: BinaryIO, path: Path) -> bool:
    try:
        return os.path.samestat(os.fstat(file.fileno()), path.lstat())
    except FileNotFoundError:
        return False


@contextlib.contextmanager
def draft_for(place: Path) -> Iterator[BinaryIO]:
    """A new file beside `place`. Close it and rename it inside the block, or it is deleted."""
    for number in itertools.count():
        draft = place.with_name(draft_name(place.name, number))
        _remove_if_abandoned(draft)
        try:
            file = open(draft, "xb", opener=audience.current().create)  # noqa: SIM115
        except FileExistsError:  # another writer is at work
            continue
        with file, locked(draft, wait=False) as free:
            if not (free and _is_at(file, draft)):  # another took it for abandoned before it was locked
                continue
            identity = draft.lstat()
            try:
                if place.exists():
                    draft.chmod(audience.current().mode(draft, stat.S_IMODE(place.stat().st_mode)))
                yield file
            finally:
                with contextlib.suppress(OSError):  # on a full disk, closing fails as the write did
                    file.close()
                with contextlib.suppress(FileNotFoundError):
                    if os.path.samestat(identity, draft.lstat()):
                        draft.unlink()
            return
