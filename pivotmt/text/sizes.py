"""How much text there is, found before any work on it."""

import contextlib
import math
import os
import stat
import sys
from collections.abc import Iterable

from pivotmt.text.files import expanded

_ENOUGH = 1 << 26  # more than any caller asks about, so a huge folder need not be walked to its end


def characters_in(*texts: Iterable[str]) -> int:
    return sum(sum(map(len, lines)) for lines in texts)


def bytes_in(names: Iterable[str], of_a_pipe: float = math.inf) -> float:
    """The size of some files and folders. What cannot be read counts as empty: its reader will say what is wrong."""
    total, waiting = 0.0, list(names)
    seen: set[tuple[int, int]] = set()  # links may lead in a circle
    while waiting and total < _ENOUGH:
        name = waiting.pop()
        with contextlib.suppress(OSError, ValueError):
            status = os.fstat(sys.stdin.fileno()) if name == "-" else expanded(name).stat()
            if stat.S_ISREG(status.st_mode):
                total += status.st_size
            elif not stat.S_ISDIR(status.st_mode):
                total += of_a_pipe
            elif (status.st_dev, status.st_ino) not in seen:
                seen.add((status.st_dev, status.st_ino))
                waiting += map(str, expanded(name).absolute().iterdir())
    return total
