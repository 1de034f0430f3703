"""IBM model 5: model 4 with distances counted in vacant positions, and no probability spent on impossible ones."""

import torch
from torch import Tensor

from pivotmt.align.cepts import NULL, Cepts, Distortion, Placements
from pivotmt.align.ibm4 import IBM4, anchors
from pivotmt.align.settings import AlignerSettings


def _place(cepts: Cepts, settings: AlignerSettings) -> Placements:
    rows, starts, heads = anchors(cepts, settings.classes)
    vacancies, still_to_place = _vacancies(cepts)
    before = vacancies.gather(0, starts.long()[None])[0].int()
    distances = vacancies[1:].diagonal().T - before
    return Placements(rows, distances, (1 - before * heads, vacancies[-1] - before - still_to_place))


def _vacancies(cepts: Cepts) -> tuple[Tensor, Tensor]:
    """[J + 1, J, N] the vacancies up to each position as word j's cept starts; [J, N] that cept's words after j."""
    # Cepts take their turns from left to right, and null's words fill what is left. Padding is never vacant.
    turns = (cepts.origins * cepts.linked).short().masked_fill_(cepts.origins == NULL, cepts.height + 1)
    vacancies, later = turns.new_zeros(len(turns) + 1, *turns.shape), torch.zeros_like(turns)
    for position, turn in enumerate(turns.unbind()):
        lead = turn - turns
        later[:position].add_(1).sub_(lead[:position].abs().clamp_(max=1))
        torch.add(vacancies[position], lead.clamp_(-1, 0).add_(1), out=vacancies[position + 1])
    return vacancies, later


IBM5 = Distortion(_place, IBM4.blocks, in_order=True)
