"""The verses of scripture in USFM, without headings, notes and figures."""

import io
import re
from collections.abc import Iterator
from typing import Any

from pivotmt.corpus.formats.keyed import Keyed
from pivotmt.documents.sources import LARGEST_DOCUMENT, limited_lines, refusing_damage, tidy_lines
from pivotmt.errors import InputError

USFM_SUFFIXES = (".usfm", ".sfm")

_ASIDES = ("note", "figure", "sidebar", "book")
_ASIDE_STYLES = ("rq", "fm", "vp", "va")


def read_usfm(path: str, encoding: str) -> Keyed:
    from usfmtc import USX

    text = "\n".join([*tidy_lines(limited_lines(path, encoding, LARGEST_DOCUMENT)), ""])
    verses: Keyed = []
    for book in re.split(r"(?=\\id\s)", text)[1:]:
        with refusing_damage(path, "USFM"):
            root = USX.fromUsfm(io.StringIO(book)).getroot()
        verses += _verses(root, "".join(book.split(maxsplit=2)[1:2]))
    if not verses:
        raise InputError(rf"{path} has no verses; USFM needs \id with the book's code, then \c and \v marks")
    return verses


def _verses(root: Any, book: str) -> Keyed:
    verses: list[tuple[str, list[str]]] = []
    chapter, parts = "1", []
    for item in _walk(root, is_scripture=True):
        if isinstance(item, str):
            parts.append(item)
        elif number := item.get("number"):
            parts = []  # what stands between a chapter's start and its first verse belongs to no verse
            if item.tag == "chapter":
                chapter = number
            else:
                verses.append((f"{book} {chapter}:{number.replace(chr(0x200F), '')}", parts))
    return [(key, "".join(parts)) for key, parts in verses]


def _walk(element: Any, is_scripture: bool) -> Iterator[Any]:
    """Chapter and verse marks, and the text of scripture between them."""
    from usfmtc.usfmparser import Grammar

    if element.tag in _ASIDES or element.get("style") in _ASIDE_STYLES:
        return
    if element.tag in ("chapter", "verse"):
        yield element
    if element.tag in ("para", "cell", "optbreak"):
        yield " "
    if element.tag == "para":
        is_scripture = Grammar.marker_categories.get(element.get("style")) in ("versepara", "list")
    yield (element.text or "") * is_scripture
    for child in element:
        is_scripture |= child.tag == "verse"  # a heading may run on into a verse, for want of a \p
        yield from _walk(child, is_scripture)
        yield (child.tail or "") * is_scripture
