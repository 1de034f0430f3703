"""An experiment's texts, found by their names: train.fr-en.fr, dev.fr, test.fr-en.en, mono.de."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pivotmt.errors import InputError
from pivotmt.experiment.plan import Pair, pair_name
from pivotmt.settings import build
from pivotmt.text.files import read_parallel

_ARCHIVES = (".gz", ".bz2", ".xz")


@dataclass(frozen=True)
class Text:
    place: str  # where it came from, for messages
    language: str
    lines: list[str]


@dataclass(frozen=True)
class Bitext:
    """Two texts that match line for line. A test set may lack its target."""

    name: str
    source: Text
    target: Text | None

    @property
    def sides(self) -> list[Text]:
        return [self.source, self.target] if self.target else [self.source]

    @property
    def contents(self) -> list[list[str]]:
        return [side.lines for side in self.sides]


class Data:
    """Named texts, each read once, when it is first asked for."""

    def __init__(self, place: str, names: Collection[str], read: Callable[[str], tuple[str, list[str]]]) -> None:
        self.place, self._names, self._read = place, sorted(names), read
        self._texts: dict[str, Text] = {}

    def _text(self, stem: str, language: str) -> Text:
        name = f"{stem}.{language}"
        if name not in self._names:
            raise InputError(f"{self.place} has only one side of {stem}; add {name}")
        if name not in self._texts:
            place, lines = self._read(name)
            self._texts[name] = Text(place, language, lines)
        return self._texts[name]

    def _bitext(self, stem: str, pair: Pair) -> Bitext:
        source, target = (self._text(stem, language) for language in pair)
        if len(source.lines) != len(target.lines):
            raise InputError(
                f"{source.place} has {len(source.lines)} lines but {target.place} has {len(target.lines)}; "
                "they must match line for line"
            )
        return Bitext(stem, source, target)

    def _has(self, stem: str, pair: Pair) -> list[bool]:
        return [f"{stem}.{language}" in self._names for language in pair]

    def _of_pair(self, role: str, pair: Pair) -> list[Bitext]:
        stems = [f"{role}.{pair_name(order)}" for order in (pair, pair[::-1])]
        return [self._bitext(stem, pair) for stem in stems if any(self._has(stem, pair))]

    def corpora(self, pair: Pair) -> list[Bitext]:
        """The pair's corpus under either order of its languages; both, if they differ."""
        found = self._of_pair("train", pair)
        return found[:1] if found and found[0].contents == found[-1].contents else found

    def required_corpora(self, pair: Pair) -> list[Bitext]:
        if found := self.corpora(pair):
            return found
        stem = f"train.{pair_name(pair)}"
        present = sorted({name.rpartition(".")[0] for name in self._names if name.startswith("train.")})
        raise InputError(
            f"{self.place} has no corpus for {pair_name(pair)}; add {stem}.{pair[0]} and {stem}.{pair[1]}, "
            f"or change source, target or pivots (it has {', '.join(present) or 'no train.* files'})"
        )

    def dev(self, pair: Pair) -> Bitext | None:
        return self._shared_set("dev", pair)

    def test(self, pair: Pair) -> Bitext | None:
        found = self._shared_set("test", pair)
        if found is None and self._has("test", pair)[0]:
            return Bitext("test", self._text("test", pair[0]), None)
        return found

    def _shared_set(self, role: str, pair: Pair) -> Bitext | None:
        """The pair's own set, or else the one that is parallel across languages."""
        if own := self._of_pair(role, pair):
            return own[0]
        return self._bitext(role, pair) if all(self._has(role, pair)) else None

    def training_text(self, language: str) -> list[Text]:
        """Every corpus side and the monolingual text in a language, whichever pairs the experiment uses."""
        stems = [stem for stem, _, code in (name.rpartition(".") for name in self._names) if code == language]
        return [self._text(stem, language) for stem in stems if stem == "mono" or stem.startswith("train.")]


@dataclass(frozen=True)
class FolderSettings:
    root: str
    encoding: str


def open_folder(config: Mapping[str, Any]) -> Data:
    settings = build(FolderSettings, config, "data")
    root = Path(settings.root).expanduser()
    if not root.is_dir():
        raise InputError(f"data.root must be a folder, but {root} {'is a file' if root.exists() else 'does not exist'}")
    files: dict[str, list[Path]] = {}
    for path in sorted(root.iterdir()):
        files.setdefault(path.stem if path.suffix.lower() in _ARCHIVES else path.name, []).append(path)

    def read(name: str) -> tuple[str, list[str]]:
        first, *copies = (read_parallel(path, encoding=settings.encoding)[0] for path in files[name])
        if any(lines != first for lines in copies):
            raise InputError(f"{' and '.join(map(str, files[name]))} differ; keep only one of them")
        return str(files[name][0]), first

    return Data(str(root), files, read)
