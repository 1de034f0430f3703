"""Sentence splitting after Punkt (Kiss and Strunk 2006), with no lists for any language."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import regex
import torch

from pivotmt import storage
from pivotmt.errors import InputError
from pivotmt.text.paragraphs import CLOSER, TERMINAL, is_mark, paragraphs_of
from pivotmt.text.patterns import compiled
from pivotmt.text.punkt_learning import NUMBER, Counts, Evidence, core_of, is_short_form, type_before_stop

__all__ = ["SentenceSplitter", "paragraphs_of"]

# Marks that also stand inside words, numbers and addresses end a sentence only before a space.
_AMBIGUOUS = "[.!?…․]"
_LATER_STOPS = rf"(?:\s?{TERMINAL}(?!\w)|{TERMINAL})*+"
_CANDIDATE = (
    rf"(?P<stop>[{TERMINAL};\u037e](?<!\P{{Greek}};)(?!(?<=\d．)\d){_LATER_STOPS})"
    rf"(?:{CLOSER}*+(?:\s[\p{{Pe}}\p{{Pf}}](?!\S))*+(?=\s)|(?<!{_AMBIGUOUS}|;)[\p{{Pe}}\p{{Pf}}]*+|(*SKIP)(*FAIL))"
    r"(?=\s*+(?P<next>(?:[^\w\s]{1,3}\s)?\S{1,60}))"
)
_CONTEXT = 60  # characters before a stop that can matter


@storage.stored("sentence-splitter")
@dataclass(frozen=True, eq=False)
class SentenceSplitter:
    """Words are kept in lower case, without their last full stop."""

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
        evidence = Evidence(Counts.of([paragraph for paragraph in paragraphs if not is_mark(paragraph)]))
        abbreviations = evidence.abbreviations()
        starts = evidence.after_sure_stops(abbreviations)
        starters = evidence.starters(starts)
        shares = evidence.shares_before(starters)
        titles = [word for word, (starting, other) in shares.items() if other >= 4 * starting + 5]
        starting, other = shares.get(NUMBER, (0, 0))
        return SentenceSplitter(
            sorted(abbreviations),
            sorted(word for word in titles if word in abbreviations or is_short_form(word)),
            sorted(evidence.collocations(abbreviations, starts)),
            sorted(starters),
            ordinals=other > starting,
            capitals=2 * sum(count for form, count in starts.items() if form[:1].islower()) <= starts.total(),
        )

    def split(self, paragraph: str) -> list[str]:
        """The paragraph's sentences. Only the white space around them is lost."""
        sentences, start = [], 0
        for found in () if is_mark(paragraph) else compiled(_CANDIDATE).finditer(paragraph):
            if self._is_boundary(paragraph[max(start, found.start() - _CONTEXT) : found.start()], found):
                sentences.append(paragraph[start : found.end()].strip())
                start = found.end()
        rest = paragraph[start:].strip()
        return [*sentences, rest] if rest else sentences

    def save(self, folder: str | Path) -> None:
        storage.save(self, folder)

    @staticmethod
    def load(folder: str | Path) -> "SentenceSplitter":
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
        word = type_before_stop(chunk)
        if not earlier and compiled(r"\W*(?:[\d.]+|[IVX]+|[A-Za-z])").fullmatch(chunk):  # the number of an item
            return False
        if found.end() > found.end("stop") and not following[0].isdigit():  # a quotation or a bracket closes
            return True
        if word in titles or f"{word} {following.lower()}" in collocations:
            return False
        if word in abbreviations or is_short_form(word):
            return starts and not compiled(r"\w\.").match(found["next"])
        return starts or not (word == NUMBER and self.ordinals)
