"""A translation as a reviewer needs it: how sure each word and the whole line are, and why."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from pivotmt.text.patterns import lower
from pivotmt.translator.ratings import Reason, overlapping, weakest
from pivotmt.translator.results import Translation
from pivotmt.translator.segments import Segment
from pivotmt.translator.untranslated import untranslated

if TYPE_CHECKING:
    from pivotmt.text.text_side import TextSide

UNSURE_WORD = 0.25  # below this confidence, a word is pointed out even with no other reason
DOUBTFUL_LINE = 0.4
WARNING_FACTOR = 0.8  # of a line's confidence: chrF hardly sees a lost negation, but a reader does
DIGITS = 4


@dataclass(frozen=True)
class Word:
    """A word or a sign of a translation. Places count characters."""

    text: str
    confidence: float  # from 0 to 1
    source: list[tuple[int, int]]  # the starts and ends of what it translates
    start: int  # its place in the translation
    end: int
    reasons: list[Reason]  # for doubting it


@dataclass(frozen=True)
class Assessment:
    """A line's translation, with how far it can be trusted and why."""

    text: str
    confidence: float  # from 0 to 1
    unknown: list[str]  # the words that were left untranslated
    warnings: list[str]  # such as a negation that may have been lost
    memory: bool  # whether a person translated this very line
    words: list[Word]
    reasons: list[str]  # the warnings, and then the words' reasons, as sentences

    def as_json(self) -> dict[str, Any]:
        """Its fields as JSON values. `asdict` would copy each list, which takes longer than the search."""
        return vars(self) | {"words": [dict(vars(word)) for word in self.words]}


def assessments(
    segments: Sequence[Segment], found: Sequence[Translation], reads: "TextSide", writes: "TextSide", tokenized: bool
) -> list[Assessment]:
    """The assessment of each translation, which must have been asked for its links and its confidence."""
    words = writes.words([each.text for each in found], tokenized) if found else []
    return [_assessed(*own, reads) for own in zip(segments, found, words, strict=True)]


def _assessed(
    segment: Segment, translation: Translation, tokens: list[tuple[str, int, int]], reads: "TextSide"
) -> Assessment:
    text, memory = translation.text, translation.memory
    is_sure = memory or not any(map(str.isalpha, segment.text + text))
    left = [] if is_sure else untranslated(translation, segment._replace(fixed=()), reads, surely=False)
    flagged = overlapping(left)
    ratings_of, links_of = overlapping(translation.ratings), overlapping(translation.links)
    copied, words = set(map(lower, translation.copied)), []
    for _, start, end in tokens:
        confidence, reasons = (1.0, ()) if is_sure else weakest(ratings_of(start, end), translation.confidence)
        word = text[start:end]
        if left and flagged(start, end):
            confidence, reasons = min(confidence, UNSURE_WORD), (Reason.UNKNOWN,)
        elif copied and lower(word) in copied and not is_sure:
            reasons = (Reason.NAME,)
        elif not any(map(str.isalnum, word)):
            reasons = ()
        elif confidence < UNSURE_WORD and not reasons:
            reasons = (Reason.UNSURE,)
        source = sorted({link[2:] for link in links_of(start, end)})
        words.append(Word(word, round(confidence, DIGITS), source, start, end, list(reasons)))
    dropped = [word for word in translation.unknown if lower(word) in copied and lower(word) not in lower(text)]
    translated = (len(text) - sum(span.end - span.start for span in left)) / max(len(text + "".join(dropped)), 1)
    confidence = min(translation.confidence, translated) * (WARNING_FACTOR if translation.warnings else 1)
    reasons_given = [*translation.warnings, *_reasons(segment.text, words)]
    if dropped:
        reasons_given.append(f"{Reason.UNKNOWN}, and dropped: {', '.join(dict.fromkeys(dropped))}")
    confidence = 1.0 if is_sure else round(confidence, DIGITS)
    return Assessment(text, confidence, list(translation.unknown), translation.warnings, memory, words, reasons_given)


def _reasons(source: str, words: list[Word]) -> list[str]:
    """Each reason with its words. What is rare or guessed is a word of the source."""

    def named(word: Word, reason: Reason) -> str:
        own = [source[start:end] for start, end in word.source] if reason in (Reason.RARE, Reason.GUESSED) else []
        return max(own, key=len, default=word.text)

    doubtful = [word for word in words if word.reasons]
    lists = {
        reason: dict.fromkeys(named(word, reason) for word in doubtful if reason in word.reasons) for reason in Reason
    }
    return [f"{reason}: {', '.join(own)}" for reason, own in lists.items() if own]
