"""The pairs whose source phrases begin with one run of words: counted, and later scored and ranked."""

from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn.functional import pad

from pivotmt.phrases.lexicon import NULL, Lexicon
from pivotmt.phrases.occurrences import Occurrences
from pivotmt.phrases.pair_counts import Report, Smoothing, count_pairs, typical_occurrences
from pivotmt.phrases.pairs import Pairs
from pivotmt.phrases.reordering import count_orientations, orientation_scores
from pivotmt.phrases.settings import PhraseSettings
from pivotmt.phrases.table import PhraseTrie
from pivotmt.tensors.records import Columns
from pivotmt.tensors.segments import segment_max, segment_sum, take, take_spans, take_windows, where_true


@dataclass(frozen=True, eq=False)
class CountedPairs(Columns):
    """A shard's P pairs that outlast pruning, by source phrase. The totals include those that did not."""

    sources: Tensor  # [P] int32 ids in the shard's trie
    targets: Tensor  # [P] int32 rows of the shard's tally
    counts: Tensor  # [P] int32
    source_counts: Tensor  # [P] int32: occurrences of the source phrase
    source_partners: Tensor  # [P] int32: its distinct targets
    target_start: Tensor  # this and the next four: of an occurrence with the pair's most frequent links
    target_length: Tensor
    links: Tensor
    inverse_lexical: Tensor
    direct_lexical: Tensor
    reordering: Tensor  # [P, R] log probabilities


@dataclass(frozen=True, eq=False)
class CountedShard:
    sources: PhraseTrie  # its first level is the whole run of words
    pairs: CountedPairs
    tally: Report  # of all its target phrases
    pairs_by_count: Tensor  # [6] how many pairs were seen 0 to 4 times, and more often


def count_shard(shard: int, found: Occurrences, source: Tensor, words: range, settings: PhraseSettings) -> CountedShard:
    """Count one shard's occurrences into distinct pairs, and drop those that pruning does not keep."""
    # source: [tokens] the corpus
    trie, sources = _name_sources(found, source, words, settings.longest)
    keys, targets, target_counts = torch.unique(found.target_key, return_inverse=True, return_counts=True)
    targets, target_counts = targets.int(), target_counts.int()  # a common word's shard is large, and cannot be split
    pairs, pair = count_pairs(sources, targets)
    del targets
    partners = torch.bincount(pairs.targets, minlength=len(keys)).int()
    pairs_by_count = torch.bincount(pairs.counts.clamp(max=5), minlength=6)
    source_counts = segment_sum(pairs.counts, pairs.sources, len(trie))
    source_partners = torch.bincount(pairs.sources, minlength=len(trie)).int()

    examples = typical_occurrences(found.links, pair, len(pairs))
    unwanted = take(found.loses_a_word, examples) & (settings.lexical_fallback > 0)
    if settings.prunes(len(source)):
        long = take(found.source_length + found.target_length, examples) >= min(settings.prune_words, 255)
        unwanted |= long & (pairs.counts <= settings.prune_count)
    kept = where_true(~unwanted)
    reordering = torch.zeros(len(kept), 0, device=source.device)
    if model := settings.reordering_model:
        by_source = model.condition == "f"
        owner, size, rows = (sources, len(trie), take(pairs.sources, kept)) if by_source else (pair, len(pairs), kept)
        counts = count_orientations(model.layout, found.backward, found.forward, owner, size)
        reordering = orientation_scores(model.layout, take(counts, rows), settings.reordering_smoothing)
    pairs, examples = pairs.select(kept), take(examples, kept)
    totals = (take(total, pairs.sources) for total in (source_counts, source_partners))
    described = found.target_start, found.target_length, found.links, found.inverse_lexical, found.direct_lexical
    columns = [*pairs.columns, *totals, *(take(column, examples) for column in described), reordering]
    needed = torch.full_like(partners, -1).scatter_(0, pairs.targets.long(), pairs.targets)
    tally = Report(keys, target_counts, partners, torch.full_like(needed, shard), needed)
    return CountedShard(trie, CountedPairs(*columns), tally, pairs_by_count)


def _name_sources(found: Occurrences, source: Tensor, words: range, longest: int) -> tuple[PhraseTrie, Tensor]:
    """The shard's trie, and [N] each occurrence's phrase in it."""
    starts, span = torch.unique_consecutive(found.source_start, return_inverse=True)
    alone = torch.arange(words.start, words.stop, dtype=source.dtype, device=source.device)
    windows = torch.cat([take_windows(source, starts, longest), pad(alone[:, None], (0, longest - 1))])
    reach = segment_max(found.source_length, span, len(windows), 1)
    firsts = torch.arange(0, windows.numel(), longest, device=source.device)
    trie, ids = PhraseTrie.of_spans(windows.view(-1), firsts, reach)
    return trie, take(ids.view(-1), span.mul_(ids.shape[1]).add_(found.source_length).sub_(1))


def score_pairs(pairs: CountedPairs, target_totals: Tensor, smoothing: Smoothing, target: Tensor, width: int) -> Pairs:
    # target_totals: [P, 2] occurrences and distinct sources of each pair's target phrase; target: [tokens]
    source_totals = pairs.source_counts, pairs.source_partners
    inverse, direct = smoothing.log_probabilities(pairs.counts, source_totals, target_totals.unbind(1))
    scores = torch.stack([inverse, pairs.inverse_lexical, direct, pairs.direct_lexical], dim=1)
    words = take_spans(target, pairs.target_start, pairs.target_length, width)
    return Pairs(pairs.sources, words, scores, pairs.reordering, pairs.links, pairs.counts.float())


def fallback_pairs(pairs: Pairs, words: range, numbers: Tensor, lexicon: Lexicon, settings: PhraseSettings) -> Pairs:
    """One-word pairs for a shard's words that have links but no pair. Word probabilities stand in for all scores.

    Words that the [V] mask `numbers` marks get none: a copy is right, and a guess from stray links is not.
    """
    own = slice(*torch.searchsorted(lexicon.keys, lexicon.keys.new_tensor([words.start, words.stop]) << 32).tolist())
    source, target = lexicon.keys[own] >> 32, (lexicon.keys[own] & 0xFFFFFFFF).int()
    phrase = source - words.start + 1
    lacking = take(torch.bincount(pairs.sources, minlength=len(words) + 1), phrase) == 0
    lacking &= ~take(numbers, source)
    rows = where_true((source != NULL) & (target != NULL) & lacking & (settings.lexical_fallback > 0))
    targets = pad(take(target, rows)[:, None], (0, pairs.targets.shape[1] - 1))
    scores = take(lexicon.probabilities[own], rows).log().repeat_interleave(2, dim=1)
    reordering = scores.new_zeros(len(rows), pairs.reordering.shape[1])
    if model := settings.reordering_model:
        reordering = orientation_scores(model.layout, reordering, settings.reordering_smoothing)
    found = Pairs(
        take(phrase, rows).int(), targets, scores, reordering, torch.ones_like(rows), scores.new_zeros(len(rows))
    )
    return found.best(settings.lexical_fallback)
