"""USFM. The markers are found here, so that all but the text is written back from the source, even if it is faulty."""

import re

from pivotmt.documents.dealing import Dealt
from pivotmt.documents.document import Format
from pivotmt.documents.inline import Atom, Role, prose_atoms
from pivotmt.documents.scripture import NOTE_PARTS, Book, Node, category_of, verses_of
from pivotmt.documents.sources import MEGABYTE, Source, whole_text
from pivotmt.errors import InputError

_LARGEST_FILE = 50 * MEGABYTE  # a whole Bible has about 5

_DEEPEST = 100  # markers within each other
_ATTRIBUTES = r"""\|(?:[^\\]|\\["|\\])*+"""
_MARKER = re.compile(
    rf"""\\(?P<numbered>id|c|v)\s++(?P<value>[^\s\\]++)\s*+
    |\\(?P<note>e?fe?|e?x)\s++[^\s\\]*+\s*+
    |\\[\w-]++\s*+(?:{_ATTRIBUTES})?\\\*
    |\\\+?(?P<closed>[\w-]++)\*
    |\\(?P<nested>\+?)(?P<style>[a-zA-Z][a-zA-Z0-9_-]*+)\s?
    |\\(?P<escaped>[\\|~/])|\\(?!")\*?|(?<!:)//|~""",
    re.VERBOSE,
)
_OLD_FIGURE = re.compile(r"(?:[^|\\]*+\|){5}(?=[^|\\]*+\|)")  # in USFM 2, the caption is the sixth of seven fields
_SOURCE_ONLY = re.compile(
    rf"""\\\+?w\ (?:{_ATTRIBUTES})?\\\+?w\*
    |(\\\+?w\s(?:(?!\\\+?w\*)[^|\n])*+){_ATTRIBUTES}(?=\\\+?w\*)
    |\\(?:zaln|k)-[se][^\\]*+\\\*
    |\\\+?rb\s([^|\\]*+){_ATTRIBUTES}\\\+?rb\*""",
    re.VERBOSE,
)
_HAVE_ATTRIBUTES = ("fig", "jmp", "k", "rb", "ref", "w", "xt")  # that need no name
_INLINE = ("char", "introchar", "listchar", "attribute", *NOTE_PARTS)


class _Text(Dealt):
    def escaped(self, text: str) -> str:
        return re.sub(r'\\(?!")', r"\\\\", text)


class _Parser:
    def __init__(self, text: str, path: str) -> None:
        self.text, self.path, self.stack = text, path, [Node("usx")]
        self.closed = set(re.findall(r"\\\+?([\w-]++)\*", text))  # a marker of a project's own may be of any kind

    def parsed(self) -> Node:
        done = 0
        for found in _MARKER.finditer(self.text):
            self._add_text(self.text[done : found.start()], found)
            self._add_marker(found)
            done = found.end()
        self.stack[-1].children += prose_atoms(self.text[done:])
        self._close(1)
        return self.stack[0]

    def _add_text(self, text: str, following: re.Match[str]) -> None:
        node = self.stack[-1]
        if node.tag == "figure" and (fields := _OLD_FIGURE.match(text)) and not node.children:
            node.opening, text = node.opening + fields[0], text[fields.end() :]
        words, bar, attributes = text.partition("|")  # elsewhere a bar is text: some write it for a full stop
        if following["closed"] == node.style and (node.style in _HAVE_ATTRIBUTES or '="' in attributes):
            text, node.closing = words, bar + attributes
        node.children += prose_atoms(text)

    def _add_marker(self, found: re.Match[str]) -> None:
        source, top = found[0], self.stack[-1]
        if found["closed"] and (depth := self._depth(style=found["closed"])):
            self._close(depth + 1)
            self.stack.pop().closing += source
        elif found["numbered"] == "v":
            self._close(self._depth("note", "figure") or len(self.stack))
            self.stack[-1].children.append(Node("verse", "v", source, found["value"]))
        elif found["numbered"]:
            self._close(1)
            self._open(
                Node("book" if found["numbered"] == "id" else "chapter", found["numbered"], source, found["value"])
            )
        elif found["note"]:
            self._close(self._depth("note") or len(self.stack))
            self._open(Node("note", found["note"], source))
        elif found["style"]:
            following = self.text[found.end() : found.end() + 1]
            self._add_style(
                found["style"], source + " " * (source[-1].isalnum() and following not in "\\|"), found["nested"]
            )
        elif source == "~" or found["escaped"]:
            top.children.append(Atom(Role.FIXED, source, source[1]) if source[1:] else Atom(Role.TEXT, source, "\xa0"))
        else:
            top.children.append(Node("optbreak" if source == "//" else "ms", "", source))

    def _add_style(self, style: str, source: str, nested: str) -> None:
        category, note = category_of(style), self._depth("note")
        if category in NOTE_PARTS and note and not nested:
            self._close(note + 1)
        if style == "fig":
            self._open(Node("figure", style, source))
        elif (
            (category in _INLINE and style != "cp")
            or nested
            or style == "ref"
            or (not category and style in self.closed)
        ):
            if self.stack[-1].style == style and not nested:
                self._close(len(self.stack) - 1)
            self._open(Node("char", style, source))
        elif category == "milestone" or (not category and style.endswith(("-s", "-e"))):
            self.stack[-1].children.append(Node("ms", style, source))
        elif style == "esbe" and self._depth("sidebar"):
            self._close(2)
            self.stack.pop().closing = source
            self._open(Node("para", "m"))
        else:
            self._close(1 if style == "esb" else 1 + self._depth("sidebar"))
            self._open(Node("sidebar" if style == "esb" else "cell" if category == "cell" else "para", style, source))

    def _open(self, node: Node) -> None:
        if len(self.stack) > _DEEPEST:
            raise InputError(f"over {_DEEPEST} markers are open at once, up to \\{node.style}", "close them", self.path)
        self.stack[-1].children.append(node)
        self.stack.append(node)

    def _depth(self, *tags: str, style: str | None = None) -> int:
        """The place in the stack of the innermost such element, or 0."""
        places = (place for place, node in enumerate(self.stack) if node.tag in tags or node.style == style)
        return max(places, default=0)

    def _close(self, depth: int) -> None:
        """End the elements from that place in the stack on. Only paragraphs and the parts of a note may end so."""
        while len(self.stack) > depth:
            node = self.stack.pop()
            is_part = self.stack[-1].tag == "note" and category_of(node.style) in NOTE_PARTS
            node.is_unclosed = node.tag in ("char", "note", "figure", "sidebar") and not is_part


def _tree(source: Source) -> Node:
    text = whole_text(source, _LARGEST_FILE)
    if not re.search(r"\\id\s+\w", text):
        raise InputError("this is not USFM", r"a book starts with \id and its code, as in \id GEN", source.path)
    return _Parser(re.sub(r"(\\ide )(?!(?i:utf-?8)|65001)[^\\\n]+", r"\1UTF-8", text), source.path).parsed()


FORMAT = Format(
    (".usfm", ".sfm"),
    lambda source: [Book.of(_tree(source), _Text, _SOURCE_ONLY)],
    lambda source: verses_of(_tree(source), source.path),
    is_scripture=True,
)
