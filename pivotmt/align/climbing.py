"""The E step of IBM 3, 4 and 5: climb from the HMM's links to a peak, and weigh the peak against its neighbours.

A neighbour moves one word to another origin, or swaps the origins of two. All pairs of a batch climb together.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass

import torch
from torch import Tensor

from pivotmt.align.cepts import NULL, Cepts
from pivotmt.align.direction import Direction, Posterior, inside
from pivotmt.align.hmm import hmm
from pivotmt.align.settings import AlignerSettings
from pivotmt.tensors.segments import (
    best_in_group,
    repeatable_sum,
    segment_argmax,
    segment_min,
    take,
    take_columns,
    where_true,
)
from pivotmt.tensors.workers import batch_scale

Score = Callable[[Tensor, Tensor], Tensor]  # [J, N] origins and [N] pairs to [N] log-probabilities

_LEAST_GAIN = 1e-3  # above rounding, so that every climb ends
_LEAST_SAMPLE_WEIGHT = 0.01
_WORDS_AT_ONCE = 300_000


@dataclass(frozen=True, eq=False)
class Changes:
    """N changes to alignments. Each gives new origins to two words of a pair; a move names one word twice."""

    pairs: Tensor  # [N]
    words: Tensor  # [2, N] from 0
    origins: Tensor  # [2, N]

    @staticmethod
    def concatenate(parts: list["Changes"]) -> "Changes":
        fields = zip(*((part.pairs, part.words, part.origins) for part in parts), strict=True)
        return Changes(*(torch.cat(field, -1) for field in fields))

    def select(self, which: Tensor | slice) -> "Changes":
        return Changes(self.pairs[which], self.words[:, which], self.origins[:, which])

    def each(self, current: Tensor) -> Tensor:
        """[J, N] the neighbours of [J, B] origins."""
        return take_columns(current, self.pairs).scatter_(0, self.words, self.origins)

    def together(self, current: Tensor) -> Tensor:
        """[J, B] the origins after all the changes, which must not share words."""
        return current.index_put((self.words, self.pairs), self.origins)


def climb(direction: Direction, settings: AlignerSettings, training: bool) -> Posterior:
    """The posterior under IBM 3, 4 or 5, from the peak that each pair climbs to and its neighbours."""
    seed = hmm(direction, settings, training)
    start = likeliest_origins(seed.links, direction.emitted_lengths)
    allowed = _allowed(seed.links, direction, settings)
    peaks, heights, neighbours, gains = find_peaks(start, allowed, scorer(direction, settings))

    weights = gains.exp_()
    totals = repeatable_sum(weights, neighbours.pairs, len(heights)).add_(1)
    links = _marginals(peaks, neighbours, weights, totals, len(seed.links))
    log_odds = heights + totals.log() - direction.emitted_lengths * math.log(settings.null_probability)
    samples = _samples(peaks, neighbours, weights / take(totals, neighbours.pairs)) if training else None
    return Posterior(links, log_odds, seed.jump_counts, samples)


def _with_null(links: Tensor) -> Tensor:
    return torch.cat([(1 - links.sum(0, keepdim=True)).clamp_(min=0), links])


def likeliest_origins(links: Tensor, lengths: Tensor) -> Tensor:
    """[J, B] from [I, J, B] posteriors and the emitted sentences' lengths."""
    return _with_null(links).max(0).indices.masked_fill_(inside(links.shape[1], lengths) == 0, len(links) + 1)


def _allowed(links: Tensor, direction: Direction, settings: AlignerSettings) -> Tensor:
    """[I + 1, J, B] the origins that each word may try: the few that the HMM finds likely enough."""
    beliefs = _with_null(links)
    origins, width, size = beliefs.shape
    real = inside(origins, direction.given_lengths + 1)[:, None] * inside(width, direction.emitted_lengths)
    cells = where_true((beliefs >= settings.least_posterior).logical_and_(real).flatten())
    best, _ = best_in_group(beliefs.take(cells), cells % (width * size), width * size, settings.most_origins)
    return real.new_zeros(real.numel(), dtype=torch.bool).index_fill_(0, take(cells, best), True).view_as(real)


def scorer(direction: Direction, settings: AlignerSettings) -> Score:
    """The function that scores alignments, relative to the one in which null translates to every word."""
    view = direction.fertility
    assert view is not None
    height, width, size = direction.counts.shape
    odds = direction.odds(direction.jumps.new_tensor(settings.null_probability / (1 - settings.null_probability)))
    lexical = odds.new_zeros(height + 2, width, size)
    torch.log(odds.clamp_(min=1e-30), out=lexical[1:-1])
    places = torch.arange(width, device=odds.device)[:, None] * size

    def score(origins: Tensor, pairs: Tensor) -> Tensor:
        words = take(lexical.view(-1), torch.add(places + pairs, origins, alpha=width * size)).sum(0)
        return words + view.tables.log_prior(Cepts(view.sentences, origins, pairs), view.stems, settings)

    return score


def find_peaks(current: Tensor, allowed: Tensor, score: Score) -> tuple[Tensor, Tensor, Changes, Tensor]:
    """From [J, B] origins, through [I + 1, J, B] allowed links, to peaks, their scores, their neighbours and gains."""
    size = current.shape[1]
    heights = score(current, torch.arange(size, device=current.device))
    options = allowed.permute(2, 1, 0).nonzero()  # [M, 3] (pair, word, origin)
    finished = []
    while True:
        changes = _neighbours(current, options, allowed)
        gains = _score_each(changes, current, score) - take(heights, changes.pairs)
        better = where_true(gains > _LEAST_GAIN)
        climbing = allowed.new_zeros(size).index_fill_(0, take(changes.pairs, better), True)
        at_peak = where_true(~take(climbing, changes.pairs))
        finished.append((changes.select(at_peak), take(gains, at_peak)))
        if not len(better):
            neighbours, losses = zip(*finished, strict=True)
            return current, heights, Changes.concatenate(list(neighbours)), torch.cat(losses)
        current = _step(current, heights, changes.select(better), take(gains, better), score, len(allowed))
        options = take(options, where_true(take(climbing, options[:, 0])))


def _neighbours(current: Tensor, options: Tensor, allowed: Tensor) -> Changes:
    old = current[options[:, 1], options[:, 0]]
    moves = where_true(old != options[:, 2])
    old, (pairs, words, new) = take(old, moves), take(options, moves).unbind(1)
    # A swap is a move, and the move back of a later word that has the new origin.
    move, partners = (take(current.T.short().contiguous(), pairs) == new.short()[:, None]).nonzero().unbind(1)
    kept = where_true((partners > take(words, move)) & allowed[take(old, move), partners, take(pairs, move)])
    move, partners = take(move, kept), take(partners, kept)
    swaps = Changes(take(pairs, move), torch.stack([take(words, move), partners]), torch.stack([new, old])[:, move])
    return Changes.concatenate([Changes(pairs, words.expand(2, -1), new.expand(2, -1)), swaps])


def _score_each(changes: Changes, current: Tensor, score: Score) -> Tensor:
    step = _WORDS_AT_ONCE * batch_scale(current.device) // len(current)
    parts = (changes.select(slice(first, first + step)) for first in range(0, max(len(changes.pairs), 1), step))
    return torch.cat([score(part.each(current), part.pairs) for part in parts])


def _step(current: Tensor, heights: Tensor, changes: Changes, gains: Tensor, score: Score, origins: int) -> Tensor:
    """Make all the gainful changes that share no word, unless the best alone does better. Updates `heights`."""
    width, size = current.shape
    order = gains.argsort(descending=True, stable=True)
    changes, gains = changes.select(order), take(gains, order)
    cepts = torch.cat([changes.origins, current[changes.words, changes.pairs]])
    touched = torch.cat([changes.words, torch.where(cepts == NULL, changes.words[0], width + cepts)])
    claims = touched * size + changes.pairs  # [6, N]
    ranks = torch.arange(len(gains), device=gains.device).expand_as(claims)
    winners = segment_min(ranks.flatten(), claims.flatten(), (width + origins) * size, len(gains))
    bold = changes.select(where_true((take(winners, claims) == ranks).all(0))).together(current)

    best = segment_argmax(gains, changes.pairs, size)
    pairs = where_true(best < len(gains))
    best = take(best, pairs)
    alone, joint = take(heights, pairs) + take(gains, best), score(take_columns(bold, pairs), pairs)
    heights[pairs] = alone.maximum(joint)
    bold[:, pairs] = torch.where(joint > alone, take_columns(bold, pairs), changes.select(best).each(current))
    return bold


def _marginals(peaks: Tensor, neighbours: Changes, weights: Tensor, totals: Tensor, height: int) -> Tensor:
    """[I, J, B] the share of each link among the peak, which weighs 1, and its neighbours."""
    width, size = peaks.shape
    first, second = neighbours.words
    shares = torch.cat([weights, weights * (first != second)])
    cells = ((neighbours.origins * width + neighbours.words) * size + neighbours.pairs).flatten()
    links = repeatable_sum(shares, cells, (height + 2) * width * size).view(-1, width, size)
    return links.scatter_(0, peaks[None], totals - links.sum(0, keepdim=True))[1:-1].div_(totals)


def _samples(peaks: Tensor, neighbours: Changes, shares: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """The weighted alignments of `Posterior.samples`. The peak also stands for neighbours too light to count."""
    heavy = where_true(shares > _LEAST_SAMPLE_WEIGHT)
    neighbours, shares, size = neighbours.select(heavy), take(shares, heavy), peaks.shape[1]
    return (
        torch.cat([peaks, neighbours.each(peaks)], 1),
        torch.cat([torch.arange(size, device=peaks.device), neighbours.pairs]),
        torch.cat([1 - repeatable_sum(shares, neighbours.pairs, size), shares]),
    )
