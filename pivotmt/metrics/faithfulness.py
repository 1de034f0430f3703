"""What any system's plain output fails to carry over: words left untranslated, and facts that it changed.

The references are the judge. What a person also copied is not untranslated, and what a person reworded is not lost.
"""

import functools
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple, TypedDict

from pivotmt.text.numbers import GROUP_SPACE, with_digits
from pivotmt.text.patterns import SPACED_CHARACTER, UNSPACED_LETTER, compiled, lower, normalize
from pivotmt.translator.facts import DIGITS, find_facts
from pivotmt.translator.segments import Segment

_WORD = rf"(?<!{SPACED_CHARACTER})(?:(?![\d_]){SPACED_CHARACTER})++(?![\d_])|{UNSPACED_LETTER}"
# 1,250 or 1.250 or 1 250, and 12,34,567 as in India
_GROUPED = rf"(?<![\d.,])[1-9]\d{{0,2}}([.,'’٬]|{GROUP_SPACE})(?:\d\d\1)*\d{{3}}(?:\1\d{{3}})*(?!\d)"
_SHARED = 0.05  # a word is the target language's too, if the references have it so often for each use in the source


class Changed(TypedDict):
    numbers: int
    names: int
    placeholders: int


class _Line(NamedTuple):
    text: str  # in lower case
    words: list[str]  # in lower case
    written: list[str]  # the same, as they stand
    numbers: list[str]
    placeholders: list[str]
    ordered: list[str]  # the placeholders that a program fills in turn, such as %s


def _read(line: str) -> _Line:
    text, placeholders, ordered = with_digits(normalize(line)), [], []
    prose, done = [], 0  # the text between the facts
    for found in find_facts(Segment(text.replace("`", " "))):  # quoted code may hold a placeholder
        placeholders += found.captures("placeholder")
        ordered += [own for own in found.captures("ordered") if not own.startswith("<")]
        prose.append(text[done : found.start()])
        done = found.end()
    words = compiled(_WORD).findall(" ".join([*prose, text[done:]]))
    rest = functools.reduce(lambda rest, own: rest.replace(own, " ", 1), placeholders, text)
    return _Line(lower(text), lower(" ".join(words)).split(), words, list(_numbers(rest)), placeholders, ordered)


def _numbers(text: str) -> Iterator[str]:
    """Each number in one form for all languages, as in 1250.5. A date or a range is several."""
    for number in compiled(DIGITS).findall(text):
        number = compiled(_GROUPED).sub(lambda found: found[0].replace(found[1], ""), number)
        for part in compiled(r"[\d.]+").findall(compiled("[,:٫]").sub(".", number)):
            for own in part.split(".") if part.count(".") > 1 else [part]:
                yield compiled(r"^0+(?=\d)|\.0+$").sub("", own)


def _changed_numbers(source: list[str], references: Sequence[list[str]], translation: list[str]) -> int:
    def has(numbers: list[str], number: str) -> bool:
        return f".{number}." in f".{'.'.join(numbers)}."  # so 14 h 30 has 14:30

    missing = list((Counter(source) - Counter(translation)).elements())
    lost = sum(all(has(own, number) for own in references) and not has(translation, number) for number in missing)
    new = sum(not any(has(own, number) for own in (source, *references)) for number in translation)
    return max(lost, min(new, len(missing)))  # a new one may be a word of the source, unless it replaces a number


def _changed_placeholders(source: _Line, references: Sequence[_Line], translation: _Line) -> int:
    required = allowed = Counter(source.placeholders)
    for own in references:
        required, allowed = required & Counter(own.placeholders), allowed | Counter(own.placeholders)
    found = Counter(translation.placeholders)
    new = sum(count for own, count in (found - allowed).items() if not compiled(r"\w").match(own))  # not Fi_chier
    if changed := max((required - found).total(), new):
        return changed
    is_reordered = sorted(source.ordered) == sorted(translation.ordered)
    return int(is_reordered and all(own.ordered != translation.ordered for own in (source, *references)))


class Original:
    """A source text and its references, to check translations against. Lines without a reference are left out."""

    def __init__(self, source: Sequence[str], references: Sequence[Sequence[str]]) -> None:
        self._rows = {
            row: (_read(line), given)
            for row, (line, *others) in enumerate(zip(source, *references, strict=True))
            if (given := [_read(other) for other in others if other.strip()])
        }
        in_source = Counter(word for line, _ in self._rows.values() for word in line.words)
        in_references = Counter(word for _, given in self._rows.values() for own in given for word in own.words)
        self._size = in_source.total()
        least = _SHARED * len(references)
        self._foreign = {word for word, count in in_source.items() if in_references[word] < least * count}
        # A word that is also written in lower case owes its capital to a sentence's start or to a title.
        lines = [own for line, given in self._rows.values() for own in (line, *given)]
        written = {word for line in lines for word in line.written}
        self._names = {word for word in written if len(word) > 1 and lower(word) not in written}

    def check(self, translations: Sequence[str]) -> tuple[float, Changed]:
        """The share of the source's words that the translations only copy, and the facts that they change."""
        copied, changed = 0, Changed(numbers=0, names=0, placeholders=0)
        for row, (source, references) in self._rows.items():
            line = _read(translations[row])
            if words := self._foreign.intersection(line.words).difference(*(own.words for own in references)):
                copied += sum(min(source.words.count(word), line.words.count(word)) for word in words)
            names = self._names.intersection(source.written, *(own.written for own in references))
            changed["names"] += sum(lower(name) not in line.text for name in names)  # it may take an ending
            if source.numbers:
                changed["numbers"] += _changed_numbers(
                    source.numbers, [own.numbers for own in references], line.numbers
                )
            if source.placeholders or line.placeholders:
                changed["placeholders"] += _changed_placeholders(source, references, line)
        return copied / max(self._size, 1), changed
