"""Letters that one resource writes where another has others, such as u for o, learned from words that mean the same."""

import functools
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from pivotmt.spelling.meanings import shared_start, synonym_pairs
from pivotmt.storage import stored

_SHORTEST_WORD, _LONGEST_CHANGE = 4, 2  # letters
_FEWEST_EXAMPLES = 8
_FEWEST_WORDS = 200  # of a resource whose habits can be told
_LEAST_CONTRAST = 4.0  # between two resources' use of the letters; inflection changes letters too, but in all alike
_LEAST_AGREEMENT = 0.2  # resources also translate a word differently, so even a sound rule agrees in a minority
_COMMON = 5  # occurrences


@stored("spelling-variants")
@dataclass(frozen=True, eq=False)
class Variants:
    rules: dict[str, str]  # letters, and what stands for them in the resources that lack them

    @staticmethod
    def learn(meanings: Mapping[str, str], resources: Sequence[Mapping[str, int]]) -> "Variants":
        """Learn the changes of spelling that keep a word's meaning. Each of `resources` counts its words."""
        texts = [" ".join(counts) for counts in resources if len(counts) >= _FEWEST_WORDS]

        @functools.cache
        def contrast(letters: str) -> float:
            highest = max(text.count(letters) / len(text) for text in texts)
            return highest / min((text.count(letters) + 1) / len(text) for text in texts)

        rules: dict[str, str] = {}
        for change, count in _changes(meanings).most_common() if len(texts) > 1 else ():
            if count < _FEWEST_EXAMPLES:
                break
            new, old = sorted(change, key=contrast)
            settled = any(letters in part for letters in rules for part in change) or old in rules.values()
            if not settled and contrast(old) >= _LEAST_CONTRAST and _agreement(meanings, old, new) >= _LEAST_AGREEMENT:
                rules[old] = new
        return Variants(rules)

    def key(self, word: str) -> str:
        """A form that all spellings of a word share."""
        for old, new in self.rules.items():
            word = word.replace(old, new)
        return word.replace("-", "")

    def merges(self, meanings: Mapping[str, str], resources: Sequence[Mapping[str, int]]) -> dict[str, str]:
        """Each word that is a rarer spelling of another, with that other. `meanings` has the commonest words first."""

        def differ(word: str, other: str) -> bool:
            is_name = any(meanings[own] == own for own in (word, other))
            coexist = any(_are_both_used(counts.get(word, 0), counts.get(other, 0)) for counts in resources)
            return meanings[word] != meanings[other] and (is_name or coexist)

        commonest: dict[str, str] = {}
        found = ((word, commonest.setdefault(self.key(word), word)) for word in meanings if self.rules)
        return {word: usual for word, usual in found if word != usual and not differ(word, usual)}


def _are_both_used(first: int, second: int) -> bool:
    return min(first, second) >= max(_COMMON, (first + second) / 4)


def _changes(meanings: Mapping[str, str]) -> Counter[tuple[str, str]]:
    """The short inner parts by which words of one meaning differ. Changes at a word's ends are affixes."""
    synonyms = defaultdict(list)
    for word, meaning in meanings.items():
        if len(word) >= _SHORTEST_WORD:
            synonyms[meaning, word[0], word[-1]].append(word)
    found: Counter[tuple[str, str]] = Counter()
    for first, second, start in synonym_pairs(synonyms.values()):
        end = shared_start(first[start:][::-1], second[start:][::-1])
        parts = first[start : len(first) - end], second[start : len(second) - end]
        if all(0 < len(part) <= _LONGEST_CHANGE for part in parts):
            found[parts] += 1
    return found


def _agreement(meanings: Mapping[str, str], old: str, new: str) -> float:
    """How often two words that differ by this change alone mean the same."""
    same = [
        meaning == other
        for word, meaning in meanings.items()
        if old in word and len(word) >= _SHORTEST_WORD and (other := meanings.get(word.replace(old, new)))
    ]
    return sum(same) / (len(same) + 2)
