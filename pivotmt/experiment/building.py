"""The stages that make models: training a leg, tuning it, and joining legs."""

import dataclasses
import functools
import logging
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any, cast

import torch

from pivotmt import storage
from pivotmt.api import load
from pivotmt.experiment.cache import Cache, Finished
from pivotmt.experiment.cores import fill_cache
from pivotmt.experiment.data.allotment import Allotment
from pivotmt.experiment.outcome import Outcome, SystemKind
from pivotmt.experiment.plan import Pair, pair_name
from pivotmt.parallel import ranks
from pivotmt.settings import Config, build, choices, load_config
from pivotmt.settings.beam import Beam
from pivotmt.settings.tuning import TuningSettings
from pivotmt.storage.fingerprints import fingerprint
from pivotmt.strategies import join
from pivotmt.strategies.cascade import Cascade
from pivotmt.strategies.consensus import can_use
from pivotmt.strategies.joining.teacher_cache import kept_in
from pivotmt.systems.factored.factored_pair import Factored
from pivotmt.systems.factored.factored_training import train_system
from pivotmt.systems.phrase.pair import pair_of
from pivotmt.systems.phrase.settings import TrainingSettings
from pivotmt.text.tokenizer import Tokenizer
from pivotmt.translator.contract import Capability, Translator
from pivotmt.translator.dev import DevSet

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class System:
    model: Translator
    key: str  # a hash of all that it was made from
    outcome: Outcome  # which later stages fill in
    # Pages of a mapped model stay resident once they are read, so a stage works on a copy that it then lets go.
    reopen: Callable[[], Translator]


def _pretrained_in(legs: Iterable[System]) -> list[dict[str, Any]] | None:
    return list({fingerprint(own): own for leg in legs for own in leg.outcome.pretrained or ()}.values()) or None


def cascade(named: Mapping[str, System]) -> System:
    legs = list(named.values())
    model, key = Cascade([leg.model for leg in legs]), fingerprint("cascade", [leg.key for leg in legs])
    reused = all(leg.outcome.reused for leg in legs)
    outcome = Outcome("cascade", model.source, model.target, reused, path=model.languages, legs=list(named))
    outcome.pretrained = _pretrained_in(legs)
    return System(model, key, outcome, lambda: Cascade([leg.reopen() for leg in legs]))


def inputs_of(consensus: System, settings: Config, cascades: dict[str, dict[str, System]]) -> dict[str, System]:
    """The strategies that a consensus holds besides the paths, so that it can be compared with them."""
    names = {
        f"consensus-{name}{path.removeprefix('cascade') * settings['paths_apart']}": None
        for name in settings["systems"]
        for path, legs in cascades.items()
        if name != "cascade" and can_use(name, [leg.model for leg in legs.values()])
    }
    numbers = [number for number, part in enumerate(consensus.model.parts) if part.kind != "cascade"]

    def part(number: int) -> System:
        model = consensus.model.parts[number]
        outcome = Outcome("strategy", model.source, model.target, consensus.outcome.reused)
        outcome.pretrained = consensus.outcome.pretrained
        return System(model, fingerprint(consensus.key, number), outcome, lambda: consensus.reopen().parts[number])

    return dict(zip(names, map(part, numbers), strict=True))


class Stages:
    """Models through the cache, under one config."""

    def __init__(self, config: Config, cache: Cache, device: torch.device) -> None:
        self.config, self.cache, self.device = config, cache, device
        self.training, self.tuning = build(TrainingSettings, config), build(TuningSettings, config)
        tuner = self.tuning.tuner
        # The seed is part of a key only where it can matter, so that a sweep over seeds reuses the rest.
        self.tuner_seed = None if tuner.method == "expected-bleu" else self.tuning.seed
        # Tuners, rerankers and strategies name their beams, so what each name means in conf/ is an input too.
        beams = {name: Beam.of(name) for name in [tuner.beam, *choices("decoder")]}
        self.tuning_inputs = [tuner, beams, self.tuner_seed]

    def _stored(self, stage: str, inputs: Any, kind: Any, make: Callable[[], Any]) -> Finished[Any]:
        return self.cache.stage(
            stage,
            (inputs, self.device.type),
            lambda folder: ranks.on_first(functools.partial(storage.save, make(), folder)),
            lambda _, folder: storage.load(folder, kind, self.device, mapped=True),
        )

    def model(self, stage: str, name: str, kind: SystemKind, inputs: Any, make: Callable[[], Translator]) -> System:
        finished = self._stored(stage, inputs, Translator, make)
        if finished.reused:
            logger.info("%s: reused the stage '%s' from the cache", name, stage)
        model, seconds = finished.value, {stage: round(finished.seconds, 2)}
        reopen = functools.partial(load, self.cache.place(stage, finished.key), str(self.device), mapped=True)
        return System(model, finished.key, Outcome(kind, model.source, model.target, finished.reused, seconds), reopen)

    def tuned(self, name: str, trained: System, dev: DevSet) -> System:
        learns = self.learns_dev(trained.model)
        inputs = (trained.key, dev, self.tuning_inputs, *["domain"] * learns)

        def make() -> Translator:
            return (_with_lines(trained.model, dev) if learns else trained.model).tuned(dev, self.tuning)

        return self.model("tune", name, trained.outcome.kind, inputs, make)

    def learns_dev(self, model: Translator) -> bool:
        """Whether a model's dev set is to be learned too. A leg's is not the user's domain."""
        ends = str(self.config["source"]), str(self.config["target"])
        return bool(self.config.get("domain")) and (model.source, model.target) == ends


def _with_lines(model: Translator, dev: DevSet) -> Translator:
    return model.learn(dev.source_lines, dev.references[0], corrections=False)


class Builder(Stages):
    """The legs of a pivot experiment, and the strategy that joins them."""

    def __init__(self, config: Config, allotment: Allotment, cache: Cache, device: torch.device) -> None:
        super().__init__(config, cache, device)
        self.allotment = allotment
        self._tokenizers: dict[str, Tokenizer] = {}
        self._pairs: dict[Pair, System] = {}

    def train_ahead(self, kinds: Mapping[Pair, SystemKind]) -> None:
        """Train and tune several pairs at once, where that is quicker. The largest start first."""
        sizes = {pair: self.allotment.characters(pair) for pair in kinds}
        tasks = [
            functools.partial(self._made, pair, kinds[pair]) for pair in sorted(kinds, key=lambda own: -sizes[own])
        ]
        fill_cache(self.cache, tasks, max(sizes.values(), default=0), self.device)

    def _made(self, pair: Pair, kind: SystemKind) -> System:
        if pair not in self._pairs:
            system, dev = self._trained(pair, kind), self.allotment.dev[pair]
            self._pairs[pair] = self.tuned(pair_name(pair), system, dev) if dev else system
        return self._pairs[pair]

    def _tokenizer(self, language: str) -> Tokenizer:
        """A language's one tokenizer for all legs, since tables can be joined only through text that is cut alike."""
        if language not in self._tokenizers:
            lines, settings = self.allotment.text(language), self.training.tokenizer
            inputs = (lines, settings)
            learned = self._stored("tokenizer", inputs, Tokenizer, lambda: Tokenizer.learn(lines, settings))
            self._tokenizers[language] = learned.value
        return self._tokenizers[language]

    def _trained(self, pair: Pair, kind: SystemKind) -> System:
        corpora, tokenizers = self.allotment.corpora(pair), (self._tokenizer(pair[0]), self._tokenizer(pair[1]))
        more_text = self.allotment.text(pair[1], besides=corpora)
        texts = [(corpus.source_lines, corpus.target_lines) for corpus in corpora]
        # What a tokeniser learned counts, not what from: more text seldom changes it.
        rules = [(dataclasses.replace(own, subwords=None), own.segmentation) for own in tokenizers]
        ends = pair[0] == str(self.config["source"]), pair[1] == str(self.config["target"])
        training = dataclasses.replace(self.training, factors=self.training.factors.for_leg(*ends))
        return self.model(
            "train",
            pair_name(pair),
            kind,
            (pair, texts, more_text, rules, training),
            lambda: train_system(
                *pair, corpora, training, self.device, more_target_text=more_text, tokenizers=tokenizers
            ),
        )

    def pair(self, pair: Pair, kind: SystemKind) -> System:
        system = self._made(pair, kind)
        if not self.allotment.dev[pair]:
            logger.warning("%s has no dev set and too few pairs to hold any out, so it is not tuned", pair_name(pair))
        model, outcome = system.model, system.outcome
        trained = pair_of(model) if model.can(Capability.TABLE) else cast(Factored, model).pair
        outcome.training_pairs = trained.record["training_pairs"]
        outcome.pairs_left_out = trained.record["pairs_left_out"]
        outcome.phrase_pairs, outcome.stages = len(trained.model.table), trained.record["seconds"]
        return system

    def in_domain(self, name: str, joined: System) -> System:
        """A cascade that has been tuned on the source-target dev set and has learned it, if that is asked for."""
        if not (self.learns_dev(joined.model) and (dev := self.allotment.joint_dev)):
            return joined
        return dataclasses.replace(self.tuned(name, joined, dev), outcome=joined.outcome)

    def strategy(self, named: Mapping[str, Mapping[str, System]], direct: System | None) -> System:
        paths = [list(legs.values()) for legs in named.values()]
        dev, settings = self.allotment.joint_dev, self.config["strategy"]
        parts = [[leg.key for leg in legs] for legs in paths], direct.key if direct else None
        # A strategy gets the config that `pivotmt pivot` would give it: where and how the test is run stays out.
        config = load_config()
        config |= {key: self.config[key] for key in config if key not in ("decoder", "device", "threads", "memory")}
        seed = self.tuner_seed if dev else self.tuning.seed  # a dev set is made from the legs at random

        def make() -> Translator:
            opened = {leg.key: leg.reopen() for legs in paths for leg in legs}
            models = [[opened[leg.key] for leg in legs] for legs in paths]
            with kept_in(self.cache.folder / "teachers"):
                model = join(models, config, direct=direct.reopen() if direct else None, dev=dev, names=list(named))
            return _with_lines(model, dev) if dev and self.learns_dev(model) else model

        domain = ["domain"] * bool(self.config.get("domain"))
        inputs = (parts, config | {"seed": seed}, dev, self.tuning_inputs, *domain)
        system = self.model("join", settings["name"], "strategy", inputs, make)
        system.outcome.settings, system.outcome.joint_dev = settings, dev is not None
        system.outcome.choice = system.model.choice
        system.outcome.stages = {"joining": system.outcome.stages["join"]}
        system.outcome.pretrained = _pretrained_in(leg for legs in paths for leg in legs)
        return system
