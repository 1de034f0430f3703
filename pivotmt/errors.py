"""The exception that stands for a user's mistake, and words for the failures that are nobody's."""

import errno
import re
import shlex
import sys

# torch raises a plain RuntimeError when the host's allocator or a mapping fails.
_NO_MEMORY = re.compile(r"can't allocate memory|cannot allocate memory|not enough memory|bad_alloc|out of memory", re.I)


class InputError(ValueError):
    """Bad input, which commands print as "place, line N: cause; remedy" before they exit with 2.

    A caller that knows the place or the remedy better sets that attribute, and raises the error again.
    """

    def __init__(self, cause: str, remedy: str = "", place: str = "", line: int = 0) -> None:
        super().__init__(cause)
        self.cause, self.remedy, self.place, self.line = cause, remedy, place, line

    def __str__(self) -> str:
        place = f"{self.place}, line {self.line}" if self.line else self.place
        return "; ".join(filter(None, [f"{place}: {self.cause}" if place else self.cause, self.remedy]))


class EncodingError(InputError):
    """Bytes that are not text in the encoding that they were read in."""


def write_error(place: object, error: OSError) -> InputError:
    full = error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
    return InputError(f"cannot write {place}: {error.strerror or error}{'; make room, or write elsewhere' * full}")


def missing_extra(need: str, extra: str) -> InputError:
    """An error with the install line, which names this Python and the extra's packages, so it needs no checkout."""
    from importlib import metadata

    try:
        listed = [line.partition(";") for line in metadata.requires("pivotmt") or ()]
    except metadata.PackageNotFoundError:  # run from a checkout
        listed = []
    packages = [package.strip() for package, _, marker in listed if extra in re.findall(r"[\w-]+", marker)]
    line = shlex.join([sys.executable, "-m", "pip", "install", *(packages or [f".[{extra}]"])])
    return InputError(f"{need}, from pivotmt's extra `{extra}`; run: {line}")


def out_of_memory(error: BaseException) -> str | None:
    """One line for the user, if an allocation failed."""
    if not (isinstance(error, MemoryError) or (isinstance(error, RuntimeError) and _NO_MEMORY.search(str(error)))):
        return None
    if "CUDA" in str(error):
        return "the GPU ran out of memory; free some, lower the budget with --set memory=GB, or give --device cpu"
    return "out of memory; free some, lower the budget with --set memory=GB, or give fewer --threads or less text"
