"""Gives a sentence a form that networks handle better, with every character in its place, and undoes that afterwards.

They garble text in capitals, and they rewrite Article 5(2) as Artikel 5 Absatz 2, which leaves its brackets no place.
"""

import dataclasses
import itertools
from collections.abc import Iterator

from pivotmt.systems.pretrained.names import SHORT_TITLE
from pivotmt.text.patterns import compiled, lower, upper
from pivotmt.translator.links import meet, pinned
from pivotmt.translator.punctuation import Edit, edited
from pivotmt.translator.results import Translation
from pivotmt.translator.segments import Fixed, Segment, SpanKind, between

_WHOLE = r"(?<![\w.,])\d++(?:\(\w{1,4}+\))++|`[^`]{1,80}+`"  # 5(2)(a), or code
_KEEPS_CAPITAL = rf"\b(?={SHORT_TITLE} )|(?<=\b{SHORT_TITLE} )"
_FEWEST_WORDS = 2  # of four capitals or more; fewer may be acronyms


class Recast:
    """A sentence's new form, `segment`. One fixed span stands for all those of a thing that must stay whole."""

    def __init__(self, sentence: Segment) -> None:
        self.sentence, self._wholes = sentence, list(_wholes(sentence))
        kept = [span for span in sentence.fixed if not any(meet(span[:2], own[:2]) for own in self._wholes)]
        text, spans = sentence.text, (*kept, *self._wholes)
        free = between(spans, text)
        words = "\n".join(text[start:end] for start, end in free)
        self.is_in_capitals = words.isupper() and len(compiled(r"\p{Lu}{4,}").findall(words)) >= _FEWEST_WORDS
        if self.is_in_capitals:
            for start, end in free:
                text = text[:start] + _in_small_letters(text[start:end], not start) + text[end:]
        self.segment = Segment(text, spans)

    def restored(self, found: Translation) -> Translation:
        """A translation of the sentence, from one of `segment`."""
        if self.is_in_capitals:
            for start, end in reversed(between(found.fixed, found.text)):
                for word in reversed(list(compiled(r"[\p{L}\p{M}]++").finditer(found.text, start, end))):
                    found = edited(found, Edit(*word.span(), upper(word[0], False)))
        if not self._wholes:
            return found
        places = dict(zip(self.segment.fixed, found.fixed, strict=True))
        for whole, span in itertools.product(self._wholes, self.sentence.fixed):
            if meet(whole[:2], span[:2]):
                shift = places[whole].start - whole.start
                places[span] = span._replace(start=span.start + shift, end=span.end + shift)
        fixed = tuple(map(places.__getitem__, self.sentence.fixed))
        return dataclasses.replace(found, fixed=fixed, links=pinned(found.links, fixed, self.sentence.fixed))


def _wholes(sentence: Segment) -> Iterator[Fixed]:
    """The things to copy whole, unless a span in one must change, or must keep its order among others."""
    text = sentence.text
    for found in compiled(_WHOLE).finditer(text):
        inner = [span for span in sentence.fixed if meet(span[:2], found.span())]
        if all(
            found.start() <= span.start < span.end <= found.end()
            and span.kind != SpanKind.ORDERED
            and span.translation in (None, text[span.start : span.end])
            for span in inner
        ):
            yield Fixed(*found.span())


def _in_small_letters(text: str, is_first: bool) -> str:
    """The same length, with a capital only at the sentence's start and on a title and its name."""
    letters = list(lower(text))
    for found in compiled(rf"(?:{'^|' * is_first}{_KEEPS_CAPITAL})\p{{Lu}}").finditer(text):
        letters[found.start()] = found[0]
    return "".join(letters)
