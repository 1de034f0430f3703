"""The outer loop: decode, add the n-best lists to the pool, take a restrained step, and keep what decodes best."""

import logging
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import torch

from pivotmt.progress import track
from pivotmt.settings.tuning import TunerSettings
from pivotmt.tune.expected_bleu import maximise_expected_bleu
from pivotmt.tune.mert import minimise_error
from pivotmt.tune.pool import Hypotheses, Pool

logger = logging.getLogger(__name__)

Weights = tuple[float, ...]
SMALLEST_GAIN = 0.02  # points; a round that gains no more uses up the tuner's patience
FEWEST_ROUNDS = 3  # before tuning can count as settled
OVERSHOOT = 0.3  # points; a round that loses more is undone


@dataclass(frozen=True, eq=False)
class Trial:
    """One decoding of the dev set."""

    score: float  # BLEU or chrF, of the finished translations
    hypotheses: Hypotheses | None


@dataclass(frozen=True)
class TuningResult:
    weights: Weights
    history: list[float]  # the dev score by round, starting with that of the weights given


def tune_weights(
    decode: Callable[[Weights, int], Trial],
    weights: Weights,
    free: Sequence[bool],
    normalise: Callable[[Weights], Weights],
    settings: TunerSettings,
    seed: int,
) -> TuningResult:
    """Weights that decode no worse than these. `decode` takes weights and an n-best size; size 1 gives no lists."""
    pool, best = Pool(), weights
    trial = decode(weights, max(settings.nbest, 2))
    history, idle, caution = [trial.score], 0, 1
    for number in track(range(1, settings.rounds + 1), "tuning"):
        assert trial.hypotheses is not None
        pool.add(trial.hypotheses)
        device = trial.hypotheses.features.device
        start = torch.tensor(normalise(weights), dtype=torch.float64, device=device)
        mask = torch.tensor(free, device=device)
        if settings.method == "mert":
            moved = minimise_error(
                pool.blocks(), start, mask, settings.random_directions, settings.largest_step / caution, seed + number
            )
        else:
            moved = maximise_expected_bleu(pool.blocks(), start, mask, settings.sharpness, settings.restraint * caution)
        weights = normalise(tuple(moved.tolist()))
        trial = decode(weights, 1 if number == settings.rounds else max(settings.nbest, 2))
        logger.debug("round %d: dev %s %.2f", number, settings.metric_name, trial.score)
        idle = 0 if trial.score > max(history) + SMALLEST_GAIN else idle + 1
        if trial.score > max(history):
            best = weights
        elif trial.score < max(history) - OVERSHOOT:  # its lists now show why, so try again from the best
            weights, caution = best, 2 * caution
        # Far from good weights, a round or two may change no translation at all.
        has_climbed = number >= FEWEST_ROUNDS and max(history) > history[0] + settings.settled
        has_settled = has_climbed and abs(trial.score - max(history)) < settings.settled
        history.append(trial.score)
        if has_settled or idle == settings.patience:
            break
    return TuningResult(best, history)
