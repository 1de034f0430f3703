"""What the apostrophe does in a language, learned from its text.

One habit is chosen for the whole corpus, not for each word, so that two corpora of one language agree.
"""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from pivotmt.storage import stored
from pivotmt.text.patterns import compiled

_SHORT = 2  # letters in the commonest clitics: l', qu', 's, 'll
_LETTERS = r"[\p{L}\p{M}]++"


@stored("apostrophes")
@dataclass(frozen=True, eq=False)
class Apostrophes:
    # elision: l' homme. suffix: commission 's. inner: part of a word between letters. letter: at its ends too.
    habit: str
    clitics: list[str]  # the elided words or the suffixes, which are known even when a stray space parts them

    @staticmethod
    def learn(text: str) -> "Apostrophes":
        """From normalised, lowercased lines."""
        around = compiled(rf"'(?<=({_LETTERS})')(?=( ?)({_LETTERS}))").findall(text)
        pairs = Counter((left, right) for left, gap, right in around if not gap or min(len(left), len(right)) <= _SHORT)
        if not pairs:
            return Apostrophes(_habit_without_clitics(text), [])
        # How often each word stands alone, away from any apostrophe.
        free = Counter(text.replace("' ", "'").replace(",", " ").replace(".", " ").split())
        # Beside a clitic stands a longer part that is a word in itself; beside a letter stands a mere syllable.
        elisions = sum(len(left) < len(right) > _SHORT and right in free for left, right in pairs)
        suffixes = sum(len(right) < len(left) > _SHORT and left in free for left, right in pairs)
        if 4 * max(elisions, suffixes) < len(pairs):
            return Apostrophes(_habit_without_clitics(text), [])
        side = 0 if elisions > suffixes else 2
        bound = Counter(parts[side] for parts in around if not parts[1] or len(parts[side]) <= _SHORT)
        clitics = sorted(clitic for clitic, count in bound.items() if count > free[clitic])
        return Apostrophes("suffix" if side else "elision", clitics)

    @cached_property
    def _clitics(self) -> frozenset[str]:
        return frozenset(self.clitics)

    def rejoin(self, lines: Sequence[str]) -> Sequence[str]:
        """Close the stray space in "Commission' s"."""
        if self.habit != "suffix":
            return lines

        def closed(match: re.Match[str]) -> str:
            return "'" + match[1] if match[1].lower() in self._clitics else match[0]

        stray = re.compile(r"'(?<=\w')\s+(\w+)")
        return [stray.sub(closed, line.replace("’", "'")) if "'" in line or "’" in line else line for line in lines]

    def split(self, word: str) -> list[str]:
        """The tokens of a word that has apostrophes inside it or at its ends."""
        core = word.strip("'")
        before, after = ["'"] * word.startswith("'"), ["'"] * word.endswith("'")
        if self.habit == "letter" and not (before and after):
            return [word]
        *heads, last = parts = core.split("'")
        if self.habit == "elision":
            if after and not (before and not heads) and (len(last) <= _SHORT or last.lower() in self._clitics):
                last, after = last + "'", []
            return [*before, *(head + "'" for head in heads), last, *after]
        if self.habit != "suffix":
            return [*before, core, *after]
        tokens = [parts[0], *("'" + part for part in parts[1:])]
        if heads and len(parts[0]) == 1 and len(parts[1]) > _SHORT:  # o'clock, O'Brien
            tokens[:2] = [tokens[0] + tokens[1]]
        elif before and not after and core.lower() in self._clitics:
            return [word]
        return [*before, *tokens, *after]


def _habit_without_clitics(text: str) -> str:
    """Quotation marks come in pairs. Where many lines have a lone apostrophe at a word's end, it is a letter."""
    lines = text.split("\n")
    edges = [len(compiled(r"'(?:(?<!\w')|(?!\w))").findall(line)) for line in lines if "'" in line]
    lone = sum(count % 2 for count in edges)
    return "letter" if 2 * lone > sum(map(bool, edges)) and 20 * lone > len(lines) else "inner"
