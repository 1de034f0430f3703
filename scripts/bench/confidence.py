"""The row for confidence: how well that of `translate --json` ranks lines by chrF, and tells a reference's words."""

import bisect
import itertools
import json
import re
import statistics
from collections.abc import Iterator, Sequence
from typing import Any

from sacrebleu.metrics import CHRF

from bench import corpora
from bench.runner import Bench, Result, Row

LENGTH_GROUPS = 5


def _ranks(values: Sequence[float]) -> list[float]:
    """From 0. Equal values share the mean of their ranks."""
    rising = sorted(values)
    return [(bisect.bisect_left(rising, value) + bisect.bisect(rising, value) - 1) / 2 for value in values]


def _rank_correlation(pairs: Sequence[tuple[float, float]]) -> float:
    return statistics.correlation(*map(_ranks, zip(*pairs, strict=True)))


def _area_under_roc(words: Sequence[tuple[float, bool]]) -> float:
    """The chance that a right word has more confidence than a wrong one, by Mann and Whitney's U."""
    confidences, is_right = zip(*words, strict=True)
    right = list(itertools.compress(_ranks(confidences), is_right))
    return (statistics.fmean(right) - (len(right) - 1) / 2) / (len(words) - len(right))


def figures(sources: list[str], answers: list[dict[str, Any]], references: list[str]) -> dict[str, float]:
    chrf, lines, words = CHRF(), [], []
    for _, answer, reference in sorted(zip(sources, answers, references, strict=True), key=lambda own: len(own[0])):
        lines.append((answer["confidence"], chrf.sentence_score(answer["text"], [reference]).score))
        expected = set(re.findall(r"\w+", reference.lower()))
        for word in answer["words"]:
            words += [(word["confidence"], part in expected) for part in re.findall(r"\w+", word["text"].lower())]
    bounds = [len(lines) * number // LENGTH_GROUPS for number in range(LENGTH_GROUPS + 1)]
    groups = [lines[start:stop] for start, stop in itertools.pairwise(bounds)]
    return {
        "lines, rank correlation with chrF": _rank_correlation(lines),
        "the same among lines of like length": statistics.fmean(map(_rank_correlation, groups)),
        "words, area under the ROC curve": _area_under_roc(words),
    }


def confidence(bench: Bench) -> Iterator[Row]:
    europarl = {
        name: [corpora.europarl(bench, f"{name}.{code}") for code in ("fr", "en")]
        for name in ("train.fr-en", "dev", "test")
    }
    resources = [corpora.cebuano(bench, name) for name in ("bible.train", "wolff", "wiktionary", "tatoeba")]
    cases = {
        "fr": ([europarl["train.fr-en"]], europarl["dev"], europarl["test"]),
        "ceb": (resources, corpora.cebuano(bench, "news.dev"), corpora.cebuano(bench, "news.test")),
    }
    for code, (texts, dev, test) in cases.items():
        model, given = f"models/confidence-{code}", " ".join(f"--corpus {' '.join(pair)}" for pair in texts)
        bench.run(bench.ours(f"train --src {code} --tgt en {given} --dev {' '.join(dev)} -o {model}"))
        timed = bench.timed(bench.ours(f"translate {model} {test[0]} --json -o ours.json"))
        sources, references = (bench.read(name).splitlines() for name in test)
        answers = list(map(json.loads, bench.read("ours.json").splitlines()))
        yield Row(f"Translate {len(sources):,} lines of {code}-en with confidence", timed)
        for name, value in figures(sources, answers, references).items():
            yield Row(f"Confidence, {code}-en: {name}", Result(quality=f"{value:.3f}"))
