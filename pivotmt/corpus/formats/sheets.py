"""The cells of CSV, TSV and Excel files."""

import csv
import io
import itertools
import re
import warnings
from collections import Counter
from collections.abc import Iterable
from typing import Any

from pivotmt.corpus.formats.shown_values import shown
from pivotmt.documents.archives import Archive, repacked
from pivotmt.documents.sources import LARGEST_CORPUS, limited_lines, refusing_damage, suffix_of, tidy_lines
from pivotmt.errors import InputError
from pivotmt.text.files import display_name
from pivotmt.text.tables.spreadsheets import unguarded

Rows = list[tuple[int, list[str]]]  # those with any text, each with the line that it starts on

TABLE_SUFFIXES = (".csv", ".tsv", ".tab", ".xlsx")
HEADINGS_WITHIN = 10  # rows, since titles and notes may stand above the headings

_STRICT = re.compile(rb"""(=["'])http://purl\.oclc\.org/ooxml/(\w+)/""")
_REMARK = re.compile(r"# [^\t;|,]*")  # as at the head of OmegaT's glossaries
_FEW_CELLS = 5_000_000
_JOINED = " ||| "  # fast_align's format
_DELIMITERS, _SAMPLE_LINES = "\t;|,", 200  # of two that fit alike, the first is less likely to be part of the text


def read_sheets(path: str, encoding: str) -> dict[str, Rows]:
    """The rows of each sheet, under a name for messages."""
    if suffix_of(path) == ".xlsx":
        return _workbook(path)
    lines = tidy_lines(limited_lines(path, encoding, LARGEST_CORPUS))
    rows = _text_rows(path, [line + "\n" for line in lines])
    _checked_width(display_name(path), rows)
    return {display_name(path): rows}


def _checked_width(name: str, rows: Rows) -> int:
    """The widest row's width. Work grows with that times the rows, so one stray cell must not decide it."""
    number, widest = max(rows, key=lambda row: len(row[1]), default=(0, []))
    if len(rows) * len(widest) > max(_FEW_CELLS, 20 * sum(len(cells) for _, cells in rows)):
        raise InputError(f"{name}, row {number}: {len(widest):,} cells are far more than the others have; delete some")
    return len(widest)


def _text_rows(path: str, lines: list[str]) -> Rows:
    if _JOINED in next(filter(str.strip, lines), "") and 2 * sum(_JOINED in line for line in lines) > len(lines):
        return _tidy((number, line.split(_JOINED)) for number, line in enumerate(lines, 1))
    if stated := re.fullmatch(r'"?sep=(.)"?\n', lines[0]):
        delimiter, lines[0] = stated[1], "\n"
    else:
        rows = (line for line in lines if line.strip() and not _REMARK.fullmatch(line))
        sample = list(itertools.islice(rows, _SAMPLE_LINES))
        has_tabs = suffix_of(path) != ".csv" and 2 * sum("\t" in line for line in sample) > len(sample)
        delimiter = "\t" if has_tabs else max(_DELIMITERS, key=lambda each: _fit(sample, each))
        needed = 0.4 if suffix_of(path) == ".csv" else 0.9  # any prose has commas
        if not has_tabs and _fit(sample, delimiter) < needed * len(sample):
            raise InputError(
                f"{display_name(path)} is not a table of two columns; if it is plain text, name its translation too"
            )
    if delimiter == "\t":
        return _tidy(_tab_rows(lines))
    try:
        return _tidy(_quoted_rows(display_name(path), lines, delimiter))
    except InputError:  # people leave spaces after a closing quote, which the parser refuses
        padding = re.compile(rf'(?<!")((?:"")*") +(?=$|{re.escape(delimiter)})')
        return _tidy(_quoted_rows(display_name(path), [padding.sub(r"\1", line) for line in lines], delimiter))


def _reader(lines: Iterable[str], delimiter: str, strict: bool) -> Iterable[list[str]]:
    return csv.reader(lines, delimiter=delimiter, skipinitialspace=delimiter != "\t", strict=strict)


def _fit(sample: list[str], delimiter: str) -> int:
    """How many lines have the commonest width above one. Each is read alone, so that a stray quote spoils only it."""
    widths = Counter(len(cells) for line in sample for cells in _reader([line[:5000]], delimiter, strict=False))
    return max((count for width, count in widths.items() if width > 1), default=0)


def _quoted_rows(name: str, lines: list[str], delimiter: str) -> Rows:
    reader = _reader(lines, delimiter, strict=True)
    rows, start = [], 1
    try:
        for cells in reader:
            rows.append((start, cells))
            start = reader.line_num + 1  # type: ignore[attr-defined]
    except csv.Error as error:
        raise InputError(
            f"{name}, line {start}: cannot read this row ({error}); "
            'put quotes around each cell that has any, and write each quote inside it as ""'
        ) from None
    return rows


def _tab_rows(lines: list[str]) -> Rows:
    """The rows of a TSV file, in which quotes are text unless they all stand where a spreadsheet's do."""
    plain = [(number, line.split("\t")) for number, line in enumerate(lines, 1)]
    if not any('"' in line for line in lines):
        return plain
    try:
        quoted = _quoted_rows("", lines, "\t")
    except InputError:
        return plain
    cells = [cell for _, row in quoted for cell in row]
    has_bare_quotes = any('"' in cell for cell in cells) and not any('""' in line for line in lines)
    swallows_rows = any("\t" in cell and "\n" in cell for cell in cells)
    return plain if has_bare_quotes or swallows_rows else quoted


def _tidy(rows: Iterable[tuple[int, list[str]]]) -> Rows:
    stripped = ((number, list(map(str.strip, cells))) for number, cells in rows)
    return [(number, list(map(unguarded, cells))) for number, cells in stripped if any(cells)]


def _transitional(archive: Archive) -> io.BytesIO:
    """A workbook with the names of Strict Open XML, which openpyxl does not know, changed to the usual ones."""
    changed = {
        name: _STRICT.sub(rb"\1http://schemas.openxmlformats.org/\2/2006/", contents)
        for name, contents in archive.members.items()
        if name.endswith((".xml", ".rels")) and _STRICT.search(contents)
    }
    return io.BytesIO(repacked(archive.packed, changed) if changed else archive.packed)


def _workbook(path: str) -> dict[str, Rows]:
    import openpyxl

    sheets = {}
    with refusing_damage(path, "an Excel workbook"), warnings.catch_warnings(action="ignore"):  # about styles
        book = openpyxl.load_workbook(_transitional(Archive(path)), read_only=True, data_only=True)
        for sheet in book.worksheets:
            sheet.reset_dimensions()  # some programs state them wrongly
            cells = map(_row_text, sheet.iter_rows())
            if sheet.sheet_state == "visible" and (rows := _tidy(enumerate(cells, 1))):
                width = _checked_width(name := f"{path}, sheet {sheet.title}", rows)
                sheets[name] = [(at, row + [""] * (width - len(row))) for at, row in rows]
    return sheets


def _row_text(row: Iterable[Any]) -> list[str]:
    """A row up to its last value, since empty cells may be styled. Errors such as #N/A count as empty."""
    values = {
        column: cell.value if isinstance(cell.value, str) else shown(cell.value, cell.number_format)
        for column, cell in enumerate(row)
        if cell.value is not None and cell.data_type != "e"
    }
    return [values.get(column, "").replace("_x000D_", " ") for column in range(max(values, default=-1) + 1)]
