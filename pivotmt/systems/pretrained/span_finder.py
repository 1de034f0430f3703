"""Finds where a network has written each fixed span, and gives each its final text there."""

import dataclasses
import re
from collections import Counter
from typing import NamedTuple

from pivotmt.systems.pretrained.showing import Held, Shown
from pivotmt.text.numbers import with_digits
from pivotmt.text.patterns import SPACED_CHARACTER, compiled
from pivotmt.translator.facts import DIGITS, PLACEHOLDERS
from pivotmt.translator.links import Range, pinned
from pivotmt.translator.marks import MARK, mark_spans
from pivotmt.translator.punctuation import Edit, edited
from pivotmt.translator.results import Translation
from pivotmt.translator.segments import SpanKind

_TAG_OF_SPEAKER = r"\(\p{Lu}{2}\)"  # Europarl teaches networks to start with (FR)


class _Change(NamedTuple):
    """Some characters of an output, which give way to a fixed span or to nothing."""

    start: int
    end: int
    source_start: int = 0  # it orders the spans that go to one place
    number: int = -1
    before: str = ""  # the spaces around it
    after: str = ""


class SpanFinder:
    """An output's `places` for the fixed spans, and its `strays`: numbers, codes and marks that the source lacks."""

    def __init__(self, shown: Shown, text: str) -> None:
        self.shown, self.rest = shown, text  # what is found is blanked in `rest`
        self.places: dict[int, Range] = {}
        self.strays: list[Range] = []
        self.invents = self.lacks_digits = self.is_reordered = False
        # The longest first, since 15 is in 15.5 too.
        held = sorted(enumerate(shown.held), key=lambda each: (-len(each[1].shown), each[1].span.start))
        for patterns in (_exactly, _loosely):
            for number, own in held:
                if number not in self.places and not own.is_mark:
                    self._take(number, patterns(own))
        if (tag := compiled(_TAG_OF_SPEAKER).match(self.rest)) and tag[0] not in shown.sentence.text:
            self.strays.append(self._blanked(tag.span()))
        self._find_marks()
        self._find_strays()
        self._keep_order()
        self.lost = [number for number, own in held if number not in self.places and not own.is_mark]

    def _take(self, number: int, pattern: str) -> None:
        if found := re.search(pattern, self.rest):
            self.places[number] = self._blanked(found.span())

    def _blanked(self, place: Range) -> Range:
        self.rest = self.rest[: place[0]] + "\n" * (place[1] - place[0]) + self.rest[place[1] :]
        return place

    def _find_marks(self) -> None:
        """Quotation marks and brackets are matched in their order, and those left over are the network's own."""
        places = [found.start() for found in compiled(MARK).finditer(self.rest)]
        made = sorted(span for span in mark_spans(self.rest, places, False) if span.kind != SpanKind.TEXT)
        marks = sorted((own.span, number) for number, own in enumerate(self.shown.held) if own.is_mark)
        done = 0
        for span, number in marks:
            if match := next((own for own in made if own.start >= done and own.kind == span.kind), None):
                self.places[number], done = match[:2], match.end
                made.remove(match)
        given = self.shown.free_text
        self.strays += [span[:2] for span in made if self.rest[span.start] not in given]

    def _find_strays(self) -> None:
        given = self.shown.free_text
        for own in self.shown.held:
            while own.is_hidden and (again := re.search(_exactly(own), self.rest)):
                self.strays.append(self._blanked(again.span()))
                self.invents = True
        own_digits = Counter(re.findall(r"\d+", with_digits(given)))  # in words, such as 1st
        for found in compiled(rf"{PLACEHOLDERS}|\bX\d++\b|{DIGITS}").finditer(self.rest):
            digits = Counter(re.findall(r"\d+", with_digits(found[0])))
            if digits <= own_digits if found[0][0].isdecimal() else found[0] in given:
                own_digits -= digits
            else:
                self.strays.append(self._blanked(found.span()))
                self.invents = True
        alone = with_digits(given).split()  # 2nd may become a word, but not the 7 of 7 12h30
        self.lacks_digits = any(len(digits) > 1 or digits in alone for digits in own_digits)

    def _keep_order(self) -> None:
        """Placeholders without a name take the places of their kind in the source's order."""
        ordered = sorted(
            (own.span.start, number) for number, own in enumerate(self.shown.held) if own.span.kind == SpanKind.ORDERED
        )
        numbers = [number for _, number in ordered]
        places = [self.places.pop(number) for number in numbers if number in self.places]
        self.is_reordered = places != sorted(places)
        self.places.update(zip(numbers, sorted(places), strict=False))

    def restored(self, draft: Translation) -> Translation:
        """The draft with each fixed span's final text in its place, and without the strays."""
        held, text, strays = self.shown.held, draft.text, sorted(self.strays)
        changes = [_Change(*place, held[number].span.start, number) for number, place in self.places.items()]
        for number in sorted(set(range(len(held))) - set(self.places), key=lambda number: held[number].span.start):
            changes.append(self._put_back(number, draft, strays))
        changes += (_Change(*_with_space(text, *place)) for place in strays)
        fixed, shift, done = {}, 0, 0
        for change in sorted(changes):
            start, end, own = max(change.start, done), max(change.end, done), None
            if change.number >= 0:
                own = held[change.number]
                start -= own.joins_last and start > done and text[start - 1] == " "
                end += own.is_hidden and self._has_idle_space(own, text, end)
                if own.is_hidden and not own.joins_last and draft.text[: start + shift][-1:].isdigit():
                    change = change._replace(before=" ")  # or 58 X1 could become 5812h30
                first = start + shift + len(change.before)
                fixed[change.number] = own.span._replace(start=first, end=first + len(own.written))
            written = change.before + own.written + change.after if own else " " * _parts_words(text, start, end)
            if written != text[start:end]:
                draft = edited(draft, Edit(start + shift, end + shift, written))
            shift, done = shift + len(written) - (end - start), end
        spans = tuple(fixed[number] for number in range(len(held)))
        return dataclasses.replace(draft, fixed=spans, links=pinned(draft.links, spans, self.shown.sentence.fixed))

    def _has_idle_space(self, own: Held, text: str, end: int) -> bool:
        """Whether a code has gained a space before a stop, or before the word that touched it, as in %sMB."""
        after, source = compiled(r" (\p{L}++|[.,](?!\S))").match(text, end), self.shown.sentence.text
        if not after or after[1] != self.rest[slice(*after.span(1))]:
            return False
        return source.startswith(after[1], own.span.end) or (after[1] in ".," and after[0] not in source)

    def _put_back(self, number: int, draft: Translation, strays: list[Range]) -> _Change:
        """The change that writes a span which the network lost. It may take the place of a stray."""
        own, text = self.shown.held[number], draft.text
        is_free = not own.is_mark and own.span.kind != SpanKind.ORDERED
        if instead := next((place for place in strays if is_free and text[place[0]].isalnum()), None):  # it was garbled
            strays.remove(instead)
            self.places[number] = instead
            return _Change(*instead, own.span.start, number)
        place = self._place_for(number, draft)
        self.places[number] = (place, place)
        if own.span.kind.closes:
            return _Change(place, place, own.span.start, number)
        before = " " * (bool(text[:place][-1:].strip()) or [*self.places.values()].count((place, place)) > 1)
        after = " " * (not own.span.kind.opens and text[place : place + 1].isalnum())
        return _Change(place, place, own.span.start, number, before, after)

    def _place_for(self, number: int, draft: Translation) -> int:
        """After the translation of the word before it, but in order with the spans whose order is promised."""
        own, source = self.shown.held[number], self.shown.sentence.text
        before = [link for link in draft.links if link.source_start < own.span.start]
        if (edge := self._edge_of_content(own)) is not None:
            place = edge
        elif not source[own.span.end :].strip(".!?"):
            place = len(draft.text.rstrip(".!?") if source[own.span.end :] else draft.text)
        else:
            place = max(before, key=lambda link: (link.source_start, link.end)).end if before else 0
        place += own.span.kind.opens and draft.text[place : place + 1] == " "
        for other, (start, end) in sorted(self.places.items(), key=lambda each: each[1]):
            theirs = self.shown.held[other]
            keeps_order = theirs.is_mark if own.is_mark else theirs.span.kind == own.span.kind == SpanKind.ORDERED
            if start < place < end or (keeps_order and theirs.span.start < own.span.start):
                place = max(place, end)
            elif keeps_order:
                place = min(place, start)
        return place

    def _edge_of_content(self, mark: Held) -> int | None:
        """Where a mark stands if the span just inside it has been placed, as in (2)."""
        for number, (start, end) in self.places.items():
            span = self.shown.held[number].span
            if mark.span.kind.opens and span.start == mark.span.end:
                return start
            if mark.span.kind.closes and span.end == mark.span.start:
                return end
        return None


def _exactly(held: Held) -> str:
    """The pattern of a span's code, or of its final text. A word may take an ending, but a number no further digit."""
    text = held.shown if held.is_hidden else held.written
    if held.is_hidden or held.span.kind.is_number:
        return rf"(?<![\dX])(?<!\d[.,]){re.escape(text)}(?![.,]\d|\d)" if text[0] != "X" else rf"{text}(?!\d)"
    edges = ("(?<!\\w)", "(?!\\w)") if compiled(SPACED_CHARACTER).match(text) else ("", "")
    return re.escape(text).join(edges)


def _loosely(held: Held) -> str:
    """The pattern of a number with any separators, or of a word or a code in any case."""
    if held.is_hidden or not held.span.kind.is_number:
        return f"(?i){_exactly(held)}"
    digits = r"(?:[^\w\n]| \W |[.,] )?".join(re.findall(r"\d", with_digits(held.shown)))
    return rf"(?<![\dX])(?<!\d[.,]){digits}(?![.,]\d|\d)"


def _parts_words(text: str, start: int, end: int) -> bool:
    """Whether two words or numbers would join without these characters."""
    return start < end and text[start - 1 : start].isalnum() and text[end : end + 1].isalnum()


def _with_space(text: str, start: int, end: int) -> Range:
    """A stray's place, with a space that would be left over."""
    if text[start - 1 : start] == " " and not text[end : end + 1].isalnum():
        return start - 1, end
    return start, end + (not start and text[end : end + 1] == " ")
