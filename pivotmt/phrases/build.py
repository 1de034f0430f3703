"""A phrase table from a linked corpus."""

import torch
from torch import Tensor
from torch.nn.functional import pad

from pivotmt.phrases.counting import Totals
from pivotmt.phrases.lexicon import NULL, Lexicon, TokenWeights
from pivotmt.phrases.pairs import Pairs, assemble_table
from pivotmt.phrases.reordering import orientation_scores
from pivotmt.phrases.settings import PhraseSettings
from pivotmt.phrases.shards import CountedCorpus, Shard, count_corpus, drain
from pivotmt.phrases.table import PhraseTable
from pivotmt.progress import track
from pivotmt.tensors.ragged import Ragged
from pivotmt.tensors.segments import offsets_of, take, where_true
from pivotmt.tensors.workers import parallel_map
from pivotmt.text.vocabulary import Text


def build_table(source: Text, target: Text, links: Ragged, settings: PhraseSettings) -> PhraseTable:
    """`links` has a row of distinct [source position, target position] for each sentence pair."""
    corpus = source.sentences, target.sentences, links
    lexicon = Lexicon.estimate(*corpus)
    weights = lexicon.token_weights(*corpus)
    counted = count_corpus(*corpus, settings)
    totals = Totals.of([shard.pairs for shard in counted.shards], counted.target_phrases, settings.smoothing != "none")
    fallback = _fallback_pairs(lexicon, counted, settings)
    fallbacks = fallback.split(take(counted.shard_of, fallback.sources), len(counted.shards))
    windows = pad(target.sentences.values, (0, counted.longest_target)).unfold(0, counted.longest_target, 1)
    never_linked = _count_never_linked(lexicon, source)

    def finish(job: tuple[Shard, Pairs]) -> Pairs:
        shard, extra = job
        pairs = _score(shard, totals, weights, windows)
        if settings.lexical_fallback:
            pairs = pairs.select(where_true(~_loses_a_word(shard, never_linked)))
        return Pairs.concatenate([pairs, extra] if len(extra) else [pairs]).best(settings.keep)

    finished = parallel_map(finish, zip(drain(counted.shards), fallbacks, strict=True), source.device)
    pieces = list(track(finished, "scoring phrases", len(fallbacks)))
    layout = settings.reordering_model.layout if settings.reordering_model else None
    return assemble_table(pieces, counted.sources, source.vocabulary, target.vocabulary, layout)


def _score(shard: Shard, totals: Totals, weights: tuple[TokenWeights, TokenWeights], windows: Tensor) -> Pairs:
    # windows: [target tokens, W] the words from each token on
    examples = shard.examples
    inverse, direct = totals.log_probabilities(shard.pairs)
    inverse_lexical = weights[0].of_spans(examples.source_start, examples.source_length)
    direct_lexical = weights[1].of_spans(examples.target_start, examples.target_length)
    scores = torch.stack([inverse, inverse_lexical, direct, direct_lexical], dim=1)
    inside = torch.arange(windows.shape[1], dtype=torch.uint8, device=windows.device) < examples.target_length[:, None]
    words = take(windows, examples.target_start).mul_(inside)
    return Pairs(shard.pairs.sources, words, scores, shard.reordering, examples.links, shard.pairs.counts.float())


def _count_never_linked(lexicon: Lexicon, source: Text) -> Tensor:
    """[tokens + 1] a running count of the tokens whose word has no link anywhere."""
    linked = torch.zeros(len(source.vocabulary), dtype=torch.bool, device=source.device)
    linked.index_fill_(0, lexicon.keys[lexicon.keys & 0xFFFFFFFF != NULL] >> 32, True)
    return offsets_of(~take(linked, source.sentences.values))


def _loses_a_word(shard: Shard, never_linked: Tensor) -> Tensor:
    """[P] whether a pair holds such a word and no free target word that might translate it.

    A pair like "bonjour ." to "." would silently drop the word, which is worse than copying it through.
    """
    examples = shard.examples
    start, stop = examples.source_start, examples.source_start + examples.source_length
    linked_targets = examples.links
    for shift in (32, 16, 8):
        linked_targets = linked_targets | linked_targets >> shift
    all_linked = linked_targets & 0xFF == (1 << examples.target_length.long()) - 1
    return all_linked & (take(never_linked, stop) > take(never_linked, start))


def _fallback_pairs(lexicon: Lexicon, counted: CountedCorpus, settings: PhraseSettings) -> Pairs:
    """One-word pairs for the words that have links but no pair. Word probabilities stand in for all four scores."""
    source, target = lexicon.keys >> 32, (lexicon.keys & 0xFFFFFFFF).int()
    phrase = counted.sources.find(Ragged.from_lengths(source, torch.ones_like(source)))
    translated = torch.zeros(len(counted.sources), dtype=torch.bool, device=source.device)
    for shard in counted.shards:
        translated.index_fill_(0, shard.pairs.sources.long(), True)
    rows = where_true((source != NULL) & (target != NULL) & ~take(translated, phrase) & (settings.lexical_fallback > 0))
    targets = pad(take(target, rows)[:, None], (0, counted.longest_target - 1))
    scores = take(lexicon.probabilities, rows).log().repeat_interleave(2, dim=1)
    model = settings.reordering_model
    reordering = scores.new_zeros(len(rows), len(model.layout.names) if model else 0)
    if model:
        reordering = orientation_scores(model.layout, reordering, settings.reordering_smoothing)
    pairs = Pairs(
        take(phrase, rows).int(), targets, scores, reordering, torch.ones_like(rows), scores.new_zeros(len(rows))
    )
    return pairs.best(settings.lexical_fallback)
