"""Decoding a dev set in parts, each with an overlay that has not seen its lines."""

import dataclasses
from collections.abc import Sequence

from pivotmt.decode import Decoded, Decoder, LogLinearModel
from pivotmt.settings.beam import Beam
from pivotmt.text.vocabulary import Text


class Folds:
    """Decodes consecutive parts of one text, as if they were one. Their models differ, but take the same weights."""

    def __init__(self, parts: Sequence[tuple[LogLinearModel, Text]], beam: Beam) -> None:
        self.decoders = [Decoder(model, text, beam, keep_options=True) for model, text in parts]
        self.output_words = [word for decoder in self.decoders for word in decoder.output_words]

    def lists(self, weights: Sequence[float] | None, nbest: int) -> Decoded:
        """Lists for tuning, with ids of `output_words`. Only those of several translations have their features."""
        parts, sentences, words = [], 0, 0
        for decoder in self.decoders:
            found = decoder.decode(weights, nbest=nbest, features=nbest > 1, detours=True)
            shifted = found.words.with_values(found.words.values + words)
            parts.append(dataclasses.replace(found, sentence=found.sentence + sentences, words=shifted))
            sentences, words = sentences + len(decoder.lengths), words + len(decoder.output_words)
        return Decoded.concatenate(parts)
