"""Names that the table would get wrong: those spelt as common words, and those that it has seen too seldom.

In "M. Blanc" a title shows the name, and in "avec Rose" the capital does. A table that has the two words together
knows better, as for "Mr President" or "le Livre blanc".
"""

import difflib
import math
from collections.abc import Callable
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
from pivotmt.text.patterns import compiled, lower
from pivotmt.text.restoring.casing import LOWER, TITLE
from pivotmt.text.restoring.orthography import Orthography
from pivotmt.text.tokenizer import CasedText
from pivotmt.text.vocabulary import UNKNOWN, Text

_RARE_FROM, _UNCOMMON_FROM = 0.3, 0.04  # shares of the vocabulary, which has its commonest words first
_FEWEST_COMMON = 200
_COMMONEST = 600  # words, which count as seen with a capital in a model that does not say
_SURE, _WELL_KNOWN, _OFTEN = 3, 20, 100  # occurrences of a pair
_PAIRS_READ = 8
_ALIKE = 0.6
_LONGEST_PARTICLE = 3  # letters: Le, Van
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

    @property
    def is_addressed(self) -> bool:
        """Whether its title has a capital, as "Mr" has. One without may also be a verb such as "said"."""
        return bool(self.title) and self.before[:1].isupper()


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
        ranks = self.names.vocabulary.ids(vocabulary.words, keys.device)
        is_name = take(self.names.names, ranks)
        # A joined table also has other legs' words, whose capitals were not counted.
        is_word = ranks.new_tensor(list(map(str.isalpha, vocabulary.words)), dtype=torch.int64) * (ranks != UNKNOWN)

        def children(phrases: Tensor) -> tuple[Tensor, Tensor]:
            first, stop = (self.table.sources.first_children(phrases + step) for step in (0, 1))
            return expand_ranges(first, stop - first)

        singles = children(is_word.new_zeros(1))[1]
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
        titled = -2  # the place of the last name that a title shows
        for place, capital in self._capitals(cased, text, is_known).items():
            follows_name = place - 1 in found or self._is_rare_name(capital.before)
            if place - 1 == titled and self._is_usually_small(capital) and not capital.with_before.is_usual:
                found[place], titled = Name("", 1), place  # as in M. Le Blanc
            elif self._is_name(capital, follows_name):
                spelling = None if capital.is_addressed else self._spelling(capital)
                found[place] = Name(spelling or "", capital.title or int(follows_name))
                titled = place if capital.title else titled
        return found

    def _capitals(self, cased: CasedText, text: Text, is_known: Tensor) -> dict[int, _Capital]:
        """Those that may be names. A common word that usually has a capital is none, unless a title says so."""
        ids, ranks = (text.in_vocabulary(own).values for own in (self.table.source_vocabulary, self.names.vocabulary))
        has_capital, inside = _flags(cased, _has_capital), text.sentences.positions()
        reach, after_title = self._after_titles(cased, ids, ranks, inside)
        continues = _flags(cased, lambda form: form[-1].isalnum() or form[-1] in ",'").roll(1) & (inside > 0)
        is_first = ~continues & ~after_title
        is_usual = take(self.names.names, ranks) | take(self.names.nouns, ranks)
        is_settled = _flags(cased, str.istitle) & torch.where(is_first, ~has_capital.roll(-1), is_usual)
        is_rare = ranks > _RARE_FROM * len(self.names.vocabulary)
        places = where_true(has_capital & is_known & (after_title | is_rare | ~is_settled))
        if not len(places):
            return {}
        line = take(text.sentences.owners(), places)
        before = places - torch.minimum(take(reach, places), take(inside, places))  # at an edge, the place itself
        after = torch.minimum(places + 1, take(text.sentences.offsets, line + 1) - 1)
        words = map(text.vocabulary.words.__getitem__, take(text.sentences.values, places).tolist())
        entries = self._entries(ids, torch.cat([places, before, places]), torch.cat([places, places, after]) + 1)
        columns = (
            words,
            map(cased.forms.__getitem__, take(cased.sentences.values, places).tolist()),
            take(is_first, places).tolist(),
            take(after_title * reach, places).tolist(),
            _written(cased, before, unless=before == places),
            _written(cased, after, unless=after == places),
            take(_lines_with_cases(cased, has_capital), line).tolist(),
            *(entries[start : start + len(places)] for start in range(0, len(entries), len(places))),
        )
        return dict(zip(places.tolist(), map(_Capital, *columns), strict=True))

    def _after_titles(self, cased: CasedText, ids: Tensor, ranks: Tensor, inside: Tensor) -> tuple[Tensor, Tensor]:
        """[M] how far back the word before each token is, and [M] whether that word is a title or an initial."""
        follows_stop = (_flags(cased, ".".__eq__) & cased.glued).roll(1) & (inside > 1)
        is_title, is_short = take(self._titles, ids), _flags(cased, lambda form: len(form) <= 3 and form.istitle())
        # A stop inside a sentence is an abbreviation's, as in "Dr." and "J.", unless a common word starts a new one.
        is_plausible = take(self.names.names, ranks).roll(2) | (ranks > self._uncommon_from)
        is_plausible |= is_title.roll(3) & (inside > 2)  # Herr Dr. Weiß
        shortened = is_title.roll(2) | (is_short.roll(2) & is_plausible)
        return 1 + follows_stop, torch.where(follows_stop, shortened, is_title.roll(1)) & (inside > 0)

    def _entries(self, ids: Tensor, starts: Tensor, stops: Tensor) -> list[_Entry]:
        phrases = Ragged.from_lengths(take(ids, expand_ranges(starts, stops - starts)[1]), stops - starts)
        first, counts = self.table.row_ranges(phrases)
        distinct, inverse = torch.unique((first << 32 | counts) * (counts > 0), return_inverse=True)
        first, counts = distinct >> 32, distinct & 0xFFFFFFFF
        rows = Ragged.from_lengths(expand_ranges(first, counts.clamp_(max=_PAIRS_READ))[1], counts)
        words = self.table.target_vocabulary.words
        seen = (take(self.table.counts, first.clamp(max=len(self.table) - 1)) * (counts > 0)).tolist()
        entries = [
            _Entry([[words[word] for word in option if word] for option in options], count)
            for options, count in zip(rows.mapped(self.table.targets).tolist(), seen, strict=True)
        ]
        return list(map(entries.__getitem__, inverse.tolist()))

    def _is_name(self, capital: _Capital, follows_name: bool) -> bool:
        (names, nouns), word = self._usual, capital.word
        is_mixed = not capital.is_addressed and compiled(r"\p{Ll}\p{Lu}").search(capital.written)
        if capital.written.isupper() or is_mixed:
            return self._has_own_case(capital)
        if capital.title:
            return self._is_titled_name(capital)
        if nouns and word not in names:  # any noun has a capital, but no other word does
            before = lower(capital.before)
            is_surname = capital.before.istitle() and not (before in nouns or self._is_common(before))
            is_odd = self._is_usually_small(capital) and not self._is_translated_with_capital(capital)
            return is_surname and is_odd and not capital.with_before.options
        if self._rank(word) > _RARE_FROM and (word in names or self._spelling(capital)):
            return not self._is_well_learned(capital)
        if word in names or self._is_translated_with_capital(capital):
            return False
        may_lead = not capital.is_first or (capital.line_has_cases and not self._is_common(word))
        if may_lead and self._is_rare_name(capital.after) and not capital.with_after.options:
            return True
        is_alone = capital.line_has_cases and not (capital.before.istitle() or capital.after.istitle())
        return not capital.is_first and (follows_name or is_alone) and not capital.with_before.options

    def _is_titled_name(self, capital: _Capital) -> bool:
        """Whether a word after a title must be kept from the table."""
        (names, nouns), word, alone = self._usual, capital.word, capital.alone
        # The table knows a name that it has often. Only "Mr" and the like tell Mr Holland from the country.
        is_respelt = alone.seen >= _WELL_KNOWN and _most_alike(word, alone.options) not in (None, word)
        if word in names and (is_respelt if capital.is_addressed else alone.is_usual):
            return False
        if capital.is_addressed and word not in nouns:
            is_uncommon, with_title = not self._is_common(word), capital.with_before
            if [word] in alone.options and (is_uncommon or (word in names and alone.seen < _WELL_KNOWN)):
                return True  # beside a copy, another spelling is a misprint
            if is_uncommon and with_title.seen < _SURE and not _most_alike(word, with_title.options):
                return True  # a stray link
        is_particle = len(word) <= _LONGEST_PARTICLE and capital.is_addressed and self._is_usually_small(capital)
        if is_particle and capital.after.istitle() and not capital.with_after.is_usual:
            return True  # Monsieur Le Blanc, but not Monsieur Le Président
        return not _translates(capital.with_before, word, surely=word not in names and word not in nouns)

    def _is_well_learned(self, capital: _Capital) -> bool:
        """Whether the table has a rare word often enough, or gives it a translation that looks right."""
        alike = _most_alike(capital.word, capital.alone.options)
        is_right = alike and (alike in capital.alone.options[0] or self._case(alike) == LOWER)
        return bool(capital.alone.seen >= _SURE or is_right)

    def _is_usually_small(self, capital: _Capital) -> bool:
        """Whether a word has a capital here that it usually lacks."""
        return capital.written.istitle() and not any(capital.word in usual for usual in self._usual)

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


def _flags(cased: CasedText, test: Callable[[str], bool]) -> Tensor:
    """[M] whether each token, as it is written, passes a test."""
    return take_flags(map(test, cased.forms), cased.sentences.values)


def _has_capital(form: str) -> bool:
    return form != form.lower() and form[0].isalpha() and form[-1] != "'"


def _written(cased: CasedText, places: Tensor, unless: Tensor) -> list[str]:
    """The tokens at some places as they are written, or empty strings."""
    forms = take(cased.sentences.values, places)
    return [cased.forms[form] if form >= 0 else "" for form in forms.masked_fill_(unless, -1).tolist()]


def _lines_with_cases(cased: CasedText, has_capital: Tensor) -> Tensor:
    """[N] whether a line has enough words in lower case for a capital to mean something."""
    is_word, lines = _flags(cased, lambda form: len(form) > 2 and form.isalpha()), cased.sentences
    small, capitals = (
        segment_sum((is_word & own).int(), lines.owners(), len(lines)) for own in (~has_capital, has_capital)
    )
    return 2 * small >= capitals


def _translates(entry: _Entry, word: str, surely: bool) -> bool:
    """Whether the table has a phrase, and does not just copy this word of it."""
    return bool(entry.options) and word not in entry.options[0] and (entry.is_usual or not surely)


def _most_alike(word: str, options: list[list[str]]) -> str | None:
    others = dict.fromkeys(other for option in options for other in option)
    if word in others:
        return word
    likeness = {other: difflib.SequenceMatcher(None, anyascii(word), anyascii(other)).ratio() for other in others}
    return max((other for other in others if likeness[other] >= _ALIKE), key=likeness.__getitem__, default=None)
