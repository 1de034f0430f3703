"""The exchange step of Kneser and Ney (1993), for a batch of words at once.

Up to a constant, the log-likelihood of a class bigram model is sum f(N[c, d]) - 2 sum f(N[c]), with f(x) = x log x.
A word is worth to a class what its counts add to that. Few different counts occur, so each (neighbouring class, count)
is valued once against all K classes, and a word's values are a sum of those rows. The few cells that a word changes
from both sides are valued as if the two changes were apart.
"""

from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn.functional import embedding_bag

from pivotmt.tensors.ragged import Ragged
from pivotmt.tensors.segments import offsets_of, order_by_group, segment_min, segment_sum, take, where_true

_ALMOST_ZERO = 1e-6
_LEAST_GAIN = 1e-3  # above rounding, so that words do not wander between equal classes
_MERGED_AT_ONCE = 1 / 12  # of the classes


@dataclass(frozen=True, eq=False)
class Bigrams:
    """A text's word and bigram counts. Words are numbered by falling frequency, and the sentence boundary last."""

    counts: Tensor  # [V + 1] of each word
    neighbours: Ragged  # row 2w holds the words after w, and row 2w + 1 those before it, as [M, 2] (word, count)


@dataclass(frozen=True, eq=False)
class WordBatch:
    words: Tensor  # [W]
    weights: Tensor  # [W] their counts
    rows: Tensor  # [M] for each neighbour, twice the word's place in `words`, plus 1 if the neighbour comes first
    neighbours: Tensor  # [M]
    counts: Tensor  # [M]

    @staticmethod
    def of(bigrams: Bigrams, words: Tensor) -> "WordBatch":
        own = bigrams.neighbours.select(torch.stack([2 * words, 2 * words + 1], 1).flatten())
        return WordBatch(words, take(bigrams.counts, words), own.owners(), *own.values.T.contiguous())


class Partition:
    """Words in classes: 0 to K - 1 are open, K holds the words that wait for one, and K + 1 the sentence boundary."""

    def __init__(self, bigrams: Bigrams, count: int) -> None:
        """Each of the K commonest words founds a class."""
        self.count = count
        self.classes = torch.arange(len(bigrams.counts), device=bigrams.counts.device).clamp_(max=count)
        self.classes[-1] = count + 1
        rows = bigrams.neighbours.owners()
        neighbours, counts = bigrams.neighbours.values.unbind(1)
        cells = take(self.classes, rows >> 1) * self.width + take(self.classes, neighbours)
        self.pairs = segment_sum(counts * (1 - (rows & 1)), cells, self.width**2)  # N[c, d], flat
        self.sizes = segment_sum(bigrams.counts, self.classes, self.width)  # N[c]

    @property
    def width(self) -> int:
        return self.count + 2

    def exchange(self, batch: WordBatch) -> float:
        """Move words to their best classes, and return what the moves would gain one by one."""
        own = take(self.classes, batch.words)
        values, staying = self._values(batch, own)
        best, targets = values.max(1)
        gains = best.sub_(staying)
        movers = self._admit(where_true((gains > _LEAST_GAIN) & (own < self.count)), gains, own, targets, batch.weights)
        moving = (own == self.count).index_fill_(0, movers, True)
        self._move(batch, own, torch.where(moving, targets, own))
        return float(take(gains, movers).sum())

    def _contexts(self) -> Tensor:
        """[2 * width, K] how often each class stands after each open class, and then how often before."""
        pairs = self.pairs.view(self.width, self.width).float()
        return torch.cat([pairs.T[:, : self.count], pairs[:, : self.count]])

    def _values(self, batch: WordBatch, own: Tensor) -> tuple[Tensor, Tensor]:
        """[W, K] what each word would add to each other class, and [W] what it adds to its own."""
        table, size = self._contexts(), len(own)
        places = batch.rows * self.width + take(self.classes, batch.neighbours)
        dense = segment_sum(batch.counts.int(), places, size * len(table))
        cells = where_true(dense)
        owners, contexts, counts = cells // len(table), cells % len(table), take(dense, cells).long()
        offsets = offsets_of(torch.bincount(owners, minlength=size))

        kinds, kind = torch.unique(counts * len(table) + contexts, return_inverse=True)
        rows = _growth(take(table, kinds % len(table)), (kinds // len(table))[:, None])
        weights, weight = torch.unique_consecutive(batch.weights, return_inverse=True)
        costs = _growth(self.sizes[: self.count].float().repeat(len(weights), 1), weights[:, None])
        values = embedding_bag(kind, rows, offsets[:-1], mode="sum").sub_(take(costs, weight), alpha=2)

        home = own.clamp(max=self.count - 1)  # what a waiting word adds is never used
        others = take(table.flatten(), contexts * self.count + take(home, owners)) - counts
        staying = torch.segment_reduce(_growth(others, counts), "sum", offsets=offsets)
        staying.sub_(_growth((take(self.sizes, home) - batch.weights).float(), batch.weights), alpha=2)
        placed = where_true(own < self.count)
        values[placed, take(own, placed)] = -torch.inf
        return values, staying

    def _admit(self, movers: Tensor, gains: Tensor, own: Tensor, targets: Tensor, weights: Tensor) -> Tensor:
        """The movers that may go. Each chose as if alone, so a class may at most double, and none may empty."""
        movers = take(movers, order_by_group(take(gains, movers), take(targets, movers)))
        goals, mass = take(targets, movers), take(weights, movers)
        ahead = mass.cumsum(0) - mass
        ahead -= take(segment_min(ahead, goals, self.width, torch.iinfo(ahead.dtype).max), goals)
        movers = movers[ahead <= take(self.sizes, goals)]
        homes = take(own, movers)
        return movers[take(segment_sum(take(weights, movers), homes, self.width) < self.sizes, homes)]

    def _move(self, batch: WordBatch, old: Tensor, new: Tensor) -> None:
        picked = where_true(take(old != new, batch.rows >> 1))
        rows, neighbours, counts = (take(part, picked) for part in (batch.rows, batch.neighbours, batch.counts))
        # Rows change first and columns after them, which is right also where both words of a bigram move.
        followers = take(self.classes, neighbours)
        self.classes[batch.words] = new
        leaders = take(self.classes, neighbours)
        for classes, sign in ((old, -1), (new, 1)):
            own = take(classes, rows >> 1)
            cells = torch.where((rows & 1).bool(), leaders * self.width + own, own * self.width + followers)
            self.pairs.scatter_add_(0, cells, sign * counts)
            self.sizes.scatter_add_(0, classes, sign * batch.weights)

    def merge(self, count: int) -> None:
        """Join the classes that lose least by it, as Brown et al. (1992) do, until `count` are left."""
        while self.count > count:
            values = _merging_values(self._contexts().T.contiguous(), self.sizes[: self.count].float())
            best, partners = values.max(1)
            numbers = torch.arange(self.width, device=best.device)
            mutual = where_true((take(partners, partners) == numbers[:-2]) & (partners > numbers[:-2]))
            most = min(self.count - count, int(self.count * _MERGED_AT_ONCE) + 1)
            chosen = take(mutual, take(best, mutual).argsort(descending=True, stable=True)[:most])
            renamed = numbers.scatter(0, take(partners, chosen), chosen).unique(return_inverse=True)[1]
            self.count -= len(chosen)
            self.classes = take(renamed, self.classes)
            self.pairs = segment_sum(self.pairs, (renamed[:, None] * self.width + renamed).flatten(), self.width**2)
            self.sizes = segment_sum(self.sizes, renamed, self.width)


def _merging_values(contexts: Tensor, sizes: Tensor) -> Tensor:
    """[K, K] the change in log-likelihood if two classes were one. Exactly symmetric, so some choice is mutual."""

    def f(counts: Tensor) -> Tensor:
        return counts.add(_ALMOST_ZERO).log_().mul_(counts)

    joined = f(contexts[:, None] + contexts).sum(2) - 2 * f(sizes[:, None] + sizes)
    apart = f(contexts).sum(1) - 2 * f(sizes)
    values = joined - apart[:, None] - apart
    return torch.minimum(values, values.T).fill_diagonal_(-torch.inf)


def _growth(totals: Tensor, counts: Tensor) -> Tensor:
    """f(total + count) - f(total), in a form that float32 can bear. Overwrites `totals`."""
    counts = counts.float()
    grown = totals.clamp_(min=_ALMOST_ZERO) + counts
    return (counts / totals).log1p_().mul_(totals).addcmul_(grown.log_(), counts)
