"""Checks translations for sure words that were dropped or invented, and decodes those sentences again.

A negation may be translated far from its place, so no single phrase pair shows that it is lost; a whole sentence does.
"""

import dataclasses
from collections.abc import Callable
from dataclasses import dataclass

import torch
from torch import Tensor

from pivotmt.decode import Decoded, Decoder
from pivotmt.decode.constraints import Demands
from pivotmt.decode.derivations import PAIR, SOURCE_LENGTH, SOURCE_START, TARGET_LENGTH
from pivotmt.phrases.links import linked_targets, source_bits
from pivotmt.phrases.sure_words import COMMON_WORDS, Expectations, SureWords
from pivotmt.phrases.table import PhraseTable
from pivotmt.tensors.ragged import Ragged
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

_ATTESTED = 2  # occurrences of a pair, which then shows how people translate
_RARE, _FREQUENT, _COMMON = range(3)


@dataclass(frozen=True, eq=False)
class _Language:
    """Its `Expectations`, in a table's ids. Ids beyond the vocabulary count as the unknown word."""

    row: Tensor  # [V] of each sure word, or -1
    counterparts: Ragged
    commonness: Tensor  # [V]

    @staticmethod
    def of(expected: Expectations, own: Vocabulary, other: Vocabulary, device: torch.device) -> "_Language":
        sure, frequent = (own.ids(words, device).long() for words in (expected.words, expected.frequent))
        row = sure.new_full((len(own),), -1).index_copy_(0, sure, torch.arange(len(sure), device=device))
        commonness = (
            torch.zeros_like(row).index_fill_(0, frequent, _FREQUENT).index_fill_(0, frequent[:COMMON_WORDS], _COMMON)
        )
        row[0], commonness[0] = -1, _RARE
        return _Language(row, expected.counterparts.in_vocabulary(other), commonness)

    def unmatched(self, own: Ragged, other: Ragged) -> Tensor:
        """The places in `own` of the sure words that have no counterpart in their row of `other`, or too few."""
        places = where_true(take(self.row, own.values) >= 0)
        word, sentence = take(own.values, places), take(own.owners(), places)
        keys, token, needed = torch.unique(sentence << 32 | word, return_inverse=True, return_counts=True)
        row = take(self.row, keys & 0xFFFFFFFF)
        key, index = expand_ranges(take(self.counterparts.starts, row), take(self.counterparts.lengths, row))
        written, counts = torch.unique(other.owners() << 32 | other.values, return_counts=True)
        at, is_there = find_sorted(written, take(keys >> 32 << 32, key) | take(self.counterparts.values, index))
        found = segment_sum(take(counts, at) * is_there, key, len(keys))
        return places[take(found < needed, token)]


class SecondPass:
    def __init__(self, sure: SureWords, table: PhraseTable) -> None:
        self.source = _Language.of(sure.source, table.source_vocabulary, table.target_vocabulary, table.device)
        self.target = _Language.of(sure.target, table.target_vocabulary, table.source_vocabulary, table.device)

    def decode(self, decoder: Decoder, search: Callable[[Decoder], Decoded]) -> Decoded:
        """Each sentence's translations with the fewest faults, from one search or two."""
        found = self._checked(search(decoder), decoder)
        first = offsets_of(torch.bincount(found.sentence))[:-1]  # [N] each sentence's best row
        faults = _faults(found)
        fewest = take(faults, first)
        if len(rows := where_true(fewest > 0)):
            demands = self._demands(found.select(take(first, rows)), decoder)
            again = self._checked(search(decoder.again(rows, demands)), decoder)
            more = _faults(again)
            better = segment_min(more, again.sentence, len(first), len(decoder.input.sentences.values)) < fewest
            kept = torch.cat([~take(better, found.sentence), take(better, again.sentence)])
            found, faults = Decoded.concatenate([found, again]), torch.cat([faults, more])
            rows = where_true(kept)
            rows = take(rows, take(found.sentence, rows).sort(stable=True).indices)
            found, faults = found.select(rows), take(faults, rows)
        if len(faults) == len(first):
            return found
        fewest = segment_min(faults, found.sentence, len(first), len(decoder.input.sentences.values))
        return found.select(where_true(faults == take(fewest, found.sentence)))

    def _checked(self, found: Decoded, decoder: Decoder) -> Decoded:
        """The translations, with the two further columns in their phrase records."""
        assert found.phrases is not None
        given, table, records = decoder.input, decoder.model.table, found.phrases.values
        starts = records[:, SOURCE_START] + take(take(given.sentences.starts, found.sentence), found.phrases.owners())
        source_record, place = expand_ranges(starts, records[:, SOURCE_LENGTH])
        source = Ragged(
            take(take(given.source_ids, given.sentences.values), place),
            take(offsets_of(records[:, SOURCE_LENGTH]), found.phrases.offsets),
        )
        target = found.words.with_values(found.words.values * (found.words.values < len(self.target.row)))
        in_term = (
            torch.isin(place, given.terms.tokens_inside) if given.terms else torch.zeros_like(place, dtype=torch.bool)
        )
        pair = records[:, PAIR]

        def bits(flags: Tensor, record: Tensor, offset: Tensor) -> Tensor:
            """[records] a bit for each flagged token of a phrase."""
            return segment_sum(flags.long() << offset, record, len(records))

        source_offset = place - take(starts, source_record)
        target_record, target_offset = expand_ranges(torch.zeros_like(pair), records[:, TARGET_LENGTH])
        source_kind, target_kind = (
            take(self.source.commonness, source.values),
            take(self.target.commonness, target.values),
        )

        # A word that is not common is excused by a link to another such word: that is a choice of words.
        lost = self.source.unmatched(source, target)
        lost = lost[~take(in_term, lost) & (take(pair, take(source_record, lost)) >= 0)]
        record = take(source_record, lost)
        linked = linked_targets(
            take(table.links, take(pair, record)) & source_bits(take(source_offset, lost), torch.ones_like(lost))
        )
        chosen = linked & take(bits(target_kind < _COMMON, target_record, target_offset), record) != 0
        chosen |= take(table.counts, take(pair, record)) >= _ATTESTED
        lost = lost[~chosen | (take(source_kind, lost) == _COMMON)]

        # A rare word may well mean a common one. Beside a number, a link is no excuse for a word such as "million".
        made = self.target.unmatched(target, source)
        made = made[take(pair, take(target_record, made)) >= 0]
        record = take(target_record, made)
        links, has_term = (
            take(table.links, take(pair, record)),
            take(bits(in_term, source_record, source_offset), record) != 0,
        )

        def links_to(flags: Tensor) -> Tensor:
            own = take(segment_sum(source_bits(source_offset, flags.long()), source_record, len(records)), record)
            return (linked_targets(links & own) >> take(target_offset, made) & 1).bool()

        has_rare = take(bits((source_kind == _RARE) & ~in_term, source_record, source_offset), record) != 0
        chosen = (
            (links_to(source_kind < _COMMON) | (take(table.counts, take(pair, record)) >= _ATTESTED))
            & (take(target_kind, made) < _COMMON)
            & ~has_term
        )
        made = made[~(has_rare | chosen | links_to(in_term))]

        dropped = segment_max(take(place, lost), take(source_record, lost), len(records), -1)
        invented = segment_max(take(target.values, made).long(), take(target_record, made), len(records), -1)
        checked = torch.cat([records, dropped[:, None], invented[:, None]], dim=1)
        return dataclasses.replace(found, phrases=found.phrases.with_values(checked))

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


def _faults(found: Decoded) -> Tensor:
    """[H] how many words each translation drops or invents."""
    assert found.phrases is not None
    counts = (found.phrases.values[:, DROPPED:] >= 0).sum(1)
    return take(offsets_of(counts), found.phrases.offsets).diff()
