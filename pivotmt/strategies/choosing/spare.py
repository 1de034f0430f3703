"""A model with another in reserve, for the lines at which it fails."""

import dataclasses
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

from torch import Tensor

from pivotmt.settings.tuning import TuningSettings
from pivotmt.storage import stored
from pivotmt.systems.candidates import Candidates, Lister, candidates_of, without_failed
from pivotmt.tensors.segments import take, where_true
from pivotmt.text.text_side import TextSide
from pivotmt.translator.contract import Capability, Composite, Query, Translator
from pivotmt.translator.dev import DevSet
from pivotmt.translator.results import Translation
from pivotmt.translator.segments import Segment


@stored("with-spare")
@dataclass(frozen=True, eq=False, repr=False)
class WithSpare(Composite, Lister):
    systems: Sequence[Translator]  # the main one and the spare

    kind, parts_field = "cascade with a spare", "systems"

    @property
    def writes(self) -> TextSide:
        return self.systems[0].writes

    def can(self, capability: Capability) -> bool:
        return super().can(capability) and any(system.can(capability) for system in self.systems)

    def candidates(self, segments: Sequence[Segment], n: int, query: Query) -> Candidates:
        (first,) = without_failed([candidates_of(self.systems[0], segments, n, query)])
        lines = first.sentence[first.is_failed].unique()
        if not len(lines):
            return first
        again = candidates_of(self.systems[1], [segments[line] for line in lines.tolist()], n, query)

        def finish(rows: Tensor) -> list[Translation]:
            return [dataclasses.replace(each, rerouted=True) for each in again.finish(rows)]

        spare = dataclasses.replace(again, sentence=take(lines, again.sentence), finish=finish)
        return Candidates.concatenate(without_failed([first, spare.select(where_true(~spare.is_failed))])).best(n)

    def tuned(self, dev: DevSet, settings: TuningSettings) -> Self:
        return self.with_parts([own.tuned(dev, settings) if own.can(Capability.TUNE) else own for own in self.systems])
