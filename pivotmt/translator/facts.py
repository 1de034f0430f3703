"""Finds what a translation must not change: numbers, placeholders, addresses, codes, quotation marks and brackets.

Each becomes a fixed span, so the promise is the same for every kind of model.
"""

import bisect
import re
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING

import regex

from pivotmt.text.numbers import GROUP_SPACE, Numerals
from pivotmt.text.patterns import SPACED_CHARACTER, VERBATIM, compiled, is_within_word, lower, signs_as_letters
from pivotmt.translator.marks import MARK, mark_spans
from pivotmt.translator.quantities import number_spans
from pivotmt.translator.segments import Fixed, Segment, SpanKind

if TYPE_CHECKING:
    from pivotmt.text.text_side import TextSide

_NAME = r"[A-Za-z_][\w.\-]{0,80}+"
# What follows printf's percent sign: flags, width, precision, size and type, as in -5.2lf.
_FORMAT = r"[\-+#0']{0,3}+(?:\d{1,3}+|\*)?(?:\.(?:\d{1,3}+|\*))?(?:(?:hh?|ll?|[Lqjzt])(?=[diouxXfeg]))?[A-Za-z@]"
_NAMED = "|".join(
    [
        rf"%%|%(?:\d{{1,2}}\$|\([\w.\-]{{1,80}}+\)|<{_NAME}>){_FORMAT}",  # %1$s, %(name)s, %<name>d
        r"%L?\d{1,2}+(?![\d.$]\w|[A-Za-z]|\.?\*)",  # %1
        r"\{\{\{?[^{}]{1,200}+\}\}\}?|\{%[^{}]{1,200}+\}",  # {{ name }}, {% tag %}
        r"[$#%]?\{(?:[^{}\s:!][^{}\s]{0,80}+|\s[\w.$]{1,80}+\s)\}",  # {0}, ${price}, { $name }
        r"\$\([\w.\-]{1,80}+\)|\$[A-Za-z_]\w{0,80}+\$?",  # $(name), $HOME
        r"(?<![^\s(\"'“«]):[A-Za-z_]\w{1,80}+:?|\[X\d{1,6}X\]",  # :name, and Weblate's [X5X]
        r"&#?\w{2,10}+;|\\[nrt]|\\[A-Za-z]\b",  # &amp; and \n
        r"(?<![\w\-])\w*_\w++(?:\.[a-z]\w*+)*+|(?<![\w.])\w[\w.]{0,80}+\(\)",  # file_name.c, os.stat()
        r"&&|(?<![\w&])\p{L}++&\p{Ll}++(?![;\w])",  # a label's own ampersand, and an accelerator in an unknown word
    ]
)
_ENCLOSED = rf"(?:%[A-Za-z_]{{2,40}}+){{1,9}}%(?:{_FORMAT}|%)?"  # %name%, which starts as %dx%d does
_UNNAMED = rf"{_ENCLOSED}|%{_FORMAT}|\{{(?:[:!][^{{}}\s]{{0,20}}+)?\}}|</?[A-Za-z][^<>]{{0,500}}+>"  # %s, {:d}, <br>
_PLACEHOLDER = rf"(?P<placeholder>{_NAMED}|(?P<ordered>{_UNNAMED}))"
# A percent sign after a number is no placeholder. Those that touch, as in %Y-%m-%d, are one thing.
PLACEHOLDERS = rf"(?!(?<=\d)%(?:[A-Za-z]{{2}}|\d|-))(?:{_PLACEHOLDER}(?:[\-:/.@_=]{{0,3}}+{_PLACEHOLDER})*+)"
_SMILEY = r"(?:[:;]-[()D]++|(?<!\S)(?:[:;=]['\-^]?[()DPp/|]++|<3|\^_?\^))(?![\w%{])"  # :-) or ;) or <3
# Capitals and digits, with no word among them: A5-0248/00, CO2. Or the sign n°.
_CODE = (
    r"(?<![\w\-])(?=[\w\-/]{0,40}\d)(?=[\d\-/]{0,40}\p{Lu})(?![\w\-/]{0,40}\p{Ll}{3})"
    r"[A-Za-z\d]++(?:[\-/.][A-Z\d]++)*+(?![\w\-])|(?<!\w)\p{L}°"
)
_MINUTES = rf"(?<!\w)\d\d?{GROUP_SPACE}h{GROUP_SPACE}[0-5]\d(?![\w]|[.,]\d)"  # 14 h 30
DIGITS = rf"\d++(?:(?:[.,:/'’\-–٫٬]|{GROUP_SPACE})\d++)*+"  # 38 723,5 or 31/12/2020
# Not the digits of a word, as in COVID-19.
_NUMBER = rf"(?<!{SPACED_CHARACTER}|\p{{L}}-)(?P<sign>(?<![^\s(\[])[+\-−])?(?P<number>{_MINUTES}|{DIGITS})"
_FACT = f"(?=[^\\s])(?:{PLACEHOLDERS}|{VERBATIM}|{_SMILEY}|{_CODE}|{_NUMBER}|(?P<mark>{MARK}))"
# Most lines have no fact, and these are far faster to search for: a sign, or plain punctuation in an odd place.
_SIGN = re.compile(
    r"""[^\sA-Za-zÀ-ÖØ-öø-ɏЀ-џ,?!](?<![^\W\d_])(?:(?<=[^.'’\-:;])|(?<!\w.)\S|(?<=['’])(?!\w)|[^\s\w]|(?<=[wW]{3}\.))"""
)
_CHUNK_START = r"(?r)\S{0,200}+"


def with_facts_fixed(segment: Segment, languages: tuple[str, str], reads: "TextSide") -> Segment:
    """The segment with a fixed span, after its own, for each fact that stands outside those."""
    text, spans, marks = segment.text, [], []
    for found in find_facts(segment, reads.tokenizer.letters):
        if found["mark"]:
            marks.append(found.start())
        elif found["number"]:
            spans += number_spans(found, languages, reads.vocabulary.index)
        else:
            inner = compiled(PLACEHOLDERS).finditer(found[0]) if found[0][0] == "`" else [found]  # as in `%s`
            is_ordered = any(own["ordered"] for own in inner)
            spans.append(Fixed(*found.span(), kind=SpanKind.ORDERED if is_ordered else SpanKind.TEXT))
    if not (spans or marks):
        return segment
    spans += mark_spans(text, marks, reads.tokenizer.apostrophe_is_letter)
    return with_spans_added(segment, spans)


def with_words_fixed(segment: Segment, words: Iterable[str]) -> Segment:
    """The segment with a fixed span for each of these words, in any case, that stands outside its own."""
    text, spans = lower(segment.text), []
    for word in set(map(lower, words)):
        for found in re.finditer(re.escape(word), text):
            if not (is_within_word(text, found.start()) or is_within_word(text, found.end())):
                spans.append(Fixed(*found.span()))
    return with_spans_added(segment, spans)


def with_spans_added(segment: Segment, spans: list[Fixed]) -> Segment:
    """The segment with those of the spans, after its own, that overlap no other."""
    return segment._replace(fixed=(*segment.fixed, *_apart(sorted(spans), segment.fixed))) if spans else segment


def final_text(span: Fixed, text: str, language: str, writes: "TextSide") -> str | None:
    """What a hop into a language must write for a span with this text. None leaves that to the hop."""
    if span.kind == SpanKind.QUANTITY and span.translation:
        numerals = None if span.translation.isdecimal() else Numerals.of(language)
        return writes.digits(numerals.written(span.translation) if numerals else text)
    if span.kind == SpanKind.NUMBER:
        return writes.digits(text)
    if span.kind in (SpanKind.OPENING_QUOTE, SpanKind.CLOSING_QUOTE):
        return writes.quote(span.kind.opens, text)
    if span.translation is None:
        return text
    return span.translation if span.language == language else None


def find_facts(segment: Segment, letters: str = "") -> Iterator[regex.Match[str]]:
    """The facts outside the segment's spans. A group tells a `number`, a `mark` and each `placeholder`."""
    text, place = signs_as_letters(segment.text, letters), 0
    for start, end, *_ in segment.fixed:  # a fact may touch a span that is given, but not run into it
        text = text[:start] + "\n" * (end - start) + text[end:]
    while sign := _SIGN.search(text, place):
        place = compiled(_CHUNK_START).match(text, place, sign.start()).start()  # type: ignore[union-attr]
        if not (found := compiled(_FACT).search(text, place)):
            return
        yield found
        place = found.end()


def _apart(spans: list[Fixed], given: tuple[Fixed, ...]) -> Iterator[Fixed]:
    """The sorted spans that overlap no earlier one, and none that is given."""
    edges, done = sorted(place for span in given for place in span[:2]), 0
    for span in spans:
        before = bisect.bisect_right(edges, span.start)
        if span.start >= done and before % 2 == 0 and before == bisect.bisect_left(edges, span.end):
            done = span.end
            yield span
