"""A line's slots, its numbers and placeholders: how a translation is carried over to a line that has other ones."""

import functools
import hashlib
import re
import unicodedata
from collections import defaultdict
from operator import eq
from typing import TYPE_CHECKING

import regex

from pivotmt.text.numbers import Numerals, with_digits
from pivotmt.text.paragraphs import one_line
from pivotmt.text.patterns import SPACED_CHARACTER, UNSPACED_CHARACTER, compiled, lower
from pivotmt.translator.facts import DIGITS, PLACEHOLDERS, with_facts_fixed
from pivotmt.translator.segments import Segment, SpanKind

if TYPE_CHECKING:
    from pivotmt.text.text_side import TextSide

_SLOT = rf"(?=[%{{$#:\[]){PLACEHOLDERS}|(?P<number>{DIGITS})"
_STEM = 6  # letters that tell "million" from "milliard", in any of their forms
_MAY_HAVE_SLOT = re.compile(r"[\d%{$:](?:(?<!:)|\w)")  # most lines have none, and this is far faster to search for


def plain(text: str) -> str:
    """A line without the differences that nobody sees."""
    is_tidy = text.isprintable() and "  " not in text  # of all white space, only the plain one is printable
    return unicodedata.normalize("NFC", text.strip() if is_tidy else one_line(text))


def key_of(text: str) -> int:
    """A hash that lines share if only their slots differ."""
    text = plain(text)
    if _MAY_HAVE_SLOT.search(text):
        text = compiled(_SLOT).sub(lambda slot: "\0" if slot["number"] else "\1", text)
    return int.from_bytes(hashlib.blake2b(text.encode(errors="replace"), digest_size=8).digest(), "big", signed=True)


def has_slots(text: str) -> bool:
    return bool(_MAY_HAVE_SLOT.search(text) and compiled(_SLOT).search(text))


class Slots:
    """Compares and carries over the slots of one batch's lines, between two languages."""

    def __init__(self, languages: tuple[str, str], reads: "TextSide") -> None:
        self.languages, self.reads = languages, reads
        # Many lines meet the same pairs, as a corpus repeats its formulas.
        self._facts = functools.cache(lambda line: with_facts_fixed(Segment(line), languages, reads).fixed)

    def agree(self, source: str, target: str) -> bool:
        """Whether two lines have the same placeholders and numbers, in any order, and the same words of scale."""
        sides = _slots(source), _slots(target)
        # %2$s is a %s.
        placeholders = [sorted(re.sub(r"%\d+\$", "%", slot[0]) for slot in own if not slot["number"]) for own in sides]
        endings = [sum(map(_has_ending, own)) for own in sides]  # 138a is not 138
        if placeholders[0] != placeholders[1] or endings[0] < endings[1] or not any(map(eq, *map(_readings, sides))):
            return False
        spans = self._facts(source) if sides[0] else ()
        stems = [lower(span.translation[:_STEM]) for span in spans if span.translation and span.language]
        return all(stem in lower(target) for stem in stems)

    def refilled(self, source: str, target: str, line: str) -> str | None:
        """The target, with the slots of a line that has its source's key. None if that cannot be done safely."""
        changes, places, written = defaultdict(list), defaultdict(list), {}
        source, line = plain(source), plain(line)
        if source == line:
            return target
        for old, new in zip(_slots(source), _slots(line), strict=True):
            changes[_identity(old)].append((old, new))
        for slot in _slots(target):
            places[_identity(slot)].append(slot)
        for identity, pairs in changes.items():
            if all(old[0] == new[0] for old, new in pairs):
                continue
            # Equal slots can be told apart only if they keep their order, as unnamed placeholders do.
            is_clear = len({new[0] for _, new in pairs}) == 1 or pairs[0][0]["ordered"]
            if not is_clear or len(places[identity]) != len(pairs):
                return None
            for (old, new), place in zip(pairs, places[identity], strict=True):
                written[place.span()] = self._number(old, new, place) if new["number"] else new[0]
        for (start, end), text in sorted(written.items(), reverse=True):
            if text is None:
                return None
            target = target[:start] + text + target[end:]
        return target

    def _number(self, old: regex.Match[str], new: regex.Match[str], place: regex.Match[str]) -> str | None:
        """What to write at the `place` of the old number. None if the words around it may have to change too."""
        (before, old_form), (after, new_form) = map(self._converted, (old, new))
        is_restyled = old_form is None and with_digits(place[0]) != before  # 3:16 as 3,16
        source, target = self.languages
        gains_period = _is_on_half_day_clock(place, target) and not _is_on_half_day_clock(old, source)
        if _has_ending(old) or _has_ending(place) or is_restyled or gains_period or old_form != new_form:
            return None
        return with_digits(after, chr(ord(place[0][0]) - unicodedata.decimal(place[0][0])))

    def _converted(self, slot: regex.Match[str]) -> tuple[str, str | None]:
        """A number with the target's separators, and the plural form that it asks for if it is an amount."""
        number, (source, target) = with_digits(slot[0]), map(Numerals.of, self.languages)
        if not (source and target):
            return number, ("one" if number == "1" else "other") if number.isdecimal() else None
        spans = self._facts(slot.string)
        is_quantity = any(span.kind == SpanKind.QUANTITY and span.start <= slot.start() < span.end for span in spans)
        parts = re.split("([-–])", number)  # a range has two
        parts[::2] = [source.neutral(part) or "" for part in parts[::2]]
        if not (is_quantity and all(parts)):
            return number, None
        return target.written("".join(parts)), target.locale.plural_form(float(parts[-1].replace(",", "")[-20:]))


def _slots(text: str) -> list[regex.Match[str]]:
    return list(compiled(_SLOT).finditer(text)) if _MAY_HAVE_SLOT.search(text) else []


def _readings(slots: list[regex.Match[str]]) -> tuple[object, ...]:
    """A line's numbers, as wholes, in their parts and run together, since 12 h 30 may be written 12.30."""
    numbers = [re.findall(r"\d+", with_digits(slot[0])) for slot in slots if slot["number"]]
    wholes = list(map("".join, numbers))
    return sorted(wholes), sorted(part for number in numbers for part in number), "".join(wholes)


def _is_on_half_day_clock(slot: regex.Match[str], language: str) -> bool:
    """Whether a number stands with the language's a.m. or p.m."""
    return bool(_half_day_clock(language).match(slot.string, slot.start()))


@functools.lru_cache(maxsize=64)
def _half_day_clock(language: str) -> regex.Pattern[str]:
    periods = numerals.locale.day_periods["format"]["abbreviated"] if (numerals := Numerals.of(language)) else {}
    names = (re.sub(r"\W", "", periods.get(name, name)) for name in ("am", "pm"))
    words = "|".join(r"\.?\s?".join(name) for name in names)
    return compiled(rf"(?i)(?<=(?={UNSPACED_CHARACTER})(?:{words})\s?)|\S+\s(?:{words})\b")


def _has_ending(slot: regex.Match[str]) -> bool:
    return bool(slot["number"] and compiled(rf"['’]?{SPACED_CHARACTER}").match(slot.string, slot.end()))


def _identity(slot: regex.Match[str]) -> str:
    """What a slot has in common with its translation."""
    return re.sub(r"\D", "", with_digits(slot[0])) if slot["number"] else slot[0]
