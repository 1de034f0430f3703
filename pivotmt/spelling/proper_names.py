"""Names that the table would get wrong: those spelt as common words, and those that it has seen too seldom.

In "M. Blanc" a title shows the name, and in "avec Rose" the capital does. A table that has the two words together
knows better, as for "Mr President" or "le Livre blanc".
"""

import difflib
import math
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import torch
from anyascii import anyascii
from torch import Tensor

from pivotmt.phrases import PhraseTable
from pivotmt.spelling.names import Names
from pivotmt.tensors.ragged import Ragged
from pivotmt.tensors.segments import expand_ranges, segment_sum, take, take_flags, where_true
from pivotmt.text.patterns import compiled
from pivotmt.text.restoring.casing import LOWER, TITLE
from pivotmt.text.restoring.orthography import Orthography
from pivotmt.text.tokenizer import CasedText
from pivotmt.text.vocabulary import UNKNOWN, Text

_RARE_FROM, _UNCOMMON_FROM = 0.3, 0.04  # shares of the vocabulary, which has its commonest words first
_FEWEST_COMMON = 200
_COMMONEST = 600  # words, which count as seen with a capital in a model that does not say
_SURE, _OFTEN = 3, 100  # occurrences of a pair
_PAIRS_READ = 8
_ALIKE = 0.6
_LONGEST_ACRONYM = 4  # a longer word in capitals is more likely stressed


class Name(NamedTuple):
    spelling: str  # empty for a copy
    bound: int  # how many tokens before it belong with it: a title, or a first name


class _Entry(NamedTuple):
    """What the table says of a phrase."""

    options: list[list[str]]  # the first few
    seen: float  # of the first

    @property
    def is_usual(self) -> bool:
        return self.seen >= _SURE or len(self.options) >= _SURE


class _Capital(NamedTuple):
    """A known word with a capital."""

    word: str
    written: str
    is_first: bool  # after no word or comma, so its capital may mean nothing
    title: int  # how many tokens of a title stand before it
    before: str  # the token before it, as written; and the one after it
    after: str
    line_has_cases: bool  # neither all in capitals, nor a heading with a capital on most words
    alone: _Entry
    with_before: _Entry
    with_after: _Entry


@dataclass(frozen=True, eq=False)
class NameFinder:
    names: Names
    table: PhraseTable
    target: Orthography | None

    @cached_property
    def _usual(self) -> tuple[set[str], set[str]]:
        """The source's words that usually have a capital: its names, and its nouns."""
        words = self.names.vocabulary.words
        return {words[word] for word in where_true(self.names.names).tolist()}, self.names.noun_words

    @cached_property
    def _titles(self) -> Tensor:
        """[V] whether most of the words that the table has after a word, or after it and a stop, are names."""
        vocabulary, keys = self.table.source_vocabulary, self.table.sources.keys
        is_name = take(self.names.names, self.names.vocabulary.ids(vocabulary.words, keys.device))
        is_word = keys.new_tensor(list(map(str.isalpha, vocabulary.words)))

        def children(phrases: Tensor) -> tuple[Tensor, Tensor]:
            first, stop = (torch.searchsorted(keys, phrases + step << 32) for step in (0, 1))
            return expand_ranges(first, stop - first)

        singles = children(keys.new_zeros(1))[1]
        single, pair = children(singles)
        stops = where_true((take(keys, pair) & 0xFFFFFFFF) == vocabulary.index.get(".", -1))
        stop, triple = children(take(pair, stops))
        owner = take(take(keys, singles) & 0xFFFFFFFF, torch.cat([single, take(single, take(stops, stop))]))
        following = take(keys, torch.cat([pair, triple])) & 0xFFFFFFFF
        names, words = (
            segment_sum(take(flags.long(), following), owner, len(vocabulary)) for flags in (is_name, is_word)
        )
        return (names > 2) & (2 * names > words)

    @property
    def _uncommon_from(self) -> float:
        return max(_UNCOMMON_FROM * len(self.names.vocabulary), _FEWEST_COMMON)

    def _is_common(self, word: str) -> bool:
        return self.names.vocabulary.index.get(word, math.inf) <= self._uncommon_from

    def find(self, cased: CasedText, text: Text, is_known: Tensor) -> dict[int, Name]:
        """Such names among the [M] known tokens, by their places."""
        found: dict[int, Name] = {}
        for place, capital in self._capitals(cased, text, is_known).items():
            follows_name = place - 1 in found or self._is_rare_name(capital.before)
            if self._is_name(capital, follows_name):
                spelling = None if capital.title else self._spelling(capital)
                found[place] = Name(spelling or "", capital.title or int(follows_name))
        return found

    def _capitals(self, cased: CasedText, text: Text, is_known: Tensor) -> dict[int, _Capital]:
        """Those that may be names. A common word that usually has a capital is none, unless a title says so."""
        forms, sentences, size = cased.sentences.values, text.sentences, len(self.names.vocabulary)
        ids, ranks = (text.in_vocabulary(own).values for own in (self.table.source_vocabulary, self.names.vocabulary))
        has_capital = take_flags(
            (form != form.lower() and form[0].isalpha() and form[-1] != "'" for form in cased.forms), forms
        )
        continues = take_flags((form[-1].isalnum() or form[-1] in ",'" for form in cased.forms), forms).roll(1)
        is_stop = take_flags((form == "." for form in cased.forms), forms) & cased.glued
        inside = sentences.positions()
        reach = 1 + (is_stop.roll(1) & (inside > 1))  # back to the word before
        is_plain, is_usual = take_flags(map(str.istitle, cased.forms), forms), take(self.names.names, ranks)
        is_title, is_short = take(self._titles, ids), take_flags((len(form) <= 3 for form in cased.forms), forms)
        # A stop inside a sentence is an abbreviation's, as in "Dr." and "J.", unless a common word starts a new one.
        shortened = is_title.roll(2) | (
            (is_plain & is_short).roll(2) & (is_usual.roll(2) | (ranks > self._uncommon_from))
        )
        after_title = torch.where(reach > 1, shortened, is_title.roll(1)) & (inside > 0)
        is_first = ~(continues & (inside > 0)) & ~after_title
        is_rare = ranks > _RARE_FROM * size
        is_settled = is_plain & torch.where(is_first, ~has_capital.roll(-1), is_usual | take(self.names.nouns, ranks))
        places = where_true(has_capital & is_known & (after_title | is_rare | ~is_settled))
        if not len(places):
            return {}
        line = take(sentences.owners(), places)
        is_word = take_flags((len(form) > 2 and form.isalpha() for form in cased.forms), forms)
        small, capitals = (
            segment_sum((is_word & own).int(), sentences.owners(), len(text)) for own in (~has_capital, has_capital)
        )
        back = torch.minimum(take(reach, places), take(inside, places))
        ahead = (places + 1 < take(sentences.offsets, line + 1)).long()
        entries = [
            self._entries(ids, start, stop)
            for start, stop in ((places, places + 1), (places - back, places + 1), (places, places + ahead + 1))
        ]
        columns = [take(values, places) for values in (sentences.values, forms, is_first, after_title * reach)]
        columns += [
            take(forms, places - back).masked_fill_(back == 0, -1),
            take(forms, places + ahead).masked_fill_(ahead == 0, -1),
            take(2 * small >= capitals, line),
        ]
        spelt = [*cased.forms, ""]
        return {
            place: _Capital(
                text.vocabulary.words[word], spelt[form], first, titled, spelt[before], spelt[after], has_cases, *own
            )
            for place, word, form, first, titled, before, after, has_cases, *own in zip(
                places.tolist(), *map(Tensor.tolist, columns), *entries, strict=True
            )
        }

    def _entries(self, ids: Tensor, starts: Tensor, stops: Tensor) -> list[_Entry]:
        phrases = Ragged.from_lengths(take(ids, expand_ranges(starts, stops - starts)[1]), stops - starts)
        first, counts = self.table.row_ranges(phrases)
        rows = Ragged.from_lengths(expand_ranges(first, counts.clamp_(max=_PAIRS_READ))[1], counts)
        words = self.table.target_vocabulary.words
        seen = (take(self.table.counts, first.clamp(max=len(self.table) - 1)) * (counts > 0)).tolist()
        return [
            _Entry([[words[word] for word in option if word] for option in options], count)
            for options, count in zip(rows.mapped(self.table.targets).tolist(), seen, strict=True)
        ]

    def _is_name(self, capital: _Capital, follows_name: bool) -> bool:
        (names, nouns), word = self._usual, capital.word
        if capital.written.isupper() or compiled(r"\p{Ll}\p{Lu}").search(capital.written):
            return self._has_own_case(capital)
        if capital.title:
            return not _translates(capital.with_before, word, surely=word not in names and word not in nouns)
        if nouns and word not in names:
            return False
        if self._rank(word) > _RARE_FROM and (word in names or self._spelling(capital)):
            alike = _most_alike(word, capital.alone.options)
            is_right = alike and (alike in capital.alone.options[0] or self._case(alike) == LOWER)
            return not (capital.alone.seen >= _SURE or is_right)
        if word in names or self._is_translated_with_capital(capital):
            return False
        may_lead = not capital.is_first or (capital.line_has_cases and not self._is_common(word))
        if may_lead and self._is_rare_name(capital.after) and not capital.with_after.options:
            return True
        is_alone = capital.line_has_cases and not (capital.before.istitle() or capital.after.istitle())
        return not capital.is_first and (follows_name or is_alone) and not capital.with_before.options

    def _is_translated_with_capital(self, capital: _Capital) -> bool:
        """Whether the corpus has a word with a capital, as in Budget Committee, and never copies it."""
        if [capital.word] in capital.alone.options and capital.alone.seen < _OFTEN:
            return False
        rank = self.names.vocabulary.index.get(capital.word, UNKNOWN)
        return rank < _COMMONEST if self.names.titled is None else self._titled[rank]

    @cached_property
    def _titled(self) -> list[bool]:
        return [] if self.names.titled is None else self.names.titled.tolist()

    def _has_own_case(self, capital: _Capital) -> bool:
        """Whether the table would take a letter, an acronym or a unit such as mW for a word in lower case."""
        written, neighbours = capital.written, (capital.before, capital.after)
        if written.isupper() and (
            len(written) > _LONGEST_ACRONYM or any(len(each) > 1 and each.isupper() for each in neighbours)
        ):
            return False
        if not capital.line_has_cases or (capital.is_first and (len(written) == 1 or capital.with_after.is_usual)):
            return False
        best = capital.alone.options[0]
        if capital.word in best:  # only its case is at stake
            return self._case(capital.word) in (LOWER, TITLE)
        if not written.isupper() or not self._is_common(capital.word) or self._case(best[-1]) != LOWER:
            return False  # the corpus has it as this very acronym
        return capital.is_first or not _translates(capital.with_before, capital.word, surely=True)

    def _spelling(self, capital: _Capital) -> str | None:
        """The name among a rare word's translations that is most like it."""
        if self._rank(capital.word) <= _RARE_FROM or not capital.written.istitle():
            return None
        names = [[word for word in option if self._case(word) != LOWER] for option in capital.alone.options]
        return _most_alike(capital.word, names)

    def _is_rare_name(self, written: str) -> bool:
        word = written.lower()
        is_new = word not in self.names.vocabulary.index and not self._usual[1]
        return (
            written.istitle()
            and len(word) > 1
            and written[0].isalpha()
            and (is_new or (word in self._usual[0] and not self._is_common(word)))
        )

    def _rank(self, word: str) -> float:
        return self.names.vocabulary.index.get(word, len(self.names.vocabulary)) / len(self.names.vocabulary)

    def _case(self, word: str) -> int:
        """A target word's usual case."""
        return self._target_cases[self.target.vocabulary.index.get(word, UNKNOWN)] if self.target else LOWER

    @cached_property
    def _target_cases(self) -> list[int]:
        assert self.target
        return (
            self.target.casing.usual if self.target.casing.capitalizes else torch.ones_like(self.target.casing.usual)
        ).tolist()


def _translates(entry: _Entry, word: str, surely: bool) -> bool:
    """Whether the table has a phrase, and does not just copy this word of it."""
    return bool(entry.options) and word not in entry.options[0] and (entry.is_usual or not surely)


def _most_alike(word: str, options: list[list[str]]) -> str | None:
    others = dict.fromkeys(other for option in options for other in option)
    if word in others:
        return word
    likeness = {other: difflib.SequenceMatcher(None, anyascii(word), anyascii(other)).ratio() for other in others}
    return max((other for other in others if likeness[other] >= _ALIKE), key=likeness.__getitem__, default=None)
