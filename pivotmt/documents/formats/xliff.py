"""XLIFF 1.2 and 2. Units without a translation get one, in a state that asks for review."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

from pivotmt.documents.document import Format, Passage
from pivotmt.documents.inline import Role
from pivotmt.documents.messages import Message, check_language, check_nothing_lost, message_passages
from pivotmt.documents.skeleton import Edit, Skeleton, spliced
from pivotmt.documents.sources import Source
from pivotmt.documents.xml_source import Xml
from pivotmt.documents.xml_text import is_break, with_attributes, words_of, xml_escaped
from pivotmt.errors import InputError
from pivotmt.text.language_codes import closeness
from pivotmt.translator.results import Translation

_REVIEW_1 = {"state": "needs-review-translation", "state-qualifier": "mt-suggestion"}
_REVIEW_2 = {"state": "translated", "subState": "pivotmt:needs-review"}  # the next states are reviewed and final
_NEW = ("new", "needs-translation", "initial")
_HALVES = dict.fromkeys(["bpt", "bx", "sc", "sm"], Role.OPENING) | dict.fromkeys(
    ["ept", "ex", "ec", "em"], Role.CLOSING
)


class _Unit(NamedTuple):
    """A trans-unit, or a segment of XLIFF 2."""

    key: str
    element: Any
    source: Any
    target: Any  # or None

    @property
    def state(self) -> str:
        return self.element.get("state", "") or ("" if self.target is None else self.target.get("state", ""))

    @property
    def pairs(self) -> list[tuple[Any, Any]]:
        """The source and target, or those of each sentence if both mark the same ones."""
        sources, targets = (
            {mark.get("mid"): mark for mark in ([] if own is None else own.iter("mrk")) if mark.get("mtype") == "seg"}
            for own in (self.source, self.target)
        )
        if sources and sources.keys() == targets.keys():
            return [(sources[name], targets[name]) for name in sources]
        return [(self.source, self.target)]

    def lacks(self, source: Any, target: Any) -> bool:
        """Whether a target is missing, or is only a copy that waits for its translation."""
        if target is None or not (words := words_of(target).split()):
            return target is None or not len(target) or bool(words_of(source).strip())
        return self.state in _NEW and words == words_of(source).split()


@dataclass
class _Contents(Skeleton):
    """An element's contents, from its one part."""

    parts: list[Message]

    def filled(self, translations: Iterator[Translation], language: str) -> str:
        return self.parts[0].with_marks(xml_escaped(super().filled(translations, language)))


@dataclass
class _Labelled(Skeleton):
    """A start tag whose attribute names the target language."""

    tag: str
    attribute: str
    label: str = ""  # as it is now
    path: str = ""  # if the file has translations under that label

    def filled(self, translations: Iterator[Translation], language: str) -> str:
        check_language(self.path, self.label if self.path else "", language)
        is_right = closeness(self.label, language)
        return self.tag if is_right else with_attributes(self.tag, {self.attribute: language.replace("_", "-")})


def _role(element: Any) -> tuple[Role, str]:
    if element.tag in _HALVES:
        return _HALVES[element.tag], "#" + (element.get("rid") or element.get("startRef") or element.get("id", ""))
    is_protected = element.get("mtype") == "protected" or element.get("translate") == "no"
    if element.tag in ("g", "pc", "mrk") and not is_protected:
        return Role.TEXT, "segment" * (element.get("mtype") == "seg")
    return Role.BOUNDARY if element.tag == "it" or is_break(element) else Role.FIXED, ""


def _units(element: Any, key: str, is_wanted: bool = True) -> Iterator[_Unit]:
    is_wanted = element.get("translate", "yes" if is_wanted else "no") != "no"
    if element.tag in ("trans-unit", "segment"):
        source = next((own for name in ("seg-source", "source") for own in element.findall(name)), None)
        if is_wanted and source is not None and element.get("restype") != "x-gettext-domain-header":
            yield _Unit(key, element, source, element.find("target"))
        return
    for number, child in enumerate(element):
        if child.tag in ("file", "body", "group", "unit", "trans-unit", "segment"):
            name = child.get("id") or (str(number) if child.tag in ("file", "segment") else "")
            yield from _units(child, f"{key}/{name}" if name else key, is_wanted)


def _files(xml: Xml) -> list[tuple[Any, tuple[str, str], list[_Unit]]]:
    """Each element that names two languages, with the attributes that do so, and its units."""
    if xml.root.tag != "xliff":
        raise InputError(f"this is not XLIFF: it starts with <{xml.root.tag}>", "give it its format's suffix", xml.path)
    if xml.root.get("version", "").startswith("2"):
        return [(xml.root, ("srcLang", "trgLang"), list(_units(xml.root, "")))]
    files = enumerate(xml.root.findall("file"), 1)
    return [(file, ("source-language", "target-language"), list(_units(file, str(number)))) for number, file in files]


def _edits(xml: Xml, unit: _Unit) -> Iterator[Edit]:
    element, source, target = unit.element, unit.source, unit.target
    empty = [pair for pair in unit.pairs if unit.lacks(*pair)]
    if not empty or not (len(source) or source.text) or element.get("approved") == "yes":
        return
    if is_version_2 := element.tag == "segment":
        yield element.start, element.inner_start, with_attributes(xml.opening(element), _REVIEW_2)
    if target is None:
        spacing = {name: value for name, value in source.items() if name == "xml:space"}
        tag, start, end = with_attributes(f"<{source.prefix}target>", spacing), source.end, source.end
        yield start, end, xml.indent(source)
    else:
        tag, start, end = xml.opening(target).replace("/>", ">"), target.start, target.inner_start
    tag = with_attributes(tag, {} if is_version_2 else _REVIEW_1)
    label = (source if target is None else target).get("xml:lang")
    yield start, end, _Labelled((), tag, "xml:lang", "" if target is None else label) if label else tag
    for original, own in empty:
        contents = _Contents([Message.of(*xml.marked(original, _role))])
        if own is None or (own is target and own.inner_start == own.end):
            yield end, end, Skeleton([contents, f"</{(source if own is None else own).prefix}target>"])
        elif own.inner_start == own.end:
            yield own.end - len("/>"), own.end, Skeleton([">", contents, f"</{own.prefix}{own.tag}>"])
        else:
            yield own.inner_start, own.inner_end, contents


def read(source: Source) -> list[Skeleton]:
    check_nothing_lost(source, passages)
    xml, edits = Xml(source), list[Edit]()
    for file, (_, attribute), units in _files(xml):
        has_translations = any(not unit.lacks(*pair) for unit in units for pair in unit.pairs)
        tag = _Labelled((), xml.opening(file), attribute, file.get(attribute, ""), source.path * has_translations)
        edits += [(file.start, file.inner_start, tag), *(edit for unit in units for edit in _edits(xml, unit))]
    return [spliced(xml.source, edits)]


def passages(source: Source) -> list[Passage]:
    found: list[Passage] = []
    for file, attributes, units in _files(Xml(source)):
        languages = (file.get(attributes[0], ""), file.get(attributes[1], ""))
        for unit in units:
            is_draft = unit.state in _NEW or "needs-" in unit.state + unit.element.get("subState", "")
            for number, (original, target) in enumerate(unit.pairs):
                translation = "" if is_draft or target is None else words_of(target)
                found += message_passages(
                    words_of(original), unit.key + f"/{number}" * bool(number), translation, languages
                )
    return found


FORMAT = Format((".xlf", ".xliff", ".sdlxliff", ".mqxliff"), read, passages)
