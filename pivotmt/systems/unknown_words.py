"""The back-off for source words that the table lacks: before decoding, they are replaced by words that it has."""

import functools
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple
from weakref import WeakKeyDictionary

import torch
from torch import Tensor

from pivotmt.phrases import PhraseTable
from pivotmt.spelling.affixes import SHORTEST_STEM, Affixes
from pivotmt.spelling.compounds import SHORTEST_PART, Analyser
from pivotmt.storage import stored
from pivotmt.tensors.ragged import Ragged
from pivotmt.tensors.segments import segment_sum, take, where_true
from pivotmt.text.patterns import INNER_HYPHEN, Kind, compiled, kind_of
from pivotmt.text.tokenizer import CasedText
from pivotmt.text.vocabulary import UNKNOWN, Text, Vocabulary

_WORDS_TO_LEARN_FROM, _COMPOUNDS_TO_TRY = 12_000, 400
_MEANING_LETTERS = 4  # translations that begin alike count as the same
_NOUN_CAPITALS = 0.18  # a larger share of capitalised words inside sentences is not due to names alone
_LEAST_SOUND_SPLITS = 0.25
_SHORTEST_NOUN = 9  # letters; a shorter word with a capital is too often a name
_LETTERS = r"[\p{L}\p{M}]++"


class _Context(NamedTuple):
    has_capitals: bool  # the line has some, so the lack of one means something
    in_name: bool  # after a title, or beside a name or another unknown word with a capital
    in_code: bool


@stored("word-guesser")
@dataclass(frozen=True, eq=False)
class WordGuesser:
    """What the source language's words look like. It serves any table, such as one joined from the pair's own."""

    vocabulary: Vocabulary
    counts: Tensor  # [V] int32
    nouns: Tensor  # [V] bool: usually capitalised and yet translated, in a language that capitalises its nouns
    names: Tensor  # [V] bool: usually capitalised, and not such a noun
    before_names: Tensor  # [V] bool: a capitalised word after this one tends to be a name, as after "Herr"
    affixes: Affixes
    compounds: bool  # whether splitting known words gave their translations
    bold: bool  # whether to guess where the case does not rule out a name

    @staticmethod
    def learn(cased: CasedText, text: Text, table: PhraseTable, bold: bool) -> "WordGuesser":
        """From source text in its two forms, and a table that translates it."""
        words, tokens, size = text.vocabulary.words, text.sentences.values, len(text.vocabulary)
        counts = torch.bincount(tokens, minlength=size).int()
        translations = _translations(table, text.vocabulary)
        capital = take(_flags([form.istitle() for form in cased.forms], text), cased.sentences.values)
        is_word = take(_flags(list(map(str.isalpha, words)), text), tokens)
        inner = is_word & is_word.roll(1) & (text.sentences.positions() > 0)
        capital &= inner
        capitalised = _mostly(capital, inner, tokens, size)
        copied = _flags([word in own for word, own in zip(words, translations, strict=True)], text)
        nouns = capitalised & ~copied & (capital.sum() > _NOUN_CAPITALS * inner.sum())
        names = capitalised & ~nouns
        before_names = _mostly(capital & take(names, tokens), capital, tokens.roll(1), size)

        usable = where_true(~names & (counts > 0)).tolist()
        known = {words[word]: translations[word] for word in usable if translations[word] and _is_plain(words[word])}
        common = list(known)[:_WORDS_TO_LEARN_FROM]
        affixes = Affixes.learn({word: known[word][0][:_MEANING_LETTERS] for word in common})
        count = {word: count for word, count in zip(words, counts.tolist(), strict=True) if word in known}
        compounds = _splits_are_sound(Analyser(affixes, count), known)
        return WordGuesser(text.vocabulary, counts, nouns, names, before_names, affixes, compounds, bold)

    def rewrite(self, cased: CasedText, text: Text, table: PhraseTable) -> Text:
        """The text with a guess in place of each unknown word that has one and does not look like a name."""
        unknown = _first_rows(table, text.vocabulary) < 0
        places = where_true(take(unknown, text.sentences.values))
        if not len(places):
            return text
        written = [cased.forms[form] for form in take(cased.sentences.values, places).tolist()]
        words = [text.vocabulary.words[word] for word in take(text.sentences.values, places).tolist()]
        guess = functools.cache(lambda word, capitalised: self._guess(word, capitalised, table))
        guesses = {
            place: found
            for place, word, form, context in zip(
                places.tolist(), words, written, self._contexts(cased, text, places), strict=True
            )
            if self._may_guess(form, context) and (found := guess(word, form != form.lower()))
        }
        return _replaced(text, guesses) if guesses else text

    def _contexts(self, cased: CasedText, text: Text, places: Tensor) -> Iterator[_Context]:
        sentences, forms = text.sentences, cased.sentences.values
        line = torch.searchsorted(sentences.offsets, places, right=True) - 1
        left = torch.maximum(places - 1, take(sentences.offsets, line))  # at a line's edge, the token itself
        right = torch.minimum(places + 1, take(sentences.offsets, line + 1) - 1)
        capitals = take(_flags([form != form.lower() for form in cased.forms], text), forms)
        has_capitals = take(segment_sum(capitals.int(), sentences.owners(), len(text)), line) > 0
        ids = text.in_vocabulary(self.vocabulary).values
        namelike = capitals & (take(self.names, ids) | (ids == UNKNOWN))
        in_name = take(namelike | take(self.before_names, ids), left) & (left < places)
        in_name |= take(namelike, right) & (right > places)
        binds = functools.cache(lambda form: form >= 0 and _binds(cased.forms[form]))
        touching = [
            take(forms, near).masked_fill_(~take(cased.glued, gap), -1)
            for near, gap in ((left, places), (right, right))
        ]
        for *flags, before, after in zip(
            *(column.tolist() for column in (has_capitals, in_name, *touching)), strict=True
        ):
            is_call = after >= 0 and cased.forms[after] == "("
            yield _Context(flags[0], flags[1], binds(before) or binds(after) or is_call)

    def _may_guess(self, written: str, context: _Context) -> bool:
        if context.in_code or not _is_plain(written):
            return False
        if written == written.lower():
            return self.bold or (context.has_capitals and written.islower())
        return self.bold and written.istitle() and len(written) >= _SHORTEST_NOUN and not context.in_name

    def _guess(self, word: str, capitalised: bool, table: PhraseTable) -> tuple[str, ...]:
        """A word with a capital must turn out to be a noun, or a compound that ends with one."""
        if capitalised and not self._noun_words:
            return ()
        analyser = self._analyser(table)
        relative = analyser.relative(word, prefixes=not capitalised)
        if relative and (not capitalised or relative in self._noun_words):
            return (relative,)
        parts = analyser.parts(word) if self.compounds else ()
        return parts if parts and (not capitalised or parts[-1] in self._noun_words) else ()

    def _analyser(self, table: PhraseTable) -> Analyser:
        """It uses the words that the table can translate, other than names."""
        if table not in self._analysers:
            counts = (self.counts * ((_first_rows(table, self.vocabulary) >= 0) & ~self.names)).tolist()
            self._analysers[table] = Analyser(self.affixes, dict(zip(self.vocabulary.words, counts, strict=True)))
        return self._analysers[table]

    @functools.cached_property
    def _analysers(self) -> WeakKeyDictionary[PhraseTable, Analyser]:
        return WeakKeyDictionary()

    @functools.cached_property
    def _noun_words(self) -> set[str]:
        return {self.vocabulary.words[word] for word in where_true(self.nouns).tolist()}


def _flags(values: list[bool], text: Text) -> Tensor:
    return torch.tensor(values, dtype=torch.bool, device=text.device)


def _mostly(holds: Tensor, among: Tensor, words: Tensor, size: int) -> Tensor:
    """[size] whether something holds for most of each word's tokens, of those that count."""
    return 2 * segment_sum(holds.int(), words, size) > segment_sum(among.int(), words, size)


def _is_plain(word: str) -> bool:
    return len(word) >= SHORTEST_STEM and (word.isalpha() or bool(compiled(_LETTERS).fullmatch(word)))


def _binds(token: str) -> bool:
    """Whether a word that touches this token is a part of a path, a handle or a piece of code."""
    return token in set("#$`[]") or (
        token != INNER_HYPHEN and kind_of(token) in (Kind.JOINING, Kind.SYMBOL, Kind.VERBATIM)
    )


def _first_rows(table: PhraseTable, vocabulary: Vocabulary) -> Tensor:
    """[V] the row of each word's best pair, or -1."""
    ids = table.source_vocabulary.ids(vocabulary.words, table.device)
    found = table.sources.find_spans(Ragged.from_lengths(ids, torch.ones_like(ids)))[:, 0]
    first = take(table.offsets, found)
    return first.masked_fill_(take(table.offsets, found + 1) == first, -1)


def _translations(table: PhraseTable, vocabulary: Vocabulary) -> list[list[str]]:
    """The words of each word's best translation, the rarest first: ids rise as counts fall."""
    rows = _first_rows(table, vocabulary)
    known = where_true(rows >= 0)
    targets = table.targets.new_zeros(len(rows), table.targets.shape[1])
    targets.index_copy_(0, known, take(table.targets, take(rows, known)).sort(descending=True).values)
    return Text(table.target_vocabulary, Ragged.from_lengths(targets[targets != 0], (targets != 0).sum(1))).tokens()


def _splits_are_sound(analyser: Analyser, translations: dict[str, list[str]]) -> bool:
    """Whether the rarest long words, when split, tend to share a translation with one of their parts."""

    def meanings(word: str) -> set[str]:
        return {own[:_MEANING_LETTERS] for own in translations[word] if len(own) >= _MEANING_LETTERS}

    tried = [word for word in translations if len(word) >= 2 * SHORTEST_PART][-_COMPOUNDS_TO_TRY:]
    splits = {word: parts for word in tried if (parts := analyser.parts(word))}
    sound = sum(any(meanings(word) & meanings(part) for part in parts) for word, parts in splits.items())
    return sound > _LEAST_SOUND_SPLITS * len(splits)


def _replaced(text: Text, guesses: dict[int, tuple[str, ...]]) -> Text:
    """The text with some tokens, given by their places, replaced by one word or several."""
    vocabulary = Vocabulary.of([*text.vocabulary.words, *(word for words in guesses.values() for word in words)])
    new = Ragged.from_lists([[vocabulary.index[word] for word in words] for words in guesses.values()], text.device)
    tokens = text.sentences.values
    rows = torch.arange(len(tokens), device=text.device)
    rows.index_copy_(0, rows.new_tensor(list(guesses)), torch.arange(len(new), device=text.device) + len(tokens))
    spellings = Ragged.concatenate([Ragged.from_lengths(tokens, torch.ones_like(tokens)), new])
    return Text(vocabulary, spellings.select(rows).join(text.sentences.offsets))
