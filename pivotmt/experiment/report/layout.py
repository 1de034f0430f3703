"""Plots and tables as lines, dots and labels, in pixels from the top left. SVG and TikZ draw the same ones."""

import itertools
import math
import textwrap
import unicodedata
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from pivotmt.experiment.report.blocks import Bars, Column, Curves, Figure, Intervals, Table, as_table

PAGE, PHONE = 660, 350  # widths
FONT, LETTER, LINE = 12, 7, 15  # the size of text, the room for a letter in a wide font, and that for a line
LONGEST_LABEL, LONGEST_TEXT = 24, 60  # letters on a line of a table's first column, and of its others

COLOURS = "#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#8c8c8c", "#b5a800", "#7a5cc4"
_GREY, _MOST_TICKS, _MARGIN, _PLOT_HEIGHT = "#8c8c8c", 5, 24, 240


class Line(NamedTuple):
    points: Sequence[tuple[float, float]]
    colour: str = _GREY
    thickness: float = 0.3
    dashed: bool = False


class Dot(NamedTuple):
    x: float
    y: float
    colour: str
    radius: float = 4


class Label(NamedTuple):
    x: float
    y: float  # of its middle
    text: str
    anchor: Literal["start", "middle", "end"] = "start"


Shape = Line | Dot | Label


def letters(text: str) -> int:
    """The room that a text takes, in which a Chinese character counts twice."""
    return len(text) + sum(unicodedata.east_asian_width(letter) in "WF" for letter in text)


def wrapped(text: str, room: int) -> list[str]:
    return textwrap.wrap(text, max(1, room * len(text) // max(1, letters(text)))) or [""]


def ticks(low: float, high: float) -> list[float]:
    """Round numbers, evenly spaced, that enclose a range."""
    low, high = round(low, 6), round(high, 6)  # a perfect BLEU is 100.00000000000004
    least_step = max(high - low, 0.5) / (_MOST_TICKS - 1)
    unit = 10 ** math.floor(math.log10(least_step))
    step = next(unit * factor for factor in (1, 2, 5, 10) if unit * factor >= least_step)
    first = math.floor(low / step)
    return [round(step * number, 2) for number in range(first, max(math.ceil(high / step), first + 1) + 1)]


def _scale(marks: Sequence[float], start: float, end: float, log: bool = False) -> Callable[[float], float]:
    bend: Callable[[float], float] = math.log if log else float
    low, span = bend(marks[0]), bend(marks[-1]) - bend(marks[0])
    return lambda value: start + (end - start) * ((bend(value) - low) / span if span else 0.5)


@dataclass
class Drawing:
    """It grows downwards."""

    width: float
    height: float = 4
    shapes: list[Shape] = field(default_factory=list)

    def write(self, x: float, lines: Sequence[str], anchor: Literal["start", "middle", "end"] = "start") -> None:
        self.shapes += [Label(x, self.height + LINE * (row + 0.5), line, anchor) for row, line in enumerate(lines)]

    def x_axis(self, marks: Sequence[float], at: Callable[[float], float], top: float, title: str) -> None:
        """Grid lines up to `top`, the labels for which there is room, and the title."""
        free = math.inf
        for mark in reversed(marks):
            self.shapes.insert(0, Line([(at(mark), top), (at(mark), self.height)]))
            text = f"{mark:,.10g}"
            half = LETTER * len(text) / 2
            if (x := min(at(mark), self.width - half)) + half + LETTER <= free:
                self.shapes.append(Label(x, self.height + 12, text, "middle"))
                free = x - half
        self.height += 22
        middle = (at(marks[0]) + at(marks[-1])) / 2
        self.write(middle, lines := wrapped(title, int(2 * (self.width - middle) / LETTER)), "middle")
        self.height += LINE * len(lines) + 6

    def legend(self, entries: Iterable[tuple[str, str]]) -> None:
        """Each entry's text and colour, as many to a line as fit."""
        x, rows = 0.0, 0
        for text, colour in entries:
            lines = wrapped(text, int(self.width - 16) // LETTER)
            room = 16 + LETTER * max(map(letters, lines))
            if x + room > self.width:
                self.height, x, rows = self.height + LINE * rows + 3, 0, 0
            self.shapes.append(Dot(x + 6, self.height + LINE / 2, colour, 5))
            self.write(x + 16, lines)
            x, rows = x + room + 12, max(rows, len(lines))
        self.height += LINE * rows + 3


def _rows(
    plot: Intervals | Bars, marks: Sequence[float], width: int
) -> tuple[Drawing, Callable[[float], float], list[float]]:
    """The frame of a plot that has a row for each name, its scale, and the middle of each row."""
    drawing, middles = Drawing(width), []
    room = min(max(map(letters, plot.rows)), int(0.45 * width) // LETTER)
    at = _scale(marks, LETTER * room + 16, width - _MARGIN)
    for name in plot.rows:
        drawing.height += 4
        drawing.write(0, lines := wrapped(name, room))
        middles.append(drawing.height + LINE * len(lines) / 2)
        drawing.height += LINE * len(lines) + 4
    drawing.x_axis(marks, at, 4, plot.axis)
    return drawing, at, middles


def _intervals(plot: Intervals, width: int) -> Drawing:
    values = [value for row in plot.rows.values() for value in row]
    drawing, at, middles = _rows(plot, ticks(min(values), max(values)), width)
    for y, (value, low, high) in zip(middles, plot.rows.values(), strict=True):
        drawing.shapes += [Line([(at(low), y), (at(high), y)], COLOURS[0], 2.5), Dot(at(value), y, COLOURS[0])]
    return drawing


def _bars(plot: Bars, width: int) -> Drawing:
    drawing, at, middles = _rows(plot, ticks(0, max(sum(parts.values()) for parts in plot.rows.values())), width)
    names = dict.fromkeys(name for parts in plot.rows.values() for name in parts)
    colours = dict(zip(names, itertools.cycle(COLOURS)))
    for y, parts in zip(middles, plot.rows.values(), strict=True):
        spans = itertools.pairwise(itertools.accumulate(parts.values(), initial=0.0))
        for name, (start, end) in zip(parts, spans, strict=True):
            drawing.shapes.append(Line([(at(start), y), (at(end), y)], colours[name], 14))
    drawing.legend(colours.items())
    return drawing


def _curves(plot: Curves, width: int) -> Drawing:
    """Each series has a number at its end, since colours repeat and may be printed grey."""
    drawing, left, right, top = Drawing(width, _PLOT_HEIGHT), 48, width - 2 * _MARGIN, 28
    xs, ys = zip(*(point for points in plot.series.values() for point in points), strict=True)
    across = sorted(set(xs)) if plot.log else ticks(min(0, *xs), max(xs))
    up = ticks(min([*ys, *plot.levels.values()]), max([*ys, *plot.levels.values()]))
    x_at, y_at = _scale(across, left, right, plot.log), _scale(up, drawing.height - LETTER, top)
    drawing.shapes.append(Label(0, 8, plot.up))
    for mark in up:
        y = y_at(mark)
        drawing.shapes += [Line([(left, y), (right, y)]), Label(left - 10, y, f"{mark:g}", "end")]
    drawing.x_axis(across, x_at, top, plot.across + " (log scale)" * plot.log)
    placed = {name: [(x_at(x), y_at(y)) for x, y in sorted(points)] for name, points in plot.series.items()}
    placed |= {name: [(left, y_at(y)), (right, y_at(y))] for name, y in plot.levels.items()}
    colours, taken = dict(zip(placed, itertools.cycle(COLOURS))), [points[-1] for points in placed.values()]
    for count, (name, points) in enumerate(placed.items(), 1):
        drawing.shapes.append(Line(points, colours[name], 2, dashed=name in plot.levels))
        drawing.shapes += [Dot(x, y, colours[name]) for x, y in points if name not in plot.levels]
        taken.append(place := _beside(points[-1], taken, width, -4 if points[-1][1] > _PLOT_HEIGHT / 2 else 4))
        drawing.shapes.append(Label(*place, str(count), "middle"))
    drawing.legend((f"{count}: {name}", colour) for count, (name, colour) in enumerate(colours.items(), 1))
    return drawing


def _beside(
    point: tuple[float, float], taken: Sequence[tuple[float, float]], width: int, step: int
) -> tuple[float, float]:
    """The nearest place to the right of a point, going down by `step` if need be, where a number covers no other."""
    columns = range(int(point[0]) + LINE + 1, width - LETTER, 4)[:8]
    places = ((x, point[1] + down) for down in itertools.count(0, step) for x in columns)
    return next((x, y) for x, y in places if all(max(abs(x - u), abs(y - v)) >= LINE for u, v in taken))


def room_for(column: Column, longest: int) -> int:
    """The letters on a line of a column, in which headings wrap and a number's note stands below it."""
    if column.is_numeric:
        texts = [text for cell in column.cells for text in (cell.text, cell.note)]
    else:
        texts = [f"{cell.text} {cell.note}".strip() for cell in column.cells]
    return min(longest, max(map(letters, [*texts, *column.heading.split()])))


def page_wide(table: Table, most: int = 104) -> list[list[Column]]:
    """The columns, in parts of at most so many letters that each start with the first column."""
    first, *others = table.columns
    parts, used = [[first]], 0
    for column in others:
        room = room_for(column, 12) + 2  # a longer text wraps
        if used and used + room + room_for(first, LONGEST_LABEL) > most:
            parts.append([first])
            used = 0
        parts[-1].append(column)
        used += room
    return parts


def _table(table: Table) -> Drawing:
    columns = table.columns
    rooms = [room_for(each, LONGEST_LABEL if each.is_numeric else LONGEST_TEXT) for each in columns]
    edges = list(itertools.accumulate((LETTER * (room + 2) for room in rooms), initial=0))
    drawing = Drawing(edges[-1])
    headings = [wrapped(column.heading, room) for column, room in zip(columns, rooms, strict=True)]
    cells = [
        [
            [each.text, each.note] if column.is_numeric else wrapped(f"{each.text} {each.note}", room)
            for each in column.cells
        ]
        for column, room in zip(columns, rooms, strict=True)
    ]
    for row in (headings, *zip(*cells, strict=True)):
        texts = [list(filter(None, lines)) for lines in row]
        for column, lines, (left, right) in zip(columns, texts, itertools.pairwise(edges), strict=True):
            drawing.write(right - LETTER, lines, "end") if column.is_numeric else drawing.write(left + LETTER, lines)
        drawing.height += LINE * max(map(len, texts)) + 8
        drawing.shapes.append(Line([(0, drawing.height - 4), (drawing.width, drawing.height - 4)]))
    return drawing


def draw(figure: Figure, width: int = PAGE) -> Drawing:
    """A plot at this width, or a table at the width that it needs."""
    match figure:
        case Intervals():
            return _intervals(figure, width)
        case Bars():
            return _bars(figure, width)
        case Curves():
            return _curves(figure, width)
    return _table(as_table(figure))
