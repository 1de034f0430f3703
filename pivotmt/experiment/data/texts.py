"""An experiment's texts, found by their names: train.fr-en.fr, dev.fr, test.fr-en.en, mono.de."""

import dataclasses
import functools
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pivotmt.errors import InputError
from pivotmt.experiment.plan import Pair, pair_name
from pivotmt.settings import build
from pivotmt.text.factors import check_factors, plain_reference
from pivotmt.text.files import ARCHIVES, expanded, read_parallel
from pivotmt.translator.dev import DevSet


@dataclass(frozen=True)
class NamedText:
    place: str  # where it came from, for messages
    language: str
    lines: list[str]


@dataclass(frozen=True)
class Bitext:
    """Two texts that match line for line. A test set may lack its target."""

    name: str
    source: NamedText
    target: NamedText | None = None

    @property
    def sides(self) -> list[NamedText]:
        return [self.source, self.target] if self.target else [self.source]

    @property
    def contents(self) -> list[list[str]]:
        return [side.lines for side in self.sides]

    @property
    def dev_set(self) -> DevSet:
        return DevSet(self.source.lines, self.contents[1:])

    @staticmethod
    def joined(bitexts: Sequence["Bitext"]) -> "Bitext":
        sides = [
            dataclasses.replace(texts[0], lines=[line for text in texts for line in text.lines])
            for texts in zip(*(bitext.sides for bitext in bitexts), strict=True)
        ]
        return Bitext(bitexts[0].name, *sides)


def _matching(first: NamedText, *others: NamedText) -> list[NamedText]:
    for other in others:
        if len(first.lines) != len(other.lines):
            raise InputError(
                f"{first.place} has {len(first.lines)} lines but {other.place} has {len(other.lines)}; "
                "they must match line for line"
            )
    return [first, *others]


def language_of(name: str) -> str:
    return name.rpartition(".")[2]


def _pair_of(name: str) -> Pair | None:
    """The languages of a name such as train.zh-Hans-en.en. Codes may hold hyphens, so the ending tells them apart."""
    role, _, rest = name.partition(".")
    both, _, own = rest.rpartition(".")
    if role != "train" or "." in both:
        return None
    if both.startswith(f"{own}-"):
        return own, both.removeprefix(f"{own}-")
    return (both.removesuffix(f"-{own}"), own) if both.endswith(f"-{own}") else None


class Data:
    """Named texts, each read once, when it is first asked for."""

    def __init__(self, place: str, names: Collection[str], read: Callable[[str], NamedText]) -> None:
        self.place, self.names, self.read = place, sorted(names), functools.cache(read)

    def _text(self, stem: str, language: str) -> NamedText:
        if (name := f"{stem}.{language}") not in self.names:
            raise InputError(f"{self.place} has only one side of {stem}; add {name}")
        return self.read(name)

    def _bitext(self, stem: str, pair: Pair) -> Bitext:
        return Bitext(stem, *_matching(*(self._text(stem, language) for language in pair)))

    def named(self, stem: str, languages: Sequence[str], key: str) -> list[NamedText]:
        """The texts that the config's `key` names by their stem. They match line for line."""
        if missing := [name for code in languages if (name := f"{stem}.{code}") not in self.names]:
            stems = [name.removesuffix(f".{languages[0]}") for name in self.names if name.endswith(f".{languages[0]}")]
            raise InputError(
                f"{self.place} has no {' or '.join(missing)}; add what is missing, or change {key} "
                f"(in {languages[0]} it has {', '.join(stems) or 'nothing'})"
            )
        return _matching(*(self._text(stem, language) for language in languages))

    def has(self, stem: str, pair: Pair) -> list[bool]:
        return [f"{stem}.{language}" in self.names for language in pair]

    def _of_pair(self, role: str, pair: Pair) -> list[Bitext]:
        stems = [f"{role}.{pair_name(order)}" for order in (pair, pair[::-1])]
        return [self._bitext(stem, pair) for stem in stems if any(self.has(stem, pair))]

    @property
    def pairs(self) -> list[Pair]:
        """The pairs that have a corpus, in one order each."""
        return list({frozenset(pair): pair for pair in map(_pair_of, self.names) if pair}.values())

    def with_corpora(self, corpora: Mapping[Pair, Sequence[Bitext]]) -> "Data":
        """A copy in which these pairs have these corpora, or none, in place of their own."""
        replaced = set(map(frozenset, corpora))
        kept = [name for name in self.names if frozenset(_pair_of(name) or ()) not in replaced]
        added = {
            f"train.{pair_name(pair)}.{side.language}": side
            for pair, bitexts in corpora.items()
            for side in (Bitext.joined(bitexts).sides if bitexts else [])
        }
        return Data(self.place, [*kept, *added], lambda name: added.get(name) or self.read(name))

    def with_factors(self, ends: Pair, source: Sequence[str], target: Sequence[str]) -> "Data":
        """A copy that checks the factors of the two languages, and leaves them out of references."""

        def read(name: str) -> NamedText:
            text = self.read(name)
            names = dict(zip(ends, (source, target), strict=True)).get(text.language, ())
            if text.language == ends[1] and name.startswith(("dev.", "test.")):
                return dataclasses.replace(text, lines=list(plain_reference(text.lines, names, text.place)))
            check_factors(text.lines, names, text.place)
            return text

        return Data(self.place, self.names, read)

    def corpora(self, pair: Pair) -> list[Bitext]:
        """The pair's corpus under either order of its languages; both, if they differ."""
        found = self._of_pair("train", pair)
        return found[:1] if found and found[0].contents == found[-1].contents else found

    def required_corpora(self, pair: Pair, context: str = "") -> list[Bitext]:
        if found := self.corpora(pair):
            return found
        stem = f"train.{pair_name(pair)}"
        if all(self.has("train", pair)):
            raise InputError(
                f"{context}{self.place} has no corpus for {pair_name(pair)}; add data=disjoint to cut it from "
                f"train.{pair[0]} and train.{pair[1]}, or name them {stem}.{pair[0]} and {stem}.{pair[1]}"
            )
        present = sorted({name.rpartition(".")[0] for name in self.names if name.startswith("train.")})
        raise InputError(
            f"{context}{self.place} has no corpus for {pair_name(pair)}; add {stem}.{pair[0]} and {stem}.{pair[1]}, "
            f"or change source, target or pivots (it has {', '.join(present) or 'no train.* files'})"
        )

    def dev(self, pair: Pair) -> Bitext | None:
        return self._shared_set("dev", pair)

    def test(self, pair: Pair) -> Bitext | None:
        found = self._shared_set("test", pair)
        return found or (Bitext("test", self._text("test", pair[0])) if self.has("test", pair)[0] else None)

    def _shared_set(self, role: str, pair: Pair) -> Bitext | None:
        """The pair's own set, or else the one that is parallel across languages."""
        if own := self._of_pair(role, pair):
            return own[0]
        return self._bitext(role, pair) if all(self.has(role, pair)) else None

    def training_text(self, language: str) -> list[NamedText]:
        """Every corpus side and the monolingual text in a language, whichever pairs the experiment uses."""
        stems = [stem for stem, _, code in (name.rpartition(".") for name in self.names) if code == language]
        return [self._text(stem, language) for stem in stems if stem == "mono" or stem.startswith("train.")]


@dataclass(frozen=True)
class FolderSettings:
    root: str
    encoding: str


def open_folder(config: Mapping[str, Any], key: str = "root") -> Data:
    settings = build(FolderSettings, config, "data")
    root = expanded(settings.root)
    if not root.is_dir():
        fault = "is a file" if root.exists() else "does not exist"
        raise InputError(f"data.{key} must be a folder, but {root} {fault}")
    files: dict[str, list[Path]] = {}
    for path in sorted(root.iterdir()):
        files.setdefault(path.stem if path.suffix.lower() in ARCHIVES else path.name, []).append(path)

    def read(name: str) -> NamedText:
        first, *copies = (read_parallel(path, encoding=settings.encoding)[0] for path in files[name])
        if any(lines != first for lines in copies):
            raise InputError(f"{' and '.join(map(str, files[name]))} differ; keep only one of them")
        return NamedText(str(files[name][0]), language_of(name), first)

    return Data(str(root), files, read)
