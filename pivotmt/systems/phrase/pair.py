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

from pivotmt.decode import Decoded, Decoder, LanguageModelFeature, LogLinearModel
from pivotmt.decode.log_linear import TABLE
from pivotmt.lm import LanguageModel
from pivotmt.phrases.table import SHARE
from pivotmt.settings.beam import Beam
from pivotmt.settings.tuning import TuningSettings
from pivotmt.storage import stored
from pivotmt.systems.candidates import Candidates, Hop, Translation
from pivotmt.systems.phrase.aligned_corpus import AlignedCorpus
from pivotmt.systems.phrase.explanation import located, phrase_pairs, unknown_words
from pivotmt.systems.phrase.processing import TextProcessing
from pivotmt.systems.phrase.reranking import NEURAL, Reranker
from pivotmt.systems.phrase.spans import FoundTerms, Term, masked, terms_in, unmasked, with_final_stop_joined
from pivotmt.systems.phrase.tuning import Tuning
from pivotmt.tensors.ragged import Ragged
from pivotmt.tensors.segments import offsets_of, take
from pivotmt.text.long_sentences import split_long
from pivotmt.text.tokenizer import Tokenizer
from pivotmt.text.vocabulary import SPECIAL_WORDS, Text
from pivotmt.translator.contract import Search, Translator, as_lines
from pivotmt.translator.dev import DevSet

logger = logging.getLogger(__name__)


@stored("phrase-based")
@dataclass(frozen=True, eq=False, repr=False)
class PhraseBased(Translator):
    source: str
    target: str
    processing: TextProcessing
    model: LogLinearModel
    corpus: AlignedCorpus | None
    record: dict[str, Any]  # how it was made
    reranker: Reranker | None = None

    @property
    def device(self) -> torch.device:
        return self.model.table.device

    @property
    def language_models(self) -> list[LanguageModel]:
        return [feature.lm for feature in self.model.features if isinstance(feature, LanguageModelFeature)]

    def _decoder(self, lines: list[str], preset: str | Beam, tokenized: bool) -> tuple[Decoder, Text, Tensor]:
        """A decoder for the lines' pieces, those pieces, and [lines + 1] where each line's begin."""
        beam, terms = Beam.of(preset), terms_in(lines)
        lines = list(map(masked, lines)) if terms else lines
        splitter = None if tokenized else self.processing.splitter
        sentences = [(splitter and splitter.split(line)) or [line] for line in lines]
        if tokenized:
            text = Tokenizer.whitespace().encode(lines, self.device)
        else:
            text = self.processing.encode_source(list(itertools.chain(*sentences)), self.model.table)
        pieces, bounds = split_long(text, beam.longest_piece)
        if terms:
            pieces = unmasked(pieces, *self._term_tokens(terms, beam, tokenized))
        firsts = torch.tensor(list(itertools.accumulate(map(len, sentences), initial=0)), device=self.device)
        return Decoder(self.model, pieces, beam), pieces, take(bounds, firsts)

    def _term_tokens(self, terms: list[Term], beam: Beam, tokenized: bool) -> tuple[list[list[str]], list[list[str]]]:
        """Each term, and what it must become: its translation or, on the way there, what this pair makes of it."""
        distinct = list(dict.fromkeys(terms))
        tokenizer = Tokenizer.whitespace() if tokenized else self.processing.source
        sources = tokenizer.encode([term.text for term in distinct], self.device)
        if all(term.language == self.target for term in distinct):
            translations = self.processing.target.encode([term.translation for term in distinct], self.device)
            targets = list(map(with_final_stop_joined, translations.tokens()))
        else:
            decoder = Decoder(self.model, sources, beam)
            targets = decoder.as_text(decoder.decode().words).tokens()
        source_of, target_of = (dict(zip(distinct, side, strict=True)) for side in (sources.tokens(), targets))
        return [source_of[term] for term in terms], [target_of[term] for term in terms]

    def _search(
        self, decoder: Decoder, pieces: Text, n: int = 1, *, phrases: bool = False, features: bool = False
    ) -> Decoded:
        if self.reranker and self.reranker.weights and decoder.beam.rerank:
            return self.reranker.decode(decoder, pieces, self.reranker.weights, n)
        return decoder.decode(nbest=n, phrases=phrases, features=features)

    def _finish(self, text: Text, sources: Sequence[str], tokenized: bool) -> list[str]:
        return list(map(" ".join, text.tokens())) if tokenized else self.processing.restorer.restore(text, sources)

    def translate(self, lines: Sequence[str], preset: str | Beam = "default", *, tokenized: bool = False) -> list[str]:
        lines = as_lines(lines)
        if terms_in(lines):  # they are found in the output through its phrases
            return super().translate(lines, preset, tokenized=tokenized)
        decoder, pieces, bounds = self._decoder(lines, preset, tokenized)
        return self._finish(decoder.as_text(self._search(decoder, pieces).words.join(bounds)), lines, tokenized)

    def candidates(self, lines: list[str], n: int, search: Search) -> Candidates:
        decoder, pieces, bounds = self._decoder(lines, search.beam, search.tokenized)
        found = self._search(decoder, pieces, n, phrases=True, features=search.features)
        assert found.phrases is not None
        origins = take(pieces.sentences.starts, found.sentence)
        terms, spans, table = terms_in(lines), decoder.input.terms, decoder.model.table
        found = dataclasses.replace(found, phrases=located(found.phrases, origins, search.explain or bool(terms)))
        if len(pieces) > len(lines):
            found = _join_pieces(found, bounds, n)
        sentence, words, scores, phrases = found.sentence, decoder.as_text(found.words), found.scores, found.phrases
        languages = self.source, self.target

        def finish(rows: Tensor) -> list[Translation]:
            assert phrases is not None
            chosen, records = words.select(rows), phrases.select(rows)
            texts = self._finish(chosen, [lines[line] for line in take(sentence, rows).tolist()], search.tokenized)
            if spans:
                held = FoundTerms.of(chosen, records, spans, terms, table)
                restored = not search.tokenized and self.processing.restorer.orthography is not None
                texts = held.written(texts, self.target, restored=restored, dotless=self.processing.target.dotless)
                chosen, records = held.shown(self.target, self.device) if search.explain else chosen, held.phrases
            pairs = phrase_pairs(records, pieces, chosen) if search.explain else [None] * len(rows)
            columns = zip(texts, take(scores, rows).tolist(), unknown_words(records, pieces), pairs, strict=True)
            return [
                Translation(
                    text,
                    score,
                    tuple(unknown),
                    languages,
                    hops=() if own is None else (Hop(*languages, text, score, own),),
                )
                for text, score, unknown, own in columns
            ]

        values = found.features
        features = {} if values is None else {name: values[:, own] for name, own in self.model.columns.items()}
        if values is not None and values.shape[1] > len(self.model.weights):
            features[NEURAL] = values[:, len(self.model.weights) :]
        tokenizer = Tokenizer.whitespace() if search.tokenized else self.processing.target
        return Candidates(sentence, words, tokenizer, scores, features, finish)

    def tuned(self, dev: DevSet, settings: TuningSettings) -> "PhraseBased":
        began = time.perf_counter()
        tuner = Tuning(self.model, self.processing, dev, settings)
        model, history = tuner.tune_decoder(self.model)
        gain = settings.tuner.metric_name, max(history), history[0]
        logger.info("tuned %s-%s: dev %s %.2f, from %.2f", self.source, self.target, *gain)
        tuning = {
            "sentences": len(dev.source_lines),
            f"{settings.tuner.metric}_by_round": [round(score, 2) for score in history],
            "settings": dataclasses.asdict(settings),
        }
        reranker = self.reranker
        if reranker:
            reranker, history = tuner.tune_reranker(model, reranker)
            tuning["reranked_by_round"] = [round(score, 2) for score in history]
        seconds = self.record.get("seconds", {}) | {"tuning": round(time.perf_counter() - began, 2)}
        record = self.record | {"tuning": tuning, "seconds": seconds}
        kept = DevSet(list(dev.source_lines), [list(lines) for lines in dev.references])
        corpus = dataclasses.replace(self.corpus, dev=kept) if self.corpus else None
        return dataclasses.replace(self, model=model, corpus=corpus, record=record, reranker=reranker)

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
            **self._reranking_weights(),
            "marked_words": [table.target_vocabulary.words[word] for word in self.model.marked_words],
            **self.record,
        }

    def _reranking_weights(self) -> dict[str, Any]:
        """Those that give the scores of the preset best."""
        if not (self.reranker and self.reranker.weights):
            return {}
        weights, own = [round(weight, 4) for weight in self.reranker.weights], len(self.model.weights)
        return {"reranking_weights": self.model.named(weights[:own]) | {NEURAL: weights[own:]}}

    def look_up(self, phrase: str) -> list[dict[str, Any]]:
        words = self.processing.source.tokenize(phrase)
        model = self.model.for_text(Text.from_tokens([words], self.device), len(self.model.table))
        weights, entries = model.named(model.weights)[TABLE], model.table.entries(words)
        for entry in entries:
            entry["target"] = " ".join(entry["target"])
            scores = entry["scores"].items()
            values = (value if name.startswith(SHARE) else math.log(max(value, 1e-40)) for name, value in scores)
            entry["score"] = sum(weight * value for weight, value in zip(weights, values, strict=True))
        return sorted(entries, key=lambda entry: -entry["score"])


def _join_pieces(found: Decoded, bounds: Tensor, n: int) -> Decoded:
    """From the n-best lists of pieces to those of their lines."""
    assert found.phrases is not None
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
    values = found.scores[:, None] if found.features is None else torch.cat([found.scores[:, None], found.features], 1)
    summed = torch.nn.functional.embedding_bag(chosen.values, values, chosen.starts, mode="sum")
    words, phrases = (rows.select(chosen.values).join(chosen.offsets) for rows in (found.words, found.phrases))
    features = None if found.features is None else summed[:, 1:]
    return Decoded(torch.tensor(numbers, device=device), words, summed[:, 0], phrases, features)
