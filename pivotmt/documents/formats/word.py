"""Word documents, in transitional or Strict Open XML."""

import functools
import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from pivotmt.documents import open_xml
from pivotmt.documents.archives import Archive, Members, archive_format
from pivotmt.documents.document import is_right_to_left
from pivotmt.documents.inline import LINK, Atom, Role
from pivotmt.documents.runs import Piece, Run, Style, enclosed, is_note_mark, kept, paragraph
from pivotmt.documents.skeleton import Part, Skeleton
from pivotmt.documents.xml_text import name_of
from pivotmt.documents.xml_tree import Element, Tree, attribute, namespace_of, parsed_xml, rewritten
from pivotmt.text.patterns import compiled

_TRAINED_ON = ("document", "footnotes", "endnotes")
_OTHERS = ("header", "footer", "comments", *open_xml.DRAWINGS)
_STALE = {"proofErr", "lastRenderedPageBreak", "softHyphen"}  # these belong to the source's words
_UNSEEN = {"lang", "noProof", "rtl", "cs"}
_HOLDERS = {"hyperlink", "ins", "moveTo", "smartTag", "customXml", "dir", "bdo", "fldSimple", "sdt", "ruby"}
_RANGE_ENDS = {"bookmarkStart": "bookmarkEnd", "commentRangeStart": "commentRangeEnd"}
_ROLES = dict.fromkeys(["pPr", "tab", "ptab", "fldChar", "instrText"], Role.BOUNDARY)
_ROLES |= dict.fromkeys(["br", "cr"], Role.LINE_BREAK)
_SHOWS_PROSE = re.compile(r"\s*(HYPERLINK|REF|TOC)\b", re.IGNORECASE)  # other fields show a value, which stays
_LANGUAGE_ONWARDS = ("lang", "eastAsianLayout", "specVanish", "oMath", "rPrChange")
_FOLLOWERS = {  # of each property that is added, in the schema's order
    "bidi": """adjustRightInd snapToGrid spacing ind contextualSpacing mirrorIndents suppressOverlap jc textDirection
        textAlignment textboxTightWrap outlineLvl divId cnfStyle rPr sectPr pPrChange""".split(),  # noqa: SIM905
    "bidiVisual": """tblStyleRowBandSize tblStyleColBandSize tblW jc tblCellSpacing tblInd tblBorders shd tblLayout
        tblCellMar tblLook tblCaption tblDescription tblPrChange""".split(),  # noqa: SIM905
    "rtl": ("cs", "em", *_LANGUAGE_ONWARDS),
    "lang": _LANGUAGE_ONWARDS,
}


class _Item(NamedTuple):
    """A child of a paragraph, or of one of its runs."""

    name: str
    element: Element
    tags: tuple[str, str] = ("", "")  # of its run, with the properties
    looks: frozenset[str] = frozenset()

    def source(self, tree: Tree) -> Part:
        return Skeleton([self.tags[0], tree.read(self.element), self.tags[1]])


def _items(tree: Tree, holder: Element) -> Iterator[_Item]:
    for child in holder:
        if (name := name_of(child)) != "r":
            yield from [_Item(name, child)] * (name not in _STALE)
            continue
        (opening, closing), looks = tree.around(child), frozenset[str]()
        for part in child:
            if (name := name_of(part)) == "rPr":
                opening += tree.source(part)
                looks = frozenset([tree.source(each) for each in part if name_of(each) not in _UNSEEN])
            elif name not in _STALE:
                yield _Item(name, part, (opening, closing), looks)


def _ends(items: Sequence[_Item]) -> dict[int, tuple[int, int]]:
    """For each field, bookmark or commented range that these items hold whole: where its text starts, and its end."""
    ends, fields, ranges = {}, list[list[int]](), {}
    for place, (name, element, _, _) in enumerate(items):
        if name in _RANGE_ENDS:
            ranges[_RANGE_ENDS[name], attribute(element, "id")] = place
        elif name.endswith("End") and (start := ranges.pop((name, attribute(element, "id")), None)) is not None:
            ends[start] = start + 1, place
        elif name == "fldChar" and (kind := attribute(element, "fldCharType")) == "begin":
            fields.append([place])
        elif name == "fldChar" and fields and kind == "separate":
            fields[-1].append(place + 1)
        elif name == "fldChar" and fields:
            start, first, *_ = *fields.pop(), place
            ends[start] = first, place
    in_field = {place for start in ends if items[start].name == "fldChar" for place in range(start, ends[start][1])}
    return {start: end for start, end in ends.items() if items[start].name == "fldChar" or end[1] not in in_field}


def _pieces(tree: Tree, items: Sequence[_Item]) -> list[Piece]:
    pieces: list[Piece] = []
    ends, place = _ends(items), 0
    while place < len(items):
        if place not in ends:
            pieces += _pieces_of(tree, items[place])
            place += 1
            continue
        first, last = ends[place]
        code = "".join(item.element.text or "" for item in items[place:first] if item.name == "instrText")
        if items[place].name == "fldChar" and not _SHOWS_PROSE.match(code):
            shown = "".join(item.element.text or "" for item in items[first:last] if item.name == "t")
            pieces.append(kept(Skeleton([item.source(tree) for item in items[place : last + 1]]), shown))
        else:
            opening = Skeleton([item.source(tree) for item in items[place:first]])
            pieces += enclosed(opening, _pieces(tree, items[first:last]), items[last].source(tree), items[place].name)
        place = last + 1
    return pieces


def _pieces_of(tree: Tree, item: _Item) -> list[Piece]:
    name, element, (opening, closing), looks = item
    if name in ("t", "noBreakHyphen"):
        text, properties = element.text or "" if name == "t" else "\u2011", element.getparent()[0]
        hidden = properties.find("{*}vanish") if "vanish" in opening else None
        if hidden is not None and attribute(hidden, "val") not in ("0", "false", "off"):
            return [kept(item.source(tree))]
        if '"superscript"' in opening and is_note_mark(text):
            return [kept(item.source(tree))]
        tag = f"{prefix}:t" if (prefix := element.getparent().prefix) else "t"
        return [Run(text, Style(looks, f'{opening}<{tag} xml:space="preserve">', f"</{tag}>{closing}"))]
    if name in _HOLDERS and (name != "fldSimple" or _SHOWS_PROSE.match(attribute(element, "instr"))):
        holder = next(element.iterchildren("{*}sdtContent", "{*}rubyBase"), element)
        before, after = tree.around(element, holder)
        inside = _pieces(tree, list(_items(tree, holder)))
        return enclosed(opening + before, inside, after + closing, LINK if name == "hyperlink" else name)
    if name in ("fldSimple", "oMath"):
        return [kept(item.source(tree), "".join(element.itertext("{*}t", with_tail=False)))]
    return [Atom(Role.BOUNDARY if name.endswith("Pr") else _ROLES.get(name, Role.POINT), item.source(tree))]


def _paragraph(tree: Tree, element: Element) -> Part:
    if open_xml.is_drawing(element):
        return open_xml.drawing_paragraph(tree, element)
    if element.find(".//{*}r") is None:
        return tree.source(element)
    opening, closing = tree.around(element)
    return paragraph(opening, _pieces(tree, list(_items(tree, element))), closing)


def _add(element: Element, group: str, name: str) -> None:
    """Give an element a property, in the group that is its first child."""
    w = namespace_of(element)
    if (properties := element.find(w + group)) is None:
        element.insert(0, properties := element.makeelement(w + group))
    if properties.find(w + name) is None:
        later = (place for place, child in enumerate(properties) if name_of(child) in _FOLLOWERS[name])
        properties.insert(next(later, len(properties)), element.makeelement(w + name))


def _retarget(root: Element, language: str) -> None:
    """Set the language and the direction."""
    open_xml.retarget_drawings(root, language)
    if "wordprocessingml" not in (w := namespace_of(root)):
        return
    for defaults in root.iter(w + "rPrDefault"):
        _add(defaults, "rPr", "lang")
    for element in root.iter(w + "lang"):
        element.attrib.update({w + script: language for script in ("val", "eastAsia", "bidi")})
    for element in list(root.iter(w + "bidi", w + "rtl", w + "bidiVisual", w + "dataBinding")):
        # A text that is bound to the file's properties would be filled in again from there, in the source's language.
        if name_of(element) != "dataBinding" or element.getparent().find(w + "text") is not None:
            element.getparent().remove(element)
    if is_right_to_left(language):
        _turn_around(root, w)


def _turn_around(root: Element, w: str) -> None:
    for element in list(root.iter(w + "p", w + "tbl")):
        _add(element, *(("pPr", "bidi") if name_of(element) == "p" else ("tblPr", "bidiVisual")))
    for run in list(root.iter(w + "r")):
        text = run.findtext(w + "t") or ""
        if text and (compiled(r"[\p{bc=R}\p{bc=AL}]").search(text) or not any(map(str.isalnum, text))):
            _add(run, "rPr", "rtl")
    for element in list(root.iter(w + "b", w + "i", w + "sz")):  # such runs take these from properties of their own
        if name_of(element.getparent()) == "rPr" and element.getparent().find(element.tag + "Cs") is None:
            element.addnext(element.makeelement(element.tag + "Cs", element.attrib))


@functools.lru_cache(maxsize=2)
def _styles(contents: bytes, _: bytes, language: str) -> bytes:
    """The styles, for the target. They hold no text, are often longer than it, and recur in a folder's files."""
    return rewritten(_retarget, contents, language)


@functools.lru_cache(maxsize=2)
def _well_formed(styles: bytes) -> bytes:
    """The styles, checked now so that damage is named before any text is translated."""
    parsed_xml(styles)
    return styles


def _members(archive: Archive) -> Members:
    readers = {**open_xml.DRAWING_READERS, "p": _paragraph}
    members = open_xml.package_members(archive, _TRAINED_ON, _OTHERS, readers, _retarget)
    for name in open_xml.parts_by_kind(archive).get("styles", ()):
        members[name] = Skeleton([]), functools.partial(_styles, _well_formed(archive.markup(name)))
    return members


FORMAT = archive_format((".docx",), "a Word document", _members)
