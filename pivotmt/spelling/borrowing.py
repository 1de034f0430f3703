"""Words that both languages have, each in its own spelling: cognates, and names in another script."""

import difflib
import itertools
import math
import unicodedata
from collections import Counter
from collections.abc import Collection, Iterable
from dataclasses import dataclass

from anyascii import anyascii

from pivotmt.phrases import PhraseTable
from pivotmt.spelling.meanings import table_translations
from pivotmt.spelling.speller import Speller
from pivotmt.storage import stored
from pivotmt.text.vocabulary import Vocabulary

_LATIN = "LATIN"
_SPELLINGS = 10  # considered for each word
_SHORTEST_COGNATE, _LONGEST_WORD = 5, 30  # letters
# In the speller's weighted nats.
_LEAST_SCORE = -0.6  # for each letter
_KNOWN_WORD, _LIKE_ROMANISED = 1.0, 3.0  # bonuses


@stored("borrowing")
@dataclass(frozen=True, eq=False)
class Borrowing:
    speller: Speller | None
    script: str | None  # the source's, if the target has another

    @staticmethod
    def learn(table: PhraseTable, source_words: Vocabulary, cognates: bool) -> "Borrowing":
        """Without `cognates`, only what is needed between two scripts."""
        source, target = _main_script(source_words.words), _main_script(table.target_vocabulary.words)
        if source == target and not cognates:
            return Borrowing(None, None)
        translations = {word: own[0] for word, own in table_translations(table, source_words).items()}
        speller = Speller.learn(translations, table.target_vocabulary.words, table.device)
        return Borrowing(speller, None if source == target else source)

    def cognates(self, words: Iterable[str], target_words: Collection[str]) -> dict[str, str]:
        """Those words that the rules turn into a word of the target, with that word."""
        found = {}
        for word, spellings in self._spellings(word for word in words if len(word) >= _SHORTEST_COGNATE).items():
            least = max(max(spellings.values()) - _KNOWN_WORD, _LEAST_SCORE * len(word))
            known = (own for own, score in spellings.items() if score >= least and own in target_words)
            if len(best := next(known, "")) >= _SHORTEST_COGNATE - 1:
                found[word] = best
        return found

    @property
    def is_latin(self) -> bool:
        return self.script == _LATIN

    def is_foreign(self, word: str) -> bool:
        """Whether it is in a script that the target's readers may not know."""
        return self.script is not None and _script(word[0]) == self.script

    def transliterations(self, words: Collection[str], target_words: Collection[str]) -> dict[str, str]:
        """By the learned rules where they are sure. A corpus' names cover few sounds, so otherwise in Latin letters."""
        learned, found = self._spellings(words), {}
        for word in words:
            plain = word if self.is_latin else "".join(filter(str.isalpha, anyascii(word).lower())) or word
            spellings = {
                own: score for own, score in learned.get(word, {}).items() if own and set(own).isdisjoint(word)
            }
            if max(spellings.values(), default=-math.inf) < _LEAST_SCORE * len(word):
                spellings = {plain: 0.0}
            ranked = (
                (score + _KNOWN_WORD * (own in target_words) + _LIKE_ROMANISED * _likeness(own, plain), own)
                for own, score in spellings.items()
            )
            found[word] = max(ranked)[1]
        return found

    def _spellings(self, words: Iterable[str]) -> dict[str, dict[str, float]]:
        wanted = [word for word in sorted(set(words)) if len(word) <= _LONGEST_WORD]
        if not (self.speller and wanted):
            return {}
        return dict(zip(wanted, self.speller.spellings(wanted, _SPELLINGS), strict=True))


def _likeness(first: str, second: str) -> float:
    return 1.0 if first == second else difflib.SequenceMatcher(None, first, second).ratio()


def _script(letter: str) -> str:
    return unicodedata.name(letter, "").partition(" ")[0]


def _main_script(words: Iterable[str]) -> str | None:
    scripts = Counter(_script(word[0]) for word in itertools.islice(words, 2000) if word[0].isalpha())
    return max(scripts, key=scripts.__getitem__, default=None)
