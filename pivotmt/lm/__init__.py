"""N-gram language models: Kneser-Ney estimation, the look-up automaton and ARPA files."""

from pivotmt.lm.kneser_ney import LMSettings, estimate
from pivotmt.lm.model import LanguageModel

__all__ = ["LMSettings", "LanguageModel", "estimate"]
