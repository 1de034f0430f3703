"""Which of the table's pairs may translate a span that meets a term, the edge of a rule, or a demand.

Longer phrases stay in use where they hold a whole term and link it to its translation, as under Moses'
`-xml-input constraint`, and where their words keep to their sides of the edge. That keeps the articles, prepositions
and word order that the table knows there.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn.functional import pad

from pivotmt.decode.terms import Terms
from pivotmt.phrases.links import linked_targets, source_bits
from pivotmt.phrases.table import LONGEST_PHRASE, PhraseTable
from pivotmt.tensors.ragged import Ragged
from pivotmt.tensors.segments import expand_ranges, offsets_of, rank_in_group, segment_sum, take, where_true

PAIRS_SEARCHED = 64  # for each phrase; deeper than a beam's scan, since a term's translation may be a rare one


class OwnOptions(NamedTuple):
    """The options of the spans that are constrained. Those spans are numbered from 1."""

    phrase_at: Tensor  # [tokens, LONGEST_PHRASE], 0 for all other spans
    phrases: int
    phrase: Tensor  # [P + F] the span of each pair, and then of each fixed translation
    pair: Tensor  # [P] rows of the table
    fixed: Tensor  # [F, LONGEST_PHRASE] output ids, for the terms whose translation the table lacks


@dataclass(frozen=True, eq=False)
class Demands:
    """K tokens whose phrase pairs must hold one of some target words, or must hold none, if any pair does."""

    places: Tensor  # [K] rising
    words: Ragged  # [K rows]
    is_required: Tensor  # [K]

    def within(self, starts: Tensor, lengths: Tensor) -> tuple[Tensor, Tensor]:
        """Every demand in one of N spans, as (the span, the demand)."""
        first, stop = (torch.searchsorted(self.places, at.contiguous()) for at in (starts, starts + lengths))
        return expand_ranges(first, stop - first)

    def of_rows(self, sentences: Ragged, rows: Tensor) -> "Demands":
        """The demands of some sentences, placed as `sentences.select(rows)` has them."""
        starts, lengths = take(sentences.offsets, rows), take(sentences.lengths, rows)
        row, own = self.within(starts, lengths)
        places = take(self.places, own) + take(offsets_of(lengths)[:-1] - starts, row)
        return Demands(places, self.words.select(own), take(self.is_required, own))

    def unmet(self, targets: Tensor, starts: Tensor, lengths: Tensor) -> Tensor:
        """[N] how many demands each of N spans fails with its [N, W] target words."""
        owner, demand = self.within(starts, lengths)
        holds = torch.isin(
            demand[:, None] << 32 | take(targets, owner), self.words.owners() << 32 | self.words.values.clamp(min=1)
        )
        return segment_sum((holds.any(1) != take(self.is_required, demand)).int(), owner, len(starts))


@dataclass(frozen=True, eq=False)
class Constraints:
    """The terms, rules and demands among a batch's M tokens."""

    terms: Terms
    rules: Tensor  # [R, 4]
    demands: Demands | None

    @cached_property
    def _edges(self) -> tuple[Tensor, Tensor, Tensor]:
        """[E] the rules' edges, rising; [E] a zone's other edge, or -1; [M + 2] how many lie before each place."""
        is_zone, ranges = self.rules[:, 0] == self.rules[:, 1], self.rules[:, 2:]
        both = torch.cat([ranges[is_zone], ranges[is_zone].flip(1), pad(ranges[~is_zone, :1], (0, 1), value=-1)])
        edges, order = both[:, 0].sort()
        return edges, take(both[:, 1], order), offsets_of(torch.bincount(edges, minlength=self.terms.tokens + 1))

    def apply(self, table: PhraseTable, spans: Tensor, scan: int) -> tuple[Tensor, OwnOptions]:
        """The table's [M, longest] phrases less those that are constrained, and the options that take their place."""
        terms, spans = self.terms, pad(spans, (0, LONGEST_PHRASE - spans.shape[1]))
        cuts, constrained = self._spans_met()
        start, last = (constrained & ~cuts & (spans > 0) & (spans < len(table.sources))).nonzero().unbind(1)
        span, pair = self._agreeing_pairs(table, spans[start, last], start, last + 1, scan)

        # Where the table can give a term just its translation, that option's own scores are the fair ones.
        cell = take(start * LONGEST_PHRASE + last, span)  # in the flattened `spans`
        term_cells = terms.starts * LONGEST_PHRASE + terms.lengths - 1
        sizes = take(table.targets, pair).count_nonzero(1)
        exact = torch.isin(term_cells * 8 + terms.wanted_lengths, cell * 8 + sizes)
        lacking = where_true(~exact)

        cells = torch.cat([cell, take(term_cells, lacking)])
        distinct, phrase = torch.unique(cells, return_inverse=True)
        phrase_at = spans.new_zeros(spans.numel()).scatter_(0, cells, phrase + 1).view_as(spans)
        options = OwnOptions(phrase_at, len(distinct), phrase + 1, pair, take(terms.wanted, lacking))
        stays = ~(cuts | constrained)
        stays[:, 0] = torch.ones_like(stays[:, 0]).index_fill_(
            0, terms.tokens_inside, False
        )  # if a demand leaves no pair
        return spans * stays, options

    def _spans_met(self) -> tuple[Tensor, Tensor]:
        """[M, LONGEST_PHRASE] whether a span starts or ends inside a term, and whether it is constrained."""
        terms, edges_before = self.terms, self._edges[2]
        inner = expand_ranges(terms.starts + 1, terms.lengths - 1)[1]
        inside = torch.zeros_like(terms.before, dtype=torch.bool).index_fill_(0, inner, True)
        starts = torch.arange(terms.tokens, device=inner.device)[:, None]
        stops = (starts + torch.arange(1, LONGEST_PHRASE + 1, device=inner.device)).clamp_(max=terms.tokens)
        holds = take(terms.before, stops) > take(terms.before, starts)
        crosses = take(edges_before, stops) > take(edges_before, starts + 1)
        if self.demands:
            demands_before = offsets_of(torch.bincount(self.demands.places, minlength=terms.tokens))
            holds |= take(demands_before, stops) > take(demands_before, starts)
        return take(inside, starts) | take(inside, stops), holds | crosses

    def _agreeing_pairs(
        self, table: PhraseTable, phrases: Tensor, starts: Tensor, lengths: Tensor, scan: int
    ) -> tuple[Tensor, Tensor]:
        """The pairs of N spans that agree with all their constraints, as (the span, the table's row)."""
        first, has_terms = take(table.offsets, phrases), self.terms.counts(starts, lengths) > 0
        depth = torch.where(has_terms | (self.demands is not None), PAIRS_SEARCHED, scan)
        span, pair = expand_ranges(first, (take(table.offsets, phrases + 1) - first).minimum(depth))
        start, length = take(starts, span), take(lengths, span)
        owner, term = self.terms.within(start, length)
        missing = self.terms.places(table, take(pair, owner), take(start, owner), term) < 0
        faults = segment_sum(missing.int(), owner, len(pair)) + self._crossings(take(table.links, pair), start, length)
        if self.demands:
            faults += self.demands.unmet(take(table.targets, pair), start, length)
        kept = where_true(faults == 0)
        kept = kept[rank_in_group(take(span, kept), len(phrases)) < scan]
        return take(span, kept), take(pair, kept)

    def _crossings(self, links: Tensor, start: Tensor, length: Tensor) -> Tensor:
        """[N] how many edges each pair's words change sides of. A zone that lies within the pair does not count."""
        edges, others, before = self._edges
        first = take(before, start + 1)
        owner, edge = expand_ranges(first, take(before, start + length) - first)
        links, start, other = take(links, owner), take(start, owner), take(others, edge)
        of_left = source_bits(0, take(edges, edge) - start)
        left, right = linked_targets(links & of_left), linked_targets(links & ~of_left)
        in_order = (right == 0) | (left < (right & -right))  # the lowest bit of `right`
        within = (other >= start) & (other <= start + take(length, owner))
        return segment_sum((~in_order & ~within).int(), owner, len(first))
