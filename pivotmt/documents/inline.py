"""From running text with markup in it to slots: whole paragraphs, with a span for each piece of markup inside."""

import bisect
import itertools
import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from enum import Enum, auto
from typing import NamedTuple

from pivotmt.documents.skeleton import Part, Skeleton, Slot
from pivotmt.text.paragraphs import LONGEST_TEXT, MARKER, TERMINAL, bounded_parts
from pivotmt.text.patterns import compiled
from pivotmt.translator.segments import Fixed, Paired, Segment

LINK = "a"  # the name of a link's atoms, in every format

_MARKUP_COST = 100  # in characters, towards the size of a segment
_MARGINS = re.compile(rf"(\s*+)((?:{MARKER})*+)(.*\S|)(\s*)", re.DOTALL)
_MARKERS = re.compile(f"(?:{MARKER})+")
_SPACES = re.compile(r"[ \t\n\r\f]{2,}|[\t\n\r\f]")
# A number whose separators depend on the language, as in a table. 1.2 by itself may number a section.
FIGURE = re.compile(r"(?!\d\d?(?:\.\d\d?)++\.?$)\W{0,3}\d++(?:[.,\s]\d++)++\W{0,3}")
# What templates and wikis put in text: {{ name }}, {% if x %}, {#anchor}, {: .class}, [[a page]] and [^note].
_TEMPLATE = re.compile(r"(\{\{[^{}]++\}\}|\{[%#:][^{}]++\}|\[\[[^\[\]]++\]\]|\[\^[^\[\]\s]++\])")


class Role(Enum):
    TEXT = auto()
    FIXED = auto()  # reads as a word, and stays as it is: code
    OPENING = auto()
    CLOSING = auto()
    POINT = auto()  # has a place in a sentence, but no text: an image
    LINE_BREAK = auto()  # a point if a small letter follows, or else a boundary
    BOUNDARY = auto()  # no sentence runs across it


class Atom(NamedTuple):
    """A stretch of a document that is all text, or one piece of markup."""

    role: Role
    source: Part
    text: str = ""  # as it reads
    name: str = ""  # which an opening and its closing share


SlotMaker = Callable[[Sequence[Part], Segment], Slot]


def text_atoms(source: str) -> list[Atom]:
    """Text that reads as it is written. Its margins, an item's marker and a template's tags are atoms of their own."""
    atoms = []
    for number, part in enumerate(_TEMPLATE.split(source) if "{" in source or "[" in source else [source]):
        if number % 2:
            role = {"{{": Role.FIXED, "[[": Role.FIXED, "[^": Role.POINT}.get(part[:2], Role.BOUNDARY)
            atoms.append(Atom(role, part, part * (role is Role.FIXED)))
        else:
            atoms += prose_atoms(part)
    return atoms


def prose_atoms(source: str) -> list[Atom]:
    """`text_atoms` for a format that has no templates."""
    before, marker, words, after = _MARGINS.fullmatch(source).groups()  # type: ignore[union-attr]
    texts = (before, marker, *(bounded_parts(words) if len(words) > LONGEST_TEXT else [words]), after)
    return [Atom(Role.TEXT, text, text) for text in texts if text]


def with_slots(atoms: Sequence[Atom], slot: SlotMaker) -> list[Part]:
    """The atoms' source, with a slot in the place of each paragraph's words."""
    return [part for run in _runs(atoms) for stretch in _apart_if_menu(run) for part in _parts(stretch, slot)]


def _has_words(atom: Atom) -> bool:
    return atom.role is Role.TEXT and any(map(str.isalpha, atom.text))


def _is_figure(run: Sequence[Atom]) -> bool:
    return bool(FIGURE.fullmatch("".join(atom.text for atom in run if atom.role is Role.TEXT).strip()))


def _runs(atoms: Sequence[Atom]) -> Iterator[Sequence[Atom]]:
    """The atoms, cut after each boundary. A very long run ends with a sentence, or else anywhere."""
    start = size = 0
    for stop, (role, _, text, _) in enumerate(atoms, 1):
        size += len(text) if role is Role.TEXT else _MARKUP_COST
        is_full = size > LONGEST_TEXT and (size > 2 * LONGEST_TEXT or compiled(rf"(?r){TERMINAL}\s*").match(text))
        if is_full or role is Role.BOUNDARY or (role is Role.LINE_BREAK and not _goes_on(atoms[stop : stop + 9])):
            yield atoms[start:stop]
            start, size = stop, 0
    yield atoms[start:]


def _goes_on(following: Sequence[Atom]) -> bool:
    line = itertools.takewhile(lambda atom: atom.role not in (Role.LINE_BREAK, Role.BOUNDARY), following)
    return "".join(atom.text for atom in line).lstrip()[:1].islower()


def _apart_if_menu(run: Sequence[Atom]) -> list[Sequence[Atom]]:
    """A run, cut at its links if no word stands between them."""
    cuts, is_in_link = [0], False
    for stop, atom in enumerate(run, 1):
        if atom.name == LINK:
            is_in_link = atom.role is Role.OPENING
            cuts.append(stop)
        elif not is_in_link and _has_words(atom):
            return [run]
    return [run[start:stop] for start, stop in itertools.pairwise([*cuts, len(run)])]


def _partners(run: Sequence[Atom]) -> dict[int, int]:
    """The closing of each opening, and the reverse. Those that cross, or that hold no text, have none."""
    partners: dict[int, int] = {}
    unclosed: dict[str, list[int]] = defaultdict(list)
    last_text = -1
    for number, atom in enumerate(run):
        if atom.role is Role.OPENING:
            unclosed[atom.name].append(number)
        elif atom.role is Role.CLOSING and unclosed[atom.name]:
            opening = unclosed[atom.name].pop()
            if opening < last_text:
                partners |= {opening: number, number: opening}
            for others in unclosed.values():
                del others[bisect.bisect(others, opening) :]
        elif atom.text.strip():
            last_text = number
    return partners


def _parts(run: Sequence[Atom], slot: SlotMaker) -> list[Part]:
    """A run as a slot, and as source what stands before, after or around all of its words."""
    sources = [atom.source for atom in run]
    if not any(map(_has_words, run)) and not _is_figure(run):
        return sources
    partners, first, last = _partners(run), 0, len(run) - 1
    while True:
        if first not in partners and (not run[first].text.strip() or _MARKERS.fullmatch(run[first].text)):
            first += 1
        elif last not in partners and not run[last].text.strip():
            last -= 1
        elif partners.get(first) == last:
            first, last = first + 1, last - 1
        else:
            break
    builder = _SlotBuilder()
    done = first
    for number in range(first, last + 1):
        if number in partners or run[number].text.strip():
            if done < number:
                builder.add_gap(run[done:number])
            builder.add(run[number])
            done = number + 1
    return [*sources[:first], builder.margin, builder.built(slot), builder.space, *sources[last + 1 :]]


def _single_spaced(text: str) -> str:
    return text if text.isprintable() and "  " not in text else _SPACES.sub(" ", text)


class _SlotBuilder:
    """Collects a segment and its markup. White space at the edge of a span goes outside it."""

    def __init__(self) -> None:
        self.text = self.margin = self.space = ""  # the white space before the text, and since its last word
        self.paired: list[Paired] = []
        self.fixed: list[Fixed] = []
        self.tags: list[Part] = []
        self.kept: list[Part] = []
        self.holders = [-1]  # the paired spans that are open
        self.waiting: list[int] = []  # those that start where the next word does

    def add(self, atom: Atom) -> None:
        if atom.text:
            self._add_words(atom)
        elif atom.role is Role.OPENING:
            self.holders.append(self._new_span(atom.source, waits=True))
        else:
            number = self.holders.pop()
            self.paired[number] = Paired(self.paired[number].start, len(self.text), self.holders[-1])
            self.tags[2 * number + 1] = atom.source

    def add_gap(self, atoms: Sequence[Atom]) -> None:
        """Add white space, and markup without text as one point."""
        if len(atoms) == 1 and atoms[0].text:
            self.space += atoms[0].text
            return
        if marks := [number for number, atom in enumerate(atoms) if not atom.text]:
            own = atoms if self.waiting else atoms[: marks[-1] + 1]
            self._new_span(Skeleton([atom.source for atom in own]), waits=bool(self.waiting))
        self.space += "".join([atom.text or " " * (atom.role is Role.LINE_BREAK) for atom in atoms])

    def built(self, slot: SlotMaker) -> Slot:
        return slot(self.tags + self.kept, Segment(self.text, tuple(self.fixed), tuple(self.paired)))

    def _new_span(self, source: Part, waits: bool) -> int:
        number = len(self.paired)
        self.paired.append(Paired(len(self.text), len(self.text), self.holders[-1]))
        self.tags += source, ""
        self.waiting += [number] * waits
        return number

    def _add_words(self, atom: Atom) -> None:
        if self.text:
            self.text += _single_spaced(self.space)
        else:
            self.margin = self.space
        start = len(self.text)
        for number in self.waiting:
            self.paired[number] = Paired(start, start, self.paired[number].parent)
        self.space, self.waiting = "", []
        self.text += _single_spaced(atom.text.strip() if atom.role is Role.FIXED else atom.text)
        if atom.role is Role.FIXED:
            self.fixed.append(Fixed(start, len(self.text)))
            self.kept.append(atom.source)
