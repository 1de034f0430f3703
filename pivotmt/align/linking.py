"""The last pass over a corpus: links, their posteriors, and a score for each pair."""

from dataclasses import dataclass

import torch
from torch import Tensor

from pivotmt.align.batches import Batch
from pivotmt.align.cells import CellIndex
from pivotmt.align.em import MODELS
from pivotmt.align.parameters import ONE, Parameters, cell_counts, directions
from pivotmt.align.settings import AlignerSettings
from pivotmt.align.symmetrize import choose_links
from pivotmt.tensors.ragged import Ragged
from pivotmt.tensors.segments import segment_sum, take


@dataclass(frozen=True, eq=False)
class Alignment:
    links: Ragged  # a row for each pair; [M, 2] int16 (source position, target position), sorted within a row
    posteriors: Tensor  # [M] the mean of each link's two posteriors
    scores: Tensor  # [N] natural log-probability for each word, over both directions; -inf where a side is empty


def link(
    index: CellIndex, parameters: tuple[Parameters, Parameters], rows: int, settings: AlignerSettings
) -> Alignment:
    model = MODELS[settings.schedule[-1]]

    def link_batch(batch: Batch, slots: Tensor) -> tuple[Tensor, ...]:
        both = directions(parameters, batch, cell_counts(parameters, slots))
        forward, reverse = (model(direction, settings, False) for direction in both)
        places, posteriors = choose_links(forward.links, reverse.links.transpose(0, 1), settings)
        i, j, piece = places.unbind(1)
        source, target = batch.sides
        keys = take(batch.pairs, piece) << 32 | (i + take(source.first, piece)) << 16 | (j + take(target.first, piece))
        from_null = sum(direction.null_scale.clamp(min=1).log_().sum(0) for direction in both)
        log_probability = (forward.log_odds + reverse.log_odds - from_null).mul_(ONE).long()
        return keys, posteriors.clamp_(max=1), batch.pairs, log_probability, source.lengths + target.lengths

    nothing = torch.empty(0, dtype=torch.int64, device=index.device)
    results = [(nothing, nothing.float(), nothing, nothing, nothing), *index.map(link_batch, "aligning: links")]
    keys, posteriors, pairs, log_probabilities, words = map(torch.cat, zip(*results, strict=True))
    keys, order = keys.sort()
    positions = torch.stack([(keys >> 16 & 0xFFFF).short(), (keys & 0xFFFF).short()], 1)
    words = segment_sum(words, pairs, rows)
    scores = (segment_sum(log_probabilities, pairs, rows) / (words * ONE)).masked_fill_(words == 0, -torch.inf)
    return Alignment(Ragged.from_owners(positions, keys >> 32, rows), take(posteriors, order), scores)
