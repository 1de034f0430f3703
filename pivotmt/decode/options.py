"""A batch's translation options: looked up once, then scored, cut and sorted for each set of weights."""

from dataclasses import dataclass

import torch
from torch import Tensor

from pivotmt.decode.coverage import ORIENTATIONS
from pivotmt.decode.features import BoundFeature, TargetPhrases
from pivotmt.decode.model import DISTORTION, REORDERING, UNKNOWN_WORD_SCORE, LogLinearModel
from pivotmt.phrases.table import PhraseTable
from pivotmt.tensors.ragged import Ragged
from pivotmt.tensors.segments import best_in_group, expand_ranges, segment_max, take
from pivotmt.text.vocabulary import UNKNOWN, Text


@dataclass(frozen=True, eq=False)
class Input:
    """Sentences to translate, with each of their distinct words as the table knows it."""

    sentences: Ragged
    source_ids: Tensor  # [distinct words]
    copy_ids: Tensor  # [distinct words] the output id of a word that passes through
    copied: list[str]  # the words of the output ids past the table's target vocabulary

    @staticmethod
    def of(text: Text, table: PhraseTable) -> "Input":
        words = text.vocabulary.words
        known = table.target_vocabulary.ids(words, table.device)
        new = torch.arange(len(words), dtype=torch.int32, device=table.device) + len(table.target_vocabulary)
        copy_ids = torch.where(known == UNKNOWN, new, known)
        return Input(text.sentences, table.source_vocabulary.ids(words, table.device), copy_ids, words)


@dataclass(frozen=True, eq=False)
class Options:
    """O options for the batch's G distinct source phrases. Phrase 0 stands for every span that has none."""

    lengths: Tensor  # [B] of the sentences, falling
    phrase_at: Tensor  # [tokens, longest] the phrase of each length that starts at each token
    phrases: int  # G
    phrase: Tensor  # [O]
    pair: Tensor  # [O] the row of the table, or -1 for a word that passes through
    targets: TargetPhrases
    values: Tensor  # [O, K] the features that depend only on the option
    reordering: Tensor  # [O, R]
    features: tuple[BoundFeature, ...]


def look_up(model: LogLinearModel, source: Input, rows: Tensor) -> Options:
    table = model.table
    sentences = source.sentences.select(rows)
    spans = table.sources.find_spans(sentences.with_values(take(source.source_ids, sentences.values)))
    spans *= take(table.offsets, spans + 1) > take(table.offsets, spans)  # some are only prefixes of phrases
    # A word with no option of its own passes through. Such words are numbered after the table's phrases.
    spans[:, 0] = torch.where(spans[:, 0] == 0, sentences.values.long() + len(table.sources), spans[:, 0])
    ids, phrase_at = torch.unique(torch.cat([spans.new_zeros(1), spans.view(-1)]), return_inverse=True)
    listed = ids[ids < len(table.sources)]
    starts = take(table.offsets, listed)
    phrase, pair = expand_ranges(starts, take(table.offsets, listed + 1) - starts)
    copies = take(source.copy_ids, ids[len(listed) :] - len(table.sources))

    def column(values: Tensor) -> Tensor:
        return torch.cat([take(values, pair), values.new_zeros(len(copies), values.shape[1])])

    words = column(table.targets).T.contiguous()  # [W, O]
    words[0, len(pair) :] = copies
    targets = TargetPhrases(words, (words != 0).sum(0, dtype=torch.int32), source.copied)
    counts = table.scores.new_zeros(words.shape[1], 3)  # words, phrases, unknown words
    counts[:, 0], counts[:, 1], counts[len(pair) :, 2] = -targets.lengths, 1, UNKNOWN_WORD_SCORE
    return Options(
        lengths=sentences.lengths,
        phrase_at=phrase_at[1:].view_as(spans),
        phrases=len(ids),
        phrase=torch.cat([phrase, torch.arange(len(listed), len(ids), device=table.device)]),
        pair=torch.cat([pair, pair.new_full((len(copies),), -1)]),
        targets=targets,
        values=torch.cat([column(table.scores), counts], dim=1),
        reordering=column(table.reordering),
        features=tuple(feature.bind(targets) for feature in model.features),
    )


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


def rank(model: LogLinearModel, options: Options, limit: int) -> RankedOptions:
    device = options.phrase.device
    # Doubles, so that the order in which a matrix product adds cannot show in the rounded result.
    weights = torch.tensor(model.weights, dtype=torch.float64, device=device)
    scores = (options.values.double() @ weights[: model.columns[DISTORTION].start]).float()
    for name, feature in zip(model.feature_names, options.features, strict=True):
        scores += feature.estimates * model.weight(name)
    kept, place = best_in_group(scores, options.phrase, options.phrases, limit)
    width = int(place.max()) + 1
    backward, forward = (_orientation_scores(model, options, side) for side in ("backward", "forward"))  # [3, O]
    best_forward = forward.amax(0)

    phrase = take(options.phrase, kept)
    grid = kept.new_zeros(options.phrases * width).scatter_(0, phrase * width + place, kept).view(-1, width)
    oriented = (backward + (scores + best_forward)).index_select(1, kept).view(-1)  # [3 * kept]
    row = (phrase * ORIENTATIONS + torch.arange(ORIENTATIONS, device=device)[:, None]).view(ORIENTATIONS, -1)
    best = segment_max(oriented, row.view(-1), options.phrases * ORIENTATIONS, -torch.inf)
    behind = oriented.new_full((len(best) * width,), -torch.inf)
    behind.scatter_(0, (row * width + place).view(-1), oriented - take(best, row.view(-1)))
    return RankedOptions(grid, best, behind.view(-1, width), (forward - best_forward).T.contiguous(), -best_forward)


def _orientation_scores(model: LogLinearModel, options: Options, side: str) -> Tensor:
    scores = options.reordering.new_zeros(ORIENTATIONS, len(options.reordering))
    for orientation in range(ORIENTATIONS):
        column = model.table.layout.column(side, orientation) if model.table.layout else None
        if column is not None:
            weight = model.weights[model.columns[REORDERING].start + column]
            torch.mul(options.reordering[:, column], weight, out=scores[orientation])
    return scores
