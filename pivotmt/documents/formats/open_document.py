"""OpenDocument text, as LibreOffice writes it."""

import functools
import itertools
import re
from collections.abc import Iterator, Mapping

from pivotmt.documents.archives import Archive, Members, archive_format
from pivotmt.documents.document import is_right_to_left
from pivotmt.documents.inline import LINK, Atom, Role
from pivotmt.documents.runs import Piece, Run, Style, enclosed, is_note_mark, kept, paragraph, plain_element
from pivotmt.documents.skeleton import Part, Skeleton
from pivotmt.documents.xml_text import name_of
from pivotmt.documents.xml_tree import Element, Tree, attribute, rewritten

_TEXT = "{urn:oasis:names:tc:opendocument:xmlns:text:1.0}"
_STYLE = "{urn:oasis:names:tc:opendocument:xmlns:style:1.0}"
_FO = "{urn:oasis:names:tc:opendocument:xmlns:xsl-fo-compatible:1.0}"
_HOLDERS = {"a", "meta", "ruby"}
_ROLES = {"tab": Role.BOUNDARY, "line-break": Role.LINE_BREAK, "s": Role.LINE_BREAK}
_LANGUAGE = re.compile(r".*\}(?:language|country|script|rfc-language-tag)(?:-asian|-complex)?")
_OTHER_SIDE = {"start": "end", "end": "start", "left": "right", "right": "left"}
_SPACES = re.compile(r"[ \t\r\n]+")

_Looks = Mapping[str, frozenset[tuple[str, str]]]  # of the styles that stand for direct formatting, by name


def _looks(root: Element) -> _Looks:
    return {
        attribute(style, "name"): frozenset(
            (key, value)
            for element in style.iter("{*}*")
            for key, value in element.items()
            if not (key.endswith(("}name", "}family", "}rsid")) or _LANGUAGE.fullmatch(key))
        )
        for style in root.iterfind("{*}automatic-styles/{*}style")
        if attribute(style, "family") == "text"
    }


def _pieces(tree: Tree, holder: Element, style: Style, looks: _Looks) -> Iterator[Piece]:
    yield Run(_SPACES.sub(" ", holder.text or ""), style)
    for child in holder:
        name = name_of(child) if str(child.tag).startswith(_TEXT) else ""
        text = "".join(child.itertext()) if name else ""
        if name == "span" and not _stays(own := looks.get(named := attribute(child, "style-name")), text):
            opening, closing = tree.around(child)
            inner = style.looks | ({named} if own is None else own)
            yield from _pieces(tree, child, Style(inner, style.opening + opening, closing + style.closing), looks)
        elif name in _HOLDERS:
            inside = child.find(_TEXT + "ruby-base") if name == "ruby" else child
            opening, closing = tree.around(child, inside)
            yield from enclosed(
                opening, list(_pieces(tree, inside, style, looks)), closing, LINK if name == "a" else name
            )
        elif name == "s" and attribute(child, "c") in ("", "1") and (child.tail or "").strip():
            yield Run(" ", style)
        elif name != "soft-page-break":
            source = Skeleton([style.opening, tree.read(child), style.closing])
            is_field = name not in ("note", "span") and not len(child)
            yield Atom(_ROLES[name], source) if name in _ROLES else kept(source, text * is_field)
        yield Run(_SPACES.sub(" ", child.tail or ""), style)


def _stays(looks: frozenset[tuple[str, str]] | None, text: str) -> bool:
    """Whether a span is empty, hidden or a note's mark."""
    shown = {key.rpartition("}")[2]: value for key, value in looks or ()}
    is_raised = re.match(r"super|[1-9]", shown.get("text-position", ""))
    return not text or shown.get("display") == "none" or bool(is_raised and is_note_mark(text))


def _paragraph(looks: _Looks, tree: Tree, element: Element) -> Part:
    opening, closing = tree.around(element)
    return paragraph(opening, list(_pieces(tree, element, Style(), looks)), closing)


def _retarget(was_rtl: bool, root: Element, language: str) -> None:
    """Set the language and the direction, in the default style and in every other that names them."""
    direction = "rl-tb" if is_right_to_left(language) else "lr-tb"
    for style in root.iter(_STYLE + "default-style"):
        if attribute(style, "family") == "paragraph":
            if (properties := style.find(_STYLE + "paragraph-properties")) is None:
                style.insert(0, properties := style.makeelement(_STYLE + "paragraph-properties"))
            properties.set(_STYLE + "writing-mode", direction)
            properties.set(_FO + "text-align", properties.get(_FO + "text-align", "start"))
    if was_rtl != is_right_to_left(language):  # LibreOffice takes "start" for left in either direction
        for element in root.iter(_STYLE + "paragraph-properties"):
            if side := _OTHER_SIDE.get(element.get(_FO + "text-align")):
                element.set(_FO + "text-align", side)
    for element in root.iter(_STYLE + "*"):
        if element.get(_STYLE + "writing-mode") in ("lr-tb", "rl-tb", "lr", "rl"):
            element.set(_STYLE + "writing-mode", direction)
    for element in root.iter(_STYLE + "text-properties"):
        for look, script in itertools.product(("font-weight", "font-style", "font-size"), ("-asian", "-complex")):
            if (value := element.get(_FO + look)) and _STYLE + look + script not in element.attrib:
                element.set(_STYLE + look + script, value)  # or else bold is lost in those scripts
        named = list(filter(_LANGUAGE.fullmatch, element.attrib))
        if element.get(_FO + "language") != "zxx" and (named or name_of(element.getparent()) == "default-style"):
            for key in named:
                del element.attrib[key]
            for namespace, script in ((_FO, ""), (_STYLE, "-asian"), (_STYLE, "-complex")):
                element.set(f"{namespace}language{script}", language.partition("-")[0])
                element.set(f"{namespace}country{script}", "none")
                if "-" in language:
                    element.set(f"{_STYLE}rfc-language-tag{script}", language)
    for element in root.iter("{http://purl.org/dc/elements/1.1/}language"):
        element.text = language


def _members(archive: Archive) -> Members:
    members: Members = {}
    retarget = functools.partial(_retarget, b'writing-mode="rl' in archive.members.get("styles.xml", b""))
    embedded = [name for name in archive.members if name.endswith("/content.xml") and archive.members[name]]
    for name in ["content.xml", *embedded, *(name for name in ("styles.xml", "meta.xml") if name in archive.members)]:
        looks: dict[str, frozenset[tuple[str, str]]] = {}
        readers = dict.fromkeys(["p", "h"], functools.partial(_paragraph, looks))
        kept_apart = {"tracked-changes": Tree.source, "annotation": Tree.aside}
        tree = Tree(archive.markup(name), {**readers, **kept_apart, "title": _title, "desc": plain_element})
        looks |= _looks(tree.root)
        members[name] = tree.skeleton(name == "content.xml"), functools.partial(rewritten, retarget)
    return members


def _title(tree: Tree, element: Element) -> Part:
    """A title: the plain text of a picture's or the document's, or the paragraphs of a chart's."""
    return tree.read(element) if len(element) else plain_element(tree, element)


FORMAT = archive_format((".odt",), "an OpenDocument text", _members)
