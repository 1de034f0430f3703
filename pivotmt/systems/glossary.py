"""A user's table of terms, as a file holds it."""

import logging
import os
from dataclasses import dataclass, field

from pivotmt.corpus.formats.columns import BY_HEADINGS, ColumnError, table_pairs
from pivotmt.corpus.formats.sheets import Rows, read_sheets
from pivotmt.corpus.formats.tmx import Unit, read_units, unit_pairs
from pivotmt.documents.sources import first_bytes, suffix_of
from pivotmt.errors import InputError
from pivotmt.translator.term_lists import TermRow

logger = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class Glossary:
    """A table of terms. It may have many languages, so its columns are chosen once a model names two."""

    sheets: dict[str, Rows]
    concepts: dict[str, list[Unit]] = field(default_factory=dict, kw_only=True)  # of a term base, under its name
    has_comments: bool = False  # after the terms, as OmegaT writes them

    def entries(self, source: str, target: str) -> list[TermRow]:
        try:
            tables = table_pairs(self.sheets, (source, target), (), self.has_comments)
        except ColumnError as error:  # the settings for a corpus's columns do not apply here
            error.remedy = BY_HEADINGS
            raise
        tables += [unit_pairs(name, units, (source, target)) for name, units in self.concepts.items()]
        entries = [(own.place(row), own.source[row], own.target[row]) for own in tables for row in range(len(own))]
        whole = [entry for entry in entries if all(entry)]
        if not whole:
            raise InputError(f"{', '.join(self.sheets) or 'the glossary'} has no row with a term and its translation")
        if left_out := [entry[0] for entry in entries if not all(entry)]:
            logger.warning("left out %d terms with an empty side (the first: %s)", len(left_out), left_out[0])
        return whole


def read_glossary(path: str | os.PathLike[str], encoding: str = "utf-8") -> Glossary:
    """A TSV, CSV or Excel file with a term and its translation in each row. A byte order mark overrides `encoding`."""
    if suffix_of(name := os.fspath(path)) in (".tbx", ".tmx"):
        return Glossary({}, concepts={name: list(read_units(name, encoding))})
    sheets = read_sheets(name, encoding)
    # Three full columns of a .tsv file may as well be three languages, and a further cell of CSV a stray comma's work.
    is_full = all(any(cells[2:]) for rows in sheets.values() for _, cells in rows)
    may_have_comments = suffix_of(name) not in (".csv", ".xlsx", *[".tsv"] * is_full)
    return Glossary(sheets, may_have_comments and b"\t" in first_bytes(name))
