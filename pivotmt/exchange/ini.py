"""The syntax of moses.ini: sections of lines, features with arguments, and weights by feature name."""

import itertools
import logging
import os
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from pivotmt.errors import InputError
from pivotmt.text.files import iter_lines

logger = logging.getLogger(__name__)

SIGNATURE = "# Exported by pivotmt. Languages: "  # starts the first line of our own files
_MOST_LINES = 10_000
_LARGEST_WEIGHT = 1e9  # far from where a sum of scores would overflow


@dataclass(frozen=True)
class Line:
    file: Path
    number: int
    text: str

    def error(self, message: str) -> InputError:
        return InputError(f"{self.file}, line {self.number}: {message}")


@dataclass(frozen=True)
class Section:
    header: Line
    lines: list[Line]


@dataclass(frozen=True)
class FeatureLine:
    line: Line
    kind: str
    name: str
    arguments: dict[str, str]

    def required(self, key: str) -> str:
        if not self.arguments.get(key):
            raise self.line.error(f"{self.kind} lacks its argument {key}=; add it")
        return self.arguments[key]

    def path(self) -> Path:
        """The file that path= names: beside the moses.ini, as in a system handed on, or else where Moses looks."""
        given, folder = Path(self.required("path")), self.line.file.parent
        for place in (folder / given, given, folder / given.name):
            for path in (place, Path(f"{place}.gz")):
                if os.path.isfile(path):  # noqa: PTH113 (Path raises on a name that is too long)
                    if place not in (folder / given, given):
                        logger.warning("there is no %s, so %s is read in its place", given, path)
                    return path
            if any(os.path.lexists(f"{place}{suffix}") for suffix in (".minlexr", ".minphr", ".binlexr.idx")):
                raise self.binary_error()
        raise self.line.error(f"there is no file {given}; correct path=, or put the file beside {self.line.file.name}")

    def binary_error(self) -> InputError:
        return self.line.error(
            f"{self.name} is in a binary format, which cannot be read; point path= to the text file that it was "
            "made from, with PhraseDictionaryMemory for a phrase table and no property-index= for a reordering table"
        )


@dataclass(frozen=True)
class Ini:
    path: Path
    sections: dict[str, Section]
    languages: list[str]  # source and target, if the file is one of ours

    @staticmethod
    def read(path: Path) -> "Ini":
        texts = list(itertools.islice(iter_lines(path), _MOST_LINES + 1))
        if len(texts) > _MOST_LINES:
            raise InputError(
                f"{path} has over {_MOST_LINES:,} lines; name the moses.ini of a system with dense features"
            )
        sections: dict[str, Section] = {}
        section = None
        for number, text in enumerate(texts, 1):
            line = Line(path, number, text.partition("#")[0].strip())
            if line.text.startswith("["):
                if not line.text.endswith("]"):
                    raise line.error("write a section's name between [ and ], on a line of its own")
                section = sections.setdefault(line.text[1:-1], Section(line, []))
            elif line.text:
                if section is None:
                    raise line.error("this is not a Moses configuration; name the system's moses.ini")
                section.lines.append(line)
        if not sections:
            raise InputError(f"{path} is empty or all comment (only LF ends a line); name the system's moses.ini")
        languages = texts[0].removeprefix(SIGNATURE).split() if texts[0].startswith(SIGNATURE) else []
        return Ini(path, sections, languages if len(languages) == 2 else [])

    def lines(self, section: str) -> list[Line]:
        return self.sections[section].lines if section in self.sections else []

    def integer(self, section: str) -> int | None:
        if not (lines := self.lines(section)):
            return None
        try:
            (number,) = (int(line.text) for line in lines)
        except ValueError:
            raise lines[-1].error(f"[{section}] takes one whole number; correct it") from None
        return number

    def features(self) -> list[FeatureLine]:
        features: dict[str, FeatureLine] = {}
        unnamed: Counter[str] = Counter()
        for line in self.lines("feature"):
            kind, *words = line.text.split()
            arguments: dict[str, str] = {}
            for key, equals, value in (word.partition("=") for word in words):
                if not equals or key in arguments:
                    raise line.error(f"'{key}' is out of place; write each argument once, as KEY=VALUE without spaces")
                arguments[key] = value
            if not (name := arguments.pop("name", "")):
                name = f"{kind}{unnamed[kind]}"
                unnamed[kind] += 1
            if name in features:
                raise line.error(f"two features are called {name}; give each its own name=")
            features[name] = FeatureLine(line, kind, name, arguments)
        return list(features.values())

    def weights(self) -> dict[str, tuple[Line, list[float]]]:
        weights = {}
        for line in self.lines("weight"):
            name, equals, numbers = line.text.partition("=")
            try:
                values = [] if "_" in numbers else list(map(float, numbers.split()))  # Python reads 1_0 as ten
            except ValueError:
                values = []
            if not (equals and values and all(abs(value) < _LARGEST_WEIGHT for value in values)):
                raise line.error("write weights as NAME= 0.2 0.3, with finite numbers below a billion")
            if (name := name.strip()) in weights:
                raise line.error(f"{name} has weights already; remove one of the two lines")
            weights[name] = line, values
        return weights
