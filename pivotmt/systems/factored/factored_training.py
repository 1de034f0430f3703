"""Training with factors: a plain pair on the surface forms, whose links then serve every other table."""

import dataclasses
import logging
from collections.abc import Mapping, Sequence
from typing import Any

import torch

from pivotmt.corpus.holding_out import Corpus
from pivotmt.decode import LanguageModelFeature, LogLinearModel
from pivotmt.decode.features import Feature
from pivotmt.decode.log_linear import TABLE
from pivotmt.decode.symbol_features import BilingualLMFeature, ClassLMFeature
from pivotmt.factors.expansion import Expansion, Step
from pivotmt.factors.generation import GENERATION_SCORES, GenerationTable
from pivotmt.factors.settings import SURFACE, FactorSettings
from pivotmt.factors.side import FactoredSide
from pivotmt.lm import LMSettings, estimate
from pivotmt.phrases import STANDARD_SCORES, PhraseTable, build_table
from pivotmt.systems.factored.factored_pair import Factored
from pivotmt.systems.phrase.aligned_corpus import AlignedCorpus
from pivotmt.systems.phrase.mixture import table_of_resources
from pivotmt.systems.phrase.pair import PhraseBased
from pivotmt.systems.phrase.settings import TrainingSettings
from pivotmt.systems.phrase.training import Stopwatch, initial_model, train_pair
from pivotmt.systems.phrase.training_text import TrainingLines
from pivotmt.tensors.segments import take, where_true
from pivotmt.text.factors import INPUT, check_factors, plain_references, surfaces
from pivotmt.text.tokenizer import Tokenizer
from pivotmt.text.vocabulary import Text
from pivotmt.translator.dev import DevSet

logger = logging.getLogger(__name__)


def check_training_text(
    corpora: Sequence[Corpus], mono: Mapping[str, Sequence[str]], factors: FactorSettings, dev: DevSet | None = None
) -> None:
    for corpus in corpora:
        check_factors(corpus.source_lines, factors.source, f"the source side of {corpus.name}")
        check_factors(corpus.target_lines, factors.target, f"the target side of {corpus.name}")
    for place, lines in mono.items():
        check_factors(lines, factors.target, place)
    if dev:
        check_factors(dev.source_lines, factors.source, INPUT)
        plain_references(dev.references, factors.target)


def train_system(
    source: str, target: str, corpora: Sequence[Corpus], settings: TrainingSettings, device: torch.device, **texts: Any
) -> PhraseBased | Factored:
    """`train_pair`, with factors if the settings ask for any."""
    return (_train if settings.factors.used else train_pair)(source, target, corpora, settings, device, **texts)


def _train(
    source: str,
    target: str,
    corpora: Sequence[Corpus],
    settings: TrainingSettings,
    device: torch.device,
    *,
    more_target_text: Sequence[str] = (),
    mono: Sequence[Sequence[str]] = (),
    tokenizers: tuple[Tokenizer, Tokenizer] | None = None,
) -> Factored:
    factors = settings.factors
    lines = TrainingLines.of(corpora, more_target_text, mono)
    check_training_text(corpora, {f"the other text in {target}": lines.target[len(lines.source) :]}, factors)
    sides = zip((lines.source, lines.target), (factors.source, factors.target), tokenizers or (None, None), strict=True)
    source_tokenizer, target_tokenizer = (
        Tokenizer.whitespace() if names else given or Tokenizer.learn(side, settings.tokenizer)
        for side, names, given in sides
    )
    plain = train_pair(
        source,
        target,
        [_of_surfaces(corpus, factors) for corpus in corpora],
        _of_plain_pair(settings),
        device,
        more_target_text=surfaces(more_target_text, factors.target),
        mono=[surfaces(text, factors.target) for text in mono],
        tokenizers=(source_tokenizer, target_tokenizer),
    )
    watch = Stopwatch(f"{source}-{target}")
    with watch.stage("factors"):
        texts = source_tokenizer.encode(lines.source, device), target_tokenizer.encode(lines.target, device)
        model, expansion = _FactoredParts(plain, *texts, settings).build(corpora)
    record = plain.record | {"seconds": plain.record["seconds"] | watch.seconds}
    processing = dataclasses.replace(plain.processing, unknown_words=None)
    pair = PhraseBased(source, target, processing, model, None, record, origins=plain.corpora_by_side)
    return Factored(pair, expansion, factors.target)


def _of_surfaces(corpus: Corpus, factors: FactorSettings) -> Corpus:
    sides = surfaces(corpus.source_lines, factors.source), surfaces(corpus.target_lines, factors.target)
    return Corpus(corpus.name, *sides)


def _of_plain_pair(settings: TrainingSettings) -> TrainingSettings:
    """The settings without the parts that know words only by their surface forms."""
    if settings.model.templates != "none" or settings.neural.models:
        logger.info("model.templates and neural.models do not apply to a factored model")
    model = dataclasses.replace(settings.model, templates="none", unknown_words="copy")
    return dataclasses.replace(settings, model=model, neural=dataclasses.replace(settings.neural, models=()))


class _FactoredParts:
    """A factored model's tables and LMs, from texts of bundles. The target has the corpora's lines, then all others."""

    def __init__(self, plain: PhraseBased, source: Text, target: Text, settings: TrainingSettings) -> None:
        assert plain.corpus
        self.plain, self.corpus, self.source, self.target, self.settings = plain, plain.corpus, source, target, settings
        self.rows = where_true((source.sentences.lengths > 0) & (target.sentences.lengths[: len(source)] > 0))
        factors, steps = settings.factors, settings.factors.chosen_steps
        wanted = [name for _, name in steps] + list(factors.chosen_lms)
        self.source_side = FactoredSide.learn(source, factors.source, [name for name, _ in steps], factors.classes)
        self.target_side = FactoredSide.learn(target, factors.target, wanted, factors.classes)
        self.target_factors = {name: self.target_side.factor(target, name) for name in {SURFACE, *wanted}}

    def build(self, corpora: Sequence[Corpus]) -> tuple[LogLinearModel, Expansion]:
        factors = self.settings.factors
        steps = tuple(self._step(*names) for names in factors.chosen_steps)
        expansion = Expansion(self.source_side, steps, self._generation(steps) if steps else None, factors.options)
        table = expansion.widened(self._bundle_table(corpora))
        model = initial_model(table, self.plain.language_models, self.settings.model, self._features(table))
        weights = list(model.weights)
        if steps:
            own = [factors.step_weight] * len(STANDARD_SCORES) * (len(steps) - 1)
            own += [factors.generation_weight] * len(GENERATION_SCORES) + [factors.generated_weight]
            weights[model.columns[TABLE].stop - len(own) : model.columns[TABLE].stop] = own
        return model.with_weights(weights), expansion

    def _bundle_table(self, corpora: Sequence[Corpus]) -> PhraseTable:
        """The table from surface forms to bundles."""
        if not self.target_side.names:
            return self.plain.model.table
        corpus = AlignedCorpus(self.corpus.source, self.target.select(self.rows), self.corpus.links)
        table = table_of_resources(corpus, self.rows, corpora, self.settings.phrases)
        return dataclasses.replace(table, target_vocabulary=self.target_side.surfaces(table.target_vocabulary))

    def _step(self, source: str, target: str) -> Step:
        factors, phrases = self.settings.factors, self.settings.phrases
        phrases = dataclasses.replace(phrases, longest=min(factors.longest, phrases.longest), keep=factors.options)
        texts = self.source_side.factor(self.source, source)[0], self.target_factors[target][0]
        source_text, target_text = (text.select(self.rows) for text in texts)
        return Step(source, target, build_table(source_text, target_text, self.corpus.links, phrases))

    def _generation(self, steps: Sequence[Step]) -> GenerationTable:
        made = [(self.target_factors[step.target][1], len(step.table.target_vocabulary)) for step in steps]
        return GenerationTable.estimate(self.target.sentences.values, made, self.target_factors[SURFACE][1])

    def _features(self, table: PhraseTable) -> dict[str, Feature]:
        """The plain pair's features besides its word LMs, and an LM for each factor."""
        features: dict[str, Feature] = {
            name: feature.over(table.source_vocabulary, table.target_vocabulary)
            for name, feature in zip(self.plain.model.feature_names, self.plain.model.features, strict=True)
            if isinstance(feature, ClassLMFeature | BilingualLMFeature)
        }
        for name in self.settings.factors.chosen_lms:
            text, ids = self.target_factors[name]
            text = text.select(where_true(text.sentences.lengths > 0))
            lm = estimate(text, LMSettings(self.settings.model.symbol_lm_order, quantize=True))
            symbols = take(lm.vocabulary.ids(text.vocabulary.words, ids.device), ids)
            features[f"FactorLM.{name}"] = LanguageModelFeature(lm, symbols)
        return features
