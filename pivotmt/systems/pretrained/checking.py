"""A network's output as a translation: its fixed spans are found or put back, and its faults are named."""

import dataclasses
import enum
import re
from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from pivotmt.systems.pretrained.attention import has_gap, word_links
from pivotmt.systems.pretrained.network import Output
from pivotmt.systems.pretrained.showing import Held, Shown
from pivotmt.text.numbers import with_digits
from pivotmt.text.patterns import SPACED_CHARACTER, compiled
from pivotmt.translator.facts import DIGITS, PLACEHOLDERS
from pivotmt.translator.links import Range
from pivotmt.translator.marks import MARK, mark_spans
from pivotmt.translator.punctuation import Edit, edited
from pivotmt.translator.results import Translation
from pivotmt.translator.segments import Link, SpanKind

_WORD = rf"{SPACED_CHARACTER}++|\w"
_SHORTEST_JUDGED = 8  # subwords; a shorter text may well be half as long in another language
_SHORTEST_SHARE, _LONGEST_SHARE = 0.5, 3.0  # of the source's subwords


class Fault(enum.StrEnum):
    """What can be wrong with a draft, from the worst to the mildest."""

    LOOP = "the neural model repeated itself"
    DROPPED = "the neural model may have left out a part"
    COPIED = "the neural model left this untranslated"
    LOST = "the neural model lost a number, name or placeholder, which was put back by a guess at its place"
    INVENTED = "the neural model wrote a number or placeholder that the source lacks, which was taken out"
    CHANGED = "the neural model may have changed a number"


class Draft(NamedTuple):
    translation: Translation  # it has every fixed span, whatever its faults
    faults: list[Fault]
    lost: list[int]  # the fixed spans that the network did not write once

    @property
    def badness(self) -> list[bool]:
        return [fault in self.faults for fault in Fault]


def checked(shown: Shown, output: Output, draft: Translation) -> Draft:
    """`draft` has the output's text, and any links and ratings."""
    text, faults = output.text, set(_faults_of_form(shown, output))
    lost: list[int] = []
    if shown.held or not compiled(r"[\p{L}\p{M}\s,.;:!?\-]*+").fullmatch(text + shown.text):
        finder = _Finder(shown, text)
        if len(finder.places) < len(shown.held) and not draft.links:  # they show where to put a span back
            draft = dataclasses.replace(draft, links=word_links(shown, output))
        draft, lost = finder.restored(draft), finder.lost
        faults |= finder.faults
    found = [fault for fault in Fault if fault in faults]
    return Draft(dataclasses.replace(draft, failed=str(found[0])) if found else draft, found, lost)


def _faults_of_form(shown: Shown, output: Output) -> Iterator[Fault]:
    given, made = (compiled(_WORD).findall(text.lower()) for text in (shown.text, output.text))
    read, written = len(shown.pieces.tokens), len(output.places)
    is_long = written > _LONGEST_SHARE * read + _SHORTEST_JUDGED
    if not output.ended or is_long or _repeats(made) > _repeats(given) + 1:
        yield Fault.LOOP
    is_short = read >= _SHORTEST_JUDGED and written < _SHORTEST_SHARE * read
    if is_short or (given and not made) or has_gap(output):
        yield Fault.DROPPED
    if given == made and sum(word.islower() and len(word) > 2 for word in shown.free_text.split()) >= 4:
        yield Fault.COPIED


def _repeats(words: list[str]) -> int:
    """How often the commonest run of three words comes, or a word in a row."""
    runs = Counter(zip(words, words[1:], words[2:], strict=False))
    return max((count + 2 * (len(set(run)) == 1) for run, count in runs.items()), default=1)


class _Finder:
    """Finds where an output has each fixed span, and what it has that the source lacks."""

    def __init__(self, shown: Shown, text: str) -> None:
        self.shown, self.rest = shown, text  # what is found is blanked in `rest`
        self.places: dict[int, Range] = {}
        self.strays: list[Range] = []
        self.faults: set[Fault] = set()
        # The longest first, since 15 is in 15.5 too.
        held = sorted(enumerate(shown.held), key=lambda each: (-len(each[1].shown), each[1].span.start))
        for patterns in (_exactly, _loosely):
            for number, own in held:
                if number not in self.places and not own.is_mark:
                    self._take(number, patterns(own))
        self._find_marks()
        self._find_strays()
        self._keep_order()
        self.lost = [number for number, own in held if number not in self.places and not own.is_mark]
        self.faults |= {Fault.LOST} if self.lost else set()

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
                self.faults.add(Fault.INVENTED)
        own_digits = Counter(re.findall(r"\d+", with_digits(given)))  # in words, such as 1st
        for found in compiled(rf"{PLACEHOLDERS}|\bX\d++\b|{DIGITS}").finditer(self.rest):
            digits = Counter(re.findall(r"\d+", with_digits(found[0])))
            if digits <= own_digits if found[0][0].isdecimal() else found[0] in given:
                own_digits -= digits
            else:
                self.strays.append(self._blanked(found.span()))
                self.faults.add(Fault.INVENTED)
        if any(len(digits) > 1 for digits in own_digits):  # 2nd may become a word
            self.faults.add(Fault.CHANGED)

    def _keep_order(self) -> None:
        """Placeholders without a name take the places of their kind in the source's order."""
        ordered = sorted(
            (own.span.start, number) for number, own in enumerate(self.shown.held) if own.span.kind == SpanKind.ORDERED
        )
        numbers = [number for _, number in ordered]
        places = [self.places.pop(number) for number in numbers if number in self.places]
        if places != sorted(places) or len(places) < len(numbers):
            self.faults.add(Fault.LOST)
        self.places.update(zip(numbers, sorted(places), strict=False))

    def restored(self, draft: Translation) -> Translation:
        """The draft with each fixed span's final text in its place, and without the strays."""
        held, text = self.shown.held, draft.text
        changes = [(Edit(*self.places[number], held[number].written), number, 0) for number in self.places]
        strays = sorted(self.strays)
        for number in sorted(set(range(len(held))) - set(self.places), key=lambda number: held[number].span.start):
            changes.append(self._put_back(number, draft, strays))
        changes += [
            (Edit(start - (text[start - 1 : start] == " " and not text[end : end + 1].isalnum()), end), -1, 0)
            for start, end in strays
        ]
        fixed, shift, done = {}, 0, 0
        for edit, number, offset in sorted(
            changes, key=lambda each: (each[0][:2], held[each[1]].span.start if each[1] >= 0 else 0)
        ):
            start, end = max(edit.start, done), max(edit.end, done)
            if number >= 0 and held[number].joins_last and start > done and text[start - 1] == " ":
                start -= 1
            draft, done = edited(draft, Edit(start + shift, end + shift, edit.text)), end
            if number >= 0:
                first = start + shift + offset
                fixed[number] = held[number].span._replace(start=first, end=first + len(held[number].written))
            shift += len(edit.text) - (end - start)
        spans = tuple(fixed[number] for number in range(len(held)))
        pinned = [Link(*place[:2], *own.span[:2]) for place, own in zip(spans, held, strict=True)]
        free = [link for link in draft.links if not any(_shares(link, own) for own in pinned)]
        return dataclasses.replace(draft, fixed=spans, links=tuple(sorted(free + pinned)))

    def _put_back(self, number: int, draft: Translation, strays: list[Range]) -> tuple[Edit, int, int]:
        """The edit that writes a span which the network lost, and where in that edit's text it starts."""
        own, text = self.shown.held[number], draft.text
        instead = next((place for place in strays if text[place[0]].isalnum()), None)
        if instead and not own.is_mark:  # it was garbled, not dropped
            strays.remove(instead)
            self.places[number] = instead
            return Edit(*instead, own.written), number, 0
        place = self._place_for(number, draft)
        self.places[number] = (place, place)
        if own.span.kind.closes:
            return Edit(place, place, own.written), number, 0
        before = " " * bool(text[:place][-1:].strip())
        after = " " * (not own.span.kind.opens and text[place : place + 1].isalnum())
        if own.span.kind.opens and text[place : place + 1] == " ":
            return Edit(place, place + 1, before + own.written), number, len(before)
        return Edit(place, place, before + own.written + after), number, len(before)

    def _place_for(self, number: int, draft: Translation) -> int:
        """After the translation of the word before it, but in order with the spans whose order is promised."""
        own, source = self.shown.held[number], self.shown.sentence.text
        before = [link for link in draft.links if link.source_start < own.span.start]
        if not source[own.span.end :].strip(".!?"):
            place = len(draft.text.rstrip(".!?") if source[own.span.end :] else draft.text)
        else:
            place = max(before, key=lambda link: (link.source_start, link.end)).end if before else 0
        for other, (start, end) in sorted(self.places.items(), key=lambda each: each[1]):
            theirs = self.shown.held[other]
            keeps_order = theirs.is_mark if own.is_mark else theirs.span.kind == own.span.kind == SpanKind.ORDERED
            if start < place < end or (keeps_order and theirs.span.start < own.span.start):
                place = max(place, end)
            elif keeps_order:
                place = min(place, start)
        return place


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
    digits = r"(?:\D|\s\W\s|[.,]\s)?".join(re.findall(r"\d", with_digits(held.shown)))
    return rf"(?<![\dX])(?<!\d[.,]){digits}(?![.,]\d|\d)"


def _shares(link: Link, other: Link) -> bool:
    """Whether two links have a character in common, on either side."""
    return (link.start < other.end and other.start < link.end) or (
        link.source_start < other.source_end and other.source_start < link.source_end
    )
