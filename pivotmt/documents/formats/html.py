"""HTML. The parser only finds the tags, so that all but the text is written back from the source."""

import codecs
import contextlib
import functools
import html
import itertools
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from html.parser import HTMLParser
from typing import Any, NamedTuple

from pivotmt.documents.document import Format, is_right_to_left
from pivotmt.documents.inline import Atom, Role, SlotMaker, text_atoms, with_slots
from pivotmt.documents.skeleton import Aside, Part, Skeleton, Slot
from pivotmt.documents.sources import (
    DECLARATION,
    DECLARED_WITHIN,
    LARGEST_DOCUMENT,
    Source,
    declared_encoding,
    declared_lines,
)
from pivotmt.text.patterns import SPACED_CHARACTER, compiled
from pivotmt.translator.results import Translation

_VOID = {"area", "base", "br", "col", "embed", "hr", "img", "input", "link", "meta", "source", "track", "wbr"}
_BLOCKS = set(
    """address article aside blockquote body button caption center dd details dialog div dl dt fieldset figcaption
    figure footer form h1 h2 h3 h4 h5 h6 head header hgroup hr html iframe label legend li link main menu meta nav
    noscript ol optgroup option p pre script section select style summary table tbody td template textarea tfoot th
    thead title tr ul xml""".split()  # noqa: SIM905
)
_CODE = {"code", "kbd", "samp", "tt", "var", "math", "sub", "sup"}  # these stay, and read as a word
_KEPT = {*_CODE, "pre", "script", "style", "svg", "textarea", "xml"}
_ASIDES = {"del", "iframe", "nav", "noscript", "rp", "rt", "select", "template"}
_END_IS_OPTIONAL = {"dd", "dt", "li", "option", "p", "rp", "rt", "td", "th", "tr"}
_TEXT_ATTRIBUTES = {"alt", "aria-label", "placeholder", "title"}
_ATTRIBUTE = re.compile(r"""([^\s/<>="']++)(?:\s*+=\s*+((["'])(.*?)\3|([^\s>]*+)))?""", re.DOTALL)
_ENTITY = re.compile(r"(&#?\w{1,32}+(?!\w);?)", re.ASCII)


class Tag(NamedTuple):
    source: str
    name: str
    is_end: bool = False
    is_empty: bool = False  # no end tag follows
    attributes: dict[str, str | None] = {}  # noqa: RUF012


class _Tokenizer(HTMLParser):
    """Notes where each tag, text and other piece of markup starts."""

    CDATA_CONTENT_ELEMENTS = ("script", "style", "textarea")  # type: ignore[misc]

    def __init__(self) -> None:
        super().__init__()
        self.place = 0  # where the piece that is being read starts
        self.found: list[tuple[int, tuple[Any, ...] | Role]] = []  # a tag is its fields after the source

    def updatepos(self, i: int, j: int) -> int:
        self.place = j  # the parser's own would count lines and columns
        return j

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        self.found.append((self.place, (tag, False, tag in _VOID, dict(attrs))))

    def handle_startendtag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        self.found.append((self.place, (tag, False, True, dict(attrs))))

    def handle_endtag(self, tag: str) -> None:
        self.found.append((self.place, (tag, True)))

    def handle_data(self, data: str) -> None:
        self.found.append((self.place, Role.TEXT))

    def handle_comment(self, data: str) -> None:
        self.found.append((self.place, Role.POINT))

    handle_decl = handle_pi = unknown_decl = handle_comment  # type: ignore[assignment]

    def parse_marked_section(self, i: int, report: bool = True) -> int:
        with contextlib.suppress(AssertionError):  # how Python before 3.13 meets a keyword that it does not know
            return super().parse_marked_section(i, report)
        return self.parse_bogus_comment(i)


def tokens_of(page: str) -> Iterator[Tag | Atom]:
    """The page's tags, and the atoms between them. A tag or comment that never ends takes the rest, as in browsers."""
    tokenizer = _Tokenizer()
    tokenizer.feed(page.replace("&", "+"))  # entities are ours to read; `close` would take quadratic time
    found = [*tokenizer.found, (tokenizer.place, Role.BOUNDARY), (len(page), Role.BOUNDARY)]
    for (start, token), (end, _) in itertools.pairwise(found):
        if isinstance(token, tuple):
            yield Tag(page[start:end], *token)
        elif token is Role.TEXT:
            yield from _text_atoms(page[start:end])
        elif start < end:
            yield Atom(token, page[start:end])


def _text_atoms(source: str) -> list[Atom]:
    if "&" not in source:
        return text_atoms(source)
    atoms = []
    for number, part in enumerate(_ENTITY.split(source)):
        atoms += [Atom(Role.TEXT, part, html.unescape(part))] if number % 2 else text_atoms(part)
    return atoms


@dataclass
class _Text(Slot):
    quote: str = ""  # that stands around it, in an attribute

    def escaped(self, text: str) -> str:
        text = html.escape(text, quote=False)
        return text.replace(self.quote, html.escape(self.quote)) if self.quote else text


class _ForTarget(Skeleton):
    """Markup that depends on the target language, whose code goes at {}. Its second part is for right-to-left ones."""

    def filled(self, translations: Iterator[Translation], language: str) -> str:
        code = language.replace("_", "-")
        return str(self.parts[is_right_to_left(code)]).format(html.escape(code))


class _Unlabelled(Skeleton):
    """A page that declares no encoding. A byte order mark does, where its translation needs that."""

    def written(self, translations: Iterable[Translation], language: str) -> bytes:
        page = super().written(translations, language)
        return page if page.isascii() else codecs.BOM_UTF8 + page


def atoms_of(tokens: Sequence[Tag | Atom], slot: SlotMaker, is_aside: bool = False) -> list[Atom]:
    """Tags as atoms. An element that is not translated, or whose text stands apart from its sentence, is one."""
    atoms: list[Atom] = []
    place = 0
    while place < len(tokens):
        tag, end = tokens[place], place + 1
        if isinstance(tag, Atom):
            atoms.append(tag)
        elif not tag.is_end and _is_kept(tag):
            end = _end_of(tag, tokens, end)
            atoms.append(_kept(tag, tokens[place:end]))
        elif not (tag.is_end or is_aside) and (tag.name in _ASIDES or "hidden" in tag.attributes):
            end = _end_of(tag, tokens, end)
            inside = Aside(with_slots(atoms_of(tokens[place:end], slot, is_aside=True), slot))
            atoms.append(Atom(Role.BOUNDARY if tag.name in _BLOCKS else Role.POINT, inside))
        else:
            atoms.append(Atom(_role(tag), _with_attributes(tag), name=tag.name))
        place = end
    for place, atom in enumerate(atoms):
        if atom.name in ("sub", "sup") and atom.role is Role.FIXED:
            before, after = _take_letters(atoms, place - 1, "(?r)"), _take_letters(atoms, place + 1, "")
            atoms[place] = Atom(Role.FIXED, Aside([before, atom.source, after]), before + atom.text + after)
    return atoms


def _role(tag: Tag) -> Role:
    if tag.name in _BLOCKS or tag.name == "br":
        return Role.LINE_BREAK if tag.name == "br" else Role.BOUNDARY
    return Role.CLOSING if tag.is_end else Role.POINT if tag.is_empty else Role.OPENING


def _is_kept(tag: Tag) -> bool:
    """Whether an element is not translated. On a whole page, translate="no" only tells browsers not to offer."""
    if not tag.attributes:
        return tag.name in _KEPT
    value = tag.attributes.get
    is_marked = (value("translate") or "").lower() == "no" or "notranslate" in (value("class") or "").split()
    return tag.name in _KEPT or (is_marked and tag.name not in ("html", "body"))


def _end_of(element: Tag, tokens: Sequence[Tag | Atom], start: int) -> int:
    """Where an element ends: after its end tag, or else before its parent's, or before a tag that implies it."""
    if element.is_empty:
        return start
    inside: Counter[str] = Counter()
    for place in range(start, len(tokens)):
        if isinstance(tag := tokens[place], Atom):
            continue
        if tag.is_end and not inside[tag.name]:
            return place + (tag.name == element.name)
        is_next = tag.name in _BLOCKS if element.name == "p" else tag.name == element.name
        if (
            is_next
            and element.name in _END_IS_OPTIONAL
            and not any(inside[name] for name in ("dl", "ol", "table", "ul"))
        ):
            return place
        inside[tag.name] += -1 if tag.is_end else not tag.is_empty
    return len(tokens)


def _kept(tag: Tag, tokens: Sequence[Tag | Atom]) -> Atom:
    source = Aside([token.source for token in tokens])
    text = "".join(token.text for token in tokens if isinstance(token, Atom))
    is_note = tag.name == "sup" and not text.isalpha()  # or a power
    if tag.name in _BLOCKS or tag.name == "svg" or is_note or not text.strip():
        return Atom(Role.BOUNDARY if tag.name in _BLOCKS else Role.POINT, source)
    return Atom(Role.FIXED, source, text, tag.name)


def _take_letters(atoms: list[Atom], place: int, direction: str) -> str:
    """The letters at one end of an atom, which loses them: a word such as H<sub>2</sub>O stays as a whole."""
    if not 0 <= place < len(atoms) or (atom := atoms[place]).role is not Role.TEXT or atom.source != atom.text:
        return ""
    found = compiled(f"{direction}{SPACED_CHARACTER}*").match(atom.text)[0]  # type: ignore[index]
    rest = atom.text.removesuffix(found) if direction else atom.text.removeprefix(found)
    atoms[place] = Atom(Role.TEXT, rest, rest)
    return found


def _with_attributes(tag: Tag) -> Part:
    """A tag with slots for the attributes that are text, and with the target's language where it names one."""
    given = tag.attributes
    texts = _TEXT_ATTRIBUTES | {"content"} if given.get("name") == "description" else _TEXT_ATTRIBUTES
    if tag.name == "input" and given.get("type") in ("button", "reset", "submit") and "name" not in given:
        texts = texts | {"value"}  # the button's label; with a name, it would also be sent to a program
    has_language = not tag.is_end and (tag.name in ("html", "body") or (tag.name in _BLOCKS and "lang" in given))
    if not has_language and texts.isdisjoint(given):
        return tag.source
    done = len(tag.name) + 1
    parts: list[Part] = [tag.source[:done]]
    if tag.name == "html" and "lang" not in given:
        parts.append(_ForTarget([' lang="{}"'] * 2))
    if tag.name == "html" and "dir" not in given:
        parts.append(_ForTarget(["", ' dir="rtl"']))
    for found in _ATTRIBUTE.finditer(tag.source, done):
        name, quote, value = found[1].lower(), found[3] or "", found[4] or found[5] or ""
        if has_language and value and (name in ("lang", "xml:lang") or (name == "dir" and value != "auto")):
            inside: list[Part] = [_ForTarget(["ltr", "rtl"] if name == "dir" else ["{}"] * 2)]
        elif name in texts and value and not re.search(r"\{%|<\?", value):  # a template's tag may hold quotes
            inside = value_parts(value, quote or '"')
        else:
            continue
        parts += tag.source[done : found.start(2)], quote or '"', *inside, quote or '"'
        done = found.end()
    return Aside([*parts, tag.source[done:]])


def value_parts(value: str, quote: str) -> list[Part]:
    return with_slots(_text_atoms(value), functools.partial(_Text, quote=quote))


def parsed(page: str) -> Skeleton:
    return Skeleton(with_slots(atoms_of(list(tokens_of(page)), _Text), _Text))


def _page(source: Source) -> Skeleton:
    """The page, which will be written in UTF-8, and must say so."""
    page = "\n".join([*declared_lines(source.path, source.encoding, LARGEST_DOCUMENT), ""])
    head, rest = page[:DECLARED_WITHIN], page[DECLARED_WITHIN:]
    head, declarations = DECLARATION.subn(_as_utf8, head)
    worked_without = not (page.isascii() or declared_encoding(source.path)) and source.encoding == "utf-8"
    needs_mark = not (declarations or worked_without) and re.match(r"\s*<(?:!doctype|html)", head, re.IGNORECASE)
    return (_Unlabelled if needs_mark else Skeleton)([parsed(head + rest)])


def _as_utf8(declaration: re.Match[str]) -> str:
    return (
        declaration[0] if declaration[1].lower() == "utf-8" else declaration[0].removesuffix(declaration[1]) + "utf-8"
    )


FORMAT = Format((".html", ".htm", ".xhtml"), lambda source: [_page(source)], lambda source: _page(source).passages())
