"""From raw parallel text to an untuned phrase-based system."""

import contextlib
import dataclasses
import itertools
import logging
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import torch
from torch import Tensor

from pivotmt.align import AlignerSettings, align
from pivotmt.decode import LanguageModelFeature, LogLinearModel
from pivotmt.decode.coverage import check_distortion_limit
from pivotmt.decode.features import Feature
from pivotmt.decode.model import DISTORTION, PHRASES, REORDERING, TABLE, UNKNOWN_WORDS, WORDS
from pivotmt.errors import InputError
from pivotmt.lm import LanguageModel, LMSettings, estimate
from pivotmt.phrases import STANDARD_SCORES, PhraseSettings, PhraseTable, build_table
from pivotmt.settings import require
from pivotmt.systems.data import AlignedCorpus, Corpus
from pivotmt.systems.languages import TextProcessing
from pivotmt.systems.phrase_based import PhraseBased
from pivotmt.tensors.ragged import Ragged
from pivotmt.tensors.segments import where_true
from pivotmt.text.restorer import encode_target
from pivotmt.text.tokenizer import Tokenizer, TokenizerSettings
from pivotmt.text.vocabulary import Text

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class ModelSettings:
    distortion_limit: int
    table_weights: tuple[float, ...]
    word_weight: float
    phrase_weight: float
    distortion_weight: float
    reordering_weight: float
    lm_weight: float

    def __post_init__(self) -> None:
        check_distortion_limit(self.distortion_limit)
        size = len(STANDARD_SCORES)
        require(len(self.table_weights) == size, "model.table_weights", self.table_weights, f"{size} numbers")


@dataclass(frozen=True)
class TrainingSettings:
    tokenizer: TokenizerSettings
    aligner: AlignerSettings
    lm: LMSettings
    phrases: PhraseSettings
    model: ModelSettings

    def links(self, source: Text, target: Text) -> Ragged:
        return align(source, target, dataclasses.replace(self.aligner, threshold=self.phrases.link_threshold))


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
        source_text = source_tokenizer.encode(source_lines, device)
        target_text, restorer = encode_target(all_target_lines, target_tokenizer, device)
        rows, left_out = _usable_pairs(corpora, source_text, target_text)
        source_side, target_side = source_text.select(rows), target_text.select(rows)
    with watch.stage("alignment"):
        links = settings.links(source_side, target_side)
    with watch.stage("phrases"):
        table = build_table(source_side, target_side, links, settings.phrases)
    with watch.stage("language model"):
        bounds = itertools.pairwise(itertools.accumulate(map(len, texts), initial=0))
        lms = [estimate(_sentences_between(target_text, *bound), settings.lm) for bound in bounds]
    record = {
        "corpora": [{"name": corpus.name, "lines": len(corpus.source_lines)} for corpus in corpora],
        "training_pairs": len(rows),
        "pairs_left_out": left_out,
        "settings": dataclasses.asdict(settings),
        "seconds": watch.seconds,
    }
    processing = TextProcessing(source_tokenizer, target_tokenizer, restorer)
    corpus = AlignedCorpus(source_side, target_side, links)
    return PhraseBased(source, target, processing, initial_model(table, lms, settings.model), corpus, record)


def initial_model(table: PhraseTable, lms: Sequence[LanguageModel], settings: ModelSettings) -> LogLinearModel:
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
        **{name: [settings.lm_weight / len(lms)] for name in features},
    }
    return LogLinearModel.from_named_weights(table, features, weights, settings.distortion_limit)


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
