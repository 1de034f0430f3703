"""Finished stages, kept under a hash of everything that they were made from: data, settings and code.

A stage's record is written last and at once, so a stopped run leaves either a whole stage or none.
"""

import contextlib
import functools
import json
import logging
import os
import shutil
import time
from collections.abc import Callable
from dataclasses import dataclass
from importlib import metadata
from pathlib import Path
from typing import Any, Generic, TypeVar

from filelock import FileLock

from pivotmt import audience
from pivotmt.errors import InputError
from pivotmt.parallel import ranks
from pivotmt.storage.fingerprints import fingerprint
from pivotmt.text.files import write_lines

Value = TypeVar("Value")

logger = logging.getLogger(__name__)

_LIBRARIES = ("torch", "numpy", "regex", "sacrebleu", "sentencepiece")


@functools.cache
def versions() -> dict[str, str]:
    """The versions of all that a stage's result depends on besides its inputs."""
    package = Path(__file__).parents[1]
    code = fingerprint({path.relative_to(package).as_posix(): path.read_bytes() for path in package.rglob("*.py")})
    return {"code": code} | {name: metadata.version(name) for name in _LIBRARIES}


def make_folder(folder: Path) -> Path:
    try:
        folder.mkdir(audience.current().mode(folder, 0o777), parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"cannot make the folder {folder}: {error.strerror}; name another place") from error
    if not os.access(folder, os.W_OK):
        raise InputError(f"{folder} is not a folder that you can write to; name another place")
    return folder


def lock_on_first(path: Path) -> contextlib.AbstractContextManager[Any]:
    """A lock among jobs. The first rank holds it for its job, whose other ranks only read."""
    return FileLock(path, mode=audience.current().mode(path, 0o644)) if ranks.rank() == 0 else contextlib.nullcontext()


@dataclass(frozen=True)
class Finished(Generic[Value]):
    value: Value
    key: str
    seconds: float  # what the stage took when it was really run
    reused: bool


def _record(path: Path, value: Any, seconds: float) -> str:
    text = json.dumps({"seconds": seconds, "value": value})
    write_lines(path, [text])
    return text


class Cache:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.made: set[str] = set()  # the keys of the stages that this process ran
        self.made_ahead: set[str] = set()  # of those that do not count as reused when they are next opened

    def place(self, name: str, key: str) -> Path:
        return self.folder / name / key

    def stage(
        self, name: str, inputs: Any, make: Callable[[Path], Any], read: Callable[[Any, Path], Value]
    ) -> Finished[Value]:
        """Run a stage unless it has been run on these inputs.

        `make` may fill the folder that it is given, and returns JSON values; `read` opens the two.
        Jobs that want the same stage at once wait for the first of them. Every rank of a job calls `make`, and it
        must write through `ranks.on_first`.
        """
        key = ranks.on_first(lambda: fingerprint(name, inputs, versions()))
        folder = self.place(name, key)
        ranks.on_first(lambda: make_folder(folder.parent))
        if not folder.parent.is_dir():
            raise InputError(f"not every machine sees {self.folder}; put `out` or `cache` on a shared file system")
        record = folder.with_suffix(".json")

        def opened(text: str, *, reused: bool) -> Finished[Value]:
            kept = json.loads(text)
            return Finished(read(kept["value"], folder), key, kept["seconds"], reused)

        with lock_on_first(folder.with_suffix(".lock")):
            if ranks.on_first(record.exists):
                finished = None
                with contextlib.suppress(ValueError, LookupError, TypeError):
                    finished = opened(record.read_text(encoding="utf-8"), reused=key not in self.made_ahead)
                self.made_ahead.discard(key)
                if all(ranks.gather(finished is not None)) and finished:
                    return finished
                logger.warning("%s is damaged, and will be made again", folder)
                ranks.on_first(record.unlink)
            ranks.on_first(lambda: shutil.rmtree(folder, ignore_errors=True))
            start = time.perf_counter()
            value = make(folder)
            text = ranks.on_first(lambda: _record(record, value, time.perf_counter() - start))
            self.made.add(key)
        # Reading back makes a fresh run and a resumed one go on from the same thing.
        return opened(text, reused=False)

    def value(self, name: str, inputs: Any, make: Callable[[], Any]) -> Finished[Any]:
        """A stage that gives only JSON values."""
        return self.stage(name, inputs, lambda _: make(), lambda value, _: value)
