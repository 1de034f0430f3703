"""What an unknown word most likely stands for: another spelling or form of a known word, a cognate or a compound."""

import functools
import math
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from weakref import WeakKeyDictionary

from torch import Tensor

from pivotmt.phrases import PhraseTable
from pivotmt.spelling.affixes import SHORTEST_STEM, Affixes
from pivotmt.spelling.borrowing import Borrowing
from pivotmt.spelling.compounds import Analyser, splits_are_sound
from pivotmt.spelling.meanings import MEANING_LETTERS, Translations, first_rows
from pivotmt.spelling.names import Names, Token
from pivotmt.spelling.variants import Variants
from pivotmt.storage import stored
from pivotmt.tensors.segments import take, where_true
from pivotmt.text.patterns import compiled, is_letters, unaccented

Words = tuple[str, ...]

_WORDS_TO_LEARN_FROM = 12_000
_SHORTEST_NOUN = 9  # letters; a shorter word with a capital is too often a name
_COMMON = 5  # occurrences of a word, for its other spellings not to be taken for names at a sentence's start
_SHORTEST_START, _START_SHARE = 5, 0.5  # letters, and the part of a word, that a known one must share with it
# Reading aids that a writer may add to any word: vowel points, the stretching tatweel, and stress.
_AIDS = r"[\p{Mn}&&[\p{scx=Arabic}\p{scx=Hebrew}]&&[^\u0300-\u036f]]|\u0640|(?<=\p{Cyrillic})\u0301"


@dataclass(frozen=True, eq=False)
class _Known:
    """The words that one table can translate, by the keys that all their spellings share."""

    spelling: dict[str, str]  # the commonest
    counts: dict[str, int]  # without names
    words: set[str]

    @staticmethod
    def of(table: PhraseTable, names: Names, counts: Tensor, variants: Variants) -> "_Known":
        ids = where_true(first_rows(table, names.vocabulary) >= 0)
        words = list(map(names.vocabulary.words.__getitem__, ids.tolist()))  # the commonest first
        known = _Known({}, {}, set(words))
        for word, count in zip(words, take(counts * ~names.names, ids).tolist(), strict=True):
            if known.spelling.setdefault(key := variants.key(word), word) == word and count:
                known.counts[key] = count
        return known

    def starting_like(self, key: str) -> Words:
        """The commonest of the words that share the longest start with this one, accents aside."""
        letters = unaccented(key)
        sizes = range(len(letters), max(_SHORTEST_START, math.ceil(_START_SHARE * len(letters))) - 1, -1)
        return next(((self._by_start[letters[:size]],) for size in sizes if letters[:size] in self._by_start), ())

    @functools.cached_property
    def _by_start(self) -> dict[str, str]:
        words = ((unaccented(key), self.spelling[key]) for key in reversed(self.counts) if is_letters(key))
        return {own[:size]: word for own, word in words for size in range(_SHORTEST_START, len(own) + 1)}


@stored("word-guesser")
@dataclass(frozen=True, eq=False)
class Guesser:
    names: Names
    counts: Tensor  # [V] int32
    variants: Variants
    affixes: Affixes
    compounds: bool  # whether splitting known words gave their translations
    bold: bool  # whether to guess where the case does not rule out a name
    by_start: bool = False  # whether a word that no rule explains is read as a known one that starts like it

    @staticmethod
    def learn(
        names: Names, counts: Tensor, table: PhraseTable, translations: Translations, variants: Variants, bold: bool
    ) -> "Guesser":
        known = _Known.of(table, names, counts, variants)
        plain = {key: translations()[known.spelling[key]] for key in known.counts if _is_plain(key)}
        affixes = Affixes.learn({key: plain[key][0][:MEANING_LETTERS] for key in list(plain)[:_WORDS_TO_LEARN_FROM]})
        compounds = splits_are_sound(Analyser(affixes, {key: known.counts[key] for key in plain}), plain)
        return Guesser(names, counts, variants, affixes, compounds, bold)

    def guesses(self, tokens: Sequence[Token], table: PhraseTable, borrowing: Borrowing) -> dict[Token, Words]:
        """Known source words, or a target word that will pass through. A loan that the target knows is left alone."""
        if table not in self._known_by_table:
            self._known_by_table[table] = _Known.of(table, self.names, self.counts, self.variants)
        known, targets = self._known_by_table[table], table.target_vocabulary.index
        found = {token: own for token in tokens if (own := self._respelt(token, known, targets))}
        rest = [token for token in tokens if token not in found and _is_plain(token.written.replace("-", ""))]
        common = [token for token in rest if self._is_common_word(token) and token.word not in targets]
        guesses = self._guess_common({token.word for token in common}, known, targets, borrowing)
        found |= {token: guesses[token.word] for token in common if token.word in guesses}
        return found | {token: own for token in rest if (own := self._guess_noun(token, known))}

    @functools.cached_property
    def _known_by_table(self) -> WeakKeyDictionary[PhraseTable, _Known]:
        return WeakKeyDictionary()

    def _is_common_word(self, token: Token) -> bool:
        written = token.written
        return written == written.lower() and (self.bold or (token.among_capitals and written.islower()))

    def _respelt(self, token: Token, known: _Known, targets: Collection[str]) -> Words:
        """The known spelling of a word that the training text had, or that is surely no name."""
        if (unaided := compiled(_AIDS).sub("", token.word)) in known.words:
            return (unaided,)
        key = self.variants.key(token.word)
        if key not in known.spelling or not is_letters(key):
            return ()
        if token.word not in self.names.vocabulary.index:
            opens = token.is_first and token.written.istitle() and not token.in_name
            opens &= len(key) > SHORTEST_STEM and known.counts.get(key, 0) >= _COMMON
            if token.word in targets or not (opens or self._is_common_word(token)):
                return ()
        return (known.spelling[key],)

    def _guess_common(
        self, words: set[str], known: _Known, targets: Collection[str], borrowing: Borrowing
    ) -> dict[str, Words]:
        """Guesses for common words, tried from the surest kind to the least sure."""

        def cognates_of(wanted: set[str]) -> dict[str, str]:
            found = borrowing.cognates(filter(is_letters, wanted), targets)
            return {word: own for word, own in found.items() if own not in known.words}

        analyser = Analyser(self.affixes, known.counts)
        guesses: dict[str, Words] = {word: (own,) for word, own in cognates_of(words).items()}
        for word in words - guesses.keys():
            key = self.variants.key(word)
            if keys := analyser.relative(key, prefixes=True) or (self.compounds and analyser.parts(key)):
                guesses[word] = tuple(map(known.spelling.__getitem__, keys))
        stems = {word: self._stems(word) for word in words - guesses.keys()}
        cognates = cognates_of({stem for own in stems.values() for stem in own})
        for word, own in stems.items():
            loans = [stem for stem in own if stem in targets and stem not in known.words]
            if loans := loans or [cognates[stem] for stem in own if stem in cognates]:
                guesses[word] = (loans[0],)
            elif self.by_start and (similar := known.starting_like(self.variants.key(word))):
                guesses[word] = similar
        return guesses

    def _stems(self, word: str) -> list[str]:
        """The word without its possible affixes, in its own spelling."""
        letters, key = word.replace("-", ""), self.variants.key(word)
        return [letters[start:stop] for start, stop in self.affixes.stems(key)] if len(key) == len(letters) else []

    def _guess_noun(self, token: Token, known: _Known) -> Words:
        """A guess for a word with a capital, which must turn out to be a noun, or a compound that ends with one."""
        nouns, written = self.names.noun_words, token.written
        if not (self.bold and nouns and written.istitle() and len(written) >= _SHORTEST_NOUN) or token.in_name:
            return ()
        key, analyser = self.variants.key(token.word), Analyser(self.affixes, known.counts)
        for keys in analyser.relative(key, prefixes=False), self.compounds and analyser.parts(key):
            if keys and known.spelling[keys[-1]] in nouns:
                return tuple(map(known.spelling.__getitem__, keys))
        return ()


def _is_plain(word: str) -> bool:
    return len(word) >= SHORTEST_STEM and is_letters(word)
