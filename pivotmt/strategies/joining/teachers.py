"""Legs without a table, such as neural ones. They give a joined table nothing but their translations."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import torch

from pivotmt.errors import InputError
from pivotmt.systems.phrase.pair import PhraseBased, pair_of
from pivotmt.text.text_side import TextSide
from pivotmt.translator.contract import Capability, Query, Translator
from pivotmt.translator.results import Translation
from pivotmt.translator.segments import Segment

TEACHING_STRATEGIES = ("synthetic", "combined")


def is_teacher(leg: Translator) -> bool:
    """Whether a leg can join a table only by translating. A factored one cannot even do that."""
    return not (leg.can(Capability.TABLE) or leg.reads.factors or leg.writes.factors)


def pairs_among(legs: Iterable[Translator]) -> list[PhraseBased]:
    return [pair_of(leg) for leg in legs if leg.can(Capability.TABLE)]


@dataclass(frozen=True, eq=False, repr=False)
class Backwards(Translator):
    """A one-way model in a path that runs the other way. It can only carry a later leg's corpus back."""

    model: Translator

    kind = "backwards"

    def reversed(self) -> Translator:
        return self.model

    def search(self, segments: Sequence[Segment], n: int, query: Query) -> list[list[Translation]]:
        raise self.refusal()

    def describe(self) -> dict[str, Any]:
        return self.model.describe()

    def refusal(self) -> InputError:
        return InputError(
            f"{self.target}-{self.source} is given backwards, so it cannot translate {self.source} to {self.target}",
            f"put it before a leg that has its corpus, and choose {' or '.join(TEACHING_STRATEGIES)}",
        )

    @property
    def source(self) -> str:
        return self.model.target

    @property
    def target(self) -> str:
        return self.model.source

    @property
    def reads(self) -> TextSide:
        return self.model.writes

    @property
    def writes(self) -> TextSide:
        return self.model.reads

    @property
    def device(self) -> torch.device:
        return self.model.device
