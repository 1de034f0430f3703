"""What becomes of the test set's words: covered, unknown, lost on the way, or made more general."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import torch

from pivotmt.experiment.tracing import Trace, Traces, is_word
from pivotmt.systems.candidates import Translation
from pivotmt.systems.phrase_based import PhraseBased
from pivotmt.tensors.segments import take
from pivotmt.text.vocabulary import Text

COVERED_LENGTHS = 3
EXAMPLES = 8


@dataclass(frozen=True)
class Generality:
    """The definition of a specific term and of a general one."""

    stem: int = 6  # letters; forms that begin alike count as one, so that a rare inflection is no rare term
    rare: int = 10_000  # a specific term's stem makes up less than one in so many words
    least_seen: int = 3  # with fewer occurrences, its translation is a guess of the aligner
    factor: int = 10  # a general word's stem is so many times as frequent
    common: int = 1000  # but below one in so many words: commoner ones are mostly grammar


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

    def is_specific(self, word: str) -> bool:
        return GENERALITY.least_seen <= self.counts[_stem(word)] < self.total / GENERALITY.rare


def _covered(leg: PhraseBased, lines: Sequence[str]) -> list[float | None]:
    """The share of the lines' runs of 1, 2, ... tokens for which the table has a translation."""
    table = leg.model.table
    sentences = leg.processing.source.encode(lines, leg.device).in_vocabulary(table.source_vocabulary)
    spans = table.sources.find_spans(sentences)[:, :COVERED_LENGTHS].contiguous()  # [tokens, lengths]
    has_pairs = take(table.offsets, spans.flatten() + 1) > take(table.offsets, spans.flatten())
    found = has_pairs.view_as(spans).sum(0).tolist() + [0] * COVERED_LENGTHS
    runs = [int((sentences.lengths - length).clamp(min=0).sum()) for length in range(COVERED_LENGTHS)]
    return [round(part / whole, 4) if whole else None for part, whole in zip(found, runs, strict=False)]


def coverage(legs: Sequence[PhraseBased], lines: Sequence[str], found: Sequence[Translation]) -> list[dict[str, Any]]:
    """Each hop's, of the text that it was really given."""
    inputs = [lines, *([each.pivot_texts[hop] for each in found] for hop in range(len(legs) - 1))]
    return [
        {"source": leg.source, "target": leg.target, "runs": _covered(leg, own)}
        for leg, own in zip(legs, inputs, strict=True)
    ]


def _steps(word: str, trace: Trace) -> list[str]:
    return [word, *map(" ".join, trace.images)]


def _commonest(examples: Iterable[dict[str, Any]]) -> list[dict[str, Any]]:
    """The first example of each of the words that have most."""
    by_word: dict[str, list[dict[str, Any]]] = {}
    for example in examples:
        by_word.setdefault(example["steps"][0], []).append(example)
    return [own[0] | {"times": len(own)} for own in sorted(by_word.values(), key=lambda own: -len(own))[:EXAMPLES]]


def losses(traces: Traces, others: dict[str, Traces], references: Sequence[set[str]]) -> dict[str, Any]:
    """Words that the first hop does not know, and those that it translates into words that a later hop does not."""
    counts = Counter(dict.fromkeys(("words", "unknown", "unknown_saved", "lost", "lost_saved", "lost_harmless"), 0))
    examples = []
    for number, sentence in enumerate(traces):
        counts["words"] += len(sentence)
        for word, trace in sentence.items():
            if trace.stopped is None:
                continue
            rivals = {name: other[number][word] for name, other in others.items() if word in other[number]}
            saviour = next((name for name, rival in rivals.items() if rival.stopped is None and rival.images[-1]), None)
            kind = "lost" if trace.stopped else "unknown"
            counts[kind] += 1
            counts[f"{kind}_saved"] += saviour is not None
            if trace.stopped and references and references[number].issuperset(trace.images[-1]):
                counts["lost_harmless"] += 1
            elif trace.stopped:
                saved = {"by": saviour, "steps": _steps(word, rivals[saviour])} if saviour else None
                examples.append({"line": number + 1, "steps": _steps(word, trace), "saved": saved})
    return {**counts, "lost_examples": _commonest(examples)}


def generalised(
    traces: Traces, source: Frequencies, target: Frequencies, references: Sequence[set[str]]
) -> dict[str, Any]:
    """Specific terms, and those of them that come out as a general word that the reference does not have."""
    specific, examples = 0, []
    for number, sentence in enumerate(traces):
        expected = set(map(_stem, references[number])) if references else set()
        for word, trace in sentence.items():
            if trace.stopped is None and trace.images[-1] and source.is_specific(word):
                specific += 1
                rarest = min(trace.images[-1], key=target.share)
                is_general = GENERALITY.factor * source.share(word) <= target.share(rarest) < 1 / GENERALITY.common
                if is_general and _stem(rarest) not in expected:
                    examples.append({"line": number + 1, "steps": _steps(word, trace)})
    return {"specific": specific, "generalised": len(examples), "generalised_examples": _commonest(examples)}
