"""IBM model 1 (Brown et al. 1993): every position is as likely as any other."""

from pivotmt.align.direction import Direction, Posterior, independent_posterior
from pivotmt.align.settings import AlignerSettings


def ibm1(direction: Direction, settings: AlignerSettings, training: bool) -> Posterior:
    return independent_posterior(direction.odds(1 / direction.given_lengths))
