"""What every model can do, whether it is one pair or several joined."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch

from pivotmt import storage
from pivotmt.decode import Beam
from pivotmt.errors import InputError
from pivotmt.systems.data import DevSet
from pivotmt.systems.tuning import TuningSettings


@dataclass(frozen=True)
class Translation:
    text: str
    score: float  # the last decoder's model score
    unknown: tuple[str, ...]  # the words that passed through some hop untranslated
    path: tuple[str, ...]  # the languages from source to target
    pivot_texts: tuple[str, ...] = ()  # the text in each language between them


@dataclass(frozen=True)
class Hypothesis:
    text: str
    score: float
    features: dict[str, list[float]]


class Translator(ABC):
    """A model. `preset` is fast, default, best or a `Beam`; `tokenized` text is only split at white space."""

    source: str
    target: str

    @property
    @abstractmethod
    def device(self) -> torch.device: ...

    @abstractmethod
    def translate_in_detail(
        self, lines: Sequence[str], preset: str | Beam = "default", *, tokenized: bool = False
    ) -> list[Translation]: ...

    @abstractmethod
    def nbest(
        self, lines: Sequence[str], n: int, preset: str | Beam = "default", *, tokenized: bool = False
    ) -> list[list[Hypothesis]]:
        """Up to `n` distinct translations of each line, best first."""

    @abstractmethod
    def tuned(self, dev: DevSet, settings: TuningSettings) -> "Translator":
        """A copy whose weights do no worse on `dev`."""

    @abstractmethod
    def describe(self) -> dict[str, Any]:
        """What the model holds and how it was made, as JSON values."""

    @abstractmethod
    def look_up(self, phrase: str) -> list[dict[str, Any]]:
        """The ways in which the model can translate a phrase, best first."""

    def translate(self, lines: Sequence[str], preset: str | Beam = "default", *, tokenized: bool = False) -> list[str]:
        """Raw text in, cased and detokenised text out, line for line."""
        return [translation.text for translation in self.translate_in_detail(lines, preset, tokenized=tokenized)]

    def save(self, folder: str | Path) -> None:
        storage.save(self, folder)

    def __repr__(self) -> str:
        return f"<{type(self).__name__} {self.source} to {self.target}>"


def as_lines(lines: Iterable[str]) -> list[str]:
    """Guards against the slip of passing one string, which would be translated letter by letter."""
    if isinstance(lines, str):
        raise InputError("expected a list of lines, not one string; write [text]")
    lines = list(lines)
    if not all(isinstance(line, str) for line in lines):
        number, line = next((number, line) for number, line in enumerate(lines, 1) if not isinstance(line, str))
        raise InputError(f"line {number} is {line!r}, not a string")
    return lines
