"""Tuning a log-linear model on raw dev text."""

import bisect
import dataclasses
import itertools
from collections.abc import Callable

import torch

from pivotmt.decode import Decoded, Decoder, LogLinearModel
from pivotmt.decode.decoder import text_of
from pivotmt.decode.log_linear import DISTORTION, UNKNOWN_WORDS
from pivotmt.errors import InputError
from pivotmt.metrics.characters import ReferenceCharacters
from pivotmt.metrics.line_statistics import chrf_words
from pivotmt.metrics.ngrams import ReferenceNgrams
from pivotmt.overlay.overlay import Overlay, parted
from pivotmt.settings.beam import Beam
from pivotmt.settings.tuning import TuningSettings
from pivotmt.systems.phrase.folds import Folds
from pivotmt.systems.phrase.marked_words import with_counts, words_to_mark
from pivotmt.systems.phrase.processing import TextProcessing
from pivotmt.systems.phrase.reranking import Reranker, best_by
from pivotmt.systems.phrase.teaching import OverlayMaker
from pivotmt.tensors.ragged import Ragged
from pivotmt.tensors.segments import offsets_of, run_length, shard_bounds, where_true
from pivotmt.tensors.workers import parallel_map
from pivotmt.text.patterns import unmarked
from pivotmt.text.vocabulary import Text
from pivotmt.translator.dev import DevSet
from pivotmt.tune.loop import Trial, Weights, tune_weights
from pivotmt.tune.metric import dev_score
from pivotmt.tune.pool import Hypotheses

STANDARD_SCALE = 0.65  # that of Moses' default weights
DETOUR_RESTRAINT = 2  # times the tuner's: a list of single changes shows less of how far a step moves a translation
RERANKING_ROUNDS = 3  # its lists never change, so more rounds would only undo the tuner's restraint


class DevReferences:
    """A metric's statistics of token ids. BLEU scores scripts without spaces by character, as sacreBLEU does."""

    def __init__(self, references: list[Text], output_words: list[str], spaced: bool, metric: str = "bleu") -> None:
        device = references[0].device
        text = Text.concatenate(references)
        words = text.vocabulary.words
        self.units: list[Ragged] = []  # each token's characters and, for chrF++, its words
        if spaced and metric == "bleu":
            known = text.vocabulary.index  # a name that passes through may have kept its capital
            forms = [text.sentences]
            self.ids = text.vocabulary.ids((word if word in known else word.lower() for word in output_words), device)
        else:
            spelt = [unmarked(word).lower() for word in output_words + words]
            self.units = [Text.from_tokens(spelt, device).sentences]
            if metric == "chrf++":
                self.units.append(Text.from_tokens(list(map(chrf_words, spelt)), device).sentences)
            sentences = text.sentences.with_values(text.sentences.values + len(output_words))
            forms = [_spell(sentences, units) for units in self.units]
        size = len(references[0])
        sets = [[form.slice(start, start + size) for start in range(0, len(text), size)] for form in forms]
        self.ngrams = ReferenceNgrams(sets[0]) if metric == "bleu" else ReferenceCharacters(sets)

    def statistics(self, words: Ragged, sentence: torch.Tensor) -> torch.Tensor:
        def work(rows: tuple[int, int]) -> torch.Tensor:
            some = words.slice(*rows)
            forms = [_spell(some, units) for units in self.units] or [some.mapped(self.ids)]
            if isinstance(self.ngrams, ReferenceNgrams):
                return self.ngrams.statistics(forms[0], sentence[slice(*rows)])
            return self.ngrams.statistics(forms, sentence[slice(*rows)])

        sizes = words.offsets + torch.arange(len(words) + 1, device=words.device)  # an empty row counts too
        return torch.cat(list(parallel_map(work, shard_bounds(sizes, run_length(words.device)), words.device)))


def _spell(sentences: Ragged, letters: Ragged) -> Ragged:
    return letters.select(sentences.values).join(sentences.offsets)


class Tuning:
    """One dev set, ready for one model. Rounds are judged by sacreBLEU on the finished text, as users will judge."""

    def __init__(
        self,
        model: LogLinearModel,
        processing: TextProcessing,
        dev: DevSet,
        settings: TuningSettings,
        overlay: Overlay | None = None,
    ) -> None:
        if dev.sets_style:
            processing = processing.following(dev.references[0], dev.source_lines)
        self.processing, self.settings = processing, settings
        device, self.beam = model.table.device, Beam.of(settings.tuner.beam)
        maker = OverlayMaker(model, processing)
        folds = maker.in_folds(overlay, dev) if overlay and dev.source_lines else [(dev, None)]
        texts = [processing.encode_source(part.source_lines, model.table, own) for part, own in folds]
        source = Text.concatenate(texts)
        references = [processing.target.encode(lines, device) for lines in dev.references]
        lengths, longest = source.sentences.lengths, self.beam.longest_piece
        usable = where_true((lengths > 0) & (lengths <= longest) & (references[0].sentences.lengths > 0))
        if not len(usable):
            raise InputError(f"the dev set has no pair with text on both sides and at most {longest} tokens")
        rows = usable.tolist()
        self.lines, self.source = [dev.source_lines[row] for row in rows], source.select(usable)
        ends = itertools.accumulate(map(len, texts), initial=0)
        bounds = itertools.pairwise(bisect.bisect_left(rows, end) for end in ends)
        self.folds = [
            (Text(source.vocabulary, self.source.sentences.slice(start, stop)), own)
            for (start, stop), (_, own) in zip(bounds, folds, strict=True)
            if own and start < stop
        ]
        self.references = [text.select(usable) for text in references]
        self.metric = dev_score([[lines[row] for row in rows] for lines in dev.references], settings.tuner.metric)

    def _judge(self, output_words: list[str]) -> Callable[[Decoded], Trial]:
        spaced, metric = self.processing.target.spaced, self.settings.tuner.metric
        references = DevReferences(self.references, output_words, spaced, metric)

        def judge(found: Decoded) -> Trial:
            score = self.metric(self.processing.restorer.restore(_best(found, output_words), self.lines))
            if found.features is None:
                return Trial(score, None)
            statistics = references.statistics(found.words, found.sentence)
            return Trial(score, Hypotheses(found.sentence, found.features, statistics))

        return judge

    def tune_decoder(
        self, model: LogLinearModel, overlay_weights: Weights = ()
    ) -> tuple[LogLinearModel, Weights, list[float]]:
        """The tuned model, the weights of any overlay, and the dev score of each round."""
        plain, scan, tuner = model, self.beam.table_scan, self.settings.tuner
        parts = [(own.model_for(model, overlay_weights, text, scan), text) for text, own in self.folds] or [
            (model, self.source)
        ]
        folds, model = Folds(parts, self.beam), parts[0][0]
        found = folds.lists(None, max(tuner.nbest, 2))
        room, vocabulary = max(tuner.marked_words - len(model.marked_words), 0), plain.table.target_vocabulary
        words = words_to_mark(_best(found, folds.output_words), self.references[0], vocabulary, room)
        if words := [word for word in words if word not in model.marked_words]:
            # Their weights start at 0, so the lists that showed them serve for the first round too.
            marked = [vocabulary.words[word] for word in words]
            found = with_counts(found, marked, folds.output_words, model.columns[DISTORTION].start)
            folds = Folds([(own.marking(words), text) for own, text in parts], self.beam)
            plain, model = plain.marking(words), model.marking(words)
        judge, free, first = self._judge(folds.output_words), _free(model, len(model.weights)), [found]
        del found

        def decode(weights: Weights, nbest: int) -> Trial:
            return judge(first.pop() if first else folds.lists(weights, nbest))

        def normalise(weights: Weights) -> Weights:
            factor = STANDARD_SCALE / model.with_weights(weights).scale
            return tuple(weight * factor if tuned else weight for weight, tuned in zip(weights, free, strict=True))

        tuner = dataclasses.replace(tuner, restraint=tuner.restraint * DETOUR_RESTRAINT)
        result = tune_weights(decode, model.weights, free, normalise, tuner, self.settings.seed)
        weights = result.weights
        if self.folds:
            both = parted(plain, torch.tensor(weights, dtype=torch.float64, device="cpu"))
            weights, overlay_weights = (tuple(own.tolist()) for own in both)
        return plain.with_weights(weights), overlay_weights, result.history

    def tune_reranker(self, model: LogLinearModel, reranker: Reranker) -> tuple[Reranker, list[float]]:
        """The tuned reranker, and each round's score. It starts from the decoder's order, on its own beam's lists."""
        decoder, start = Decoder(model, self.source, Beam.of("best")), model.weights + (0.0,) * len(reranker.models)
        found = reranker.decode(decoder, self.source, start, decoder.beam.rerank)
        judge = self._judge(decoder.output_words)
        lists = judge(found).hypotheses

        def rerank(weights: Weights, _: int) -> Trial:
            return Trial(judge(best_by(found, weights, 1)).score, lists)

        tuner = dataclasses.replace(self.settings.tuner, rounds=RERANKING_ROUNDS, settled=0)
        result = tune_weights(rerank, start, _free(model, len(start)), tuple, tuner, self.settings.seed)
        return dataclasses.replace(reranker, weights=result.weights), result.history


def _best(found: Decoded, output_words: list[str]) -> Text:
    return text_of(found.words.select(offsets_of(torch.bincount(found.sentence))[:-1]), output_words)


def _free(model: LogLinearModel, weights: int) -> list[bool]:
    """Whether each of so many weights is tuned."""
    return [column != model.columns[UNKNOWN_WORDS].start for column in range(weights)]
