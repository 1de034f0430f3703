"""Several tables seen through one pair of vocabularies and one trie."""

from collections.abc import Iterable, Iterator, Sequence

import torch
from torch import Tensor
from torch.nn.functional import pad

from pivotmt.phrases.pairs import Pairs, assemble_table
from pivotmt.phrases.rows import LAYOUT, orientation_probabilities
from pivotmt.phrases.table import STANDARD_SCORES, PhraseTable, PhraseTrie
from pivotmt.tensors.memory import release_freed_memory
from pivotmt.tensors.segments import expand_ranges, offsets_of, shard_bounds, take, where_true
from pivotmt.tensors.workers import batch_scale
from pivotmt.text.vocabulary import Vocabulary

PAIRS_A_SHARD = 300_000


class TableUnion:
    """The source phrases of all the tables, cut into `shards` whose pairs can be read from each table."""

    def __init__(self, tables: Sequence[PhraseTable]) -> None:
        self.tables, self.device = tables, tables[0].device
        self.source_vocabulary = Vocabulary.of(word for table in tables for word in table.source_vocabulary.words)
        self.target_vocabulary = Vocabulary.of(word for table in tables for word in table.target_vocabulary.words)
        self.target_ids = [self.target_vocabulary.ids(table.target_vocabulary.words, self.device) for table in tables]
        self.width = max(table.targets.shape[1] for table in tables)
        self.layout = LAYOUT if any(table.layout for table in tables) else None
        self.sources, self.own_phrase = self._join_tries()
        counts = sum(take(table.offsets[:].diff(), own) for table, own in zip(tables, self.own_phrase, strict=True))
        assert isinstance(counts, Tensor)
        self.shards = shard_bounds(offsets_of(counts), PAIRS_A_SHARD * batch_scale(self.device))

    def _join_tries(self) -> tuple[PhraseTrie, list[Tensor]]:
        """The trie of all phrases that lead to a pair, and for each table [S] its own id of each, or 0."""
        longest = max(table.sources.longest for table in self.tables)
        words = [self.source_vocabulary.ids(table.source_vocabulary.words, self.device) for table in self.tables]
        joined = [table.offsets[:1].new_zeros(len(table.sources)) for table in self.tables]  # own id -> union id
        levels, size = [joined[0].new_full((1,), -1)], 1
        for owns in zip(
            *(table.sources.with_prefixes(table.offsets[:].diff() > 0, longest) for table in self.tables), strict=True
        ):
            keys = []
            for table, own, word_ids, ids in zip(self.tables, owns, words, joined, strict=True):
                key = take(table.sources.keys, own)
                keys.append(take(ids, key >> 32) << 32 | take(word_ids, key & 0xFFFFFFFF))
            level, inverse = torch.unique(torch.cat(keys), return_inverse=True)
            for own, ids, places in zip(owns, joined, inverse.split(list(map(len, owns))), strict=True):
                ids.scatter_(0, own, places + size)
            levels.append(level)
            size += len(level)
        owns = tuple(where_true(ids) for ids in joined)
        own_phrase = [
            own.new_zeros(size).scatter_(0, take(ids, own), own).int() for ids, own in zip(joined, owns, strict=True)
        ]
        return PhraseTrie(torch.cat(levels), longest), own_phrase

    def pairs(self, number: int, bounds: tuple[int, int]) -> Pairs:
        """One table's pairs for a shard, with STANDARD_SCORES, and LAYOUT's orientations as plain probabilities."""
        table, own = self.tables[number], self.own_phrase[number][slice(*bounds)]
        starts = take(table.offsets, own)
        source, row = expand_ranges(starts, take(table.offsets, own + 1) - starts)
        targets = take(self.target_ids[number], take(table.targets, row))
        return Pairs(
            sources=source.add_(bounds[0]).int(),
            targets=pad(targets, (0, self.width - targets.shape[1])),
            scores=take(table.scores, row)[:, : len(STANDARD_SCORES)],
            reordering=orientation_probabilities(table, row).flatten(1)[:, : None if self.layout else 0],
            links=take(table.links, row),
            counts=take(table.counts, row),
        )

    def assemble(self, parts: Iterable[Pairs], extra_scores: Sequence[str]) -> PhraseTable:
        """The table of these pairs. It is the last step, and lets go of the old tables once it has all the parts."""

        def drawn() -> Iterator[Pairs]:
            yield from parts
            self.tables, self.own_phrase = [], []
            release_freed_memory()

        names = (*STANDARD_SCORES, *extra_scores)
        return assemble_table(drawn(), self.sources, self.source_vocabulary, self.target_vocabulary, self.layout, names)
