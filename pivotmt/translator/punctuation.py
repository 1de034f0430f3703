"""Mends the punctuation that a model picks up from its corpus, where the source shows it to be wrong.

A corpus of verses teaches a heading to end with a colon, and a quotation to open with a comma.
"""

import dataclasses
import functools
import itertools
import re
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, NamedTuple

from pivotmt.text.patterns import compiled
from pivotmt.translator.results import Translation
from pivotmt.translator.segments import Fixed, Paired, Segment, SpanKind, inner_places

if TYPE_CHECKING:
    from pivotmt.text.text_side import TextSide

_LAST_STOP = r"(?r)(?<=\S)\s*[\p{Term}--[?!؟？！]]+"  # a question may be one without its mark
_AFTER_MARK = r"\s*+(?P<pause>(?:\p{Term}\s++)*+)[¿¡]?(?P<word>\p{L}[\p{L}\p{M}]*+)"  # , and
_INTRODUCTION = r"(?r)(?:^|\p{Term})\s*"  # He said:
_THREE_WORDS = r"\s*+[\w'’\-]++(?:,? [\w'’\-]++){2}"
_CLAUSE_START = r"(?r)^|[.:;?!…]\S*\s"
_AFTER_PERCENT = r"(?<=\d\s?%)(?=[A-Za-z])"
_COPIED = (SpanKind.TEXT, SpanKind.ORDERED)
_INVERTED = {"?": "¿", "!": "¡"}
_QUESTION_OR_CRY = re.compile("[?¿!¡]")


class Edit(NamedTuple):
    start: int
    end: int
    text: str = ""


def mended(found: list[Translation], segment: Segment, reads: "TextSide", writes: "TextSide") -> list[Translation]:
    """A segment's translations, mended and still distinct."""
    is_fragment = segment.text.rstrip()[-1:].isalnum() and reads.ends_sentences
    if len(found) == 1 and not (is_fragment or segment.fixed or _QUESTION_OR_CRY.search(found[0].text)):
        return found
    distinct: dict[str, Translation] = {}
    for each in found:
        edits = [*_after_marks(segment, each, writes), *_inverted_marks(each, writes), *_lost_spaces(segment, each)]
        edits += _after_percentages(segment, each, writes)
        if is_fragment and (stop := compiled(_LAST_STOP).match(each.text)):
            edits.append(Edit(max([stop.start(), *(span.end for span in each.fixed)]), stop.end()))
        changed = functools.reduce(edited, sorted(edits, reverse=True), each)
        distinct.setdefault(changed.text, changed)
    return list(distinct.values())


def _after_marks(segment: Segment, translation: Translation, writes: "TextSide") -> Iterator[Edit]:
    """Edits that make what follows a quotation mark or a bracket start as it does in the source."""
    for given, span in zip(segment.fixed, translation.fixed, strict=False):  # a cascade adds its copies
        if not (given.kind.opens or given.kind.closes):
            continue
        source = compiled(_AFTER_MARK).match(segment.text, given.end)
        target = compiled(_AFTER_MARK).match(translation.text, span.end)
        if not (source and target) or source["pause"] or (target["pause"] and given.kind.closes):
            continue
        if any(target.start() <= other.start < target.end() for other in translation.fixed):
            continue
        if target["pause"]:
            yield Edit(*target.span("pause"))
        word = target["word"]
        if source["word"].islower() and any(map(str.isalnum, translation.text[: span.start])):
            word = writes.inside_sentence(word) if word not in segment.text else word
        elif source["word"].istitle() and given.kind.opens and _opens_sentence(segment.text, given):
            word = writes.starting_sentence(word)
        if word != target["word"]:
            yield Edit(*target.span("word"), word)


def _lost_spaces(segment: Segment, translation: Translation) -> Iterator[Edit]:
    """Two placeholders are joined by a bare colon or comma, as in %s:%d, only if the source joins them so."""
    text = translation.text
    for left, right in itertools.pairwise(sorted(span[:2] for span in translation.fixed if span.kind in _COPIED)):
        if text[left[1] : right[0]] in (":", ",", ";") and text[left[0] : right[1]] not in segment.text:
            yield Edit(right[0], right[0], " ")


def _after_percentages(segment: Segment, translation: Translation, writes: "TextSide") -> Iterator[Edit]:
    """A space after a percentage, as 99%da holds the placeholder %d. Only a model that would join any word needs it."""

    def places(own: Segment | Translation) -> set[int]:
        return {found.start() for found in compiled(_AFTER_PERCENT).finditer(own.text)} - inner_places(own.fixed)

    if "%" in translation.text and writes.joins_percent_to_any_word and not places(segment):
        yield from (Edit(place, place, " ") for place in places(translation))


def _opens_sentence(text: str, mark: Fixed) -> bool:
    """Whether a capital after a mark is that of a sentence or a title, and not only a noun's."""
    return bool(compiled(_INTRODUCTION).match(text, 0, mark.start) or compiled(_THREE_WORDS).match(text, mark.end))


def _inverted_marks(translation: Translation, writes: "TextSide") -> Iterator[Edit]:
    """Edits that leave no ¿ without its ?, and in a language that pairs them, no ? without its ¿."""
    text = translation.text
    for closing, opening in _INVERTED.items():
        if opening not in text and not (closing in text and writes.has_in_pairs(opening, closing)):
            continue
        taken = inner_places(translation.fixed) | {span.start for span in translation.fixed}
        unclosed = None
        for found in compiled(rf"\{opening}++|\{closing}++").finditer(text):
            if found.start() in taken:
                continue
            if found[0][0] == opening and unclosed:
                yield Edit(*found.span())
            elif found[0][0] == opening:
                unclosed = found
            elif unclosed:
                unclosed = None
            elif writes.has_in_pairs(opening, closing):
                start = _clause_start(translation, found.start())
                yield Edit(start, start, opening)
        if unclosed:
            yield Edit(*unclosed.span())


def _clause_start(translation: Translation, end: int) -> int:
    """Where the clause that ends here starts: after a stop, or within the marks around it."""
    start = compiled(_CLAUSE_START).search(translation.text, 0, end).end()  # type: ignore[union-attr]
    inside = [start]
    for span in sorted(span for span in translation.fixed if span.start < end):
        if span.kind.opens:
            inside.append(span.end)
        elif span.kind.closes and len(inside) > 1:
            inside.pop()
    start = max(inside)
    return next((span.start for span in translation.fixed if span.start < start < span.end), start)


def edited(translation: Translation, edit: Edit) -> Translation:
    """The translation after an edit, with its spans and links moved along."""
    start, end, text = edit

    def moved(spans: tuple[Any, ...]) -> tuple[Any, ...]:
        return tuple(type(span)(*_moved(span.start, span.end, edit), *span[2:]) for span in spans)

    return dataclasses.replace(
        translation,
        text=translation.text[:start] + text + translation.text[end:],
        links=tuple(link for link in moved(translation.links) if link.start < link.end),
        ratings=tuple(rating for rating in moved(translation.ratings) if rating.start < rating.end),
        fixed=moved(translation.fixed),
        paired=_nested(moved(translation.paired)),
    )


def _moved(first: int, stop: int, edit: Edit) -> tuple[int, int]:
    """A range's place after an edit. What is inserted at its edge stays outside it."""
    shift = len(edit.text) - (edit.end - edit.start)
    first = first + shift if first >= edit.end else min(first, edit.start)
    return first, max(first, stop if stop <= edit.start else max(stop, edit.end) + shift)


def _nested(spans: tuple[Paired, ...]) -> tuple[Paired, ...]:
    """The spans, each within its parent: an insertion can push an empty one past its parent's end."""
    nested: list[Paired] = []
    for start, end, parent in spans:
        limit = nested[parent].end if parent >= 0 else end
        nested.append(Paired(min(start, limit), min(end, limit), parent))
    return tuple(nested)
