"""Spans of the input whose translation is fixed.

The table's longer phrases stay in use where they hold a whole term and link it to its translation, as under Moses'
`-xml-input constraint`. That keeps the articles, prepositions and word order that the table knows around a term.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn.functional import pad

from pivotmt.phrases.links import source_bits, target_bits
from pivotmt.phrases.table import LONGEST_PHRASE, PhraseTable
from pivotmt.tensors.ragged import Ragged
from pivotmt.tensors.segments import expand_ranges, offsets_of, segment_sum, take, where_true
from pivotmt.text.vocabulary import Text

PAIRS_SEARCHED = 64  # for each phrase; deeper than a beam's scan, since a term's translation may be a rare one


@dataclass(frozen=True, eq=False)
class TextWithTerms(Text):
    """A text with T terms. Neither side of one has more than LONGEST_PHRASE tokens."""

    starts: Tensor  # [T] rising places among all tokens
    lengths: Tensor  # [T]
    translations: Ragged  # [T rows] in this text's vocabulary


class TermOptions(NamedTuple):
    """The options of the spans that hold terms. Those spans are numbered from 1."""

    phrase_at: Tensor  # [tokens, LONGEST_PHRASE], 0 for all other spans
    phrases: int
    phrase: Tensor  # [P + F] the span of each pair, and then of each fixed translation
    pair: Tensor  # [P] rows of the table
    fixed: Tensor  # [F, LONGEST_PHRASE] output ids, for the terms whose translation the table lacks


@dataclass(frozen=True, eq=False)
class Terms:
    """T terms among M tokens."""

    starts: Tensor  # [T] rising
    lengths: Tensor  # [T]
    wanted: Tensor  # [T, LONGEST_PHRASE] output ids, padded with 0
    tokens: int  # M

    @cached_property
    def wanted_lengths(self) -> Tensor:
        return self.wanted.count_nonzero(1)

    @cached_property
    def before(self) -> Tensor:
        """[M + 1] how many terms start before each place."""
        return offsets_of(torch.bincount(self.starts, minlength=self.tokens))

    def within(self, starts: Tensor, lengths: Tensor) -> tuple[Tensor, Tensor]:
        """Every term that starts in one of N spans, as (the span, the term)."""
        first = take(self.before, starts)
        return expand_ranges(first, take(self.before, starts + lengths) - first)

    def of_rows(self, sentences: Ragged, rows: Tensor) -> "Terms":
        """The terms of some sentences, placed as `sentences.select(rows)` has them."""
        starts, lengths = take(sentences.offsets, rows), take(sentences.lengths, rows)
        row, term = self.within(starts, lengths)
        places = take(self.starts, term) + take(offsets_of(lengths)[:-1] - starts, row)
        return Terms(places, take(self.lengths, term), take(self.wanted, term), int(lengths.sum()))

    def places(self, table: PhraseTable, pair: Tensor, start: Tensor, term: Tensor) -> Tensor:
        """[N] where each pair, used at `start`, has a term's translation linked to that term alone; or -1."""
        targets = pad(take(table.targets, pair), (0, 2 * LONGEST_PHRASE - table.targets.shape[1]))
        wanted, links = take(self.wanted, term), take(table.links, pair)
        own_links = source_bits(take(self.starts, term) - start, take(self.lengths, term))
        found, length = torch.full_like(pair, -1), take(self.wanted_lengths, term)
        for place in range(table.targets.shape[1]):
            same = ((targets[:, place : place + LONGEST_PHRASE] == wanted) | (wanted == 0)).all(1)
            # The term has links, and each link that has one end in the term or in those words has both there.
            alone = (links & own_links != 0) & (links & (own_links ^ target_bits(place, length)) == 0)
            found.masked_fill_(same & alone, place)
        return found

    def constrain(self, table: PhraseTable, spans: Tensor) -> tuple[Tensor, TermOptions]:
        """The table's [M, longest] phrases less those that touch a term, and the options that take their place."""
        spans = pad(spans, (0, LONGEST_PHRASE - spans.shape[1]))
        cuts, holds = self._spans_that_meet_terms()
        start, last = (holds & ~cuts & (spans > 0) & (spans < len(table.sources))).nonzero().unbind(1)
        span, pair = self._agreeing_pairs(table, spans[start, last], start, last + 1)

        # Where the table can give a term just its translation, that option's own scores are the fair ones.
        start, last, term = take(start, span), take(last, span), take(self.before, take(start, span))
        alone = last + 1 == take(self.lengths, term)
        exact = alone & (take(table.targets, pair).count_nonzero(1) == take(self.wanted_lengths, term))
        lacking = where_true(segment_sum(exact.int(), term, len(self.starts)) == 0)

        cells = start * LONGEST_PHRASE + last, take(self.starts * LONGEST_PHRASE + self.lengths - 1, lacking)
        distinct, phrase = torch.unique(torch.cat(cells), return_inverse=True)
        phrase_at = spans.new_zeros(spans.numel()).scatter_(0, torch.cat(cells), phrase + 1).view_as(spans)
        options = TermOptions(phrase_at, len(distinct), phrase + 1, pair, take(self.wanted, lacking))
        return spans * ~(cuts | holds), options

    def _spans_that_meet_terms(self) -> tuple[Tensor, Tensor]:
        """[M, LONGEST_PHRASE] whether a span starts or ends inside a term, and whether a term starts in it."""
        inner = expand_ranges(self.starts + 1, self.lengths - 1)[1]
        inside = torch.zeros_like(self.before, dtype=torch.bool).index_fill_(0, inner, True)
        starts = torch.arange(self.tokens, device=inner.device)[:, None]
        stops = (starts + torch.arange(1, LONGEST_PHRASE + 1, device=inner.device)).clamp_(max=self.tokens)
        return take(inside, starts) | take(inside, stops), take(self.before, stops) > take(self.before, starts)

    def _agreeing_pairs(
        self, table: PhraseTable, phrases: Tensor, starts: Tensor, lengths: Tensor
    ) -> tuple[Tensor, Tensor]:
        """The pairs of N spans that translate all their terms as wanted, as (the span, the table's row)."""
        first = take(table.offsets, phrases)
        span, pair = expand_ranges(first, (take(table.offsets, phrases + 1) - first).clamp_(max=PAIRS_SEARCHED))
        start = take(starts, span)
        owner, term = self.within(start, take(lengths, span))
        missing = self.places(table, take(pair, owner), take(start, owner), term) < 0
        kept = where_true(segment_sum(missing.int(), owner, len(pair)) == 0)
        return take(span, kept), take(pair, kept)
