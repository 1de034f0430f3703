"""Capitals that a network cannot write. T5 has ä but no Ä, so it writes an unknown subword and then "nderung"."""

import functools
import unicodedata
from collections.abc import Sequence

from pivotmt.systems.pretrained.network import Network, Output
from pivotmt.systems.pretrained.subwords import UNWRITTEN, Pieces
from pivotmt.text.patterns import compiled
from pivotmt.translator.links import meet

_WORD_WITHOUT_CAPITAL = rf"(?<!\w){UNWRITTEN}(\p{{L}}++)"

Word = tuple[tuple[str, ...], str]  # the subwords that it translates, and all but its first letter


class MissingCapitals:
    """Finds each such capital by asking the network how likely the word is with its small letter."""

    def __init__(self, network: Network, languages: tuple[str, str]) -> None:
        self.network, self.languages = network, languages

    @functools.cached_property
    def _letters(self) -> list[str]:
        """The small letters whose capitals it lacks."""
        known = self.network.letters
        return sorted(own for own in known if len(own.upper()) == 1 and own.upper() not in known)

    def restored(self, sources: Sequence[Pieces], outputs: Sequence[Output]) -> list[Output]:
        """The outputs with those capitals in their places, which stay as they are."""
        pattern = compiled(_WORD_WITHOUT_CAPITAL)
        words = [
            {word.start(): (_attended(source, output, word.span()), word[1]) for word in pattern.finditer(output.text)}
            for source, output in zip(sources, outputs, strict=True)
        ]
        capitals = self._capitals({word for own in words for word in own.values()})
        return [
            output._replace(text="".join(capitals[own[at]] if at in own else old for at, old in enumerate(output.text)))
            if own
            else output
            for own, output in zip(words, outputs, strict=True)
        ]

    def _capitals(self, words: set[Word]) -> dict[Word, str]:
        """All are scored in one call, which uses every core."""
        trials = [
            (word, letter) for word in words for letter in self._letters if _script(letter) == _script(word[1][0])
        ]
        given, texts = [Pieces(list(word[0]), [], []) for word, _ in trials], [own + word[1] for word, own in trials]
        scores = [sum(own) for _, own in self.network.log_probabilities(given, texts, self.languages)] if trials else []
        rising = sorted(zip(scores, trials, strict=True))
        return dict.fromkeys(words, UNWRITTEN) | {word: letter.upper() for _, (word, letter) in rising}


def _script(letter: str) -> str:
    return unicodedata.name(letter, "").partition(" ")[0]


def _attended(source: Pieces, output: Output, place: Sequence[int]) -> tuple[str, ...]:
    """The subwords of the source word that some characters of the output attend to most."""
    rows = [row for row, own in enumerate(output.places) if meet(own, place)]
    if output.attention is None or not source.tokens:
        return tuple(source.tokens)
    first = last = int(output.attention[rows].sum(0).argmax())
    while first and not source.tokens[first].startswith("▁"):
        first -= 1
    while last + 1 < len(source.tokens) and not source.tokens[last + 1].startswith("▁"):
        last += 1
    return tuple(source.tokens[first : last + 1])
