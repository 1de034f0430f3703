"""One phrase table and one pass of the decoder, from raw text to raw text."""

import dataclasses
import functools
import logging
import math
import time
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import torch
from torch import Tensor

from pivotmt.decode import Decoded, Decoder, LanguageModelFeature, LogLinearModel
from pivotmt.decode.derivations import SOURCE_START
from pivotmt.decode.log_linear import TABLE
from pivotmt.decode.parts import best_choices
from pivotmt.lm import LanguageModel
from pivotmt.overlay.overlay import LEARNED, Overlay, joined, parted, typical_weights
from pivotmt.phrases.sure_words import SureWords
from pivotmt.phrases.table import SHARE
from pivotmt.settings.beam import Beam
from pivotmt.settings.tuning import TuningSettings
from pivotmt.spelling.proper_names import NameFinder
from pivotmt.storage import stored
from pivotmt.systems.candidates import Candidates, Lister
from pivotmt.systems.phrase import lean_copies
from pivotmt.systems.phrase.aligned_corpus import AlignedCorpus
from pivotmt.systems.phrase.calibration import MOST_LINES, Calibration, calibrated
from pivotmt.systems.phrase.evidence import Witness
from pivotmt.systems.phrase.processing import TextProcessing
from pivotmt.systems.phrase.reranking import NEURAL, Reranker
from pivotmt.systems.phrase.second_pass import SecondPass
from pivotmt.systems.phrase.source_text import SourceReader
from pivotmt.systems.phrase.stand_ins import StandIns
from pivotmt.systems.phrase.target_text import Finisher
from pivotmt.systems.phrase.teaching import OverlayMaker
from pivotmt.systems.phrase.tuning import Tuning
from pivotmt.systems.phrase.typed_words import steering_for
from pivotmt.tensors.ragged import Ragged
from pivotmt.tensors.segments import take
from pivotmt.text.restorer import Restorer
from pivotmt.text.text_side import TextSide
from pivotmt.text.tokenizer import Tokenizer
from pivotmt.text.vocabulary import SPECIAL_WORDS, Text
from pivotmt.translator.contract import Capability, Query, Translator, as_segments
from pivotmt.translator.dev import DevSet
from pivotmt.translator.memory import Pair
from pivotmt.translator.results import Translation
from pivotmt.translator.segments import Segment

logger = logging.getLogger(__name__)

Corpora = tuple[AlignedCorpus | None, ...]

ORIGIN = "imported_from"  # a key of the record


@stored("phrase-based")
@dataclass(frozen=True, eq=False, repr=False)
class PhraseBased(Lister):
    """A trained, imported or joined phrase table, with its LMs and the text processing at its two ends."""

    source: str
    target: str
    processing: TextProcessing
    model: LogLinearModel
    corpus: AlignedCorpus | None
    record: dict[str, Any] = dataclasses.field(compare=False)  # how it was made
    reranker: Reranker | None = None
    sure_words: SureWords | None = None  # without them, they are learned when they are first needed
    # For a pair without a corpus of its own: those that its source side, and its target side, were learned from.
    origins: tuple[Corpora, Corpora] = ((), ())
    overlay: Overlay | None = None
    overlay_weights: tuple[float, ...] = ()  # none until they are tuned
    calibration: Calibration | None = None  # of confidence; without it, the default one serves

    kind = "phrase-based"
    capabilities = frozenset({Capability.TUNE, Capability.TABLE, Capability.JOIN})

    def __post_init__(self) -> None:
        object.__setattr__(self, "record", _without_paths(self.record))  # 0.1.0 saved them

    def can(self, capability: Capability) -> bool:
        return self.corpus is not None if capability == Capability.CORPUS else super().can(capability)

    @cached_property
    def reads(self) -> TextSide:
        processing, table = self.processing, self.model.table
        leaves_alone = functools.partial(processing.leaves_alone, table=table, overlay=self.overlay)
        return TextSide(
            processing.source,
            table.source_vocabulary,
            processing.splitter,
            leaves_alone=leaves_alone,
            capitalises_nouns=lambda: bool(processing.unknown_words and processing.unknown_words.names.noun_words),
        )

    @cached_property
    def writes(self) -> TextSide:
        return TextSide(self.processing.target, self.model.table.target_vocabulary, restorer=self.processing.restorer)

    @cached_property
    def _reader(self) -> SourceReader:
        unknown_words, orthography = self.processing.unknown_words, self.processing.restorer.orthography
        names = NameFinder(unknown_words.names, self.model.table, orthography) if unknown_words else None
        stand_ins = StandIns(self.reads, self.writes)
        return SourceReader(self.processing, self.model, (self.source, self.target), stand_ins, names)

    @cached_property
    def _restorer(self) -> Restorer:
        orthography = self.processing.restorer.orthography
        return (
            Restorer(orthography.with_forms(self.overlay.forms))
            if orthography and self.overlay
            else self.processing.restorer
        )

    @cached_property
    def _second_pass(self) -> SecondPass:
        return SecondPass(self._sure_words, self.model.table)

    @property
    def _sure_words(self) -> SureWords:
        return self.sure_words or (self.corpus.sure_words() if self.corpus else SureWords.of_table(self.model.table))

    @property
    def device(self) -> torch.device:
        return self.model.table.device

    @property
    def language_models(self) -> list[LanguageModel]:
        return [feature.lm for feature in self.model.features if isinstance(feature, LanguageModelFeature)]

    def candidates(self, segments: Sequence[Segment], n: int, query: Query) -> Candidates:
        source, guards = dataclasses.replace(self._reader, overlay=self.overlay)(segments, query), query.beam.guards
        model, beam, reranking = self.model, query.beam, self.reranker.weights if self.reranker else ()
        if self.overlay and (query.features or self.overlay.bears_on(source.pieces)):
            own = self.overlay_weights or typical_weights(model)
            reranking = reranking and joined(model, reranking, own)
            model = self.overlay.model_for(model, own, source.pieces, beam.table_scan)
            if not self.overlay_weights:  # the wording's weight came on top of the tuned ones, and would widen the beam
                beam = dataclasses.replace(beam, threshold=beam.threshold * self.model.scale / model.scale)
        typed = query.typed if query.typed_language == self.target else ""
        steering = steering_for(typed, source, self.reads, self.writes) if typed.strip() and segments else None
        decoder = Decoder(model, source.pieces, beam, guarded=guards, steering=steering)

        def search(decoder: Decoder) -> Decoded:
            if self.reranker and self.reranker.weights and query.beam.rerank:
                return self.reranker.decode(decoder, source.pieces, reranking, n)
            return decoder.decode(nbest=n, phrases=True, features=query.features)

        found = self._second_pass.decode(decoder, search) if guards and segments else search(decoder)
        found = dataclasses.replace(found, phrases=_located(found, source.pieces))
        if len(source.pieces) > len(segments):
            found = _join_pieces(found, source.bounds, n)
        sentence, words, scores, phrases = found.sentence, decoder.as_text(found.words), found.scores, found.phrases
        restorer = Restorer(None) if query.tokenized else self._restorer
        finisher = Finisher(
            (self.source, self.target), source, decoder.input.terms, decoder.model.table, restorer, query
        )

        def finish(rows: Tensor) -> list[Translation]:
            assert phrases is not None
            lines, own_scores = take(sentence, rows).tolist(), take(scores, rows).tolist()
            if not query.confidence:
                return finisher(lines, words.select(rows), phrases.select(rows), own_scores)
            if len(rows) > MOST_LINES:  # evidence takes much memory
                return [each for some in rows.split(MOST_LINES) for each in finish(some)]
            evidence = Witness(decoder, source)(found.select(rows))
            rated = functools.partial((self.calibration or Calibration()).rated, evidence)
            return finisher(lines, words.select(rows), phrases.select(rows), own_scores, rated)

        features = {} if found.features is None else self._named(found.features, model is not self.model)
        tokenizer = Tokenizer.whitespace() if query.tokenized else self.processing.target
        return Candidates(sentence, words, tokenizer, scores, features, finish)

    def _named(self, values: Tensor, has_overlay: bool) -> dict[str, Tensor]:
        """[H, weights] feature values by name: the model's, then any reranker's and overlay's."""
        values, learned = parted(self.model, values) if has_overlay else (values, None)
        features = {name: values[:, own] for name, own in self.model.columns.items()}
        if values.shape[1] > len(self.model.weights):
            features[NEURAL] = values[:, len(self.model.weights) :]
        return features if learned is None else features | {LEARNED: learned}

    def _trained_pairs(self, lines: Sequence[str], keys: Sequence[int]) -> list[list[Pair]]:
        memory = self.corpus and self.corpus.memory
        return memory.with_keys(lines, keys) if memory else [[] for _ in lines]

    def taught(self, sources: Sequence[str], targets: Sequence[str]) -> Self:
        return self._with_overlay(self._overlay_maker.taught(self.overlay, sources, targets))

    def untaught(self) -> Self:
        return self._with_overlay(None)

    def blind_to(self, dev: DevSet) -> Self:
        return self._with_overlay(self._overlay_maker.without(self.overlay, dev)) if self.overlay else self

    @property
    def taught_lines(self) -> int:
        """How many pairs its overlay has, apart from those that were held out of its own corpus."""
        dev = self.corpus and self.corpus.held_out
        held_out = set(dev.source_lines if dev else ())
        return sum(line not in held_out for line in self.overlay.sources) if self.overlay else 0

    @property
    def _overlay_maker(self) -> OverlayMaker:
        return OverlayMaker(self.model, self.processing, self.corpus, self.record.get("settings", {}))

    def _with_overlay(self, overlay: Overlay | None) -> Self:
        pair = self.but(overlay=overlay)
        for name in ("reads", "_restorer"):  # of all that is cached, only these depend on the overlay
            vars(pair).pop(name, None)
        return pair

    def tuned(self, dev: DevSet, settings: TuningSettings) -> Self:
        began = time.perf_counter()
        tuner = Tuning(self.model, self.processing, dev, settings, self.overlay)
        model, overlay_weights, history = tuner.tune_decoder(self.model, self.overlay_weights)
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
        kept = DevSet(list(dev.source_lines), [list(lines) for lines in dev.references], dev.sets_style)
        corpus = dataclasses.replace(self.corpus, dev=kept) if self.corpus else None
        return dataclasses.replace(
            self,
            processing=tuner.processing,
            model=model,
            corpus=corpus,
            record=record,
            reranker=reranker,
            overlay_weights=overlay_weights,
        ).calibrated(dev)

    def calibrated(self, dev: DevSet) -> Self:
        """A copy whose confidence is fitted to its translations of `dev`."""
        beam = dataclasses.replace(Beam.of("fast"), longest_part=24)  # the fit serves wider beams about as well
        query = Query(beam, links=True, confidence=True)

        def translate(calibration: Calibration, lines: list[str]) -> None:
            pair = dataclasses.replace(self.blind_to(dev), calibration=calibration)
            pair.search(pair.marked(as_segments(lines), query), 1, query)

        found = calibrated(translate, dev.source_lines, dev.references[0], self.writes)
        return dataclasses.replace(self, calibration=found or self.calibration)

    @property
    def corpora_by_side(self) -> tuple[Corpora, Corpora]:
        return ((self.corpus,), (self.corpus,)) if self.corpus else self.origins

    def _lean(self, *, keep_words: bool = False) -> Self:
        if self.record.get("lean"):
            return self.unlearned()  # a cascade may have taught it since
        sources, targets = self.corpora_by_side
        texts = [own.source for own in sources if own], [own.target for own in targets if own]
        if not all(texts):
            message = (
                "%s-%s has no training text to show which phrases are common, so its lean copy has none over two words"
            )
            logger.warning(message, self.source, self.target)
        source, target = (lean_copies.Runs.of(side, self.device) for side in texts)
        left_out = set() if keep_words else lean_copies.telling_words(self.model.table, source, target)
        model = lean_copies.lean_model(self.model, source, target, left_out)
        kept = lean_copies.without_words((self.processing, model, self._sure_words), left_out)
        changes = dict(zip(("processing", "model", "sure_words"), kept, strict=True))
        record = self.record | {"lean": True}
        # The neural models go too, as they may have learned any line by heart.
        return dataclasses.replace(
            self, corpus=None, origins=((), ()), record=record, reranker=None, overlay=None, **changes
        )

    def describe(self) -> dict[str, Any]:
        table = self.model.table
        language_models = {
            name: {"order": feature.lm.order, "ngrams": feature.lm.counts}
            for name, feature in zip(self.model.feature_names, self.model.features, strict=True)
            if isinstance(feature, LanguageModelFeature)
        }
        weights = self.model.named([round(weight, 4) for weight in self.model.weights])
        if self.overlay:
            weights[LEARNED] = [round(weight, 4) for weight in self.overlay_weights or typical_weights(self.model)]
        return super().describe() | {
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
        """The weights that give the scores of the preset best."""
        if not (self.reranker and self.reranker.weights):
            return {}
        weights, own = [round(weight, 4) for weight in self.reranker.weights], len(self.model.weights)
        return {"reranking_weights": self.model.named(weights[:own]) | {NEURAL: weights[own:]}}

    def look_up(self, phrase: str) -> list[dict[str, Any]]:
        words = self.processing.source.tokenize(phrase)
        text, scan = Text.from_tokens([words], self.device), len(self.model.table) + 100
        model = self.model.for_text(text, scan)
        if self.overlay:
            model = self.overlay.model_for(model, self.overlay_weights, text, scan)
        weights, entries = model.named(model.weights)[TABLE], model.table.entries(words)
        for entry in entries:
            entry["target"] = " ".join(entry["target"])
            scores = entry["scores"].items()
            values = (value if name.startswith(SHARE) else math.log(max(value, 1e-40)) for name, value in scores)
            entry["score"] = sum(weight * value for weight, value in zip(weights, values, strict=True))
        return sorted(entries, key=lambda entry: -entry["score"])


def pair_of(model: Translator) -> PhraseBased:
    """A model that has the capability TABLE, with the table in reach."""
    assert isinstance(model, PhraseBased)
    return model


def _without_paths(facts: Any) -> Any:
    """A record without the user's paths, also in the records that it holds of other models."""
    if isinstance(facts, list | tuple):
        return type(facts)(map(_without_paths, facts))
    if not isinstance(facts, dict):
        return facts
    kept: dict[str, Any] = {key: "Moses" if key == ORIGIN else _without_paths(fact) for key, fact in facts.items()}
    if "corpora" in kept:
        kept["corpora"] = [corpus | {"name": f"corpus {number}"} for number, corpus in enumerate(kept["corpora"], 1)]
    return kept


def _located(found: Decoded, pieces: Text) -> Ragged:
    """The phrase records, with starts that count all tokens."""
    phrases = found.phrases
    assert phrases is not None
    records = phrases.values.clone()
    records[:, SOURCE_START] += take(take(pieces.sentences.starts, found.sentence), phrases.owners())
    return phrases.with_values(records)


def _join_pieces(found: Decoded, bounds: Tensor, n: int) -> Decoded:
    """From the n-best lists of pieces to those of their lines."""
    assert found.phrases is not None
    line, scores, chosen = best_choices(found.sentence, found.scores, bounds, n)
    words, phrases = (rows.select(chosen.values).join(chosen.offsets) for rows in (found.words, found.phrases))
    features = found.features
    if features is not None:
        features = torch.nn.functional.embedding_bag(chosen.values, features, chosen.starts, mode="sum")
    return Decoded(line, words, scores, phrases, features)
