"""A teacher's translations, each of which is made only once.

They stay in memory while the teacher does. Inside `kept_in`, they also go to disk, a chunk at a time: a folder for each
teacher, with files that map the hashes of lines to their translations.
"""

import contextlib
import json
import logging
import random
import shutil
import weakref
from collections.abc import Iterator, Sequence
from pathlib import Path

from pivotmt import drafts
from pivotmt.errors import InputError
from pivotmt.parallel import ranks
from pivotmt.progress import track
from pivotmt.settings.beam import Beam
from pivotmt.storage.fingerprints import fingerprint
from pivotmt.storage.registry import NAMES
from pivotmt.tensors.checkpoints import place_beside
from pivotmt.text.files import expanded, write_lines
from pivotmt.translator.contract import Query, Translator, as_segments

logger = logging.getLogger(__name__)

CHUNK = 1000  # lines

_folder: Path | None = None
_in_memory: dict[int, dict[tuple[bool, Beam], dict[str, str]]] = {}  # by the leg's id


@contextlib.contextmanager
def kept_in(folder: str | Path | None) -> Iterator[None]:
    """Keep teachers' translations in this folder during the block. None changes nothing."""
    global _folder
    before, _folder = _folder, _folder if folder is None else expanded(folder)
    try:
        yield
    finally:
        _folder = before


@contextlib.contextmanager
def kept_beside(output: Path) -> Iterator[None]:
    """Keep them among an output's checkpoints, and remove those if the block succeeds."""
    folder = ranks.on_first(lambda: place_beside(output))
    with kept_in(folder):
        yield
    if folder:
        ranks.on_first(lambda: shutil.rmtree(folder, ignore_errors=True))


class TeacherCache:
    """Of one leg in one direction."""

    def __init__(self, leg: Translator, beam: Beam, *, backwards: bool = False) -> None:
        teacher = leg.reversed() if backwards else leg
        assert teacher
        self.teacher, self.beam, self.name = teacher, beam, f"{teacher.source}-{teacher.target}"
        if id(leg) not in _in_memory:
            weakref.finalize(leg, _in_memory.pop, id(leg))
        self.known = _in_memory.setdefault(id(leg), {}).setdefault((backwards, beam), {})
        # Nothing tells two models of a user's own class apart, so their work must not meet on disk.
        is_stored = all(type(part) in NAMES for part in (teacher, *teacher.leaves))
        self.folder = _folder / f"{self.name}.{fingerprint(teacher, beam)}" if _folder and is_stored else None

    def missing(self, lines: Sequence[str]) -> list[str]:
        """The distinct lines that are still to be translated."""
        for file in sorted(self.folder.glob("*.json")) if self.folder else ():
            with contextlib.suppress(OSError, ValueError):  # a damaged chunk is made again
                chunk = json.loads(file.read_bytes())
                self.known.update(chunk if fingerprint(chunk) == file.stem else {})
        return [line for line in dict.fromkeys(lines) if line.strip() and fingerprint(line) not in self.known]

    def translate(self, lines: Sequence[str]) -> list[str]:
        """Line for line, with "" for a translation that failed one of the teacher's checks."""
        return ranks.on_first(lambda: self._translate(lines))

    def _translate(self, lines: Sequence[str]) -> list[str]:
        with self._own_folder():
            if missing := self.missing(lines):
                place = f"; its translations are kept in {self.folder}" if self.folder else ""
                counts = f"{len(missing):,} of {len(lines):,}"
                logger.info("%s has %s lines to translate%s", self.name, counts, place)
            missing.sort(key=len)  # networks are quicker on lines of one length
            starts = range(0, len(missing), CHUNK)
            starts_mixed = random.Random(0).sample(starts, len(starts))  # so that the bar's forecast holds
            for start in track(starts_mixed, f"{self.name} translates, by {CHUNK:,} lines"):
                own = missing[start : start + CHUNK]
                found = self.teacher.best(as_segments(own), Query(self.beam))
                texts = ("" if each.failed else each.text for each in found)
                chunk = dict(zip(map(fingerprint, own), texts, strict=True))
                self.known.update(chunk)
                if self.folder:
                    write_lines(self.folder / f"{fingerprint(chunk)}.json", [json.dumps(chunk)])
        return [self.known.get(fingerprint(line), "") for line in lines]

    def _own_folder(self) -> contextlib.AbstractContextManager[object]:
        """A job that wants the same teacher waits, and then finds the work done."""
        if not self.folder:
            return contextlib.nullcontext()
        try:
            self.folder.mkdir(0o700, parents=True, exist_ok=True)
        except OSError as error:
            raise InputError(f"cannot make the folder {self.folder}: {error.strerror}", "name another place") from error
        return drafts.locked(self.folder)
