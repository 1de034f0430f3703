"""Plain text: its paragraphs, and all that stands around them: blank lines, indents, markers and wrapping."""

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

from pivotmt.documents.document import Format, Passage
from pivotmt.documents.inline import FIGURE
from pivotmt.documents.skeleton import Part, Skeleton, Slot
from pivotmt.documents.sources import LARGEST_DOCUMENT, Source, cut_at_returns, limited_lines, text_lines
from pivotmt.documents.unknown_syntax import refuse_syntax
from pivotmt.text.paragraphs import (
    MARKER,
    TERMINAL,
    Layout,
    bounded_parts,
    find_paragraphs,
    is_mark,
    one_line,
    paragraphs_of,
    wrapped,
)
from pivotmt.text.patterns import compiled, nfc
from pivotmt.translator.results import Translation
from pivotmt.translator.segments import Segment

BLOCK_CHARACTERS = 100_000  # a long file is taken in blocks, so that memory does not depend on it


@dataclass
class _Paragraph(Slot):
    width: int = 0  # the column at which to wrap, if any
    margin: int = 0  # the columns before the first line's text
    indent: str = ""  # of the lines after the first

    def filled(self, translations: Iterator[Translation], language: str) -> str:
        text = next(translations).text
        return f"\n{self.indent}".join(wrapped(text, self.width, self.margin, len(self.indent))) if self.width else text


class _Block(Skeleton):
    def plain_text(self) -> str:
        return "".join(part if isinstance(part, str) else part.segments[0].text for part in self.parts)


def blocks_of(lines: Iterable[str], layout: Layout) -> Iterator[Skeleton]:
    for block in _line_blocks(lines):
        if sum(map(len, block)) <= 2 * BLOCK_CHARACTERS:
            yield _Block(list(_parts(block, layout)))
        else:
            yield from (_Block([part]) for part in _parts(block, layout))


def _line_blocks(lines: Iterable[str]) -> Iterator[list[str]]:
    """Runs of lines that end at a blank line if one comes soon enough, or else with a sentence, or else anywhere."""
    block: list[str] = []
    size = 0
    for line in lines:
        block.append(line)
        size += len(line) + 1
        if size >= BLOCK_CHARACTERS and (
            not line.strip()
            or (size >= 1.5 * BLOCK_CHARACTERS and compiled(TERMINAL).match(line.rstrip()[-1]))
            or size >= 1.9 * BLOCK_CHARACTERS
        ):
            yield block
            block, size = [], 0
    if block:
        yield block


def _parts(lines: list[str], layout: Layout) -> Iterator[Part]:
    paragraphs = find_paragraphs(lines, layout)
    full = (line for start, stop, _ in paragraphs if stop - start > 1 for line in lines[start:stop])
    width, done = max((len(line.rstrip()) for line in full), default=0), 0
    opening, letter = compiled(rf"\s*+(?:{MARKER})*+"), compiled(r"\p{L}")
    for start, stop, text in paragraphs:
        if is_mark(text) or not (letter.search(text) or FIGURE.fullmatch(text)):
            continue
        margin = opening.match(lines[start])[0]  # type: ignore[index]
        yield "\n".join([*lines[done:start], margin])
        text, done = text[len(one_line(margin)) :].lstrip(), stop
        rows = [lines[start][len(margin) :], *lines[start + 1 : stop]]
        if 2 * sum("\t" in row.strip() for row in rows) > len(rows):  # a table, whose cells stay apart
            for number, cell in enumerate(re.split(r"(\S(?:[^\t\n]*\S)?)", "\n".join(rows))):
                yield from _unwrapped(one_line(cell)) if number % 2 else [cell]
        elif stop - start > 1:
            second = lines[start + 1]
            yield _Paragraph((), Segment(text), width, len(margin), second[: len(second) - len(second.lstrip())])
        else:
            yield from _unwrapped(text)
        yield "\n"
    yield "\n".join([*lines[done:], ""])


def _unwrapped(text: str) -> Iterator[Part]:
    for number, part in enumerate(bounded_parts(text)):
        yield from [" "] * bool(number)
        yield _Paragraph((), Segment(part.strip()))


def _read(source: Source) -> Iterator[Skeleton]:
    # Accents are composed, so that widths do not depend on them.
    return blocks_of(map(nfc, refuse_syntax(source.path, text_lines(source))), source.layout)


def _passages(source: Source) -> list[Passage]:
    lines = limited_lines(source.path, source.encoding, LARGEST_DOCUMENT)
    return list(map(Passage, paragraphs_of(cut_at_returns(lines))))


def text_only(suffix: str, paragraphs: Callable[[str], list[str]]) -> Format:
    """The format of files whose paragraphs can be read, and come back as plain text."""

    def read(source: Source) -> Iterator[Skeleton]:
        return blocks_of([line for paragraph in paragraphs(source.path) for line in ("", paragraph)][1:], "lines")

    return Format((suffix,), read, lambda source: list(map(Passage, paragraphs(source.path))), added_suffix=".txt")


FORMAT = Format((".txt", ".text"), _read, _passages)
