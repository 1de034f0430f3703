"""The cascade: each leg translates the output of the one before it."""

import dataclasses
import itertools
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import torch
from torch import Tensor

from pivotmt.errors import InputError
from pivotmt.settings.beam import Beam
from pivotmt.settings.tuning import TuningSettings
from pivotmt.storage import stored
from pivotmt.strategies.request import Request, check_path
from pivotmt.systems.candidates import Candidates, Translation
from pivotmt.systems.phrase.pair import PhraseBased
from pivotmt.systems.phrase.unknown_words import AfterLeg
from pivotmt.tensors.segments import take
from pivotmt.translator.contract import Search, Translator, as_lines, parts_of
from pivotmt.translator.dev import DevSet

PIVOT_PHRASES_SHOWN = 5


@stored("cascade")
@dataclass(frozen=True, eq=False, repr=False)
class Cascade(Translator):
    legs: Sequence[Translator]

    def __post_init__(self) -> None:
        check_path(list(self.legs))
        object.__setattr__(self, "source", self.legs[0].source)
        object.__setattr__(self, "target", self.legs[-1].target)

    @property
    def device(self) -> torch.device:
        return self.legs[0].device

    @property
    def languages(self) -> tuple[str, ...]:
        return self.source, *(leg.target for leg in self.legs)

    @cached_property
    def hops(self) -> list[Translator]:
        """The legs as they translate here."""
        return [self.legs[0], *itertools.starmap(_after, itertools.pairwise(self.legs))]

    def _last_pivot(self, lines: Sequence[str], preset: str | Beam, tokenized: bool) -> Sequence[str]:
        for leg in self.hops[:-1]:
            lines = leg.translate(lines, preset, tokenized=tokenized)
        return lines

    def translate(self, lines: Sequence[str], preset: str | Beam = "default", *, tokenized: bool = False) -> list[str]:
        return self.hops[-1].translate(self._last_pivot(lines, preset, tokenized), preset, tokenized=tokenized)

    def translate_in_detail(
        self, lines: Sequence[str], preset: str | Beam = "default", *, tokenized: bool = False
    ) -> list[Translation]:
        results = self.legs[0].translate_in_detail(as_lines(lines), preset, tokenized=tokenized)
        for leg in self.hops[1:]:
            following = leg.translate_in_detail([result.text for result in results], preset, tokenized=tokenized)
            results = list(map(Translation.followed_by, results, following))
        return results

    def candidates(self, lines: list[str], n: int, search: Search) -> Candidates:
        """The last leg's lists for the best pivot text."""
        if len(self.legs) == 1:
            return self.legs[0].candidates(lines, n, search)
        pivots = Cascade(self.legs[:-1]).candidates(lines, 1, dataclasses.replace(search, features=False))
        return follow(pivots, self.hops[-1], n, search)[0]

    def tuned(self, dev: DevSet, settings: TuningSettings) -> "Cascade":
        """Only the last leg has references, so it is tuned on what the others make of the source."""
        pivot = self._last_pivot(dev.source_lines, settings.tuner.beam, tokenized=False)
        return Cascade([*self.legs[:-1], self.legs[-1].tuned(DevSet(pivot, dev.references), settings)])

    def describe(self) -> dict[str, Any]:
        legs = [leg.describe() for leg in self.legs]
        return {"kind": "cascade", "source": self.source, "target": self.target, "legs": legs}

    def look_up(self, phrase: str) -> list[dict[str, Any]]:
        """The last leg's entries for the best few pivot phrases."""
        entries = self.legs[0].look_up(phrase)
        for leg in self.legs[1:]:
            entries = [
                {"via": [*entry.get("via", []), entry["target"]]} | following
                for entry in entries[:PIVOT_PHRASES_SHOWN]
                for following in leg.look_up(entry["target"])[:PIVOT_PHRASES_SHOWN]
            ]
        return entries


def _after(previous: Translator, leg: Translator) -> Translator:
    """The leg, guessing only at words that the previous one can write."""
    if isinstance(leg, Cascade):
        return Cascade([_after(previous, leg.legs[0]), *leg.legs[1:]])
    if not (isinstance(leg, PhraseBased) and (own := leg.processing.unknown_words) and own.guesser):
        return leg
    pairs = [pair for pair in parts_of(previous, PhraseBased) if pair.target == leg.source]
    words = AfterLeg(own.names, own.borrowing, own.guesser, [pair.model.table.target_vocabulary for pair in pairs])
    return dataclasses.replace(leg, processing=dataclasses.replace(leg.processing, unknown_words=words))


def follow(pivots: Candidates, leg: Translator, n: int, search: Search) -> tuple[Candidates, Tensor]:
    """The leg's lists for every pivot text, as candidates for the first lines, and [H] the pivot's row for each."""
    before = pivots.translations()
    found = leg.candidates([translation.text for translation in before], n, search)
    parent, finish_last = found.sentence, found.finish

    def finish(rows: Tensor) -> list[Translation]:
        pairs = zip(take(parent, rows).tolist(), finish_last(rows), strict=True)
        return [before[row].followed_by(last) for row, last in pairs]

    return dataclasses.replace(found, sentence=take(pivots.sentence, parent), finish=finish), parent


def build(request: Request) -> Cascade:
    if len(request.routes) > 1:
        raise InputError("a cascade follows one path; give only that path, or choose another strategy")
    return Cascade(request.paths[0])
