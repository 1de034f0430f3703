"""What a model gives for a segment."""

import logging
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from pivotmt.translator.links import composed
from pivotmt.translator.ratings import NO_EVIDENCE, Rating, chained, through_hop
from pivotmt.translator.segments import Fixed, Link, Paired, Segment

logger = logging.getLogger(__name__)


class Phrase(NamedTuple):
    source: str  # tokens, joined by spaces
    target: str
    unknown: bool  # a word that passed through untranslated


class Doubt(NamedTuple):
    """A word that some hop may have dropped from its input, or invented."""

    word: str
    language: str
    is_dropped: bool
    origin: str = ""  # the source's words for a pivot's dropped one, where the links show them

    def __str__(self) -> str:
        word = (
            f"'{self.origin}' ({self.language}: '{self.word}')" if self.origin else f"'{self.word}' ({self.language})"
        )
        return f"{word} may have been left out" if self.is_dropped else f"{word} may translate nothing in the source"


@dataclass(frozen=True)
class Hop:
    """One leg's part in a translation."""

    source: str  # the language that it read
    target: str  # the language that it wrote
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
    paired: tuple[Paired, ...] = ()  # likewise
    features: Mapping[str, list[float]] = field(default_factory=dict, hash=False)  # if they were asked for
    total: float = 0.0  # the weighted sum of the features: what its list is sorted by
    doubts: tuple[Doubt, ...] = ()  # words that may have been dropped or invented; `warnings` has them as sentences
    failed: str = ""  # which of a neural leg's checks it did not pass, if any
    copied: tuple[str, ...] = ()  # the source's words that stand in `text` untranslated, names included
    memory: bool = False  # a person translated this very line, or one with other numbers and placeholders
    confidence: float = field(default=NO_EVIDENCE, compare=False)  # only if it was asked for; use `assess`
    ratings: tuple[Rating, ...] = ()  # the same for its tokens, sorted

    @property
    def warnings(self) -> list[str]:
        return [*map(str, self.doubts), *filter(None, [self.failed])]

    def warn(self, place: object) -> None:
        """Log its warnings, for a user who sees only its text."""
        for warning in self.warnings:
            logger.warning("%s: %s, in: %.60s", place, warning, self.text)

    @property
    def segment(self) -> Segment:
        """The input of a next hop."""
        return Segment(self.text, self.fixed, self.paired)

    def followed_by(self, second: "Translation", source: str) -> "Translation":
        """The translation of this one's `source`, given that of its `segment`."""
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
            doubts=self.doubts + tuple(doubt._replace(origin=self._origin(doubt, source)) for doubt in second.doubts),
            failed=self.failed or second.failed,
            copied=tuple(dict.fromkeys(self.copied + second.copied)),
            memory=self.memory and second.memory,
            confidence=chained(self.confidence, second.confidence),
            ratings=through_hop(self.ratings, self.confidence, second.ratings, second.links),
        )

    def _origin(self, doubt: Doubt, source: str) -> str:
        word = (doubt.origin or doubt.word).lower()
        own = {link[2:] for link in self.links if doubt.is_dropped and self.text[link.start : link.end].lower() == word}
        return " ".join(dict.fromkeys(source[start:end] for start, end in sorted(own)))


@dataclass(frozen=True)
class Hypothesis:
    """An entry of an n-best list."""

    text: str
    score: float
    features: dict[str, list[float]]


def laid_out(translation: Translation) -> list[str | int]:
    """A translation's stretches of text, and between them its markup, by number.

    Each paired span has two numbers, for its opening and its closing; those of the fixed spans follow.
    """
    paired = translation.paired
    children: dict[int, list[int]] = {}
    for number in sorted(range(len(paired)), key=lambda number: paired[number][:2]):
        children.setdefault(paired[number].parent, []).append(number)

    def tags(parent: int) -> Iterator[tuple[int, int, int]]:
        for number in children.get(parent, ()):
            start, end, _ = paired[number]
            yield start, start, 2 * number
            yield from tags(number)
            yield end, end, 2 * number + 1

    fixed = [(span.start, span.end, number) for number, span in enumerate(translation.fixed, 2 * len(paired))]
    items: list[str | int] = []
    done = 0
    for start, end, number in sorted([*tags(-1), *fixed], key=lambda mark: mark[:2]):
        items += translation.text[done:start], number
        done = max(done, end)
    return [*items, translation.text[done:]]
