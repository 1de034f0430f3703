"""A text to translate, with the spans that its translation must honour. Places count characters."""

import enum
from collections.abc import Iterable
from typing import NamedTuple

from pivotmt.errors import InputError


class SpanKind(enum.IntEnum):
    """What a fixed span holds."""

    TEXT = 0
    ORDERED = 1  # a placeholder without a name or a number; these keep their order
    NUMBER = 2
    QUANTITY = 3  # a number whose `translation` is its neutral form, from which each language takes its own
    OPENING = 4  # a bracket. It and the next closing mark stay around their words
    CLOSING = 5
    OPENING_QUOTE = 6  # the same, written as the target writes it
    CLOSING_QUOTE = 7

    @property
    def is_number(self) -> bool:
        return self in (SpanKind.NUMBER, SpanKind.QUANTITY)

    @property
    def opens(self) -> bool:
        return self in (SpanKind.OPENING, SpanKind.OPENING_QUOTE)

    @property
    def closes(self) -> bool:
        return self in (SpanKind.CLOSING, SpanKind.CLOSING_QUOTE)


class Fixed(NamedTuple):
    """A span that comes out exactly once: unchanged, or as `translation`. It holds more than white space."""

    start: int
    end: int
    translation: str | None = None
    language: str = ""  # the translation's; a hop into another language translates the span itself, and passes it on
    kind: SpanKind = SpanKind.TEXT


class Paired(NamedTuple):
    """A span, such as an element's, that goes around the translation of what it holds. An empty one marks a place."""

    start: int
    end: int
    parent: int = -1  # the number of the paired span that holds this one, which comes before it


class Segment(NamedTuple):
    """One line of text, of one sentence or more. Fixed spans do not overlap."""

    text: str
    fixed: tuple[Fixed, ...] = ()
    paired: tuple[Paired, ...] = ()


def check_segment(segment: Segment, number: int) -> None:
    """Refuse a segment whose spans cannot be honoured."""
    if not isinstance(segment, Segment):
        raise InputError(f"segment {number} is a {type(segment).__name__}, not a Segment; `translate` takes strings")
    if not (segment.fixed or segment.paired):
        return
    done, whole = 0, Paired(0, len(segment.text))
    for span in sorted(segment.fixed, key=lambda span: span.start):
        is_written = span.translation is None or (span.translation.strip() and (span.language or span.kind))
        if not (
            done <= span.start and span.end <= whole.end and segment.text[span.start : span.end].strip() and is_written
        ):
            raise InputError(
                f"segment {number}: {span} is blank, overlaps another, or has a translation in no language"
            )
        done = span.end
    for place, (start, end, parent) in enumerate(segment.paired):
        around = segment.paired[parent] if 0 <= parent < place else whole
        if not (parent < place and around.start <= start <= end <= around.end):
            raise InputError(
                f"segment {number}: {segment.paired[place]} must lie within the text and an earlier parent"
            )


def inner_places(spans: Iterable[Fixed]) -> set[int]:
    """The places between two characters of one span."""
    return {place for span in spans for place in range(span.start + 1, span.end)}


def between(spans: Iterable[Fixed | tuple[int, int, int]], text: str) -> list[tuple[int, int]]:
    """The stretches of a text around some spans that do not overlap."""
    bounds = [0, *sorted(place for span in spans for place in span[:2]), len(text)]
    return list(zip(bounds[::2], bounds[1::2], strict=True))


class Link(NamedTuple):
    """Some characters of a translation, and those of its source that they translate."""

    start: int
    end: int
    source_start: int
    source_end: int
