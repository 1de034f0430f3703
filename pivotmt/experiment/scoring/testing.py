"""The stage that translates a test set. A leg decodes a text once, however many systems ask it to."""

import dataclasses
import time
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from pivotmt.experiment.building import System
from pivotmt.experiment.cache import Cache
from pivotmt.settings.beam import Beam
from pivotmt.systems.phrase.pair import PhraseBased
from pivotmt.translator.contract import Translator
from pivotmt.translator.results import Hop, Phrase, Translation


@dataclass
class _RememberingLeg:
    """Stands in for a leg inside a system, and answers from the cache what the leg has translated before."""

    leg: System
    cache: Cache
    seconds_saved: float = 0.0

    @cached_property
    def model(self) -> Translator:
        began = time.perf_counter()
        model = self.leg.reopen()
        self.seconds_saved -= time.perf_counter() - began  # loading is no part of translating
        return model

    def __getattr__(self, name: str) -> Any:
        return getattr(self.model, name)

    def translate_in_detail(
        self, lines: Sequence[str], preset: str | Beam = "default", *, tokenized: bool = False
    ) -> list[Translation]:
        """With the phrases, which cost little, and which the analysis needs."""
        model = self.model
        inputs = (self.leg.key, dataclasses.asdict(Beam.of(preset)), list(lines), tokenized)
        decoded = self.cache.value("decode", inputs, lambda: _rows(model.explain(lines, preset, tokenized=tokenized)))
        self.seconds_saved += decoded.seconds if decoded.reused else 0.0
        return list(map(_translation, decoded.value))

    def translate(self, lines: Sequence[str], preset: str | Beam = "default", *, tokenized: bool = False) -> list[str]:
        return [translation.text for translation in self.translate_in_detail(lines, preset, tokenized=tokenized)]


def _rows(translations: Sequence[Translation]) -> list[dict[str, Any]]:
    return [
        {f.name: getattr(each, f.name) for f in dataclasses.fields(each)} | {"hops": list(map(vars, each.hops))}
        for each in translations
    ]


def _translation(row: dict[str, Any]) -> Translation:
    hops = [Hop(**hop | {"phrases": tuple(map(Phrase._make, hop["phrases"]))}) for hop in row["hops"]]
    fields: dict[str, Any] = {
        name: tuple(value) if isinstance(value, list) else value for name, value in (row | {"hops": hops}).items()
    }
    return Translation(**fields)


def _with_stand_ins(value: Any, stand_ins: Sequence[_RememberingLeg]) -> Any:
    """A copy of a system in which each of the experiment's legs is replaced."""
    if isinstance(value, list | tuple):
        return type(value)(_with_stand_ins(item, stand_ins) for item in value)
    if not (isinstance(value, Translator) and dataclasses.is_dataclass(value)):
        return value
    # A system that came from the cache holds copies of its legs, which are known by their descriptions.
    description = value.describe()
    for stand_in in stand_ins:
        if stand_in.leg.model.describe() == description:
            return stand_in
    parts = {field.name: _with_stand_ins(getattr(value, field.name), stand_ins) for field in dataclasses.fields(value)}
    return dataclasses.replace(value, **parts)


@dataclass(frozen=True)
class Tested:
    translations: list[Translation]
    key: str
    seconds: float  # what the system would take with no cache


def translate_test(system: System, legs: Sequence[System], lines: list[str], beam: Beam, cache: Cache) -> Tested:
    def translate() -> dict[str, Any]:
        is_one_table = isinstance(system.model, PhraseBased)
        stand_ins = [_RememberingLeg(leg, cache) for leg in ([system] if is_one_table else legs)]
        translations = _with_stand_ins(system.model, stand_ins).translate_in_detail(lines, beam)
        return {"rows": _rows(translations), "seconds_saved": sum(stand_in.seconds_saved for stand_in in stand_ins)}

    done = cache.value("translate", (system.key, dataclasses.asdict(beam), lines), translate)
    seconds = round(done.seconds + done.value["seconds_saved"], 3)
    return Tested(list(map(_translation, done.value["rows"])), done.key, seconds)
