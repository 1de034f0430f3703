"""The stages that make models: training a leg, tuning it, and joining legs."""

import dataclasses
import logging
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import torch

from pivotmt import storage
from pivotmt.decode import Beam
from pivotmt.experiment.cache import Cache, Finished, digest
from pivotmt.experiment.data import Bitext, Data
from pivotmt.experiment.plan import Pair, pair_name
from pivotmt.settings import Config, build, load_config
from pivotmt.strategies import join
from pivotmt.strategies.cascade import Cascade
from pivotmt.systems.data import Corpus, DevSet, hold_out
from pivotmt.systems.training import TrainingSettings, train_pair
from pivotmt.systems.translator import Translator
from pivotmt.systems.tuning import TuningSettings

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class System:
    model: Translator
    key: str  # a hash of all that it was made from
    facts: dict[str, Any]  # the start of its entry in results.json


def _dev_set(dev: Bitext | None) -> DevSet | None:
    return DevSet(dev.source.lines, dev.contents[1:]) if dev else None


def _contents(dev: DevSet | None) -> Any:
    return (dev.source_lines, dev.references) if dev else None


def cascade(legs: Sequence[System]) -> System:
    model = Cascade([leg.model for leg in legs])
    facts = {"kind": "cascade", "path": model.languages, "reused": all(leg.facts["reused"] for leg in legs)}
    return System(model, digest("cascade", [leg.key for leg in legs]), facts | {"stages": {}})


class Builder:
    def __init__(self, config: Config, data: Data, cache: Cache, device: torch.device) -> None:
        self.config, self.data, self.cache, self.device = config, data, cache, device
        self.training, self.tuning = build(TrainingSettings, config), build(TuningSettings, config)
        self.tuning_inputs = [dataclasses.asdict(each) for each in (self.tuning, Beam.of(self.tuning.tuner.beam))]

    def _model(self, stage: str, name: str, inputs: Any, make: Callable[[], Translator]) -> Finished[Translator]:
        finished = self.cache.stage(
            stage,
            (inputs, self.device.type),
            lambda folder: make().save(folder),
            lambda _, folder: storage.load(folder, Translator, self.device),  # type: ignore[type-abstract]
        )
        if finished.reused:
            log.info("%s: reused the stage '%s' from the cache", name, stage)
        return finished

    def _train(self, pair: Pair, corpora: Sequence[Corpus], more_text: list[str]) -> Finished[Translator]:
        texts = [(corpus.source_lines, corpus.target_lines) for corpus in corpora]
        return self._model(
            "train",
            pair_name(pair),
            (pair, texts, more_text, dataclasses.asdict(self.training)),
            lambda: train_pair(*pair, corpora, self.training, self.device, more_target_text=more_text),
        )

    def _tune(self, pair: Pair, trained: Finished[Translator], dev: DevSet) -> Finished[Translator]:
        inputs = (trained.key, _contents(dev), self.tuning_inputs)
        return self._model("tune", pair_name(pair), inputs, lambda: trained.value.tuned(dev, self.tuning))

    def _more_target_text(self, language: str, own: Sequence[Corpus]) -> list[str]:
        """The language's other training text. Corpora cut from one source repeat each other; those lines count once."""
        seen = {line for corpus in own for line in corpus.target_lines}
        more: list[str] = []
        for text in self.data.training_text(language):
            more += [line for line in text.lines if line not in seen]
            seen.update(text.lines)
        return more

    def _trained_and_tuned(self, pair: Pair) -> Finished[Translator]:
        whole = [Corpus(corpus.name, *corpus.contents) for corpus in self.data.required_corpora(pair)]
        more_text, given = self._more_target_text(pair[1], whole), _dev_set(self.data.dev(pair))
        corpora, dev = (whole, given) if given else hold_out(whole, self.tuning.seed)
        trained = self._train(pair, corpora, more_text)
        if dev is None:
            log.warning("%s has no dev set and too few pairs to hold any out, so it is not tuned", pair_name(pair))
            return trained
        return self._tune(pair, trained, dev)

    def pair(self, pair: Pair, kind: str) -> System:
        finished = self._trained_and_tuned(pair)
        record = finished.value.describe()
        facts = {key: record[key] for key in ("training_pairs", "pairs_left_out", "phrase_pairs")}
        facts |= {"kind": kind, "stages": record["seconds"], "reused": finished.reused}
        return System(finished.value, finished.key, facts)

    def strategy(self, paths: Sequence[Sequence[System]], direct: System | None, ends: Pair) -> System:
        dev, settings = _dev_set(self.data.dev(ends)), self.config["strategy"]
        parts = [[leg.key for leg in legs] for legs in paths], direct.key if direct else None
        models = [[leg.model for leg in legs] for legs in paths]
        # A strategy gets the config that `pivotmt pivot` would give it: where and how the test is run stays out.
        config = load_config()
        config |= {key: self.config[key] for key in config if key not in ("decoder", "device", "threads")}
        joined = self._model(
            "join",
            settings["name"],
            (parts, config, _contents(dev), self.tuning_inputs),
            lambda: join(models, config, direct=direct.model if direct else None, dev=dev),
        )
        stages = {"joining": round(joined.seconds, 2)}
        facts = {"kind": "strategy", "settings": settings, "stages": stages, "reused": joined.reused}
        return System(joined.value, joined.key, facts)
