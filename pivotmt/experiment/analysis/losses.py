"""What becomes of the test set's words: covered, unknown, or lost on the way."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

from pivotmt.experiment.analysis.tracing import Traces, commonest, steps_of
from pivotmt.systems.phrase.pair import pair_of
from pivotmt.tensors.segments import take
from pivotmt.translator.contract import Capability, Translator
from pivotmt.translator.results import Translation

COVERED_LENGTHS = 3


def _covered(model: Translator, lines: Sequence[str]) -> list[float | None]:
    """The share of the lines' runs of 1, 2, ... tokens for which the table has a translation."""
    if not model.can(Capability.TABLE):
        return [None] * COVERED_LENGTHS
    leg = pair_of(model)
    table = leg.model.table
    sentences = leg.processing.source.encode(lines, leg.device).in_vocabulary(table.source_vocabulary)
    spans = table.sources.find_spans(sentences)[:, :COVERED_LENGTHS].contiguous()  # [tokens, lengths]
    has_pairs = take(table.offsets, spans.flatten() + 1) > take(table.offsets, spans.flatten())
    found = has_pairs.view_as(spans).sum(0).tolist() + [0] * COVERED_LENGTHS
    runs = [int((sentences.lengths - length).clamp(min=0).sum()) for length in range(COVERED_LENGTHS)]
    return [round(part / whole, 4) if whole else None for part, whole in zip(found, runs, strict=False)]


def coverage(legs: Sequence[Translator], lines: Sequence[str], found: Sequence[Translation]) -> list[dict[str, Any]]:
    """Each hop's coverage of the text that it was really given."""
    inputs = [lines, *([each.pivot_texts[hop] for each in found] for hop in range(len(legs) - 1))]
    return [
        {"source": leg.source, "target": leg.target, "runs": _covered(leg, own)}
        for leg, own in zip(legs, inputs, strict=True)
    ]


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
                saved = {"by": saviour, "steps": steps_of(word, rivals[saviour])} if saviour else None
                examples.append({"line": number + 1, "steps": steps_of(word, trace), "saved": saved})
    return {**counts, "lost_examples": commonest(examples)}
