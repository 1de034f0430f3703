"""The last pass over a corpus: links, their posteriors, and a score for each pair."""

import itertools
from dataclasses import dataclass

import torch
from torch import Tensor

from pivotmt.align.batches import PairBatch
from pivotmt.align.cells import CellIndex
from pivotmt.align.em import MODELS
from pivotmt.align.parameters import ONE, Estimates, cell_counts, directions
from pivotmt.align.settings import AlignerSettings
from pivotmt.align.symmetrize import choose_links
from pivotmt.parallel import ranks
from pivotmt.tensors.ragged import Ragged
from pivotmt.tensors.segments import expand_ranges, offsets_of, segment_sum, take


@dataclass(frozen=True, eq=False)
class Alignment:
    links: Ragged  # a row for each pair; [M, 2] int16 (source position, target position), sorted within a row
    posteriors: Tensor  # [M] the mean of each link's two posteriors
    scores: Tensor  # [N] natural log-probability for each word, over both directions; -inf where a side is empty


@dataclass(frozen=True, eq=False)
class _Linked:
    """One batch's L links, in the order of its B fragments."""

    positions: Tensor  # [L, 2] int16
    posteriors: Tensor  # [L]
    fragments: Tensor  # [5, B] each one's pair, first source position, links, words and fixed-point log-probability


def link(index: CellIndex, parameters: tuple[Estimates, Estimates], rows: int, settings: AlignerSettings) -> Alignment:
    """Link a corpus of so many `rows` with the last model of the schedule."""
    model = MODELS[settings.schedule[-1]]

    def link_batch(batch: PairBatch, slots: Tensor) -> _Linked:
        both = directions(parameters, batch, cell_counts(parameters, slots))
        forward, reverse = (model(direction, settings, False) for direction in both)
        places, posteriors = choose_links(forward.links, reverse.links.transpose(0, 1), settings)
        fragment, order = places[:, 2].int().sort(stable=True)
        source, target = batch.sides
        positions = take(places, order)[:, :2] + take(torch.stack([source.first, target.first], 1), fragment)
        from_null = sum(direction.null_scale.clamp(min=1).log_().sum(0) for direction in both)
        log_probability = (forward.log_odds + reverse.log_odds - from_null).mul_(ONE).long()
        sizes = torch.bincount(fragment, minlength=len(batch.pairs))
        fragments = torch.stack([batch.pairs, source.first, sizes, source.lengths + target.lengths, log_probability])
        return _Linked(positions.short(), take(posteriors, order).clamp_(max=1), fragments)

    batches = list(itertools.chain(*ranks.gather(index.map(link_batch, "aligning: links"))))
    return _in_corpus_order(batches, rows, index.device)


def _in_corpus_order(batches: list[_Linked], rows: int, device: torch.device) -> Alignment:
    """The batches' links as one alignment. Only fragments are sorted, not links. Empties `batches`."""
    nothing = torch.empty(5, 0, dtype=torch.int64, device=device)
    pairs, first, sizes, words, log_probabilities = torch.cat([nothing, *(batch.fragments for batch in batches)], 1)
    order = (pairs << 16 | first).argsort()
    offsets = offsets_of(take(sizes, order))
    starts = torch.empty_like(order).scatter_(0, order, offsets[:-1])
    positions = torch.empty(int(offsets[-1]), 2, dtype=torch.int16, device=device)
    posteriors = torch.empty(len(positions), device=device)
    for own_starts in reversed(starts.split([batch.fragments.shape[1] for batch in batches])):
        batch = batches.pop()
        _, places = expand_ranges(own_starts, batch.fragments[2])
        positions.view(torch.int32).scatter_(0, places[:, None], batch.positions.view(torch.int32))
        posteriors.scatter_(0, places, batch.posteriors)
    words = segment_sum(words, pairs, rows)
    scores = (segment_sum(log_probabilities, pairs, rows) / (words * ONE)).masked_fill_(words == 0, -torch.inf)
    return Alignment(Ragged.from_lengths(positions, segment_sum(sizes, pairs, rows)), posteriors, scores)
