"""What the readers share: a file's kind, its limits, and the encoding that it declares."""

import codecs
import contextlib
import io
import re
import zipfile
from collections.abc import Iterable, Iterator
from pathlib import Path

from pivotmt.errors import EncodingError, InputError
from pivotmt.text.files import ARCHIVES, byte_blocks, display_name, expanded, iter_lines

MEGABYTE = 1 << 20
LARGEST_DOCUMENT, LARGEST_CORPUS = 200 * MEGABYTE, 4096 * MEGABYTE  # unpacked

_DECLARATION = re.compile(
    rb"""(?:<\?xml[^>]*encoding|<meta[^>]*charset|"Content-Type:[^"]*charset)\s*=\s*["']?([\w\-]+)""", re.IGNORECASE
)
_ODD_SPACE = re.compile(r"[^\S \t]")
_BYTE_ORDER_MARKS = {codecs.BOM_UTF8: "utf-8", codecs.BOM_UTF16_LE: "utf-16", codecs.BOM_UTF16_BE: "utf-16"}


def unpacked_name(path: str | Path) -> Path:
    return Path(path).with_suffix("") if Path(path).suffix.lower() in ARCHIVES else Path(path)


def suffix_of(path: str | Path) -> str:
    """In lower case, and beneath any compression."""
    return unpacked_name(path).suffix.lower()


def check_size(name: str, size: int, limit: int) -> None:
    if size > limit:
        raise InputError(f"{name} holds over {limit // MEGABYTE:,} MB, which is the limit; cut it into several files")


def check_file_size(path: str, limit: int) -> None:
    with contextlib.suppress(OSError):  # the reader says what is wrong with such a file
        check_size(path, expanded(path).stat().st_size, limit)


def limited_lines(path: str, encoding: str, limit: int) -> Iterator[str]:
    check_file_size(path, limit)
    name, size = display_name(path), 0
    for line in iter_lines(path, encoding):
        size += len(line) + 1
        check_size(name, size, limit)
        yield line
    if not size:
        raise InputError(f"{name} is empty; name a file with text in it")


def tidy_lines(lines: Iterable[str]) -> list[str]:
    """With plain spaces for all white space but tabs, for parsers that know no other.

    In a file without any LF, as "CSV (Macintosh)" is, CR ends the lines: these formats have no other side to shift.
    """
    lines = list(lines)
    return [_ODD_SPACE.sub(" ", line) for line in (lines[0].split("\r") if len(lines) == 1 else lines)]


def read_bytes(path: str, limit: int) -> bytes:
    check_file_size(path, limit)
    contents = io.BytesIO()
    for block in byte_blocks(path):
        contents.write(block)
        check_size(path, contents.tell(), limit)
    if not contents.tell():
        raise InputError(f"{path} is empty; name a file with text in it")
    return contents.getvalue()


def declared_lines(path: str, encoding: str, limit: int) -> Iterator[str]:
    """The lines of XML, HTML or a gettext catalogue. `encoding` applies only if the file names none."""
    declared = _declared_encoding(next(byte_blocks(path), b""))
    try:
        yield from limited_lines(path, declared or encoding, limit)
    except EncodingError as error:
        if declared:
            error.cause, error.remedy = f"{error.cause}, though the file declares it to be", "correct the declaration"
        raise


def _declared_encoding(head: bytes) -> str | None:
    for mark, name in _BYTE_ORDER_MARKS.items():
        if head.startswith(mark):
            return name
    if not (match := _DECLARATION.search(head, 0, 1 << 14)):
        return None
    try:
        name = codecs.lookup(match[1].decode()).name
    except LookupError:  # such as the CHARSET of a template
        return None
    # As in browsers: a declaration that reads as ASCII is not in UTF-16, and Latin-1 means its Windows superset.
    if name.startswith(("utf-16", "utf-32")):
        return "utf-8"
    return {"iso8859-1": "cp1252", "ascii": "cp1252"}.get(name, name)


@contextlib.contextmanager
def refusing_damage(path: str, kind: str) -> Iterator[None]:
    """Parsers of binary formats raise errors of every class on a damaged file."""
    try:
        yield
    except (InputError, MemoryError):
        raise
    except Exception as error:
        raise InputError(
            f"cannot read {path}: it is damaged, has a password, or is not {kind} "
            f"({str(error)[:200] or type(error).__name__}); save it again"
        ) from error


def read_zipped(path: str, limit: int) -> io.BytesIO:
    """A file that is a zip archive inside, once its unpacked size has been checked."""
    contents = io.BytesIO(read_bytes(path, limit))
    check_size(path, sum(member.file_size for member in zipfile.ZipFile(contents).infolist()), limit)
    return contents
