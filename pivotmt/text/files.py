"""Lines of text in files, archives and pipes. Only LF ends a line, so two sides of a corpus never shift."""

import bz2
import codecs
import contextlib
import gzip
import io
import itertools
import logging
import lzma
import os
import re
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any, BinaryIO

from zlib_ng import gzip_ng, zlib_ng

from pivotmt import audience
from pivotmt.drafts import draft_for, sync
from pivotmt.drafts import expanded as expanded
from pivotmt.errors import EncodingError, InputError, write_error
from pivotmt.storage.manifest import is_model_file

logger = logging.getLogger(__name__)

_BLOCK_BYTES = 1 << 20
LONGEST_LINE = 100_000_000  # characters: a whole book on one line fits, and an endless stream does not


def _open_gzip(file: Any, mode: str) -> Any:
    """A gzip stream. zlib-ng unpacks twice as fast. No name or date is written, so equal text gives equal bytes."""
    return gzip_ng.GzipNGFile(fileobj=file, mode=mode) if mode == "rb" else gzip.GzipFile("", mode, 6, file, mtime=0)


ARCHIVES: dict[str, Any] = {".gz": _open_gzip, ".bz2": bz2.open, ".xz": lzma.open}


def display_name(path: str | Path) -> str:
    return "standard input" if str(path) == "-" else str(path)


def _through_archive(file: Any, path: str | Path, mode: str) -> Any:
    archive = ARCHIVES.get(Path(path).suffix.lower())
    return archive(file, mode) if archive else contextlib.nullcontext(file)


def byte_blocks(path: str | Path) -> Iterator[bytes]:
    name = display_name(path)
    audience.note_input(Path("/dev/stdin") if str(path) == "-" else expanded(path))
    try:
        with (
            contextlib.nullcontext(sys.stdin.buffer) if str(path) == "-" else expanded(path).open("rb") as raw,
            _through_archive(raw, path, "rb") as file,
        ):
            # read1 returns what a pipe holds now, without waiting for a whole block.
            read = file.read if str(path) != "-" and raw.seekable() else file.read1
            yield from iter(lambda: read(_BLOCK_BYTES), b"")
    except FileNotFoundError:
        raise InputError(f"cannot read {name}: there is no such file") from None
    except IsADirectoryError:
        raise InputError(f"cannot read {name}: it is a folder; name a file") from None
    except (OSError, EOFError, zlib_ng.error, lzma.LZMAError) as error:  # type: ignore[misc]
        if isinstance(error, OSError) and error.strerror:
            raise InputError(f"cannot read {name}: {error.strerror.lower()}") from error
        raise InputError(
            f"cannot read {name}: it is damaged, or is not a {Path(path).suffix} archive ({error}); copy it again"
        ) from error


def _decoder(encoding: str) -> codecs.IncrementalDecoder:
    try:
        "".encode(encoding)  # also refuses codecs that are not for text, such as hex
        return codecs.getincrementaldecoder(encoding)()
    except LookupError:
        raise InputError(f"there is no encoding '{encoding}'; give --encoding a name such as cp1252") from None


def text_blocks(path: str | Path, encoding: str = "utf-8") -> Iterator[str]:
    """Whole lines as they arrive, each ended by LF alone."""
    decoder = _decoder(encoding)
    count, unfinished, waiting = 0, [], 0  # whole lines so far, and the pieces of the next with their length
    for block in itertools.chain(byte_blocks(path), [b""]):
        byte_order = decoder.getstate()[1]
        try:
            text = decoder.decode(block, final=not block)
        except UnicodeError as error:
            if isinstance(error, UnicodeDecodeError) and error.start:
                decoder.setstate((b"", byte_order))
                with contextlib.suppress(UnicodeError):  # UTF-16 without its byte order mark
                    count += decoder.decode(error.object[: error.start]).count("\n")
            remedy = "name the file's encoding with --encoding (such as cp1252 or utf-16), or convert it to UTF-8"
            raise EncodingError(f"this is not {encoding} text", remedy, display_name(path), count + 1) from None
        unfinished.append(text)
        if (waiting := 0 if "\n" in text else waiting + len(text)) > LONGEST_LINE:
            raise InputError(f"{display_name(path)}, line {count + 1}: over {LONGEST_LINE:,} characters; cut it up")
        if "\n" in text or not block:
            text = "".join(unfinished)
            text = text if count else text.removeprefix("\ufeff")
            text += "\n" if text and not block and not text.endswith("\n") else ""
            whole, end, rest = (text.replace("\r\n", "\n") if "\r" in text else text).rpartition("\n")
            unfinished = [rest]
            if end:
                count += whole.count("\n") + 1
                yield whole + end


def iter_lines(path: str | Path, encoding: str = "utf-8") -> Iterator[str]:
    """Lines without their endings, as they arrive. "-" is standard input; .gz, .bz2 and .xz are unpacked."""
    return itertools.chain.from_iterable(text.split("\n")[:-1] for text in text_blocks(path, encoding))


def iter_input(path: str | Path, encoding: str = "utf-8") -> Iterator[str]:
    """`iter_lines` for a filter, where no input rightly gives no output, but may well be a mistake."""
    lines = iter_lines(path, encoding)
    if not (first := list(itertools.islice(lines, 1))):
        logger.warning("%s is empty", display_name(path))
    return itertools.chain(first, lines)


def read_lines(path: str | Path, encoding: str = "utf-8") -> list[str]:
    return list(iter_lines(path, encoding))


def read_parallel(*paths: str | Path, encoding: str = "utf-8") -> list[list[str]]:
    """The lines of files that must match line for line."""
    if [str(path) for path in paths].count("-") > 1:
        raise InputError("standard input can stand for only one file; name the others")
    sides = [read_lines(path, encoding) for path in paths]
    for path, lines in zip(paths, sides, strict=True):
        if not lines:
            raise InputError(f"{display_name(path)} is empty; name a file with one sentence a line")
        if len(lines) != len(sides[0]):
            raise InputError(
                f"{display_name(paths[0])} has {len(sides[0])} lines but {display_name(path)} has {len(lines)}; "
                "they must match line for line"
            )
    return sides


def is_stream(path: Path) -> bool:
    """A pipe, a device or an open descriptor, which is written in place and never replaced."""
    descriptor = re.fullmatch(r"/dev(?:/fd)?|/proc/.+/fd", os.path.realpath(path.absolute().parent))
    return path.exists() and (bool(descriptor) or not path.is_file())


def overwritten(output: str | Path, inputs: Iterable[str | Path]) -> str | None:
    """The input that writing the file `output` would change, under whatever name or link. An input may be a folder."""
    place = Path(os.path.realpath("/dev/stdout" if str(output) == "-" else expanded(output)))
    if not os.path.isfile(place):  # noqa: PTH113 (Path.is_file raises on too long a name)
        return None
    for name in inputs:
        path = Path("/dev/stdin") if str(name) == "-" else expanded(name)
        for file in path.rglob("*") if os.path.isdir(path) else [path]:  # noqa: PTH112
            with contextlib.suppress(OSError):  # whoever reads it will say what is wrong
                if place.samefile(file):
                    return display_name(name if file is path else file)
    return None


def check_output(path: str | Path) -> None:
    """Refuse a place that `write_lines` could not write to. Commands call this before their work."""
    if str(path) == "-":
        return
    place = expanded(path)
    try:
        folder = Path(os.path.realpath(place)).parent
        if place.is_dir() or str(path).endswith("/"):
            raise InputError(f"cannot write {path}: it is a folder; name a file")
        if place.exists() and not os.access(place, os.W_OK):
            raise InputError(f"cannot write {path}: it is read-only; name another file")
        if is_stream(place):
            return
        if is_model_file(Path(os.path.realpath(place))):
            raise InputError(f"cannot write {path}: it is part of a model; name another file")
        if not folder.is_dir():
            raise InputError(f"cannot write {path}: there is no folder {folder}; make it first")
        if not os.access(folder, os.W_OK):
            raise InputError(f"cannot write {path}: {folder} is not a folder that you can write to")
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror}") from error


@contextlib.contextmanager
def _naming(path: str | Path) -> Iterator[None]:
    try:
        yield
    except BrokenPipeError:  # the reader has gone, which is no mistake: commands exit quietly
        raise
    except OSError as error:
        raise write_error("standard output" if str(path) == "-" else path, error) from error


def _restrict_redirection(stream: Path) -> None:
    """Treat a file that the shell has just made for our output as one of our own."""
    if stream.is_file() and not stream.stat().st_size:
        audience.current().restrict(stream)


def _write_files(writers: Mapping[Any, Callable[[BinaryIO], None]]) -> None:
    """Run each path's writer. Every file is written in full before any takes its place."""
    for path in writers:
        check_output(path)
    drafts: dict[Path, Path] = {}
    with contextlib.ExitStack() as stack:
        for path, write in writers.items():
            with _naming(path):
                if str(path) == "-":
                    _restrict_redirection(Path("/dev/stdout"))
                    sys.stdout.flush()
                    write(sys.stdout.buffer)
                    sys.stdout.buffer.flush()
                elif is_stream(expanded(path)):
                    _restrict_redirection(expanded(path))
                    # /dev/stdout may stand for a file that the shell appends to.
                    with expanded(path).open("ab") as file:
                        write(file)
                else:
                    place = Path(os.path.realpath(expanded(path)))  # a symbolic link stays one
                    with stack.enter_context(draft_for(place)) as draft:
                        write(draft)
                    drafts[place] = Path(draft.name)
                    audience.current().restrict(drafts[place])  # writing may have read more
                    if place.exists():  # the earlier file may go only once this one would survive a power cut
                        sync(drafts[place])
        for place in list(drafts)[1:]:  # stopped from here on, a file is missing, but old and new never mix
            with _naming(place):
                place.unlink(missing_ok=True)
        for place, written in drafts.items():
            with _naming(place):
                written.replace(place)


def _line_writer(path: str | Path, blocks: Iterable[Iterable[str]]) -> Callable[[BinaryIO], None]:
    def write(raw: BinaryIO) -> None:
        with _through_archive(raw, path, "wb") as file:
            for remaining in map(iter, blocks):
                while batch := list(itertools.islice(remaining, 4096)):
                    file.write("\n".join([*batch, ""]).encode())
                raw.flush()

    return write


def write_lines(path: str | Path, lines: Iterable[str]) -> None:
    """Write UTF-8, packed if the suffix says so; "-" is standard output. A failed write leaves the earlier file."""
    write_blocks(path, [lines])


def write_blocks(path: str | Path, blocks: Iterable[Iterable[str]]) -> None:
    """`write_lines` for blocks of lines, each of which reaches a pipe before the next is asked for."""
    _write_files({path: _line_writer(path, blocks)})


def write_together(files: Mapping[Any, Iterable[str]]) -> None:
    """`write_lines` for files that must match, such as the sides of a corpus: none is replaced until all are whole."""
    _write_files({path: _line_writer(path, [lines]) for path, lines in files.items()})


def packed(text: bytes, path: str | Path) -> bytes:
    """A piece of a file for `write_pieces`. Archives may be joined end to end, so workers can pack a piece each."""
    if Path(path).suffix.lower() == ".gz":
        return gzip.compress(text, 1, mtime=0)  # the usual level takes longer than all the rest of the work
    with _through_archive(piece := io.BytesIO(), path, "wb") as file:
        file.write(text)
    return piece.getvalue()


def write_pieces(path: str | Path, pieces: Iterable[bytes]) -> None:
    """`write_lines` for bytes that are `packed` already."""
    _write_files({path: lambda file: file.writelines(pieces)})
