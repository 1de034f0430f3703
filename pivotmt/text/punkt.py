"""Sentence splitting after Punkt (Kiss and Strunk 2006), with no lists for any language."""

import itertools
import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import regex

from pivotmt import storage
from pivotmt.errors import InputError
from pivotmt.text.paragraphs import CLOSER, TERMINAL, is_mark
from pivotmt.text.patterns import UNSPACED_LETTER, compiled
from pivotmt.text.punkt_learning import (
    INVISIBLE,
    LONGEST_WORD,
    NUMBER,
    Evidence,
    Followers,
    core_of,
    form_before_stop,
    is_short_form,
    type_after_stop,
    visible,
)

# Marks that also stand inside words, numbers and addresses end a sentence only before a space.
_AMBIGUOUS = "[.!?…․]"
_LATER_STOPS = rf"(?:{TERMINAL}|(?:\s\.){{2,}}+|\s[!?])*+"
# What typists write for a script's own full stop.
_LOOKALIKE = r"፡፡|::(?<=\p{Ethiopic}\s?::)|:(?<=\p{Armenian}:)|\|(?<=[\p{Devanagari}\p{Bengali}\p{Gurmukhi}]\s?\|)\|?+"
_NOTES = r"(?:\[[^\[\]]{1,24}+\]|[⁰¹²³⁴-⁹†‡]++)*+"  # references to footnotes
_CANDIDATE = (
    rf"(?P<stop>(?:[{TERMINAL};\u037e](?<!\P{{Greek}};)(?!(?<=\d．)\d)|{_LOOKALIKE}){_LATER_STOPS})"
    rf"(?:(?P<closers>{CLOSER}*+(?:\s[\p{{Pe}}\p{{Pf}}](?!\S))*+){_NOTES}(?=\s)"
    rf"|(?<!{_AMBIGUOUS}|;)(?P<closers>[\p{{Pe}}\p{{Pf}}]*+){_NOTES}|(*SKIP)(*FAIL))"
    r"(?=\s*+(?P<next>(?:[^\w\s]{1,3}\s)?\S{1,60}))"
)
# A quick test that spares most lines the search: these ranges have no stop and nothing invisible.
_MAY_END = re.compile(r"[^\x00-\x20\x22-\x2d\x2f-\x3e\x40-\u036f\u0400-\u04ff\u2010-\u2023]")
_QUOTE = r"\p{Quotation_Mark}"
_INTRODUCED = rf"(?r)[:,：，،፦]\s?{_QUOTE}(?:\P{{Quotation_Mark}}|(?<=\w)['’](?=\w))*"
_SHORT_CLAUSE = r"(?:\s++[\w'’\-]++){2,4}+[.,;]"
_UNSPACED_VERB = r"\p{Hiragana}|\p{L}{1,10}+[。，、：]|\p{Line_Break=Complex_Context}"  # a particle, or a short clause
_LONGEST_QUOTATION = 1000  # characters
_SAMPLE = 1_500_000  # characters


@storage.stored("sentence-splitter")
@dataclass(frozen=True, eq=False)
class SentenceSplitter:
    """Cuts paragraphs into sentences. Its words are kept in lower case, without their last full stop."""

    abbreviations: list[str]
    titles: list[str]  # abbreviations that never end a sentence
    collocations: list[str]  # two words with a space between them
    starters: list[str]  # words that have a capital, or follow an abbreviation, only where a sentence starts
    ordinals: bool  # whether a full stop after a small number usually makes it an ordinal
    capitals: bool  # whether no sentence starts in lower case

    @staticmethod
    def learn(paragraphs: Sequence[str]) -> "SentenceSplitter":
        if isinstance(paragraphs, str):
            raise InputError("expected a list of paragraphs, not one string; write [text]")
        evidence = Evidence([visible(paragraph) for paragraph in paragraphs if not is_mark(paragraph)])
        abbreviations = evidence.abbreviations() | evidence.before_names()
        starts = evidence.sure_starts(abbreviations)
        starters = evidence.starters(starts)
        followers = evidence.followers(starters)
        titles = [word for word, after in followers.items() if after.others >= 4 * after.starters + 5]
        after_numbers = followers.get(NUMBER, Followers(0, 0))
        return SentenceSplitter(
            sorted(abbreviations),
            sorted(word for word in titles if word in abbreviations or is_short_form(word)),
            sorted(evidence.collocations(abbreviations, starts)),
            sorted(starters),
            ordinals=after_numbers.others > after_numbers.starters,
            capitals=2 * sum(count for form, count in starts.items() if form[:1].islower()) <= starts.total(),
        )

    @staticmethod
    def learn_from_sample(lines: Sequence[str]) -> "SentenceSplitter":
        """Learn in bounded time, from lines spread evenly over a corpus."""
        return SentenceSplitter.learn([line[:_SAMPLE] for line in lines[:: sum(map(len, lines)) // _SAMPLE + 1]])

    def split(self, paragraph: str) -> list[str]:
        """The paragraph's sentences. Only the white space around them is lost."""
        ends = [0]
        if _MAY_END.search(paragraph, 0, len(paragraph) - 1) and not is_mark(paragraph):
            text = visible(paragraph)
            for found in compiled(_CANDIDATE).finditer(text):
                if self._is_boundary(text[max(ends[-1], found.start() - LONGEST_WORD) : found.start()], found):
                    ends.append(found.end())
            if len(text) < len(paragraph) and len(ends) > 1:  # invisible marks stay with what they follow
                places = [shown.start() for shown in compiled(f"[^{INVISIBLE}]").finditer(paragraph)]
                ends[1:] = [places[end] for end in ends[1:]]
        sentences = (paragraph[start:stop].strip() for start, stop in itertools.pairwise([*ends, len(paragraph)]))
        return list(filter(None, sentences))

    def save(self, folder: str | Path) -> None:
        storage.save(self, folder)

    @staticmethod
    def load(folder: str | Path) -> "SentenceSplitter":
        import torch  # splitting itself does without it

        return storage.load(folder, SentenceSplitter, torch.device("cpu"))

    @cached_property
    def _sets(self) -> list[frozenset[str]]:
        return list(map(frozenset, (self.abbreviations, self.titles, self.collocations, self.starters)))

    def _is_boundary(self, before: str, found: regex.Match[str]) -> bool:
        abbreviations, titles, collocations, starters = self._sets
        stop, following = found["stop"], core_of(found["next"])
        if not before.strip() or found["next"][0] in ",;:、，" or not following:
            return False
        starts = following.lower() in starters
        if compiled(_QUOTE).search(found["closers"]) and _verb_follows(found, following, starts):
            return False
        if stop[-1] not in ".!?…;":
            return True
        if self.capitals and following.islower():
            return False
        if stop[-1] == "…" or stop.count(".") > 1:
            return before[-1] not in "([" and (starts or following.istitle())
        if stop != "." or before[-1].isspace():
            return before[-1] not in "(["
        *earlier, chunk = before.split()
        word = form_before_stop(chunk).lower()
        if not earlier and compiled(r"\W*(?:[\d.]+|[IVX]+|[A-Za-z])").fullmatch(chunk):  # the number of an item
            return False
        if found.end() > found.end("stop") and not following[0].isdigit():  # a quotation or a bracket closes
            return True
        if word in titles or f"{word} {type_after_stop(following)}" in collocations:
            return False
        if word in abbreviations or is_short_form(word):
            return starts and not compiled(r"\w\.").match(found["next"])
        return starts or not (word == NUMBER and self.ordinals)


def _verb_follows(found: regex.Match[str], following: str, starts: bool) -> bool:
    """Whether a sentence goes on after a quotation to say who spoke, as in: "Why?" Ann asked."""
    text, stop = found.string, found.start()
    if not found["next"][0].isalpha():
        return False
    if following[0].islower():
        return True
    if compiled(_INTRODUCED).match(text, max(stop - _LONGEST_QUOTATION, 0), stop):  # that has been said
        return False
    if not following[0].isupper():  # a script without capitals
        return not compiled(UNSPACED_LETTER).match(following) or bool(compiled(_UNSPACED_VERB).match(found["next"]))
    is_name = not starts or len(following) == 1
    return is_name and found["stop"][-1] in "!?" and bool(compiled(_SHORT_CLAUSE).match(text, found.end()))
