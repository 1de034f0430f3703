"""Sentence splitting after Punkt (Kiss and Strunk 2006), with no lists for any language."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import regex

from pivotmt import storage
from pivotmt.errors import InputError
from pivotmt.text.paragraphs import CLOSER, TERMINAL, is_mark
from pivotmt.text.patterns import compiled
from pivotmt.text.punkt_learning import (
    LONGEST_WORD,
    NUMBER,
    Evidence,
    Followers,
    core_of,
    form_before_stop,
    is_short_form,
    type_after_stop,
)

# Marks that also stand inside words, numbers and addresses end a sentence only before a space.
_AMBIGUOUS = "[.!?…․]"
_LATER_STOPS = rf"(?:{TERMINAL}|(?:\s\.){{2,}}+|\s[!?])*+"
_CANDIDATE = (
    rf"(?P<stop>[{TERMINAL};\u037e](?<!\P{{Greek}};)(?!(?<=\d．)\d){_LATER_STOPS})"
    rf"(?:{CLOSER}*+(?:\s[\p{{Pe}}\p{{Pf}}](?!\S))*+(?=\s)|(?<!{_AMBIGUOUS}|;)[\p{{Pe}}\p{{Pf}}]*+|(*SKIP)(*FAIL))"
    r"(?=\s*+(?P<next>(?:[^\w\s]{1,3}\s)?\S{1,60}))"
)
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
        evidence = Evidence([paragraph for paragraph in paragraphs if not is_mark(paragraph)])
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
        sentences, start = [], 0
        for found in () if is_mark(paragraph) else compiled(_CANDIDATE).finditer(paragraph):
            if self._is_boundary(paragraph[max(start, found.start() - LONGEST_WORD) : found.start()], found):
                sentences.append(paragraph[start : found.end()].strip())
                start = found.end()
        rest = paragraph[start:].strip()
        return [*sentences, rest] if rest else sentences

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
        if stop[-1] not in ".!?…;":
            return True
        if self.capitals and following.islower():
            return False
        starts = following.lower() in starters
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
