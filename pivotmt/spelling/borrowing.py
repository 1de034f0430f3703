"""Words that both languages have, each in its own spelling: cognates, and names in another script."""

import difflib
import itertools
import unicodedata
from collections import Counter
from collections.abc import Collection, Iterable
from dataclasses import dataclass

from anyascii import anyascii

from pivotmt.phrases import PhraseTable
from pivotmt.spelling.meanings import Translations
from pivotmt.spelling.speller import Speller, Spelling
from pivotmt.storage import stored
from pivotmt.text.patterns import compiled, is_letters
from pivotmt.text.vocabulary import Vocabulary

_LATIN = "LATIN"
_SPELLINGS = 10  # considered for each word
_SHORTEST_COGNATE, _LONGEST_WORD = 5, 30  # letters
_LEAST_SCORE, _LEAST_REGULARITY = -0.6, -0.1  # for each letter
_KNOWN_WORD, _LIKE_ROMANISED = 1.0, 3.0  # added to a spelling's score
# A consonant that is read with a vowel: no sign follows it, and it does not end the word unless it ends a cluster.
_BARE_CONSONANT = (
    r"(?:\p{InSC=Consonant}\p{InSC=Nukta}?+(?=[\p{L}\p{InSC=Bindu}\p{InSC=Visarga}])"
    r"|(?<=\p{InSC=Virama})\p{InSC=Consonant}$)"
)


@stored("borrowing")
@dataclass(frozen=True, eq=False)
class Borrowing:
    speller: Speller | None
    script: str | None  # the source's, if the target has another

    @staticmethod
    def learn(table: PhraseTable, source_words: Vocabulary, translations: Translations, cognates: bool) -> "Borrowing":
        """Learn how words are respelt from a table. Without `cognates`, only what is needed between two scripts."""
        source, target = _main_script(source_words.words), _main_script(table.target_vocabulary.words)
        if source == target and not cognates:
            return Borrowing(None, None)
        rarest = {word: own[0] for word, own in translations().items()}
        speller = Speller.learn(rarest, table.target_vocabulary.words, table.device)
        return Borrowing(speller, None if source == target else source)

    def cognates(self, words: Iterable[str], target_words: Collection[str]) -> dict[str, str]:
        """Those words that the rules turn into a word of the target, with that word."""
        found = {}
        for word, spellings in self._spellings(word for word in words if len(word) >= _SHORTEST_COGNATE).items():
            near_best = (own for own in spellings if own.score >= spellings[0].score - _KNOWN_WORD)
            known = (own.word for own in near_best if own.word in target_words and _is_sure(own, word))
            if len(best := next(known, "")) >= _SHORTEST_COGNATE - 1:
                found[word] = best
        return found

    @property
    def is_latin(self) -> bool:
        return self.script == _LATIN

    def is_foreign(self, word: str) -> bool:
        """Whether it is in a script that the target's readers may not know. A mixture, such as μm, is a symbol."""
        return bool(self.script) and is_letters(word) and set(map(_script, filter(_is_base, word))) == {self.script}

    def transliterations(self, words: Collection[str], target_words: Collection[str]) -> dict[str, str]:
        """Each word in the target's script: by the learned rules where they are sure, otherwise in Latin letters."""
        learned, found = self._spellings(words), {}
        for word in words:
            plain = word if self.is_latin else _romanised(word)
            spellings = [own for own in learned.get(word, ()) if own.word and set(own.word).isdisjoint(word)]
            ranked = (
                (score + _KNOWN_WORD * (own in target_words) + _LIKE_ROMANISED * _likeness(own, plain), own)
                for own, score, _ in spellings
            )
            found[word] = max(ranked)[1] if spellings and _is_sure(spellings[0], word) else plain
        return found

    def _spellings(self, words: Iterable[str]) -> dict[str, list[Spelling]]:
        wanted = [word for word in sorted(set(words)) if len(word) <= _LONGEST_WORD]
        if not (self.speller and wanted):
            return {}
        return dict(zip(wanted, self.speller.spellings(wanted, _SPELLINGS), strict=True))


def _is_sure(spelling: Spelling, word: str) -> bool:
    """Whether a spelling looks like the target's words, or its letters hardly ever stand for others."""
    return spelling.score >= _LEAST_SCORE * len(word) or spelling.regularity >= _LEAST_REGULARITY * len(word)


def _romanised(word: str) -> str:
    """A word in Latin letters. AnyAscii alone lacks an abugida's unwritten vowels, and drops letters such as alef."""
    voiced = compiled(_BARE_CONSONANT).sub(r"\g<0>a", word)
    letters = "".join(anyascii(letter) or _initial(letter) for letter in voiced)
    return "".join(filter(str.isalpha, letters.lower())) or word


def _initial(letter: str) -> str:
    """The first letter of a letter's Unicode name."""
    return unicodedata.name(letter, "").partition(" LETTER ")[2][:1]


def _is_base(letter: str) -> bool:
    """Whether a letter belongs to one script, unlike marks and modifiers."""
    return unicodedata.category(letter) in ("Ll", "Lu", "Lt", "Lo")


def _likeness(first: str, second: str) -> float:
    return 1.0 if first == second else difflib.SequenceMatcher(None, first, second).ratio()


def _script(letter: str) -> str:
    return unicodedata.name(letter, "").partition(" ")[0]


def _main_script(words: Iterable[str]) -> str | None:
    scripts = Counter(_script(word[0]) for word in itertools.islice(words, 2000) if word[0].isalpha())
    return max(scripts, key=scripts.__getitem__, default=None)
