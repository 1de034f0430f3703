"""A batch's translation options: looked up once, then scored, cut and sorted for each set of weights."""

import dataclasses
from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn.functional import pad

from pivotmt.decode.constraints import Constraints, Demands
from pivotmt.decode.coverage import ORIENTATIONS, oriented
from pivotmt.decode.features import BoundFeature, TargetPhrases
from pivotmt.decode.log_linear import REORDERING, UNKNOWN_WORD_SCORE, LogLinearModel
from pivotmt.decode.tallies import Tallies, source_tallies
from pivotmt.decode.terms import Terms, TextWithSpans
from pivotmt.decode.zones import rules_at
from pivotmt.phrases.table import LONGEST_PHRASE, PhraseTable
from pivotmt.tensors.packed import Column
from pivotmt.tensors.ragged import Ragged
from pivotmt.tensors.segments import (
    best_in_group,
    expand_ranges,
    offsets_of,
    order_by_group,
    rank_in_group,
    segment_max,
    shard_bounds,
    take,
    weighted_sums,
    where_true,
)
from pivotmt.tensors.workers import parallel_map
from pivotmt.text.vocabulary import UNKNOWN, Text


@dataclass(frozen=True, eq=False)
class Input:
    """Sentences to translate, with each of their distinct words as the table knows it."""

    sentences: Ragged
    source_ids: Tensor  # [distinct words]
    copy_ids: Tensor  # [distinct words] the output id of a word that passes through
    copied: list[str]  # the words of the output ids past the table's target vocabulary
    terms: Terms | None
    rules: Ragged | None
    tallies: Tensor | None  # [M] what each token's translation must tally to, if the facts are guarded
    demands: Demands | None = None

    @staticmethod
    def of(text: Text, table: PhraseTable, guarded: bool = False) -> "Input":
        words, device = text.vocabulary.words, table.device
        known = table.target_vocabulary.ids(words, device)
        new = torch.arange(len(words), dtype=torch.int32, device=device) + len(table.target_vocabulary)
        copy_ids = torch.where(known == UNKNOWN, new, known)
        of_words = source_tallies(words, table) if guarded else None
        terms, rules, tallies = None, None, None if of_words is None else take(of_words, text.sentences.values)
        if isinstance(text, TextWithSpans):
            wanted = text.translations.mapped(copy_ids).padded(0, LONGEST_PHRASE)
            terms, rules = Terms(text.starts, text.lengths, wanted, len(text.sentences.values)), text.rules
            if tallies is not None and of_words is not None:
                of_terms = take(of_words, text.translations.padded(0, LONGEST_PHRASE)).sum(1)
                tallies.index_fill_(0, terms.tokens_inside, 0).index_copy_(0, terms.starts, of_terms)
        return Input(text.sentences, table.source_vocabulary.ids(words, device), copy_ids, words, terms, rules, tallies)


@dataclass(frozen=True, eq=False)
class Options:
    """O options, each for one source phrase."""

    phrase: Tensor  # [O]
    targets: TargetPhrases
    values: Tensor  # [O, K] the features that depend only on the option
    reordering: Tensor  # [O, R]
    features: tuple[BoundFeature, ...]

    @staticmethod
    def of(
        model: LogLinearModel,
        phrase: Tensor,
        pair: Tensor,
        copies: Tensor,
        copied: list[str],
        fixed: Tensor | None = None,
    ) -> "Options":
        """The table's rows `pair`, then an option for each row of output words in `fixed`, and for each of `copies`."""
        table, first_copy = model.table, len(phrase) - len(copies)
        rows = torch.cat([pair, pair.new_zeros(len(phrase) - len(pair))])

        def column(values: Column) -> Tensor:
            found = take(values, rows) if len(table) else values[:0].new_empty(len(rows), values.shape[1])
            found[len(pair) :] = 0
            return found

        words = column(table.targets).T.contiguous()  # [W, O]
        words[0, first_copy:] = copies
        if fixed is not None:
            words = pad(words, (0, 0, 0, fixed.shape[1] - len(words)))
            words[:, len(pair) : first_copy] = fixed.T
        targets = TargetPhrases(words, words.clamp(max=1).sum(0, dtype=torch.int32), copied, table, rows)
        scores = column(table.scores)
        counts = scores.new_zeros(len(rows), 3 + len(model.marked_words))  # words, phrases, unknown words, marks
        if model.marked_words:
            marks = words.new_zeros(len(table.target_vocabulary) + len(copied), dtype=torch.int64)
            marks[marks.new_tensor(model.marked_words)] = torch.arange(3, counts.shape[1], device=table.device)
            # Other words are counted in column 0, which is then overwritten.
            counts.scatter_add_(1, take(marks, words.T), counts.new_ones(1, 1).expand(words.T.shape))
        counts[:, 0], counts[:, 1], counts[first_copy:, 2] = -targets.lengths, 1, UNKNOWN_WORD_SCORE
        values, reordering = torch.cat([scores, counts], dim=1), column(table.reordering)
        rows[len(pair) :] = -1
        features = tuple(feature.bind(targets) for feature in model.features)
        return Options(phrase, targets, values, reordering, features)

    def estimates(self, model: LogLinearModel) -> Tensor:
        """[O] the weighted scores out of context."""
        scores = weighted_sums(self.values, model.weights[: self.values.shape[1]])
        for name, feature in zip(model.feature_names, self.features, strict=True):
            scores += feature.estimates * model.weight(name)
        return scores


@dataclass(frozen=True, eq=False)
class Batch:
    """B sentences with G distinct source phrases. Phrase 0 stands for every span that has no option."""

    lengths: Tensor  # [B] falling
    phrase_at: Tensor  # [tokens, longest] the phrase of each length that starts at each token
    phrases: int  # G
    options: Options
    rules: Ragged | None


def look_up(model: LogLinearModel, source: Input, rows: Tensor, scan: int) -> Batch:
    """The options of some sentences: each source phrase's first `scan` pairs, which are its most promising."""
    table = model.table
    sentences = source.sentences.select(rows)
    spans = table.sources.find_spans(sentences.mapped(source.source_ids))
    spans *= take(table.offsets, spans + 1) > take(table.offsets, spans)  # some are only prefixes of phrases
    # A word with no option of its own passes through. Such words are numbered after the table's phrases.
    spans[:, 0] = torch.where(spans[:, 0] == 0, sentences.values.long() + len(table.sources), spans[:, 0])
    held, rules = None, source.rules and source.rules.select(rows)
    if source.terms or source.demands:
        terms = source.terms or Terms(
            rows[:0], rows[:0], source.copy_ids.new_zeros(0, LONGEST_PHRASE), len(source.sentences.values)
        )
        placed = rules_at(rules, sentences.starts) if rules else rows.new_zeros(0, 4)
        demands = source.demands and source.demands.of_rows(source.sentences, rows)
        spans, held = Constraints(terms.of_rows(source.sentences, rows), placed, demands).apply(table, spans, scan)
    ids, phrase_at = torch.unique(torch.cat([spans.new_zeros(1), spans.view(-1)]), return_inverse=True)
    listed = ids[ids < len(table.sources)]
    starts = take(table.offsets, listed)
    phrase, pair = expand_ranges(starts, take(table.offsets, listed + 1).sub_(starts).clamp_(max=scan))
    phrase_at, phrases, fixed = phrase_at[1:].view_as(spans), len(ids), phrase[:0]
    if held:  # these are numbered last
        phrase_at = torch.where(held.phrase_at > 0, held.phrase_at + phrases - 1, phrase_at)
        own, fixed = (held.phrase + phrases - 1).split([len(held.pair), len(held.fixed)])
        phrase, pair, phrases = torch.cat([phrase, own]), torch.cat([pair, held.pair]), phrases + held.phrases
    # The word of each phrase that is one, or -1.
    word = phrase.new_full((phrases,), -1).scatter_(0, phrase_at[:, 0], sentences.values.long())
    word[0] = -1
    if source.tallies is not None:
        sums = offsets_of(source.sentences.with_values(source.tallies).select(rows).values)
        first = torch.arange(len(phrase_at), device=table.device)[:, None]
        stops = (first + torch.arange(1, phrase_at.shape[1] + 1, device=table.device)).clamp_(max=len(phrase_at))
        wanted = sums.new_zeros(phrases).scatter_(0, phrase_at.view(-1), (take(sums, stops) - sums[:-1, None]).view(-1))
        is_first = (take(word, phrase) >= 0) & (phrase < len(ids)) & (rank_in_group(phrase, phrases) == 0)
        kept = where_true(Tallies.of(table).agree(table, pair, take(wanted, phrase), is_first))
        phrase, pair = take(phrase, kept), take(pair, kept)
    phrase = torch.cat([phrase, fixed])
    copied = where_true(word.index_fill(0, phrase, -1) >= 0)
    copies = take(source.copy_ids, take(word, copied))
    options = Options.of(model, torch.cat([phrase, copied]), pair, copies, source.copied, held.fixed if held else None)
    return Batch(sentences.lengths, phrase_at, phrases, options, rules)


def with_best_pairs_first(model: LogLinearModel) -> LogLinearModel:
    """The model with each source phrase's pairs in the order of its own estimates, for a table from elsewhere."""
    table = model.table

    def order(bounds: tuple[int, int]) -> Tensor:
        offsets = table.offsets[bounds[0] : bounds[1] + 1]
        phrase, pair = expand_ranges(offsets[:-1], offsets.diff())
        return take(pair, order_by_group(Options.of(model, phrase, pair, pair[:0], []).estimates(model), phrase))

    rows = torch.cat(list(parallel_map(order, shard_bounds(table.offsets[:], 200_000), table.device)))
    return dataclasses.replace(model, table=table.with_rows(rows))


@dataclass(frozen=True, eq=False)
class RankedOptions:
    """The T best options of each source phrase.

    An option's score here counts on the best forward orientation; `forward` holds what the real one takes back.
    """

    grid: Tensor  # [G, T] options, padded with 0
    best: Tensor  # [G * 3] the best option's score, for each orientation towards the previous phrase
    behind: Tensor  # [G * 3, T] each option's score less that best; -inf for padding
    forward: Tensor  # [O, 3] at most 0
    at_end: Tensor  # [O] takes the forward score back, since nothing follows the last phrase

    def option_at(self, phrase: Tensor, column: Tensor) -> Tensor:
        return take(self.grid.view(-1), column.add(phrase, alpha=self.grid.shape[1]))


def rank(model: LogLinearModel, batch: Batch, limit: int) -> RankedOptions:
    """Score a batch's options under the model's weights, and keep the `limit` best of each source phrase."""
    options, device = batch.options, batch.lengths.device
    scores = options.estimates(model)
    kept, place = best_in_group(scores, options.phrase, batch.phrases, limit)
    width = int(place.max()) + 1
    backward, forward = (_orientation_scores(model, options, side) for side in ("backward", "forward"))  # [3, O]
    best_forward = forward.amax(0)

    phrase = take(options.phrase, kept)
    grid = kept.new_zeros(batch.phrases * width).scatter_(0, phrase * width + place, kept).view(-1, width)
    by_orientation = (backward + (scores + best_forward)).index_select(1, kept).view(-1)  # [3 * kept]
    row = oriented(phrase, torch.arange(ORIENTATIONS, device=device)[:, None])  # [3, kept]
    best = segment_max(by_orientation, row.view(-1), batch.phrases * ORIENTATIONS, -torch.inf)
    behind = by_orientation.new_full((len(best) * width,), -torch.inf)
    behind.scatter_(0, (row * width + place).view(-1), by_orientation - take(best, row.view(-1)))
    return RankedOptions(grid, best, behind.view(-1, width), (forward - best_forward).T.contiguous(), -best_forward)


def _orientation_scores(model: LogLinearModel, options: Options, side: str) -> Tensor:
    scores = options.reordering.new_zeros(ORIENTATIONS, len(options.reordering))
    for orientation in range(ORIENTATIONS):
        column = model.table.layout.column(side, orientation) if model.table.layout else None
        if column is not None:
            weight = model.weights[model.columns[REORDERING].start + column]
            torch.mul(options.reordering[:, column], weight, out=scores[orientation])
    return scores
