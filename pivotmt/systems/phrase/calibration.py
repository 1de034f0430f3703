"""From evidence to confidence: one logistic model for words and one for lines, fitted on a dev set."""

import dataclasses
import itertools
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import torch
from torch import Tensor

from pivotmt.storage import stored
from pivotmt.systems.phrase.default_calibration import LINE_WEIGHTS, WORD_WEIGHTS
from pivotmt.systems.phrase.evidence import Columns, Evidence
from pivotmt.tensors.segments import repeatable_sum, take, weighted_sums
from pivotmt.text.text_side import TextSide
from pivotmt.translator.ratings import Rating, Reason, overlapping
from pivotmt.translator.results import Translation

FEWEST_LINES, MOST_LINES = 100, 500  # of a dev set, to fit on
WORD_RESTRAINT, LINE_RESTRAINT = 100.0, 80.0  # how firmly the weights of standardised columns keep their defaults
NEWTON_STEPS = 8
BIAS = "bias"
_REASONS = {"rare": Reason.RARE, "respelt": Reason.GUESSED}

Weights = dict[str, float]


@stored("confidence-calibration")
@dataclass(frozen=True, eq=False)
class Calibration:
    """Gives the chance that a word is in a person's translation, and a line's expected chrF against that, over 100."""

    words: Weights = field(default_factory=WORD_WEIGHTS.copy)
    lines: Weights = field(default_factory=LINE_WEIGHTS.copy)

    def rated(self, evidence: Evidence, translations: list[Translation], places: Tensor) -> list[Translation]:
        """The translations with their confidence. `places` are [M, 2] the characters of their tokens."""
        if not len(places):
            return translations
        of_words = _chances(_word_columns(evidence), self.words)
        of_lines = _chances(_line_columns(evidence, of_words), self.lines).tolist()
        flags = zip(*(evidence.words[name].tolist() for name in _REASONS), strict=True)
        ratings: list[list[Rating]] = [[] for _ in translations]
        for row, (start, end), chance, own in zip(
            evidence.row.tolist(), places.tolist(), of_words.tolist(), flags, strict=True
        ):
            if start < end:
                ratings[row].append(Rating(start, end, chance, tuple(itertools.compress(_REASONS.values(), own))))
        return [
            dataclasses.replace(each, confidence=chance, ratings=tuple(own))
            for each, chance, own in zip(translations, of_lines, ratings, strict=True)
        ]


@dataclass(frozen=True, eq=False)
class Sample(Calibration):
    """Stands in for a pair's calibration while it translates at most `MOST_LINES`, and keeps the evidence."""

    seen: list[tuple[Evidence, list[Translation], Tensor]] = field(default_factory=list)

    def rated(self, evidence: Evidence, translations: list[Translation], places: Tensor) -> list[Translation]:
        self.seen.append((evidence, translations, places))
        return translations

    def outcomes(self, references: Sequence[str], writes: TextSide) -> tuple[Evidence, Tensor, Tensor]:
        """The evidence; [M] whether each token's word is in its reference; and [H] each line's chrF, over 100."""
        from pivotmt.metrics.scores import Scorer  # translating must not wait for it

        ((evidence, translations, places),) = self.seen
        texts = [each.text for each in translations]
        expected = [{word.lower() for word, *_ in line} for line in writes.words(references, False)]
        right = [
            overlapping([Rating(start, end, 1.0) for word, start, end in line if word.lower() in wanted])
            for line, wanted in zip(writes.words(texts, False), expected, strict=True)
        ]
        is_right = [bool(right[row](*place)) for row, place in zip(evidence.row.tolist(), places.tolist(), strict=True)]
        chrf = Scorer([references], lowercase=False).chrf
        scores = [chrf.score(line) / 100 for line in chrf.statistics(texts)[0].tolist()]
        return evidence, evidence.sizes.new_tensor(is_right), evidence.sizes.new_tensor(scores)


def calibrated(
    translate: Callable[[Calibration, list[str]], object],
    sources: Sequence[str],
    references: Sequence[str],
    writes: TextSide,
) -> Calibration | None:
    """A calibration for the pair that `translate` runs with a given one, or None if the dev set is too small."""
    pairs = [pair for pair in zip(sources, references, strict=True) if all(map(str.strip, pair))]
    if len(pairs) < FEWEST_LINES:
        return None
    pairs, sample = pairs[:: -(-len(pairs) // MOST_LINES)], Sample()
    translate(sample, [source for source, _ in pairs])
    return fitted(*sample.outcomes([reference for _, reference in pairs], writes), Calibration())


def fitted(evidence: Evidence, is_right: Tensor, scores: Tensor, prior: Calibration) -> Calibration:
    """The calibration for these outcomes, as `Sample.outcomes` gives them, drawn towards a prior one."""
    of_words = _word_columns(evidence)
    words = _fit(of_words, is_right, prior.words, WORD_RESTRAINT)
    columns = _line_columns(evidence, _chances(of_words, words))
    return Calibration(words, _fit(columns, scores, prior.lines, LINE_RESTRAINT))


def _means(evidence: Evidence, values: Tensor) -> Tensor:
    """[H, K] the means of [M, K] values over each line's characters."""
    sizes = evidence.sizes[:, None]
    sums = repeatable_sum(torch.cat([values * sizes, sizes], 1), evidence.row, len(evidence.lines["length"]))
    return sums[:, :-1] / sums[:, -1:].clamp(min=1)


def _word_columns(evidence: Evidence) -> Columns:
    """A word's own values, and its line's."""
    return evidence.words | {name: take(own, evidence.row) for name, own in evidence.lines.items()}


def _line_columns(evidence: Evidence, of_words: Tensor) -> Columns:
    columns = evidence.words | {"confidence": of_words}
    means = _means(evidence, torch.stack(list(columns.values()), 1)).unbind(1)
    extremes = {"short_and_sure": (means[-1] - 0.5) * evidence.lines["shortness"]}  # short lines vary most
    return evidence.lines | extremes | {f"mean_{name}": own for name, own in zip(columns, means, strict=True)}


def _chances(columns: Columns, weights: Weights) -> Tensor:
    sums = weighted_sums(torch.stack(list(columns.values()), 1), [weights.get(name, 0.0) for name in columns])
    return (sums + weights[BIAS]).sigmoid().float()


def _fit(columns: Columns, wanted: Tensor, prior: Weights, restraint: float) -> Weights:
    """Logistic regression by Newton's method, for the columns that the prior has, and drawn towards its weights."""
    names = [name for name in prior if name in columns]
    values = torch.stack([*(columns[name] for name in names), torch.ones_like(wanted)], 1).cpu().double()  # [N, K]
    start, wanted = values.new_tensor([prior[name] for name in (*names, BIAS)]), wanted.cpu().double()
    pull = restraint * (values.var(0) + 0.01)  # [K]; so the bias is almost free
    weights = torch.zeros_like(start)  # from here, the steps do not overshoot
    for _ in range(NEWTON_STEPS):
        chances = (values @ weights).sigmoid()
        slope = values.T @ (chances - wanted) + pull * (weights - start)
        weights -= torch.linalg.solve((values.T * (chances * (1 - chances))) @ values + pull.diag(), slope)
    return {name: round(weight, 3) for name, weight in zip((*names, BIAS), weights.tolist(), strict=True)}
