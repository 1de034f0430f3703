"""From raw parallel text to an untuned phrase-based system."""

import contextlib
import dataclasses
import itertools
import logging
import time
from collections.abc import Iterator, Mapping, Sequence

import torch
from torch import Tensor

from pivotmt.decode import LanguageModelFeature, LogLinearModel
from pivotmt.decode.features import Feature
from pivotmt.decode.model import DISTORTION, PHRASES, REORDERING, TABLE, UNKNOWN_WORDS, WORDS
from pivotmt.errors import InputError
from pivotmt.lm import LanguageModel, estimate
from pivotmt.phrases import STANDARD_SCORES, PhraseSettings, PhraseTable
from pivotmt.phrases.mixing import Component, mix
from pivotmt.systems.data import AlignedCorpus, Corpus
from pivotmt.systems.extra_features import extra_features, with_templates
from pivotmt.systems.languages import TextProcessing
from pivotmt.systems.phrase_based import PhraseBased
from pivotmt.systems.reranking import Reranker
from pivotmt.systems.settings import ModelSettings, TrainingSettings
from pivotmt.systems.unknown_words import WordGuesser
from pivotmt.tensors.segments import where_true
from pivotmt.text.punkt import SentenceSplitter
from pivotmt.text.restorer import encode_target
from pivotmt.text.tokenizer import Tokenizer
from pivotmt.text.vocabulary import Text

logger = logging.getLogger(__name__)


class Stopwatch:
    def __init__(self, subject: str) -> None:
        self.subject = subject
        self.seconds: dict[str, float] = {}

    @contextlib.contextmanager
    def stage(self, name: str) -> Iterator[None]:
        began = time.perf_counter()
        yield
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
) -> PhraseBased:
    """`more_target_text` joins the corpora's target side in the main LM; each text of `mono` is an LM of its own.

    `tokenizers`, for the source and the target, are learned from the text unless they are given.
    """
    watch = Stopwatch(f"{source}-{target}")
    with watch.stage("tokenising"):
        source_lines = [line for corpus in corpora for line in corpus.source_lines]
        target_lines = [line for corpus in corpora for line in corpus.target_lines]
        if not any(s.strip() and t.strip() for s, t in zip(source_lines, target_lines, strict=True)):
            names = ", ".join(corpus.name for corpus in corpora) or "the corpus"
            raise InputError(f"nothing is left to train on: no line of {names} has text on both sides")
        # Legs cut from one multilingual corpus repeat each other, and doubled counts spoil the discounts.
        own = set(target_lines) if more_target_text else set()
        texts = [target_lines + [line for line in more_target_text if line not in own], *mono]
        all_target_lines = list(itertools.chain(*texts))
        source_tokenizer, target_tokenizer = tokenizers or (
            Tokenizer.learn(lines, settings.tokenizer) for lines in (source_lines, all_target_lines)
        )
        cased_source = source_tokenizer.split(source_lines, device)
        source_text = source_tokenizer.lowercase(cased_source)
        target_text, restorer = encode_target(all_target_lines, target_tokenizer, device)
        rows, left_out = _usable_pairs(corpora, source_text, target_text)
        source_side, target_side = source_text.select(rows), target_text.select(rows)
    with watch.stage("alignment"):
        links = settings.links(source_side, target_side)
    with watch.stage("phrases"):
        corpus = AlignedCorpus(source_side, target_side, links)
        table = table_of_resources(corpus, rows, corpora, settings.phrases)
        guesser = None
        if settings.model.unknown_words != "copy" and not source_tokenizer.subwords:
            guesser = WordGuesser.learn(cased_source, source_text, table, settings.model.unknown_words == "bold")
    with watch.stage("language model"):
        bounds = itertools.pairwise(itertools.accumulate(map(len, texts), initial=0))
        lms = [estimate(_sentences_between(target_text, *bound), settings.lm) for bound in bounds]
        extra = extra_features(table, _sentences_between(target_text, 0, len(target_text)), corpus, settings.model)
    reranker = train_reranker(corpus, settings, watch)
    record = {
        "corpora": [{"name": corpus.name, "lines": len(corpus.source_lines)} for corpus in corpora],
        "training_pairs": len(rows),
        "pairs_left_out": left_out,
        "settings": dataclasses.asdict(settings),
        "seconds": watch.seconds,
    }
    splitter = None if source_tokenizer.pretokenized else SentenceSplitter.learn_from_sample(source_lines)
    processing = TextProcessing(source_tokenizer, target_tokenizer, restorer, splitter, guesser)
    model = with_templates(initial_model(table, lms, settings.model, extra), corpus, settings)
    return PhraseBased(source, target, processing, model, corpus, record, reranker)


def train_reranker(corpus: AlignedCorpus | None, settings: TrainingSettings, watch: Stopwatch) -> Reranker | None:
    if not (corpus and settings.neural.models):
        return None
    with watch.stage("neural models"):
        return Reranker.train(corpus, settings.neural)


def table_of_resources(
    corpus: AlignedCorpus, rows: Tensor, resources: Sequence[Corpus], settings: PhraseSettings
) -> PhraseTable:
    """Several resources are pooled, and mixed with each one's own table so that tuning can weigh them."""
    pooled = corpus.table(settings)
    ends = torch.tensor([len(resource.source_lines) for resource in resources], device=rows.device).cumsum(0)
    resource = torch.searchsorted(ends, rows, right=True)  # [rows]
    if len(numbers := resource.unique().tolist()) == 1:
        return pooled
    own = [
        Component(
            f"corpus{number + 1}", corpus.select(where_true(resource == number)).table(settings), 1 / len(numbers)
        )
        for number in numbers
    ]
    return mix([Component("pooled", pooled, 1), *own], settings.keep)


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
