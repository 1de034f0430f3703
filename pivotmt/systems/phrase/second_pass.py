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
        # Every translation has its own row of source tokens here; `place` leads back to the input's.
        tokens = given.sentences.with_values(torch.arange(len(given.sentences.values), device=records.device))
        place = tokens.select(found.sentence)
        source = place.mapped(take(given.source_ids, given.sentences.values))
        target = found.words.with_values(found.words.values * (found.words.values < len(self.target.row)))
        starts = records[:, SOURCE_START] + take(source.starts, found.phrases.owners())
        record, covered = expand_ranges(starts, records[:, SOURCE_LENGTH])
        source_record = torch.empty_like(record).scatter_(0, covered, record)
        target_record = torch.repeat_interleave(records[:, TARGET_LENGTH], output_size=len(target.values))

        source_kind, target_kind = take(self.source.kind, source.values), take(self.target.kind, target.values)
        if given.terms:
            source_kind.masked_fill_(torch.isin(place.values, given.terms.tokens_inside), _TERM)
        left, right = linked_tokens(source, target, word_links(found.phrases, table))
        is_listed = records[:, PAIR] >= 0
        seen = take(table.counts, records[:, PAIR] * is_listed) if len(table) else is_listed

        # A link to an uncommon word is a choice of words, and so is a pair that recurs. A common word needs both.
        lost = self.source.unmatched(source, target)
        kind, record = take(source_kind, lost), take(source_record, lost)
        is_chosen = take(segment_min(take(target_kind, right), left, len(source_kind), _COMMON), lost) < _COMMON
        recurs = take(seen, record) >= _RECURS
        excused = torch.where(kind == _COMMON, is_chosen & recurs, is_chosen | recurs)
        lost = lost[~excused & (kind != _TERM) & take(is_listed, record)]

        # A rare word may mean a common one. Beside a number, only a link to it excuses a word such as "million".
        made = self.target.unmatched(target, source)
        kind, record = take(target_kind, made), take(target_record, made)
        link = take(segment_min(take(source_kind, left), right, len(target_kind), _COMMON), made)
        rarest = take(segment_min(source_kind, source_record, len(records), _COMMON), record)
        excused = torch.where(
            kind == _COMMON, take(seen, record) >= _OFTEN, (link < _COMMON) | (take(seen, record) >= _RECURS)
        )
        excused = torch.where(rarest == _TERM, link <= _RARE, excused | (rarest == _RARE))
        made = made[~excused & take(is_listed, record)]

        dropped = segment_max(take(place.values, lost), take(source_record, lost), len(records), -1)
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
