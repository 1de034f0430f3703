"""A pretrained sequence-to-sequence network as a leg, with the promises of every other model."""

import dataclasses
import functools
import itertools
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Self

import torch

from pivotmt.settings.beam import Beam
from pivotmt.storage import stored
from pivotmt.systems.pretrained.drafting import Drafter
from pivotmt.systems.pretrained.network import Network
from pivotmt.systems.pretrained.rewordings import MOST_LINES, Rewordings
from pivotmt.text.text_side import TextSide
from pivotmt.translator.contract import Capability, Query, Storable, as_segments
from pivotmt.translator.dev import DevSet
from pivotmt.translator.links import placed
from pivotmt.translator.results import Hop, Phrase, Translation
from pivotmt.translator.segments import Segment

NEURAL, WORDS, FAILED = "Neural", "Words", "Failed"
_OPTIONS_SHOWN = 5


@stored("pretrained")
@dataclass(frozen=True, eq=False, repr=False)
class Pretrained(Storable):
    source: str
    target: str
    network: Network
    rewordings: Rewordings | None = None
    sure_words: dict[str, dict[str, str]] = field(default_factory=dict)  # by source language, for `reversed`

    kind = "neural"
    capabilities = frozenset({Capability.SCORE})

    @property
    def reads(self) -> TextSide:
        side = TextSide.unknown()
        return dataclasses.replace(side, corrected=self.rewordings.for_copy) if self.rewordings else side

    @property
    def writes(self) -> TextSide:
        return TextSide.unknown()

    @property
    def device(self) -> torch.device:
        return self.network.device

    @functools.cached_property
    def _drafter(self) -> Drafter:
        return Drafter(self.network, (self.source, self.target), self.sure_words.get(self.source, {}))

    def search(self, segments: Sequence[Segment], n: int, query: Query) -> list[list[Translation]]:
        lists = self._drafter.lists(segments, n, dataclasses.replace(query, links=True) if self.rewordings else query)
        return [self._list(segment, found, query) for segment, found in zip(segments, lists, strict=True)]

    def _list(self, segment: Segment, found: list[Translation], query: Query) -> list[Translation]:
        distinct: dict[str, Translation] = {}
        for each in found:
            reworded = self.rewordings.applied(segment.text, each) if self.rewordings else each
            distinct.setdefault(reworded.text, reworded)
        ranked = sorted(distinct.values(), key=lambda each: -each.score)
        return [self._finished(segment, each, query) for each in ranked]

    def _finished(self, segment: Segment, found: Translation, query: Query) -> Translation:
        changes: dict[str, Any] = {"total": found.score}
        if segment.paired:
            changes["paired"] = placed(segment, found.text, found.links, found.fixed)
        if query.features:
            changes["features"] = {
                NEURAL: [found.score],
                WORDS: [float(len(found.text.split()))],
                FAILED: [float(bool(found.failed))],
            }
        if query.explain:
            changes["hops"] = (
                Hop(self.source, self.target, found.text, found.score, _phrases(segment, found), found.links),
            )
        return dataclasses.replace(found, **changes)

    def taught(self, sources: Sequence[str], targets: Sequence[str]) -> Self:
        if len(sources) > MOST_LINES:
            return self
        query = Query(Beam.of("default"), links=True)
        drafts = [own[0] for own in self._drafter.lists(self.marked(as_segments(sources), query), 1, query)]
        return self.but(rewordings=(self.rewordings or Rewordings([])).taught(sources, drafts, targets))

    def untaught(self) -> Self:
        return self.but(rewordings=None)

    def blind_to(self, dev: DevSet) -> Self:
        return self.untaught()

    def _lean(self) -> Self:
        return self.untaught()

    def scores(self, sources: Sequence[str], targets: Sequence[str]) -> list[float]:
        return self._drafter.scores(sources, targets)

    def reversed(self) -> "Pretrained | None":
        """The same network the other way, if it has that direction."""
        has_it = self.network.translates(self.target, self.source)
        return Pretrained(self.target, self.source, self.network, None, self.sure_words) if has_it else None

    def look_up(self, phrase: str) -> list[dict[str, Any]]:
        found = self.nbest([phrase], _OPTIONS_SHOWN)[0]
        return [{"target": each.text, "score": each.score, "scores": {}} for each in found]

    def describe(self) -> dict[str, Any]:
        return super().describe() | self.network.describe()


def _phrases(segment: Segment, found: Translation) -> tuple[Phrase, ...]:
    """The runs of words that translate one word of the source."""
    runs = (list(run) for _, run in itertools.groupby(found.links, lambda link: link[2:]))
    pairs = ((segment.text[slice(*run[0][2:])], found.text[run[0].start : run[-1].end]) for run in runs)
    return tuple(Phrase(source, target, source in found.unknown) for source, target in pairs)
