"""Tuning a linear model's weights for BLEU or chrF on n-best lists."""

from pivotmt.settings.tuning import TunerSettings
from pivotmt.tune.loop import Trial, TuningResult, tune_weights
from pivotmt.tune.pool import Hypotheses

__all__ = ["Hypotheses", "Trial", "TunerSettings", "TuningResult", "tune_weights"]
