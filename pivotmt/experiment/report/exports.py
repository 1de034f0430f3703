"""A table or plot as CSV, LaTeX and SVG. In each of them, text can only be read as text."""

import csv
import html
import io
import re
from collections.abc import Sequence

from pivotmt.experiment.report import layout
from pivotmt.experiment.report.blocks import Cell, Column, Download, Figure, Table, as_table
from pivotmt.experiment.report.layout import Dot, Label, Line, Shape

_CONTROLS = re.compile("[\x00-\x1f\x7f-\x9f\u2028\u2029\ufffe\uffff]")  # XML forbids them, or they end a TeX comment
_FORMULA = re.compile(r"\s*[-=+@＝＋－＠]")
_TEX = {letter: "\\" + letter for letter in "#$%&_{}"} | {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "`": r"\textasciigrave{}",
    '"': r"\texttt{\char34}",  # babel makes a command of it
    "[": "{[}",  # after a line's end, these two would be its arguments
    "*": "{*}",
    "/": r"/\allowbreak{}",
    "→": r"$\rightarrow$",
    "†": r"\dag{}",
    "●": r"$\bullet$",
    "○": r"$\circ$",
    "∅": r"$\emptyset$",
}
_POINTS = 0.7  # of TeX, to a pixel
_TEX_LINES = 40  # in one tabular, which cannot break across pages


def _in_sheet(value: str | float | None) -> str | float | None:
    """A spreadsheet would run a text that starts like a formula."""
    return f"'{value}" if isinstance(value, str) and _FORMULA.match(value) else value


def _fields(cell: Cell) -> dict[str, str | float]:
    return dict(cell.numbers) or {"": cell.text, **({"note": cell.note} if cell.note else {})}


def as_csv(figure: Figure) -> str:
    """One value to a field. The byte order mark tells Excel that it is UTF-8."""
    columns: list[list[str | float | None]] = []
    for heading, cells in as_table(figure).columns:
        fields = list(map(_fields, cells))
        for key in dict.fromkeys(key for own in fields for key in own):
            columns.append([f"{heading} {key}".strip(), *(own.get(key) for own in fields)])
    if figure.basis:
        columns.append(["Scored on", *[figure.basis] * (len(columns[0]) - 1)])
    csv.writer(text := io.StringIO()).writerows(map(_in_sheet, row) for row in zip(*columns, strict=True))
    return "\ufeff" + text.getvalue()


def _xml(text: str) -> str:
    return html.escape(_CONTROLS.sub(" ", text))


def _svg_shape(shape: Shape) -> str:
    match shape:
        case Line(points, colour, thickness, dashed):
            path, dashes = " ".join(f"{x:.1f},{y:.1f}" for x, y in points), ' stroke-dasharray="6 4"' * dashed
            return f'<polyline points="{path}" fill="none" stroke="{colour}" stroke-width="{thickness}"{dashes}/>'
        case Dot(x, y, colour, radius):
            return f'<circle cx="{x:.1f}" cy="{y:.1f}" r="{radius}" fill="{colour}"/>'
        case Label(x, y, text, anchor):
            return f'<text x="{x:.1f}" y="{y + layout.FONT / 3:.1f}" text-anchor="{anchor}">{_xml(text)}</text>'


def as_svg(figure: Figure, width: int = layout.PAGE) -> str:
    drawing = layout.draw(figure, width)
    size = f'width="{drawing.width:g}" height="{drawing.height:g}" viewBox="0 0 {drawing.width:g} {drawing.height:g}"'
    font = f'font-family="Helvetica, Arial, sans-serif" font-size="{layout.FONT}" fill="currentColor"'
    head = f'<svg xmlns="http://www.w3.org/2000/svg" role="img" {size} {font}>'
    about = f"<title>{_xml(figure.caption)}</title><desc>{_xml(figure.basis)}</desc>"
    return "\n".join([head, about, *map(_svg_shape, drawing.shapes), "</svg>\n"])


def _tex(text: str) -> str:
    escaped = "".join(_TEX.get(letter, letter) for letter in re.sub(r"\s", " ", _CONTROLS.sub(" ", text)))
    return re.sub(r"([-',])(?=\1)", r"\1{}", escaped)  # which would become a dash or a quotation mark


def _tex_cell(cell: Cell) -> str:
    text = re.sub("^-", "$-$", _tex(cell.text)) if cell.numbers else _tex(cell.text)
    return text + rf" {{\scriptsize {_tex(cell.note)}}}" * bool(cell.note)


def _tabulars(columns: Sequence[Column]) -> list[str]:
    rooms = [layout.room_for(column, layout.LONGEST_TEXT) for column in columns]
    kinds = [
        "r" if column.is_numeric else "l" if room < layout.LONGEST_TEXT else "p{26em}"
        for column, room in zip(columns, rooms, strict=True)
    ]
    stacks = [
        r"\\".join(map(_tex, layout.wrapped(own.heading, max(12, room))))
        for own, room in zip(columns, rooms, strict=True)
    ]
    headings = " & ".join(
        rf"\shortstack[{kind[0].replace('p', 'l')}]{{{stack}}}" for kind, stack in zip(kinds, stacks, strict=True)
    )
    pages: list[list[str]] = [[]]
    used = 0
    for cells in zip(*(column.cells for column in columns), strict=True):
        if used >= _TEX_LINES:
            pages.append([])
            used = 0
        pages[-1].append(" & ".join(map(_tex_cell, cells)) + r" \\")
        used += max(len(layout.wrapped(cell.text, layout.LONGEST_TEXT)) for cell in cells)
    head = [rf"\begin{{tabular}}{{{''.join(kinds)}}}", r"\toprule", headings + r" \\", r"\midrule"]
    return ["\n".join([*head, *rows, r"\bottomrule", r"\end{tabular}"]) for rows in pages]


def _tikz_colour(colour: str) -> str:
    return "color={{rgb,255:red,{};green,{};blue,{}}}".format(*bytes.fromhex(colour[1:]))


def _tikz_shape(shape: Shape) -> str:
    match shape:
        case Line(points, colour, thickness, dashed):
            style = f"{_tikz_colour(colour)}, line width={thickness * _POINTS:.2f}pt" + ", dashed" * dashed
            return rf"\draw[{style}] {' -- '.join(f'({x:.1f},{y:.1f})' for x, y in points)};"
        case Dot(x, y, colour, radius):
            return rf"\fill[{_tikz_colour(colour)}] ({x:.1f},{y:.1f}) circle[radius={radius * _POINTS:.1f}pt];"
        case Label(x, y, text, anchor):
            side = {"start": "mid west", "middle": "mid", "end": "mid east"}[anchor]
            return rf"\node[anchor={side}] at ({x:.1f},{y:.1f}) {{{_tex(text)}}};"


def as_latex(figure: Figure) -> str:
    """What goes inside a `table` or `figure`, shrunk if it is wider than the line."""
    if isinstance(figure, Table):
        packages = "booktabs,graphicx"
        pieces = [piece for columns in layout.page_wide(figure) for piece in _tabulars(columns)]
    else:
        packages = "tikz"
        start = rf"\begin{{tikzpicture}}[x={_POINTS}pt, y=-{_POINTS}pt, inner sep=0, font=\small]"
        pieces = ["\n".join([start, *map(_tikz_shape, layout.draw(figure).shapes), r"\end{tikzpicture}"])]
    about = (
        figure.caption,
        figure.basis,
        rf"Needs \usepackage{{{packages}}}, and LuaLaTeX or XeLaTeX for letters that pdfLaTeX lacks.",
    )
    fit = r"\noindent\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}"
    comments = "".join(f"% {_CONTROLS.sub(' ', line)}\n" for line in about if line)
    return comments + "\n\\medskip\n".join(f"{fit}{{%\n{piece}}}\n" for piece in pieces)


def files_of(figure: Figure) -> dict[str, str]:
    """The text of each of its files, by the file's suffix."""
    if isinstance(figure, Download):
        return {"csv": as_csv(figure)}
    return {"csv": as_csv(figure), "tex": as_latex(figure), "svg": as_svg(figure)}
