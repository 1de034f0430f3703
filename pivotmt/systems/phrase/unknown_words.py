"""Source words that the table lacks. Before decoding, each becomes known words, or the form in which it is copied."""

import dataclasses
import functools
from collections.abc import Collection
from dataclasses import dataclass
from typing import Literal

import torch
from torch import Tensor

from pivotmt.phrases import PhraseTable
from pivotmt.spelling.borrowing import Borrowing
from pivotmt.spelling.guesser import Guesser, Words
from pivotmt.spelling.meanings import table_translations
from pivotmt.spelling.names import Capitals, Names, Token
from pivotmt.spelling.proper_names import Name
from pivotmt.spelling.twins import Twins
from pivotmt.spelling.variants import Variants
from pivotmt.storage import stored
from pivotmt.tensors.segments import where_true
from pivotmt.text.patterns import compiled
from pivotmt.text.tokenizer import CasedText
from pivotmt.text.vocabulary import Text

Guessing = Literal["auto", "copy", "cautious", "eager", "bold"]

_MANY_UNKNOWN = 0.015  # of new text's tokens; with fewer, guesses slow decoding more than they gain
_SYMBOL = r"\p{Greek}"  # a lone π or Ω is one in any language


@stored("unknown-words")
@dataclass(frozen=True, eq=False)
class UnknownWords:
    """What finds stand-ins for unknown words, for any table of the source language, such as a joined one."""

    names: Names
    borrowing: Borrowing
    guesser: Guesser | None

    @staticmethod
    def learn(
        capitals: Capitals, text: Text, table: PhraseTable, variants: Variants | None, guessing: Guessing
    ) -> "UnknownWords":
        """Learn from source text and a table that translates it. There are `variants` if it is of several resources."""
        counts = torch.bincount(text.sentences.values, minlength=len(text.vocabulary)).int()
        if guessing == "auto":  # by Good and Turing, new words are as likely as those seen once
            guessing = "cautious" if variants or (counts == 1).sum() > _MANY_UNKNOWN * counts.sum() else "copy"
        translations = functools.cache(lambda: table_translations(table, capitals.vocabulary))
        names, guesser = Names.learn(capitals, translations), None
        if guessing != "copy":
            guesser = Guesser.learn(names, counts, table, translations, variants or Variants({}), guessing == "bold")
            guesser = dataclasses.replace(guesser, by_start=guessing == "eager")
        return UnknownWords(names, Borrowing.learn(table, names.vocabulary, translations, bool(guesser)), guesser)

    def into(self, table: PhraseTable) -> "UnknownWords":
        """A copy for a table with another target language."""
        words = self.names.vocabulary
        borrowing = Borrowing.learn(table, words, lambda: table_translations(table, words), cognates=bool(self.guesser))
        return dataclasses.replace(self, borrowing=borrowing)

    def stand_ins(self, cased: CasedText, text: Text, table: PhraseTable, unknown: Tensor) -> dict[int, Words]:
        """The words in the places of some tokens, given [M] which of them the table lacks."""
        places = where_true(unknown | self.names.initials(cased, text))
        if not len(places):
            return {}
        tokens = self.names.tokens(cased, text, places)
        distinct = list(dict.fromkeys(tokens))
        words = [token for token in distinct if not (token.in_code or token.is_initial)]
        found = self._known_twins(words, table)
        if self.guesser:
            found |= self.guesser.guesses([token for token in words if token not in found], table, self.borrowing)
        found |= self._copies([token for token in distinct if token not in found], table.target_vocabulary.index)
        return {place: found[token] for place, token in zip(places.tolist(), tokens, strict=True) if token in found}

    def spelt_names(self, cased: CasedText, text: Text, found: dict[int, Name], table: PhraseTable) -> dict[int, Name]:
        """The names, each with what to write for it: the corpus's spelling, or else a copy in the target's script."""
        places = text.sentences.offsets.new_tensor(list(found))
        tokens = [token._replace(is_first=False) for token in self.names.tokens(cased, text, places)]
        copies = self._copies(tokens, table.target_vocabulary.index)
        return {
            place: Name(own.title() if own not in ("", token.word) else copies.get(token, (token.written,))[0], bound)
            for (place, (own, bound)), token in zip(found.items(), tokens, strict=True)
        }

    @functools.cached_property
    def _twins(self) -> Twins:
        return Twins(self.names.vocabulary.words)

    def _known_twins(self, tokens: list[Token], table: PhraseTable) -> dict[Token, Words]:
        """The table's spelling of the words that it lacks only for the way in which they are typed."""
        known = table.source_vocabulary.index
        new = [token for token in tokens if token.word not in known]
        pairs = list(self._twins.of(new)) if new else []
        return {token: (word,) for token, word in reversed(pairs) if word in known}

    def _copies(self, tokens: list[Token], targets: Collection[str]) -> dict[Token, Words]:
        """The words that must change their script, or that only a capital tells from common words."""
        named = [token for token in tokens if token.word != token.written and not (token.is_first or token.in_code)]
        kept = [token for token in named if token.word in targets and not self.names.noun_words]
        kept += [token for token in tokens if token.is_initial]
        copies: dict[Token, Words] = {token: (token.written,) for token in kept}
        foreign = {token: parts for token in tokens if (parts := self._foreign_parts(token))}
        spelt = self.borrowing.transliterations(set().union(*foreign.values()), targets)
        for token, own in foreign.items():
            pairs = zip(token.word.split("-"), token.written.split("-"), strict=True)
            copies[token] = ("-".join(_cased_like(spelt[new], old) if new in own else old for new, old in pairs),)
        return copies

    def _foreign_parts(self, token: Token) -> set[str]:
        """The parts to transliterate. Anyone can read Latin letters, so of those only plain names change."""
        parts = set(token.word.split("-"))
        foreign = set(filter(self.borrowing.is_foreign, parts))
        if self.borrowing.is_latin:
            is_name = token.written.istitle() and not (token.is_first or token.in_code)
            return foreign if is_name and foreign == parts else set()
        if token.in_code and not token.written.istitle():
            return set()
        return {part for part in foreign if token.is_initial or not compiled(_SYMBOL).fullmatch(part)}


def _cased_like(word: str, model: str) -> str:
    if model == model.lower():
        return word
    return word.upper() if len(model) > 1 and model.isupper() else word.capitalize()
