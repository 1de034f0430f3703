"""The settings of conf/factors/."""

import dataclasses
from dataclasses import dataclass

from pivotmt.align.clustering import MOST_CLASSES
from pivotmt.phrases import LONGEST_PHRASE
from pivotmt.settings import require

SURFACE, LEMMA, CLASS = "surface", "lemma", "class"
MOST_STEPS = 3  # a word's target factors share one int64
MOST_OPTIONS = 20  # the steps multiply them


@dataclass(frozen=True)
class FactorSettings:
    source: tuple[str, ...]
    target: tuple[str, ...]
    steps: tuple[str, ...] | None
    lms: tuple[str, ...] | None
    classes: int
    longest: int
    options: int
    step_weight: float
    generation_weight: float
    generated_weight: float

    def __post_init__(self) -> None:
        for side, names in ("source", self.source), ("target", self.target):
            valid = not names or (names[0] == SURFACE and 1 < len(names) == len(set(filter(str.isidentifier, names))))
            require(valid, f"factors.{side}", list(names), "surface and then other names, as in surface,lemma,tag")
        sources, targets = (", ".join(_available(names)) for names in (self.source, self.target))
        for step in self.steps or ():
            expected = f"SOURCE:TARGET, from the source's {sources} and the target's {targets}"
            require(_fits(step, self.source, self.target), "each of factors.steps", step, expected)
        made = [target for _, target in self.chosen_steps]
        valid = len(set(made)) == len(made) <= MOST_STEPS
        require(valid, "factors.steps", self.steps, f"at most {MOST_STEPS}, each to another target factor")
        for name in self.lms or ():
            require(name in _available(self.target), "each of factors.lms", name, f"one of {targets}")
        for name, most in ("classes", MOST_CLASSES), ("longest", LONGEST_PHRASE), ("options", MOST_OPTIONS):
            require(1 <= getattr(self, name) <= most, f"factors.{name}", getattr(self, name), f"from 1 to {most}")

    @property
    def used(self) -> bool:
        return bool(self.source or self.target or self.steps or self.lms)

    @property
    def chosen_steps(self) -> list[tuple[str, str]]:
        """(source factor, target factor) for each step."""
        if self.steps is not None:
            return [(source, target) for source, _, target in (step.partition(":") for step in self.steps)]
        if LEMMA not in self.source + self.target:
            return []
        source, target = (LEMMA if LEMMA in names else SURFACE for names in (self.source, self.target))
        shared = [(name, name) for name in self.source[1:] if name in self.target and name != LEMMA]
        return [(source, target), *shared][:MOST_STEPS]

    @property
    def chosen_lms(self) -> tuple[str, ...]:
        return self.target[1:] if self.lms is None else self.lms

    def for_leg(self, first: bool, last: bool) -> "FactorSettings":
        """One leg's settings. Pivot text has no factors, and a leg that cannot take the steps takes its default."""
        source, target = self.source if first else (), self.target if last else ()
        steps = self.steps if all(_fits(step, source, target) for step in self.steps or ()) else None
        lms = self.lms and tuple(name for name in self.lms if name in _available(target))
        return dataclasses.replace(self, source=source, target=target, steps=steps, lms=lms)


def _available(names: tuple[str, ...]) -> list[str]:
    return list(dict.fromkeys([SURFACE, *names, CLASS]))


def _fits(step: str, source: tuple[str, ...], target: tuple[str, ...]) -> bool:
    first, _, second = step.partition(":")
    return first in _available(source) and second in _available(target)
