"""A leg that only turns strings into strings, such as another program's model."""

import dataclasses
import itertools
import re
from abc import abstractmethod
from collections.abc import Sequence

import torch

from pivotmt.text.text_side import TextSide
from pivotmt.translator.contract import Query, Translator
from pivotmt.translator.facts import final_text
from pivotmt.translator.links import placed
from pivotmt.translator.quote_styles import with_quotes_of
from pivotmt.translator.results import Doubt, Hop, Phrase, Translation
from pivotmt.translator.segments import Fixed, Link, Segment, SpanKind, between, inner_places


class TextOnly(Translator):
    """A model that only turns strings into strings. A subclass has a `source`, a `target` and `translate_texts`.

    A numbered marker stands for each fixed span, and at each end of a paired one: "{0}red{1} {2}". If a marker does not
    come back exactly once, the stretches between the markers are translated apart.
    """

    kind = "text-only"

    @abstractmethod
    def translate_texts(self, texts: list[str]) -> list[str]:
        """One translation for each text, none of which is blank."""

    @property
    def reads(self) -> TextSide:
        return TextSide.unknown()

    writes = reads

    @property
    def device(self) -> torch.device:
        return torch.device("cpu")

    def search(self, segments: Sequence[Segment], n: int, query: Query) -> list[list[Translation]]:
        marked = list(map(_Marked, segments))
        texts = self._translated([each.joined(each.stretches) for each in marked])
        broken = [number for number, each in enumerate(marked) if not each.is_whole(texts[number])]
        apart = iter(self._translated([stretch for number in broken for stretch in marked[number].stretches]))
        for number in broken:
            old = marked[number].stretches
            texts[number] = marked[number].joined([each.replace(each.strip(), next(apart).strip(), 1) for each in old])
        return [[self._finished(each, text, query)] for each, text in zip(marked, texts, strict=True)]

    def _translated(self, texts: list[str]) -> list[str]:
        wanted = [text for text in texts if text.strip()]
        found = dict(zip(wanted, self.translate_texts(wanted) if wanted else (), strict=True))
        return [found.get(text, "") for text in texts]

    def _finished(self, marked: "_Marked", output: str, query: Query) -> Translation:
        text, links, fixed = marked.unmarked(output, self.target, self.writes)
        given, made = (set(re.findall(r"\d+", each)) for each in (marked.joined(marked.stretches), output))
        doubts = tuple(Doubt(digits, self.target, False) for digits in sorted(made - given))
        found = Translation(text, 0.0, (), (self.source, self.target), links=links, fixed=fixed, doubts=doubts)
        found = found if query.tokenized else with_quotes_of(self.target, found)
        phrases = (Phrase(marked.segment.text, found.text, False),) * bool(text)
        hops = (Hop(self.source, self.target, found.text, 0.0, phrases, found.links),) * query.explain
        return dataclasses.replace(
            found, hops=hops, paired=placed(marked.segment, found.text, found.links, found.fixed)
        )


class _Marked:
    """A segment as stretches of text, with a marker between each two."""

    def __init__(self, segment: Segment) -> None:
        self.segment = segment
        within = inner_places(segment.fixed)
        edges = {(place, place, -1) for span in segment.paired for place in span[:2] if place not in within}
        self.cuts = sorted([*edges, *((*span[:2], number) for number, span in enumerate(segment.fixed))])
        self.places = between(self.cuts, segment.text)
        self.stretches = [segment.text[start:end] for start, end in self.places]
        unused = (marker for marker in map("{{{}}}".format, itertools.count()) if marker not in segment.text)
        self.markers = dict(zip(unused, range(len(self.cuts)), strict=False))

    def joined(self, stretches: list[str]) -> str:
        return "".join(map(str.__add__, stretches, [*self.markers, ""]))

    def is_whole(self, output: str) -> bool:
        """Whether each marker came back once, with unnamed placeholders in order, and brackets and quotes too."""
        if any(output.count(marker) != 1 for marker in self.markers):
            return False
        kinds = [self.segment.fixed[number].kind if number >= 0 else SpanKind.TEXT for *_, number in self.cuts]
        groups = [kind == SpanKind.ORDERED for kind in kinds], [kind.opens or kind.closes for kind in kinds]
        places = (list(map(output.index, itertools.compress(self.markers, group))) for group in groups)
        return all(own == sorted(own) for own in places)

    def unmarked(self, output: str, language: str, writes: TextSide) -> tuple[str, tuple[Link, ...], tuple[Fixed, ...]]:
        """The text, its links and its fixed spans. What follows a marker translates what followed it in the source."""
        text, links, fixed, source = "", [], {}, self.places[0]
        for part in re.split(r"(\{\d+\})", output):
            if part not in self.markers:
                if part.strip() and source[0] < source[1]:
                    links.append(Link(len(text + part) - len(part.lstrip()), len(text + part.rstrip()), *source))
                text += part
                continue
            (start, end, number), source = self.cuts[self.markers[part]], self.places[self.markers[part] + 1]
            if number >= 0:
                span, first = self.segment.fixed[number], len(text)
                text += final_text(span, own := self.segment.text[start:end], language, writes) or own
                fixed[number] = span._replace(start=first, end=len(text))
                links.append(Link(first, len(text), start, end))
        return text, tuple(links), tuple(fixed[number] for number in sorted(fixed))
