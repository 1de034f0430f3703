"""Specific terms that come out as general words, judged by frequency and the reference, with no word lists."""

import math
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import torch

from pivotmt.experiment.analysis.tracing import Traces, commonest, is_word, steps_of
from pivotmt.phrases import STANDARD_SCORES, PhraseTable
from pivotmt.tensors.segments import expand_ranges, take, where_true
from pivotmt.text.vocabulary import Text

Ties = dict[str, dict[str, float]]  # how strongly a word is tied to each of its translations
SpecificTerms = list[dict[str, str]]  # for each sentence, its specific terms and their words in the reference

WEAKEST_TIE = 0.02


@dataclass(frozen=True)
class Generality:
    stem: int = 6  # letters; forms that begin alike count as one, so that a rare inflection is no rare term
    rare: int = 10_000  # a specific word's stem makes up less than one in so many words
    factor: int = 5  # a general word's stem is not rare, and so many times as frequent as the reference's
    common: int = 500  # but below one in so many words: commoner ones are mostly grammar


GENERALITY = Generality()


def _stem(word: str) -> str:
    return word[: GENERALITY.stem]


class Frequencies:
    def __init__(self, texts: Iterable[Text]) -> None:
        self.counts: Counter[str] = Counter()
        for text in texts:
            counts = torch.bincount(text.sentences.values, minlength=len(text.vocabulary)).tolist()
            for word, count in zip(text.vocabulary.words, counts, strict=True):
                if is_word(word):
                    self.counts[_stem(word)] += count
        self.total = max(self.counts.total(), 1)

    def share(self, word: str) -> float:
        return self.counts[_stem(word)] / self.total

    def is_rare(self, word: str) -> bool:
        return self.share(word) < 1 / GENERALITY.rare


def _ties(table: PhraseTable, words: Sequence[str]) -> Ties:
    """One-word entries, tied by the geometric mean of their probabilities in the two directions."""
    sources = Text.from_tokens([[word] for word in words], table.device).in_vocabulary(table.source_vocabulary)
    owner, rows = expand_ranges(*table.row_ranges(sources))  # [options] each
    columns = [STANDARD_SCORES.index(name) for name in ("inverse_phrase", "direct_phrase")]
    ties, targets = take(table.scores, rows)[:, columns].mean(1), take(table.targets, rows)  # [options], [options, W]
    kept = where_true((ties >= math.log(WEAKEST_TIE)) & ((targets != 0).sum(1) == 1))
    found: Ties = {word: {} for word in words}
    for number, target, tie in zip(*(take(each, kept).tolist() for each in (owner, targets[:, 0], ties)), strict=True):
        found[words[number]][table.target_vocabulary.words[target]] = math.exp(tie)
    return found


def ties_along(routes: Sequence[Sequence[PhraseTable]], words: Sequence[str]) -> Ties:
    """The words' ties to target words: multiplied along each route, and summed over routes and pivot words."""
    total: Ties = {word: {} for word in words}
    for tables in routes:
        reached = [(word, word, 1.0) for word in words]
        for table in tables:
            step = _ties(table, list(dict.fromkeys(last for _, last, _ in reached)))
            reached = [(word, new, tie * more) for word, last, tie in reached for new, more in step[last].items()]
        for word, last, tie in reached:
            total[word][last] = total[word].get(last, 0) + tie
    return total


def specific_terms(
    sentences: Sequence[Iterable[str]], references: Sequence[set[str]], ties: Ties, target: Frequencies
) -> SpecificTerms:
    """The rare words, which `ties` lists, whose strongest tie in the reference is rare too."""
    terms: SpecificTerms = [{} for _ in sentences]
    for own, sentence, reference in zip(terms, sentences, references, strict=True):
        for word in filter(ties.__contains__, sentence):
            found = sorted(filter(is_word, reference.intersection(ties[word])))
            if found and target.is_rare(best := max(found, key=ties[word].__getitem__)):
                own[word] = best
    return terms


def generalised(
    traces: Traces, terms: SpecificTerms, target: Frequencies, references: Sequence[set[str]]
) -> dict[str, Any]:
    examples = []
    for number, (sentence, own, reference) in enumerate(zip(traces, terms, references, strict=True)):
        for word, expected in own.items():
            trace = sentence.get(word)
            if trace and trace.stopped is None and trace.images[-1]:
                rarest = min(trace.images[-1], key=target.share)
                commoner = GENERALITY.factor * target.share(expected) <= target.share(rarest) < 1 / GENERALITY.common
                if commoner and not target.is_rare(rarest) and _stem(rarest) not in map(_stem, reference):
                    examples.append({"line": number + 1, "steps": steps_of(word, trace), "reference": expected})
    specific = sum(map(len, terms))
    return {"specific": specific, "generalised": len(examples), "generalised_examples": commonest(examples)}
