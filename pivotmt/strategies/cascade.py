"""The cascade: each leg translates the output of the one before it."""

import dataclasses
import itertools
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

from torch import Tensor

from pivotmt.errors import InputError
from pivotmt.settings.tuning import TuningSettings
from pivotmt.storage import stored
from pivotmt.strategies.request import Request, check_path
from pivotmt.systems.candidates import Candidates, Lister, candidates_of
from pivotmt.tensors.segments import take
from pivotmt.translator.contract import Capability, Composite, Query, Translator
from pivotmt.translator.dev import DevSet
from pivotmt.translator.facts import with_words_fixed
from pivotmt.translator.memory import Pair
from pivotmt.translator.results import Translation
from pivotmt.translator.segments import Fixed, Segment

PIVOT_PHRASES_SHOWN = 5


@stored("cascade")
@dataclass(frozen=True, eq=False, repr=False)
class Cascade(Composite, Lister):
    legs: Sequence[Translator]

    kind, parts_field = "cascade", "legs"

    def __post_init__(self) -> None:
        check_path(list(self.legs))

    @property
    def languages(self) -> tuple[str, ...]:
        return self.source, *(leg.target for leg in self.legs)

    def can(self, capability: Capability) -> bool:
        return super().can(capability) and (capability is not Capability.TUNE or self.legs[-1].can(capability))

    def candidates(self, segments: Sequence[Segment], n: int, query: Query) -> Candidates:
        """The last leg's lists for the best pivot text."""
        if len(self.legs) == 1:
            return candidates_of(self.legs[0], segments, n, query)
        pivots = Cascade(self.legs[:-1]).candidates(segments, 1, dataclasses.replace(query, features=False, bare=False))
        return follow(segments, pivots, self.legs[-1], n, query)[0]

    def _trained_pairs(self, lines: Sequence[str], keys: Sequence[int]) -> list[list[Pair]]:
        """What every leg recalls in turn."""
        texts = dict(enumerate(lines))
        for leg in self.legs:
            texts = {row: pair.target for row, pair in zip(texts, leg.recall([*texts.values()]), strict=True) if pair}
        return [[Pair(line, texts[row])] if row in texts else [] for row, line in enumerate(lines)]

    def taught(self, sources: Sequence[str], targets: Sequence[str]) -> Self:
        """A copy whose last leg is taught what the others make of the sources, since only it has their targets."""
        *others, last = self.legs
        pivot = Cascade(others).translate(sources) if others else sources
        return self.with_parts([*others, last.taught(pivot, targets)])

    def tuned(self, dev: DevSet, settings: TuningSettings) -> Self:
        """A copy with its last leg tuned on what the others make of the source, since only it has references."""
        *others, last = self.legs
        pivot = Cascade(others).translate(dev.source_lines, settings.tuner.search) if others else dev.source_lines
        return self.with_parts([*others, last.tuned(DevSet(pivot, dev.references, dev.sets_style), settings)])

    def look_up(self, phrase: str) -> list[dict[str, Any]]:
        """The last leg's entries for the best few pivot phrases."""
        entries = self.legs[0].look_up(phrase)
        for leg in self.legs[1:]:
            entries = [
                {"via": [*entry.get("via", []), entry["target"]]} | following
                for entry in entries[:PIVOT_PHRASES_SHOWN]
                for following in leg.look_up(entry["target"])[:PIVOT_PHRASES_SHOWN]
            ]
        return entries


def _handed_on(pivot: Translation, leg: Translator) -> Segment:
    """A leg's input. What one hop copies, the next must not take for a word of its own language."""
    if not pivot.copied:
        return pivot.segment
    reads, own = leg.reads, len(pivot.fixed)
    is_safe = reads.leaves_alone or (lambda word: False)
    segment = with_words_fixed(pivot.segment, itertools.filterfalse(is_safe, pivot.copied))
    copies = (
        Fixed(start, end, new, leg.target) if (new := reads.corrected(pivot.text[start:end])) else Fixed(start, end)
        for start, end, *_ in segment.fixed[own:]
    )
    return segment._replace(fixed=(*pivot.fixed, *copies))


def follow(
    segments: Sequence[Segment], pivots: Candidates, leg: Translator, n: int, query: Query
) -> tuple[Candidates, Tensor]:
    """The leg's lists for each pivot text, as candidates for the first segments; and [H] that text's row."""
    before, sources = pivots.translations(), [segments[line].text for line in pivots.sentence.tolist()]
    found = candidates_of(leg, [_handed_on(each, leg) for each in before], n, query)
    parent, finish_last = found.sentence, found.finish

    def finish(rows: Tensor) -> list[Translation]:
        pairs = zip(take(parent, rows).tolist(), finish_last(rows), strict=True)
        return [before[row].followed_by(last, sources[row]) for row, last in pairs]

    # A user's leg is on the CPU, wherever the others are.
    sentence, failed = (take(own.to(parent.device), parent) for own in (pivots.sentence, pivots.is_failed))
    return dataclasses.replace(found, sentence=sentence, finish=finish, failed=found.is_failed | failed), parent


def build(request: Request) -> Cascade:
    if len(request.routes) > 1:
        raise InputError("a cascade follows one path; give only that path, or choose another strategy")
    return Cascade(request.paths[0])
