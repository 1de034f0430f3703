"""Finding the source and the target among a table's columns."""

import logging
import re
import statistics
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from pivotmt.corpus.formats.language_labels import Languages, choose_codes, code_in, first_named, side_of
from pivotmt.corpus.formats.sheets import HEADINGS_WITHIN, Rows
from pivotmt.corpus.parallel_text import TextPairs, listed
from pivotmt.errors import InputError
from pivotmt.text.paragraphs import one_line

logger = logging.getLogger(__name__)

_SAMPLE_ROWS = 1000
_ROLES = (
    re.compile(r"(source|src)([ _](text|term))?|term|word|original"),
    re.compile(r"(target|tgt|trg|translation)([ _](text|term))?"),
)
BY_HEADINGS = "head two columns with the languages' names or codes"
_REMEDY = f"{BY_HEADINGS}, or choose them with --set corpus.columns=SRC,TGT"


class ColumnError(InputError):
    """A table in which the user must say which two columns are meant."""


def table_pairs(
    sheets: dict[str, Rows], languages: Languages, wanted: Sequence[str], has_comments: bool = False
) -> list[TextPairs]:
    """Each sheet's pairs. Where some have headings that name the columns, the others are left out.

    With `has_comments`, cells after the two columns are ignored.
    """
    if has_comments:
        sheets = {name: _without_comments(rows, languages) for name, rows in sheets.items()}
    headed = {name: _by_headings(rows, languages, wanted) for name, rows in sheets.items()}
    if any(headed.values()) and (others := [name for name in sheets if not headed[name]]):
        logger.warning("left out for lack of headings: %s", listed(others))
        sheets = {name: rows for name, rows in sheets.items() if headed[name]}
    return [
        _pairs(name, rows, *(headed[name] or _by_position(name, rows, languages, wanted)))
        for name, rows in sheets.items()
    ]


def _without_comments(rows: Rows, languages: Languages) -> Rows:
    headed = _by_headings(rows, languages, ())
    width = max(headed[1] if headed else _text_columns(rows)[:2], default=1) + 1
    return [(number, cells[:width]) for number, cells in rows if len(cells) > 1 or not cells[0].startswith("#")]


def _heading(cell: str) -> str:
    return one_line(cell).casefold()


def _by_headings(rows: Rows, languages: Languages, wanted: Sequence[str]) -> tuple[int, list[int]] | None:
    """The first row of data, and the two columns."""
    for start, (_, cells) in enumerate(rows[:HEADINGS_WITHIN], 1):
        headings = list(map(_heading, cells))
        if wanted:
            if not all(map(str.isdecimal, wanted)) and set(map(_heading, wanted)) <= set(headings):
                return start, [headings.index(_heading(name)) for name in wanted]
            continue
        codes = [code_in(heading, languages) for heading in headings]
        if all(chosen := choose_codes(filter(None, codes), languages)):
            return start, [codes.index(code) for code in chosen]
        roles = [[column for column, heading in enumerate(headings) if role.fullmatch(heading)] for role in _ROLES]
        if all(roles):
            return start, [columns[0] for columns in roles]
    return None


def _by_position(name: str, rows: Rows, languages: Languages, wanted: Sequence[str]) -> tuple[int, list[int]]:
    if wanted:
        columns = [_column_number(name, label, max((len(cells) for _, cells in rows), default=0)) for label in wanted]
    elif len(columns := _text_columns(rows)) != 2:
        first = next((cells for _, cells in rows if len(cells) > 1), [])
        found = f"{len(columns)} columns of text ({listed([one_line(cell[:30]) for cell in first])})"
        if len(columns) > 2:
            raise ColumnError(f"{name} has {found}", _REMEDY)
        raise InputError(
            f"{name} does not have two columns of text; name a table of pairs, or a file for each language"
        )
    filled = (start for start, (_, cells) in enumerate(rows) if all(_cell(cells, column) for column in columns))
    start = next(filled, 0)
    codes = [code_in(_cell(rows[start][1], column), languages) for column in columns]
    sides = [side_of(code, languages) if code else None for code in codes]
    if wanted:
        return (start + 1 if all(codes) and sides != [None, None] else 0), columns
    if all(codes) and codes[0] != codes[1]:
        cause = f"the headings name {' and '.join(map(str, codes))}, not {' and '.join(languages)}"
        raise ColumnError(cause, _REMEDY, f"{name}, row {rows[start][0]}")
    # One heading is enough if it is a language's name. A short code could as well be a word of the list.
    named = [
        side if len(_cell(rows[start][1], column)) > 3 else None for side, column in zip(sides, columns, strict=True)
    ]
    if named.count(None) == 1:
        return start + 1, columns if named[0] == 0 or named[1] == 1 else columns[::-1]
    return 0, columns[::-1] if first_named(Path(name).name, languages) == 1 else columns


def _column_number(name: str, label: str, width: int) -> int:
    number = int(label) if label.isdecimal() else ord(label.upper()) - 64 if re.fullmatch("[A-Za-z]", label) else 0
    if not 1 <= number <= width:
        raise InputError(f"{name} has no column '{label}'; give a heading, a letter, or a number from 1 to {width}")
    return number - 1


def _cell(cells: list[str], column: int) -> str:
    return cells[column] if column < len(cells) else ""


def _text_columns(rows: Rows) -> list[int]:
    """The columns that are neither ids nor occasional notes."""
    sample = [cells for _, cells in rows[:: len(rows) // _SAMPLE_ROWS + 1]]
    counts = Counter(column for cells in sample for column, cell in enumerate(cells) if _is_text(cell))
    most = max(counts.values(), default=0)
    return [column for column in sorted(counts) if len(counts) == 2 or 2 * counts[column] > most]


def _is_text(cell: str) -> bool:
    return any(map(str.isalpha, cell)) and not re.fullmatch(r"(\w{1,3} )?[\w.:\-]*\d", cell, re.ASCII)


def _pairs(name: str, rows: Rows, start: int, columns: list[int]) -> TextPairs:
    heading = rows[start - 1][1] if start else None
    data = [(number, cells) for number, cells in rows[start:] if cells != heading]  # joined files repeat it
    _check_widths(name, data, len(heading) if heading else 0)
    source, target = columns
    return TextPairs.of(name, "row", ((number, _cell(cells, source), _cell(cells, target)) for number, cells in data))


def _check_widths(name: str, rows: Rows, headings: int) -> None:
    """Refuse a row that is too wide: a cell with a bare delimiter has become two, and pushed the others along."""
    width = headings or statistics.median_low([len(cells) for _, cells in rows if len(cells) > 1] or [1])
    for number, cells in rows:
        if any(cells[width:]):
            raise InputError(
                f"{name}, line {number}: this row has {len(cells)} cells where the table has {width}; "
                "put quotes around each cell that holds the delimiter"
            )
