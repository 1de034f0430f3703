"""A model folder's journal: what the model was told to learn and to take back, one JSON line for each change.

Lines are only ever added. A model knows the last line that it holds, and opening its folder applies the later ones.
So a correction is safe once its line is, and no save, however late, can lose one.
"""

import codecs
import json
import logging
import os
import zlib
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

from pivotmt.drafts import locked, sync
from pivotmt.errors import write_error
from pivotmt.storage.manifest import JOURNAL, read_manifest
from pivotmt.translator.contract import Translator
from pivotmt.translator.memory import Pair, checked_pairs, without

logger = logging.getLogger(__name__)


class Change(NamedTuple):
    """The arguments of `learn`, or of `forget`."""

    sources: Sequence[str]
    targets: Sequence[str] | None
    forget: bool = False

    def applied(self, pairs: list[Pair]) -> list[Pair]:
        if self.forget:
            return without(pairs, self.sources, self.targets)
        return pairs + checked_pairs(self.sources, self.targets or (), corrections=True)


def caught_up(model: Translator, folder: Path) -> Translator:
    """The model with the changes that it lacks."""
    if not os.access(folder / JOURNAL, os.R_OK):
        return model
    with locked(folder, shared=True):
        changes, mark = _unread(model, folder)
    return _changed(model, changes, mark)


def recorded(model: Translator, folder: Path, change: Change) -> tuple[Translator, int]:
    """The model with a change, which is then on disk, and how many pairs that has added or taken back."""
    path = folder / JOURNAL
    try:
        with locked(folder):
            model = _changed(model, *_unread(model, folder)) if path.exists() else model
            changed = _changed(model, [change], model.journal_mark)
            if not (count := abs(len(changed.learned_pairs) - len(model.learned_pairs))):
                return model, 0
            # A change that fails must not be kept, or the folder would never open again.
            changed.translate(change.sources[:1], "fast")
            entry = change._asdict() | {"languages": [model.source, model.target], "id": os.urandom(8).hex()}
            return changed.but(journal_mark=_appended(path, json.dumps(entry, ensure_ascii=False))), count
    except OSError as error:
        raise write_error(f"the corrections to {folder}", error) from error


def compact(model: Translator, folder: Path, opened: dict[str, Any]) -> None:
    """Save a model that is ahead of the manifest that it was `opened` with, to spare later commands the replay.

    The journal has it all, so this yields to whoever has saved another model since.
    """
    if model.journal_mark != opened["model"]["fields"].get("journal_mark", "") and read_manifest(folder) == opened:
        model.save(folder)


def _changed(model: Translator, changes: Sequence[Change], mark: str) -> Translator:
    if changes:
        pairs = model.learned_pairs
        for change in changes:
            pairs = change.applied(pairs)
        model = model.relearned(pairs)
    return model if mark == model.journal_mark else model.but(journal_mark=mark)


def _mark(start: int, line: bytes) -> str:
    """A line's place and checksum. The checksum is that of the line as we wrote it, whatever an editor made of it."""
    checksum = zlib.crc32(line.removeprefix(codecs.BOM_UTF8).rstrip(b"\r\n") + b"\n")
    return f"{start} {checksum}"


def _is_whole(line: bytes) -> bool:
    """Whether a line was not torn. A torn one was never acknowledged, but an editor may drop the last LF."""
    try:
        return line.endswith(b"\n") or bool(json.loads(line))
    except (ValueError, RecursionError):
        return False


def _unread(model: Translator, folder: Path) -> tuple[list[Change], str]:
    """The changes after the model's mark, or all if that is of another journal; and the last line's mark."""
    changes, mark = [], model.journal_mark
    with (folder / JOURNAL).open("rb") as file:
        place, _, checksum = mark.partition(" ")
        start = file.seek(int(place or 0))
        if is_lost := _mark(start, file.readline()) != mark:
            file.seek(0)
        while _is_whole(line := file.readline()):
            if line.isspace():
                continue
            mark = _mark(file.tell() - len(line), line)
            try:
                entry = json.loads(line)
                change = Change(*(entry[name] for name in Change._fields))
                change.applied([])
                changes += [change] * (entry["languages"] == [model.source, model.target])
                if is_lost and mark.endswith(f" {checksum}"):  # an editor has only moved it
                    changes, is_lost = [], False
            except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
                logger.warning("%s has a damaged line, whose corrections are left out", folder / JOURNAL)
    return changes, mark


def _appended(path: Path, text: str) -> str:
    """Add a line, in the place of any torn one, and give its mark once it would survive a power cut."""
    line = text.encode() + b"\n"
    path.parent.mkdir(0o700, exist_ok=True)
    with open(path, "a+b", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
        file.seek(max((start := file.tell()) - 1, 0))
        if file.read() not in (b"", b"\n"):
            file.seek(0)
            last = file.read().rpartition(b"\n")[2]
            start = start + file.write(b"\n") if _is_whole(last) else file.truncate(start - len(last))
        file.write(line)
    for own in (path, path.parent, path.parent.parent)[: 1 if start else None]:
        sync(own)
    return _mark(start, line)
