"""The text of an uploaded file. As a program, it reads one whose parser could take any time or memory."""

import json
import sys
from pathlib import Path

from pivotmt.bulk import walking
from pivotmt.bulk.layout import Slot
from pivotmt.documents.sources import LARGEST_DOCUMENT, declared_lines
from pivotmt.errors import InputError

_PARSER_BYTES = 1 << 30


def slots_of(path: Path) -> list[Slot]:
    return [slot for block in walking.read(path, "utf-8", "auto") for slot in block]


def markup_of(path: Path) -> list[Slot]:
    return [Slot("", "\n".join(declared_lines(str(path), "utf-8", LARGEST_DOCUMENT)), "\n")]


def _limit_memory() -> None:
    if sys.platform == "linux":
        import resource

        import psutil

        most = psutil.Process().memory_info().vms + _PARSER_BYTES
        resource.setrlimit(resource.RLIMIT_AS, (most, most))


if __name__ == "__main__":
    _limit_memory()
    try:
        json.dump(slots_of(Path(sys.argv[1])), sys.stdout)
    except InputError as error:
        json.dump(str(error), sys.stdout)
