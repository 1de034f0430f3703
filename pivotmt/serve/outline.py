"""A client's text as pieces to translate, and the white space around them, which stays as it is."""

import itertools
import re
import textwrap
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Protocol, TypeVar

from pivotmt.text.patterns import UNSPACED_CHARACTER, compiled, find_tokens

LONGEST_PIECE = 2000  # characters; a longer line is cut into sentences, so that it cannot hold up other clients

Result = TypeVar("Result")


class Pieces(Protocol):
    pieces: list[str]

    def filled(self, translations: Iterable[str]) -> str: ...


Outlined = TypeVar("Outlined", bound=Pieces)


@dataclass
class Outline:
    sentences: Callable[[str], list[str]]
    longest: int = LONGEST_PIECE  # a line up to this length is one piece
    pieces: list[str] = field(default_factory=list)
    gaps: list[list[str] | None] = field(default_factory=lambda: [[]])  # before each piece and last; None within a line

    def read(self, text: str) -> "Outline":
        for part in re.split("(\n)", text.removeprefix("\ufeff")):
            if line := part.strip():
                before, _, after = part.partition(line)
                self._keep(before)
                self._add(line)
                self._keep(after)
            else:
                self._keep(part)
        return self

    def gaps_for(self, translations: list[str]) -> list[str]:
        """What stands before each translation, and after the last."""
        return [
            _space_after(translations[number - 1]) if gap is None else "".join(gap)
            for number, gap in enumerate(self.gaps)
        ]

    def filled(self, translations: Iterable[str]) -> str:
        texts = list(translations)
        return "".join(gap + text for gap, text in zip(self.gaps_for(texts), [*texts, ""], strict=True))

    def _keep(self, part: str) -> None:
        assert self.gaps[-1] is not None
        self.gaps[-1].append(part)

    def _add(self, line: str) -> None:
        pieces = [line] if len(line) <= self.longest else [p for s in self.sentences(line) for p in _bounded(s)]
        self.pieces += pieces
        self.gaps += [*[None] * (len(pieces) - 1), []]


def all_pieces(outlines: Sequence[Pieces]) -> list[str]:
    return [piece for outline in outlines for piece in outline.pieces]


def by_outline(outlines: Sequence[Outlined], results: Sequence[Result]) -> list[tuple[Outlined, list[Result]]]:
    """Each outline with its own share of the results for `all_pieces`."""
    remaining = iter(results)
    return [(outline, list(itertools.islice(remaining, len(outline.pieces)))) for outline in outlines]


def _bounded(sentence: str) -> list[str]:
    if len(sentence) <= LONGEST_PIECE:
        return [sentence]
    is_one_token = len(find_tokens(max(sentence.split(), key=len))) == 1  # a long URL, say, which stays whole
    return textwrap.wrap(sentence, LONGEST_PIECE, break_long_words=not is_one_token, break_on_hyphens=False)


def _space_after(sentence: str) -> str:
    return "" if compiled(UNSPACED_CHARACTER).match(sentence[-1:]) else " "
