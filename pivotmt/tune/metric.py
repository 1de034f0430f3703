"""What the tuners climb."""

from torch import Tensor

from pivotmt.metrics.characters import COLUMNS, chrf
from pivotmt.metrics.ngrams import log_bleu

CHRF_SCALE = 2.5  # log chrF moves about so much less than log BLEU, and one `tuner.restraint` serves both


def log_score(statistics: Tensor, softness: float = 0.0) -> Tensor:
    """[..., C] summed statistics to log BLEU or scaled log chrF: the number of columns says whose they are."""
    if statistics.shape[-1] == COLUMNS:
        return CHRF_SCALE * (chrf(statistics) + 1e-6).log()
    return log_bleu(statistics, softness)
