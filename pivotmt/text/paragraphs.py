"""Lines of running text to paragraphs, whether a paragraph is one line or is wrapped over several."""

import itertools
import re
from collections.abc import Iterable, Iterator
from typing import Literal, NamedTuple

from pivotmt.errors import InputError
from pivotmt.text.patterns import UNSPACED_CHARACTER, compiled

TERMINAL = r"[\p{Sentence_Terminal}…།]"
CLOSER = r"""[\p{Pe}\p{Pf}\p{Pi}"']"""
MARKER = r"(?:[-*+•◦▪‣–—>]|#{1,6}|\d{1,3}[.)])\s++"  # of an item, a quotation or a heading

Layout = Literal["auto", "lines", "wrapped"]

LONGEST_TEXT = 20_000  # characters; a longer paragraph is translated in parts

_RULE = r" ?[-=_*~#]{3,}+"
_MARK = r"\s*<(?i:P|CHAPTER|SPEAKER)(?:\s[^<>]*+)?>\s*"
_ENDING = rf"(?r){TERMINAL}(?:\s?{CLOSER})*"
_WIDTHS = range(15, 200)  # of the columns in which text is wrapped
_FULL = 0.7  # of that width: a shorter line was not cut for lack of room


class Paragraph(NamedTuple):
    start: int  # its first line
    stop: int
    text: str


def one_line(text: str) -> str:
    return " ".join(text.split())


def is_mark(line: str) -> bool:
    """Whether a line is <P>, <CHAPTER ...> or <SPEAKER ...>, as in Europarl."""
    return "<" in line and compiled(_MARK).fullmatch(line) is not None


def paragraphs_of(lines: Iterable[str], layout: Layout = "auto") -> list[str]:
    """The paragraphs of lines. A blank line ends one; a mark is one, and so is each line unless lines are wrapped."""
    return [paragraph.text for paragraph in find_paragraphs(lines, layout)]


def find_paragraphs(lines: Iterable[str], layout: Layout) -> list[Paragraph]:
    if isinstance(lines, str):
        raise InputError("expected a list of lines, not one string; write text.split('\\n')")
    # An indent stays, as one space.
    lines = [" " * line[:1].isspace() + text if (text := " ".join(line.split())) else "" for line in lines]
    lengths = sorted(len(line) for line in lines if _is_text(line))
    width = lengths[len(lengths) * 9 // 10] if lengths else 0
    if layout == "lines" or (layout == "auto" and not (width in _WIDTHS and _is_wrapped(lines, width))):
        return [Paragraph(number, number + 1, line.lstrip()) for number, line in enumerate(lines) if line]
    words = set(compiled(r"\w+").findall(" ".join(lines))) if any(line.endswith("-") for line in lines) else set()
    paragraphs: list[Paragraph] = []
    parts: list[str] = []
    for stop, (line, following) in enumerate(itertools.pairwise([*lines, ""]), 1):
        start = stop - 1 - len(parts)
        if _runs_on(line, following, width) and not _starts_item(following, line, lines[start]):
            parts.append(_joined(line.lstrip(), following.lstrip(), words))
        elif line:
            paragraphs.append(Paragraph(start, stop, "".join(parts) + line.lstrip()))
            parts = []
    return paragraphs


def bounded_parts(text: str) -> Iterator[str]:
    """A paragraph, cut if it is very long: where a sentence surely ends, or else at a space, or else anywhere."""
    start = 0
    while len(text) - start > LONGEST_TEXT:
        window = start + LONGEST_TEXT // 2, start + LONGEST_TEXT
        ends = (compiled(cut).search(text, *window) for cut in (rf"(?r)\p{{Ll}}{{5}}{TERMINAL} ", rf"(?r) |{TERMINAL}"))
        stop = next((end.end() for end in ends if end), window[1])
        yield text[start:stop]
        start = stop
    yield text[start:]


def wrapped(text: str, width: int, margin: int = 0, indent: int = 0, space: str = " ") -> list[str]:
    """A paragraph as lines that break at `space`, after `margin` columns and then `indent`. textwrap is far slower."""

    def lines(text: str, width: int) -> list[str]:
        return re.findall(rf"[^{space}].{{0,{max(width, 1) - 1}}}(?![^{space}])|[^{space}]+", text)

    first = next(iter(lines(text, width - margin)), "")
    return [first, *lines(text.lstrip(space)[len(first) :], width - indent)]


def _is_text(line: str) -> bool:
    return bool(line) and not is_mark(line)


def _ends_sentence(line: str) -> bool:
    return compiled(_ENDING).match(line) is not None


def _is_wrapped(lines: list[str], width: int) -> bool:
    """Whether most line ends within a block fall inside a sentence. A list of headings or terms has no sentences."""
    ends = [
        (line, following) for line, following in itertools.pairwise(lines) if _is_text(line) and _is_text(following)
    ]
    inside = sum((len(line) >= _FULL * width or line[-1] == "-") and not _ends_sentence(line) for line, _ in ends)
    return 2 * inside > len(ends) and any(map(_ends_sentence, lines))


def _runs_on(line: str, following: str, width: int) -> bool:
    if not (_is_text(line) and _is_text(following)):
        return False
    start = following.lstrip()
    if start[0].islower() and not _ends_sentence(line):
        return True
    indented = following[0].isspace() and not line[0].isspace()
    needed = 1 if compiled(UNSPACED_CHARACTER).match(start) else len(start.partition(" ")[0])
    return len(line) + needed >= _FULL * width and not (indented and _ends_sentence(line))


def _starts_item(line: str, previous: str, opening: str) -> bool:
    """Whether a line's dash or number starts an item, and is not in mid-sentence. `opening` began the paragraph."""
    marker = compiled(f" ?{MARKER}")
    if marker.match(line):
        could_open_list = not compiled(r" ?(?:[2-9]|\d\d)").match(line)
        return bool(marker.match(opening)) or (could_open_list and (previous[-1] in ":;" or _ends_sentence(previous)))
    return any(map(compiled(_RULE).fullmatch, (line, previous)))


def _joined(line: str, following: str, words: set[str]) -> str:
    """The line with what stands between it and the next. A word loses its hyphen if the text also has it whole."""
    if line[-1] in "-\xad" and line[-2:-1].isalpha() and following[0].isalpha():
        whole = compiled(r"(?r)\w*").match(line[:-1])[0] + compiled(r"\w*").match(following)[0]  # type: ignore[index]
        return line[:-1] if whole in words or line[-1] == "\xad" else line
    return line if compiled(UNSPACED_CHARACTER * 2).match(line[-1] + following[0]) else line + " "
