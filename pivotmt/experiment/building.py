"""The stages that make models: training a leg, tuning it, and joining legs."""

import dataclasses
import functools
import logging
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, cast

import torch

from pivotmt import storage
from pivotmt.experiment.cache import Cache, Finished, digest
from pivotmt.experiment.data.allotment import Allotment
from pivotmt.experiment.plan import Pair, Route, pair_name
from pivotmt.parallel import ranks
from pivotmt.settings import Config, build, choices, load_config
from pivotmt.settings.beam import Beam
from pivotmt.settings.tuning import TuningSettings
from pivotmt.strategies import join
from pivotmt.strategies.cascade import Cascade
from pivotmt.strategies.consensus import Consensus
from pivotmt.systems.factored.factored_training import train_system
from pivotmt.systems.phrase.settings import TrainingSettings
from pivotmt.text.tokenizer import Tokenizer
from pivotmt.translator.contract import Translator
from pivotmt.translator.dev import DevSet

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class System:
    model: Translator
    key: str  # a hash of all that it was made from
    facts: dict[str, Any]  # the start of its entry in results.json
    # Pages of a mapped model stay resident once they are read, so a stage works on a copy that it then lets go.
    reopen: Callable[[], Translator]


def _contents(dev: DevSet | None) -> Any:
    return (dev.source_lines, dev.references) if dev else None


def cascade(legs: Sequence[System]) -> System:
    model, key = Cascade([leg.model for leg in legs]), digest("cascade", [leg.key for leg in legs])
    facts = {"kind": "cascade", "path": model.languages, "reused": all(leg.facts["reused"] for leg in legs)}
    return System(model, key, facts | {"stages": {}}, lambda: Cascade([leg.reopen() for leg in legs]))


def inputs_of(system: System, routes: Sequence[Route]) -> dict[str, System]:
    """The strategies that a consensus holds besides the paths, so that it can be compared with them."""
    if type(system.model) is not Consensus:
        return {}
    settings = system.facts["settings"]
    groups = [route[1:-1] for route in routes] if settings["paths_apart"] else [()]
    strategies = [name for name in dict.fromkeys(settings["systems"]) if name != "cascade"]
    names = ["-".join(["consensus", name, *pivots]) for name in strategies for pivots in groups]
    numbers = [number for number, part in enumerate(system.model.systems) if not isinstance(part, Cascade)]
    facts = {"kind": "strategy", "stages": {}, "reused": system.facts["reused"]}

    def part(number: int) -> System:
        def reopen() -> Translator:
            return cast(Consensus, system.reopen()).systems[number]

        return System(reopen(), digest(system.key, number), facts, reopen)

    return {name: part(number) for name, number in zip(names, numbers, strict=True)}


class Stages:
    """Models through the cache, under one config."""

    def __init__(self, config: Config, cache: Cache, device: torch.device) -> None:
        self.config, self.cache, self.device = config, cache, device
        self.training, self.tuning = build(TrainingSettings, config), build(TuningSettings, config)
        tuner = self.tuning.tuner
        # The seed is part of a key only where it can matter, so that a sweep over seeds reuses the rest.
        self.tuner_seed = None if tuner.method == "expected-bleu" else self.tuning.seed
        # Tuners, rerankers and strategies name their beams, so what each name means in conf/ is an input too.
        beams = {name: dataclasses.asdict(Beam.of(name)) for name in [tuner.beam, *choices("decoder")]}
        self.tuning_inputs = [dataclasses.asdict(tuner), beams, self.tuner_seed]

    def _load(self, folder: Path, kind: Any) -> Any:
        return storage.load(folder, kind, self.device)

    def _stored(self, stage: str, inputs: Any, kind: Any, make: Callable[[], Any]) -> Finished[Any]:
        return self.cache.stage(
            stage,
            (inputs, self.device.type),
            lambda folder: ranks.on_first(functools.partial(storage.save, make(), folder)),
            lambda _, folder: self._load(folder, kind),
        )

    def model(self, stage: str, name: str, inputs: Any, make: Callable[[], Translator]) -> System:
        finished = self._stored(stage, inputs, Translator, make)
        if finished.reused:
            logger.info("%s: reused the stage '%s' from the cache", name, stage)
        facts = {"stages": {stage: round(finished.seconds, 2)}, "reused": finished.reused}
        reopen = functools.partial(self._load, self.cache.place(stage, finished.key), Translator)
        return System(finished.value, finished.key, facts, reopen)

    def tuned(self, name: str, trained: System, dev: DevSet) -> System:
        inputs = (trained.key, _contents(dev), self.tuning_inputs)
        return self.model("tune", name, inputs, lambda: trained.model.tuned(dev, self.tuning))


class Builder(Stages):
    def __init__(self, config: Config, allotment: Allotment, cache: Cache, device: torch.device) -> None:
        super().__init__(config, cache, device)
        self.allotment = allotment
        self._tokenizers: dict[str, Tokenizer] = {}

    def _tokenizer(self, language: str) -> Tokenizer:
        """One for all legs: tables can be joined only through text that is cut alike."""
        if language not in self._tokenizers:
            lines, settings = self.allotment.text(language), self.training.tokenizer
            inputs = (lines, dataclasses.asdict(settings))
            learned = self._stored("tokenizer", inputs, Tokenizer, lambda: Tokenizer.learn(lines, settings))
            self._tokenizers[language] = learned.value
        return self._tokenizers[language]

    def _trained(self, pair: Pair) -> System:
        corpora, tokenizers = self.allotment.corpora(pair), (self._tokenizer(pair[0]), self._tokenizer(pair[1]))
        more_text = self.allotment.text(pair[1], besides=corpora)
        texts = [(corpus.source_lines, corpus.target_lines) for corpus in corpora]
        # What a tokeniser learned counts, not what from: more text seldom changes it.
        rules = [(dataclasses.asdict(dataclasses.replace(own, subwords=None)), own.segmentation) for own in tokenizers]
        ends = pair[0] == str(self.config["source"]), pair[1] == str(self.config["target"])
        training = dataclasses.replace(self.training, factors=self.training.factors.for_leg(*ends))
        return self.model(
            "train",
            pair_name(pair),
            (pair, texts, more_text, rules, dataclasses.asdict(training)),
            lambda: train_system(
                *pair, corpora, training, self.device, more_target_text=more_text, tokenizers=tokenizers
            ),
        )

    def _tuned(self, pair: Pair, trained: System) -> System:
        dev = self.allotment.dev[pair]
        if dev is None:
            logger.warning("%s has no dev set and too few pairs to hold any out, so it is not tuned", pair_name(pair))
            return trained
        return self.tuned(pair_name(pair), trained, dev)

    def pair(self, pair: Pair, role: dict[str, str]) -> System:
        system = self._tuned(pair, self._trained(pair))
        record = system.model.describe()
        facts = {key: record[key] for key in ("training_pairs", "pairs_left_out", "phrase_pairs")}
        return dataclasses.replace(system, facts=facts | role | system.facts | {"stages": record["seconds"]})

    def strategy(self, paths: Sequence[Sequence[System]], direct: System | None) -> System:
        dev, settings = self.allotment.joint_dev, self.config["strategy"]
        parts = [[leg.key for leg in legs] for legs in paths], direct.key if direct else None
        # A strategy gets the config that `pivotmt pivot` would give it: where and how the test is run stays out.
        config = load_config()
        config |= {key: self.config[key] for key in config if key not in ("decoder", "device", "threads", "memory")}
        seed = self.tuner_seed if dev else self.tuning.seed  # a dev set is made from the legs at random

        def make() -> Translator:
            opened = {leg.key: leg.reopen() for legs in paths for leg in legs}
            models = [[opened[leg.key] for leg in legs] for legs in paths]
            return join(models, config, direct=direct.reopen() if direct else None, dev=dev)

        inputs = (parts, config | {"seed": seed}, _contents(dev), self.tuning_inputs)
        system = self.model("join", settings["name"], inputs, make)
        facts = {"kind": "strategy", "settings": settings, "joint_dev": dev is not None, **system.facts}
        return dataclasses.replace(system, facts=facts | {"stages": {"joining": system.facts["stages"]["join"]}})
