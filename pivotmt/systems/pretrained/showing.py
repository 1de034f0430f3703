"""What a network is shown of a sentence: a short code stands for each thing that it cannot be trusted to copy."""

import bisect
import functools
import itertools
import re
from collections.abc import Callable, Collection
from typing import NamedTuple

from pivotmt.systems.pretrained.subwords import Pieces
from pivotmt.text.patterns import SPACED_CHARACTER, compiled
from pivotmt.text.text_side import TextSide
from pivotmt.translator.facts import with_facts_fixed, with_spans_added
from pivotmt.translator.segments import Fixed, Segment, SpanKind, between

_REWRITTEN = r"[\p{No}\p{So}]"  # subword models read m² as m2, and ™ as TM
_LONG_WORD = rf"{SPACED_CHARACTER}{{64,}}"  # a key or a checksum, which a network would garble
_WORD = rf"{SPACED_CHARACTER}++\p{{No}}*+|\X"
_AFTER_WORD = rf"(?r){SPACED_CHARACTER}"
_PLAIN_NUMBER = r"\d++(?:\D\d++)*+"
_PLAIN_WORDS = r"[\p{L}\p{M}\d]++(?:[ '’\-/.][\p{L}\p{M}\d]++)*+"
_AMOUNT = r"%[\d$'l]*+[diu]|\d{1,2}+"  # it counts something, so its code is a number too, which keeps a plural
_FIRST_AMOUNT = 37
_LONGEST_SHOWN = 60  # characters of a span; a sentence cannot be cut inside one
_PLAIN_MARKS = {
    SpanKind.OPENING: "(",
    SpanKind.CLOSING: ")",
    SpanKind.OPENING_QUOTE: '"',
    SpanKind.CLOSING_QUOTE: '"',
}
# Signs that many vocabularies lack, and that say no more than these.
_PLAINER = str.maketrans("’‘ʼ‐‑‒–—―\u00a0\u202f", "'''------  ")


def with_tokens_fixed(segment: Segment, language: str) -> Segment:
    """Tokenised text with a span, after its own, for each number, placeholder and bracket. None is rewritten."""
    facts = with_facts_fixed(segment, (language, language), TextSide.unknown()).fixed[len(segment.fixed) :]
    spans = [
        Fixed(span.start, span.end, kind=SpanKind.NUMBER if span.kind.is_number else span.kind)
        for span in facts
        if not (span.language or segment.text[span.start] == "&")  # a word of scale, or an escape such as &apos;
    ]
    return with_spans_added(segment, spans)


def with_unreadable_fixed(segment: Segment, pieces: Callable[[str], Pieces]) -> Segment:
    """The segment with a fixed span, after its own, for each run of words and signs that a network cannot read."""
    text, found = segment.text, _plain_pieces(segment.text, pieces)
    places = {place for start, end in itertools.compress(found.places, found.unknown) for place in range(start, end)}
    places.update(sign.start() for sign in compiled(f"{_REWRITTEN}|{_LONG_WORD}").finditer(text))
    if not places:
        return segment
    spans: list[Fixed] = []
    for start, end in between(segment.fixed, text):
        for word in compiled(_WORD).finditer(text, start, end):
            if word[0].strip() and not places.isdisjoint(range(*word.span())):
                goes_on = spans and spans[-1].end > start and text[spans[-1].end : word.start()] in ("", " ")
                spans.append(Fixed(spans.pop().start if goes_on else word.start(), word.end()))
    return with_spans_added(segment, spans)


def words_with_lost_digits(sentence: Segment, draft: str) -> list[Fixed]:
    """Spans for words such as 12h30, which are left to the network until it changes one."""
    words, made = compiled(_WORD).finditer(sentence.text), set(re.findall(r"\d+", draft))
    return [Fixed(*word.span()) for word in words if not made.issuperset(re.findall(r"\d\d+|^\d$", word[0]))]


class Held(NamedTuple):
    """A fixed span on its way through the network."""

    span: Fixed
    shown: str  # to the network
    written: str  # in the translation
    is_hidden: bool  # behind a code
    joins_last: bool  # it touches what is before it, as in Word™, %s%d or "so."

    @property
    def is_mark(self) -> bool:
        return self.span.kind in _PLAIN_MARKS


class Shown:
    """A sentence as a network gets it. Names, terms and plain numbers stay, since they steer the grammar around them.

    `written` has the final text of each fixed span. The spans numbered in `hidden` get a code in any case.
    """

    def __init__(
        self, sentence: Segment, written: list[str], pieces: Callable[[str], Pieces], hidden: Collection[int] = ()
    ) -> None:
        self.sentence, source = sentence, sentence.text
        taken = "".join([source, *written])
        codes = (code for code in map("X{}".format, itertools.count(1)) if code not in taken)
        amounts = (code for code in map(str, itertools.count(_FIRST_AMOUNT)) if code not in taken)
        self.text, self._shifts, held, done = "", [(0, 0)], {}, 0  # from where on, how far the source is ahead
        for number, span in sorted(enumerate(sentence.fixed), key=lambda each: each[1].start):
            self.text += source[done : span.start]
            own, done = source[span.start : span.end], span.end
            shown = _PLAIN_MARKS.get(span.kind) or _openly(span, own, written[number])
            if is_hidden := not shown or (
                span.kind not in _PLAIN_MARKS and (number in hidden or any(pieces(shown).unknown))
            ):
                shown = next(amounts if compiled(_AMOUNT).fullmatch(own) else codes)
            follows_word = bool(compiled(_AFTER_WORD).match(self.text))
            joins_last = bool(self.text[-1:].strip()) if span.kind.closes else is_hidden and follows_word
            held[number] = Held(span, shown, written[number], is_hidden, joins_last)
            if is_hidden:  # a code that touches a word would become a part of it
                shown = " " * self.text[-1:].isalnum() + shown + " " * source[done : done + 1].isalnum()
            self.text += shown
            self._shifts.append((len(self.text), done - len(self.text)))
        self.text += source[done:]
        self.held = [held[number] for number in range(len(held))]
        self.pieces = _plain_pieces(self.text, pieces)

    @property
    def has_words(self) -> bool:
        """Whether there is anything to translate."""
        return any(map(str.isalpha, self.free_text))

    @functools.cached_property
    def free_text(self) -> str:
        """The sentence without its fixed spans."""
        text = self.sentence.text
        return "\n".join(text[start:end] for start, end in between(self.sentence.fixed, text))

    def in_source(self, place: int) -> int:
        shift = self._shifts[bisect.bisect(self._shifts, (place, len(self.sentence.text))) - 1][1]
        return min(place + shift, len(self.sentence.text) - 1)

    def as_shown(self, typed: str) -> str:
        """The start of a translation, with the codes that the network would have written in it."""
        for held in self.held:
            if held.is_hidden:
                typed = re.sub(rf"(?<!\w){re.escape(held.written)}(?!\w)", held.shown, typed, count=1)
        return typed


def _openly(span: Fixed, text: str, written: str) -> str:
    """What a network can be shown of a span, or nothing. It would guess at a word that an earlier hop has copied."""
    if max(len(text), len(written)) > _LONGEST_SHOWN:
        return ""
    if span.kind.is_number:
        return text if compiled(_PLAIN_NUMBER).fullmatch(text) else ""
    is_foreign = text.islower() and not span.translation
    return written if compiled(_PLAIN_WORDS).fullmatch(written) and not is_foreign else ""


def _plain_pieces(text: str, pieces: Callable[[str], Pieces]) -> Pieces:
    found = pieces(text)
    return pieces(text.translate(_PLAINER)) if any(found.unknown) else found
