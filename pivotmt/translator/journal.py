"""A model folder's journal: what the model was told to learn and to take back, one JSON line for each change.

Lines are only ever added. A model knows the last line that it holds, and opening its folder applies the later ones.
So a correction is safe once its line is, and no save, however late, can lose one.
"""

import codecs
import io
import json
import logging
import os
import zlib
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

from pivotmt.drafts import draft_for, locked, sync
from pivotmt.errors import EncodingError, write_error
from pivotmt.storage.manifest import JOURNAL, read_manifest
from pivotmt.translator.contract import Translator
from pivotmt.translator.memory import Pair, checked_pairs, without

logger = logging.getLogger(__name__)

_RECORD_START = b'{"sources": ['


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
    return f"{start} {zlib.crc32(line)}"


def _is_torn(last: bytes) -> bool:
    """Whether a last line without LF is only the start of a record, which was then never acknowledged."""
    return (last.startswith(_RECORD_START) or _RECORD_START.startswith(last)) and not last.endswith(b"}")


def _as_written(contents: bytes, path: Path) -> bytes:
    """A journal as we write it, whatever an editor made of it, and without a torn last line."""
    if (encoding := json.detect_encoding(contents.rstrip(b"\0"))) not in ("utf-8", "utf-8-sig"):
        try:
            contents = contents.decode(encoding).encode()
        except UnicodeError:
            raise EncodingError(f"this is not {encoding} text", "save it as UTF-8", str(path)) from None
    contents = contents.rstrip(b"\0")  # a power cut may leave zeros
    lines = [line.removeprefix(codecs.BOM_UTF8).strip() for line in contents.splitlines()]
    if lines and not contents.endswith((b"\n", b"\r")) and _is_torn(lines[-1]):
        lines.pop()
    return b"\n".join([*lines, b""])


def _unread(model: Translator, folder: Path) -> tuple[list[Change], str]:
    """The changes after the model's mark, or all if that is of another journal; and the last record's mark."""
    changes, damaged, mark, path = [], [], model.journal_mark, folder / JOURNAL
    file = io.BytesIO(contents := _as_written(path.read_bytes(), path))
    place, _, checksum = mark.partition(" ")
    start = file.seek(int(place or 0))
    if is_lost := _mark(start, file.readline()) != mark:
        file.seek(0)
    for number, line in enumerate(file, contents.count(b"\n", 0, file.tell()) + 1):
        if line.isspace():
            continue
        try:
            entry = json.loads(text := line.decode(errors="replace"))
            change = Change(*(entry[name] for name in Change._fields))
            change.applied([])
            changes += [change] * (entry["languages"] == [model.source, model.target])
        except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
            damaged.append(number)
            continue
        if text.encode() != line:  # a sound record in another encoding, which a later save must not pass over
            raise EncodingError("this is not UTF-8 text", "save the file as UTF-8", str(path), number)
        mark = _mark(file.tell() - len(line), line)
        if is_lost and mark.endswith(f" {checksum}"):  # an editor has only moved it
            changes, is_lost = [], False
    if damaged:
        message = "%s, line %d: a damaged line (of %d), whose corrections are left out; mend it before you teach more"
        logger.warning(message, path, damaged[0], len(damaged))
    return changes, mark


def _appended(path: Path, text: str) -> str:
    """Add a line, in the place of any torn one, and give its mark once it would survive a power cut."""
    line = text.encode() + b"\n"
    path.parent.mkdir(0o700, exist_ok=True)
    contents = path.read_bytes() if path.exists() else b""
    if is_rewritten := (earlier := _as_written(contents, path)) != contents:
        with draft_for(place := path.resolve()) as draft:
            draft.write(earlier)
            draft.close()
            sync(Path(draft.name))
            Path(draft.name).replace(place)
    with open(path, "ab", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
        file.write(line)
    for own in (path, path.parent, path.parent.parent)[: 1 if earlier and not is_rewritten else None]:
        sync(own)
    return _mark(len(earlier), line)
