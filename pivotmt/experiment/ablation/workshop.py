"""Systems made from some of a pair's resources: training, tuning and testing them, each as a stage."""

import dataclasses
import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from typing import Any, cast

from pivotmt.corpus.holding_out import Corpus
from pivotmt.decode import LanguageModelFeature
from pivotmt.decode.log_linear import TABLE
from pivotmt.experiment.ablation.findings import COPYING
from pivotmt.experiment.ablation.holdings import Holdings, Resource, bilingual, monolingual
from pivotmt.experiment.ablation.recipes import Recipe
from pivotmt.experiment.analysis.tracing import is_word
from pivotmt.experiment.building import Stages, System
from pivotmt.experiment.outcome import Outcome
from pivotmt.experiment.plan import pair_name
from pivotmt.settings.beam import Beam
from pivotmt.storage.fingerprints import fingerprint
from pivotmt.systems.phrase.aligned_corpus import AlignedCorpus
from pivotmt.systems.phrase.gloss import build_gloss
from pivotmt.systems.phrase.pair import PhraseBased, pair_of
from pivotmt.systems.phrase.settings import TrainingSettings
from pivotmt.systems.phrase.training import KnownLMs, train_pair
from pivotmt.tensors.ragged import linked_tokens
from pivotmt.tensors.segments import best_in_group, take
from pivotmt.text.patterns import unmarked
from pivotmt.text.tokenizer import Tokenizer
from pivotmt.translator.contract import Capability, Translator, as_segments

_UNKNOWN_WORDS_KEPT = 20


def _training_key(resources: Sequence[Resource], settings: TrainingSettings) -> str:
    return fingerprint([resource.key for resource in resources], settings)


def _features_of(pair: PhraseBased, resources: Sequence[Resource]) -> Iterator[tuple[Resource, str | None, str | None]]:
    """Each resource with the names of its share of the table and of its LM, where it has its own."""
    for resource, own in zip(resources, pair.record["corpora"] + pair.record["mono"], strict=True):
        yield resource, own.get("share"), own["lm"]


def _resource_weights(pair: PhraseBased, resources: Sequence[Resource]) -> dict[str, dict[str, float | None]]:
    weights = pair.model.named([round(weight, 4) for weight in pair.model.weights])
    shares = dict(zip(pair.model.table.score_names, weights[TABLE], strict=True))
    return {
        resource.name: {"table": shares[share] if share else None, "lm": weights[lm][0] if lm else None}
        for resource, share, lm in _features_of(pair, resources)
    }


def _linked_words(corpus: AlignedCorpus) -> Corpus:
    """A term list from parallel text: each source word, and the word that it is most often linked to."""
    source, target = corpus.source, corpus.target
    left, right = linked_tokens(source.sentences, target.sentences, corpus.links)  # [links], [links]
    keys = take(source.sentences.values, left).long() << 32 | take(target.sentences.values, right)
    pairs, counts = keys.unique(return_counts=True)
    best = take(pairs, best_in_group(counts.float(), pairs >> 32, len(source.vocabulary), 1)[0])
    sides = (source, best >> 32), (target, best & 0xFFFFFFFF)
    return Corpus(
        "the linked words", *([unmarked(text.vocabulary.words[i]) for i in ids.tolist()] for text, ids in sides)
    )


class Workshop:
    """Makes and tests systems. It keeps the main one and the gloss, and of a recipe only the translation."""

    def __init__(self, holdings: Holdings, stages: Stages, beam: Beam, lowercase: bool) -> None:
        self.holdings, self.stages, self.beam, self.lowercase = holdings, stages, beam, lowercase
        self._latest: tuple[str, PhraseBased] | None = None  # recipes that differ only in tuning follow each other

    def _train(self, resources: Sequence[Resource], settings: TrainingSettings, **shared: Any) -> PhraseBased:
        corpora = [resource.corpus for resource in bilingual(resources)]
        mono = [resource.target.lines for resource in monolingual(resources)]
        return train_pair(*self.holdings.pair, corpora, settings, self.stages.device, mono=mono, **shared)

    @cached_property
    def _untuned(self) -> System:
        inputs, name = (self.holdings.resources, self.stages.training), pair_name(self.holdings.pair)
        return self.stages.model("train", name, "main", _training_key(*inputs), lambda: self._train(*inputs))

    @property
    def _pair(self) -> PhraseBased:
        return pair_of(self._untuned.model)

    @property
    def _tokenizers(self) -> tuple[Tokenizer, Tokenizer]:
        """The main system's tokenizers. With them every recipe counts the same words, and can share LMs."""
        return self._pair.processing.source, self._pair.processing.target

    def main(self) -> System:
        return self.stages.tuned(pair_name(self.holdings.pair), self._untuned, self.holdings.dev.dev_set)

    def gloss(self, terms: Sequence[Resource]) -> System:
        def make() -> Translator:
            corpora = [each.corpus for each in terms] or [_linked_words(cast(AlignedCorpus, self._pair.corpus))]
            return build_gloss(*self.holdings.pair, corpora, self.stages.training, self.stages.device)

        key = _training_key(terms or self.holdings.resources, self.stages.training)
        return self.stages.model("gloss", "gloss", "baseline", (key, bool(terms)), make)

    def _known_lms(self) -> KnownLMs:
        """The main system's LMs by their lines. Only those are shared, so that the order of recipes cannot matter."""
        features = dict(zip(self._pair.model.feature_names, self._pair.model.features, strict=True))
        own = _features_of(self._pair, self.holdings.resources)
        return {tuple(each.target.lines): cast(LanguageModelFeature, features[lm]).lm for each, _, lm in own if lm}

    def _trained(self, resources: list[Resource], settings: TrainingSettings) -> PhraseBased:
        if (resources, settings) == (self.holdings.resources, self.stages.training):
            return self._pair
        key = _training_key(resources, settings)
        if not (self._latest and self._latest[0] == key):
            self._latest = None  # one model in memory at a time
            model = self._train(resources, settings, tokenizers=self._tokenizers, known_lms=self._known_lms())
            self._latest = key, model
        return self._latest[1]

    @cached_property
    def _test_words(self) -> int:
        return sum(sum(map(is_word, self._tokenizers[0].tokenize(line))) for line in self.holdings.test.source.lines)

    def _test(self, pair: PhraseBased, resources: Sequence[Resource]) -> tuple[dict[str, Any], list[str]]:
        """The entry and the lines of the pair's outcome."""
        began, test = time.perf_counter(), self.holdings.test
        translations = pair.translate_segments(as_segments(test.source.lines), self.beam)
        outcome = Outcome("ablation", *self.holdings.pair, stages=pair.record.get("seconds", {}))
        outcome.add_test(test, translations, round(time.perf_counter() - began, 3), self.lowercase)
        unknown = Counter(word for each in translations for word in each.unknown if is_word(word))
        outcome.unknown_rate = unknown.total() / max(self._test_words, 1)
        outcome.unknown_words = dict(unknown.most_common(_UNKNOWN_WORDS_KEPT))
        outcome.resources = [resource.name for resource in resources]
        outcome.spelling_variants = pair.record.get("spelling_variants", {})
        outcome.weights = _resource_weights(pair, resources) if pair.can(Capability.TUNE) else {}
        return outcome.entry(), outcome.lines

    def _tested(self, inputs: Any, make: Callable[[], PhraseBased], resources: Sequence[Resource]) -> Outcome:
        inputs = inputs, self._untuned.key, self.beam, self.holdings.test.source.lines
        done = self.stages.cache.value("trial", inputs, lambda: self._test(make(), resources))
        entry, lines = done.value
        return Outcome.from_entry(
            entry | {"reused": done.reused, "lowercase": self.lowercase}, self.holdings.test, lines
        )

    def measure(self, system: System, resources: Sequence[Resource]) -> Outcome:
        outcome = self._tested(system.key, lambda: pair_of(system.model), resources)
        return dataclasses.replace(outcome, kind=system.outcome.kind, reused=system.outcome.reused)

    def run(self, recipe: Recipe) -> Outcome:
        settings, dev = self.stages.training, recipe.dev
        if recipe.name == COPYING:
            settings = dataclasses.replace(settings, model=dataclasses.replace(settings.model, unknown_words="copy"))

        def make() -> PhraseBased:
            model = self._trained(recipe.resources, settings)
            return model.tuned(dev.dev_set, self.stages.tuning) if dev else model

        tuning = (dev.contents, self.stages.tuning_inputs) if dev else None
        outcome = self._tested((_training_key(recipe.resources, settings), tuning), make, recipe.resources)
        if recipe.use:
            outcome.kind, outcome.use, outcome.in_domain_lines = "in-domain", recipe.use, recipe.in_domain_lines
            outcome.tuned_on = dev.name if dev else None
        return outcome
