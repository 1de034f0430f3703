"""From raw parallel text to an untuned phrase-based system."""

import contextlib
import dataclasses
import itertools
import logging
import time
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import torch
from torch import Tensor

from pivotmt.decode import LanguageModelFeature, LogLinearModel
from pivotmt.decode.features import Feature
from pivotmt.decode.model import DISTORTION, PHRASES, REORDERING, TABLE, UNKNOWN_WORDS, WORDS
from pivotmt.errors import InputError
from pivotmt.lm import LanguageModel, LMSettings, estimate, require_room_to_estimate
from pivotmt.phrases import STANDARD_SCORES, PhraseTable
from pivotmt.phrases.table import SHARE
from pivotmt.spelling.names import Capitals
from pivotmt.systems.data import AlignedCorpus, Corpus
from pivotmt.systems.extra_features import extra_features, with_templates
from pivotmt.systems.languages import TextProcessing
from pivotmt.systems.phrase_based import PhraseBased
from pivotmt.systems.reranking import Reranker
from pivotmt.systems.resources import component_name, line_ranges, one_spelling, table_of_resources, with_own_lm
from pivotmt.systems.settings import ModelSettings, TrainingSettings
from pivotmt.systems.unknown_words import UnknownWords
from pivotmt.tensors.memory import release_freed_memory, require_room
from pivotmt.tensors.segments import where_true
from pivotmt.text.punkt import SentenceSplitter
from pivotmt.text.restorer import encode_target
from pivotmt.text.tokenizer import Tokenizer
from pivotmt.text.vocabulary import Text

logger = logging.getLogger(__name__)

_BYTES_A_CHARACTER = 3  # the least that tokens and links take


class Stopwatch:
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
    known_lms: dict[tuple[str, ...], LanguageModel] | None = None,
) -> PhraseBased:
    """`more_target_text` joins the corpora's target side in the main LM; each text of `mono` is an LM of its own.

    `tokenizers`, for the source and the target, are learned from the text unless they are given. Trainings with the
    same tokenizers and settings can share `known_lms`, which keeps each LM by its lines.
    """
    watch, guessing = Stopwatch(f"{source}-{target}"), settings.model.unknown_words
    with watch.stage("tokenising"):
        source_lines, target_lines, text_ranges = _lines(corpora, more_target_text, mono)
        needed = _BYTES_A_CHARACTER * sum(map(len, itertools.chain(source_lines, target_lines)))
        require_room(needed, device, f"a corpus of {len(source_lines):,} pairs", "train on less text")
        source_tokenizer, target_tokenizer = tokenizers or (
            Tokenizer.learn(lines, settings.tokenizer) for lines in (source_lines, target_lines)
        )
        source_text, capitals = _encode_source(source_lines, source_tokenizer, device)
        target_text, restorer = encode_target(target_lines, target_tokenizer, device)
        rows, left_out = _usable_pairs(corpora, source_text, target_text)
        source_side, target_side = source_text.select(rows), target_text.select(rows)
        del source_text
        require_room_to_estimate(target_text, settings.lm)
    with watch.stage("alignment"):
        corpus = AlignedCorpus(source_side, target_side, settings.links(source_side, target_side))
        variants, respelt = one_spelling(corpus, rows, corpora) if capitals and guessing != "copy" else (None, None)
        if respelt:
            corpus = AlignedCorpus(respelt, target_side, settings.links(respelt, target_side))
    with watch.stage("phrases"):
        table = table_of_resources(corpus, rows, corpora, settings.phrases)
    unknown_words = None
    if capitals:
        with watch.stage("spelling"):
            unknown_words = UnknownWords.learn(capitals, corpus.source, table, variants, guessing)
    with watch.stage("language model"):
        with_lm = with_own_lm(target_text, corpora)
        lm_ranges = text_ranges + [line_ranges(corpora)[number] for number in with_lm]
        lms = [_lm(target_text, target_lines, bounds, settings.lm, known_lms) for bounds in lm_ranges]
        extra = extra_features(table, _sentences_between(target_text, 0, len(target_text)), corpus, settings.model)
    reranker = train_reranker(corpus, settings, watch)
    record = {
        **_inputs(corpora, mono, with_lm, table),
        "training_pairs": len(rows),
        "pairs_left_out": left_out,
        "spelling_variants": variants.rules if variants else {},
        "settings": dataclasses.asdict(settings),
        "seconds": watch.seconds,
    }
    splitter = None if source_tokenizer.pretokenized else SentenceSplitter.learn_from_sample(source_lines)
    processing = TextProcessing(source_tokenizer, target_tokenizer, restorer, splitter, unknown_words)
    model = with_templates(initial_model(table, lms, settings.model, extra), corpus, settings)
    return PhraseBased(source, target, processing, model, corpus, record, reranker)


def _lines(
    corpora: Sequence[Corpus], more_target_text: Sequence[str], mono: Sequence[Sequence[str]]
) -> tuple[list[str], list[str], list[tuple[int, int]]]:
    """All source lines, all target lines, and where the main LM's text and each of `mono` lie in the latter."""
    source_lines = [line for corpus in corpora for line in corpus.source_lines]
    target_lines = [line for corpus in corpora for line in corpus.target_lines]
    if not any(s.strip() and t.strip() for s, t in zip(source_lines, target_lines, strict=True)):
        names = ", ".join(corpus.name for corpus in corpora) or "the corpus"
        raise InputError(f"nothing is left to train on: no line of {names} has text on both sides")
    # Legs cut from one multilingual corpus repeat each other, and doubled counts spoil the discounts.
    own = set(target_lines) if more_target_text else set()
    texts = [target_lines + [line for line in more_target_text if line not in own], *mono]
    ranges = itertools.pairwise(itertools.accumulate(map(len, texts), initial=0))
    return source_lines, list(itertools.chain(*texts)), list(ranges)


def _encode_source(lines: Sequence[str], tokenizer: Tokenizer, device: torch.device) -> tuple[Text, Capitals | None]:
    """The text, and its use of capitals if its tokens are words of our own cutting: others are never respelt."""
    cased = tokenizer.split(lines, device)
    text = tokenizer.lowercase(cased)
    return text, None if tokenizer.subwords or tokenizer.pretokenized else Capitals.of(cased, text)


def _lm(
    text: Text,
    lines: Sequence[str],
    bounds: tuple[int, int],
    settings: LMSettings,
    known: dict[tuple[str, ...], LanguageModel] | None,
) -> LanguageModel:
    known, key = ({}, ()) if known is None else (known, tuple(lines[slice(*bounds)]))
    if key not in known:
        known[key] = estimate(_sentences_between(text, *bounds), settings)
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


def _usable_pairs(corpora: Sequence[Corpus], source: Text, target: Text) -> tuple[Tensor, int]:
    """The rows with text on both sides, and how many have text on only one."""
    has_source, has_target = source.sentences.lengths > 0, target.sentences.lengths[: len(source)] > 0
    halves = (has_source != has_target).split([len(corpus.source_lines) for corpus in corpora])
    for corpus, half in zip(corpora, halves, strict=True):
        if numbers := (where_true(half) + 1).tolist():
            listed = ", ".join(map(str, numbers[:10])) + (", ..." if len(numbers) > 10 else "")
            logger.warning("%s: left out %d pairs with an empty side (line %s)", corpus.name, len(numbers), listed)
    return where_true(has_source & has_target), int((has_source != has_target).sum())


def _sentences_between(text: Text, start: int, stop: int) -> Text:
    return text.select(where_true(text.sentences.lengths[start:stop] > 0) + start)
