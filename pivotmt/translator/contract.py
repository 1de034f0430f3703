"""What every model can do, whether it is one pair or several joined."""

import dataclasses
from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import torch

from pivotmt import storage
from pivotmt.errors import InputError
from pivotmt.parallel import ranks
from pivotmt.settings import require
from pivotmt.settings.beam import Beam
from pivotmt.settings.tuning import TuningSettings
from pivotmt.systems.candidates import Candidates, Translation
from pivotmt.translator.dev import DevSet

if TYPE_CHECKING:
    from pivotmt.systems.glossary import Glossary

__all__ = ["Hypothesis", "Search", "Translation", "Translator", "as_lines", "parts_of"]

Part = TypeVar("Part", bound="Translator")

LARGEST_NBEST = 10_000


@dataclass(frozen=True)
class Hypothesis:
    text: str
    score: float
    features: dict[str, list[float]]


@dataclass(frozen=True)
class Search:
    """How to look for candidates."""

    beam: Beam
    tokenized: bool = False
    explain: bool = False  # keep each hop's phrases
    features: bool = True  # without it, a model may save the time that feature values take


class Translator(ABC):
    """A model. `preset` is fast, default, best or a `Beam`; `tokenized` text is only split at white space."""

    source: str
    target: str

    @property
    @abstractmethod
    def device(self) -> torch.device: ...

    @abstractmethod
    def candidates(self, lines: list[str], n: int, search: Search) -> Candidates:
        """From 1 to `n` translations of each line, by line and then best first."""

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

    def translate_in_detail(
        self, lines: Sequence[str], preset: str | Beam = "default", *, tokenized: bool = False
    ) -> list[Translation]:
        return self.candidates(as_lines(lines), 1, Search(Beam.of(preset), tokenized, features=False)).translations()

    def explain(
        self, lines: Sequence[str], preset: str | Beam = "default", *, tokenized: bool = False
    ) -> list[Translation]:
        """`translate_in_detail`, with the phrases of every hop."""
        search = Search(Beam.of(preset), tokenized, explain=True, features=False)
        return self.candidates(as_lines(lines), 1, search).translations()

    def nbest(
        self, lines: Sequence[str], n: int, preset: str | Beam = "default", *, tokenized: bool = False
    ) -> list[list[Hypothesis]]:
        """Up to `n` distinct translations of each line, best first."""
        require(1 <= n <= LARGEST_NBEST, "the size of an n-best list", n, f"from 1 to {LARGEST_NBEST}")
        lines = as_lines(lines)
        found = self.candidates(lines, n, Search(Beam.of(preset), tokenized))
        columns = [values.tolist() for values in (found.sentence, found.scores, *found.features.values())]
        lists: list[dict[str, Hypothesis]] = [{} for _ in lines]
        for translation, number, score, *values in zip(found.translations(), *columns, strict=True):
            features = dict(zip(found.features, values, strict=True))
            lists[number].setdefault(translation.text, Hypothesis(translation.text, score, features))
        return [list(hypotheses.values()) for hypotheses in lists]

    def with_glossary(self, glossary: "Glossary | Mapping[str, str]") -> "Translator":
        """A model that always writes these terms' translations. They add to any that it has, and override those."""
        from pivotmt.systems.glossary import with_glossary

        return with_glossary(self, glossary)

    def save(self, folder: str | Path) -> None:
        ranks.on_first(lambda: storage.save(self, folder))

    def __repr__(self) -> str:
        return f"<{type(self).__name__} {self.source} to {self.target}>"


def parts_of(whole: object, kind: type[Part]) -> list[Part]:
    """The models of one kind in a model or a list of models, in the order of its paths and legs."""
    if isinstance(whole, kind):
        return [whole]
    if isinstance(whole, Translator) and dataclasses.is_dataclass(whole):
        whole = [getattr(whole, field.name) for field in dataclasses.fields(whole)]
    return [part for item in whole for part in parts_of(item, kind)] if isinstance(whole, list | tuple) else []


def as_lines(lines: Iterable[str]) -> list[str]:
    """Guards against the slip of passing one string, which would be translated letter by letter."""
    if isinstance(lines, str):
        raise InputError("expected a list of lines, not one string; write [text]")
    lines = list(lines)
    if not all(isinstance(line, str) for line in lines):
        number, line = next((number, line) for number, line in enumerate(lines, 1) if not isinstance(line, str))
        raise InputError(f"line {number} is {line!r}, not a string")
    return lines
