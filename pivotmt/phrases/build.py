"""A phrase table from a linked corpus.

Blocks are extracted by batches of sentences, then counted and scored by shards: runs of source phrases.
"""

import functools
import itertools
import logging
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal, TypeVar

import torch
from torch import Tensor

from pivotmt.phrases.counting import PairCounts, Totals, count_pairs, typical_occurrences
from pivotmt.phrases.extract import Blocks, extract_blocks
from pivotmt.phrases.lexicon import NULL, Lexicon
from pivotmt.phrases.pairs import Pairs, assemble_table
from pivotmt.phrases.reordering import REORDERING_MODELS, ReorderingModel, count_orientations, orientation_scores
from pivotmt.phrases.table import LONGEST_PHRASE, PhraseTable, PhraseTrie
from pivotmt.progress import track
from pivotmt.settings import require
from pivotmt.tensors.ragged import Ragged
from pivotmt.tensors.segments import take, where_true
from pivotmt.tensors.workers import parallel_map
from pivotmt.text.vocabulary import Text

logger = logging.getLogger(__name__)
Item = TypeVar("Item")

# Sizes that stay in a CPU's cache, or fill a GPU. Results do not depend on them.
BATCH_CELLS = 2_000_000
SHARD_BLOCKS = 200_000
_GPU_FACTOR = 64
_MOST_SHARDS = 128


@dataclass(frozen=True)
class PhraseSettings:
    longest: int
    smoothing: Literal["kneser-ney", "none"]
    reordering: str
    reordering_smoothing: float
    keep: int | None
    lexical_fallback: int

    def __post_init__(self) -> None:
        require(1 <= self.longest <= LONGEST_PHRASE, "phrases.longest", self.longest, f"from 1 to {LONGEST_PHRASE}")
        names = ["none", *REORDERING_MODELS]
        require(self.reordering in names, "phrases.reordering", self.reordering, "one of " + ", ".join(names))
        require(self.reordering_smoothing > 0, "phrases.reordering_smoothing", self.reordering_smoothing, "above 0")
        require(self.keep is None or self.keep > 0, "phrases.keep", self.keep, "at least 1, or null")
        require(self.lexical_fallback >= 0, "phrases.lexical_fallback", self.lexical_fallback, "at least 0")

    @property
    def reordering_model(self) -> ReorderingModel | None:
        return REORDERING_MODELS.get(self.reordering)


@dataclass(frozen=True, eq=False)
class _Shard:
    pairs: PairCounts
    examples: Blocks  # an occurrence of each pair, with its most frequent links
    reordering: Tensor  # [P, R]


def build_table(source: Text, target: Text, links: Ragged, settings: PhraseSettings) -> PhraseTable:
    """`links` has a row of distinct [source position, target position] for each sentence pair."""
    device = source.device
    corpus = source.sentences, target.sentences, links
    scale = 1 if device.type == "cpu" else _GPU_FACTOR
    batches = _batches(source.sentences, target.sentences, BATCH_CELLS * scale)
    extracted = parallel_map(lambda rows: extract_blocks(*corpus, rows, settings.longest), batches, device)
    blocks = list(track(extracted, "extracting phrases", len(batches)))
    lexicon = Lexicon.estimate(*corpus)
    source_weights, target_weights = lexicon.token_weights(*corpus)

    # Any word may get a fallback pair, so each is in the trie.
    source_side = source.sentences.values, [(batch.source_start, batch.source_length) for batch in blocks]
    target_side = target.sentences.values, [(batch.target_start, batch.target_length) for batch in blocks]
    (trie, source_ids), (target_trie, target_ids) = parallel_map(_name_spans, [source_side, target_side], device)
    target_phrases, width = len(target_trie), target_trie.longest
    del source_side, target_side, target_trie

    shard_of, parts = _split_into_shards(blocks, source_ids, len(trie), SHARD_BLOCKS * scale)
    count = functools.partial(_count, source_ids=source_ids, target_ids=target_ids, settings=settings)
    shards = list(parallel_map(count, _drain(parts), device))
    del count, source_ids, target_ids
    totals = Totals.of([shard.pairs for shard in shards], target_phrases, settings.smoothing != "none")
    fallback = _fallback_pairs(lexicon, trie, [shard.pairs for shard in shards], width, settings)
    fallbacks = fallback.split(take(shard_of, fallback.sources), len(shards))
    windows = torch.cat([target.sentences.values, target.sentences.values.new_zeros(width)]).unfold(0, width, 1)

    def score(job: tuple[_Shard, Pairs]) -> Pairs:
        shard, extra = job
        examples = shard.examples
        inverse, direct = totals.log_probabilities(shard.pairs)
        inverse_lexical = source_weights.of_spans(examples.source_start, examples.source_length)
        direct_lexical = target_weights.of_spans(examples.target_start, examples.target_length)
        scores = torch.stack([inverse, inverse_lexical, direct, direct_lexical], dim=1)
        inside = torch.arange(width, dtype=torch.uint8, device=device) < examples.target_length[:, None]
        words = take(windows, examples.target_start).mul_(inside)
        pairs = Pairs(shard.pairs.sources, words, scores, shard.reordering, examples.links, shard.pairs.counts.float())
        return Pairs.concatenate([pairs, extra] if len(extra) else [pairs]).best(settings.keep)

    scored = parallel_map(score, zip(_drain(shards), fallbacks, strict=True), device)
    model = settings.reordering_model
    pieces = list(track(scored, "scoring phrases", len(fallbacks)))
    table = assemble_table(pieces, trie, source.vocabulary, target.vocabulary, model.layout if model else None)
    logger.debug("%d phrase pairs extracted, %d in the table", totals.pairs, len(table))
    return table


def _drain(items: list[Item]) -> Iterator[Item]:
    """Empty a list from the front, so that each item is freed once it has been used."""
    while items:
        yield items.pop(0)


def _batches(source: Ragged, target: Ragged, cells: int) -> list[range]:
    batch = ((source.lengths + 2) * (target.lengths + 2)).cumsum(0) // cells
    bounds = [0, *(where_true(batch.diff() > 0) + 1).tolist(), len(source)]
    return list(itertools.starmap(range, itertools.pairwise(bounds)))


def _name_spans(side: tuple[Tensor, list[tuple[Tensor, Tensor]]]) -> tuple[PhraseTrie, Tensor]:
    """The trie of one side's words and blocks, and [tokens, longest] the phrases that start at each token."""
    words, spans = side
    reach = torch.ones_like(words, dtype=torch.uint8)
    for starts, lengths in spans:
        reach.scatter_reduce_(0, starts.long(), lengths, "amax")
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

    return shard_of, list(zip(*parallel_map(split, _drain(blocks), source_ids.device), strict=True))


def _count(parts: Sequence[Blocks], source_ids: Tensor, target_ids: Tensor, settings: PhraseSettings) -> _Shard:
    blocks = Blocks.concatenate(parts)
    sources = _phrase_ids(source_ids, blocks.source_start, blocks.source_length)
    pairs, pair = count_pairs(sources, _phrase_ids(target_ids, blocks.target_start, blocks.target_length))
    examples = blocks.select(typical_occurrences(blocks.links, pair, len(pairs)))
    model = settings.reordering_model
    if model is None:
        return _Shard(pairs, examples, torch.zeros(len(pairs), 0, device=pair.device))
    if model.condition == "f":
        source = torch.unique_consecutive(pairs.sources, return_inverse=True)[1]
        counts = count_orientations(model.layout, blocks.backward, blocks.forward, take(source, pair), len(pairs))
        counts = take(counts, source)
    else:
        counts = count_orientations(model.layout, blocks.backward, blocks.forward, pair, len(pairs))
    return _Shard(pairs, examples, orientation_scores(model.layout, counts, settings.reordering_smoothing))


def _fallback_pairs(
    lexicon: Lexicon, trie: PhraseTrie, shards: list[PairCounts], width: int, settings: PhraseSettings
) -> Pairs:
    """One-word pairs for the words that have links but no pair. Word probabilities stand in for all four scores."""
    source, target = lexicon.keys >> 32, (lexicon.keys & 0xFFFFFFFF).int()
    phrase = trie.find(Ragged.from_lengths(source, torch.ones_like(source)))
    translated = torch.zeros(len(trie), dtype=torch.bool, device=source.device)
    for shard in shards:
        translated.index_fill_(0, shard.sources.long(), True)
    rows = where_true((source != NULL) & (target != NULL) & ~take(translated, phrase) & (settings.lexical_fallback > 0))
    targets = torch.nn.functional.pad(take(target, rows)[:, None], (0, width - 1))
    scores = take(lexicon.probabilities, rows).log().repeat_interleave(2, dim=1)
    model = settings.reordering_model
    reordering = scores.new_zeros(len(rows), len(model.layout.names) if model else 0)
    if model:
        reordering = orientation_scores(model.layout, reordering, settings.reordering_smoothing)
    pairs = Pairs(
        take(phrase, rows).int(), targets, scores, reordering, torch.ones_like(rows), scores.new_zeros(len(rows))
    )
    return pairs.best(settings.lexical_fallback)
