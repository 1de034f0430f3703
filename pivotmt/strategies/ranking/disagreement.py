"""Doubt about the words that a model's other paths do not write."""

import dataclasses
from collections import defaultdict

from torch import Tensor

from pivotmt.systems.candidates import Candidates
from pivotmt.tensors.segments import best_in_group, take
from pivotmt.text.patterns import lower, unmarked
from pivotmt.translator.ratings import Rating, Reason
from pivotmt.translator.results import Translation

LOSS = 0.3  # of a word's confidence, if no other path has it


def with_disagreement(pooled: Candidates, system: Tensor, systems: int) -> Candidates:
    """The same candidates, less sure where the other systems' best differ. `system` is [H] whose each one is."""
    leaders = best_in_group(pooled.scores, pooled.sentence * systems + system, 0, 1)[0]
    best: dict[int, dict[int, set[str]]] = defaultdict(dict)  # by line and system
    owners = (take(own, leaders).tolist() for own in (pooled.sentence, system))
    for line, owner, tokens in zip(*owners, pooled.words.select(leaders).tokens(), strict=True):
        best[line][owner] = {lower(unmarked(token)) for token in tokens}

    def finish(rows: Tensor) -> list[Translation]:
        lines, owners = (take(own, rows).tolist() for own in (pooled.sentence, system))
        return [
            _disputed(each, [words for other, words in best[line].items() if other != owner])
            for each, line, owner in zip(pooled.finish(rows), lines, owners, strict=True)
        ]

    return dataclasses.replace(pooled, finish=finish)


def _disputed(translation: Translation, others: list[set[str]]) -> Translation:
    if not (others and translation.ratings):
        return translation
    ratings, factors = [], []
    for start, end, confidence, reasons in translation.ratings:
        word = lower(translation.text[start:end])
        against = sum(word not in words for words in others) / len(others) if word.isalpha() else 0.0
        factors.append(1 - LOSS * against)
        ratings.append(Rating(start, end, confidence * factors[-1], reasons + (Reason.DISPUTED,) * (against == 1)))
    confidence = translation.confidence * sum(factors) / len(factors)
    return dataclasses.replace(translation, confidence=confidence, ratings=tuple(ratings))
