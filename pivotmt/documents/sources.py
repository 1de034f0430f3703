"""A file to read: its kind, its limits, and its text in the encoding that it declares."""

import codecs
import contextlib
import io
import itertools
import os
import re
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from pivotmt.errors import EncodingError, InputError
from pivotmt.text.files import ARCHIVES, byte_blocks, display_name, expanded, iter_lines
from pivotmt.text.paragraphs import Layout, one_line

MEGABYTE = 1 << 20
LARGEST_DOCUMENT, LARGEST_CORPUS = 200 * MEGABYTE, 4096 * MEGABYTE  # unpacked

DECLARATION = re.compile(
    r"""(?:<\?xml[^<>]*encoding|<meta[^<>]*charset|"Content-Type:[^"]*charset)\s*=\s*["']?([\w\-]+)""", re.IGNORECASE
)
DECLARED_WITHIN = 1 << 14  # bytes
_ODD_SPACE = re.compile(r"[^\S \t]")
_BYTE_ORDER_MARKS = {codecs.BOM_UTF32_LE: "utf-32", codecs.BOM_UTF32_BE: "utf-32"}  # before UTF-16's, which start alike
_BYTE_ORDER_MARKS |= {codecs.BOM_UTF8: "utf-8", codecs.BOM_UTF16_LE: "utf-16", codecs.BOM_UTF16_BE: "utf-16"}
_ASCII = rb"<a+AGE-\u0041>"  # UTF-16, UTF-7 and Python's escapes read fewer characters here


class Source(NamedTuple):
    """A file, and how the user asks for it to be read."""

    path: str
    encoding: str = "utf-8"
    layout: Layout = "auto"
    earlier: str = ""  # a file that its translation will replace, and whose messages must not be lost


def unpacked_name(path: str | Path) -> Path:
    return Path(path).with_suffix("") if Path(path).suffix.lower() in ARCHIVES else Path(path)


def suffix_of(path: str | Path) -> str:
    """A file's suffix in lower case, beneath any compression."""
    return unpacked_name(path).suffix.lower()


def check_size(name: str, size: int, limit: int) -> None:
    if size > limit:
        raise InputError(f"{name} holds over {limit // MEGABYTE:,} MB, which is the limit; cut it into several files")


def check_file_size(path: str, limit: int) -> None:
    with contextlib.suppress(OSError):  # the reader says what is wrong with such a file
        check_size(path, expanded(path).stat().st_size, limit)


def _limited(path: str, encoding: str, limit: int) -> Iterator[str]:
    check_file_size(path, limit)
    name, size = display_name(path), 0
    for line in iter_lines(path, marked_encoding(first_bytes(path)) or encoding):
        size += len(line) + 1
        check_size(name, size, limit)
        yield line


def limited_lines(path: str, encoding: str, limit: int) -> Iterator[str]:
    """The lines of a file that is neither empty nor over `limit`. A byte order mark overrules `encoding`."""
    lines = _limited(path, encoding, limit)
    if (first := next(lines, None)) is None:
        raise InputError(f"{display_name(path)} is empty; name a file with text in it")
    yield first
    yield from lines


def cut_at_returns(lines: Iterable[str]) -> Iterator[str]:
    """A file's lines. If it has no LF, as "CSV (Macintosh)" has none, CR ends them."""
    first = list(itertools.islice(lines := iter(lines), 2))
    return itertools.chain(first[0].split("\r") if len(first) == 1 else first, lines)


def text_lines(source: Source, limit: int = sys.maxsize) -> Iterator[str]:
    """The lines of a file that may be empty, and whose format has no way to declare an encoding."""
    for number, line in enumerate(cut_at_returns(_limited(source.path, source.encoding, limit)), 1):
        if "\0" in line:
            raise _binary_data(source.path, number)
        yield line


def tidy_lines(lines: Iterable[str]) -> list[str]:
    """The lines, with plain spaces for all white space but tabs, for parsers that know no other."""
    return [_ODD_SPACE.sub(" ", line) for line in cut_at_returns(lines)]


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
    declared = declared_encoding(path)
    try:
        yield from limited_lines(path, declared or encoding, limit)
    except EncodingError as error:
        if declared:
            error.cause, error.remedy = f"{error.cause}, though the file declares it to be", "correct the declaration"
        raise


def whole_text(source: Source, limit: int) -> str:
    """A file in which LF, CR and both together end lines, with LF after each."""
    text = "\n".join([*declared_lines(source.path, source.encoding, limit), ""]).replace("\r", "\n")
    if "\0" in text:
        raise _binary_data(source.path, text.count("\n", 0, text.index("\0")) + 1)
    return text


def _binary_data(path: str, line: int) -> EncodingError:
    return EncodingError("this is binary data, or UTF-16", "give --encoding if it is text", path, line)


def marked_encoding(head: bytes) -> str | None:
    return next((name for mark, name in _BYTE_ORDER_MARKS.items() if head.startswith(mark)), None)


def first_bytes(path: str) -> bytes:
    """The start of a file. A pipe, which can be read only once, gives nothing."""
    return next(byte_blocks(path), b"") if path != "-" and os.path.isfile(expanded(path)) else b""  # noqa: PTH113


def declared_encoding(path: str) -> str | None:
    """The encoding that a file's byte order mark or declaration names."""
    if marked := marked_encoding(head := first_bytes(path)):
        return marked
    if not (match := DECLARATION.search(head[:DECLARED_WITHIN].decode("latin-1"))):
        return None
    try:
        name = codecs.lookup(match[1]).name
        has_ascii = len(_ASCII.decode(name, "replace")) == len(_ASCII)
    except (LookupError, UnicodeError):  # such as the CHARSET of a template, or a codec that is not for files
        return None
    # As in browsers: a declaration that reads as ASCII is not in UTF-16, and Latin-1 means its Windows superset.
    return {"iso8859-1": "cp1252", "ascii": "cp1252"}.get(name, name) if has_ascii else "utf-8"


@contextlib.contextmanager
def refusing_damage(path: str, kind: str) -> Iterator[None]:
    """Report any error as damage to the file: parsers of binary formats raise errors of every class."""
    try:
        yield
    except (InputError, MemoryError):
        raise
    except Exception as error:
        raise InputError(
            f"cannot read {path}: it is damaged, has a password, or is not {kind} "
            f"({one_line(str(error)[:200]) or type(error).__name__}); save it again"
        ) from error
