"""Long sentences as parts that are searched side by side, since a batch takes as many steps as its longest part.

A cut goes where the model expects the translation to keep its order and its words. No phrase or jump crosses it, and
the features see a guess at the phrase on its other side, so the score of a sentence that was cut is an estimate.
"""

from dataclasses import dataclass

import torch
from torch import Tensor

from pivotmt.decode.coverage import ORIENTATIONS
from pivotmt.decode.future import short_stretches
from pivotmt.decode.graph import Derivations
from pivotmt.decode.options import Batch, RankedOptions
from pivotmt.phrases.table import DISCONTINUOUS, MONOTONE, SWAP
from pivotmt.tensors.ragged import Ragged
from pivotmt.tensors.segments import (
    best_in_group,
    expand_ranges,
    offsets_of,
    rank_in_group,
    segment_argmax,
    take,
    take_columns,
    where_true,
)

FILLED = 0.7  # of the longest part, on average; the rest is room to choose a cut in
AROUND = 3  # words on either side of a cut whose phrases are weighed
SURE = 2.0  # an option that leads by so much is as good as certain
CONTEXT = 2  # the weight of the words and phrases at a cut, against that of their order


@dataclass(frozen=True, eq=False)
class Parts:
    """The P parts of a batch's B sentences, in the order of the text."""

    offsets: Tensor  # [P + 1] among the batch's tokens
    bounds: Tensor  # [B + 1] each sentence's first part
    order: Tensor  # [P] by falling length. The search numbers them so, and takes each for a sentence
    before: Tensor  # [P] in that order, the option that likely precedes each, or -1 at a sentence's start
    after: Tensor  # [P] likewise, the one that follows

    @staticmethod
    def of(batch: Batch, ranked: RankedOptions, longest: int) -> "Parts":
        offsets = sentences = offsets_of(batch.lengths)
        beside = torch.full_like(sentences, -1).expand(2, -1)  # the options on either side of each boundary
        if int(batch.lengths[0]) > longest:
            cuts = _cuts(batch, ranked, longest)
            offsets, order = torch.cat([sentences, cuts]).sort()
            beside = take_columns(torch.cat([beside, _options_beside(cuts, batch, ranked)], dim=1), order)
        order = offsets.diff().sort(descending=True, stable=True).indices
        bounds = torch.searchsorted(offsets, sentences)
        return Parts(offsets, bounds, order, take(beside[0], order), take(beside[1], order + 1))

    @property
    def has_cuts(self) -> bool:
        return len(self.order) >= len(self.bounds)

    def joined(self, found: Derivations, n: int) -> Derivations:
        """From the parts' derivations to the `n` best of each sentence."""
        if not self.has_cuts:
            return found
        part, rows = take(self.order, found.sentence).sort(stable=True)
        sentence, score, chosen = best_choices(part, take(found.score, rows), self.bounds, n)
        return Derivations(sentence, score, found.steps.select(take(rows, chosen.values)).join(chosen.offsets))


def _cuts(batch: Batch, ranked: RankedOptions, longest: int) -> Tensor:
    """The tokens that start a part inside a sentence."""
    lengths = batch.lengths[batch.lengths > longest]  # these come first
    counts = (lengths / (FILLED * longest)).ceil_().long().minimum(lengths)
    sentence, number = expand_ranges(torch.ones_like(counts), counts - 1)
    start, length, count = (take(values, sentence) for values in (offsets_of(lengths), lengths, counts))
    reach = (longest + -length // count) // 2
    cut, token = expand_ranges(start + number * length // count - reach, 2 * reach + 1)
    phrase_at = batch.phrase_at[: int(lengths.sum())]
    merit = take(_merits(phrase_at, ranked), token)
    best = segment_argmax(merit, cut, len(sentence))
    return take(token, best[take(merit, best) > -torch.inf]).unique()


def _options_beside(cuts: Tensor, batch: Batch, ranked: RankedOptions) -> Tensor:
    """[2, N] the best options of the longest phrases that end at each cut, and that start there."""
    sizes = torch.arange(batch.phrase_at.shape[1], device=cuts.device)  # less 1
    starts = cuts[:, None] - sizes - 1
    phrases = torch.stack([batch.phrase_at.gather(0, starts.clamp(min=0)) * (starts >= 0), take(batch.phrase_at, cuts)])
    return take(ranked.grid[:, 0], phrases.gather(2, ((phrases > 0) * sizes).amax(2, keepdim=True))[..., 0])


def _merits(phrase_at: Tensor, ranked: RankedOptions) -> Tensor:
    """[M] how good a cut is before each token. Beside a word that has no option alone, as in a term, it is -inf."""
    word, best = phrase_at[:, 0], ranked.best.view(-1, ORIENTATIONS)
    backward, forward = take(best, word), take(ranked.forward, take(ranked.grid[:, 0], word))
    stays = [own[:, MONOTONE] - own[:, SWAP].maximum(own[:, DISCONTINUOUS]) for own in (backward, forward)]
    rival = take(ranked.behind[MONOTONE::ORIENTATIONS], word).sort(1, descending=True).values[:, :2]
    lead = (rival[:, 0] - rival[:, -1]).clamp_(max=SURE)
    between = short_stretches(take(best.amax(1), phrase_at), 2 * AROUND + 1)
    lost = (between[2 * AROUND] - between[AROUND]).roll(AROUND) - between[AROUND]  # with the phrases that cross
    merit = stays[0] + stays[1].roll(1) + CONTEXT * (lead + lead.roll(1) - lost.nan_to_num_(0, 0, 0))
    return merit.masked_fill_((word == 0) | (word.roll(1) == 0), -torch.inf)


def best_choices(part: Tensor, score: Tensor, bounds: Tensor, n: int) -> tuple[Tensor, Tensor, Ragged]:
    """The `n` best ways to choose a row for each part of a whole: their wholes, their summed scores, and their rows.

    `part` and `score` are [H], sorted by part and then by falling score; `bounds` has each whole's first part.
    Neighbouring parts merge in pairs until each whole has one.
    """
    if len(part) == int(bounds[-1]):  # nothing to choose
        chosen = Ragged(part, bounds)
        sums = torch.nn.functional.embedding_bag(part, score[:, None], chosen.starts, mode="sum")[:, 0]
        return torch.arange(len(chosen), device=part.device), sums, chosen
    chosen = Ragged.from_lengths(torch.arange(len(part), device=part.device), torch.ones_like(part))
    while (parts := int(bounds[-1])) >= len(bounds):
        whole, place = expand_ranges(torch.zeros_like(bounds[1:]), bounds.diff())  # [parts]
        is_left, has_right = place % 2 == 0, place + 1 < take(bounds.diff(), whole)
        sizes, rank = torch.bincount(part, minlength=parts + 1), rank_in_group(part, parts)
        rows = where_true(take(is_left, part))
        own = take(part, rows)
        paired = take(has_right, own)
        # The pair of ranks (i, j) has i * j pairs that are at least as good, so only small products matter.
        counts = torch.where(paired, take(sizes, own + 1).minimum(n // (take(rank, rows) + 1)), 1)
        left, right = expand_ranges(take(offsets_of(sizes), own + 1) * paired, counts)
        paired, own, left = take(paired, left), take(own, left), take(rows, left)
        part, score = take(is_left.cumsum(0) - 1, own), take(score, left) + take(score, right) * paired
        kept = best_in_group(score, part, parts, n)[0]
        part, score, paired, left, right = (take(values, kept) for values in (part, score, paired, left, right))
        both = torch.stack([left, right], 1)[torch.stack([torch.ones_like(paired), paired], 1)]
        chosen, bounds = chosen.select(both).join(offsets_of(paired + 1)), offsets_of((bounds.diff() + 1) // 2)
    return part, score, chosen
