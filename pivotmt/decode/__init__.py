"""The batched beam decoder."""

from pivotmt.decode.decoder import Decoded, Decoder
from pivotmt.decode.lm_feature import LanguageModelFeature
from pivotmt.decode.log_linear import LogLinearModel
from pivotmt.settings.beam import Beam

__all__ = ["Beam", "Decoded", "Decoder", "LanguageModelFeature", "LogLinearModel"]
