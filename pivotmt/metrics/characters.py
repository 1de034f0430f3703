"""chrF's statistics on tensors (Popović 2015 and 2017), for the many translations that tuning looks at."""

from collections.abc import Sequence

import torch
from torch import Tensor

from pivotmt.metrics.line_statistics import CHARACTER_ORDER, WORD_ORDER
from pivotmt.metrics.ngrams import ReferenceNgrams
from pivotmt.metrics.scores import BETA
from pivotmt.tensors.ragged import Ragged
from pivotmt.tensors.segments import take

COLUMNS = 3 * CHARACTER_ORDER  # for each order: the hypothesis' n-grams, the reference's, and the matches


class ReferenceCharacters:
    """The n-grams of references. A text comes as its characters without white space and, for chrF++, as its words."""

    def __init__(self, forms: Sequence[Sequence[Ragged]]) -> None:
        self.references = [
            [ReferenceNgrams([form], order) for form, order in zip(own, (CHARACTER_ORDER, WORD_ORDER), strict=False)]
            for own in zip(*forms, strict=True)
        ]

    def statistics(self, forms: Sequence[Ragged], sentence: Tensor) -> Tensor:
        """[H, 18] int64, or 24 with words: each hypothesis against the first of the references that suit it best."""
        each = torch.stack(
            [
                torch.cat([_against(*pair, sentence) for pair in zip(reference, forms, strict=True)], dim=1)
                for reference in self.references
            ]
        )  # [R, H, C]
        return each.gather(0, chrf(each).argmax(0)[None, :, None].expand(1, -1, each.shape[2]))[0]


def _against(reference: ReferenceNgrams, hypotheses: Ragged, sentence: Tensor) -> Tensor:
    shorter = torch.arange(len(reference.tables), device=sentence.device)
    wanted = (take(reference.lengths, sentence) - shorter).clamp_(min=0)  # [H, orders]
    offered = (hypotheses.lengths[:, None] - shorter).clamp_(min=0) * (wanted > 0)
    return torch.stack([offered, wanted, reference.matches(hypotheses, sentence)], dim=2).flatten(1)


def chrf(statistics: Tensor) -> Tensor:
    """[..., C] summed statistics to chrF or chrF++, from 0 to 1. Only the orders that both sides have count."""
    offered, wanted, matches = statistics.double().unflatten(-1, (-1, 3)).unbind(-1)
    orders = ((offered > 0) & (wanted > 0)).sum(-1).clamp(min=1)
    precision, recall = ((matches / total.clamp(min=1e-9)).sum(-1) / orders for total in (offered, wanted))
    return (1 + BETA**2) * precision * recall / (BETA**2 * precision + recall).clamp(min=1e-16)
