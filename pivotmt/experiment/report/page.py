"""The report's sections in their order, and the page and the files that are made of them."""

import itertools
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

import jinja2

from pivotmt.experiment.report import layout
from pivotmt.experiment.report.blocks import Block, Bullets, Cell, Column, Download, Figure, Fold, Heading, Table
from pivotmt.experiment.report.exports import as_svg, files_of
from pivotmt.experiment.report.sections import ablation, paths, scores, sentences, systems, words
from pivotmt.experiment.report.subject import Subject

# Each one's anchor, its heading, and the function that gives its blocks. One that has none is left out.
SECTIONS: list[tuple[str, str, Callable[[Subject], Iterable[Block]]]] = [
    ("sweep", "Across the sweep", scores.sweep),
    ("findings", "Findings", ablation.findings),
    ("scores", "Scores", scores.scores),
    ("systems", "What the systems are", systems.descriptions),
    ("pretrained", "Pretrained models", systems.pretrained),
    ("resources", "What each resource adds", ablation.resources),
    ("combinations", "Combinations", ablation.combinations),
    ("in-domain", "What in-domain text buys", ablation.in_domain),
    ("gains", "Gains", scores.gains),
    ("significance", "Significance", scores.significance),
    ("checks", "What the scores miss", scores.checks),
    ("wins", "Wins and losses", sentences.wins_and_losses),
    ("choice", "Choice of strategy", paths.choice),
    ("auto", "Choice of paths", paths.weighed),
    ("paths", "Which path won", paths.winners),
    ("hops", "Loss at each hop", paths.hops),
    ("words", "Coverage and lost words", words.coverage),
    ("terms", "Specific terms", words.terms),
    ("sentences", "Sentences", sentences.samples),
    ("speed", "Quality against time", scores.speed),
    ("times", "Time by stage", systems.times),
    ("data", "Data", systems.data),
    ("settings", "Files, settings and commands", systems.settings),
]
_PHONE_LETTERS = 40


class Section(NamedTuple):
    anchor: str
    heading: str
    blocks: list[Block]


def _figures(blocks: Iterable[Block]) -> Iterator[Figure]:
    for block in blocks:
        if isinstance(block, Fold):
            yield from _figures(block.blocks)
        elif isinstance(block, Figure):
            yield block


def _rows_of(columns: Sequence[Column]) -> Iterator[tuple[Cell, ...]]:
    return zip(*(column.cells for column in columns), strict=True)


def _cards_of(table: Table) -> list[tuple[Cell, list[tuple[Cell, ...]]]]:
    return [(first, list(rows)) for first, rows in itertools.groupby(_rows_of(table.columns), lambda row: row[0])]


def _is_wide(columns: Sequence[Column]) -> bool:
    return sum(max(7, layout.room_for(column, 14)) + 1 for column in columns) > _PHONE_LETTERS


class Report:
    def __init__(self, subject: Subject) -> None:
        self.subject = subject
        every = [Section(anchor, heading, list(blocks(subject))) for anchor, heading, blocks in SECTIONS]
        self.sections = [section for section in every if section.blocks]

    def files(self) -> dict[tuple[str, str], str]:
        """The text of each table's and plot's files, by their stem and suffix."""
        figures = _figures(block for section in self.sections for block in section.blocks)
        return {(figure.name, suffix): text for figure in figures for suffix, text in files_of(figure).items()}

    def html(self, places: Mapping[tuple[str, str], str]) -> str:
        """The page, with links to the places where its `files` were written."""
        files: dict[str, dict[str, str]] = {}
        for (name, suffix), place in places.items():
            files.setdefault(name, {})[suffix] = place
        templates = jinja2.Environment(
            loader=jinja2.PackageLoader("pivotmt.experiment.report"),
            autoescape=True,
            undefined=jinja2.StrictUndefined,
            trim_blocks=True,
            lstrip_blocks=True,
        )
        templates.tests["a"] = isinstance
        templates.globals |= {kind.__name__: kind for kind in (Bullets, Download, Fold, Heading, Table)}
        templates.globals |= {"as_svg": as_svg, "PHONE": layout.PHONE, "page_wide": layout.page_wide}
        templates.globals |= {"rows_of": _rows_of, "cards_of": _cards_of, "is_wide": _is_wide}
        return templates.get_template("report.html").render(
            title=systems.title(self.subject), notes=self.subject.results["notes"], sections=self.sections, files=files
        )
