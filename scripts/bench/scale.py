"""Time and memory as the corpus grows, up to two million pairs."""

import itertools
import random
from collections import Counter
from collections.abc import Iterator, Sequence

from bench import corpora, models
from bench.runner import Bench, Row

SIZES, QUICK_SIZES = (30_000, 300_000, 2_000_000), (1200, 3000, 8000)
# What becomes of a word in a copy. Two thirds of a copy's 5-grams are then new, as in fresh text.
_REPLACED, _DROPPED, _RESPELT = 0.18, 0.015, 0.005
_NEAR_RANKS = 0.25


def perturbed(lines: Sequence[str], count: int, seed: int) -> Iterator[str]:
    """The lines, then altered copies up to `count`: words are replaced by others as common, dropped or respelt."""
    words = [word for word, _ in Counter(word for line in lines for word in line.split()).most_common()]
    ranks = dict(zip(words, itertools.count()))
    chance = random.Random(seed)

    def altered(word: str) -> str:
        draw = chance.random()
        if draw >= _REPLACED + _DROPPED + _RESPELT:
            return word
        if draw < _REPLACED:
            reach = int(ranks[word] * _NEAR_RANKS) + 10
            return words[chance.randrange(max(ranks[word] - reach, 0), min(ranks[word] + reach, len(words)))]
        return "" if draw < _REPLACED + _DROPPED else chance.choice("abcdefghij") + word

    copies = (" ".join(filter(None, map(altered, line.split()))) or line for line in itertools.cycle(lines))
    return itertools.islice(itertools.chain(lines, copies), count)


def _corpus(bench: Bench, pairs: int) -> str:
    names = [f"text/scale.{pairs}.{language}" for language in ("fr", "en")]
    for seed, name in enumerate(names):
        if not (bench.work / name).exists():
            bench.write(name, list(perturbed(bench.lines(corpora.large(bench, name[-2:])), pairs, seed)))
    return " ".join(names)


def scale(bench: Bench) -> Iterator[Row]:
    """The whole of `train`, with tuning and saving."""
    sizes, model = QUICK_SIZES if bench.quick else SIZES, "models/large"
    yield Row(
        f"Align {sizes[1]:,} raw pairs", bench.timed(bench.ours(f"align {_corpus(bench, sizes[1])} -o ours.links"))
    )
    for pairs in sizes:
        text = f"--corpus {_corpus(bench, pairs)} --dev {corpora.pair(bench, 'dev')}"
        ours = bench.timed(bench.ours(f"train --src fr --tgt en {text} -o {model}"), output=model)
        megabytes = sum(path.stat().st_size for path in (bench.work / model).iterdir()) / 1e6
        quality = f"{models.bleu_on(bench, model, 'test')}, a model of {megabytes:,.0f} MB"
        yield Row(f"Train and tune on {pairs:,} raw pairs (test BLEU)", ours.rated(quality))
