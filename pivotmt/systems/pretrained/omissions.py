"""Finds a single dropped word, such as a negation. Attention does not show it: a network looks at what it then drops.

With no corpus to ask, the *sure words* are those that the network translates alike among any other words. A draft that
lacks that translation has dropped the word if it is more probable without it (Vamvas and Sennrich, 2022).
"""

import math
import random
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from pivotmt.progress import track
from pivotmt.systems.pretrained.network import Network, Output
from pivotmt.systems.pretrained.subwords import Pieces
from pivotmt.text.patterns import lower
from pivotmt.translator.results import Doubt

_COMMONEST, _COMMON, _KNOWN = 45, 300, 1000  # words, from the start of the vocabulary
_SURE_CHANCE, _LEAST_CHANCE = 0.4, 0.25  # of a word's translation when it stands alone
_TRIALS = 200
_MISSES_IF_COMMONEST, _MISSES_IF_RARER = 12, 4  # each false suspect costs about as much as translating its sentence
_TRIED, _FILLERS = 3, 25  # a trial has so many words to try, two common ones, and two of the first so many
_WELL_ATTENDED = 0.4  # a subword that got more from one step was translated, which saves asking
# What a draft may gain without a word, in nats, before it is made again, and before it gets a warning.
_BOUNDS, _WARY_BOUNDS = (0.1, 0.5), (-1.0, -1.0)


def learn_sure_words(network: Network, languages: tuple[str, str]) -> dict[str, str]:
    """The common words that keep their translation in random company, each with that translation, in small letters."""

    def translated(texts: list[str]) -> list[Output]:
        return [own[0] for own in network.generate(list(map(network.pieces, texts)), languages, scores=True)]

    def among_others(tried: list[str]) -> str:
        own = [*tried, *chance.choices(common, k=2), *chance.choices(common[:_FILLERS], k=2)]
        return " ".join(chance.sample(own, len(own))).capitalize() + "."

    words, chance, misses = network.words[:_KNOWN], random.Random(0), Counter[str]()
    alone = {word: own for word, own in zip(words, translated(words), strict=True) if lower(own.text) != word}
    likely = {word: own.text for word, own in alone.items() if own.score > math.log(_LEAST_CHANCE)}
    heads = {word: lower(text) for word, text in likely.items() if text.isalpha()}
    common = [word for word in words[:_COMMON] if word in alone]
    sure = [word for word in common if word in heads and alone[word].score > math.log(_SURE_CHANCE)]
    allowed = dict.fromkeys(words[:_COMMONEST], _MISSES_IF_COMMONEST)
    for _ in track(range(_TRIALS), "finding the words that must not be dropped"):
        chance.shuffle(sure)
        groups = [sure[start : start + _TRIED] for start in range(0, len(sure), _TRIED)]
        for tried, output in zip(groups, translated(list(map(among_others, groups))), strict=True):
            misses.update(word for word in tried if heads[word] not in lower(output.text))
        sure = [word for word in sure if misses[word] <= allowed.get(word, _MISSES_IF_RARER)]
    alike = [
        word for word in words[_COMMON:] if word in heads and heads[word] in map(heads.get, sure)
    ]  # cannot, as not
    return {word: heads[word] for word in sure + alike}


class Omitted(NamedTuple):
    is_likely: bool
    doubts: tuple[Doubt, ...]  # the words of which it is clear


@dataclass(frozen=True, eq=False)
class Omissions:
    network: Network
    languages: tuple[str, str]
    heads: dict[str, str]  # each sure word's translation

    def found(self, pairs: Sequence[tuple[Pieces, Output]], wary: bool) -> list[Omitted]:
        """What each output has dropped of its source. If `wary`, it must clearly depend on a word to have kept it."""
        trials = [(row, *suspect) for row, pair in enumerate(pairs) for suspect in self._suspects(*pair)]
        given, texts = [rest for *_, rest in trials], [pairs[row][1].text for row, *_ in trials]
        scored = self.network.log_probabilities(given, texts, self.languages) if trials else []
        found, (likely, clear) = [Omitted(False, ())] * len(pairs), _WARY_BOUNDS if wary else _BOUNDS
        for (row, word, _), (_, values) in zip(trials, scored, strict=True):
            if (gain := sum(values) - pairs[row][1].score) > likely:
                found[row] = Omitted(True, found[row].doubts + (Doubt(word, self.languages[0], True),) * (gain > clear))
        return found

    def _suspects(self, source: Pieces, output: Output) -> Iterator[tuple[str, Pieces]]:
        """For each translation that comes too seldom, its least attended word, and the source without that."""
        if output.attention is None or not output.attention.size:
            return
        tokens, places = source.tokens, dict[str, list[int]]()
        for place, token in enumerate(tokens):
            head = token.startswith("▁") and self.heads.get(token[1:].lower())
            if head and not "".join(tokens[place + 1 : place + 2])[:1].isalpha():
                places.setdefault(head, []).append(place)
        for head, own in places.items():
            if lower(output.text).count(head) < len(own):
                peak, place = min(zip(output.attention[:, own].max(0).tolist(), own, strict=True))
                if peak < _WELL_ATTENDED:
                    yield tokens[place][1:], Pieces(tokens[:place] + tokens[place + 1 :], [], [])
