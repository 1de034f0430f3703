"""The XML in office files and books: a tree with namespaces, which lxml writes anew, and each element's source."""

import re
from collections.abc import Callable, Mapping
from functools import cached_property
from typing import Any, TypeAlias

from pivotmt.documents.skeleton import Aside, Part, Skeleton
from pivotmt.documents.xml_text import name_of

Element: TypeAlias = Any  # lxml's
Readers = Mapping[str, Callable[["Tree", Element], Part]]  # by the local name of the elements that hold text

_TAG = re.compile(r"<!--.*?-->|<\?.*?\?>|<[^>]*>", re.DOTALL)  # as lxml writes them
_DEEPEST = 30  # notes and text boxes inside each other; each level takes many frames of the stack


def parsed_xml(contents: bytes) -> Element:
    """The root element. No DTD is loaded, and a file that declares entities is refused."""
    from lxml import etree

    root = etree.fromstring(contents, etree.XMLParser(resolve_entities=False, no_network=True))
    if (declared := root.getroottree().docinfo.internalDTD) is not None and declared.entities():
        raise ValueError("it declares entities")
    etree.strip_elements(root, etree.Entity, with_tail=False)  # of a DTD that was not loaded
    return root


def rewritten(edit: Callable[[Element, str], None], contents: bytes, language: str) -> bytes:
    """XML after a change to its tree."""
    from lxml import etree

    edit(root := parsed_xml(contents), language)
    return etree.tostring(root, encoding="UTF-8", standalone=True)


def namespace_of(element: Element) -> str:
    """An element's namespace in braces, as it stands before the names of the element and its kin."""
    return element.tag[: element.tag.find("}") + 1]


def attribute(element: Element, name: str) -> str:
    """An attribute in any namespace. It is empty if that or the element is missing."""
    found = () if element is None else element.items()
    return next((value for key, value in found if key.rpartition("}")[2] == name), "")


class Tree:
    """A file of XML, and what reads its text."""

    def __init__(self, contents: bytes, readers: Readers) -> None:
        from lxml import etree

        self.root, self.readers, self.depth = parsed_xml(contents), readers, 0
        self.patterns = [f"{{*}}{name}" for name in readers]
        self.text: str = etree.tostring(self.root, encoding=str)

    @cached_property
    def places(self) -> dict[Element, tuple[int, ...]]:
        """Where each element's two tags start and end."""
        places: dict[Element, tuple[int, ...]] = {}
        elements, unclosed = self.root.iter(), list[Element]()
        for tag in _TAG.finditer(self.text):
            start, end = tag.span()
            if self.text[start + 1] == "/":
                places[unclosed.pop()] += start, end
            elif self.text[end - 2] == "/" or self.text[start + 1] in "!?":
                places[next(elements)] = start, end, end, end
            else:
                unclosed.append(element := next(elements))
                places[element] = start, end
        return places

    def source(self, element: Element) -> str:
        start, _, _, end = self.places[element]
        return self.text[start:end]

    def around(self, element: Element, holder: Element = None) -> tuple[str, str]:
        """An element's source before and after its content, or that of a `holder` within it."""
        start, _, _, end = self.places[element]
        _, first, last, _ = self.places[element if holder is None else holder]
        return self.text[start:first], self.text[last:end]

    def read(self, element: Element) -> Part:
        """An element's source, with slots for the text that the readers find within it."""
        done, _, _, end = self.places[element]
        parts: list[Part] = []
        if self.depth > _DEEPEST:
            raise ValueError("its text is nested too deeply")
        self.depth += 1
        for found in element.iterdescendants(*self.patterns) if len(element) else ():
            if (place := self.places[found])[0] >= done:
                parts += self.text[done : place[0]], self.readers[name_of(found)](self, found)
                done = place[-1]
        self.depth -= 1
        return Skeleton([*parts, self.text[done:end]]) if parts else self.text[done:end]

    def aside(self, element: Element) -> Part:
        return Aside([self.read(element)])

    def skeleton(self, is_trained_on: bool) -> Skeleton:
        return (Skeleton if is_trained_on else Aside)([self.read(self.root)])
