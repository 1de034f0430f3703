"""Triangulation (Cohn and Lapata 2007; Wu and Wang 2007): two tables joined over their pivot phrases.

p(t | s) is the sum over pivots of p(t | p) p(p | s), and likewise the inverse: a sparse matrix product, taken a
range of source phrases at a time and pruned at once, so that memory is bounded by the result.
"""

from dataclasses import dataclass, replace

import torch
from torch import Tensor

from pivotmt.phrases.lexicon import Lexicon
from pivotmt.phrases.links import compose_links, unpack_links
from pivotmt.phrases.pairs import Pairs, assemble_table
from pivotmt.phrases.rows import (
    DIRECT,
    DIRECT_LEXICAL,
    INVERSE,
    INVERSE_LEXICAL,
    LAYOUT,
    orientation_probabilities,
    pair_groups,
)
from pivotmt.phrases.table import PhraseTable
from pivotmt.progress import track
from pivotmt.settings import require
from pivotmt.tensors.ragged import Ragged
from pivotmt.tensors.segments import (
    best_in_group,
    expand_ranges,
    merged_counts,
    offsets_of,
    repeatable_sum,
    segment_argmax,
    segment_logsumexp,
    segment_max,
    shard_bounds,
    sum_of_counts,
    take,
    where_true,
)
from pivotmt.tensors.workers import batch_scale, parallel_map

PAIRS_A_SHARD = 100_000  # of the first table


@dataclass(frozen=True)
class TriangulationSettings:
    pivots: int  # for each source phrase
    margin: float  # nats; routes this much less probable than a source phrase's best are dropped
    keep: int  # targets for each source phrase
    keep_per_count: int  # and no more than this for each time that a phrase of several words was seen

    def __post_init__(self) -> None:
        for name, value in vars(self).items():
            require(value > 0, f"strategy.{name}", value, "above 0")


class _Product:
    """The join of two tables, for one range of source phrases at a time."""

    def __init__(self, first: PhraseTable, second: PhraseTable, settings: TriangulationSettings) -> None:
        self.first, self.second, self.settings = first, second, settings
        self.pivot_ids = second.source_vocabulary.ids(first.target_vocabulary.words, first.device)
        running_counts = offsets_of(first.counts[:].ceil().long())
        seen = take(running_counts, first.offsets[:]).diff()  # [S], 0 where that is not known
        several_words = first.sources.keys[:] >> 32 > 0
        self.limits = torch.where(several_words & (seen > 0), seen * settings.keep_per_count, settings.keep)

    def routes(self, start: int, stop: int) -> tuple[Tensor, Tensor, Tensor]:
        """The source phrase, the first table's row and the second's, for each route from these source phrases."""
        first, second = self.first, self.second
        source, row = expand_ranges(first.offsets[start:stop], first.offsets[start : stop + 1].diff())
        words = Ragged.from_padded(take(first.targets, row))
        starts, count = second.row_ranges(words.mapped(self.pivot_ids))
        met = where_true(count)
        direct = take(first.scores, take(row, met))[:, DIRECT]
        met = take(met, best_in_group(direct, take(source, met), stop - start, self.settings.pivots)[0])
        route, second_row = expand_ranges(take(starts, met), take(count, met))
        source, row = take(take(source, met), route), take(take(row, met), route)
        direct = take(first.scores, row)[:, DIRECT] + take(second.scores, second_row)[:, DIRECT]
        best = segment_max(direct, source, stop - start, -torch.inf)
        likely = where_true(direct > take(best, source) - self.settings.margin)
        return take(source, likely) + start, take(row, likely), take(second_row, likely)

    def pairs(self, bounds: tuple[int, int]) -> Pairs:
        first, second = self.first, self.second
        source, first_row, second_row = self.routes(*bounds)
        targets = take(second.targets, second_row)
        pair, size = pair_groups(source, targets)
        products = take(first.scores, first_row)[:, :4] + take(second.scores, second_row)[:, :4]  # [routes, 4]
        scores = torch.stack([segment_logsumexp(column, pair, size) for column in products.T.contiguous()], dim=1)
        share = (products[:, DIRECT] - take(scores[:, DIRECT], pair)).exp_()  # of its pair's probability
        # The mean of the two hops' orientations does better than composing them, which overstates disorder.
        hops = orientation_probabilities(first, first_row) + orientation_probabilities(second, second_row)
        reordering = repeatable_sum(hops.flatten(1) * (share / 2)[:, None], pair, size).log_()
        counts = take(first.counts, first_row) * take(second.scores, second_row)[:, DIRECT].exp()
        best = segment_argmax(products[:, DIRECT] + products[:, INVERSE], pair, size)
        links = compose_links(take(first.links, take(first_row, best)), take(second.links, take(second_row, best)))
        pairs = Pairs(
            take(source, best).int(), take(targets, best), scores, reordering, links, sum_of_counts(counts, pair, size)
        )
        return pairs.best(self.settings.keep, self.limits)


def triangulate(first: PhraseTable, second: PhraseTable, settings: TriangulationSettings) -> PhraseTable:
    """The table from the first one's source language to the second one's target language.

    Both must begin with STANDARD_SCORES. Their vocabularies are joined through their strings.
    """
    product = _Product(first, second, settings)
    bounds = shard_bounds(first.offsets[:], PAIRS_A_SHARD * batch_scale(first.device))
    parts = list(track(parallel_map(product.pairs, bounds, first.device), "triangulating", len(bounds)))
    if first.links[:].any() and second.links[:].any():
        parts = _with_new_lexical_weights(parts, first)
    layout = LAYOUT if first.layout or second.layout else None
    if layout is None:
        parts = [replace(part, reordering=part.reordering[:, :0]) for part in parts]
    drawn = (parts.pop(0) for _ in bounds)  # so that each goes once it is spilled
    return assemble_table(drawn, first.sources, first.source_vocabulary, second.target_vocabulary, layout)


def _with_new_lexical_weights(parts: list[Pairs], first: PhraseTable) -> list[Pairs]:
    """Word probabilities from the composed links, each counted as often as its pair is expected (Wu and Wang)."""

    def linked(pairs: Pairs) -> tuple[Ragged, Ragged, Ragged]:
        return first.sources.words(pairs.sources.long()), Ragged.from_padded(pairs.targets), unpack_links(pairs.links)

    def count(pairs: Pairs) -> tuple[Tensor, Tensor]:
        # A table without counts gives every source phrase the same weight.
        expected = torch.where(pairs.counts > 0, pairs.counts, pairs.scores[:, DIRECT].exp())
        return Lexicon.count_weighted_links(*linked(pairs), (expected * 2**20).long() + 1)

    lexicon = Lexicon.from_counts(*merged_counts(list(parallel_map(count, parts, first.device))))

    def rescore(pairs: Pairs) -> Pairs:
        pairs.scores[:, INVERSE_LEXICAL], pairs.scores[:, DIRECT_LEXICAL] = lexicon.weights(*linked(pairs)).unbind(1)
        return pairs

    return list(parallel_map(rescore, parts, first.device))
