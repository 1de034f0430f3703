"""Translation memories in TMX, and term bases in TBX: units that each hold one text in several languages."""

import functools
import itertools
import re
from collections.abc import Iterable, Iterator
from typing import Any

from pivotmt.corpus.formats.language_labels import Languages, choose_codes, name_aliases
from pivotmt.corpus.parallel_text import Row, TextPairs, listed
from pivotmt.documents.sources import LARGEST_CORPUS, declared_lines
from pivotmt.documents.xml_text import XML_LANG, repaired, words_of
from pivotmt.errors import InputError
from pivotmt.text.language_codes import is_alias
from pivotmt.text.paragraphs import one_line

_DECLARATION = re.compile(r"\A\s*<\?xml[^>]*>")
_SHUNNED = re.compile(r"deprecated|superseded|notRecommended|obsolete|forbidden", re.IGNORECASE)
_BLOCK_LINES = 4096

Unit = dict[str, list[str]]  # the texts under each language's label, the best first


def read_tmx(path: str, languages: Languages, encoding: str) -> TextPairs:
    return unit_pairs(path, read_units(path, encoding), languages)


def unit_pairs(path: str, units: Iterable[Unit], languages: Languages) -> TextPairs:
    """Each unit's source texts, with its best target. An alias counts only if the file never has the code itself."""
    choose = functools.cache(lambda labels: choose_codes(labels, languages))
    found: list[tuple[Row, list[str | None]]] = []
    present: set[str] = set()
    for number, unit in enumerate(units, 1):
        present.update(unit)
        sources, targets = (unit[label] if label else [""] for label in choose(tuple(unit)))
        found += [((number, source, targets[0]), choose(tuple(unit))) for source in sources]
    if not found:
        raise InputError(f"{path} has no translation units (<tu>) or terms; name a TMX or TBX file that has some")
    best = choose(tuple(sorted(present)))
    if missing := [code for code, label in zip(languages, best, strict=True) if label is None]:
        raise InputError(f"{path} has no {' or '.join(missing)} text; its languages are {listed(sorted(present), 30)}")
    name_aliases(path, best, languages)
    unwanted = [
        {label for label in present if is_alias(label, code) and not is_alias(str(own), code)}
        for code, own in zip(languages, best, strict=True)
    ]
    rows = (
        (number, source * (labels[0] not in unwanted[0]), target * (labels[1] not in unwanted[1]))
        for (number, source, target), labels in found
    )
    return TextPairs.of(path, "unit", rows)


def read_units(path: str, encoding: str) -> Iterator[Unit]:
    for element in _elements(path, encoding):
        unit: Unit = {}
        for variant in element.iterchildren("{*}tuv", "{*}langSet", "{*}langSec"):
            texts = _terms(variant) or ["".join(map(words_of, variant.iterchildren("{*}seg")))]
            unit.setdefault(variant.get(XML_LANG) or variant.get("lang", ""), texts)
        yield unit


def _terms(variant: Any) -> list[str]:
    """A concept's terms in one language: the preferred ones first, and none that the term base warns against."""
    terms = []
    for term in variant.iter("{*}term"):
        notes = [note for note in term.getparent().iter("{*}*") if "status" in (note.get("type") or note.tag).lower()]
        notes += term.getparent().iterfind(".//{*}termNote[@type='normativeAuthorization']")
        if not _SHUNNED.search(status := " ".join(note.text or "" for note in notes)):
            terms.append(("preferred" not in status.lower(), words_of(term)))
    return [text for _, text in sorted(terms, key=lambda term: term[0])]


def _elements(path: str, encoding: str) -> Iterator[Any]:
    from lxml import etree

    tags = ("{*}tu", "{*}termEntry", "{*}conceptEntry")
    parser = etree.XMLPullParser(tag=tags, resolve_entities="internal", load_dtd=False, no_network=True)
    lines = declared_lines(path, encoding, LARGEST_CORPUS)
    try:
        for number, block in enumerate(iter(lambda: list(itertools.islice(lines, _BLOCK_LINES)), [])):
            text = repaired("\n".join([*block, ""]))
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
            f"loaded ({one_line(error.msg[:200])}); correct it, or export it again"
        ) from None
