"""What the tuners climb."""

import math
from collections.abc import Callable, Sequence

import torch
from torch import Tensor
from torch.nn.functional import softplus

from pivotmt.metrics.characters import COLUMNS, chrf
from pivotmt.metrics.ngrams import log_bleu
from pivotmt.metrics.scores import Scorer

CHRF_SCALE = 2.5  # log chrF moves about so much less than log BLEU, and one `tuner.restraint` serves both
LONGEST = 1.05  # times the references' characters. chrF favours recall, so by itself it rewards padding


def log_score(statistics: Tensor, softness: float = 0.0) -> Tensor:
    """[..., C] summed statistics to log BLEU, or scaled log chrF or chrF++: the number of columns says which."""
    if statistics.shape[-1] >= COLUMNS:
        return CHRF_SCALE * ((chrf(statistics) + 1e-6).log() - _padding(statistics, softness))
    return log_bleu(statistics, softness)


def dev_score(references: Sequence[Sequence[str]], metric: str) -> Callable[[Sequence[str]], float]:
    """The same for finished translations, in sacreBLEU's points."""
    own = Scorer(references, lowercase=True).metrics[metric]

    def held_chrf(lines: Sequence[str]) -> float:
        totals = own.statistics(lines)[0].sum(axis=0).tolist()
        return own.score(totals) * math.exp(-float(_padding(torch.tensor(totals, device="cpu"))))

    return own if metric == "bleu" else held_chrf


def _padding(statistics: Tensor, softness: float = 0.0) -> Tensor:
    """[...] the log of the factor by which the output is too long. chrF is divided by it, so padding never pays."""
    offered, wanted = statistics[..., :2].double().clamp(min=1).unbind(-1)
    excess = (offered / (LONGEST * wanted)).log()
    return softplus(excess, beta=1 / softness) if softness else excess.clamp(min=0)
