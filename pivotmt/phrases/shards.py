"""The distinct phrase pairs of a corpus: extracted by batches of sentences, then counted by runs of source phrases."""

import functools
import itertools
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import TypeVar

import torch
from torch import Tensor

from pivotmt.phrases.counting import PairCounts, count_pairs, typical_occurrences
from pivotmt.phrases.extract import Blocks, extract_blocks
from pivotmt.phrases.reordering import count_orientations, orientation_scores
from pivotmt.phrases.settings import PhraseSettings
from pivotmt.phrases.table import PhraseTrie
from pivotmt.progress import track
from pivotmt.tensors.ragged import Ragged
from pivotmt.tensors.segments import take, where_true
from pivotmt.tensors.workers import parallel_map

Item = TypeVar("Item")

# Sizes that stay in a CPU's cache, or fill a GPU. Results do not depend on them.
BATCH_CELLS = 2_000_000
SHARD_BLOCKS = 200_000
_GPU_FACTOR = 64
_MOST_SHARDS = 128


@dataclass(frozen=True, eq=False)
class Shard:
    """All P pairs of a run of source phrases."""

    pairs: PairCounts
    examples: Blocks  # an occurrence of each pair, with its most frequent links
    reordering: Tensor  # [P, R] log probabilities


@dataclass(frozen=True, eq=False)
class CountedCorpus:
    sources: PhraseTrie  # also holds the words that have no pair
    shard_of: Tensor  # [S] uint8, rising
    shards: list[Shard]
    target_phrases: int  # target ids are below this
    longest_target: int


def count_corpus(source: Ragged, target: Ragged, links: Ragged, settings: PhraseSettings) -> CountedCorpus:
    device = source.device
    scale = 1 if device.type == "cpu" else _GPU_FACTOR
    batches = _batches(source, target, BATCH_CELLS * scale)
    extract = functools.partial(extract_blocks, source, target, links, longest=settings.longest)
    blocks = list(track(parallel_map(extract, batches, device), "extracting phrases", len(batches)))

    sides = [
        (source.values, _reach(source, ((batch.source_start, batch.source_length) for batch in blocks))),
        (target.values, _reach(target, ((batch.target_start, batch.target_length) for batch in blocks))),
    ]
    (sources, source_ids), (targets, target_ids) = parallel_map(lambda side: _name_spans(*side), sides, device)

    shard_of, parts = _split_into_shards(blocks, source_ids, len(sources), SHARD_BLOCKS * scale)
    counted = parallel_map(lambda part: _count(part, source_ids, target_ids, settings), drain(parts), device)
    shards = list(track(counted, "counting phrases", len(parts)))
    return CountedCorpus(sources, shard_of, shards, len(targets), targets.longest)


def drain(items: list[Item]) -> Iterator[Item]:
    """Empty a list from the front, so that each item is freed once it has been used."""
    while items:
        yield items.pop(0)


def _batches(source: Ragged, target: Ragged, cells: int) -> list[range]:
    batch = ((source.lengths + 2) * (target.lengths + 2)).cumsum(0) // cells
    bounds = [0, *(where_true(batch.diff() > 0) + 1).tolist(), len(source)]
    return list(itertools.starmap(range, itertools.pairwise(bounds)))


def _reach(text: Ragged, spans: Iterable[tuple[Tensor, Tensor]]) -> Tensor:
    """[tokens] the length of the longest span that starts at each token, and at least 1."""
    reach = torch.ones_like(text.values, dtype=torch.uint8)
    for starts, lengths in spans:
        reach.scatter_reduce_(0, starts.long(), lengths, "amax")
    return reach


def _name_spans(words: Tensor, reach: Tensor) -> tuple[PhraseTrie, Tensor]:
    return PhraseTrie.of_spans(words, torch.arange(len(words), dtype=torch.int32, device=words.device), reach)


def _phrase_ids(ids: Tensor, starts: Tensor, lengths: Tensor) -> Tensor:
    return take(ids.view(-1), lengths.long().sub_(1).add_(starts, alpha=ids.shape[1]))


def _split_into_shards(
    blocks: list[Blocks], source_ids: Tensor, phrases: int, size: int
) -> tuple[Tensor, list[Sequence[Blocks]]]:
    """[phrases] the shard of each source phrase, and each shard's blocks. Empties `blocks`."""
    count = min(sum(map(len, blocks)) // size + 1, _MOST_SHARDS)
    load = torch.bincount(source_ids.view(-1), minlength=phrases)
    load[0] = 0
    shard_of = (load.cumsum(0) // (int(load.sum()) // count + 1)).to(torch.uint8)

    def split(batch: Blocks) -> list[Blocks]:
        return batch.split(take(shard_of, _phrase_ids(source_ids, batch.source_start, batch.source_length)), count)

    return shard_of, list(zip(*parallel_map(split, drain(blocks), source_ids.device), strict=True))


def _count(parts: Sequence[Blocks], source_ids: Tensor, target_ids: Tensor, settings: PhraseSettings) -> Shard:
    blocks = Blocks.concatenate(parts)
    sources = _phrase_ids(source_ids, blocks.source_start, blocks.source_length)
    pairs, pair = count_pairs(sources, _phrase_ids(target_ids, blocks.target_start, blocks.target_length))
    examples = blocks.select(typical_occurrences(blocks.links, pair, len(pairs)))
    model = settings.reordering_model
    if model is None:
        return Shard(pairs, examples, torch.zeros(len(pairs), 0, device=pair.device))
    if model.condition == "f":
        source = torch.unique_consecutive(pairs.sources, return_inverse=True)[1]
        counts = count_orientations(model.layout, blocks.backward, blocks.forward, take(source, pair), len(pairs))
        counts = take(counts, source)
    else:
        counts = count_orientations(model.layout, blocks.backward, blocks.forward, pair, len(pairs))
    return Shard(pairs, examples, orientation_scores(model.layout, counts, settings.reordering_smoothing))
