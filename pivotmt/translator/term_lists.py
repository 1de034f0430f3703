"""A glossary's terms: checking them, and finding them in a segment."""

import bisect
import math
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Protocol, runtime_checkable

from pivotmt.errors import InputError
from pivotmt.text.paragraphs import one_line
from pivotmt.text.patterns import SPACED_CHARACTER, compiled, is_within_word, lower, normalize
from pivotmt.translator.segments import Fixed, Segment

if TYPE_CHECKING:
    from pivotmt.text.text_side import TextSide

TermRow = tuple[str, str, str]  # its place, for messages; the term; the translation
Terms = dict[tuple[str, str], str]  # translations, by a term's key and, if it has a capital, its form

_ROWS_TO_JUDGE_BY = 200
_PIECE = r"\w+|\S"
_CLEARLY = 5  # times as common, or as many rows


@runtime_checkable
class TermTable(Protocol):
    """What `read_glossary` gives."""

    def entries(self, source: str, target: str) -> list[TermRow]: ...


def checked_terms(
    glossary: TermTable | Mapping[str, str], languages: tuple[str, str], reads: "TextSide", writes: "TextSide"
) -> Terms:
    """A glossary's translations by their keys. An empty side, a contradiction or swapped columns are an error."""
    if isinstance(glossary, TermTable):
        entries = glossary.entries(*languages)
        _refuse_swapped(entries, languages, reads, writes)
    elif isinstance(glossary, Mapping) and all(isinstance(text, str) for pair in glossary.items() for text in pair):
        entries = [(f"entry {number}", *pair) for number, pair in enumerate(glossary.items(), 1)]
    else:
        raise InputError("a glossary is a dictionary from strings to strings, or what read_glossary gives for a file")
    return _by_key(entries, reads.tokenizer.dotless)


def _refuse_swapped(
    entries: Sequence[TermRow], languages: tuple[str, str], reads: "TextSide", writes: "TextSide"
) -> None:
    """Refuse a table that is the wrong way round: it would match nothing, and nobody would notice."""
    source, target = reads.vocabulary.index, writes.vocabulary.index

    def leaning(text: str) -> int:
        """Above 0 if more of its words are clearly the source's than the target's. Ids rise as counts fall."""
        ranks = [(source.get(word, math.inf), target.get(word, math.inf)) for word in lower(normalize(text)).split()]
        return sum((_CLEARLY * own < other) - (_CLEARLY * other < own) for own, other in ranks)

    rows = [(leaning(term), leaning(meaning)) for _, term, meaning in entries[:: len(entries) // _ROWS_TO_JUDGE_BY + 1]]
    swapped = sum(left < 0 < right for left, right in rows)
    if swapped > _CLEARLY * sum(left > 0 or right < 0 for left, right in rows):
        raise InputError(
            f"{entries[0][0]}: the glossary seems to go from {languages[1]} to {languages[0]}; "
            f"put the {languages[0]} terms first, or head each column with its language"
        )


def _keys(texts: Iterable[str], dotless: bool) -> list[str]:
    """What terms are matched by: lower case, with spaces only where they part two words."""
    text = lower(normalize("\n".join(map(one_line, texts))), dotless).replace("ς", "σ")
    return compiled(f" (?:(?<!{SPACED_CHARACTER} )|(?!{SPACED_CHARACTER}))").sub("", text).split("\n")


def _by_key(entries: Sequence[TermRow], dotless: bool) -> Terms:
    """The translations by key; a term with two is an error."""
    first: dict[tuple[str, str], TermRow] = {}
    for (place, term, translation), key in zip(entries, _keys((entry[1] for entry in entries), dotless), strict=False):
        translation = one_line(translation)
        if not (key and normalize(translation).strip()):
            raise InputError(f"{place} of the glossary has an empty side; give both the term and its translation")
        form = " ".join(compiled(_PIECE).findall(normalize(term))) * (term != term.lower())
        earlier_place, _, earlier = first.setdefault((key, form), (place, term, translation))
        if earlier != translation and normalize(earlier) != normalize(translation):
            raise InputError(
                f"{place}: '{term}' is translated as '{translation}', but as '{earlier}' in {earlier_place}; "
                "keep one of them"
            )
    return {key: entry[2] for key, entry in first.items()}


def with_terms_fixed(
    segments: Sequence[Segment],
    terms: list[str],
    forms: list[str],
    translations: list[str],
    language: str,
    reads: "TextSide",
    tokenized: bool,
) -> list[Segment]:
    """The segments with a fixed span, after their own, for each of the sorted `terms` that stands outside those."""
    lines = reads.words([segment.text for segment in segments], tokenized)
    distinct = list(dict.fromkeys(word for line in lines for word, _, _ in line))
    key_of = dict(zip(distinct, _keys(distinct, reads.tokenizer.dotless), strict=False))

    def marked(segment: Segment, words: list[tuple[str, int, int]]) -> Segment:
        taken = {place for span in segment.fixed for place in range(span.start, span.end)}
        keys = [key_of[word] if taken.isdisjoint(range(start, end)) else "" for word, start, end in words]
        spaced = [segment.text[start - 1 : start].isspace() for _, start, _ in words]
        written, is_capitals = [word for word, _, _ in words], "".join(word for word, _, _ in words).isupper()

        def fitting(numbers: range, start: int, stop: int) -> int | None:
            return _by_case(numbers, forms, written[start:stop], is_capitals) if forms else numbers[0]

        found = (
            Fixed(words[first][1], words[stop - 1][2], translations[term], language)
            for first, stop, term in _matches(terms, keys, spaced, fitting)
        )
        return segment._replace(fixed=(*segment.fixed, *found))

    return list(map(marked, segments, lines))


def _by_case(numbers: range, forms: list[str], words: list[str], is_capitals: bool) -> int | None:
    """Of the terms with one key, the one that these words are. A form that fits comes before a term in lower case."""
    text = normalize("".join(words))
    fits = [number for number in numbers if _has_form(text, forms[number])]
    if fits:
        return max(fits, key=lambda number: (forms[number].replace(" ", "") == text, bool(forms[number])))
    return numbers[0] if is_capitals or (text.isupper() and len(words) > 1) else None


def _has_form(text: str, form: str) -> bool:
    """Whether a text has a term's case. A word in lower case may gain a capital, as at the start of a sentence."""
    for word in form.split():
        own, text = text[: len(word)], text[len(word) :]
        if own != word and not (word.islower() and own[1:] == word[1:]):
            return False
    return True


def _matches(
    terms: list[str], keys: list[str], spaced: list[bool], fitting: Callable[[range, int, int], int | None]
) -> Iterator[tuple[int, int, int]]:
    """From left to right, the longest term at each word, as (first word, stop, the term's number)."""
    start = 0
    while start < len(keys):
        key, stop, longest = keys[start], start + 1, None
        while key and (number := bisect.bisect_left(terms, key)) < len(terms):
            same = range(number, bisect.bisect(terms, key, number))
            if same and (term := fitting(same, start, stop)) is not None:
                longest = start, stop, term
            if stop == len(keys) or not keys[stop] or not terms[number].startswith(key):
                break
            key += " " * (spaced[stop] and is_within_word(key[-1] + keys[stop], 1)) + keys[stop]
            stop += 1
        if longest:
            yield longest
        start = longest[1] if longest else start + 1
