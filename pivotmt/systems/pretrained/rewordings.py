"""What corrections teach a neural leg beyond their own lines: the words that people put in the place of its own."""

import difflib
import functools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from pivotmt.storage import stored
from pivotmt.systems.pretrained.attention import units
from pivotmt.text.patterns import capitalize, is_within_word, lower
from pivotmt.translator.links import meet
from pivotmt.translator.punctuation import Edit, edited
from pivotmt.translator.results import Translation

MOST_LINES = 1000  # that are taught at once; more are a corpus, not corrections of drafts
_ALIKE = 0.5  # a correction shares this much with its draft
_LONGEST = 3  # words
_SHORTEST_WORD = 4  # letters; what replaces an article or a particle depends on its sentence

Rule = tuple[str, str, str]  # a word of the source, the network's words for it, and a person's


@stored("rewordings", private="carry corrected words over to other lines")
@dataclass(frozen=True, eq=False)
class Rewordings:
    """A rule applies only where the network writes the same words for the same word, so that their endings fit."""

    rules: list[Rule]

    def taught(self, sources: Sequence[str], drafts: Sequence[Translation], targets: Sequence[str]) -> "Rewordings":
        """With the rules of these corrections, each of which overrules the earlier ones."""
        rules = {(word, old): new for word, old, new in self.rules}
        for source, draft, target in zip(sources, drafts, targets, strict=True):
            for word, old in [key for key in rules if key[1] in target and any(_places(*key, source, draft))]:
                del rules[word, old]
            rules |= {(word, old): new for word, old, new in _rules(source, draft, target)}
        return Rewordings([(*key, new) for key, new in rules.items()])

    def applied(self, source: str, draft: Translation) -> Translation:
        edits: list[Edit] = []
        for word, old, new in (rule for own in set(_words(lower(source))) for rule in self._by_word.get(own, ())):
            edits += (
                Edit(start, start + len(old), capitalize(new, False) if not start and old[0].isupper() else new)
                for start in _places(word, old, source, draft)
            )
        done = len(draft.text)
        for edit in sorted(edits, reverse=True):
            if edit.end <= done:
                draft, done = edited(draft, edit), edit.start
        return draft

    def for_copy(self, word: str) -> str:
        """A person's translation of a word that an earlier hop has only copied, or nothing."""
        for own, old, new in reversed(self._by_word.get(lower(word), ())):
            olds, news = _words(lower(old)), _words(new)
            if own in olds and len(olds) == len(news):  # its article may have changed with it
                return news[olds.index(own)]
            if len(olds) == 1 and (own in olds or word.islower()):  # Green is a name, whatever became of green
                return new
        return ""

    @functools.cached_property
    def _by_word(self) -> dict[str, list[Rule]]:
        found: dict[str, list[Rule]] = {}
        for rule in self.rules:
            found.setdefault(rule[0], []).append(rule)
        return found


def _words(text: str) -> list[str]:
    return [text[start:end] for start, end in units(text)]


def _linked(source: str, draft: Translation, start: int, end: int) -> set[str]:
    return {lower(source[slice(*link[2:])]) for link in draft.links if meet(link[:2], (start, end))}


def _places(word: str, old: str, source: str, draft: Translation) -> Iterator[int]:
    """Where a draft has these words for that word, outside its fixed spans."""
    for start, _ in units(draft.text):
        end = start + len(old)
        is_there = draft.text.startswith(old, start) and not is_within_word(draft.text, end)
        is_free = is_there and not any(meet(span[:2], (start, end)) for span in draft.fixed)
        if is_free and word in _linked(source, draft, start, end):
            yield start


def _rules(source: str, draft: Translation, target: str) -> Iterator[Rule]:
    old, new = units(draft.text), units(target)
    matcher = difflib.SequenceMatcher(None, _words(draft.text), _words(target), autojunk=False)
    is_close = matcher.ratio() >= _ALIKE or len(old) <= _LONGEST
    for kind, first, stop, new_first, new_stop in matcher.get_opcodes():
        if kind == "replace" and is_close and max(stop - first, new_stop - new_first) <= _LONGEST:
            start, end = old[first][0], old[stop - 1][1]
            before, after = draft.text[start:end], target[new[new_first][0] : new[new_stop - 1][1]]
            word = max(sorted(_linked(source, draft, start, end)), key=len, default="")
            is_words = all(own.isalpha() or own in "-'’" for own in _words(f"{before} {after}"))
            is_content = all(
                max(map(len, _words(own)), default=0) >= _SHORTEST_WORD or not own.isascii() for own in (word, before)
            )
            # A change of ending, of case or of order is the grammar of that one line.
            is_new = lower(before[:-2]) not in lower(target) and after not in draft.text
            if is_words and is_content and is_new:
                yield word, before, after
