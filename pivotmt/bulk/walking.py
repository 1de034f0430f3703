"""Which files of a folder are documents, and the text of each."""

import itertools
import os
import re
import stat
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from pivotmt.bulk.layout import Slot, blocks_of
from pivotmt.bulk.ledger import LEDGER_FOLDER
from pivotmt.bulk.markdown import markdown_blocks
from pivotmt.corpus.formats import pages, pdf
from pivotmt.documents.sources import suffix_of
from pivotmt.errors import InputError
from pivotmt.text.files import iter_lines
from pivotmt.text.paragraphs import Layout
from pivotmt.text.patterns import composed

_EXTRACTED = (*pages.HTML_SUFFIXES, ".docx", ".pdf")
_MARKDOWN = (".md", ".markdown")
# Text with a syntax, which translating would wreck.
_STRUCTURED = frozenset(
    """.csv .tsv .json .jsonl .ndjson .ipynb .xml .svg .tmx .xlf .xliff .yaml .yml .toml .ini .properties .po .pot
    .srt .vtt .rtf .tex .eml .ass .ssa .sub .ics .vcf .bib .css .js .jsx .ts .tsx .py .sql .sh .bat .ps1 .php .rb
    .c .h .cpp .java .go .rs .conf .cfg""".split()  # noqa: SIM905
)
_UNREAD = (".doc", ".odt", ".ods", ".odp", ".xls", ".xlsx", ".ppt", ".pptx", ".epub", ".pages")
_LEFT_BEHIND = re.compile(r"\..*|~\$.*|.*~|__MACOSX|(?i:thumbs\.db|desktop\.ini)", re.DOTALL)


class FolderItem(NamedTuple):
    name: str  # its path within the folder
    hidden: bool = False
    problem: str = ""


def walk(folder: Path, out: Path) -> Iterator[FolderItem]:
    """Lazily, in the file system's order, and through links. `out` is left out."""
    return _walk(str(folder), "", {_identity(out.stat())}, {_identity(folder.stat())})


def _identity(status: os.stat_result) -> tuple[int, int]:
    return status.st_dev, status.st_ino


def _walk(path: str, prefix: str, avoided: set[tuple[int, int]], above: set[tuple[int, int]]) -> Iterator[FolderItem]:
    try:
        with os.scandir(path) as entries:
            for entry in entries:
                name = prefix + entry.name
                try:
                    if _LEFT_BEHIND.fullmatch(entry.name):
                        yield FolderItem(name, hidden=True)
                    elif entry.is_file():
                        yield FolderItem(name)
                    elif not stat.S_ISDIR((status := os.stat(entry)).st_mode):  # noqa: PTH116
                        yield FolderItem(name, problem=f"{entry.path} is not a regular file")
                    elif _identity(status) in above or _identity(status) in avoided:
                        continue
                    elif Path(entry, LEDGER_FOLDER).is_dir():  # translations, perhaps into another language
                        yield FolderItem(name, hidden=True)
                    else:
                        yield from _walk(entry.path, name + "/", avoided, above | {_identity(status)})
                except OSError as error:
                    yield FolderItem(name, problem=f"cannot read {entry.path}: {error.strerror}")
    except OSError as error:
        yield FolderItem(prefix, problem=f"cannot read {path}: {error.strerror}")


def output_name(source: Path, name: str) -> str:
    """A document's own name, unless only its text is kept: report.pdf gives report.pdf.txt."""
    if (suffix := suffix_of(source)) in _STRUCTURED:
        raise InputError(f"{source}: translating would break its {suffix} syntax; save its text as .txt")
    if suffix in _UNREAD:
        raise InputError(f"{source}: {suffix} files cannot be read; save it as .docx, .pdf or .txt")
    if suffix not in _EXTRACTED:
        return name
    if os.path.lexists(f"{source}.txt"):
        raise InputError(f"{source}: its translation would have the name of that of {source}.txt; rename one")
    return name + ".txt"


def read(source: Path, encoding: str, layout: Layout) -> Iterator[list[Slot]]:
    path, suffix = str(source), suffix_of(source)
    if suffix not in _EXTRACTED:
        return (markdown_blocks if suffix in _MARKDOWN else blocks_of)(_text_lines(path, encoding), layout)
    if suffix in pages.HTML_SUFFIXES:
        paragraphs = pages.read_html(path, encoding)
    else:
        paragraphs = pdf.read_pdf(path) if suffix == ".pdf" else pages.read_docx(path)
    return blocks_of([line for paragraph in paragraphs for line in ("", paragraph)][1:], "lines")


def _text_lines(path: str, encoding: str) -> Iterator[str]:
    """Accents are composed, so that widths do not depend on them. In a file without any LF, CR ends the lines."""
    lines = iter_lines(path, encoding)
    first = list(itertools.islice(lines, 2))
    for number, line in enumerate(first[0].split("\r") if len(first) == 1 else itertools.chain(first, lines), 1):
        if "\0" in line:
            raise InputError(f"{path}, line {number}: this is binary data, or UTF-16; give --encoding if it is text")
        yield composed(line)
