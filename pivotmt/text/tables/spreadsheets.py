"""Rows of TSV that are safe to open in a spreadsheet."""

from collections.abc import Iterable

from pivotmt.text.paragraphs import one_line

# A spreadsheet reads these as the start of a formula. The apostrophe is here so that the guard can be undone.
_GUARDED = tuple("=+-@＝＋－＠'")


def tsv_row(cells: Iterable[str], quoted: str = '"') -> str:
    """A line of TSV. An apostrophe keeps a cell from running as a formula; one with any of `quoted` gets quotes."""

    def written(cell: str) -> str:
        cell = one_line(cell)
        cell = "'" + cell if cell.startswith(_GUARDED) else cell
        return '"' + cell.replace('"', '""') + '"' if any(map(cell.__contains__, quoted)) else cell

    return "\t".join(map(written, cells))


def word_row(cells: Iterable[str]) -> str:
    """A line of TSV for single words, safe even in a spreadsheet that splits at commas or semicolons."""
    return tsv_row(cells, quoted='",;')


def unguarded(cell: str) -> str:
    """A cell without the apostrophe that `tsv_row` put before it."""
    return cell[1:] if cell.startswith("'") and cell.startswith(_GUARDED, 1) else cell
