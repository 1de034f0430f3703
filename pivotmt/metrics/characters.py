"""chrF's statistics on tensors (Popović 2015), as sacreBLEU counts them."""

from collections.abc import Sequence

import torch
from torch import Tensor

from pivotmt.metrics.ngrams import ReferenceNgrams
from pivotmt.tensors.ragged import Ragged
from pivotmt.tensors.segments import take

ORDER, BETA = 6, 2
COLUMNS = 3 * ORDER  # for each order: the hypothesis' n-grams, the reference's, and the matches


class ReferenceCharacters:
    """The character n-grams of references that are spelt without white space."""

    def __init__(self, references: Sequence[Ragged], *, reused: bool = True) -> None:
        self.references = [ReferenceNgrams([reference], ORDER, reused=reused) for reference in references]

    def statistics(self, hypotheses: Ragged, sentence: Tensor) -> Tensor:
        """[H, 18] int64, each hypothesis against the first of the references that suit it best."""
        each = torch.stack([_against(reference, hypotheses, sentence) for reference in self.references])  # [R, H, 18]
        return each.gather(0, chrf(each).argmax(0)[None, :, None].expand(1, -1, COLUMNS))[0]


def _against(reference: ReferenceNgrams, hypotheses: Ragged, sentence: Tensor) -> Tensor:
    shorter = torch.arange(ORDER, device=sentence.device)
    wanted = (take(reference.lengths, sentence) - shorter).clamp_(min=0)  # [H, ORDER]
    offered = (hypotheses.lengths[:, None] - shorter).clamp_(min=0) * (wanted > 0)
    return torch.stack([offered, wanted, reference.matches(hypotheses, sentence)], dim=2).flatten(1)


def chrf(statistics: Tensor) -> Tensor:
    """[..., 18] summed statistics to chrF, from 0 to 1. Only the orders that both sides have count."""
    offered, wanted, matches = statistics.double().unflatten(-1, (ORDER, 3)).unbind(-1)
    orders = ((offered > 0) & (wanted > 0)).sum(-1).clamp(min=1)
    precision, recall = ((matches / total.clamp(min=1e-9)).sum(-1) / orders for total in (offered, wanted))
    return (1 + BETA**2) * precision * recall / (BETA**2 * precision + recall).clamp(min=1e-16)
