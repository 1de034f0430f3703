"""What Word's and PowerPoint's files share: the package, and the text of shapes, charts, diagrams and pictures."""

import functools
import html
import re
from collections.abc import Callable, Collection, Mapping
from urllib.parse import unquote

from pivotmt.documents.archives import Archive, Members
from pivotmt.documents.document import is_right_to_left
from pivotmt.documents.inline import Atom, Role
from pivotmt.documents.runs import Piece, Run, Style, is_note_mark, kept, paragraph
from pivotmt.documents.skeleton import Aside, Part
from pivotmt.documents.xml_text import name_of
from pivotmt.documents.xml_tree import Element, Readers, Tree, namespace_of, parsed_xml, rewritten

DRAWINGS = ("chart", "chartshapes", "diagramData", "diagramDrawing")

_UNSEEN = {"lang", "altLang", "dirty", "err", "noProof", "smtClean", "smtId"}
_DESCRIPTION = re.compile(r'((?<= descr=")[^"]+|(?<= title=")[^"]+)')
_FILE_NAME = re.compile(r".*\.\w{3,4}")  # which Office puts in the place of a description
_PARAGRAPH_PROPERTIES = ["{*}pPr", *(f"{{*}}lvl{level}pPr" for level in range(1, 10))]


def package_members(
    archive: Archive,
    trained_on: Collection[str],
    others: Collection[str],
    readers: Readers,
    retarget: Callable[[Element, str], None],
) -> Members:
    """The members of the named kinds, which are the ends of their content types. The first kind must be there."""
    kinds, members = parts_by_kind(archive), {}
    if next(iter(trained_on)) not in kinds:
        raise ValueError("its main part is missing")
    for kind in (*trained_on, *others):
        for name in kinds.get(kind, ()):
            skeleton = Tree(archive.markup(name), readers).skeleton(kind in trained_on)
            members[name] = skeleton, functools.partial(rewritten, retarget)
    return dict(members)


def parts_by_kind(archive: Archive) -> Mapping[str, list[str]]:
    """The members' names, in the order of their numbers."""
    types = {
        unquote(entry.get("PartName") or entry.get("Extension")).lower().lstrip("/"): entry.get("ContentType")
        for entry in parsed_xml(archive.markup("[Content_Types].xml")).iter("{*}Override", "{*}Default")
    }
    found = {
        name: types.get(unquote(name).lower()) or types.get(name.rpartition(".")[2].lower(), "")
        for name in archive.members
        if name != "[Content_Types].xml"
    }
    parts: dict[str, list[str]] = {}
    for name in sorted(found, key=lambda name: (len(name), name)):
        parts.setdefault(found[name].removesuffix("+xml").removesuffix(".main").rpartition(".")[2], []).append(name)
    return parts


def drawing_paragraph(tree: Tree, element: Element) -> Part:
    pieces: list[Piece] = []
    for child in element:
        name, text = name_of(child), child.findtext("{*}t") or ""
        if name == "r" and text:
            properties = child.find("{*}rPr")
            style = Style(_looks(tree, properties), *tree.around(child, child.find("{*}t")))
            is_raised = properties is not None and properties.get("baseline", "0")[0] not in "-0"
            pieces.append(kept(tree.source(child)) if is_raised and is_note_mark(text) else Run(text, style))
        elif name in ("br", "pPr", "endParaRPr"):
            pieces.append(Atom(Role.LINE_BREAK if name == "br" else Role.BOUNDARY, tree.source(child)))
        else:
            pieces.append(kept(tree.source(child), text))
    opening, closing = tree.around(element)
    return paragraph(opening, pieces, closing)


def _looks(tree: Tree, properties: Element) -> frozenset[object]:
    if properties is None:
        return frozenset()
    return frozenset([*(item for item in properties.items() if item[0] not in _UNSEEN), *map(tree.source, properties)])


def _picture(tree: Tree, element: Element) -> Part:
    """A picture's properties, with slots for what describes it to those who cannot see it."""
    parts: list[Part] = []
    for number, part in enumerate(_DESCRIPTION.split(tree.source(element))):
        for line in re.split("(&#10;)", part) if number % 2 else [part]:
            is_text = number % 2 and line != "&#10;" and not _FILE_NAME.fullmatch(line)
            parts.append(paragraph("", [Run(html.unescape(line))], "") if is_text else line)
    return Aside(parts)


DRAWING_READERS: Readers = {"p": drawing_paragraph, "docPr": _picture, "cNvPr": _picture, "Fallback": Tree.aside}


def retarget_drawings(root: Element, language: str) -> None:
    """Give their text a language, and its direction. Left and right swap where that changes."""
    is_rtl = is_right_to_left(language)
    for element in filter(is_drawing, list(root.iter("{*}r", "{*}p"))):
        name = f"{namespace_of(element)}{name_of(element)}Pr"
        if element.find(name) is None and (is_rtl or name_of(element) == "r"):
            element.insert(0, element.makeelement(name))
    for element in filter(is_drawing, root.iter("{*}rPr", "{*}endParaRPr", "{*}defRPr")):
        if "lang" in element.attrib or name_of(element) == "rPr":
            element.set("lang", language)
    for element in filter(is_drawing, root.iter(*_PARAGRAPH_PROPERTIES)):
        if (element.get("rtl") in ("1", "true")) != is_rtl:
            element.set("rtl", str(int(is_rtl)))
            if (side := element.get("algn")) in ("l", "r"):
                element.set("algn", "l" if side == "r" else "r")


def is_drawing(element: Element) -> bool:
    return "drawingml" in element.tag
