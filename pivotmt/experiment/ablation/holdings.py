"""The named resources of one language pair, and the sets that it is tuned and tested on."""

import dataclasses
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal

from pivotmt.corpus.holding_out import Corpus, folded
from pivotmt.errors import InputError
from pivotmt.experiment.data.arranging import rows_with_text
from pivotmt.experiment.data.checks import count_seen, forms_of, overlap, swap_warnings
from pivotmt.experiment.data.leaks import Leaks
from pivotmt.experiment.data.texts import Bitext, Data, NamedText, open_folder
from pivotmt.experiment.plan import Pair, as_list, pair_name
from pivotmt.settings import Config, build, require
from pivotmt.storage.fingerprints import fingerprint
from pivotmt.text.files import read_lines

ResourceKind = Literal["parallel", "terms", "monolingual"]

_FOR_PIVOTS = ("leg_pairs", "direct_pairs", "disjoint", "other", "direct")


@dataclass(frozen=True)
class ResourceSettings:
    encoding: str
    parallel: tuple[str, ...]
    terms: tuple[str, ...]
    monolingual: tuple[str, ...]
    dev: str
    test: str
    other_dev: str | None

    def __post_init__(self) -> None:
        if not (self.parallel or self.terms):
            raise InputError(
                "name the resources by their files' stems, as in 'data.parallel=[bible]' 'data.terms=[words]'"
            )
        stems = [*self.parallel, *self.terms, *self.monolingual, self.dev, self.test, self.other_dev]
        if repeated := [stem for stem, count in Counter(stems).items() if count > 1]:
            raise InputError(
                f"{repeated[0]} is named twice in data; a text is one resource, one dev set or the test set"
            )


@dataclass(frozen=True, eq=False)
class Resource:
    name: str
    kind: ResourceKind
    source: NamedText | None
    target: NamedText

    @property
    def sides(self) -> list[NamedText]:
        return [self.source, self.target] if self.source else [self.target]

    @property
    def corpus(self) -> Corpus:
        assert self.source
        return Corpus(self.name, self.source.lines, self.target.lines)

    @cached_property
    def key(self) -> str:
        return fingerprint(self.name, [(side.language, side.lines) for side in self.sides])


def bilingual(resources: Sequence[Resource]) -> list[Resource]:
    return [resource for resource in resources if resource.source]


def monolingual(resources: Sequence[Resource]) -> list[Resource]:
    return [resource for resource in resources if not resource.source]


@dataclass(frozen=True)
class Holdings:
    pair: Pair
    resources: list[Resource]
    dev: Bitext
    test: Bitext
    other_dev: Bitext | None

    def texts(self, language: str) -> list[NamedText]:
        return [side for resource in self.resources for side in resource.sides if side.language == language]


def _short_name(stem: str) -> str:
    return stem.removeprefix("train.").removesuffix(".train")


def _outside(config: Config, language: str, encoding: str) -> list[Resource]:
    paths = list(map(str, as_list(config["mono"])))
    names = ["outside"] if len(paths) == 1 else [f"outside{number}" for number in range(1, len(paths) + 1)]
    return [
        Resource(name, "monolingual", None, NamedText(path, language, read_lines(path, encoding)))
        for name, path in zip(names, paths, strict=True)
    ]


def _in_folder(data: Data, settings: ResourceSettings, pair: Pair) -> list[Resource]:
    kinds: dict[ResourceKind, Sequence[str]] = {"parallel": settings.parallel, "terms": settings.terms}
    found = [
        Resource(_short_name(stem), kind, *data.named(stem, pair, f"data.{kind}"))
        for kind, stems in kinds.items()
        for stem in stems
    ]
    unasked = ["mono"] * (f"mono.{pair[1]}" in data.names)
    return found + [
        Resource(_short_name(stem), "monolingual", None, *data.named(stem, pair[1:], "data.monolingual"))
        for stem in dict.fromkeys([*settings.monolingual, *unasked])
    ]


def _require_text(sides: Sequence[NamedText]) -> None:
    if not rows_with_text(sides):
        fault = "have no line with text on both sides" if sides[1:] else "holds only blank lines"
        raise InputError(f"{' and '.join(side.place for side in sides)} {fault}; name another text")


def open_resources(config: Config, pair: Pair) -> Holdings:
    """The resources and sets that the config names, all read now so that a bad one stops the run before any work."""
    others = {f"data.{key}": config["data"][key] for key in _FOR_PIVOTS} | {"pivots": config["pivots"]}
    others |= {f"factors.{side}": config["factors"][side] for side in ("source", "target")}
    if given := [key for key, value in others.items() if value]:
        raise InputError(f"data=resources trains one pair on whole, plain texts; leave out {', '.join(given)}")
    for key in ("dev", "test"):
        require(
            bool(config["data"][key]), f"data.{key}", config["data"][key], f"the stem of two files, such as news.{key}"
        )
    settings, data = build(ResourceSettings, config["data"], "data"), open_folder(config["data"])
    resources = _in_folder(data, settings, pair) + _outside(config, pair[1], settings.encoding)
    if repeated := [name for name, count in Counter(each.name for each in resources).items() if count > 1]:
        raise InputError(f"two resources would be called {repeated[0]}; rename the files of one")
    for resource in resources:
        _require_text(resource.sides)

    def named_set(key: str) -> Bitext:
        stem = getattr(settings, key)
        _require_text(sides := data.named(stem, pair, f"data.{key}"))
        return Bitext(stem, *sides)

    other_dev = named_set("other_dev") if settings.other_dev else None
    return Holdings(pair, resources, named_set("dev"), named_set("test"), other_dev)


def without_leaks(holdings: Holdings) -> tuple[Holdings, list[str]]:
    """The holdings with no line shared between the resources, the dev set and the test set; and notes on that."""
    leaks = Leaks({language: holdings.texts(language) for language in holdings.pair}, [holdings.dev], [holdings.test])
    if (dev := leaks.dev(holdings.dev, [resource.corpus for resource in bilingual(holdings.resources)])) is None:
        raise InputError(leaks.notes[-1], "change data.dev")

    def rest(resource: Resource) -> Resource:
        sides, held = resource.sides, leaks.held
        lost = {row for side in sides for row, line in enumerate(side.lines) if folded(line) in held[side.language]}
        kept = [[line for row, line in enumerate(side.lines) if row not in lost] for side in sides]
        if not any(map(str.strip, kept[-1])):
            raise InputError(f"{resource.name} has only lines of the dev and test sets", "leave it out")
        *source, target = _with_lines(sides, kept)
        return Resource(resource.name, resource.kind, source[0] if source else None, target)

    resources = list(map(rest, holdings.resources)) if any(leaks.held.values()) else holdings.resources
    tuned_on = Bitext(holdings.dev.name, *_with_lines(holdings.dev.sides, [dev.source_lines, *dev.references]))
    return dataclasses.replace(holdings, resources=resources, dev=tuned_on), leaks.notes


def _with_lines(sides: Sequence[NamedText], texts: Sequence[Sequence[str]]) -> list[NamedText]:
    return [dataclasses.replace(side, lines=list(lines)) for side, lines in zip(sides, texts, strict=True)]


def _described(resource: Resource, holdings: Holdings) -> dict[str, Any]:
    seen = {side.language: forms_of([side]) for side in resource.sides}
    sets = {"dev": holdings.dev, "test": holdings.test}
    return {
        "kind": resource.kind,
        "files": [side.place for side in resource.sides],
        "lines": len(resource.target.lines),
        "target_words": sum(len(line.split()) for line in resource.target.lines),
        **{
            f"{role}_lines_seen": max(count_seen(side.lines, seen.get(side.language, set())) for side in bitext.sides)
            for role, bitext in sets.items()
        },
    }


def survey_resources(holdings: Holdings) -> dict[str, Any]:
    """The `resources`, `data` and `notes` of results.json."""
    resources = {resource.name: _described(resource, holdings) for resource in holdings.resources}
    seen = {language: forms_of(holdings.texts(language)) for language in holdings.pair}
    dev, test, parallel = holdings.dev, holdings.test, bilingual(holdings.resources)
    sizes = {"training_pairs": sum(len(resource.target.lines) for resource in parallel)}
    sets = [each for each in (dev, test, holdings.other_dev) if each]
    bitexts = [*(Bitext(resource.name, *resource.sides) for resource in parallel), *sets]
    notes = swap_warnings(bitexts, [resource.target for resource in monolingual(holdings.resources)])
    data = {pair_name(holdings.pair): sizes | {"dev": overlap(dev, seen), "test": overlap(test, seen)}}
    return {"resources": resources, "data": data, "notes": notes}
