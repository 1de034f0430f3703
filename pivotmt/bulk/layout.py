"""A document as the texts to translate, and all that stands around them: blank lines, indents, markers and wrapping."""

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from pivotmt.text.paragraphs import MARKER, TERMINAL, Layout, find_paragraphs, is_mark
from pivotmt.text.patterns import UNSPACED_LETTER, compiled

# A long document is taken in blocks, and a long paragraph in parts, so that memory depends on neither.
BLOCK_CHARACTERS, LONGEST_TEXT = 100_000, 20_000


class Slot(NamedTuple):
    """A stretch of a document. Only `text`, which may be empty, is translated."""

    before: str
    text: str
    after: str
    width: int = 0  # the column at which to wrap, if any
    indent: str = ""  # of the lines after the first
    is_part: bool = False  # of a sentence, between pieces of markup

    def filled(self, translation: str) -> str:
        if not self.width:
            return self.before + (kept_apart(self.text, translation) if self.is_part else translation) + self.after
        first = next(iter(_wrapped(translation, self.width - len(self.before))), "")
        rest = _wrapped(translation.lstrip()[len(first) :], self.width - len(self.indent))
        return self.before + f"\n{self.indent}".join([first, *rest]) + self.after


def kept_apart(text: str, translation: str) -> str:
    """An l' or an 's touches the word beyond the markup, but a whole word that translates it must not."""
    letter = compiled(rf"[\p{{L}}--{UNSPACED_LETTER}]")
    before = compiled(r"['’]\p{L}").match(text) and letter.match(translation[:1])
    after = compiled(r"(?r)\p{L}['’]").match(text) and letter.match(translation[-1:])
    return " " * bool(before) + translation + " " * bool(after)


def _wrapped(text: str, width: int) -> list[str]:
    """Far faster than textwrap. Lines break at plain spaces only."""
    return re.findall(rf"[^ ].{{0,{max(width, 1) - 1}}}(?![^ ])|[^ ]+", text)


def filled(slots: Iterable[Slot], translations: Iterable[str]) -> str:
    """`translations` has one item for each slot that has text."""
    remaining = iter(translations)
    return "".join([slot.filled(next(remaining) if slot.text else "") for slot in slots])


def blocks_of(lines: Iterable[str], layout: Layout) -> Iterator[list[Slot]]:
    for block in _blocks(lines):
        if sum(map(len, block)) <= 2 * BLOCK_CHARACTERS:
            yield list(_slots(block, layout))
        else:
            yield from ([slot] for slot in _slots(block, layout))


def _blocks(lines: Iterable[str]) -> Iterator[list[str]]:
    """A block ends at a blank line if one comes soon enough, or else with a sentence, or else anywhere."""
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


def _slots(lines: list[str], layout: Layout) -> Iterator[Slot]:
    paragraphs = find_paragraphs(lines, layout)
    wrapped = (line for start, stop, _ in paragraphs if stop - start > 1 for line in lines[start:stop])
    width, done = max((len(line.rstrip()) for line in wrapped), default=0), 0
    opening, letter = compiled(rf"\s*+(?:{MARKER})*+"), compiled(r"\p{L}")
    for start, stop, text in paragraphs:
        if is_mark(text) or not letter.search(text):
            continue
        margin = opening.match(lines[start])[0]  # type: ignore[index]
        before = "\n".join([*lines[done:start], margin])
        text, done = text[len(" ".join(margin.split())) :].lstrip(), stop
        if stop - start > 1:
            second = lines[start + 1]
            yield Slot(before[: len(before) - len(margin)], "", "")
            yield Slot(margin, text, "\n", width, second[: len(second) - len(second.lstrip())])
        elif len(text) > LONGEST_TEXT:
            yield Slot(before, "", "")
            yield from _parts(text)
        else:
            yield Slot(before, text, "\n")
    yield Slot("\n".join([*lines[done:], ""]), "", "")


def _parts(text: str) -> Iterator[Slot]:
    """A very long paragraph, cut where a sentence surely ends, or else at a space, or else anywhere."""
    start = 0
    while len(text) - start > LONGEST_TEXT:
        window = start + LONGEST_TEXT // 2, start + LONGEST_TEXT
        ends = (compiled(cut).search(text, *window) for cut in (rf"(?r)\p{{Ll}}{{5}}{TERMINAL} ", rf"(?r) |{TERMINAL}"))
        stop = next((end.end() for end in ends if end), window[1])
        yield Slot("", text[start:stop].strip(), " ")
        start = stop
    yield Slot("", text[start:].strip(), "\n")
