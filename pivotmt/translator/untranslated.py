"""The words that a model could only copy, and what becomes of them."""

import functools
from typing import TYPE_CHECKING

from pivotmt.text.patterns import compiled, lower
from pivotmt.translator.facts import with_words_fixed
from pivotmt.translator.punctuation import Edit, edited
from pivotmt.translator.results import Translation
from pivotmt.translator.segments import Fixed, Segment

if TYPE_CHECKING:
    from pivotmt.text.text_side import TextSide

MARK = "*"  # before the word, as Apertium writes it
_SENTENCE_START = r"(?r)(?:^|\p{STerm}|\t)[^\p{L}\p{N}]*"
_CAPITAL_NEXT = r" \p{Lu}"


def untranslated(translation: Translation, segment: Segment, reads: "TextSide") -> list[Fixed]:
    """The places of the unknown words that stand in a translation as they were. Names and codes are meant to."""
    words = {lower(word) for word in set(translation.unknown) & set(translation.copied)}
    words = {word for word in words if not any(map(str.isdigit, word))}
    if not words:
        return []
    own, source = len(segment.fixed), segment.text
    found = with_words_fixed(segment, words).fixed[own:]
    words -= {lower(source[start:end]) for start, end, *_ in found if _is_name(source, start, end, reads)}
    return list(with_words_fixed(Segment(translation.text, translation.fixed[:own]), words).fixed[own:])


def _is_name(text: str, start: int, end: int, reads: "TextSide") -> bool:
    """Whether a word has a capital that neither the start of a sentence nor its being a noun explains."""
    word = text[start:end]
    if word[1:] != word[1:].lower() and not text.isupper():
        return True
    if word == word.lower() or reads.capitalises_nouns() or text.isupper():
        return False
    return not compiled(_SENTENCE_START).match(text, 0, start) or bool(compiled(_CAPITAL_NEXT).match(text, end))


def treated(found: list[Translation], segment: Segment, reads: "TextSide", choice: str) -> list[Translation]:
    """A segment's translations with those words marked or dropped, and still distinct."""
    distinct: dict[str, Translation] = {}
    for each in found:
        spans = sorted(untranslated(each, segment, reads), reverse=True)
        if choice == "mark":
            changed = functools.reduce(edited, (Edit(span.start, span.start, MARK) for span in spans), each)
        else:
            changed = functools.reduce(_without, spans, each)
            if not any(map(str.isalnum, changed.text)):  # an empty message, cue or heading would break its file
                changed = each
        distinct.setdefault(changed.text, changed)
    return list(distinct.values())


def _without(translation: Translation, span: Fixed) -> Translation:
    """The translation without a word and one of its spaces. A capital at the start passes to the next word."""
    text, start, end = translation.text, span.start, span.end
    opens_element = text[end : end + 1] == " " and any(own.start == start for own in translation.paired)
    if text[start - 1 : start] == " " and not (opens_element or text[end : end + 1].isalnum()):
        return edited(translation, Edit(start - 1, end))
    end += text[end : end + 1] == " "
    if text[start].isupper() and text[end : end + 1].islower() and all(own.start != end for own in translation.fixed):
        translation = edited(translation, Edit(end, end + 1, text[end].title()))
    return edited(translation, Edit(start, end))
