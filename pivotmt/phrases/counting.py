"""From occurrences to distinct phrase pairs and their smoothed probabilities."""

from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch import Tensor

from pivotmt.phrases.columns import Columns
from pivotmt.tensors.segments import segment_argmax, segment_max, segment_sum, take, where_true

_FALLBACK_DISCOUNTS = (0.5, 1.0, 1.5)


@dataclass(frozen=True, eq=False)
class PairCounts(Columns):
    """P distinct pairs, sorted by source phrase, then by target phrase."""

    sources: Tensor  # [P] int32
    targets: Tensor  # [P] int32
    counts: Tensor  # [P] int32


def count_pairs(sources: Tensor, targets: Tensor) -> tuple[PairCounts, Tensor]:
    """The distinct pairs among N occurrences, and [N] the pair of each."""
    lowest, base = (int(sources.min()), int(targets.max()) + 1) if len(sources) else (0, 1)
    keys = (sources - lowest).long().mul_(base).add_(targets)
    keys, pair, counts = torch.unique(keys, return_inverse=True, return_counts=True)
    return PairCounts((keys // base + lowest).int(), (keys % base).int(), counts.int()), pair


def typical_occurrences(links: Tensor, pair: Tensor, pairs: int) -> Tensor:
    """[pairs] an occurrence of each pair that has its most frequent links; of equally frequent ones, the lowest."""
    chosen = segment_max(links, pair, pairs, 0)
    disputed = torch.zeros(pairs, dtype=torch.bool, device=pair.device)
    disputed.index_fill_(0, take(pair, where_true(links != take(chosen, pair))), True)
    rivals = where_true(take(disputed, pair))
    patterns, pattern = torch.unique(take(links, rivals), return_inverse=True)
    votes = count_pairs(take(pair, rivals), pattern)[0]
    contested, contest = torch.unique_consecutive(votes.sources, return_inverse=True)
    winners = take(votes.targets, segment_argmax(votes.counts, contest, len(contested)))
    chosen.scatter_(0, contested.long(), take(patterns, winners))
    typical = where_true(links == take(chosen, pair))
    return segment_max(typical, take(pair, typical), pairs, 0)


def kneser_ney_discounts(pairs_by_count: Sequence[int]) -> tuple[float, ...]:
    """For counts of 1, 2 and more, from how many pairs were seen 1 to 4 times; capped as in Moses."""
    n = [0, *pairs_by_count]
    if not all(pairs_by_count):
        return _FALLBACK_DISCOUNTS
    y = n[1] / (n[1] + 2 * n[2])
    discounts = tuple(min(k - (k + 1) * y * n[k + 1] / n[k], k - 0.1) for k in (1, 2, 3))
    return discounts if min(discounts) > 0 else _FALLBACK_DISCOUNTS


@dataclass(frozen=True, eq=False)
class Totals:
    """What the probabilities of a shard's pairs need to know of the other shards."""

    target_counts: Tensor  # [target phrases] int32: occurrences
    target_partners: Tensor  # [target phrases] int32: distinct source phrases
    pairs: int
    discounts: tuple[float, ...]

    @staticmethod
    def of(shards: Sequence[PairCounts], target_phrases: int, smoothed: bool) -> "Totals":
        counts, partners = shards[0].counts.new_zeros(2, target_phrases)
        by_count = counts.new_zeros(6, dtype=torch.int64)
        for shard in shards:
            targets = shard.targets.long()
            counts.scatter_add_(0, targets, shard.counts)
            partners.scatter_add_(0, targets, torch.ones_like(shard.counts))
            by_count += torch.bincount(shard.counts.clamp(max=5), minlength=6)
        discounts = kneser_ney_discounts(by_count[1:5].tolist()) if smoothed else (0.0, 0.0, 0.0)
        return Totals(counts, partners, sum(map(len, shards)), discounts)

    def log_probabilities(self, shard: PairCounts) -> tuple[Tensor, Tensor]:
        """[P] inverse and direct, for a shard that holds all the pairs of its source phrases.

        Foster, Kuhn and Johnson (2006), in Moses' form: p(t | s) = (c(s, t) - D + D n(s) n(t) / pairs) / c(s),
        where n counts a phrase's distinct partners and D is the pair's own discount.
        """
        _, source, partners = torch.unique_consecutive(shard.sources, return_inverse=True, return_counts=True)
        source_counts = take(segment_sum(shard.counts, source, len(partners)), source)
        discount = take(torch.tensor(self.discounts, device=source.device), shard.counts.clamp(max=3) - 1)
        backoff = take(partners, source).float() * take(self.target_partners, shard.targets) / self.pairs
        smoothed = shard.counts - discount + discount * backoff
        inverse, direct = smoothed / take(self.target_counts, shard.targets), smoothed / source_counts
        return inverse.clamp_(max=1).log_(), direct.clamp_(max=1).log_()
