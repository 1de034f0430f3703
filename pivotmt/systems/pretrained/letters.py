"""Capitals that a network cannot write. T5 has ä but no Ä, so it writes an unknown subword and then "nderung"."""

import functools
import unicodedata
from collections.abc import Sequence

from pivotmt.systems.pretrained.network import Network, Output
from pivotmt.systems.pretrained.subwords import UNWRITTEN, Pieces
from pivotmt.text.patterns import compiled

_WORD_WITHOUT_CAPITAL = rf"(?<!\w){UNWRITTEN}(\p{{L}}++)"
_MOST_KEPT = 10_000  # words


class MissingCapitals:
    """Finds each such capital by asking the network how likely the word is with its small letter."""

    def __init__(self, network: Network, languages: tuple[str, str]) -> None:
        self.network, self.languages = network, languages
        self._found: dict[tuple[tuple[str, ...], str], str] = {}

    @functools.cached_property
    def _letters(self) -> list[str]:
        """The small letters whose capitals it lacks."""
        known = self.network.letters
        return sorted(own for own in known if len(own.upper()) == 1 and own.upper() not in known)

    def restored(self, source: Pieces, output: Output) -> Output:
        """The output with those capitals in their places, which stay as they are."""
        if UNWRITTEN not in output.text:
            return output
        text = compiled(_WORD_WITHOUT_CAPITAL).sub(
            lambda word: self._capital(_attended(source, output, word.span()), word[1]) + word[1], output.text
        )
        return output._replace(text=text)

    def _capital(self, source: tuple[str, ...], rest: str) -> str:
        if (source, rest) not in self._found:
            if len(self._found) > _MOST_KEPT:
                self._found.clear()
            letters = [letter for letter in self._letters if _script(letter) == _script(rest[0])]
            given, words = [Pieces(list(source), [], [])] * len(letters), [letter + rest for letter in letters]
            scores = (
                [sum(own) for _, own in self.network.log_probabilities(given, words, self.languages)] if words else []
            )
            self._found[source, rest] = letters[scores.index(max(scores))].upper() if words else UNWRITTEN
        return self._found[source, rest]


def _script(letter: str) -> str:
    return unicodedata.name(letter, "").partition(" ")[0]


def _attended(source: Pieces, output: Output, place: Sequence[int]) -> tuple[str, ...]:
    """The subwords of the source word that some characters of the output attend to most."""
    rows = [row for row, (start, end) in enumerate(output.places) if start < place[1] and place[0] < end]
    if output.attention is None or not source.tokens:
        return tuple(source.tokens)
    first = last = int(output.attention[rows].sum(0).argmax())
    while first and not source.tokens[first].startswith("▁"):
        first -= 1
    while last + 1 < len(source.tokens) and not source.tokens[last + 1].startswith("▁"):
        last += 1
    return tuple(source.tokens[first : last + 1])
