"""The stage that translates a test set. A leg decodes a text once, however many systems ask it to."""

import dataclasses
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from pivotmt.decode import Beam
from pivotmt.experiment.building import System
from pivotmt.experiment.cache import Cache
from pivotmt.systems.translator import Translation, Translator


@dataclass
class _RememberingLeg:
    """Stands in for a leg inside a system, and answers from the cache what the leg has translated before."""

    leg: System
    cache: Cache
    seconds_saved: float = 0.0

    def __getattr__(self, name: str) -> Any:
        return getattr(self.leg.model, name)

    def translate_in_detail(
        self, lines: Sequence[str], preset: str | Beam = "default", *, tokenized: bool = False
    ) -> list[Translation]:
        def decode() -> list[dict[str, Any]]:
            return [vars(each) for each in self.leg.model.translate_in_detail(lines, preset, tokenized=tokenized)]

        inputs = (self.leg.key, dataclasses.asdict(Beam.of(preset)), list(lines), tokenized)
        decoded = self.cache.value("decode", inputs, decode)
        self.seconds_saved += decoded.seconds if decoded.reused else 0.0
        return [Translation(**{name: _tupled(value) for name, value in row.items()}) for row in decoded.value]

    def translate(self, lines: Sequence[str], preset: str | Beam = "default", *, tokenized: bool = False) -> list[str]:
        return [translation.text for translation in self.translate_in_detail(lines, preset, tokenized=tokenized)]


def _tupled(value: Any) -> Any:
    return tuple(value) if isinstance(value, list) else value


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


def translate_test(
    system: System, legs: Sequence[System], lines: list[str], beam: Beam, cache: Cache
) -> tuple[list[str], dict[str, Any]]:
    """The translation, and facts about it. Its `seconds` are what the system would take with no cache."""

    def translate() -> dict[str, Any]:
        stand_ins = [_RememberingLeg(leg, cache) for leg in legs]
        translations = _with_stand_ins(system.model, stand_ins).translate_in_detail(lines, beam)
        return {
            "lines": [translation.text for translation in translations],
            "unknown": sum(bool(translation.unknown) for translation in translations),
            "seconds_saved": sum(stand_in.seconds_saved for stand_in in stand_ins),
        }

    done = cache.value("translate", (system.key, dataclasses.asdict(beam), lines), translate)
    seconds = round(done.seconds + done.value["seconds_saved"], 3)
    facts = {"seconds": seconds, "test_lines": len(lines), "lines_with_unknown_words": done.value["unknown"]}
    return done.value["lines"], facts | {"stages": system.facts["stages"] | {"translating": seconds}}
