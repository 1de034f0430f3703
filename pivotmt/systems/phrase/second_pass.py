"""Checks translations for sure words that were dropped or invented, and decodes those sentences again.

A negation may be translated far from its place, so no single phrase pair shows that it is lost; a whole sentence does.
"""

import dataclasses
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import torch
from torch import Tensor

from pivotmt.decode import Decoded, Decoder
from pivotmt.decode.constraints import Demands
from pivotmt.decode.derivations import PAIR, SOURCE_LENGTH, SOURCE_START, TARGET_LENGTH, word_links
from pivotmt.phrases.sure_words import COMMON_WORDS, Expectations, SureWords
from pivotmt.phrases.table import PhraseTable
from pivotmt.tensors.ragged import Ragged, linked_tokens
from pivotmt.tensors.segments import (
    expand_ranges,
    find_sorted,
    offsets_of,
    segment_max,
    segment_min,
    segment_sum,
    take,
    where_true,
)
from pivotmt.text.vocabulary import Vocabulary

# Two more columns of a checked phrase record, -1 where all is well.
DROPPED, INVENTED = 4, 5  # the token's place among all of the source; the word's id

_RECURS, _OFTEN = 2, 10  # occurrences of a pair
_INVENTION, _MOST_FAULTS = 1000, 1 << 40  # in dropped words
_DEAREST = 3.0  # nats
_TERM, _RARE, _FREQUENT, _COMMON = range(4)  # the kinds of token


@dataclass(frozen=True, eq=False)
class _Language:
    """Its `Expectations`, in a table's ids. Ids beyond the vocabulary count as the unknown word."""

    row: Tensor  # [V] of each sure word, or -1
    counterparts: Ragged
    kind: Tensor  # [V]

    @staticmethod
    def of(expected: Expectations, own: Vocabulary, other: Vocabulary, device: torch.device) -> "_Language":
        sure, frequent = (own.ids(words, device).long() for words in (expected.words, expected.frequent))
        row = sure.new_full((len(own),), -1).index_copy_(0, sure, torch.arange(len(sure), device=device))
        kind = (
            torch.full_like(row, _RARE)
            .index_fill_(0, frequent, _FREQUENT)
            .index_fill_(0, frequent[:COMMON_WORDS], _COMMON)
        )
        row[0], kind[0] = -1, _RARE
        return _Language(row, expected.counterparts.in_vocabulary(other), kind)

    def unmatched(self, own: Ragged, other: Ragged, is_free: Tensor | None = None) -> Tensor:
        """The places in `own` of the sure words that have no counterpart in their row of `other`, or too few.

        For a common word, only the tokens of `other` that are free count.
        """
        places = where_true(take(self.row, own.values) >= 0)
        word, sentence = take(own.values, places), take(own.owners(), places)
        keys, token, needed = torch.unique(sentence << 32 | word, return_inverse=True, return_counts=True)
        row = take(self.row, keys & 0xFFFFFFFF)
        key, index = expand_ranges(take(self.counterparts.starts, row), take(self.counterparts.lengths, row))
        written, inverse, counts = torch.unique(
            other.owners() << 32 | other.values, return_inverse=True, return_counts=True
        )
        at, is_there = find_sorted(written, take(keys >> 32 << 32, key) | take(self.counterparts.values, index))
        offered = take(counts, at)
        if is_free is not None:
            is_common = take(take(self.kind, keys & 0xFFFFFFFF) == _COMMON, key)
            offered = torch.where(is_common, take(segment_sum(is_free.long(), inverse, len(written)), at), offered)
        found = segment_sum(offered * is_there, key, len(keys))
        return places[take(found < needed, token)]


class _Side(NamedTuple):
    """The M tokens on one side of H translations."""

    words: Ragged  # [H rows]
    record: Tensor  # [M] the phrase record that holds each
    kind: Tensor  # [M]
    link: Tensor  # [M] the rarest kind that it is linked to

    def at(self, places: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        return take(self.record, places), take(self.kind, places), take(self.link, places)


class _Tokens(NamedTuple):
    """H translations of P phrases in all, each with its own copy of its source's tokens."""

    source: _Side
    target: _Side
    places: Tensor  # [M] of the source's tokens in the input
    is_listed: Tensor  # [P] whether the table has the pair
    seen: Tensor  # [P] how often the corpus has it


class SecondPass:
    """The check for one table, with the sure words in its ids."""

    def __init__(self, sure: SureWords, table: PhraseTable) -> None:
        self.source = _Language.of(sure.source, table.source_vocabulary, table.target_vocabulary, table.device)
        self.target = _Language.of(sure.target, table.target_vocabulary, table.source_vocabulary, table.device)

    def decode(self, decoder: Decoder, search: Callable[[Decoder], Decoded]) -> Decoded:
        """Each sentence's translations with the fewest faults, from one search or two."""
        found = self._checked(search(decoder), decoder)
        first = offsets_of(torch.bincount(found.sentence))[:-1]  # [N] each sentence's best row
        faults = _faults(found)
        if len(rows := where_true(take(faults, first) > 0)):
            best = found.select(first)
            demands = self._demands(best.select(rows), decoder)
            shorter = -(-decoder.beam.longest_part // 2)  # these few sentences would take as many steps as all did
            again = self._checked(search(decoder.again(rows, demands, shorter)), decoder)
            is_likely = again.scores > take(self._least_scores(best, decoder), again.sentence)
            found = _with_better(found, again.select(where_true(is_likely)), take(faults, first))
            faults = _faults(found)
        if len(faults) == len(first):
            return found
        fewest = segment_min(faults, found.sentence, len(first), _MOST_FAULTS)
        return found.select(where_true(faults == take(fewest, found.sentence)))

    def _least_scores(self, best: Decoded, decoder: Decoder) -> Tensor:
        """[N] what a mended translation must score. Below that the fault is seldom real, and a warning does less harm.

        A common word that was dropped, as a negation would be, is put back at any price.
        """
        assert best.phrases is not None
        given, places = decoder.input, best.phrases.values[:, DROPPED]
        lost = where_true(places >= 0)
        kinds = take(self.source.kind, take(given.source_ids, take(given.sentences.values, take(places, lost))))
        sentences = take(best.phrases.owners(), lost[kinds == _COMMON])
        return (best.scores - _DEAREST * decoder.model.scale).index_fill_(0, sentences, -torch.inf)

    def _checked(self, found: Decoded, decoder: Decoder) -> Decoded:
        """The translations, with the two further columns in their phrase records."""
        assert found.phrases is not None
        tokens, records = self._tokens(found, decoder), found.phrases.values
        lost, made = self._dropped(tokens), self._invented(tokens)
        ranked = take(tokens.source.kind, lost) << 32 | take(tokens.places, lost)  # a phrase names its commonest
        dropped = segment_max(ranked, take(tokens.source.record, lost), len(records), -1).int()
        words = take(tokens.target.words.values, made).long()
        invented = segment_max(words, take(tokens.target.record, made), len(records), -1)
        checked = torch.cat([records, dropped[:, None], invented[:, None]], dim=1)
        return dataclasses.replace(found, phrases=found.phrases.with_values(checked))

    def _tokens(self, found: Decoded, decoder: Decoder) -> _Tokens:
        assert found.phrases is not None
        given, table, records = decoder.input, decoder.model.table, found.phrases.values
        numbered = given.sentences.with_values(torch.arange(len(given.sentences.values), device=records.device))
        places = numbered.select(found.sentence)
        source = places.mapped(
            take(given.source_ids * (given.source_ids < len(self.source.row)), given.sentences.values)
        )
        target = found.words.with_values(found.words.values * (found.words.values < len(self.target.row)))

        starts = records[:, SOURCE_START] + take(source.starts, found.phrases.owners())
        record, covered = expand_ranges(starts, records[:, SOURCE_LENGTH])
        source_record = torch.empty_like(record).scatter_(0, covered, record)
        target_record = torch.repeat_interleave(records[:, TARGET_LENGTH], output_size=len(target.values))

        source_kind, target_kind = take(self.source.kind, source.values), take(self.target.kind, target.values)
        if given.terms:
            source_kind.masked_fill_(torch.isin(places.values, given.terms.tokens_inside), _TERM)
        left, right = linked_tokens(source, target, word_links(found.phrases, table))
        source_link = segment_min(take(target_kind, right), left, len(source_kind), _COMMON)
        target_link = segment_min(take(source_kind, left), right, len(target_kind), _COMMON)

        is_listed = records[:, PAIR] >= 0
        return _Tokens(
            _Side(source, source_record, source_kind, source_link),
            _Side(target, target_record, target_kind, target_link),
            places.values,
            is_listed,
            take(table.counts, records[:, PAIR] * is_listed) if len(table) else is_listed,
        )

    def _dropped(self, tokens: _Tokens) -> Tensor:
        """The source tokens that were left out.

        A link to an uncommon word is a choice of words, and so is a pair that recurs. A common word needs both.
        """
        source, target = tokens.source, tokens.target
        # "lack" may stand for "pas", but not where it translates "absence" in another phrase.
        is_common = (take(self.source.row, source.words.values) >= 0) & (source.kind == _COMMON)
        is_near = take(segment_max(is_common.long(), source.record, len(tokens.seen), 0), target.record) > 0
        is_free = is_near | (target.kind == _COMMON) | (target.link == _COMMON)
        lost = self.source.unmatched(source.words, target.words, is_free)
        record, kind, link = tokens.source.at(lost)
        is_chosen, recurs = link < _COMMON, take(tokens.seen, record) >= _RECURS
        excused = torch.where(kind == _COMMON, is_chosen & recurs, is_chosen | recurs)
        return lost[~excused & (kind != _TERM) & take(tokens.is_listed, record)]

    def _invented(self, tokens: _Tokens) -> Tensor:
        """The target tokens that translate nothing.

        A rare word may mean a common one, as "ignorer" means "not know", if they are linked or their pair recurs.
        Beside a number, only a link to it excuses a word such as "million".
        """
        made = self.target.unmatched(tokens.target.words, tokens.source.words)
        record, kind, link = tokens.target.at(made)
        seen = take(tokens.seen, record)
        rarest = take(segment_min(tokens.source.kind, tokens.source.record, len(tokens.seen), _COMMON), record)
        excuses_common = (seen >= _OFTEN) | ((rarest == _RARE) & ((link == _RARE) | (seen >= _RECURS)))
        excuses_other = (link < _COMMON) | (seen >= _RECURS) | (rarest == _RARE)
        excused = torch.where(kind == _COMMON, excuses_common, excuses_other)
        excused = torch.where(rarest == _TERM, link <= _RARE, excused)
        return made[~excused & take(tokens.is_listed, record)]

    def _demands(self, found: Decoded, decoder: Decoder) -> Demands:
        """A counterpart for each dropped word, and no invented word from the tokens that gave it."""
        assert found.phrases is not None
        given, records, sentence = decoder.input, found.phrases.values, take(found.sentence, found.phrases.owners())
        lost = where_true(records[:, DROPPED] >= 0)
        place = take(records[:, DROPPED], lost)
        row = take(self.source.row, take(given.source_ids, take(given.sentences.values, place)))
        # Words with one head, as "ne" and "pas" have, stand for it together: only the surest must give it.
        head = take(self.source.counterparts.values, take(self.source.counterparts.starts, row))
        groups, group = torch.unique(take(sentence, lost) << 32 | head, return_inverse=True)
        surest = row == take(segment_min(row, group, len(groups), len(self.source.counterparts)), group)
        required = self.source.counterparts.select(row[surest])

        made = where_true(records[:, INVENTED] >= 0)
        starts = take(records[:, SOURCE_START], made) + take(given.sentences.starts, take(sentence, made))
        record, tokens = expand_ranges(starts, take(records[:, SOURCE_LENGTH], made))
        banned = Ragged.from_lengths(take(take(records[:, INVENTED], made), record).int(), torch.ones_like(tokens))
        places = torch.cat([place[surest], tokens])
        is_required = torch.arange(len(places), device=places.device) < len(required)
        order = places.sort(stable=True).indices
        return Demands(
            take(places, order), Ragged.concatenate([required, banned]).select(order), take(is_required, order)
        )


def _with_better(found: Decoded, again: Decoded, faults: Tensor) -> Decoded:
    """For each sentence, the second search's translations if one has fewer than its [N] faults, or else the first's."""
    better = segment_min(_faults(again), again.sentence, len(faults), _MOST_FAULTS) < faults
    both = Decoded.concatenate([found, again])
    rows = where_true(torch.cat([~take(better, found.sentence), take(better, again.sentence)]))
    return both.select(take(rows, take(both.sentence, rows).sort(stable=True).indices))


def _faults(found: Decoded) -> Tensor:
    """[H] each translation's faults. No number of dropped words that are put back is worth an invented one."""
    assert found.phrases is not None
    records = found.phrases.values
    counts = (records[:, DROPPED] >= 0) + (records[:, INVENTED] >= 0) * _INVENTION
    return take(offsets_of(counts), found.phrases.offsets).diff()
