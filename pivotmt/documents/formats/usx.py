"""USX. All but the text is written back from the source."""

import html
import re
from collections.abc import Iterator
from typing import Any

from pivotmt.documents.dealing import Dealt
from pivotmt.documents.document import Format
from pivotmt.documents.inline import Atom, Role, prose_atoms
from pivotmt.documents.scripture import Book, Node, verses_of
from pivotmt.documents.sources import Source
from pivotmt.documents.xml_source import Xml
from pivotmt.documents.xml_text import xml_escaped
from pivotmt.errors import InputError

_SOURCE_ONLY = re.compile(
    r"""<char(?=[^<>]*\sstyle=["']w["'])[^<>]*(?<!/)></char>
    |(<char)(?=[^<>]*(\sstyle=["']w["']))[^<>]*?(/?>)
    |<ms(?=[^<>]*\sstyle=["'](?:zaln|k)-[se]["'])[^<>]*/>
    |<char(?=[^<>]*\sstyle=["']rb["'])[^<>]*(?<!/)>([^<>]*)</char>""",
    re.VERBOSE,
)
_NOT_PROSE = re.compile(r"(<!--.*?-->|<\?.*?\?>)|<!\[CDATA\[(.*?)\]\]>|(&[^;]++;)", re.DOTALL)


class _Text(Dealt):
    def escaped(self, text: str) -> str:
        return xml_escaped(text)


def _atoms(source: str) -> Iterator[Atom]:
    done = 0
    for found in _NOT_PROSE.finditer(source):
        yield from prose_atoms(source[done : found.start()])
        text, done = found[2] or html.unescape(found[3] or ""), found.end()
        yield Atom(Role.POINT if not text else Role.FIXED if text == found[0] else Role.TEXT, found[0], text)
    yield from prose_atoms(source[done:])


def _node(xml: Xml, element: Any) -> Node:
    tag, done = element.tag, element.inner_start
    value = element.get("code" if tag == "book" else "number", "") * (tag in ("book", "chapter", "verse"))
    is_end = tag in ("chapter", "verse") and not value
    node = Node("ms" if is_end else tag, element.get("style", tag), xml.opening(element), value)
    for child in element:
        node.children += *_atoms(xml.between(done, child.start)), _node(xml, child)
        done = child.end
    node.children += _atoms(xml.between(done, element.inner_end))
    node.closing = xml.between(element.inner_end, element.end)
    return node


def _tree(source: Source) -> Node:
    xml = Xml(source)
    if (root := xml.root).tag != "usx":
        raise InputError("this is not USX", "its outermost element must be <usx>", source.path)
    before, after = (
        Atom(Role.POINT, xml.between(0, root.start)),
        Atom(Role.POINT, xml.between(root.end, len(xml.source))),
    )
    return Node("", children=[before, _node(xml, root), after])


FORMAT = Format(
    (".usx",),
    lambda source: [Book.of(_tree(source), _Text, _SOURCE_ONLY)],
    lambda source: verses_of(_tree(source), source.path),
    is_scripture=True,
)
