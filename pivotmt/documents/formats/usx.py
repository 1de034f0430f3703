"""USX. The parser checks the file and finds its tags, so that all but the text is written back from the source."""

import html
import itertools
import re
from xml.parsers import expat

from pivotmt.documents.dealing import Dealt
from pivotmt.documents.document import Format
from pivotmt.documents.inline import Atom, Role, prose_atoms
from pivotmt.documents.scripture import LARGEST_BOOKS, Book, Node, push, verses_of
from pivotmt.documents.sources import Source, whole_text
from pivotmt.errors import InputError

_SOURCE_ONLY = re.compile(
    r"""<char(?=[^<>]*\sstyle=["']w["'])[^<>]*(?<!/)></char>
    |(<char)(?=[^<>]*(\sstyle=["']w["']))[^<>]*?(/?>)
    |<ms(?=[^<>]*\sstyle=["'](?:zaln|k)-[se]["'])[^<>]*/>
    |<char(?=[^<>]*\sstyle=["']rb["'])[^<>]*(?<!/)>([^<>]*)</char>""",
    re.VERBOSE,
)
_Event = tuple[str, dict[str, str]] | str | Role | None  # a start tag, text, other markup, or an end tag


class _Text(Dealt):
    def escaped(self, text: str) -> str:
        return html.escape(text, quote=False)


def _events(data: bytes, path: str) -> list[tuple[int, _Event]]:
    """What starts at which byte."""
    parser = expat.ParserCreate("utf-8")
    events: list[tuple[int, _Event]] = []

    def note(event: _Event) -> None:
        events.append((parser.CurrentByteIndex, event))

    def refuse(*_: object) -> None:
        raise InputError("USX has no DOCTYPE or CDATA", "export the book again", path, parser.CurrentLineNumber)

    parser.StartElementHandler, parser.EndElementHandler = lambda *tag: note(tag), lambda _: note(None)
    parser.CharacterDataHandler, parser.DefaultHandler = note, lambda _: note(Role.POINT)
    parser.StartDoctypeDeclHandler = parser.StartCdataSectionHandler = refuse
    try:
        parser.Parse(data, True)
    except expat.ExpatError as error:
        raise InputError(
            f"the XML is damaged ({expat.ErrorString(error.code)})", "correct it", path, error.lineno
        ) from None
    return events


def _tree(source: Source) -> Node:
    text = whole_text(source, LARGEST_BOOKS)
    data = re.sub(r"""^(<\?xml[^<>]*encoding\s*=\s*["'])(?!(?i:utf-8))[\w-]+""", r"\1utf-8", text).encode()
    stack = [Node("")]
    for (start, event), (end, _) in itertools.pairwise([*_events(data, source.path), (len(data), None)]):
        own = data[start:end].decode()
        if isinstance(event, tuple):
            tag, given = event
            value = given.get("code" if tag == "book" else "number", "") * (tag in ("book", "chapter", "verse"))
            is_end = tag in ("chapter", "verse") and not value
            push(stack, Node("ms" if is_end else tag, given.get("style", tag), own, value), source.path)
        elif event is None:
            stack.pop().closing = own
        elif isinstance(event, str):
            stack[-1].children += prose_atoms(own) if own == event else [Atom(Role.TEXT, own, event)]
        else:
            stack[-1].children.append(Atom(event, own))
    if not any(isinstance(root, Node) and root.tag == "usx" for root in stack[0].children):
        raise InputError("this is not USX", "its outermost element must be <usx>", source.path)
    return stack[0]


FORMAT = Format(
    (".usx",),
    lambda source: [Book.of(_tree(source), _Text, _SOURCE_ONLY)],
    lambda source: verses_of(_tree(source), source.path),
    is_scripture=True,
)
