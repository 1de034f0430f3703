"""An unknown word as known ones: another form of it, or the parts of a compound (Koehn and Knight 2003)."""

import functools
import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from pivotmt.spelling.affixes import Affixes
from pivotmt.spelling.meanings import MEANING_LETTERS

_SHORTEST_PART, _MOST_PARTS, _LONGEST_WORD = 4, 4, 64
_RAREST_PART = 2  # occurrences
_COMPOUNDS_TO_TRY, _LEAST_SOUND_SPLITS = 400, 0.25


@dataclass(frozen=True, eq=False)
class Analyser:
    affixes: Affixes
    counts: Mapping[str, int]  # of the known words in the corpus; a word with 0 is not used

    def relative(self, word: str, prefixes: bool) -> tuple[str, ...]:
        """The known word, if any, that the most reliable change of an affix gives; failing that, also a lost ending."""
        affixes = self.affixes
        found = self._likeliest(affixes.other_endings(word) + (affixes.other_prefixes(word) if prefixes else []))
        if prefixes and not found:
            found = self._likeliest(
                (form, first * second)
                for stem, first in affixes.shortened(word)
                for form, second in affixes.other_prefixes(stem)
            )
        return (found,) if found else ()

    def parts(self, word: str) -> tuple[str, ...]:
        """The split into the fewest known words, and of those the one with the highest geometric mean of counts.

        A part may differ from its word by a learned ending, which covers linking elements. Empty if there is no split.
        """
        part = functools.cache(self._part)

        @functools.cache
        def split(rest: str, number: int) -> tuple[float, tuple[str, ...]] | None:
            if number == 1:
                return part(rest)
            found = [
                (first[0] + others[0], first[1] + others[1])
                for cut in range(_SHORTEST_PART, len(rest) - _SHORTEST_PART * (number - 1) + 1)
                if (first := part(rest[:cut])) and (others := split(rest[cut:], number - 1))
            ]
            return max(found, default=None)

        splits = (split(word, number) for number in range(2, _MOST_PARTS + 1) if len(word) <= _LONGEST_WORD)
        return next(filter(None, splits), (0, ()))[1]

    def _part(self, letters: str) -> tuple[float, tuple[str, ...]] | None:
        """The log count of the word that these letters stand for, and that word."""
        if (count := self.counts.get(letters, 0)) >= _RAREST_PART:
            return math.log(count), (letters,)
        word = self._likeliest(self.affixes.shortened(letters))
        return (math.log(count / 2), (word,)) if word and (count := self.counts[word]) >= _RAREST_PART else None

    def _likeliest(self, forms: Iterable[tuple[str, float]]) -> str | None:
        known = (
            (reliability * math.log1p(count), form) for form, reliability in forms if (count := self.counts.get(form))
        )
        return max(known, default=(0, None))[1]


def splits_are_sound(analyser: Analyser, translations: Mapping[str, list[str]]) -> bool:
    """Whether the rarest long words, when split, tend to share a translation with one of their parts."""

    def meanings(word: str) -> set[str]:
        return {own[:MEANING_LETTERS] for own in translations[word] if len(own) >= MEANING_LETTERS}

    tried = [word for word in translations if len(word) >= 2 * _SHORTEST_PART][-_COMPOUNDS_TO_TRY:]
    splits = {word: parts for word in tried if (parts := analyser.parts(word))}
    sound = sum(any(meanings(word) & meanings(part) for part in parts) for word, parts in splits.items())
    return sound > _LEAST_SOUND_SPLITS * len(splits)
