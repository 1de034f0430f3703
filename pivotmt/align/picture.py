"""One pair's alignment as an SVG grid: source words down the side, target words along the top."""

import math
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass
from html import escape
from pathlib import Path

import regex

from pivotmt.text.files import write_lines

_CELL, _FONT, _GAP = 22, 14, 8  # pixels
_SLANT = 55  # degrees, of the target words
_LONGEST_LABEL = 30
_NOT_XML = regex.compile(r"[\p{Cc}\p{Cs}\uFFFE\uFFFF]")
_RIGHT_TO_LEFT = regex.compile(r"[\p{Bidi_Class=R}\p{Bidi_Class=AL}]")


@dataclass(frozen=True)
class Picture:
    source: list[str]
    target: list[str]
    links: list[tuple[int, int, float]]  # source position, target position, posterior

    def svg(self) -> str:
        return "\n".join(self._elements())

    def save(self, path: str | Path) -> None:
        write_lines(path, self._elements())

    def _repr_svg_(self) -> str:
        return self.svg()

    def _elements(self) -> Iterator[str]:
        source, target = (list(map(_label, words)) for words in (self.source, self.target))
        slanted = max(map(_width, target), default=0)
        left = round(max(map(_width, source), default=0)) + 2 * _GAP
        top = round(slanted * math.sin(math.radians(_SLANT))) + 3 * _GAP
        across, down = len(target) * _CELL, len(source) * _CELL
        width = left + across + round(slanted * math.cos(math.radians(_SLANT))) + _CELL + _GAP
        height = top + down + _CELL
        yield (
            f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" viewBox="0 0 {width} {height}" '
            f'role="img" aria-label="Word alignment" font-family="sans-serif" font-size="{_FONT}" direction="ltr">'
        )
        yield f'<rect width="{width}" height="{height}" fill="#fff"/>'
        yield f'<g transform="translate({left} {top})" fill="#111">'
        rules = [f"M0 {y}h{across}" for y in range(0, down + 1, _CELL)]
        rules += [f"M{x} 0v{down}" for x in range(0, across + 1, _CELL)]
        yield f'<path d="{"".join(rules)}" stroke="#ccc" fill="none"/>'
        for i, j, posterior in self.links:
            yield (
                f'<rect x="{j * _CELL + 2}" y="{i * _CELL + 2}" width="{_CELL - 4}" height="{_CELL - 4}" '
                f'fill="#14508c" stroke="#14508c" fill-opacity="{posterior**2:.2f}">'
                f"<title>{i}-{j} {_text(source[i])} / {_text(target[j])}: {posterior:.3f}</title></rect>"
            )
        yield from _axes(source, target)
        yield "</g></svg>"


def _axes(source: list[str], target: list[str]) -> Iterator[str]:
    """Each word, and across the grid from it, its position."""
    number = 'font-size="10" fill="#666" text-anchor="middle"'
    for i, word in enumerate(source):
        baseline = i * _CELL + (_CELL + _FONT) // 2 - 2
        yield f'<text x="{-_GAP}" y="{baseline}" text-anchor="end">{_text(word)}</text>'
        yield f'<text x="{len(target) * _CELL + _CELL // 2}" y="{baseline}" {number}>{i}</text>'
    for j, word in enumerate(target):
        middle = j * _CELL + _CELL // 2
        yield f'<text transform="translate({middle + 2} {2 - _GAP}) rotate({-_SLANT})">{_text(word)}</text>'
        yield f'<text x="{middle}" y="{len(source) * _CELL + _FONT}" {number}>{j}</text>'


def _label(word: str) -> str:
    letters = regex.findall(r"\X", _NOT_XML.sub("\ufffd", word))
    return "".join(letters if len(letters) <= _LONGEST_LABEL else [*letters[: _LONGEST_LABEL - 1], "…"])


def _text(label: str) -> str:
    """A label as SVG text. An isolate keeps the digits and marks of a right-to-left word on their proper side."""
    return f"\u2068{escape(label)}\u2069" if _RIGHT_TO_LEFT.search(label) else escape(label)


def _width(label: str) -> float:
    """A label's width: a generous guess, since the viewer chooses the font."""
    spacing = (letter for letter in label if not unicodedata.combining(letter))
    wide = (letter.isupper() or letter in "mw" or unicodedata.east_asian_width(letter) in "WF" for letter in spacing)
    return _FONT * sum(1.05 if is_wide else 0.7 for is_wide in wide)
