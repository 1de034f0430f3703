"""From raw parallel text to an untuned phrase-based system."""

import contextlib
import dataclasses
import logging
import time
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import torch

from pivotmt.align import AlignerSettings
from pivotmt.corpus.holding_out import Corpus
from pivotmt.decode import LanguageModelFeature, LogLinearModel
from pivotmt.decode.features import Feature
from pivotmt.decode.log_linear import DISTORTION, PHRASES, REORDERING, TABLE, UNKNOWN_WORDS, WORDS
from pivotmt.lm import LanguageModel, LMSettings, estimate
from pivotmt.lm.kneser_ney import require_room_to_estimate
from pivotmt.phrases import STANDARD_SCORES, PhraseTable
from pivotmt.phrases.table import SHARE
from pivotmt.spelling.symbols import without_misread_symbols
from pivotmt.spelling.variants import Variants
from pivotmt.systems.phrase.aligned_corpus import AlignedCorpus
from pivotmt.systems.phrase.corpus_memory import CorpusMemory, supported
from pivotmt.systems.phrase.extra_features import extra_features, with_templates
from pivotmt.systems.phrase.mixture import component_name, line_ranges, one_spelling, table_of_resources, with_own_lm
from pivotmt.systems.phrase.pair import PhraseBased
from pivotmt.systems.phrase.reranking import Reranker
from pivotmt.systems.phrase.settings import ModelSettings, TrainingSettings
from pivotmt.systems.phrase.training_text import TrainingLines, TrainingText
from pivotmt.systems.phrase.unknown_words import UnknownWords
from pivotmt.tensors.memory import release_freed_memory
from pivotmt.tensors.ragged import Ragged
from pivotmt.text.tokenizer import Tokenizer

logger = logging.getLogger(__name__)

KnownLMs = dict[tuple[str, ...], LanguageModel]  # by their lines
KnownLinks = dict[tuple[AlignerSettings, float], Ragged]  # of one text, by the aligner and `phrases.link_threshold`


class Stopwatch:
    """Times and logs the stages of a training, and gives freed memory back after each."""

    def __init__(self, subject: str) -> None:
        self.subject = subject
        self.seconds: dict[str, float] = {}

    @contextlib.contextmanager
    def stage(self, name: str) -> Iterator[None]:
        began = time.perf_counter()
        yield
        release_freed_memory()
        self.seconds[name] = round(time.perf_counter() - began, 2)
        logger.info("%s: %s took %.1f s", self.subject, name, self.seconds[name])


def train_pair(
    source: str,
    target: str,
    corpora: Sequence[Corpus],
    settings: TrainingSettings,
    device: torch.device,
    *,
    more_target_text: Sequence[str] = (),
    mono: Sequence[Sequence[str]] = (),
    tokenizers: tuple[Tokenizer, Tokenizer] | None = None,
    known_lms: KnownLMs | None = None,
    known_links: KnownLinks | None = None,
) -> PhraseBased:
    """Train a pair. `more_target_text` joins the target side in the main LM; each text of `mono` is its own LM.

    `tokenizers`, for the source and the target, are learned from the text unless they are given. Trainings with the
    same tokenizers and settings can share `known_lms`, and those on the same tokens `known_links`.
    """
    watch, guessing = Stopwatch(f"{source}-{target}"), settings.model.unknown_words
    with watch.stage("tokenising"):
        lines = TrainingLines.of(corpora, more_target_text, mono)
        text = TrainingText.of(lines, corpora, tokenizers or lines.tokenizers(settings.tokenizer), device)
        require_room_to_estimate(text.all_target, settings.lm)
    with watch.stage("alignment"):
        corpus, variants = _aligned(text, corpora, settings, {} if known_links is None else known_links)
        release_freed_memory(corpus.links.values.nbytes * 10)  # Python's objects cannot use what the aligner freed
        sources, targets = ([side[row] for row in text.rows.tolist()] for side in (lines.source, lines.target))
        memory = CorpusMemory.of(sources, targets, supported(corpus.source, corpus.target, corpus.links))
        corpus = dataclasses.replace(corpus, memory=memory)
        sure_words = corpus.sure_words()  # while the table and the LM take no room
    with watch.stage("phrases"):
        table = _table(corpus, text.rows, corpora, settings)
    processing = text.processing
    if text.capitals:
        with watch.stage("spelling"):
            table = without_misread_symbols(table, processing.source.letters)
            unknown_words = UnknownWords.learn(text.capitals, corpus.source, table, variants, guessing)
            processing = dataclasses.replace(processing, unknown_words=unknown_words)
    with watch.stage("language model"):
        with_lm = with_own_lm(text.all_target, corpora)
        lm_ranges = lines.lm_ranges + [line_ranges(corpora)[number] for number in with_lm]
        lms = [_lm(text, lines, bounds, settings.lm, known_lms) for bounds in lm_ranges]
        extra = extra_features(table, text.target_between(0, len(lines.target)), corpus, settings.model)
    reranker = train_reranker(corpus, settings, watch)
    record = _inputs(corpora, mono, with_lm, table) | {
        "training_pairs": len(text.rows),
        "pairs_left_out": text.left_out,
        "spelling_variants": variants.rules if variants else {},
        "settings": dataclasses.asdict(settings),
        "seconds": watch.seconds,
    }
    model = with_templates(initial_model(table, lms, settings.model, extra), corpus, settings)
    return PhraseBased(source, target, processing, model, corpus, record, reranker, sure_words)


def _aligned(
    text: TrainingText, corpora: Sequence[Corpus], settings: TrainingSettings, known: KnownLinks
) -> tuple[AlignedCorpus, Variants | None]:
    """The linked corpus and its spelling variants. If corpora spell a word two ways, it is respelt and realigned."""
    if (key := (settings.aligner, settings.phrases.link_threshold)) not in known:
        known[key] = settings.links(text.source, text.target)
    corpus = AlignedCorpus(text.source, text.target, known[key])
    if not text.capitals or settings.model.unknown_words == "copy":
        return corpus, None
    variants, respelt = one_spelling(corpus, text.rows, corpora)
    return AlignedCorpus(respelt, text.target, settings.links(respelt, text.target)) if respelt else corpus, variants


def _table(
    corpus: AlignedCorpus, rows: torch.Tensor, corpora: Sequence[Corpus], settings: TrainingSettings
) -> PhraseTable:
    """The phrases of the corpus's links, pooled with those of any further alignments, which err in other places."""
    links = [corpus.links]
    for prefix in settings.model.pooled_prefixes:
        own = dataclasses.replace(settings, aligner=dataclasses.replace(settings.aligner, prefix=prefix))
        links.append(own.links(corpus.source, corpus.target))
    if len(links) == 1:
        return table_of_resources(corpus, rows, corpora, settings.phrases)
    again = torch.arange(len(rows), device=rows.device).repeat(len(links))
    pooled = AlignedCorpus(corpus.source.select(again), corpus.target.select(again), Ragged.concatenate(links))
    table = table_of_resources(pooled, rows.repeat(len(links)), corpora, settings.phrases.for_copies(len(links)))
    return table.with_counts(lambda counts: counts / len(links))  # the guards ask how often the corpus has a pair


def _lm(
    text: TrainingText, lines: TrainingLines, bounds: tuple[int, int], settings: LMSettings, known: KnownLMs | None
) -> LanguageModel:
    if known is None:
        return estimate(text.target_between(*bounds), settings)
    if (key := tuple(lines.target[slice(*bounds)])) not in known:
        known[key] = estimate(text.target_between(*bounds), settings)
    return known[key]


def _inputs(
    corpora: Sequence[Corpus], mono: Sequence[Sequence[str]], with_lm: list[int], table: PhraseTable
) -> dict[str, Any]:
    """Each input, with the names of the features that weigh it. LM0 has all the corpora's text."""
    lms = {number: f"LM{place}" for place, number in enumerate(with_lm, 1 + len(mono))}
    shares = {
        number: name for number in range(len(corpora)) if (name := SHARE + component_name(number)) in table.score_names
    }
    return {
        "corpora": [
            {"name": corpus.name, "lines": len(corpus.source_lines), "share": shares.get(number), "lm": lms.get(number)}
            for number, corpus in enumerate(corpora)
        ],
        "mono": [{"lines": len(lines), "lm": f"LM{place}"} for place, lines in enumerate(mono, 1)],
    }


def train_reranker(corpus: AlignedCorpus | None, settings: TrainingSettings, watch: Stopwatch) -> Reranker | None:
    if not (corpus and settings.neural.models):
        return None
    with watch.stage("neural models"):
        return Reranker.train(corpus, settings.neural)


def initial_model(
    table: PhraseTable,
    lms: Sequence[LanguageModel],
    settings: ModelSettings,
    extra: Mapping[str, Feature] | None = None,
) -> LogLinearModel:
    """The features with their untuned weights."""
    extra = extra or {}
    lm_weight = max(settings.lm_weight - len(extra) * settings.symbol_lm_weight, settings.lm_weight / 2)
    features: dict[str, Feature] = {
        f"LM{number}": LanguageModelFeature.over_words(lm, table.target_vocabulary) for number, lm in enumerate(lms)
    }
    weights: dict[str, Sequence[float]] = {
        TABLE: settings.table_weights + (0.0,) * (len(table.score_names) - len(STANDARD_SCORES)),
        WORDS: [settings.word_weight],
        PHRASES: [settings.phrase_weight],
        UNKNOWN_WORDS: [1.0],
        DISTORTION: [settings.distortion_weight],
        REORDERING: [settings.reordering_weight] * table.reordering.shape[1],
        **{name: [lm_weight / len(lms)] for name in features},
        **{name: [settings.symbol_lm_weight] for name in extra},
    }
    return LogLinearModel.from_named_weights(table, {**features, **extra}, weights, settings.distortion_limit)
