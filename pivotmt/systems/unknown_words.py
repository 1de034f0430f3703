"""The back-off for source words that the table lacks: before decoding, each is replaced by its likeliest stand-in."""

import dataclasses
import functools
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from weakref import WeakKeyDictionary

import torch
from torch import Tensor

from pivotmt.phrases import PhraseTable
from pivotmt.spelling.affixes import SHORTEST_STEM, Affixes
from pivotmt.spelling.borrowing import Borrowing
from pivotmt.spelling.compounds import Analyser, splits_are_sound
from pivotmt.spelling.meanings import MEANING_LETTERS, first_rows, table_translations
from pivotmt.spelling.names import Capitals, Context, Names
from pivotmt.spelling.variants import Variants
from pivotmt.storage import stored
from pivotmt.tensors.ragged import Ragged
from pivotmt.tensors.segments import take, where_true
from pivotmt.text.patterns import is_letters
from pivotmt.text.tokenizer import CasedText
from pivotmt.text.vocabulary import Text, Vocabulary

_WORDS_TO_LEARN_FROM = 12_000
_SHORTEST_NOUN = 9  # letters; a shorter word with a capital is too often a name
_COMMON = 5  # occurrences of a word, for a capital at a sentence's start not to make its other spellings names

Words = tuple[str, ...]


@dataclass(frozen=True, eq=False)
class _Known:
    """The words that one table can translate."""

    words: set[str]
    by_key: dict[str, str]  # the commonest spelling of each
    analyser: Analyser  # over keys, and without names
    targets: Collection[str]


@stored("word-guesser")
@dataclass(frozen=True, eq=False)
class WordGuesser:
    """What the source language's words look like. It serves any table, such as one joined from the pair's own."""

    names: Names
    counts: Tensor  # [V] int32; 0 for a spelling that was merged with another
    variants: Variants
    affixes: Affixes
    compounds: bool  # whether splitting known words gave their translations
    borrowing: Borrowing
    bold: bool  # whether to guess where the case does not rule out a name

    @staticmethod
    def learn(capitals: Capitals, text: Text, table: PhraseTable, variants: Variants, bold: bool) -> "WordGuesser":
        """From source text, its capitals, and a table that translates it."""
        words, translations = text.vocabulary.words, table_translations(table, text.vocabulary)
        counts = torch.bincount(text.sentences.values, minlength=len(words)).int()
        names = Names.learn(capitals, [word in translations.get(word, ()) for word in words])
        usable = _counts_by_key(words, (counts * ~names.names).tolist(), translations, variants)
        known = {key: translations[word] for key, (word, _) in usable.items() if _is_plain(key)}
        affixes = Affixes.learn({key: known[key][0][:MEANING_LETTERS] for key in list(known)[:_WORDS_TO_LEARN_FROM]})
        compounds = splits_are_sound(Analyser(affixes, {key: usable[key][1] for key in known}), known)
        return WordGuesser(names, counts, variants, affixes, compounds, _borrowing(translations, table), bold)

    def into(self, table: PhraseTable) -> "WordGuesser":
        """For a table with another target language."""
        return dataclasses.replace(self, borrowing=_borrowing(table_translations(table, self.names.vocabulary), table))

    def rewrite(self, cased: CasedText, text: Text, table: PhraseTable) -> Text:
        """The text with known words, or target words that will pass through, in place of unknown ones."""
        places = where_true(take(first_rows(table, text.vocabulary) < 0, text.sentences.values))
        if not len(places):
            return text
        known = self._known(table)
        written = [cased.forms[form] for form in take(cased.sentences.values, places).tolist()]
        words = [text.vocabulary.words[word] for word in take(text.sentences.values, places).tolist()]
        tokens = list(zip(words, written, self.names.contexts(cased, text, places), strict=True))
        distinct = [token for token in dict.fromkeys(tokens) if not token[2].in_code]

        found = {token: guess for token in distinct if (guess := self._respelt(*token, known))}
        open_to_guesses = [token for token in distinct if token not in found and self._may_guess(*token[1:])]
        guesses = self._guesses({word for word, form, _ in open_to_guesses if form == word}, known)
        for token in open_to_guesses:
            word, form, _ = token
            if guess := guesses.get(word) if form == word else self._noun(word, known):
                found[token] = guess
        found |= self._copies([token for token in distinct if token not in found], known)
        changes = {place: found[token] for place, token in zip(places.tolist(), tokens, strict=True) if token in found}
        return _replaced(text, changes) if changes else text

    def _respelt(self, word: str, written: str, context: Context, known: _Known) -> Words:
        """The known spelling of a word that the training text had, or that is surely no name."""
        key = self.variants.key(word)
        if key not in known.by_key or not is_letters(key):
            return ()
        if word not in self.names.vocabulary.index:
            opens = context.is_first and written.istitle() and not context.in_name
            is_common = len(key) > SHORTEST_STEM and known.analyser.counts.get(key, 0) >= _COMMON
            if word in known.targets or not (self._is_lower(written, context) or (opens and is_common)):
                return ()
        return (known.by_key[key],)

    def _is_lower(self, written: str, context: Context) -> bool:
        return written == written.lower() and (self.bold or (context.has_capitals and written.islower()))

    def _may_guess(self, written: str, context: Context) -> bool:
        if not _is_plain(written.replace("-", "")):
            return False
        is_noun = self.bold and written.istitle() and len(written) >= _SHORTEST_NOUN and not context.in_name
        return is_noun or self._is_lower(written, context)

    def _guesses(self, words: Collection[str], known: _Known) -> dict[str, Words]:
        """For words in lower case, from the surest kind of guess to the least sure. A loan is left to be copied."""
        words = sorted(word for word in words if word not in known.targets)
        analyser, guesses = known.analyser, {}
        cognates = self.borrowing.cognates((word for word in words if is_letters(word)), known.targets)
        stems = {}
        for word in words:
            key = self.variants.key(word)
            if word in cognates and cognates[word] not in known.words:
                guesses[word] = (cognates[word],)
            elif keys := analyser.relative(key, prefixes=True) or (self.compounds and analyser.parts(key)):
                guesses[word] = tuple(map(known.by_key.__getitem__, keys))
            else:
                stems[word] = self._stems(word)
        cognates = self.borrowing.cognates((stem for own in stems.values() for stem in own), known.targets)
        for word, own in stems.items():
            loans = [*(stem for stem in own if stem in known.targets), *(cognates.get(stem) for stem in own)]
            if loan := next((loan for loan in loans if loan and loan not in known.words), None):
                guesses[word] = (loan,)
        return guesses

    def _stems(self, word: str) -> list[str]:
        """The word without affixes that may be dropped, in its own spelling."""
        letters, key = word.replace("-", ""), self.variants.key(word)
        return [letters[start:stop] for start, stop in self.affixes.stems(key)] if len(key) == len(letters) else []

    def _noun(self, word: str, known: _Known) -> Words:
        """A word with a capital must turn out to be a noun, or a compound that ends with one."""
        key, analyser = self.variants.key(word), known.analyser
        for keys in (
            (analyser.relative(key, prefixes=False), self.compounds and analyser.parts(key)) if self._nouns else ()
        ):
            if keys and known.by_key[keys[-1]] in self._nouns:
                return tuple(map(known.by_key.__getitem__, keys))
        return ()

    def _copies(self, tokens: list[tuple[str, str, Context]], known: _Known) -> dict[tuple[str, str, Context], Words]:
        """The words that pass through, where they must change their script or could lose their capitals."""
        foreign = [token for token in tokens if self.borrowing.is_foreign(token[0]) and self._may_transliterate(*token)]
        parts = {part for word, _, _ in foreign for part in word.split("-")}
        spelt, copies = self.borrowing.transliterations(sorted(parts), known.targets), {}
        for token in tokens:
            word, written, context = token
            if word != written and word in known.targets and not (context.is_first or self._nouns):
                copies[token] = (written,)
        for token in foreign:
            pairs = zip(token[0].split("-"), token[1].split("-"), strict=True)
            copies[token] = ("-".join(_cased_like(spelt[part], written) for part, written in pairs),)
        return copies

    def _may_transliterate(self, word: str, written: str, context: Context) -> bool:
        """Latin letters can be read anywhere, so only plain names in them change: no acronyms, brands or terms."""
        is_name = written.istitle() and not context.is_first
        return all(map(is_letters, word.split("-"))) and (is_name or not self.borrowing.is_latin)

    def _known(self, table: PhraseTable) -> _Known:
        if table not in self._by_table:
            vocabulary, listed = self.names.vocabulary, first_rows(table, self.names.vocabulary) >= 0
            words = {vocabulary.words[word] for word in where_true(listed).tolist()}
            spellings = _counts_by_key(vocabulary.words, self.counts.tolist(), words, self.variants)
            names = {vocabulary.words[word] for word in where_true(self.names.names).tolist()}
            counts = {key: count for key, (word, count) in spellings.items() if word not in names}
            by_key = {key: word for key, (word, _) in spellings.items()}
            self._by_table[table] = _Known(words, by_key, Analyser(self.affixes, counts), table.target_vocabulary.index)
        return self._by_table[table]

    @functools.cached_property
    def _by_table(self) -> WeakKeyDictionary[PhraseTable, _Known]:
        return WeakKeyDictionary()

    @functools.cached_property
    def _nouns(self) -> set[str]:
        return {self.names.vocabulary.words[word] for word in where_true(self.names.nouns).tolist()}


def _counts_by_key(
    words: list[str], counts: list[int], among: Collection[str], variants: Variants
) -> dict[str, tuple[str, int]]:
    """The commonest spelling of each key, with its count. `words` are in falling order of count."""
    found: dict[str, tuple[str, int]] = {}
    for word, count in zip(words, counts, strict=True):
        if count and word in among:
            found.setdefault(variants.key(word), (word, count))
    return found


def _borrowing(translations: Mapping[str, list[str]], table: PhraseTable) -> Borrowing:
    rarest = {word: own[0] for word, own in translations.items()}
    return Borrowing.learn(rarest, table.target_vocabulary.words, table.device)


def _is_plain(word: str) -> bool:
    return len(word) >= SHORTEST_STEM and is_letters(word)


def _cased_like(word: str, model: str) -> str:
    return word if model == model.lower() else word.upper() if len(model) > 1 and model.isupper() else word.capitalize()


def _replaced(text: Text, guesses: dict[int, Words]) -> Text:
    """The text with some tokens, given by their places, replaced by one word or several."""
    vocabulary = Vocabulary.of([*text.vocabulary.words, *(word for words in guesses.values() for word in words)])
    new = Ragged.from_lists([[vocabulary.index[word] for word in words] for words in guesses.values()], text.device)
    tokens = text.sentences.values
    rows = torch.arange(len(tokens), device=text.device)
    rows.index_copy_(0, rows.new_tensor(list(guesses)), torch.arange(len(new), device=text.device) + len(tokens))
    spellings = Ragged.concatenate([Ragged.from_lengths(tokens, torch.ones_like(tokens)), new])
    return Text(vocabulary, spellings.select(rows).join(text.sentences.offsets))
