"""One table from the finished shards, each of which has a trie of its own and waits in a spill."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor

from pivotmt.phrases.compact import BYTES_TO_PACK, packed_column
from pivotmt.phrases.pairs import Pairs
from pivotmt.phrases.table import PAIR_COLUMNS, PhraseTrie
from pivotmt.tensors.memory import require_room
from pivotmt.tensors.packed import Column
from pivotmt.tensors.segments import expand_ranges, offsets_of, take
from pivotmt.tensors.spill import Spill, Ticket
from pivotmt.tensors.workers import parallel_map

_REMEDY = "prune it harder, as with phrases.prune_from=0, phrases.prune_words=4 and phrases.prune_count=2"


@dataclass(frozen=True, eq=False)
class FinishedShard:
    """A shard's scored pairs, with its trie cut down to the phrases that lead to them."""

    keys: Tensor  # [S - 1] of the phrases that have pairs and their prefixes, without the empty one
    pairs: Pairs  # by source phrase
    sizes: Tensor  # [2, longest] its phrases of each length, and its pairs

    @staticmethod
    def of(trie: PhraseTrie, pairs: Pairs, longest: int) -> "FinishedShard":
        counts = torch.bincount(pairs.sources, minlength=len(trie))
        levels = trie.with_prefixes(counts > 0, longest)
        kept = torch.cat([counts.new_zeros(1), *levels])
        renumbered = torch.zeros_like(counts).scatter_(0, kept, torch.arange(len(kept), device=kept.device))
        sizes = [[len(level) for level in levels], [int(take(counts, level).sum()) for level in levels]]
        pairs = Pairs(take(renumbered, pairs.sources).int(), *pairs.columns[1:])
        return FinishedShard(_with_parents(take(trie.keys, kept[1:]), renumbered), pairs, counts.new_tensor(sizes))


def merge_shards(tickets: Sequence[Ticket], sizes: Tensor, spill: Spill) -> tuple[PhraseTrie, Tensor, dict[str, Any]]:
    """The trie, each phrase's offset, and the packed PAIR_COLUMNS.

    A ticket holds a shard's keys and its pairs. Phrases are numbered by length, then by first word, so a shard
    fills one run of the table for each length.
    """
    # sizes: [shards, 2, longest]
    by_length = sizes.permute(1, 2, 0).flatten(1)  # [2, longest * shards]
    starts = (by_length.cumsum(1) - by_length).view(2, -1, len(sizes)).permute(2, 0, 1)  # like sizes
    phrases, pairs = by_length.sum(1).tolist()
    require_room(pairs * BYTES_TO_PACK + 16 * phrases, spill.device, f"a table of {pairs:,} phrase pairs", _REMEDY)
    keys, offsets = sizes.new_full((phrases + 1,), -1), sizes.new_zeros(phrases + 2)

    def place(shard: int) -> None:
        own_keys, sources = spill.get(tickets[shard][:2])
        ids = expand_ranges(starts[shard, 0] + 1, sizes[shard, 0])[1]
        keys.scatter_(0, ids, _with_parents(own_keys, torch.cat([ids.new_zeros(1), ids])))
        offsets.scatter_(0, ids + 1, torch.bincount(sources, minlength=len(ids) + 1)[1:])

    list(parallel_map(place, range(len(tickets)), spill.device))
    in_shards = [list(itertools.pairwise(offsets_of(own).tolist())) for own in sizes[:, 1]]
    rows = [slice(*bounds) for of_length in zip(*in_shards, strict=True) for bounds in of_length]

    def pack(name: str) -> Column:
        own = [[ticket[2 + PAIR_COLUMNS.index(name)]] for ticket in tickets]
        return packed_column(name, _Runs(spill, list(zip(itertools.cycle(own), rows))))

    columns = dict(zip(PAIR_COLUMNS, parallel_map(pack, PAIR_COLUMNS, spill.device), strict=True))
    return PhraseTrie(keys, max(int(sizes[:, 0].any(0).sum()), 1)), offsets.cumsum_(0), columns


@dataclass(frozen=True, eq=False)
class _Runs(Sequence[Tensor]):
    """A column's runs of rows, each read when it is asked for, so that the plain column is never whole."""

    spill: Spill
    places: list[tuple[Ticket, slice]]

    def __len__(self) -> int:
        return len(self.places)

    def __getitem__(self, number: Any) -> Any:
        return self.spill.get(*self.places[number])[0]


def _with_parents(keys: Tensor, renumbered: Tensor) -> Tensor:
    return take(renumbered, keys >> 32) << 32 | keys & 0xFFFFFFFF
