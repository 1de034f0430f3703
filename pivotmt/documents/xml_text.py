"""XML's names, tags and text as strings, for all of its readers."""

import html
import re
from typing import Any

XML_LANG = "{http://www.w3.org/XML/1998/namespace}lang"

# Translation tools copy control characters from Word, and write an emoji as its two halves. XML forbids both.
_CONTROL = re.compile(
    r"[\x00-\x08\x0b\x0c\x0e-\x1f]|&#(?:x0*(?:1?[0-8BCEFbcef]|1[9ADad])|0*(?:[0-8]|1[124-9]|2\d|3[01]));"
)
_HALVES = re.compile(r"(?:&#(?:x0*[Dd][89A-Fa-f][\dA-Fa-f]{2}|0*5[567]\d{3});)++")
_CODES = ("bpt", "ept", "it", "ut", "ph", "x")  # these hold the formatting of another document, and no text
_BREAK = re.compile(r"(?<![a-z])(?:br|lb|cb|pb|line|linebreak|newline|par|tab|nbsp|space)(?![a-z])|\\[nt]|^\s", re.I)


def name_of(element: Any) -> str:
    """An element's name without its namespace. A comment has none."""
    return element.tag.rpartition("}")[2] if isinstance(element.tag, str) else ""


def joined_halves(text: str) -> str:
    """The text with one character for each pair of UTF-16's surrogates, and U+FFFD for a lone one."""
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def repaired(text: str) -> str:
    """A source with spaces for control characters, and whole characters for references to their halves."""

    def joined(halves: re.Match[str]) -> str:
        numbers = re.findall(r"(x?)([\dA-Fa-f]+)", halves[0])
        return joined_halves("".join(chr(int(digits, 16 if base else 10)) for base, digits in numbers))

    return _HALVES.sub(joined, _CONTROL.sub(" ", text))


def with_attributes(tag: str, values: dict[str, str]) -> str:
    """A start tag in which these attributes have these values."""
    for name, value in values.items():
        found = re.finditer(r"""([^\s=]++)\s*=\s*("[^"]*"|'[^']*')""", tag)
        place = len(tag.removesuffix(">").removesuffix("/").rstrip())
        start, end = next((each.span() for each in found if each[1] == name), (place, place))
        tag = f'{tag[:start]}{" " * (start == end)}{name}="{html.escape(value)}"{tag[end:]}'
    return tag


def xml_escaped(text: str) -> str:
    return html.escape(text, quote=False).replace("\r", "&#13;")


def is_break(code: Any) -> bool:
    """Whether a formatting code stands for white space or the end of a line."""
    names = ("type", "ctype", "subType", "equiv", "equiv-text")
    return any(_BREAK.search(label or "") for label in (code.text, *map(code.get, names)))


def words_of(element: Any) -> str:
    """The text of an element of TMX, TBX or XLIFF, without formatting codes. One inside a word does not cut it."""
    text = element.text or ""
    for child in element:
        tail = child.tail or ""
        if (name := name_of(child)) in ("ph", "x"):
            is_new_word = tail[:1].isupper() and (text[-1:].islower() or text.endswith(tuple(".!?:")))
            text += " " * (is_new_word or is_break(child))
        elif name and name not in _CODES:
            text += words_of(child)
        text += tail
    return text
