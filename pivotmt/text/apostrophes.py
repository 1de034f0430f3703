"""What the apostrophe does in a language, learned from its text.

One habit is chosen for the whole corpus, not for each word, so that two corpora of one language agree.
"""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import regex

from pivotmt.storage import stored
from pivotmt.text.patterns import compiled

_SHORT = 2  # letters in the commonest clitics: l', qu', 's, 'll
_RAREST = 15_000  # characters for each clitic; rarer ones come from foreign names
# The letters before an apostrophe, a space or none, and the letters after it. The s of '%s' is no word.
_AROUND = r"'(?<=(?<![%)])([\p{L}\p{M}]++)')(?=( ?)([\p{L}\p{M}]++))"
_LOOKALIKE = r"[´`‘′＇](?<=(?<![\w`])(?P<elision>\p{L}{1,30}).)(?=(?P<suffix>\p{L}++))"


@stored("apostrophes")
@dataclass(frozen=True, eq=False)
class Apostrophes:
    # elision: l' homme. suffix: commission 's. inner: part of a word between letters. letter: at its ends too.
    habit: str
    clitics: list[str]  # the elided words or the suffixes, which are known even when a stray space parts them

    @staticmethod
    def learn(text: str) -> "Apostrophes":
        """Learn how a language uses apostrophes, from normalised, lowercased lines."""
        around = compiled(_AROUND).findall(text)
        if len(around) * _RAREST < len(text):
            return Apostrophes(_habit_without_clitics(text), [])
        # How often each word stands alone, away from any apostrophe.
        free = Counter(text.replace("' ", "'").replace(",", " ").replace(".", " ").split())
        elided, suffixed = (_clitics(around, side, free) for side in (0, 2))
        pairs = Counter((left, right) for left, gap, right in around if not gap)
        if 10 * pairs.total() < len(around):  # the text is tokenised, as in "l' homme"
            pairs = Counter((left, right) for left, _, right in around if left in elided or right in suffixed)
        # Beside a clitic stands a longer part that is a word in itself; beside a letter stands a mere syllable.
        elisions = [pair for pair in pairs if len(pair[0]) < len(pair[1]) > _SHORT and pair[1] in free]
        suffixes = [pair for pair in pairs if len(pair[1]) < len(pair[0]) > _SHORT and pair[0] in free]
        habit, evidence, clitics = max(
            ("suffix", suffixes, suffixed), ("elision", elisions, elided), key=lambda choice: len(choice[1])
        )
        # In a small text few words recur, so few of the hosts can be expected to stand alone too.
        recurring = sum(count > 1 for count in free.values()) / max(len(free), 1)
        if 2 * len(evidence) < recurring * len(pairs) or sum(pairs[pair] for pair in evidence) * _RAREST <= len(text):
            return Apostrophes(_habit_without_clitics(text), [])
        return Apostrophes(habit, sorted(clitics))

    @property
    def has_clitics(self) -> bool:
        return self.habit in ("elision", "suffix")

    @cached_property
    def _known(self) -> frozenset[str]:
        return frozenset(self.clitics)

    def straightened(self, text: str) -> str:
        """The text with an apostrophe for each sign that was typed for one beside a known clitic, as in l´eau."""

        def plain(found: regex.Match[str]) -> str:
            return "'" if found[self.habit].lower() in self._known else found[0]

        return compiled(_LOOKALIKE).sub(plain, text) if self.clitics else text

    def rejoin(self, lines: Sequence[str]) -> Sequence[str]:
        """Close the stray space in "Commission' s". A longer suffix might be a word after a quotation."""
        if self.habit != "suffix":
            return lines

        def closed(match: re.Match[str]) -> str:
            return "'" + match[1] if match[1].lower() in self._known else match[0]

        stray = re.compile(r"'(?<=\w')\s+(\w)\b")
        return [stray.sub(closed, line.replace("’", "'")) if "'" in line or "’" in line else line for line in lines]

    def split(self, word: str) -> list[str]:
        """The tokens of a word that has apostrophes inside it or at its ends."""
        core = word.strip("'")
        before, after = ["'"] * word.startswith("'"), ["'"] * word.endswith("'")
        if self.habit == "letter" and not (before and after):
            return [word]
        *heads, last = parts = core.split("'")
        if self.habit == "elision":
            if after and not (before and not heads) and (len(last) <= _SHORT or last.lower() in self._known):
                last, after = last + "'", []
            return [*before, *(head + "'" for head in heads), last, *after]
        if self.habit != "suffix":
            return [*before, core, *after]
        tokens = [parts[0], *("'" + part for part in parts[1:])]
        if heads and len(parts[0]) == 1 and len(parts[1]) > _SHORT:  # o'clock, O'Brien
            tokens[:2] = [tokens[0] + tokens[1]]
        elif before and not after and core.lower() in self._known:
            return [word]
        return [*before, *tokens, *after]


def are_twins(text: str) -> bool:
    """Whether U+02BC is just an apostrophe: the text prefers the plain one, or parts clitics with it."""
    return (
        text.count("ʼ") <= len(compiled(_AROUND).findall(text)) or Apostrophes.learn(text.replace("ʼ", "'")).has_clitics
    )


def _clitics(around: list[tuple[str, str, str]], side: int, free: Counter[str]) -> set[str]:
    """The parts on one side of the apostrophe that stand there more often than alone."""
    bound = Counter(parts[side] for parts in around if not parts[1] or len(parts[side]) <= _SHORT)
    return {part for part, count in bound.items() if count > free[part]}


def _habit_without_clitics(text: str) -> str:
    """What apostrophes are: letters where many lines have a lone one at a word's end, since quotes come in pairs."""
    lines = text.split("\n")
    edge = compiled(r"'(?:(?<!\w')(?=(\w)?)|(?<=\w{3}')(?!\w| \w\b))")
    edges = [edge.findall(line) for line in lines if "'" in line]  # the letter after each, if it starts a word
    lone = sum(len(own) % 2 == 1 or (bool(own) and all(own)) for own in edges)
    return "letter" if 2 * lone > sum(map(bool, edges)) and 20 * lone > len(lines) else "inner"
