"""The stage that translates a test set. Systems that share a first leg or a whole path decode with it once."""

import dataclasses
import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from pivotmt.experiment.cache import Cache, Finished
from pivotmt.settings.beam import Beam
from pivotmt.storage.fingerprints import fingerprint, given_fields
from pivotmt.translator.contract import Composite, Query, Translator, as_segments
from pivotmt.translator.memory import Pair
from pivotmt.translator.results import Doubt, Hop, Phrase, Translation
from pivotmt.translator.segments import Fixed, Link, Paired, Segment, SpanKind

# By a model and its way to search: each line's list, and the seconds that it took.
KnownLines = dict[str, dict[Segment, tuple[list[Translation], float]]]

# By kind, the parts that get a model's own input and query, and give it only finished translations.
_SHARED_PARTS = {"cascade": slice(1), "select": slice(None)}

_ITEMS: dict[str, Callable[[Any], Any]] = {"hops": lambda row: _from_row(Hop, row), "phrases": Phrase._make}
_ITEMS |= {"links": Link._make, "paired": Paired._make, "doubts": Doubt._make}
_ITEMS["fixed"] = lambda row: Fixed(*row[:-1], kind=SpanKind(row[-1]))  # type: ignore[misc]


def _as_row(translation: Translation) -> dict[str, Any]:
    row = {field.name: getattr(translation, field.name) for field in dataclasses.fields(translation)}
    return row | {"hops": list(map(vars, translation.hops))}


def _from_row(kind: type, row: dict[str, Any]) -> Any:
    listed = {name: tuple(map(_ITEMS.get(name, str), own)) for name, own in row.items() if isinstance(own, list)}
    return kind(**row | listed)


def _content(model: Translator) -> Any:
    """What a model's translations depend on, alike in a folder of its own and as a part of another."""
    return model.kind, list(map(_content, model.parts)) if model.kind in _SHARED_PARTS else given_fields(model)


@dataclass(frozen=True, eq=False, repr=False)
class _Cached(Composite):
    """A model whose searches go through the cache, under its whole content and their every argument."""

    model: Sequence[Translator]  # just one
    cache: Cache
    known: KnownLines
    seconds_saved: list[float] = dataclasses.field(default_factory=list)
    searches: list[Finished[Any]] = dataclasses.field(default_factory=list)  # timed as if there were no cache

    kind, parts_field = "cached", "model"

    def recall(self, lines: Sequence[str]) -> list[Pair | None]:
        return self.model[0].recall(lines)

    def search(self, segments: Sequence[Segment], n: int, query: Query) -> list[list[Translation]]:
        (model,) = self.model

        def search(share: list[Segment], _: int) -> list[tuple[str, float]]:
            """The lists as JSON, and the seconds that shared parts saved."""
            parts = model.parts[_SHARED_PARTS.get(model.kind, slice(0))]
            shared = [_Shared([part], self.cache, self.known) for part in parts]
            sharing = model.with_parts([*shared, *model.parts[len(shared) :]]) if shared else model
            lists = [list(map(_as_row, found)) for found in sharing.search(share, n, query)]
            return [(json.dumps(lists), sum(sum(part.seconds_saved) for part in shared))]

        work = model.on_every_core(search)
        done = self.cache.value("translate", (_content(model), segments, n, query), lambda: work(list(segments), 0))
        saved = sum(seconds for _, seconds in done.value)
        lists = [[_from_row(Translation, row) for row in rows] for text, _ in done.value for rows in json.loads(text)]
        self.seconds_saved.append(saved + done.seconds * done.reused)
        self.searches.append(dataclasses.replace(done, value=None, seconds=done.seconds + saved))
        pace, known = (done.seconds + saved) / max(sum(map(_size, segments)), 1), self._known(n, query)
        known |= {own: (list(found), pace * _size(own)) for own, found in zip(segments, lists, strict=True)}
        return lists

    def _known(self, n: int, query: Query) -> dict[Segment, tuple[list[Translation], float]]:
        return self.known.setdefault(fingerprint(_content(self.model[0]), n, query), {})


class _Shared(_Cached):
    """A part that searches only the lines that it has not yet had. A cascade marks some for another language."""

    def search(self, segments: Sequence[Segment], n: int, query: Query) -> list[list[Translation]]:
        known = self._known(n, query)
        self.seconds_saved.append(sum(known[own][1] for own in segments if own in known))
        if new := [own for own in segments if own not in known]:
            super().search(new, n, query)
        return [list(known[own][0]) for own in segments]


def _size(segment: Segment) -> int:
    return len(segment.text) + 1


def translate_test(
    model: Translator, lines: list[str], beam: Beam, cache: Cache, known: KnownLines
) -> Finished[list[Translation]]:
    """Each line's best translation, with its hops where the analysis or another system may want them."""
    detailed = not model.parts or model.kind in _SHARED_PARTS
    cached = _Cached([model], cache, known)
    found = cached.best(as_segments(lines), Query(beam, links=detailed, explain=detailed))
    done = cached.searches[-1]
    return Finished(
        found,
        fingerprint(done.key, lines, [each.text for each in found if each.memory]),
        round(done.seconds, 3),
        done.reused,
    )
