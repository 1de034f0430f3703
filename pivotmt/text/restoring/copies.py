"""What the source line says about the case and spacing of its translation."""

import re
from dataclasses import dataclass
from functools import cached_property

from pivotmt.text.patterns import UNSPACED_LETTER, VERBATIM, compiled, lower, normalize, plain_twins

_REORDERING = 500  # characters by which a copy may lie before the one found last
_ATTEMPTS = 20  # places to try for a match that is a whole word
_SIGNED_CHUNK = re.compile(r" [^ /\\@%{`]*[/\\@%{`][^ ]*")  # others have no address, which is far slower to search for


def first_case(source: str) -> int:
    """1 if the line starts with a capital, -1 if with a word in lower case, 0 if it does not say."""
    if source[:1].isupper():
        return 1
    start = compiled(r"(?:<\w++>|[^\w%{<&.])*+[_\p{Lm}]?(?:(\p{Lu})|(\p{Ll}[\p{Ll}\p{M}]*+)(?![\w@]|[.:]\S))").match(
        source
    )
    return 0 if not start else 1 if start[1] else -1


def is_shouted(source: str) -> bool:
    """All in capitals, and more than an acronym or a reference number."""
    if not (source.isupper() or "%" in source) or not compiled(r"(?:\P{L}++|[\p{Lu}\p{Lm}]++|(?<=%)\p{Ll})*+$").match(
        source
    ):
        return False
    words = compiled(r"\p{Lu}[\p{Lu}\p{M}]++").findall(source)
    return sum(map(len, words)) > 4 and (max(map(len, words)) > 4 or " " in source.strip())


def has_paired_quotes(source: str) -> bool:
    count = sum(map(source.count, '"“”„«»'))
    return count > 0 and count % 2 == 0


@dataclass(frozen=True)
class Copy:
    written: str
    before: str  # the characters beside it in the source, with a space for a line's end
    after: str


def _fold(text: str) -> str:
    """One spelling of the same length, whichever language's rules lowercased the text."""
    return lower(text).replace("ı", "i").replace("ς", "σ").replace("ʼ", "'")


class SourceLine:
    """Finds lowercased tokens in a line, moving along it so that a long line costs linear time."""

    def __init__(self, line: str) -> None:
        self.line = f" {plain_twins(normalize(line))} "
        self.folded = _fold(self.line)
        self.position = 0
        self.next_start: dict[str, int] = {}

    def find(self, token: str) -> Copy | None:
        """The token as the line writes it. Repeats of a token get its occurrences in order."""
        token = _fold(plain_twins(token))
        onward = self.next_start.get(token, 0)
        if onward < 0:
            return None
        start = self._search(token, max(onward, self.position - _REORDERING))
        start = self._search(token, 0) if start < 0 else start
        if start < 0:
            self.next_start[token] = -1
            return None
        self.position = self.next_start[token] = stop = start + len(token)
        return Copy(self.line[start:stop], self.line[start - 1], self.line[stop])

    def _search(self, token: str, start: int) -> int:
        """Where the token stands by itself. Failing that, a word may be a part of another, but a symbol may not."""
        first = place = self.folded.find(token, start)
        is_word = token[0].isalnum() or token[-1].isalnum()
        for _ in range(_ATTEMPTS):
            if place < 0:
                break
            stop = place + len(token)
            is_whole = not (is_word and (self.folded[place - 1].isalnum() or self.folded[stop].isalnum()))
            if is_whole and not self._is_in_address(place, stop):
                return place
            place = self.folded.find(token, place + 1)
        return first if is_word else -1

    def _is_in_address(self, start: int, stop: int) -> bool:
        """Whether these characters are only a part of an address, a path or a placeholder."""
        if self.line[start - 1] in " '" and self.line[stop] in " ,":
            return False
        first, last = self._addresses.get(start, (start, stop))
        return last - first > stop - start

    @cached_property
    def _addresses(self) -> dict[int, tuple[int, int]]:
        chunks = _SIGNED_CHUNK.finditer(self.line)
        spans = [found.span() for chunk in chunks for found in compiled(VERBATIM).finditer(self.line, *chunk.span())]
        return {place: span for span in spans for place in range(*span)}


def copied_gap(in_source: str, in_output: str) -> bool | None:
    """Whether a copied symbol touches its neighbour, from the character beside it on each side; None if unclear."""
    if in_source.isalnum() and in_output.isalnum():
        return None if compiled(UNSPACED_LETTER).search(in_source + in_output) else True
    if in_source.isspace():
        return False if in_output.isalnum() and not compiled(UNSPACED_LETTER).match(in_output) else None
    return True if in_source == in_output else None
