"""Exact numbers for sequences of words, one length at a time, and shards that keep sequences with their prefixes."""

from collections.abc import Iterator
from dataclasses import dataclass

import torch
from torch import Tensor

from pivotmt.tensors.segments import offsets_of, take, where_true


@dataclass(frozen=True, eq=False)
class Level:
    """The G distinct prefixes of one length, sorted by parent, then by word."""

    parent: Tensor  # [G] int64: the prefix without its last word, as an index into the level before
    word: Tensor  # [G] int64
    spans: Tensor  # [A] the spans that are so long
    prefix: Tensor  # [A] int64: the prefix of each


def prefix_levels(words: Tensor, starts: Tensor, lengths: Tensor, roots: Tensor, longest: int) -> Iterator[Level]:
    """The levels of N spans of `words`. The [N] `roots` are the parents of their first words."""
    spans, prefix = torch.arange(len(starts), device=words.device), roots.long()
    for length in range(longest):
        alive = where_true(take(lengths, spans) > length)
        spans = take(spans, alive)
        last = take(words, take(starts, spans).add_(length))
        bits = int(last.max()).bit_length() if len(last) else 0  # short keys sort faster
        keys, prefix = torch.unique(take(prefix, alive).mul_(1 << bits).add_(last), return_inverse=True)
        yield Level(keys >> bits, keys & (1 << bits) - 1, spans, prefix)


def first_word_shards(occurrences: Tensor, most: int) -> tuple[Tensor, list[int]]:
    """Cut a vocabulary into runs about equally frequent: [V] int32 each word's shard, and the shards' boundaries."""
    before = offsets_of(occurrences)
    share = before[:-1] // (int(before[-1]) // most + 1)
    _, shard, sizes = torch.unique_consecutive(share, return_inverse=True, return_counts=True)
    return shard.int(), offsets_of(sizes).tolist()
