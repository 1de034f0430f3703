"""From occurrences to distinct phrase pairs and their smoothed probabilities."""

from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch import Tensor

from pivotmt.lm.kneser_ney import FALLBACK_DISCOUNTS, discounts_of
from pivotmt.tensors.records import Columns
from pivotmt.tensors.segments import segment_argmax, segment_max, segment_sum, take, where_true


@dataclass(frozen=True, eq=False)
class PairCounts(Columns):
    """P distinct pairs, sorted by source phrase, then by target phrase."""

    sources: Tensor  # [P] int32
    targets: Tensor  # [P] int32
    counts: Tensor  # [P] int32


def count_pairs(sources: Tensor, targets: Tensor) -> tuple[PairCounts, Tensor]:
    """The distinct pairs among N occurrences, and [N] the pair of each."""
    bits = int(targets.max()).bit_length() if len(targets) else 0  # short keys sort faster
    keys, pair, counts = torch.unique(
        targets.long().add(sources, alpha=1 << bits), return_inverse=True, return_counts=True
    )
    return PairCounts((keys >> bits).int(), (keys & (1 << bits) - 1).int(), counts.int()), pair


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


@dataclass(frozen=True, eq=False)
class Report(Columns):
    """What one shard saw of some target phrases."""

    keys: Tensor  # [T] int64 hashes
    counts: Tensor  # [T] int32: occurrences
    partners: Tensor  # [T] int32: distinct source phrases
    shard: Tensor  # [T] int32
    row: Tensor  # [T] int32 in that shard's tally, or -1 if it has kept no pair with this target


@dataclass(frozen=True, eq=False)
class Correction(Columns):
    """The totals over all shards, for the rows of a tally that other shards add to."""

    row: Tensor
    counts: Tensor
    partners: Tensor

    def applied_to(self, totals: Tensor) -> Tensor:
        return totals.index_copy(0, self.row.long(), torch.stack([self.counts, self.partners], dim=1))


def add_up_reports(reports: Report) -> tuple[Correction, Tensor]:
    """From all the reports on some target phrases, the corrections and the shard that each is for."""
    keys, target = torch.unique(reports.keys, return_inverse=True)
    counts, partners = (segment_sum(column, target, len(keys)) for column in (reports.counts, reports.partners))
    wrong = where_true((take(counts, target) != reports.counts) & (reports.row >= 0))
    target = take(target, wrong)
    corrections = Correction(take(reports.row, wrong), take(counts, target), take(partners, target))
    return corrections, take(reports.shard, wrong)


@dataclass(frozen=True)
class Smoothing:
    """Kneser-Ney smoothing of phrase probabilities: the number of distinct pairs, and the three discounts."""

    pairs: int
    discounts: tuple[float, ...]

    @staticmethod
    def of(pairs_by_count: Sequence[int], smoothed: bool) -> "Smoothing":
        """From how many pairs were seen 0, 1, 2, ... times. The discounts are capped as in Moses."""
        discounts = discounts_of(pairs_by_count, margin=0.1) if pairs_by_count[4] else FALLBACK_DISCOUNTS
        return Smoothing(sum(pairs_by_count), discounts if smoothed else (0.0, 0.0, 0.0))

    def log_probabilities(
        self, counts: Tensor, source: Sequence[Tensor], target: Sequence[Tensor]
    ) -> tuple[Tensor, Tensor]:
        """[P] inverse and direct, from the pairs' counts, and the c and n of each side.

        Foster, Kuhn and Johnson (2006), in Moses' form: p(t | s) = (c(s, t) - D + D n(s) n(t) / pairs) / c(s),
        where n counts a phrase's distinct partners and D is the pair's own discount.
        """
        discount = take(torch.tensor(self.discounts, device=counts.device), counts.clamp(max=3) - 1)
        smoothed = counts - discount + discount * (source[1].float() * target[1] / self.pairs)
        return (smoothed / target[0]).clamp_(max=1).log_(), (smoothed / source[0]).clamp_(max=1).log_()
