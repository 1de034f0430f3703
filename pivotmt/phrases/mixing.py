"""One table from several, as a linear mixture.

A source phrase mixes the tables that know it. Each table's share of a pair's probability becomes a feature: that
share is the derivative of the pair's score by the table's log weight, so tuning it tunes the mixture.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import torch
from torch import Tensor

from pivotmt.phrases.pairs import Pairs
from pivotmt.phrases.rows import DIRECT, INVERSE, pair_groups
from pivotmt.phrases.table import SHARE, PhraseTable
from pivotmt.phrases.union import TableUnion
from pivotmt.progress import track
from pivotmt.tensors.segments import (
    repeatable_sum,
    segment_argmax,
    segment_logsumexp,
    segment_max,
    sum_of_counts,
    take,
    where_true,
)
from pivotmt.tensors.workers import parallel_map


@dataclass(frozen=True, eq=False)
class Component:
    name: str
    table: PhraseTable
    weight: float


def mix(components: list[Component], keep: int | None, good_enough: float | None = None) -> PhraseTable:
    """Mix tables. With `good_enough`, a source phrase takes them in order, until one has a target that probable.

    `components` is emptied, so that their tables can go before the result is packed.
    """
    union = TableUnion([component.table for component in components])
    priors = torch.tensor([component.weight for component in components], device=union.device)

    def mix_shard(bounds: tuple[int, int]) -> Pairs:
        parts = [union.pairs(number, bounds) for number in range(len(priors))]
        if good_enough is not None:
            parts = _back_off(parts, bounds, good_enough)
        return _mix(parts, bounds, priors).best(keep)

    mixed = track(parallel_map(mix_shard, union.shards, union.device), "mixing", len(union.shards))
    # The shares add up to one, so the first says nothing that the others and the phrase count do not.
    shares = [SHARE + component.name for component in components[1:]]
    components.clear()
    return union.assemble(mixed, shares)


def _back_off(parts: Sequence[Pairs], bounds: tuple[int, int], good_enough: float) -> list[Pairs]:
    best, wanted = parts[0].counts.new_zeros(bounds[1] - bounds[0]), []
    for pairs in parts:
        phrase = pairs.sources - bounds[0]
        wanted.append(pairs.select(where_true(take(best, phrase) < good_enough)))
        best = torch.maximum(best, segment_max(pairs.scores[:, DIRECT].exp(), phrase, len(best), 0))
    return wanted


def _mix(parts: Sequence[Pairs], bounds: tuple[int, int], priors: Tensor) -> Pairs:
    rows = Pairs.concatenate(parts)  # N
    part = torch.repeat_interleave(priors.new_tensor(list(map(len, parts)), dtype=torch.int64))  # [N]
    cell = part.add(rows.sources - bounds[0], alpha=len(parts))
    known = priors.new_zeros((bounds[1] - bounds[0]) * len(parts)).index_fill_(0, cell, 1).view(-1, len(parts)) * priors
    weight = take((known / known.sum(1, keepdim=True)).view(-1), cell)  # [N]
    pair, size = pair_groups(rows.sources, rows.targets)

    # Lexical weights describe the pair itself, so they are averaged over only the tables that have it.
    own_weight = weight / take(repeatable_sum(weight, pair, size), pair)
    scores = repeatable_sum(rows.scores * own_weight[:, None], pair, size)
    for column in (INVERSE, DIRECT):
        scores[:, column] = segment_logsumexp(rows.scores[:, column] + weight.log(), pair, size)
    share = (rows.scores[:, DIRECT] - take(scores[:, DIRECT], pair)).exp_().mul_(weight)  # [N]
    shares = share.new_zeros(size * len(parts)).scatter_(0, part.add(pair, alpha=len(parts)), share)
    return replace(
        rows.select(segment_argmax(share, pair, size)),
        scores=torch.cat([scores, shares.view(size, len(parts))[:, 1:]], dim=1),
        reordering=repeatable_sum(rows.reordering * share[:, None], pair, size).log_(),
        counts=sum_of_counts(rows.counts, pair, size),
    )
