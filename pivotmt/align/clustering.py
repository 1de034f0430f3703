"""Word classes that make a class bigram model likely, the aim of mkcls (Och 1999).

Words join by falling frequency. Where few classes are wanted, the search starts with more and merges them, which finds
better classes than annealing does, and sooner.
"""

import math

import torch
from torch import Tensor

from pivotmt.align.exchange import Bigrams, Partition, WordBatch
from pivotmt.settings import require
from pivotmt.tensors.ragged import Ragged
from pivotmt.tensors.segments import first_in_group, merged_counts, segment_sum, shard_bounds, take
from pivotmt.tensors.workers import parallel_map, shared_map
from pivotmt.text.vocabulary import Text

MOST_CLASSES = 2000
_MOST_CLASSES_TO_MERGE = 160  # merging takes time in the cube of this
_LEAST_BATCHES = 8
_TOKENS_COUNTED_AT_ONCE = 2_000_000
_VALUES_IN_A_BATCH = 2_000_000
_LEAST_GAIN_OF_A_PASS = 2e-3  # for each token
_MOST_PASSES = 10


def word_classes(text: Text, count: int) -> Tensor:
    """[V] int32: a class below `count` for each id of the vocabulary. Classes are numbered by their commonest words.

    Ids that the text lacks, the special ones too, get the class with most words, where a new word is likeliest.
    """
    return classes_of(text.sentences, len(text.vocabulary), count)


def classes_of(sentences: Ragged, size: int, count: int) -> Tensor:
    """`word_classes` for any symbols with ids below `size`."""
    require(1 <= count <= MOST_CLASSES, "the number of classes", count, f"from 1 to {MOST_CLASSES}")
    device = sentences.device
    counts, order = torch.bincount(sentences.values, minlength=size).sort(descending=True, stable=True)
    used = int(counts.count_nonzero())
    ranks = order.argsort().int()  # [V] each word's place by falling frequency
    if used <= count or count == 1:
        found = torch.arange(used, device=device).clamp_(max=count - 1)
    else:
        bigrams = _bigrams(sentences.mapped(ranks), used)
        # On a worker, which has one thread, no float sum depends on the thread count.
        (found,) = parallel_map(lambda own: _search(own, count), [bigrams], device)
        founders = first_in_group(found, count)
        found = take(founders.argsort().argsort(), found)
    largest = torch.bincount(found, minlength=1).argmax()
    return take(torch.cat([found, largest.expand(size - used)]), ranks).int()


def class_perplexity(text: Text, classes: Tensor) -> float:
    """A text's perplexity under p(class | previous class) p(word | class), counting each sentence's end."""
    boundary = int(classes.max()) + 1
    stream = _stream(text.sentences.mapped(classes), boundary)
    if len(stream) == 1:
        return 1.0

    def total(symbols: Tensor) -> float:
        counts = torch.bincount(symbols).double()
        return float(counts.xlogy(counts).sum())

    words = _stream(text.sentences, len(classes))[1:]
    likelihood = total(stream[:-1] * (boundary + 1) + stream[1:]) - 2 * total(stream[1:]) + total(words)
    return math.exp(-likelihood / len(words))


def _stream(sentences: Ragged, boundary: int) -> Tensor:
    """The sentences that have words, end to end, with the boundary around each."""
    starts = sentences.offsets.unique_consecutive()
    places = starts + torch.arange(len(starts), device=starts.device)
    stream = starts.new_full((len(sentences.values) + len(starts),), boundary)
    is_word = torch.ones_like(stream, dtype=torch.bool).index_fill_(0, places, False)
    return stream.masked_scatter_(is_word, sentences.values.long())


def _bigrams(sentences: Ragged, size: int) -> Bigrams:
    """A text's bigram counts, without those of a word beside itself, which say nothing of what is like it."""

    def count(bounds: tuple[int, int]) -> tuple[Tensor, Tensor]:
        stream = _stream(sentences.slice(*bounds), size)
        return torch.unique(stream[:-1] * (size + 1) + stream[1:], return_counts=True)

    parts = shared_map(count, shard_bounds(sentences.offsets, _TOKENS_COUNTED_AT_ONCE), sentences.device)
    keys, counts = next(parts)
    for part in parts:
        keys, counts = merged_counts([(keys, counts), part])
    first, second = keys // (size + 1), keys % (size + 1)
    first, second, counts = torch.stack([first, second, counts])[:, first != second]
    rows, order = torch.cat([2 * first, 2 * second + 1]).sort(stable=True)
    neighbours = torch.stack([torch.cat([second, first]), counts.repeat(2)], 1)
    return Bigrams(
        segment_sum(counts, first, size + 1), Ragged.from_owners(take(neighbours, order), rows, 2 * size + 2)
    )


@torch.inference_mode()
def _search(bigrams: Bigrams, count: int) -> Tensor:
    size = len(bigrams.counts) - 1
    partition = Partition(bigrams, min(max(count, min(3 * count, _MOST_CLASSES_TO_MERGE)), size))
    words = 4 * partition.count
    while words < size:
        _refine(partition, bigrams, words, 3)
        words *= 4
    while partition.count > count:
        _refine(partition, bigrams, size, 2)
        partition.merge(max(count, partition.count // 2))
    _refine(partition, bigrams, size, _MOST_PASSES)
    return partition.classes[:-1]


def _refine(partition: Partition, bigrams: Bigrams, words: int, passes: int) -> None:
    """Pass over the commonest words until little is gained. Every batch takes an even share of the frequent ones."""
    step = min(max(_LEAST_BATCHES, words * partition.count // _VALUES_IN_A_BATCH), words)
    device = bigrams.counts.device
    batches = [WordBatch.of(bigrams, torch.arange(first, words, step, device=device)) for first in range(step)]
    least = _LEAST_GAIN_OF_A_PASS * int(bigrams.counts.sum())
    for number in range(passes):
        # The first pass places the waiting words, and that gain is not counted.
        if sum(map(partition.exchange, batches)) < least and number:
            break
