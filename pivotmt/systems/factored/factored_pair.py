"""A pair whose words carry factors. For each input it makes a plain phrase-based system, which does the work."""

import dataclasses
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import torch

from pivotmt.decode.symbol_features import BilingualLMFeature
from pivotmt.factors.expansion import Expansion
from pivotmt.factors.settings import SURFACE
from pivotmt.settings.beam import Beam
from pivotmt.settings.tuning import TuningSettings
from pivotmt.storage import stored
from pivotmt.systems.candidates import Candidates
from pivotmt.systems.phrase.pair import PhraseBased
from pivotmt.systems.phrase.spans import outside_terms
from pivotmt.tensors.ragged import Ragged
from pivotmt.tensors.segments import take
from pivotmt.text.factors import INPUT, check_factors, plain_references, with_tokens_replaced
from pivotmt.text.tokenizer import Tokenizer
from pivotmt.text.vocabulary import Text, Vocabulary
from pivotmt.translator.contract import Search, Translator, as_lines, parts_of
from pivotmt.translator.dev import DevSet


@stored("factored")
@dataclass(frozen=True, eq=False, repr=False)
class Factored(Translator):
    """The pair's target ids are bundles of factors, spelt as their surface forms; so only features tell them apart."""

    pair: PhraseBased
    expansion: Expansion
    target_factors: tuple[str, ...]

    def __post_init__(self) -> None:
        object.__setattr__(self, "source", self.pair.source)
        object.__setattr__(self, "target", self.pair.target)

    @property
    def device(self) -> torch.device:
        return self.pair.device

    @property
    def source_factors(self) -> tuple[str, ...]:
        return self.expansion.side.names

    def _plain(self, lines: Sequence[str], tokenized: bool) -> tuple[PhraseBased, list[str]]:
        """A system with the options for these lines, and the lines to give it."""
        lines = as_lines(lines)
        if self.source_factors:
            check_factors(lines, self.source_factors, INPUT)
            lines = self._with_unknown_words_bare(lines)
        text = (Tokenizer.whitespace() if tokenized else self.pair.processing.source).encode(lines, self.device)
        model, surfaces = self.pair.model, self.expansion.side.surfaces(text.vocabulary)
        features = tuple(
            dataclasses.replace(own, source=own.source.over(surfaces)) if isinstance(own, BilingualLMFeature) else own
            for own in model.features
        )
        model = dataclasses.replace(model, table=self.expansion.table_for(model.table, text), features=features)
        return dataclasses.replace(self.pair, model=model), lines

    def _with_unknown_words_bare(self, lines: list[str]) -> list[str]:
        """The decoder copies a token that has no option, and only its surface form belongs in the output."""
        bundles = Vocabulary.of(" ".join(lines).split())
        ids = torch.arange(len(bundles), dtype=torch.int32, device=self.device)
        alone = Ragged.from_lengths(ids, torch.ones_like(ids))
        table = self.expansion.table_for(self.pair.model.table, Text(bundles, alone))
        options = take(table.offsets.diff(), table.sources.find(alone)).tolist()
        words = zip(bundles.words, self.expansion.side.values(bundles, SURFACE), options, strict=True)
        bare = {bundle: surface for bundle, surface, count in words if not count}
        return [outside_terms(line, lambda text: with_tokens_replaced([text], bare)[0]) for line in lines]

    def translate(self, lines: Sequence[str], preset: str | Beam = "default", *, tokenized: bool = False) -> list[str]:
        system, lines = self._plain(lines, tokenized)
        return system.translate(lines, preset, tokenized=tokenized)

    def candidates(self, lines: list[str], n: int, search: Search) -> Candidates:
        system, lines = self._plain(lines, search.tokenized)
        return system.candidates(lines, n, search)

    def tuned(self, dev: DevSet, settings: TuningSettings) -> "Factored":
        system, sources = self._plain(dev.source_lines, tokenized=False)
        if self.target_factors:  # a marked word is one id, and here a word has many
            settings = dataclasses.replace(settings, tuner=dataclasses.replace(settings.tuner, marked_words=0))
        tuned = system.tuned(DevSet(sources, plain_references(dev.references, self.target_factors)), settings)
        model = dataclasses.replace(tuned.model, table=self.pair.model.table, features=self.pair.model.features)
        return dataclasses.replace(self, pair=dataclasses.replace(tuned, model=model))

    def describe(self) -> dict[str, Any]:
        factors = {
            "source": list(self.source_factors),
            "target": list(self.target_factors),
            "step_pairs": {step.name: len(step.table) for step in self.expansion.steps},
        }
        return self.pair.describe() | {"kind": "factored", "factors": factors}

    def look_up(self, phrase: str) -> list[dict[str, Any]]:
        system, (phrase,) = self._plain([phrase], tokenized=False)
        return system.look_up(phrase)


def factored_pairs(part: object) -> list[Factored]:
    """Those in a model of any kind, or in a list of models."""
    return parts_of(part, Factored)


def input_factors(model: Translator) -> tuple[str, ...]:
    """What a model's input must carry. Only the first leg of a path can need any."""
    return next((pair.source_factors for pair in factored_pairs(model) if pair.source_factors), ())


def with_plain_references(dev: DevSet, models: Sequence[Translator | None]) -> DevSet:
    """For models into one language, any part of which may have been trained on that language's factors."""
    targets = {model.target for model in models if model}
    pairs = [pair for pair in factored_pairs(models) if pair.target in targets and pair.target_factors]
    names = pairs[0].target_factors if pairs else ()
    return DevSet(dev.source_lines, plain_references(dev.references, names))
