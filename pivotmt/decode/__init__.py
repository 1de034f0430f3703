"""The batched beam decoder."""

from pivotmt.decode.beam import Beam
from pivotmt.decode.decoder import Decoded, Decoder
from pivotmt.decode.lm_feature import LanguageModelFeature
from pivotmt.decode.model import LogLinearModel

__all__ = ["Beam", "Decoded", "Decoder", "LanguageModelFeature", "LogLinearModel"]
