"""Checks a network's output for the faults that networks have, and mends what it can."""

import dataclasses
import enum
from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from pivotmt.systems.pretrained.attention import has_gap, word_links
from pivotmt.systems.pretrained.names import SHORT_TITLE
from pivotmt.systems.pretrained.network import Output
from pivotmt.systems.pretrained.showing import Shown
from pivotmt.systems.pretrained.span_finder import SpanFinder
from pivotmt.systems.pretrained.subwords import UNWRITTEN
from pivotmt.text.patterns import SPACED_CHARACTER, compiled
from pivotmt.translator.links import meet
from pivotmt.translator.punctuation import Edit, edited
from pivotmt.translator.results import Translation

_WORD = rf"{SPACED_CHARACTER}++|\w"
_ONLY_WORDS = r"[\p{L}\p{M}\s,.;:!?\-]*+"
_START = r"(?:[\p{Pd}•]++\s*+)*+(?P<letter>(?:\p{Ll}(?!\p{Lu}))?)"  # but iPhone stays
_AFTER_DOUBTFUL_STOP = (
    rf"\b(?!{SHORT_TITLE} )\p{{Lu}}\p{{L}}++\. (?=(\p{{Lu}}\p{{L}}{{0,3}})\b)"  # It was Tom. He left.
)
_UNWRITTEN = rf"(?<!\S){UNWRITTEN}++ | ?{UNWRITTEN}++$|{UNWRITTEN}++"
_UNWRITTEN_LETTER = rf"\p{{L}}{UNWRITTEN}|{UNWRITTEN}\p{{L}}"
_SHORTEST_JUDGED = 8  # subwords; a shorter text may well be half as long in another language
_SHORTEST_SHARE, _LONGEST_SHARE = 0.5, 3.0  # of the source's subwords


class Fault(enum.StrEnum):
    """What can be wrong with a draft, from the worst to the mildest."""

    LOOP = "the neural model repeated itself"
    DROPPED = "the neural model may have left out a part"
    COPIED = "the neural model left this untranslated"
    LOST = "the neural model lost a number, name or placeholder, which was put back by a guess at its place"
    INVENTED = "the neural model wrote a number or placeholder that the source lacks, which was taken out"
    CHANGED = "the neural model may have changed a number"
    MISSPELT = "a word lacks a letter that the neural model cannot write"


class Draft(NamedTuple):
    translation: Translation  # it has every fixed span, whatever its faults
    faults: list[Fault]
    lost: list[int]  # the fixed spans that the network did not write once
    may_omit: bool = False  # a sure word

    @property
    def badness(self) -> list[bool]:
        return [*(fault in self.faults for fault in Fault), bool(self.translation.doubts), self.may_omit]


def checked(shown: Shown, output: Output, draft: Translation) -> Draft:
    """`draft` has the output's text, and any links and ratings."""
    faults, lost = set(_faults_of_form(shown, output)), []
    if shown.held or not compiled(_ONLY_WORDS).fullmatch(output.text + shown.text):
        finder = SpanFinder(shown, output.text)
        if len(finder.places) < len(shown.held) and not draft.links:  # they show where to put a span back
            draft = dataclasses.replace(draft, links=word_links(shown, output))
        draft, lost = finder.restored(draft), finder.lost
        signs = {
            Fault.LOST: lost or finder.is_reordered,
            Fault.INVENTED: finder.invents,
            Fault.CHANGED: finder.lacks_digits,
        }
        faults.update(filter(signs.__getitem__, signs))
    draft = _with_plain_start(_without_unwritten(draft), shown.sentence.text)
    found = [fault for fault in Fault if fault in faults]
    return Draft(dataclasses.replace(draft, failed=str(found[0])) if found else draft, found, lost)


def _without_unwritten(draft: Translation) -> Translation:
    for found in reversed(list(compiled(_UNWRITTEN).finditer(draft.text))):
        if not any(meet(found.span(), span[:2]) for span in draft.fixed):
            draft = edited(draft, Edit(*found.span()))
    return draft


def _with_plain_start(draft: Translation, source: str) -> Translation:
    """The draft without a dash that the source lacks, as subtitles teach networks, and with the source's capital."""
    room = min((span.start for span in draft.fixed), default=len(draft.text))
    start = compiled(_START).match(draft.text, 0, room)
    if not (start and source[:1].isalnum()):
        return draft
    letter = start["letter"].title() if source[0].isupper() else start["letter"]
    return draft if start[0] == letter else edited(draft, Edit(*start.span(), letter))


def _faults_of_form(shown: Shown, output: Output) -> Iterator[Fault]:
    given, made = (compiled(_WORD).findall(text.lower()) for text in (shown.text, output.text))
    read, written = len(shown.pieces.tokens), len(output.places)
    is_long = written > _LONGEST_SHARE * read + _SHORTEST_JUDGED
    if not output.ended or is_long or _repeats(made) > _repeats(given) + 1:
        yield Fault.LOOP
    is_short = read >= _SHORTEST_JUDGED and written < _SHORTEST_SHARE * read
    if is_short or (given and not made) or has_gap(output) or _runs_on(shown.text, output.text):
        yield Fault.DROPPED
    if compiled(_UNWRITTEN_LETTER).search(output.text):
        yield Fault.MISSPELT
    if given == made and sum(word.islower() and len(word) > 2 for word in shown.free_text.split()) >= 4:
        yield Fault.COPIED


def _runs_on(given: str, made: str) -> bool:
    """Whether a stop that may have been a title's ended a sentence: it is gone, and no copied name follows it."""
    if given.count(". ") <= made.count(". "):
        return False
    after = compiled(_AFTER_DOUBTFUL_STOP).findall(given)
    return not set(after) <= set(compiled(_WORD).findall(made))


def _repeats(words: list[str]) -> int:
    """How often the commonest run of three words comes, or a word in a row."""
    runs = Counter(zip(words, words[1:], words[2:], strict=False))
    return max((count + 2 * (len(set(run)) == 1) for run, count in runs.items()), default=1)
