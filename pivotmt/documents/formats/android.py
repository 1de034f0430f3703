"""Android's string resources: strings, arrays and plurals. XLIFF under the suffix .xml is passed on."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from pivotmt.documents.document import Format, Passage
from pivotmt.documents.formats import xliff
from pivotmt.documents.inline import Role
from pivotmt.documents.messages import Message, message_passages
from pivotmt.documents.plurals import plural_sources
from pivotmt.documents.skeleton import Edit, Part, Skeleton, spliced
from pivotmt.documents.sources import Source
from pivotmt.documents.xml_source import Xml, root_name
from pivotmt.documents.xml_text import joined_halves, with_attributes, xml_escaped
from pivotmt.errors import InputError
from pivotmt.translator.results import Translation

_REVIEW = "<!-- Machine translation: needs review -->"  # the format has no state for a single string
_TOKEN = re.compile(r'\\u([\dA-Fa-f]{4})|\\(.)|(")|([ \t\n\r]+)', re.DOTALL)
_ESCAPES = str.maketrans({"\\": "\\\\", "'": "\\'", '"': '\\"', "\n": "\\n", "\t": "\\t"})
_LOST_SPACE = re.compile(r"[^\S ]|^ | \Z|(?<= ) |[\x00-\x1f]")


def _unescaped(source: str) -> str:
    """A resource as Android reads it: outside quotation marks, white space is one space, and none at the edges."""
    is_quoted = False

    def meaning(found: re.Match[str]) -> str:
        nonlocal is_quoted
        number, letter, quote, space = found.groups("")
        is_quoted ^= bool(quote)
        if number:
            return chr(int(number, 16))
        return {"n": "\n", "t": "\t"}.get(letter, letter) + (space if is_quoted else " " * bool(space))

    return joined_halves(_TOKEN.sub(meaning, source.strip(" \t\n\r")))


@dataclass
class _String(Skeleton):
    parts: list[Message]
    text: str
    source: str

    def filled(self, translations: Iterator[Translation], language: str) -> str:
        if (text := super().filled(translations, language)) == self.text:
            return self.source
        text = _LOST_SPACE.sub(lambda found: f"\\u{ord(found[0]):04X}", text.translate(_ESCAPES))
        text = "\\" * text.startswith(("@", "?")) + text
        if "<![CDATA[" in self.source and not self.parts[0].marks and "]]>" not in text:
            return f"<![CDATA[{text}]]>"
        return self.parts[0].with_marks(xml_escaped(text))


@dataclass
class _Plurals(Skeleton):
    """The items of a <plurals>. Its parts are their contents."""

    texts: dict[str, str]  # by quantity
    indent: str

    def filled(self, translations: Iterator[Translation], language: str) -> str:
        filled = dict(zip(self.texts, self.filled_parts(translations, language), strict=True))
        sources = plural_sources(self.texts, language).items()
        return self.indent.join(f'<item quantity="{key}">{filled[own]}</item>' for key, own in sources)


def _role(element: Any) -> tuple[Role, str]:
    if element.tag in ("br", "li", "p"):
        return Role.TEXT if len(element) or element.text else Role.BOUNDARY, "segment"
    return Role.FIXED if element.tag == "g" else Role.TEXT, ""


def _resources(xml: Xml) -> Iterator[tuple[Any, list[Any]]]:
    """Each resource that is translated, and the elements that hold its texts."""
    for element in xml.root:
        if element.get("translatable") != "false":
            if element.tag == "string" or (element.tag, element.get("type")) == ("item", "string"):
                yield element, [element]
            elif element.tag in ("string-array", "plurals"):
                yield element, element.findall("item")


def _is_text(element: Any) -> bool:
    """Whether it is neither empty nor a reference, such as @string/name."""
    text = "".join(element.itertext()).strip()
    return bool(text) and not text.startswith(("@", "?")) and element.get("translatable") != "false"


def _string(xml: Xml, element: Any) -> Skeleton:
    source = xml.between(element.inner_start, element.inner_end)
    if not _is_text(element):
        return Skeleton([source])
    text, marks = xml.marked(element, _role)
    return _String([Message.of(text := _unescaped(text), marks)], text, source)


def _opened(source: Source) -> Xml:
    if (xml := Xml(source)).root.tag != "resources":
        cause = f"file format not supported (XML that starts with <{xml.root.tag}>)"
        raise InputError(cause, "name Android's strings or XLIFF, or save its text as .txt", source.path)
    return xml


def _drafted(xml: Xml, resource: Any, items: list[Any]) -> Skeleton:
    forms = {item.get("quantity"): item for item in items}
    if resource.tag == "plurals" and "other" in forms:
        texts = {key: xml.marked(item, _role)[0] for key, item in forms.items()}
        plurals = _Plurals([_string(xml, item) for item in forms.values()], texts, xml.indent(items[0]))
        edits: list[Edit] = [(items[0].start, items[-1].end, plurals)]
    else:
        edits = [(item.inner_start, item.inner_end, _string(xml, item)) for item in items]
    shifted = [(start - resource.start, end - resource.start, part) for start, end, part in edits]
    return spliced(xml.source[resource.start : resource.end], shifted)


def _is_draft(xml: Xml, resource: Any) -> bool:
    return xml.source[max(resource.start - 200, 0) : resource.start].rstrip().endswith(_REVIEW.encode())


def _mark(xml: Xml, resource: Any) -> list[Part]:
    """What to write before a resource to make it a draft."""
    return [] if _is_draft(xml, resource) else [_REVIEW, xml.indent(resource)]


def _name(resource: Any) -> tuple[str, str, str]:
    kind = resource.get("type", resource.tag).removeprefix("string-")
    return kind, resource.get("name", ""), resource.get("product", "default")


def _completed(earlier: Xml, xml: Xml) -> Skeleton:
    """An earlier translation, with drafts of the resources that it lacks or has left empty."""
    root, edits, added = earlier.root, list[Edit](), list[Part]()
    present = {_name(resource): resource for resource in root}
    for resource, items in _resources(xml):
        own = present.get(_name(resource))
        if any(map(_is_text, items)) and (own is None or not "".join(own.itertext()).strip()):
            draft = _drafted(xml, resource, items)
            if own is None:
                added += xml.indent(resource), _REVIEW, xml.indent(resource), draft
            else:
                edits.append((own.start, own.end, Skeleton([*_mark(earlier, own), draft])))
    prefixes = {name: value for name, value in xml.root.items() if name.startswith("xmlns:") and not root.get(name)}
    opening, is_empty = with_attributes(earlier.opening(root), prefixes), root.inner_start == root.end
    end = len(earlier.source[: root.inner_end].rstrip())
    edits += [(root.start, root.inner_start, opening.removesuffix("/>") + ">" * is_empty)]
    edits += [(end, end, Skeleton([*added, "\n</resources>" * is_empty]))]
    return spliced(earlier.source, sorted(edits, key=lambda edit: edit[0]))


def read(source: Source) -> list[Skeleton]:
    if root_name(source.path) == "xliff":
        return xliff.read(source)
    xml = _opened(source)
    if source.earlier:
        return [_completed(_opened(Source(source.earlier)), xml)]
    edits: list[Edit] = []
    for own, items in _resources(xml):
        mark = _mark(xml, own) if any(map(_is_text, items)) else []
        edits.append((own.start, own.end, Skeleton([*mark, _drafted(xml, own, items)])))
    return [spliced(xml.source, edits)]


def passages(source: Source) -> list[Passage]:
    if root_name(source.path) == "xliff":
        return xliff.passages(source)
    found: list[Passage] = []
    for resource, items in _resources(xml := _opened(source)):
        name = resource.get("name", "") + resource.get("product", "")
        for number, item in enumerate(items):
            key = name if item is resource else f"{name}[{item.get('quantity', f'{number} of {len(items)}')}]"
            text = "" if _is_draft(xml, resource) else _unescaped("".join(item.itertext()))
            found += message_passages(text, key) if _is_text(item) else []
    return found


FORMAT = Format((".xml",), read, passages, completes=lambda path: root_name(path) != "xliff")
