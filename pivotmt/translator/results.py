"""What a model gives for a segment."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from pivotmt.translator.links import composed
from pivotmt.translator.segments import Fixed, Link, Paired, Segment


class Phrase(NamedTuple):
    source: str  # tokens, joined by spaces
    target: str
    unknown: bool  # a word that passed through untranslated


@dataclass(frozen=True)
class Hop:
    """One leg's part in a translation."""

    source: str  # the languages
    target: str
    text: str  # its output
    score: float
    phrases: tuple[Phrase, ...]  # in the order of the output
    links: tuple[Link, ...] = ()  # to its input


@dataclass(frozen=True)
class Translation:
    """A segment in the target language."""

    text: str
    score: float  # the last decoder's model score
    unknown: tuple[str, ...]  # the words that some hop copied, in their new spelling if it gave them one
    path: tuple[str, ...]  # the languages from source to target
    pivot_texts: tuple[str, ...] = ()  # the text in each language between them
    calibrated_score: float | None = None  # what a rescorer ranked it by; unlike `score`, it compares across paths
    rerouted: bool = False  # whether a fallback model tried its other paths
    hops: tuple[Hop, ...] = ()  # filled by `Translator.explain`
    links: tuple[Link, ...] = ()  # to the source, through all hops, sorted
    fixed: tuple[Fixed, ...] = ()  # the segment's spans, in its order, with their places in `text`
    paired: tuple[Paired, ...] = ()
    features: Mapping[str, list[float]] = field(default_factory=dict, hash=False)  # if they were asked for
    total: float = 0.0  # of those features, weighted: what its list is sorted by

    @property
    def segment(self) -> Segment:
        """The input of a next hop."""
        return Segment(self.text, self.fixed, self.paired)

    def followed_by(self, second: "Translation") -> "Translation":
        """The translation of this one's source, given that of its `segment`."""
        return Translation(
            second.text,
            second.score,
            tuple(dict.fromkeys(self.unknown + second.unknown)),
            self.path + second.path[1:],
            (*self.pivot_texts, self.text, *second.pivot_texts),
            rerouted=self.rerouted or second.rerouted,
            hops=self.hops + second.hops,
            links=composed(self.links, second.links),
            fixed=second.fixed,
            paired=second.paired,
        )


@dataclass(frozen=True)
class Hypothesis:
    """An entry of an n-best list."""

    text: str
    score: float
    features: dict[str, list[float]]
