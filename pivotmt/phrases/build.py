"""A phrase table from a linked corpus, in jobs that workers and ranks share.

Occurrences are extracted by batches of sentences, and counted in shards by their first source word. A target phrase
occurs in many shards, so their tallies are dealt again, by target, and the totals go back to the shards that differ.
"""

import re
from collections.abc import Callable, Iterable
from typing import Any, TypeVar

import torch
from torch import Tensor

from pivotmt.errors import InputError
from pivotmt.phrases.compact import with_packed_index
from pivotmt.phrases.merging import FinishedShard, merge_shards
from pivotmt.phrases.occurrences import Extractor, Occurrences
from pivotmt.phrases.pair_counts import Correction, Report, Smoothing, add_up_reports
from pivotmt.phrases.pairs import Pairs
from pivotmt.phrases.settings import PhraseSettings
from pivotmt.phrases.shards import CountedPairs, count_shard, fallback_pairs, score_pairs
from pivotmt.phrases.table import STANDARD_SCORES, PhraseTable, PhraseTrie
from pivotmt.progress import track
from pivotmt.tensors.memory import release_freed_memory
from pivotmt.tensors.prefixes import first_word_shards
from pivotmt.tensors.ragged import Ragged
from pivotmt.tensors.segments import offsets_of, take
from pivotmt.tensors.shuffle import Shuffle, job_count, map_batches, map_within_budget
from pivotmt.tensors.spill import Spill, Ticket
from pivotmt.text.vocabulary import MOST_TOKENS, Text

Result = TypeVar("Result")

# Peaks of the work on one job.
_OCCURRENCE_BYTES, _TOKEN_BYTES = 200, 600


def build_table(source: Text, target: Text, links: Ragged, settings: PhraseSettings) -> PhraseTable:
    """Extract and score a corpus's phrase pairs. `links` has a row of distinct [source, target] positions a pair."""
    if max(len(source.sentences.values), len(target.sentences.values)) > MOST_TOKENS:
        raise InputError(f"a phrase table is made from at most {MOST_TOKENS:,} tokens a side; use less text")
    with Spill(source.device) as spill:
        builder = _Passes(source, target, links, settings, spill)
        width = builder.extract()
        smoothing = builder.count()
        builder.add_up_targets()
        trie, offsets, columns = builder.score(smoothing, width)
    table = PhraseTable(
        source_vocabulary=source.vocabulary,
        target_vocabulary=target.vocabulary,
        sources=trie,
        offsets=offsets,
        score_names=STANDARD_SCORES,
        layout=settings.reordering_model.layout if settings.reordering_model else None,
        **columns,
    )
    return with_packed_index(table)


class _Passes:
    """The passes, in order. A shard stays with one rank through all of them."""

    def __init__(self, source: Text, target: Text, links: Ragged, settings: PhraseSettings, spill: Spill) -> None:
        self.source, self.target = source.sentences, target.sentences
        self.settings, self.spill, self.device = settings, spill, source.device
        self.extractor = Extractor(self.source, self.target, links, len(source.vocabulary), settings.longest)
        digits = map(re.compile(r"\d").search, source.vocabulary.words)
        self.numbers = torch.tensor(list(map(bool, digits)), device=self.device)  # [V]
        frequencies = torch.bincount(self.source.values, minlength=len(source.vocabulary))
        most = job_count(len(self.source.values) * _TOKEN_BYTES, self.device)
        self.shard_of_word, bounds = first_word_shards(frequencies, most)
        self.words = list(map(range, bounds, bounds[1:]))  # of each shard
        self.occurrences = Shuffle(Occurrences, len(self.words), spill)
        self.reports = Shuffle(Report, len(self.words), spill)
        self.corrections = Shuffle(Correction, len(self.words), spill)
        self.counted: dict[int, Ticket] = {}  # a shard's trie, its own totals of each target, and its pairs

    def extract(self) -> int:
        """Deal all occurrences into shards, and return the length of the longest target phrase."""

        def work(start: int, stop: int) -> tuple[Occurrences, Tensor]:
            found = self.extractor.between(start, stop)
            return self.occurrences.deal(found, take(self.shard_of_word, take(self.source.values, found.source_start)))

        width = 1
        costs = self.source.lengths * (_TOKEN_BYTES + self.target.lengths)  # a grid of links takes a byte a cell
        for found, sizes in map_batches(work, offsets_of(costs), "extracting phrases"):
            width = max(width, int(found.target_length.max())) if len(found) else width
            self.occurrences.add(found, sizes)
        return width

    def count(self) -> Smoothing:
        def work(shard: int) -> tuple[Tensor, tuple[Report, Tensor]]:
            found = self.occurrences.get(shard)
            own = count_shard(shard, found, self.source.values, self.words[shard], self.settings)
            totals = torch.stack([own.tally.counts, own.tally.partners], dim=1)
            self.counted[shard] = self.spill.put([own.sources.keys[:], totals, *own.pairs.columns])
            return own.pairs_by_count, self.reports.deal(own.tally, (own.tally.keys >> 32) % len(self.words))

        pairs_by_count = torch.zeros(6, dtype=torch.int64, device=self.device)
        for own_pairs, dealt in self._each_shard(work, self.occurrences.size, "counting phrases"):
            pairs_by_count += own_pairs
            self.reports.add(*dealt)
        self.occurrences.clear()
        return Smoothing.of(pairs_by_count.tolist(), self.settings.smoothing != "none")

    def add_up_targets(self) -> None:
        def work(shard: int) -> tuple[Correction, Tensor]:
            return self.corrections.deal(*add_up_reports(self.reports.get(shard)))

        for dealt in self._each_shard(work, self.reports.size, "adding up phrases"):
            self.corrections.add(*dealt)
        self.reports.clear()

    def score(self, smoothing: Smoothing, width: int) -> tuple[PhraseTrie, Tensor, dict[str, Any]]:
        def work(shard: int) -> FinishedShard:
            keys, totals, *columns = self.spill.get(self.counted.pop(shard))
            counted = CountedPairs(*columns)
            totals = take(self.corrections.get(shard).applied_to(totals), counted.targets)
            pairs = score_pairs(counted, totals, smoothing, self.target.values, width)
            extra = fallback_pairs(pairs, self.words[shard], self.numbers, self.extractor.lexicon, self.settings)
            best = Pairs.concatenate([pairs, extra] if len(extra) else [pairs]).best(self.settings.keep)
            return FinishedShard.of(PhraseTrie(keys, self.settings.longest), best, self.settings.longest)

        tickets, sizes = [], []
        for shard in self._each_shard(work, lambda shard: self.counted[shard][-1].shape[0], "scoring phrases"):
            tickets.append(self.spill.put([shard.keys, *shard.pairs.columns]))
            sizes.append(shard.sizes)
        self.corrections.clear()
        release_freed_memory(len(self.source.values) * _TOKEN_BYTES)
        return merge_shards(tickets, torch.stack(sizes), self.spill)

    def _each_shard(self, work: Callable[[int], Result], rows: Callable[[int], int], label: str) -> Iterable[Result]:
        shards = range(len(self.words))
        results = map_within_budget(work, shards, lambda shard: rows(shard) * _OCCURRENCE_BYTES, self.device)
        return track(results, label, len(shards))
