"""What a network is shown of a sentence: a short code stands for each thing that it cannot be trusted to copy."""

import bisect
import itertools
import re
from collections.abc import Callable, Collection
from typing import NamedTuple

from pivotmt.systems.pretrained.network import Pieces
from pivotmt.text.patterns import SPACED_CHARACTER, compiled
from pivotmt.translator.facts import with_spans_added
from pivotmt.translator.segments import Fixed, Segment, SpanKind

_REWRITTEN = r"[\p{No}\p{So}]"  # subword models read m² as m2, and ™ as TM
_WORD = rf"{SPACED_CHARACTER}++\p{{No}}*+|\X"
_AFTER_WORD = rf"(?r){SPACED_CHARACTER}"
_PLAIN_NUMBER = r"\d++(?:\D\d++)*+"
_PLAIN_WORDS = r"[\p{L}\p{M}\d]++(?:[ '’\-/.][\p{L}\p{M}\d]++)*+"
_PLAIN_MARKS = {
    SpanKind.OPENING: "(",
    SpanKind.CLOSING: ")",
    SpanKind.OPENING_QUOTE: '"',
    SpanKind.CLOSING_QUOTE: '"',
}
# Signs that many vocabularies lack, and that say no more than these.
_PLAINER = str.maketrans("’‘ʼ‐‑‒–—―\u00a0\u202f", "'''------  ")


def with_unreadable_fixed(segment: Segment, pieces: Callable[[str], Pieces]) -> Segment:
    """The segment with a fixed span, after its own, for each run of words and signs that a network cannot read."""
    text, found = segment.text, pieces(segment.text)
    if any(found.unknown):
        found = pieces(text.translate(_PLAINER))
    places = {place for start, end in itertools.compress(found.places, found.unknown) for place in range(start, end)}
    places.update(sign.start() for sign in compiled(_REWRITTEN).finditer(text))
    if not places:
        return segment
    for start, end, *_ in segment.fixed:
        text = text[:start] + "\n" * (end - start) + text[end:]
    spans: list[Fixed] = []
    for word in compiled(_WORD).finditer(text):
        if word[0].strip() and not places.isdisjoint(range(*word.span())):
            goes_on = spans and text[spans[-1].end : word.start()] in ("", " ")
            spans.append(Fixed(spans.pop().start if goes_on else word.start(), word.end()))
    return with_spans_added(segment, spans)


def words_with_digits(sentence: Segment) -> list[Fixed]:
    """Spans for words such as 12h30, which are left to the network until it changes one."""
    return [Fixed(*word.span()) for word in compiled(_WORD).finditer(sentence.text) if re.search(r"\d\d", word[0])]


class Held(NamedTuple):
    """A fixed span on its way through the network."""

    span: Fixed
    shown: str  # to the network
    written: str  # in the translation
    is_hidden: bool
    joins_last: bool  # it touches the word or the span before it, as in Word™ or %s%d

    @property
    def is_mark(self) -> bool:
        return self.span.kind in _PLAIN_MARKS


class Shown:
    """A sentence as a network gets it. Words and plain numbers stay, since they steer the grammar around them.

    `written` has the final text of each fixed span. The spans numbered in `hidden` get a code in any case.
    """

    def __init__(
        self, sentence: Segment, written: list[str], pieces: Callable[[str], Pieces], hidden: Collection[int] = ()
    ) -> None:
        self.sentence, source = sentence, sentence.text
        codes = (code for code in map("X{}".format, itertools.count(1)) if code not in source)
        self.text, self._shifts, held, done = "", [(0, 0)], {}, 0  # from where on, how far the source is ahead
        for number, span in sorted(enumerate(sentence.fixed), key=lambda each: each[1].start):
            own = source[span.start : span.end]
            plain = _PLAIN_NUMBER if span.kind.is_number else _PLAIN_WORDS
            is_foreign = own.islower() and own == written[number] and not span.translation  # it would be guessed at
            is_plain = not (number in hidden or is_foreign) and compiled(plain).fullmatch(own) and not any(pieces(own).unknown)
            shown = _PLAIN_MARKS.get(span.kind) or (own if is_plain else next(codes))
            is_hidden = not is_plain and span.kind not in _PLAIN_MARKS
            joins_last = is_hidden and compiled(_AFTER_WORD).match(self.text + source[done : span.start])
            held[number] = Held(span, shown, written[number], is_hidden, bool(joins_last))
            self.text += source[done : span.start]
            if is_hidden:  # a code that touches a word would become a part of it
                before, after = self.text[-1:].isalnum(), source[span.end : span.end + 1].isalnum()
                shown = " " * before + shown + " " * after
            self.text, done = self.text + shown, span.end
            self._shifts.append((len(self.text), done - len(self.text)))
        self.text += source[done:]
        self.held = [held[number] for number in range(len(held))]
        self.pieces = pieces(self.text)
        if any(self.pieces.unknown):
            self.pieces = pieces(self.text.translate(_PLAINER))

    @property
    def free_text(self) -> str:
        """The sentence without its fixed spans."""
        bounds = [0, *sorted(place for span in self.sentence.fixed for place in span[:2]), None]
        return "\n".join(self.sentence.text[start:end] for start, end in zip(bounds[::2], bounds[1::2], strict=True))

    def in_source(self, place: int) -> int:
        shift = self._shifts[bisect.bisect(self._shifts, (place, len(self.sentence.text))) - 1][1]
        return min(place + shift, len(self.sentence.text) - 1)

    def as_shown(self, typed: str) -> str:
        """The start of a translation, with the codes that the network would have written in it."""
        for held in self.held:
            if held.is_hidden:
                typed = re.sub(rf"(?<!\w){re.escape(held.written)}(?!\w)", held.shown, typed, count=1)
        return typed
