"""Paragraphs that are stored as runs, each with its own formatting, as in office files.

However a paragraph was cut into runs, its plainest style becomes the ground, and each stretch in another is a span.
Every piece of markup ends the run before it and starts one after it, so a translation can go between any two.
"""

import itertools
import re
from collections import Counter
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from pivotmt.documents.document import Passage
from pivotmt.documents.inline import Atom, Role, text_atoms, with_slots
from pivotmt.documents.skeleton import Aside, Part, Skeleton, Slot
from pivotmt.documents.xml_text import xml_escaped
from pivotmt.documents.xml_tree import Element, Tree
from pivotmt.translator.results import Translation

_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
_LAYOUT = re.compile(r"(\t\s*| {3,})")  # columns, or a blank to fill in
_RUN = "run"
_EDGES = (Role.LINE_BREAK, Role.BOUNDARY)


class Style(NamedTuple):
    looks: frozenset[Hashable] = frozenset()  # the properties that show; runs that agree in them are joined
    opening: str = ""
    closing: str = ""


class Run(NamedTuple):
    text: str
    style: Style = Style()


Piece = Run | Atom


def _in_xml(text: str) -> str:
    return xml_escaped(_NOT_XML.sub("", text)).replace('"', "&quot;")


def kept(source: Part, text: str = "") -> Atom:
    """Something that stays as it is, and that reads as a word if it shows any text."""
    return Atom(Role.FIXED, source, text) if text.strip() else Atom(Role.POINT, source)


def is_note_mark(raised: str) -> bool:
    """Whether raised text is a note's number or a power, which must not become part of the word before it."""
    return not (raised.isspace() or any(map(str.isalpha, raised)))


def enclosed(opening: Part, inside: Sequence[Piece], closing: Part, name: str) -> list[Piece]:
    """Markup around some pieces. Unless one segment can hold them all, its ends keep their places."""
    if any(piece.role in _EDGES if isinstance(piece, Atom) else _LAYOUT.search(piece.text) for piece in inside):
        return [Atom(Role.BOUNDARY, opening), *inside, Atom(Role.BOUNDARY, closing)]
    return [Atom(Role.OPENING, opening, name=name), *inside, Atom(Role.CLOSING, closing, name=name)]


def paragraph(opening: str, pieces: Sequence[Piece], closing: str) -> Part:
    """A paragraph, with slots for its text."""
    runs, sizes = [piece for piece in pieces if isinstance(piece, Run)], Counter[Style]()
    for run in runs:
        sizes[run.style] += len(run.text.strip())
    ground = min(sizes, key=lambda style: (not sizes[style], len(style.looks), -sizes[style]), default=Style())
    parts = with_slots(_spaced(list(_atoms(_joined(pieces), ground))), _Text)
    empty_runs = {style.opening + style.closing for style in sizes}
    return _Paragraph([opening, ground.opening, *parts, ground.closing, closing], sorted(empty_runs, reverse=True))


def plain_element(tree: Tree, element: Element) -> Part:
    """An element with nothing but text in it, such as a title."""
    opening, closing = tree.around(element)
    return tree.source(element) if len(element) else Aside([paragraph(opening, [Run(element.text or "")], closing)])


def _joined(pieces: Sequence[Piece]) -> Iterator[Piece]:
    """The pieces, with neighbours that look alike as one run. Layout in a run becomes markup."""
    for looks, group in itertools.groupby(pieces, lambda piece: piece.style.looks if isinstance(piece, Run) else None):
        if looks is None:
            yield from group
            continue
        runs = [run for run in group if isinstance(run, Run)]
        style = runs[0].style
        for number, text in enumerate(_LAYOUT.split("".join([run.text for run in runs]))):
            if number % 2:
                yield Atom(Role.BOUNDARY if "\t" in text else Role.LINE_BREAK, style.opening + text + style.closing)
            elif text:
                yield Run(text, style)


class _Break(Skeleton):
    """A line break, which stands for the space that the segment has after it."""


def _atoms(pieces: Iterator[Piece], ground: Style) -> Iterator[Atom]:
    current = ground
    for piece in itertools.chain(pieces, [None]):
        if isinstance(piece, Run):
            style = piece.style if piece.text.strip() else current
        else:
            style = current if piece and piece.role is Role.POINT else ground
        if style.looks != current.looks:
            if current is not ground:
                yield Atom(Role.CLOSING, current.closing + ground.opening, name=_RUN)
            current = ground if style.looks == ground.looks else style
            if current is not ground:
                yield Atom(Role.OPENING, ground.closing + current.opening, name=_RUN)
        if isinstance(piece, Run):
            yield from (Atom(role, _in_xml(str(source)), text) for role, source, text, _ in text_atoms(piece.text))
        elif piece:
            holder = _Break if piece.role is Role.LINE_BREAK else Skeleton
            yield piece._replace(source=holder([current.closing, piece.source, current.opening]))


def _spaced(atoms: list[Atom]) -> list[Atom]:
    """The atoms, with each space on its own side of the points beside it."""
    for place in range(len(atoms) - 2):
        if atoms[place].text.isspace() and atoms[place + 1].name == _RUN and atoms[place + 1].role is Role.CLOSING:
            atoms[place : place + 2] = atoms[place + 1], atoms[place]
        elif atoms[place].text.isspace() and not atoms[place + 1].text:
            following = (atoms[later] for later in range(place + 1, len(atoms)))
            after = next((atom for atom in following if atom.role is not Role.POINT), atoms[place + 1])
            if after.text.isspace():  # the segment has room for one space, so the point owns the other
                atoms[place] = Atom(Role.POINT, Skeleton([atoms[place].source]))
    return atoms


def _stands_for_space(markup: Part) -> bool:
    parts = () if isinstance(markup, str) else markup.parts
    return any(part.isspace() if isinstance(part, str) else isinstance(part, _Break) for part in parts)


class _Text(Slot):
    def escaped(self, text: str) -> str:
        return _in_xml(text)

    def passages(self) -> list[Passage]:
        return [*super().passages(), *Skeleton(self.parts).passages()]  # with its notes and text boxes

    def marked_up(self, items: list[str | int], markup: list[str]) -> str:
        """The text with its markup. A point that holds a space or a break replaces the next space, which would show."""
        is_spaced = False
        for place, item in enumerate(items):
            if isinstance(item, int):
                is_spaced |= _stands_for_space(self.parts[item])
            elif item and is_spaced:
                items[place], is_spaced = item[item[0].isspace() :], False
        return super().marked_up(items, markup)


@dataclass
class _Paragraph(Skeleton):
    empty_runs: Sequence[str]

    def filled(self, translations: Iterator[Translation], language: str) -> str:
        text = super().filled(translations, language)
        for run in self.empty_runs:
            text = text.replace(run, "")
        return text
