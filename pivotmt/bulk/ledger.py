"""The output folder, and its record of what was written there, from which text and with which settings.

A translation is drafted in a hidden folder, entered in the record, and only then moved to its place. It counts as done
if the file in that place has the digest of an entry for today's source and settings. So a kill at any moment is safe.
"""

import contextlib
import errno
import hashlib
import itertools
import os
import shutil
import sqlite3
import stat
from collections.abc import Iterator, Sequence
from enum import Enum, auto
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

from pivotmt import audience
from pivotmt.drafts import locked
from pivotmt.errors import InputError, write_error
from pivotmt.storage.fingerprints import fingerprint
from pivotmt.storage.first_fingerprints import first_fingerprint

LEDGER_FOLDER = ".pivotmt"

_TABLE = "written (name BLOB, origin BLOB, output BLOB, PRIMARY KEY (name, origin, output)) WITHOUT ROWID"
_NO_ROOM = (errno.ENOSPC, errno.EDQUOT)
_DIGEST_BYTES = 16
_RECORD = "written.sqlite"


class State(Enum):
    MISSING = auto()
    STALE = auto()  # ours, but of another text or with other settings
    DONE = auto()
    EDITED = auto()  # since it was done
    FOREIGN = auto()  # not as we wrote it, nor up to date


class Draft(NamedTuple):
    name: str  # of its place in the output folder
    origin: bytes  # the digest of its source and settings
    path: Path
    readers: audience.Audience


def digest(path: Path, seed: bytes = b"") -> bytes:
    with path.open("rb", buffering=0) as file:
        return hashlib.file_digest(file, lambda: hashlib.sha256(seed)).digest()[:_DIGEST_BYTES]


def check_folders(folder: Path, out: Path) -> None:
    if not folder.is_dir():
        raise InputError(f"cannot read {folder}: there is no such folder")
    if folder.resolve().is_relative_to(out.resolve()):
        raise InputError(f"translations in {out} could overwrite the documents in {folder}; name another folder")
    if out.exists() and not out.is_dir():
        raise InputError(f"{out} is a file; name a new folder for the translations")
    if out.exists() and not (out / LEDGER_FOLDER).is_dir() and any(out.glob("[!.]*")):
        raise InputError(f"{out} holds something other than pivotmt's translations; name a new or empty folder")


class Ledger:
    def __init__(self, out: Path, database: sqlite3.Connection, drafts: Path, settings: Sequence[Any]) -> None:
        self.out, self.database, self.drafts, self.settings = out, database, drafts, settings
        self.numbers, self.seed = itertools.count(), fingerprint(*settings).encode()
        self.readers = audience.current()  # of the model; each translation adds only its own document
        self._stale: dict[str, tuple[int, int]] = {}  # the files that may be replaced, as `check` found them

    @cached_property
    def _first_seed(self) -> bytes | None:
        return first_fingerprint(*self.settings)

    def check(self, name: str, source: Path) -> tuple[bytes, State]:
        """The origin that a translation of `source` would have now, and the state of the one called `name`."""
        origin = digest(source, self.seed)
        state = self._state(name, origin)
        if state in (State.STALE, State.FOREIGN) and self._first_seed:
            state = self._state(name, digest(source, self._first_seed))
        return origin, state

    def _state(self, name: str, origin: bytes) -> State:
        place = self.out / name
        if not os.path.lexists(place):
            return State.MISSING
        try:
            found = place.stat()
        except OSError:  # a link that leads nowhere
            return State.FOREIGN
        if not stat.S_ISREG(found.st_mode):
            return State.FOREIGN
        output = digest(place)
        rows = self.database.execute(
            "SELECT origin, output FROM written WHERE name = ?", [os.fsencode(name)]
        ).fetchall()
        if (origin, output) in rows:
            return State.DONE
        if any(output == row[1] for row in rows) or not found.st_size:  # a power cut may leave a file empty
            self._stale[name] = found.st_mtime_ns, found.st_size
            return State.STALE
        return State.EDITED if any(origin == row[0] for row in rows) else State.FOREIGN

    def new_draft(self, name: str, origin: bytes, source: Path) -> Draft:
        readers = self.readers.after_reading(source)
        readers.restrict(self.drafts.with_name(_RECORD))
        return Draft(name, origin, self.drafts / str(next(self.numbers)), readers)

    def enter(self, drafts: Sequence[Draft]) -> None:
        rows = [(os.fsencode(draft.name), draft.origin, digest(draft.path)) for draft in drafts]
        with self.database:
            self.database.executemany("INSERT OR IGNORE INTO written VALUES (?, ?, ?)", rows)

    def publish(self, draft: Draft) -> None:
        """Move a draft to its place. InputError is for what concerns this document alone, such as too long a name."""
        place = self.out / draft.name
        try:
            found = (place if (is_taken := place.exists()) else draft.path).stat()
            if is_taken and self._stale.pop(draft.name, None) != (found.st_mtime_ns, found.st_size):
                raise InputError(f"{place} was written or edited while it was being translated, and stays")
            wanted = stat.S_IMODE(found.st_mode)
            with contextlib.suppress(PermissionError):  # the file system has no modes
                draft.path.chmod(draft.readers.mode(place, wanted))
            try:
                draft.path.replace(place)
            except FileNotFoundError:
                place.parent.mkdir(parents=True, exist_ok=True)
                draft.path.replace(place)
        except OSError as error:
            if error.errno in _NO_ROOM:
                raise
            raise write_error(place, error) from error


@contextlib.contextmanager
def open_ledger(out: Path, settings: Sequence[Any]) -> Iterator[Ledger]:
    """The ledger of a folder, for translations that depend on `settings`: the model, and how it is used."""
    home = out / LEDGER_FOLDER
    drafts, record = home / "drafts", home / _RECORD
    try:
        home.mkdir(parents=True, exist_ok=True)
        with locked(home, wait=False) as free, contextlib.closing(sqlite3.connect(record)) as database:
            if not free:
                raise InputError(f"another translation is writing to {out}; wait for it, or name another folder")
            shutil.rmtree(drafts, ignore_errors=True)
            try:
                drafts.mkdir(0o700)
                database.execute(f"CREATE TABLE IF NOT EXISTS {_TABLE}")
                with audience.separate(audience.current()):
                    yield Ledger(out, database, drafts, settings)
            finally:
                shutil.rmtree(drafts, ignore_errors=True)
    except OSError as error:
        raise write_error(out, error) from error
    except sqlite3.OperationalError as error:
        raise InputError(f"cannot write {record}: {error}; make room, or write elsewhere") from error
    except sqlite3.DatabaseError as error:
        raise InputError(f"{record} is damaged ({error}); translate into a new folder") from error
