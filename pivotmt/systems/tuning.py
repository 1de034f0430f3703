"""Tuning a log-linear model on raw dev text."""

from dataclasses import dataclass

import torch

from pivotmt.decode import Beam, Decoder, LogLinearModel
from pivotmt.decode.model import UNKNOWN_WORDS
from pivotmt.errors import InputError
from pivotmt.metrics.ngrams import ReferenceNgrams
from pivotmt.metrics.scores import Scorer
from pivotmt.systems.data import DevSet
from pivotmt.systems.languages import TextProcessing
from pivotmt.tensors.ragged import Ragged
from pivotmt.tensors.segments import offsets_of, take, where_true
from pivotmt.tensors.workers import parallel_map
from pivotmt.text.patterns import unmarked
from pivotmt.text.vocabulary import Text
from pivotmt.tune import Hypotheses, Trial, TunerSettings, TuningResult, tune_weights
from pivotmt.tune.loop import Weights

STANDARD_SCALE = 0.65  # that of Moses' default weights
HYPOTHESES_A_JOB = 4000


@dataclass(frozen=True)
class TuningSettings:
    tuner: TunerSettings
    seed: int


class DevReferences:
    """BLEU statistics of token ids. Scripts without spaces are scored by character, as sacreBLEU scores them."""

    def __init__(self, references: list[Text], output_words: list[str], spaced: bool) -> None:
        device = references[0].device
        text = Text.concatenate(references)
        words = text.vocabulary.words
        self.units: Ragged | None = None
        if spaced:
            sentences, self.ids = text.sentences, text.vocabulary.ids(output_words, device)
        else:
            letters = Text.from_tokens(list(map(unmarked, output_words + words)), device).sentences
            self.units = letters
            sentences = _spell(text.sentences.with_values(text.sentences.values + len(output_words)), letters)
        size = len(references[0])
        self.ngrams = ReferenceNgrams([sentences.slice(start, start + size) for start in range(0, len(text), size)])

    def statistics(self, words: Ragged, sentence: torch.Tensor) -> torch.Tensor:
        def work(start: int) -> torch.Tensor:
            some = words.slice(start, start + HYPOTHESES_A_JOB)
            some = some.with_values(take(self.ids, some.values)) if self.units is None else _spell(some, self.units)
            return self.ngrams.statistics(some, sentence[start : start + HYPOTHESES_A_JOB])

        return torch.cat(list(parallel_map(work, range(0, len(words), HYPOTHESES_A_JOB), words.device)))


def _spell(sentences: Ragged, letters: Ragged) -> Ragged:
    return letters.select(sentences.values).join(sentences.offsets)


def tune_model(
    model: LogLinearModel, processing: TextProcessing, dev: DevSet, settings: TuningSettings
) -> TuningResult:
    """Rounds are judged by sacreBLEU on the finished text, which is what users measure."""
    device, beam = model.table.device, Beam.of(settings.tuner.beam)
    source = processing.source.encode(dev.source_lines, device)
    references = [processing.target.encode(lines, device) for lines in dev.references]
    lengths = source.sentences.lengths
    usable = where_true((lengths > 0) & (lengths <= beam.longest_piece) & (references[0].sentences.lengths > 0))
    if not len(usable):
        raise InputError(f"the dev set has no pair with text on both sides and at most {beam.longest_piece} tokens")
    rows = usable.tolist()
    sources = [dev.source_lines[row] for row in rows]
    scorer = Scorer([[lines[row] for row in rows] for lines in dev.references], lowercase=True)
    decoder = Decoder(model, source.select(usable), beam, keep_options=True)
    judge = DevReferences([text.select(usable) for text in references], decoder.output_words, processing.target.spaced)
    free = [column != model.columns[UNKNOWN_WORDS].start for column in range(len(model.weights))]

    def decode(weights: Weights, nbest: int) -> Trial:
        found = decoder.decode(weights, nbest=nbest, features=nbest > 1)
        best = found.words.select(offsets_of(torch.bincount(found.sentence))[:-1])
        bleu = scorer.bleu(processing.restorer.restore(decoder.as_text(best), sources))
        if found.features is None:
            return Trial(bleu, None)
        return Trial(bleu, Hypotheses(found.sentence, found.features, judge.statistics(found.words, found.sentence)))

    def normalise(weights: Weights) -> Weights:
        factor = STANDARD_SCALE / model.with_weights(weights).scale
        return tuple(weight * factor if tuned else weight for weight, tuned in zip(weights, free, strict=True))

    return tune_weights(decode, model.weights, free, normalise, settings.tuner, settings.seed)
