"""What USFM and USX share: a book as a tree, which of its text is translated, and its verses."""

import itertools
import logging
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from pivotmt.documents.dealing import ends_sentence, line_end, with_dealt_slots
from pivotmt.documents.document import Passage
from pivotmt.documents.inline import Atom, Role, SlotMaker
from pivotmt.documents.skeleton import Skeleton
from pivotmt.text.paragraphs import one_line
from pivotmt.translator.results import Translation

logger = logging.getLogger(__name__)

NOTE_PARTS = ("footnotechar", "crossreferencechar")

# Numbers and references beside the text.
_NOT_WORDS = {"ca", "cat", "cp", "fm", "fr", "fv", "rq", "va", "vp", "xo", "xop"}
_AS_WRITTEN = {"ior", "ref", "tl", "wa", "wg", "wh", "xt"}  # references and foreign words within it
_KEPT_LINES = {"id", "ide", "mr", "periph", "r", "rem", "restore", "sr", "sts", "toc3", "toca3", "usfm", "cp"}


@dataclass
class Node:
    """An element, named as in USX, with the source of its two ends."""

    tag: str
    style: str = ""
    opening: str = ""
    value: str = ""  # a book's code, or a chapter's or a verse's number
    children: list["Node | Atom"] = field(default_factory=list)
    closing: str = ""
    is_unclosed: bool = False

    def atoms(self) -> Iterator[Atom]:
        """All of it, as it stands."""
        yield Atom(Role.POINT, self.opening)
        for child in self.children:
            yield from child.atoms() if isinstance(child, Node) else [child]
        yield Atom(Role.POINT, self.closing)


def category_of(style: str) -> str:
    """The standard's class of a marker, such as "versepara" or "footnotechar". A level does not change it."""
    from usfmtc.usfmparser import Grammar

    known = Grammar.marker_categories
    return known.get(style) or known.get(style.rstrip("-0123456789"), "")


def _holds_verses(node: Node) -> bool:
    return category_of(node.style) in ("versepara", "list")


@dataclass
class _Start(Skeleton):
    """The place where a book, a chapter or a verse starts. It writes nothing."""

    tag: str
    value: str


@dataclass
class Book(Skeleton):
    """A book of Scripture, whose translation loses what describes the source's own words, such as lemmas."""

    source_only: re.Pattern[str]  # finds that; only its groups are kept

    @staticmethod
    def of(root: Node, slot: SlotMaker, source_only: re.Pattern[str]) -> "Book":
        return Book(with_dealt_slots(_with_children([], root, slot), slot), source_only)

    @property
    def places(self) -> list[str]:
        places: list[str] = []
        book = chapter = place = ""
        for part in self.parts:
            match part:
                case _Start(tag="book"):
                    place = book = part.value
                    chapter = f"{book} 1"
                case _Start(tag="chapter"):
                    place = chapter = f"{book} {part.value}"
                case _Start():
                    place = f"{chapter}:{part.value}"
                case Skeleton():
                    places += [place] * len(part.segments)
        return places

    def written(self, translations: Iterable[Translation], language: str) -> bytes:
        segments = self.segments
        own = list(itertools.islice(translations, len(segments)))
        text = self.filled(iter(own), language)
        if any(segment.text != each.text for segment, each in zip(segments, own, strict=True)):
            text = self.source_only.sub(lambda found: "".join(found.groups("")), text)
        return text.encode()


def _with_children(atoms: list[Atom], node: Node, slot: SlotMaker) -> list[Atom]:
    runs_on = False  # whether the last paragraph's sentence may go on in the next one
    for child in node.children:
        if isinstance(child, Atom):
            atoms.append(child)
        elif child.tag == "para" and _holds_verses(child) and child.style not in ("d", "qd"):
            is_joined = runs_on and not ends_sentence(atoms)
            atoms.append(line_end(child.opening) if is_joined else Atom(Role.BOUNDARY, child.opening))
            _with_children(atoms, child, slot).append(Atom(Role.POINT, child.closing))
            runs_on = True
        else:
            _add(atoms, child, slot, is_in_note=node.tag == "note")
            runs_on = False
    return atoms


def _add(atoms: list[Atom], node: Node, slot: SlotMaker, is_in_note: bool) -> None:
    if node.value:
        atoms.append(Atom(Role.BOUNDARY, _Start([], node.tag, node.value)))
    is_inline = node.tag in ("char", "ref") and not (is_in_note and category_of(node.style) in NOTE_PARTS)
    is_kept = node.style in _KEPT_LINES and not any(getattr(child, "tag", "") == "verse" for child in node.children)
    if node.tag in ("ms", "optbreak") or is_kept or (node.style in _NOT_WORDS | _AS_WRITTEN and not node.is_unclosed):
        own = list(node.atoms())
        text = "".join(atom.text for atom in own).strip() * (is_inline and node.style in _AS_WRITTEN)
        role = Role.FIXED if text else Role.POINT if is_inline or node.tag in ("ms", "optbreak") else Role.BOUNDARY
        atoms.append(Atom(role, Skeleton([atom.source for atom in own]), text))
    elif node.tag in ("note", "figure"):
        inside = with_dealt_slots(_with_children([], node, slot), slot)
        atoms.append(
            Atom(Role.BOUNDARY if node.is_unclosed else Role.POINT, Skeleton([node.opening, *inside, node.closing]))
        )
    else:
        first, last = (Role.OPENING, Role.CLOSING) if is_inline else (Role.BOUNDARY, Role.BOUNDARY)
        if node.is_unclosed:  # its words cannot be told from those after it
            first = last = Role.POINT
        atoms.append(Atom(first, node.opening, name=node.style))
        _with_children(atoms, node, slot)
        atoms += [Atom(last, node.closing, name=node.style)] * (bool(node.closing) or last is not Role.POINT)


def verses_of(root: Node, path: str) -> list[Passage]:
    """Each verse's text, without headings, notes and figures. It is empty if it has no words, or may lack some."""
    verses: list[tuple[str, list[str]]] = []
    book, chapter, parts, spoilt = "", "1", [], {}
    for item in _scripture(root, is_scripture=False):
        if isinstance(item, str):
            parts.append(item)
        elif item.is_unclosed:
            if verses and parts is verses[-1][1]:
                spoilt[_whole(verses[-1][0])] = item.style
        else:
            parts = []  # what stands between a chapter's start and its first verse belongs to no verse
            if item.tag == "verse":
                verses.append((f"{book} {chapter}:{item.value.replace(chr(0x200F), '')}", parts))
            else:
                book, chapter = (item.value, "1") if item.tag == "book" else (book, item.value)
    if spoilt:
        named = ", ".join(f"\\{style} in {verse}" for verse, style in itertools.islice(spoilt.items(), 10))
        logger.warning("%s: left out %d verses with a marker that is not closed (%s)", path, len(spoilt), named)
    texts = [(key, one_line("".join(own))) for key, own in verses]
    return [Passage(text * (_whole(key) not in spoilt and any(map(str.isalnum, text))), key) for key, text in texts]


def _whole(verse: str) -> str:
    return verse.rstrip("abcdef")


def _scripture(node: Node, is_scripture: bool) -> Iterator[Node | str]:
    """The marks of books, chapters and verses, the text of scripture between them, and asides that never end."""
    is_aside = node.tag in ("note", "figure", "sidebar") or node.style in _NOT_WORDS
    if node.value or (is_aside and node.is_unclosed):
        yield node
    if is_aside and not node.is_unclosed:
        return
    if node.tag in ("para", "cell", "book"):
        is_scripture = node.tag == "cell" or _holds_verses(node)
    yield " " * (node.tag in ("para", "cell", "optbreak"))
    for child in node.children:
        if isinstance(child, Atom):
            yield child.text * is_scripture
        else:
            is_scripture |= child.tag == "verse"  # a heading may run on into a verse, for want of a \p
            yield from _scripture(child, is_scripture)
