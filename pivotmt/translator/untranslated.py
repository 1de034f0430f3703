"""The words that a model could only copy, and what becomes of them."""

import functools
from collections.abc import Iterator
from typing import TYPE_CHECKING

from pivotmt.text.patterns import compiled, lower
from pivotmt.translator.facts import with_words_fixed
from pivotmt.translator.punctuation import Edit, edited
from pivotmt.translator.results import Translation
from pivotmt.translator.segments import Fixed, Segment

if TYPE_CHECKING:
    from pivotmt.text.text_side import TextSide

_UNKNOWN_SIGN = "*"  # before the word, as Apertium writes it
_LONGEST_UNIT = 4  # letters, also of a name's particle
_CODE = r"[\d_]|\w[./\\]\w"
_SENTENCE_START = r"(?r)(?:^|\p{STerm}|\t)[^\p{L}\p{N}]*"
_NUMBER_BEFORE = r"(?r)\d\s?"
_CAPITAL_BEFORE, _CAPITAL_NEXT = r"(?r)\w\W+\p{Lu}\w+ ", r" \p{Lu}"
_MARK_BEFORE, _MARK_NEXT = r"(?r)(?:^|[\p{P}--[\p{Pe}%]])\s*", r"\s*(?:$|[\p{P}--[\p{Ps}%]])"
_COMMA_BEFORE, _COMMA_NEXT = r"(?r)[,،、，]\s*", r"[,،、，](?=\s*\w)"
_JOINED = r"(?<=\w['’\-])|['’\-]\w"  # at either end of a word


def untranslated(translation: Translation, segment: Segment, reads: "TextSide", surely: bool) -> list[Fixed]:
    """The places of the unknown words that stand in a translation as they were. Names, units and codes are meant to.

    `surely` also leaves out those that may be names, where a word would have a capital too.
    """
    words = {lower(word) for word in set(translation.unknown) & set(translation.copied)}
    if not (words := {word for word in words if not compiled(_CODE).search(word)}):
        return []
    own, unmet = len(segment.fixed), set(words)
    for source in (segment, *map(Segment, translation.pivot_texts)):  # a word is judged where it first stands
        text, found = source.text, with_words_fixed(source, unmet).fixed[len(source.fixed) :]
        unmet -= {lower(text[start:end]) for start, end, *_ in found}
        words -= {lower(text[start:end]) for start, end, *_ in found if _is_meant(text, start, end, reads, surely)}
    return sorted(with_words_fixed(Segment(translation.text, translation.fixed[:own]), words).fixed[own:])


def _is_meant(text: str, start: int, end: int, reads: "TextSide", in_doubt: bool) -> bool:
    """Whether a word is a name or a unit. It is `in_doubt` if a sentence's start or a noun may explain its capital."""
    word, capital_next = text[start:end], bool(compiled(_CAPITAL_NEXT).match(text, end))
    if word.lower() == word.upper():  # among words that have case, it is quoted from another script
        return next(filter(str.isalpha, reads.vocabulary.words), "").islower()
    if word.islower():
        is_particle = capital_next and compiled(_CAPITAL_BEFORE).match(text, 0, start) and not reads.capitalises_nouns()
        return len(word) <= _LONGEST_UNIT and bool(is_particle or compiled(_NUMBER_BEFORE).match(text, 0, start))
    if in_doubt or text.isupper():
        return in_doubt
    if word[1:] != word[1:].lower():
        return True
    return not reads.capitalises_nouns() and (capital_next or not compiled(_SENTENCE_START).match(text, 0, start))


def treated(found: list[Translation], segment: Segment, reads: "TextSide", choice: str) -> list[Translation]:
    """A segment's translations with those words marked or dropped, and still distinct."""
    distinct: dict[str, Translation] = {}
    for each in found:
        spans = untranslated(each, segment, reads, surely=True)
        if choice == "mark":  # it replaces a letter, so that the mark comes inside the word's element
            edits = [Edit(start, start + 1, _UNKNOWN_SIGN + each.text[start]) for start, *_ in spans]
            changed = functools.reduce(edited, reversed(edits), each)
        else:
            changed = functools.reduce(_without, reversed(list(_runs(each, spans))), each)
        distinct.setdefault(changed.text, changed)
    return list(distinct.values())


def _runs(translation: Translation, spans: list[Fixed]) -> Iterator[Fixed]:
    """Sorted spans, joined where only a space parts them, and no element's edge."""
    first, edges = 0, {edge for own in translation.paired for edge in own[:2]}
    for place, span in enumerate(spans, 1):
        gap = (span.end, spans[place].start) if place < len(spans) else None
        if not gap or translation.text[slice(*gap)] != " " or edges.intersection(gap):
            yield Fixed(spans[first].start, span.end)
            first = place


def _without(translation: Translation, span: Fixed) -> Translation:
    """The translation without some words and one of their spaces, unless that would leave a hole."""
    text, start, end = translation.text, span.start, span.end
    if compiled(_JOINED).match(text, start) or compiled(_JOINED).match(text, end):
        return translation
    if compiled(_MARK_BEFORE).match(text, 0, start) and compiled(_MARK_NEXT).match(text, end):
        if comma := compiled(_COMMA_BEFORE).match(text, 0, start):
            start = comma.start()
        elif comma := compiled(_COMMA_NEXT).match(text, end):
            end = comma.end()
        else:
            return translation
    closes_element = any(own.start < start and own.end == end for own in translation.paired)
    following = text[end : end + 1]
    if text[start - 1 : start] == " " and (closes_element or not (following == " " or following.isalnum())):
        start -= 1
    elif start == span.start:
        end += text[end : end + 1] == " "
    if any(start <= own.start < own.end <= end for own in translation.paired):
        return translation
    passes_capital = text[span.start].isupper() and compiled(_SENTENCE_START).match(text, 0, span.start)
    if passes_capital and text[end : end + 1].islower() and all(own.start != end for own in translation.fixed):
        translation = edited(translation, Edit(end, end + 1, text[end].title()))
    return edited(translation, Edit(start, end))
