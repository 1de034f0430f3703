"""Translation memories in TMX."""

import functools
import itertools
import re
from collections.abc import Iterator
from typing import Any

from pivotmt.corpus.formats.language_labels import Languages, choose_codes
from pivotmt.corpus.parallel_text import Row, TextPairs, listed
from pivotmt.documents.sources import LARGEST_CORPUS, declared_lines
from pivotmt.errors import InputError

_XML_LANG = "{http://www.w3.org/XML/1998/namespace}lang"
# These hold the original document's formatting codes. A placeholder may stand for a line break.
_CODES = {"bpt": "", "ept": "", "it": "", "ut": "", "ph": " "}
# Translation tools copy control characters from Word, although XML forbids them.
_CONTROL = re.compile(
    r"[\x00-\x08\x0b\x0c\x0e-\x1f]|&#(?:x0*(?:1?[0-8BCEFbcef]|1[9ADad])|0*(?:[0-8]|1[124-9]|2\d|3[01]));"
)
_DECLARATION = re.compile(r"\A\s*<\?xml[^>]*>")
_BLOCK_LINES = 4096


def read_tmx(path: str, languages: Languages, encoding: str) -> TextPairs:
    choose = functools.cache(lambda codes: choose_codes(codes, languages))
    rows: list[Row] = []
    present: set[str] = set()
    for unit in _units(path, encoding):
        texts: dict[str, str] = {}
        for variant in unit.iterchildren("{*}tuv"):
            code = variant.get(_XML_LANG) or variant.get("lang", "")
            texts.setdefault(code, "".join(map(_text, variant.iterchildren("{*}seg"))))
        present.update(texts)
        source, target = (texts[code] if code else "" for code in choose(tuple(texts)))
        rows.append((len(rows) + 1, source, target))
    if not rows:
        raise InputError(f"{path} has no translation units (<tu>); name a TMX file that has some")
    if missing := [code for code, found in zip(languages, choose(tuple(present)), strict=True) if found is None]:
        raise InputError(f"{path} has no {' or '.join(missing)} text; its languages are {listed(sorted(present), 30)}")
    return TextPairs.of(path, "unit", rows)


def _units(path: str, encoding: str) -> Iterator[Any]:
    from lxml import etree

    parser = etree.XMLPullParser(tag="{*}tu", resolve_entities="internal", load_dtd=False, no_network=True)
    lines = declared_lines(path, encoding, LARGEST_CORPUS)
    try:
        for number, block in enumerate(iter(lambda: list(itertools.islice(lines, _BLOCK_LINES)), [])):
            text = _CONTROL.sub(" ", "\n".join([*block, ""]))
            text = text if number else _DECLARATION.sub(lambda match: "\n" * match[0].count("\n"), text)
            for start in range(0, len(text), 1 << 20):  # some tools write everything on one line
                parser.feed(text[start : start + (1 << 20)])
                for _, unit in parser.read_events():
                    yield unit
                    unit.clear()
        parser.close()
    except etree.XMLSyntaxError as error:
        raise InputError(
            f"{path}, line {error.lineno}: this is not well-formed XML, or it needs an outside entity, which is never "
            f"loaded ({error.msg[:200]}); correct it, or export it again"
        ) from None


def _text(element: Any) -> str:
    parts = [element.text or ""]
    for child in element:
        if isinstance(child.tag, str):  # not a comment
            name = child.tag.rpartition("}")[2]
            parts.append(_CODES[name] if name in _CODES else _text(child))
        parts.append(child.tail or "")
    return "".join(parts)
