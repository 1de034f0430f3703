"""Which changes of an ending or a prefix leave a word's meaning alone, learned from words and their translations."""

import functools
from collections import Counter, defaultdict
from collections.abc import Mapping
from dataclasses import dataclass

from pivotmt.spelling.meanings import synonym_pairs
from pivotmt.storage import stored
from pivotmt.text.subwords import Subwords

SHORTEST_STEM, _LONGEST_AFFIX = 4, 5
_SUBWORDS = 1000
_FEWEST_EXAMPLES = 3
_LEAST_AGREEMENT = 0.25  # rare words' translations are noisy, so even a sound change agrees only about half the time

Forms = list[tuple[str, float]]
Changes = dict[str, Forms]  # an affix, to each that may replace it and how often the meaning stays


@stored("affixes")
@dataclass(frozen=True, eq=False)
class Affixes:
    endings: Changes
    prefixes: Changes  # spelt backwards

    @staticmethod
    def learn(meanings: Mapping[str, str]) -> "Affixes":
        """Learn which endings and prefixes change without changing the meaning. Each is a subword, or nothing."""
        subwords = {"", *(Subwords.learn(list(meanings), _SUBWORDS).vocabulary if meanings else ())}
        backwards = {word[::-1]: meaning for word, meaning in meanings.items()}
        return Affixes(_learn_endings(meanings, subwords), _learn_endings(backwards, {own[::-1] for own in subwords}))

    def other_endings(self, word: str) -> Forms:
        """The spellings that might be other forms of the word, each with the reliability of its change."""
        return _changed(word, self.endings)

    def other_prefixes(self, word: str) -> Forms:
        return [(form[::-1], reliability) for form, reliability in _changed(word[::-1], self.prefixes)]

    def shortened(self, word: str) -> Forms:
        """Those of `other_endings` that only lose letters."""
        return _changed(word, self._losses)

    @functools.cached_property
    def _losses(self) -> Changes:
        return {old: [(new, share) for new, share in own if old.startswith(new)] for old, own in self.endings.items()}

    def stems(self, word: str) -> list[tuple[int, int]]:
        """Where the word's stem may lie, the longest first: any prefix that can change, and an ending that can go."""
        starts = [len(prefix) for _, prefix in _cuts(word[::-1]) if prefix in self.prefixes or not prefix]
        stops = sorted({len(word), *(len(stem) for stem, _ in self.shortened(word))})
        spans = [(start, stop) for start in starts for stop in stops if SHORTEST_STEM <= stop - start < len(word)]
        return sorted(spans, key=lambda span: span[0] - span[1])


def _cuts(word: str) -> list[tuple[str, str]]:
    return [(word[:cut], word[cut:]) for cut in range(max(SHORTEST_STEM, len(word) - _LONGEST_AFFIX), len(word) + 1)]


def _changed(word: str, changes: Changes) -> Forms:
    return [(stem + new, reliability) for stem, old in _cuts(word) for new, reliability in changes.get(old, ())]


def _learn_endings(meanings: Mapping[str, str], subwords: set[str]) -> Changes:
    synonyms = defaultdict(list)
    for word, meaning in meanings.items():
        synonyms[meaning, word[:SHORTEST_STEM]].append(word)
    agreeing = Counter((first[stem:], second[stem:]) for first, second, stem in synonym_pairs(synonyms.values()))
    stems = defaultdict(set)
    for word in meanings:
        for start, ending in _cuts(word):
            if ending in subwords:
                stems[ending].add(start)
    changes: Changes = {}
    for (first, second), count in agreeing.items():
        if count >= _FEWEST_EXAMPLES and first in stems and second in stems:
            # Two imagined failures keep a change with few examples below one with many.
            reliability = count / (len(stems[first] & stems[second]) + 2)
            if reliability >= _LEAST_AGREEMENT:
                changes.setdefault(first, []).append((second, reliability))
                changes.setdefault(second, []).append((first, reliability))
    return changes
