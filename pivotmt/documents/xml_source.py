"""XML that people edit and compare, such as catalogues: every byte stays but those that are translated.

expat reads it, since lxml does not say where an element stands. Office files, which may be written anew, use xml_tree.
"""

import re
from collections.abc import Callable
from typing import Any, NoReturn
from xml.etree import ElementTree
from xml.parsers import expat

from pivotmt.documents.inline import Atom, Role
from pivotmt.documents.messages import LARGEST_CATALOGUE, MARK, STAND_IN
from pivotmt.documents.sources import DECLARED_WITHIN, Source, declared_lines, first_bytes
from pivotmt.documents.xml_text import repaired
from pivotmt.errors import InputError

_DEEPEST, _MOST_ELEMENTS = 100, 2_000_000
_START_TAG = re.compile(rb"""<([^\s/>]++)(?:[^"'>]|"[^"]*+"|'[^']*+')*+>""")
_ROOT = re.compile(r"(?:[^<]|<!--.*?(?:-->|\Z)|<[!?])*+<(?:[\w.\-]+:)?([\w.\-]+)", re.DOTALL)
_ENCODING = re.compile(r"""(?<=encoding=["'])(?!utf-8["'])[\w\-]+""", re.IGNORECASE)


class Element(ElementTree.Element):
    """An element with its places, which count the bytes of the source in UTF-8. Its tag has no prefix."""

    prefix: str
    start: int
    inner_start: int
    inner_end: int
    end: int


class Xml:
    """A file's source and its elements. Nothing outside the file is ever loaded."""

    def __init__(self, source: Source) -> None:
        self.path = source.path
        first, *rest = declared_lines(source.path, source.encoding, LARGEST_CATALOGUE)
        declaration, end, line = first.partition("?>")
        text = "\n".join([_ENCODING.sub("UTF-8", declaration) + end + line, *rest, ""])
        self.source = repaired(text.replace("\r", "\n")).encode()  # to XML, a CR of its own also ends a line
        self._builder, self._depth, self._count = ElementTree.TreeBuilder(Element), 0, 0
        self._parser = parser = expat.ParserCreate("utf-8")
        parser.StartElementHandler, parser.EndElementHandler = self._start, self._end
        parser.CharacterDataHandler = self._builder.data
        parser.ExternalEntityRefHandler = parser.SkippedEntityHandler = self._refuse_entity
        try:
            parser.Parse(self.source, True)
        except expat.ExpatError as error:
            self._refuse(f"this is not well-formed XML ({expat.ErrorString(error.code)})")
        self.root: Any = self._builder.close()

    def between(self, start: int, end: int) -> str:
        return self.source[start:end].decode()

    def opening(self, element: Element) -> str:
        return self.between(element.start, element.inner_start)

    def indent(self, element: Element) -> str:
        """The white space before an element, from the end of the line above."""
        before = self.source[max(0, element.start - 200) : element.start]
        space = before[len(before.rstrip()) :].decode()
        return space[max(0, space.rfind("\n")) :]

    def marked(self, element: Any, role_of: Callable[[Any], tuple[Role, str]]) -> tuple[str, list[Atom]]:
        """An element's contents as a message, and its marks. `role_of` gives an inline element's role and name."""
        text, marks = element.text or "", []
        for child in element:
            role, name = role_of(child)
            if role is Role.TEXT and child.inner_end < child.end:
                inner, inner_marks = self.marked(child, role_of)
                is_inline = name != "segment"
                marks += [Atom(Role.OPENING if is_inline else Role.BOUNDARY, self.opening(child), name=child.tag)]
                closing = self.between(child.inner_end, child.end)
                marks += [*inner_marks, Atom(Role.CLOSING if is_inline else Role.BOUNDARY, closing, name=child.tag)]
                text += MARK + inner + MARK
            else:
                role = Role.POINT if role is Role.TEXT else role
                marks.append(Atom(role, self.between(child.start, child.end), STAND_IN * (role is Role.FIXED), name))
                text += MARK
            text += child.tail or ""
        return text, marks

    def _start(self, name: str, attributes: dict[str, str]) -> None:
        self._depth, self._count = self._depth + 1, self._count + 1
        if self._depth > _DEEPEST or self._count > _MOST_ELEMENTS:
            self._refuse(f"the limits are {_MOST_ELEMENTS:,} elements, and {_DEEPEST} inside each other")
        if not (tag := _START_TAG.match(self.source, self._parser.CurrentByteIndex)):
            self._refuse("an entity that holds elements is not supported")
        local = name.rpartition(":")[2]
        element: Any = self._builder.start(local, attributes)
        element.prefix, (element.start, element.inner_start) = name.removesuffix(local), tag.span()

    def _end(self, name: str) -> None:
        self._depth -= 1
        element: Any = self._builder.end(name.rpartition(":")[2])
        if self.source.endswith(b"/>", 0, element.inner_start):
            element.inner_end = element.end = element.inner_start
        else:
            element.inner_end = self._parser.CurrentByteIndex
            element.end = self.source.index(b">", element.inner_end) + 1

    def _refuse_entity(self, *_: object) -> NoReturn:
        self._refuse("this needs an outside entity, which is never loaded")

    def _refuse(self, cause: str) -> NoReturn:
        raise InputError(cause, "correct it, or export it again", self.path, self._parser.CurrentLineNumber) from None


def root_name(path: str) -> str:
    """The name of a file's first element, which tells what kind of XML it is."""
    head = first_bytes(path)[: 4 * DECLARED_WITHIN].replace(b"\0", b"")  # so UTF-16 reads as ASCII
    return found[1] if (found := _ROOT.match(head.decode("latin-1"))) else ""
