"""The distinct n-grams of a text, counted in shards by their first word.

An n-gram shares a shard with its context. Its suffix is elsewhere, and is found through the text: it is the shorter
n-gram that starts one place later.
"""

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import torch
from torch import Tensor

from pivotmt.progress import track
from pivotmt.tensors.prefixes import first_word_shards, prefix_levels
from pivotmt.tensors.records import Columns
from pivotmt.tensors.segments import take
from pivotmt.tensors.shuffle import Shuffle, job_count, map_within_budget
from pivotmt.tensors.spill import Spill, Ticket
from pivotmt.tensors.workers import parallel_map
from pivotmt.text.vocabulary import END, START

_TOKEN_BYTES = 300  # the peak of counting one shard


@dataclass(frozen=True, eq=False)
class _Places(Columns):
    start: Tensor  # [N] int32
    following: Tensor  # [N] uint8: how many words of its sentence follow, as far as an n-gram reaches


@dataclass(eq=False)
class NgramRun:
    """A shard's G n-grams of one order. The tickets hold [G] int32 columns."""

    rows: slice  # among the n-grams of its order
    contexts: slice  # those of its shard, in the order below
    kept: int  # how many outlast pruning
    ngrams: Ticket  # the context, counted from the shard's first, and the last word
    counts: Ticket
    links: Ticket  # a place where each starts; then, once the order below has been placed, its suffix
    places: Ticket  # where the shard's n-grams start, and which starts there; not kept for the highest order


class CountedText:
    """A text's n-grams and their counts. `orders` has each order's runs, which wait in the spill."""

    def __init__(self, words: Tensor, vocabulary_size: int, pruned_counts: Sequence[int], spill: Spill) -> None:
        # words: [M] with sentence boundaries; pruned_counts: for each order, the highest count that is dropped
        self.spill, self.device, self._words = spill, words.device, words
        occurrences = torch.bincount(words, minlength=vocabulary_size).int()
        shard_of_word, bounds = first_word_shards(occurrences, job_count(len(words) * _TOKEN_BYTES, self.device))
        occurrences[START] = 0
        self.known = occurrences > 0
        every_word = torch.arange(vocabulary_size, dtype=torch.int32, device=self.device)
        nothing = torch.zeros_like(every_word)
        tickets = [nothing, every_word], [occurrences], [nothing], ()
        self.orders = [[NgramRun(slice(0, vocabulary_size), slice(0, 1), vocabulary_size, *tickets)]]
        if len(pruned_counts) > 1:
            self._count(shard_of_word, bounds, pruned_counts[1:])

    def _count(self, shard_of_word: Tensor, bounds: list[int], pruned_counts: Sequence[int]) -> None:
        words, longest = self._words, len(pruned_counts)
        places = _deal_places(words, shard_of_word, len(bounds) - 1, longest, self.spill)

        def count(shard: int) -> list[tuple[int, list[list[Tensor]]]]:
            own = places.get(shard)
            first_words = take(words, own.start) - bounds[shard]
            found = []
            for length, level in enumerate(prefix_levels(words, own.start + 1, own.following, first_words, longest)):
                starts = take(own.start, level.spans)
                counts = torch.bincount(level.prefix, minlength=len(level.word)).int()
                examples = torch.zeros_like(counts).scatter_(0, level.prefix, starts)  # any of its places will do
                placed = [starts, level.prefix.int()] if length + 1 < longest else []
                kept = int((counts > pruned_counts[length]).sum())
                found.append((kept, [[level.parent.int(), level.word.int()], [counts], [examples], placed]))
            return found

        self.orders += [[] for _ in range(longest)]
        counted = map_within_budget(
            count, range(places.shards), lambda shard: places.size(shard) * _TOKEN_BYTES, self.device
        )
        for shard, levels in enumerate(track(counted, "counting n-grams", places.shards)):
            contexts = slice(bounds[shard], bounds[shard + 1])
            for runs, (kept, groups) in zip(self.orders[1:], levels, strict=True):
                first = runs[-1].rows.stop if runs else 0
                rows = slice(first, first + len(groups[0][0]))
                runs.append(NgramRun(rows, contexts, kept, *map(self.spill.put, groups)))
                contexts = rows

    def kept(self) -> list[int]:
        return [sum(run.kept for run in runs) for runs in self.orders]

    def with_extensions(self) -> Iterator[tuple[list[NgramRun], Tensor]]:
        """Each order's runs with their suffixes, and [G] int32: how many distinct words precede each n-gram."""
        ngram_at = self._words  # [M] the n-gram of this order that starts at each place; overwritten

        def link(run: NgramRun) -> Tensor:
            suffixes = take(ngram_at[1:], *self.spill.get(run.links))
            run.links = self.spill.put([suffixes])
            return suffixes

        def place(run: NgramRun) -> None:
            starts, ngrams = self.spill.get(run.places)
            ngram_at.scatter_(0, starts.long(), ngrams + run.rows.start)
            run.places = ()

        while self.orders:
            runs = self.orders.pop(0)
            extensions = ngram_at.new_zeros(runs[-1].rows.stop)
            if self.orders:
                list(parallel_map(place, [run for run in runs if run.places], self.device))
                for suffixes in parallel_map(link, self.orders[0], self.device):
                    extensions.scatter_add_(0, suffixes.long(), suffixes.new_ones(1).expand_as(suffixes))
            yield runs, extensions


def _deal_places(words: Tensor, shard_of_word: Tensor, shards: int, longest: int, spill: Spill) -> Shuffle[_Places]:
    places = Shuffle(_Places, shards, spill)

    def deal(bounds: tuple[int, int]) -> tuple[_Places, Tensor]:
        start, stop = bounds
        goes_on = words[start : stop + longest] != END  # END is the text's last word, so nothing that counts wraps
        following = goes_on.to(torch.uint8)
        for _ in range(longest - 1):
            following = (following.roll(-1) + 1) * goes_on
        starts = torch.arange(start, stop, dtype=torch.int32, device=words.device)
        return places.deal(_Places(starts, following[: stop - start]), take(shard_of_word, words[start:stop]))

    batches = itertools.pairwise([*range(0, len(words), len(words) // shards + 1), len(words)])
    for dealt in parallel_map(deal, batches, words.device):
        places.add(*dealt)
    return places
