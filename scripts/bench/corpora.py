"""Plain copies of the corpora in the work folder, so that neither side pays for unpacking them."""

import gzip
import itertools
from collections.abc import Iterable, Iterator

from bench.runner import Bench, Skip

LEGS = ("fr-en", "en-de", "fr-es", "es-de")
QUICK_LINES, QUICK_HELD_OUT = 1500, 60
SENTENCES, QUICK_SENTENCES, MOST_WORDS = 8000, 150, 70


def _source(bench: Bench, name: str) -> Iterator[str]:
    """`name`.gz under --data."""
    if not (path := bench.data / f"{name}.gz").is_file():
        raise Skip(f"there is no {path}")
    most = QUICK_LINES if "train" in name or "more" in name else QUICK_HELD_OUT
    with gzip.open(path, "rt", encoding="utf-8", newline="\n") as file:
        yield from itertools.islice(file, most if bench.quick else None)


def _keep(bench: Bench, name: str, lines: Iterable[str]) -> str:
    path = bench.work / "text" / name
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        draft = bench.work / "draft"
        with draft.open("w", encoding="utf-8", newline="\n") as file:
            file.writelines(lines)
        draft.replace(path)
    return f"text/{name}"


def europarl(bench: Bench, name: str) -> str:
    """`name` is like train.fr-en.fr, dev.fr or test.de."""
    return _keep(bench, f"europarl/{name}", _source(bench, f"europarl/{name}"))


def more_pairs(bench: Bench, language: str) -> list[str]:
    """One side of French-English pairs that no leg has."""
    return [line.rstrip("\n") for line in _source(bench, f"europarl-extra/more.fr-en.{language}")]


def cebuano(bench: Bench, name: str) -> list[str]:
    """The Cebuano and English files of one resource, such as wolff or news.dev."""
    return [_keep(bench, file, _source(bench, file)) for file in (f"cebuano/{name}.ceb", f"cebuano/{name}.en")]


def americas(bench: Bench, name: str) -> str:
    """`name` is like train.es-gn.es or test.gn."""
    return _keep(bench, f"americas/{name}", _source(bench, f"americas/{name}"))


def pair(bench: Bench, name: str) -> str:
    """The French and English files of one set, as two arguments."""
    return f"{europarl(bench, f'{name}.fr')} {europarl(bench, f'{name}.en')}"


def experiment_root(bench: Bench) -> str:
    for leg in LEGS:
        for language in leg.split("-"):
            for name in (f"train.{leg}", "dev", "test"):
                europarl(bench, f"{name}.{language}")
    return "text/europarl"


def unseen(bench: Bench, language: str, count: int | None = None) -> str:
    """French or English that no model here is trained on: 240,000 lines, or the first `count`."""
    lines = _source(bench, f"europarl-extra/more.fr-en.{language}")
    return _keep(bench, f"unseen.{count or 'all'}.{language}", itertools.islice(lines, count))


def large(bench: Bench, language: str) -> str:
    """One side of 300,000 pairs."""
    names = f"europarl/train.fr-en.{language}", f"europarl-extra/more.fr-en.{language}"
    return _keep(bench, f"large.{language}", (line for name in names for line in _source(bench, name)))


def sentences(bench: Bench) -> tuple[str, str]:
    """Distinct French sentences that are not in the training text, and their references."""

    def side(number: int) -> Iterator[str]:
        seen = {hash(line.lower()) for line in _source(bench, "europarl/train.fr-en.fr")}
        for lines in zip(*(_source(bench, f"europarl-extra/more.fr-en.{code}") for code in ("fr", "en")), strict=True):
            if 0 < len(lines[0].split()) <= MOST_WORDS and (key := hash(lines[0].lower())) not in seen:
                seen.add(key)
                yield lines[number]

    count = QUICK_SENTENCES if bench.quick else SENTENCES
    source, reference = (itertools.islice(side(number), count) for number in (0, 1))
    return _keep(bench, "sentences.fr", source), _keep(bench, "sentences.en", reference)


def hansards(bench: Bench) -> tuple[str, str, str, list[str]]:
    """English, French, both as fast_align reads them, and the gold links of the first pairs. All is lowercased."""

    def side(language: str) -> Iterator[str]:
        return (line.lower() for name in ("test", "train") for line in _source(bench, f"hansards/{name}.{language}"))

    joined = (f"{english.strip()} ||| {french}" for english, french in zip(side("en"), side("fr"), strict=True))
    return (
        _keep(bench, "hansards.en", side("en")),
        _keep(bench, "hansards.fr", side("fr")),
        _keep(bench, "hansards.en-fr", joined),
        list(_source(bench, "hansards/test.gold")),
    )


def count(bench: Bench, name: str) -> tuple[int, int]:
    """A file's lines and words."""
    with (bench.work / name).open("rb") as file:
        lengths = [len(line.split()) for line in file]
    return len(lengths), sum(lengths)
