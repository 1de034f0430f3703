"""95% intervals and paired significance by bootstrap resampling (Koehn 2004).

The samples are those that sacreBLEU draws, so the figures agree with `sacrebleu --paired-bs`.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from pivotmt.metrics.scores import Metric, Scorer, Statistics

SAMPLES, SEED = 1000, 12345
SIGNIFICANCE_LEVEL = 0.05
_DRAWS_AT_ONCE = 1 << 22


@dataclass(frozen=True)
class Estimate:
    """A system's score on a test set, and on each resampled test set."""

    score: float
    samples: NDArray[np.float64]  # [SAMPLES]

    @property
    def interval(self) -> tuple[float, float]:
        ordered, tail = np.sort(self.samples), SAMPLES // 40
        return float(ordered[tail]), float(ordered[-1 - tail])

    def p_value(self, other: "Estimate") -> float:
        """The chance of so large a difference between equally good systems.

        Ties count, unlike in sacreBLEU, which finds a system significantly different from itself.
        """
        differences = np.abs(self.samples - other.samples)
        as_large = differences - differences.mean() >= abs(self.score - other.score)
        return (int(as_large.sum()) + 1) / (SAMPLES + 1)


def _resampled_totals(statistics: Statistics) -> Statistics:
    # statistics: [N, C]
    count, generator = len(statistics), np.random.default_rng(SEED)
    values = statistics.astype(np.float64)  # exact, and a matrix product of floats is far faster
    step, totals = max(1, _DRAWS_AT_ONCE // count), []
    for done in range(0, SAMPLES, step):
        times_drawn = np.empty((min(step, SAMPLES - done), count))
        for row in times_drawn:
            row[:] = np.bincount(generator.integers(count, size=count), minlength=count)
        totals.append(times_drawn @ values)
    return np.concatenate(totals).astype(np.int64)  # [SAMPLES, C]


def estimates(metric: Metric, systems: Sequence[Statistics]) -> list[Estimate]:
    """One estimate for each system's statistics, all on the same samples."""
    return joint_estimates([(metric, statistics) for statistics in systems])


def joint_estimates(scored: Sequence[tuple[Metric, Statistics]]) -> list[Estimate]:
    """`estimates` for several metrics, which then share the cost of drawing."""
    ends = np.cumsum([statistics.shape[1] for _, statistics in scored])
    resampled = np.hsplit(_resampled_totals(np.hstack([statistics for _, statistics in scored])), ends[:-1])
    return [
        Estimate(metric.score(statistics.sum(axis=0).tolist()), np.array([*map(metric.score, totals.tolist())]))
        for (metric, statistics), totals in zip(scored, resampled, strict=True)
    ]


def signatures(scorer: Scorer) -> dict[str, str]:
    """sacreBLEU's signatures, with the resampling in them."""
    resampling = f"|bs:{SAMPLES}|seed:{SEED}|"
    return {name: metric.signature.replace("|", resampling, 1) for name, metric in scorer.metrics.items()}
