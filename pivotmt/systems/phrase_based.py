"""One phrase table and one pass of the decoder, from raw text to raw text."""

import dataclasses
import heapq
import itertools
import logging
import math
import time
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor

from pivotmt.decode import Beam, Decoded, Decoder, LanguageModelFeature, LogLinearModel
from pivotmt.decode.derivations import PAIR, SOURCE_START
from pivotmt.decode.model import TABLE
from pivotmt.settings import require
from pivotmt.storage import stored
from pivotmt.systems.data import AlignedCorpus, DevSet
from pivotmt.systems.languages import TextProcessing
from pivotmt.systems.translator import Hypothesis, Translation, Translator, as_lines
from pivotmt.systems.tuning import TuningSettings, tune_model
from pivotmt.tensors.ragged import Ragged
from pivotmt.tensors.segments import offsets_of, take
from pivotmt.text.pieces import split_long
from pivotmt.text.tokenizer import Tokenizer
from pivotmt.text.vocabulary import SPECIAL_WORDS, Text

logger = logging.getLogger(__name__)

LARGEST_NBEST = 10_000


@stored("phrase-based")
@dataclass(frozen=True, eq=False, repr=False)
class PhraseBased(Translator):
    source: str
    target: str
    processing: TextProcessing
    model: LogLinearModel
    corpus: AlignedCorpus | None
    record: dict[str, Any]  # how it was made

    @property
    def device(self) -> torch.device:
        return self.model.table.device

    def _decoder(self, lines: list[str], preset: str | Beam, tokenized: bool) -> tuple[Decoder, Text, Tensor]:
        """A decoder for the lines' pieces, those pieces, and [lines + 1] where each line's begin."""
        beam = Beam.of(preset)
        text = (Tokenizer.whitespace() if tokenized else self.processing.source).encode(lines, self.device)
        pieces, bounds = split_long(text, beam.longest_piece)
        return Decoder(self.model, pieces, beam), pieces, bounds

    def _finish(self, text: Text, sources: Sequence[str], tokenized: bool) -> list[str]:
        return list(map(" ".join, text.tokens())) if tokenized else self.processing.restorer.restore(text, sources)

    def translate(self, lines: Sequence[str], preset: str | Beam = "default", *, tokenized: bool = False) -> list[str]:
        lines = as_lines(lines)
        decoder, _, bounds = self._decoder(lines, preset, tokenized)
        return self._finish(decoder.as_text(decoder.decode().words.join(bounds)), lines, tokenized)

    def translate_in_detail(
        self, lines: Sequence[str], preset: str | Beam = "default", *, tokenized: bool = False
    ) -> list[Translation]:
        lines = as_lines(lines)
        decoder, pieces, bounds = self._decoder(lines, preset, tokenized)
        found = decoder.decode(phrases=True)
        texts = self._finish(decoder.as_text(found.words.join(bounds)), lines, tokenized)
        scores = Ragged(found.scores, bounds).tolist()
        assert found.phrases is not None
        copies = found.phrases.filter(found.phrases.values[:, PAIR] < 0)
        position = take(pieces.sentences.starts, copies.owners()) + copies.values[:, SOURCE_START]
        unknown = Text(pieces.vocabulary, copies.with_values(take(pieces.sentences.values, position)).join(bounds))
        return [
            Translation(text, sum(parts), tuple(words), (self.source, self.target))
            for text, parts, words in zip(texts, scores, unknown.tokens(), strict=True)
        ]

    def nbest(
        self, lines: Sequence[str], n: int, preset: str | Beam = "default", *, tokenized: bool = False
    ) -> list[list[Hypothesis]]:
        require(1 <= n <= LARGEST_NBEST, "the size of an n-best list", n, f"from 1 to {LARGEST_NBEST}")
        lines = as_lines(lines)
        decoder, pieces, bounds = self._decoder(lines, preset, tokenized)
        found = decoder.decode(nbest=n, features=True)
        if len(pieces) > len(lines):
            found = _join_pieces(found, bounds, n)
        assert found.features is not None
        numbers = found.sentence.tolist()
        texts = self._finish(decoder.as_text(found.words), [lines[number] for number in numbers], tokenized)
        lists: list[dict[str, Hypothesis]] = [{} for _ in lines]
        for number, text, score, values in zip(
            numbers, texts, found.scores.tolist(), found.features.tolist(), strict=True
        ):
            lists[number].setdefault(text, Hypothesis(text, score, self.model.named(values)))
        return [list(hypotheses.values()) for hypotheses in lists]

    def tuned(self, dev: DevSet, settings: TuningSettings) -> "PhraseBased":
        began = time.perf_counter()
        result = tune_model(self.model, self.processing, dev, settings)
        logger.info(
            "tuned %s-%s: dev BLEU %.2f, from %.2f", self.source, self.target, max(result.history), result.history[0]
        )
        tuning = {
            "sentences": len(dev.source_lines),
            "bleu_by_round": [round(bleu, 2) for bleu in result.history],
            "settings": dataclasses.asdict(settings),
        }
        seconds = self.record.get("seconds", {}) | {"tuning": round(time.perf_counter() - began, 2)}
        record = self.record | {"tuning": tuning, "seconds": seconds}
        kept = DevSet(list(dev.source_lines), [list(lines) for lines in dev.references])
        corpus = dataclasses.replace(self.corpus, dev=kept) if self.corpus else None
        return dataclasses.replace(self, model=self.model.with_weights(result.weights), corpus=corpus, record=record)

    def describe(self) -> dict[str, Any]:
        table = self.model.table
        language_models = {
            name: {"order": feature.lm.order, "ngrams": feature.lm.counts}
            for name, feature in zip(self.model.feature_names, self.model.features, strict=True)
            if isinstance(feature, LanguageModelFeature)
        }
        weights = self.model.named([round(weight, 4) for weight in self.model.weights])
        return {
            "kind": "phrase-based",
            "source": self.source,
            "target": self.target,
            "source_words": len(table.source_vocabulary) - len(SPECIAL_WORDS),
            "target_words": len(table.target_vocabulary) - len(SPECIAL_WORDS),
            "phrase_pairs": len(table),
            "table_scores": list(table.score_names),
            "language_models": language_models,
            "distortion_limit": self.model.distortion_limit,
            "weights": weights,
            **self.record,
        }

    def look_up(self, phrase: str) -> list[dict[str, Any]]:
        weights = self.model.named(self.model.weights)[TABLE]
        entries = self.model.table.entries(self.processing.source.tokenize(phrase))
        for entry in entries:
            entry["target"] = " ".join(entry["target"])
            values = (math.log(max(value, 1e-40)) for value in entry["scores"].values())
            entry["score"] = sum(weight * value for weight, value in zip(weights, values, strict=True))
        return sorted(entries, key=lambda entry: -entry["score"])


def _join_pieces(found: Decoded, bounds: Tensor, n: int) -> Decoded:
    """From the n-best lists of pieces to those of their lines."""
    assert found.features is not None
    device, scores = bounds.device, found.scores.tolist()
    first = offsets_of(torch.bincount(found.sentence)).tolist()
    numbers, choices = [], []
    for number, (start, stop) in enumerate(itertools.pairwise(bounds.tolist())):
        best: list[tuple[float, tuple[int, ...]]] = [(0.0, ())]
        for piece in range(start, stop):
            rows = range(first[piece], first[piece + 1])
            # The pair of ranks (i, j) has i * j pairs that are at least as good, so only small products matter.
            longer = [(s + scores[row], (*own, row)) for i, (s, own) in enumerate(best, 1) for row in rows[: n // i]]
            best = heapq.nlargest(n, longer, key=lambda choice: choice[0])
        numbers += [number] * len(best)
        choices += [own for _, own in best]
    chosen = Ragged.from_lists(choices, device, torch.int64)
    summed = torch.nn.functional.embedding_bag(
        chosen.values, torch.cat([found.scores[:, None], found.features], dim=1), chosen.starts, mode="sum"
    )
    words = found.words.select(chosen.values).join(chosen.offsets)
    return Decoded(torch.tensor(numbers, device=device), words, summed[:, 0], None, summed[:, 1:])
