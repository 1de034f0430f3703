"""N-gram language models: Kneser-Ney estimation, the look-up automaton and ARPA files."""

from pivotmt.lm.arpa_reader import read_arpa
from pivotmt.lm.arpa_writer import write_arpa
from pivotmt.lm.kneser_ney import LMSettings, estimate
from pivotmt.lm.model import LanguageModel
from pivotmt.lm.text_model import TextLanguageModel

__all__ = ["LMSettings", "LanguageModel", "TextLanguageModel", "estimate", "read_arpa", "write_arpa"]
