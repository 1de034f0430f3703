"""Systems made from some of a pair's resources: training, tuning and testing them, each as a stage."""

import dataclasses
import time
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, cast

from pivotmt.corpus.holding_out import Corpus
from pivotmt.decode.log_linear import TABLE
from pivotmt.experiment.ablation.findings import COPYING
from pivotmt.experiment.ablation.holdings import Holdings, Resource, bilingual, monolingual
from pivotmt.experiment.analysis.tracing import is_word
from pivotmt.experiment.building import Stages, System
from pivotmt.experiment.cache import Finished, digest
from pivotmt.experiment.data.texts import Bitext
from pivotmt.experiment.plan import pair_name
from pivotmt.experiment.scoring.outcome import Outcome
from pivotmt.phrases.links import linked_tokens
from pivotmt.settings.beam import Beam
from pivotmt.systems.phrase.aligned_corpus import AlignedCorpus
from pivotmt.systems.phrase.gloss import Gloss, build_gloss
from pivotmt.systems.phrase.pair import PhraseBased
from pivotmt.systems.phrase.settings import TrainingSettings
from pivotmt.systems.phrase.training import KnownLMs, train_pair
from pivotmt.tensors.segments import best_in_group, take
from pivotmt.text.patterns import unmarked
from pivotmt.text.tokenizer import Tokenizer
from pivotmt.translator.contract import Translator

_UNKNOWN_WORDS_KEPT = 20


@dataclass(frozen=True)
class Trial:
    """A system that is made only to be scored."""

    name: str
    resources: list[Resource]
    dev: Bitext | None  # None keeps the untuned weights
    facts: dict[str, Any]


def _training_key(resources: Sequence[Resource], settings: TrainingSettings) -> str:
    return digest([resource.key for resource in resources], dataclasses.asdict(settings))


def _resource_weights(model: Translator, resources: Sequence[Resource]) -> dict[str, Any]:
    """Each resource's weight in the table, and that of its LM; None where it has none of its own."""
    if isinstance(model, Gloss):
        return {}
    record = model.describe()
    weights = dict(zip(record["table_scores"], record["weights"][TABLE], strict=True))
    weights |= {name: record["weights"][name][0] for name in record["language_models"]}
    return {
        resource.name: {"table": weights.get(own.get("share")), "lm": weights.get(own["lm"])}
        for resource, own in zip(resources, record["corpora"] + record["mono"], strict=True)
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
    """Only the main system and the gloss are kept on disk. Of a trial, the cache keeps the translation."""

    def __init__(self, holdings: Holdings, stages: Stages, beam: Beam, lowercase: bool) -> None:
        self.holdings, self.stages, self.beam, self.lowercase = holdings, stages, beam, lowercase
        self._latest: tuple[str, Translator] | None = None  # trials that differ only in tuning follow each other

    def _train(self, resources: Sequence[Resource], settings: TrainingSettings, **shared: Any) -> PhraseBased:
        corpora = [resource.corpus for resource in bilingual(resources)]
        mono = [resource.target.lines for resource in monolingual(resources)]
        return train_pair(*self.holdings.pair, corpora, settings, self.stages.device, mono=mono, **shared)

    @cached_property
    def _untuned(self) -> System:
        recipe, name = (self.holdings.resources, self.stages.training), pair_name(self.holdings.pair)
        return self.stages.model("train", name, _training_key(*recipe), lambda: self._train(*recipe))

    @property
    def _pair(self) -> PhraseBased:
        return cast(PhraseBased, self._untuned.model)

    @property
    def _tokenizers(self) -> tuple[Tokenizer, Tokenizer]:
        """The main system's serve every trial: all then count the same words, and can share LMs."""
        return self._pair.processing.source, self._pair.processing.target

    def main(self) -> System:
        return self.stages.tuned(pair_name(self.holdings.pair), self._untuned, self.holdings.dev.dev_set)

    def gloss(self, terms: Sequence[Resource]) -> System:
        def make() -> Translator:
            corpora = [each.corpus for each in terms] or [_linked_words(cast(AlignedCorpus, self._pair.corpus))]
            return build_gloss(*self.holdings.pair, corpora, self.stages.training, self.stages.device)

        key = _training_key(terms or self.holdings.resources, self.stages.training)
        return self.stages.model("gloss", "gloss", (key, bool(terms)), make)

    def _known_lms(self) -> KnownLMs:
        """Always the main system's, so that no trial depends on which ran before it."""
        record = self._pair.describe()
        lms = dict(zip(record["language_models"], self._pair.language_models, strict=True))
        inputs = zip(self.holdings.resources, record["corpora"] + record["mono"], strict=True)
        return {tuple(resource.target.lines): lms[own["lm"]] for resource, own in inputs if own["lm"]}

    def _trained(self, resources: list[Resource], settings: TrainingSettings) -> Translator:
        if (resources, settings) == (self.holdings.resources, self.stages.training):
            return self._untuned.model
        key = _training_key(resources, settings)
        if not (self._latest and self._latest[0] == key):
            self._latest = None  # one model in memory at a time
            model = self._train(resources, settings, tokenizers=self._tokenizers, known_lms=self._known_lms())
            self._latest = key, model
        return self._latest[1]

    @cached_property
    def _test_words(self) -> int:
        return sum(sum(map(is_word, self._tokenizers[0].tokenize(line))) for line in self.holdings.test.source.lines)

    def _test(self, model: Translator, resources: Sequence[Resource]) -> dict[str, Any]:
        began = time.perf_counter()
        translations = model.translate_in_detail(self.holdings.test.source.lines, self.beam)
        seconds = round(time.perf_counter() - began, 3)
        unknown = Counter(word for each in translations for word in each.unknown if is_word(word))
        record = model.describe()
        facts = {
            "resources": [resource.name for resource in resources],
            "seconds": seconds,
            "stages": record.get("seconds", {}) | {"translating": seconds},
            "lines_with_unknown_words": sum(bool(each.unknown) for each in translations),
            "unknown_rate": unknown.total() / max(self._test_words, 1),
            "unknown_words": dict(unknown.most_common(_UNKNOWN_WORDS_KEPT)),
            "spelling_variants": record.get("spelling_variants", {}),
            "weights": _resource_weights(model, resources),
        }
        return {"lines": [each.text for each in translations], "facts": facts}

    def _tested(self, inputs: Any, make: Callable[[], Translator], resources: Sequence[Resource]) -> Finished[Any]:
        inputs = inputs, self._untuned.key, dataclasses.asdict(self.beam), self.holdings.test.source.lines
        return self.stages.cache.value("trial", inputs, lambda: self._test(make(), resources))

    def outcome(self, facts: dict[str, Any], lines: list[str]) -> Outcome:
        (source, target), test = self.holdings.pair, self.holdings.test
        shared = {"source": source, "target": target, "test_lines": len(lines), "test_set": digest(test.contents)}
        return Outcome(facts | shared | {"lowercase": self.lowercase}, test, lines)

    def measure(self, system: System, kind: str, resources: Sequence[Resource]) -> Outcome:
        tested = self._tested(system.key, lambda: system.model, resources).value
        return self.outcome({"kind": kind, **system.facts, **tested["facts"]}, tested["lines"])

    def run(self, trial: Trial) -> Outcome:
        settings = self.stages.training
        if trial.name == COPYING:
            settings = dataclasses.replace(settings, model=dataclasses.replace(settings.model, unknown_words="copy"))

        def make() -> Translator:
            model = self._trained(trial.resources, settings)
            return model.tuned(trial.dev.dev_set, self.stages.tuning) if trial.dev else model

        tuning = (trial.dev.contents, self.stages.tuning_inputs) if trial.dev else None
        tested = self._tested((_training_key(trial.resources, settings), tuning), make, trial.resources)
        return self.outcome(trial.facts | {"reused": tested.reused} | tested.value["facts"], tested.value["lines"])
