"""A pair whose words carry factors. For each input it makes a plain phrase-based system, which does the work."""

import dataclasses
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import torch

from pivotmt.decode.symbol_features import BilingualLMFeature
from pivotmt.factors.expansion import Expansion
from pivotmt.factors.settings import SURFACE
from pivotmt.settings.tuning import TuningSettings
from pivotmt.storage import stored
from pivotmt.systems.candidates import Candidates, Lister
from pivotmt.systems.phrase.lean_copies import Runs, lean_table
from pivotmt.systems.phrase.pair import PhraseBased
from pivotmt.tensors.ragged import Ragged
from pivotmt.text.factors import INPUT, check_factors, plain_references
from pivotmt.text.text_side import TextSide
from pivotmt.text.tokenizer import Tokenizer
from pivotmt.text.vocabulary import Text, Vocabulary
from pivotmt.translator.contract import Capability, Query, Translator, as_segments
from pivotmt.translator.dev import DevSet
from pivotmt.translator.memory import Pair
from pivotmt.translator.segments import Segment


@stored("factored")
@dataclass(frozen=True, eq=False, repr=False)
class Factored(Lister):
    """A pair whose target ids are bundles of factors, spelt as their surface forms; only features tell them apart."""

    pair: PhraseBased
    expansion: Expansion
    target_factors: tuple[str, ...]

    kind = "factored"
    capabilities = frozenset({Capability.TUNE})

    @property
    def source(self) -> str:
        return self.pair.source

    @property
    def target(self) -> str:
        return self.pair.target

    @property
    def reads(self) -> TextSide:
        return dataclasses.replace(self.pair.reads, factors=self.source_factors)

    @property
    def writes(self) -> TextSide:
        return dataclasses.replace(self.pair.writes, factors=self.target_factors)

    @property
    def device(self) -> torch.device:
        return self.pair.device

    @property
    def source_factors(self) -> tuple[str, ...]:
        return self.expansion.side.names

    def _plain(self, segments: Sequence[Segment], tokenized: bool) -> tuple[PhraseBased, Sequence[Segment]]:
        """A system with the options for these segments, and the segments to give it."""
        if self.source_factors:
            check_factors(list(map(_outside_fixed, segments)), self.source_factors, INPUT)
            segments = self._with_unknown_words_bare(segments)
        lines = [segment.text for segment in segments]
        text = (Tokenizer.whitespace() if tokenized else self.pair.processing.source).encode(lines, self.device)
        model, surfaces = self.pair.model, self.expansion.side.surfaces(text.vocabulary)
        features = tuple(
            dataclasses.replace(own, source=own.source.over(surfaces)) if isinstance(own, BilingualLMFeature) else own
            for own in model.features
        )
        model = dataclasses.replace(model, table=self.expansion.table_for(model.table, text), features=features)
        return dataclasses.replace(self.pair, model=model), segments

    def _with_unknown_words_bare(self, segments: Sequence[Segment]) -> list[Segment]:
        """The segments with only the surface form of each token that the decoder will copy. Spaces keep the places."""
        bundles = Vocabulary.of(" ".join(segment.text for segment in segments).split())
        ids = torch.arange(len(bundles), dtype=torch.int32, device=self.device)
        alone = Ragged.from_lengths(ids, torch.ones_like(ids))
        table = self.expansion.table_for(self.pair.model.table, Text(bundles, alone))
        options = table.row_ranges(alone)[1].tolist()
        words = zip(bundles.words, self.expansion.side.values(bundles, SURFACE), options, strict=True)
        bare = {bundle: surface.ljust(len(bundle)) for bundle, surface, count in words if not count}

        def changed(segment: Segment) -> Segment:
            free = _outside_fixed(segment)

            def token(found: re.Match[str]) -> str:
                return bare.get(found[0], found[0]) if free.startswith(found[0], found.start()) else found[0]

            return segment._replace(text=re.sub(r"\S+", token, segment.text))

        return list(map(changed, segments))

    def candidates(self, segments: Sequence[Segment], n: int, query: Query) -> Candidates:
        system, segments = self._plain(segments, query.tokenized)
        return system.candidates(segments, n, query)

    def _trained_pairs(self, lines: Sequence[str], keys: Sequence[int]) -> list[list[Pair]]:
        corpus = next(iter(self.pair.origins[0]), None)
        return corpus.memory.with_keys(lines, keys) if corpus and corpus.memory else [[] for _ in lines]

    def _lean(self) -> Self:
        none = Runs.of([], self.device)  # no kept line shows a run of factors
        steps = [
            dataclasses.replace(step, table=lean_table(step.table, none, none, set())) for step in self.expansion.steps
        ]
        expansion = dataclasses.replace(self.expansion, steps=tuple(steps))
        return dataclasses.replace(self, pair=self.pair._lean(keep_words=True), expansion=expansion)

    def tuned(self, dev: DevSet, settings: TuningSettings) -> Self:
        system, segments = self._plain(as_segments(dev.source_lines), tokenized=False)
        sources = [segment.text for segment in segments]
        if self.target_factors:  # a marked word is one id, and here a word has many
            settings = dataclasses.replace(settings, tuner=dataclasses.replace(settings.tuner, marked_words=0))
        tuned = system.tuned(
            DevSet(sources, plain_references(dev.references, self.target_factors), dev.sets_style), settings
        )
        model = dataclasses.replace(tuned.model, table=self.pair.model.table, features=self.pair.model.features)
        return dataclasses.replace(self, pair=dataclasses.replace(tuned, model=model))

    def describe(self) -> dict[str, Any]:
        factors = {
            "source": list(self.source_factors),
            "target": list(self.target_factors),
            "step_pairs": {step.name: len(step.table) for step in self.expansion.steps},
        }
        return self.pair.describe() | {"kind": self.kind, "factors": factors}

    def look_up(self, phrase: str) -> list[dict[str, Any]]:
        system, (segment,) = self._plain([Segment(phrase)], tokenized=False)
        return system.look_up(segment.text)


def _outside_fixed(segment: Segment) -> str:
    """The text, with spaces for its fixed spans."""
    characters = list(segment.text)
    for start, end, *_ in segment.fixed:
        characters[start:end] = " " * (end - start)
    return "".join(characters)


def with_plain_references(dev: DevSet, models: Sequence[Translator | None]) -> DevSet:
    """The dev set without the factors that any part of these models, into one language, was trained to write."""
    legs = [leg for model in models if model for leg in model.leaves if leg.target == model.target]
    names = next((leg.writes.factors for leg in legs if leg.writes.factors), ())
    return DevSet(dev.source_lines, plain_references(dev.references, names), dev.sets_style)
