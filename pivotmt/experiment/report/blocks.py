"""What a section is made of, in no particular format: paragraphs, tables and plots."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal, NamedTuple


@dataclass(frozen=True)
class Cell:
    text: str
    note: str = ""  # in small print
    numbers: Mapping[str, float] = field(default_factory=dict)  # unrounded, by what CSV adds to the column's heading
    tone: Literal["", "good", "bad", "strong", "faint", "code"] = ""
    link: str = ""
    anchor: str = ""
    language: str = ""


Row = Mapping[str, Cell | str | None]  # by heading


class Column(NamedTuple):
    heading: str
    cells: list[Cell]

    @property
    def is_numeric(self) -> bool:
        return any(cell.numbers for cell in self.cells)


@dataclass(frozen=True)
class Figure:
    name: str  # of its files
    caption: str
    basis: str = field(default="", kw_only=True)  # the test set and the signatures of its scores


@dataclass(frozen=True)
class Table(Figure):
    """With `cards`, the page makes a card of the rows that share a first cell: a label, a text, and remarks."""

    rows: Sequence[Row]
    cards: bool = False

    @cached_property
    def columns(self) -> list[Column]:
        """The columns that have anything in them."""
        headings = dict.fromkeys(heading for row in self.rows for heading in row)
        columns = {heading: [row.get(heading) for row in self.rows] for heading in headings}
        return [
            Column(heading, [cell if isinstance(cell, Cell) else Cell(cell or "") for cell in cells])
            for heading, cells in columns.items()
            if any(cell is not None for cell in cells)
        ]


@dataclass(frozen=True)
class Download(Table):
    """A table that is too long to show, and is only offered as CSV."""


@dataclass(frozen=True)
class Intervals(Figure):
    axis: str
    rows: Mapping[str, Sequence[float]]  # each one's value, low end and high end


@dataclass(frozen=True)
class Bars(Figure):
    axis: str
    rows: Mapping[str, Mapping[str, float]]  # each bar's parts


@dataclass(frozen=True)
class Curves(Figure):
    """Series of (x, y) points, which are joined by lines, and `levels` to compare them with."""

    across: str
    up: str
    series: Mapping[str, Sequence[tuple[float, float]]]
    levels: Mapping[str, float] = field(default_factory=dict)
    log: bool = False  # of the x axis


class Heading(NamedTuple):
    text: str


class Bullets(NamedTuple):
    items: Sequence[str]


class Fold(NamedTuple):
    """Blocks that the reader opens. They are always printed."""

    summary: str
    blocks: Sequence["Block"]
    is_open: bool = False


Block = str | Heading | Bullets | Fold | Figure


def number(value: float | None, form: str = ".2f") -> Cell | None:
    return None if value is None else Cell(format(value, form), numbers={"": value})


def share(part: int, whole: int) -> Cell:
    fraction = part / whole if whole else 0
    return Cell(f"{part:,}", f"{fraction:.1%}" if whole else "", {"": part, "share": fraction})


def as_table(figure: Figure) -> Table:
    """The numbers that a plot shows."""
    rows: list[Row]
    match figure:
        case Intervals(axis=axis):
            headings = axis, f"{axis} low", f"{axis} high"
            rows = [
                {"System": name, **dict(zip(headings, map(number, values), strict=True))}
                for name, values in figure.rows.items()
            ]
        case Bars():
            rows = [
                {"System": name, **{part: number(value) for part, value in parts.items()}}
                for name, parts in figure.rows.items()
            ]
        case Curves():
            points: list[tuple[str, float | None, float]] = [(name, None, y) for name, y in figure.levels.items()]
            points += [(name, x, y) for name, own in figure.series.items() for x, y in own]
            rows = [{"Series": name, figure.across: number(x), figure.up: number(y)} for name, x, y in points]
        case _:
            assert isinstance(figure, Table)
            return figure
    return Table(figure.name, figure.caption, rows, basis=figure.basis)
