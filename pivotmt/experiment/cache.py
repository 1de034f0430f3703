"""Finished stages, kept under a hash of everything that they were made from: data, settings and code.

A stage's record is written last and at once, so a stopped run leaves either a whole stage or none.
"""

import functools
import hashlib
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

from pivotmt.errors import InputError
from pivotmt.text.files import write_lines

Value = TypeVar("Value")

log = logging.getLogger(__name__)

_LIBRARIES = ("torch", "numpy", "regex", "sacrebleu", "sentencepiece")


def digest(*values: Any) -> str:
    """A hash of JSON values."""
    return hashlib.sha256(json.dumps(values, sort_keys=True).encode()).hexdigest()[:24]


@functools.cache
def versions() -> dict[str, str]:
    package, code = Path(__file__).parents[1], hashlib.sha256()
    for path in sorted(package.rglob("*.py")):
        code.update(path.relative_to(package).as_posix().encode() + b"\0" + path.read_bytes())
    return {"code": code.hexdigest()[:16]} | {name: metadata.version(name) for name in _LIBRARIES}


def make_folder(folder: Path) -> Path:
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"cannot make the folder {folder}: {error.strerror}; name another place") from error
    if not os.access(folder, os.W_OK):
        raise InputError(f"{folder} is not a folder that you can write to; name another place")
    return folder


@dataclass(frozen=True)
class Finished(Generic[Value]):
    value: Value
    key: str
    seconds: float  # what the stage took when it was really run
    reused: bool


class Cache:
    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def place(self, name: str, key: str) -> Path:
        return self.folder / name / key

    def stage(
        self, name: str, inputs: Any, make: Callable[[Path], Any], read: Callable[[Any, Path], Value]
    ) -> Finished[Value]:
        """Run a stage unless it has been run on these inputs.

        `make` may fill the folder that it is given, and returns JSON values; `read` opens the two.
        Jobs that want the same stage at once wait for the first of them.
        """
        key = digest(name, inputs, versions())
        folder = self.place(name, key)
        make_folder(folder.parent)
        record = folder.with_suffix(".json")
        with FileLock(folder.with_suffix(".lock")):
            if record.exists():
                try:
                    kept = json.loads(record.read_bytes())
                    return Finished(read(kept["value"], folder), key, kept["seconds"], reused=True)
                except ValueError:
                    log.warning("%s is damaged, and will be made again", folder)
                    record.unlink()
            shutil.rmtree(folder, ignore_errors=True)
            start = time.perf_counter()
            value = make(folder)
            seconds = time.perf_counter() - start
            text = json.dumps({"seconds": seconds, "value": value})
            write_lines(record, [text])
        # Reading back makes a fresh run and a resumed one go on from the same thing.
        return Finished(read(json.loads(text)["value"], folder), key, seconds, reused=False)

    def value(self, name: str, inputs: Any, make: Callable[[], Any]) -> Finished[Any]:
        """A stage that gives only JSON values."""
        return self.stage(name, inputs, lambda _: make(), lambda value, _: value)
