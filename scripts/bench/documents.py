"""The row for training from raw documents, against training from the pairs that they were made of."""

import itertools
import random
from collections.abc import Iterator

from bench import corpora, models
from bench.runner import Bench, Row, in_turn

CUT, PARAGRAPH, DOCUMENT = 0.05, (2, 8), 100  # the share of sentences; sentences in a paragraph; paragraphs


def write_documents(bench: Bench) -> int:
    """The fr-en leg as running text in documents/fr and documents/en. Each side loses sentences of its own."""
    chance = random.Random(0)
    sides = {code: bench.lines(corpora.europarl(bench, f"train.fr-en.{code}")) for code in ("fr", "en")}
    bounds = [0]
    while bounds[-1] < len(sides["fr"]):
        bounds.append(bounds[-1] + chance.randint(*PARAGRAPH))
    starts = range(0, len(bounds) - 1, DOCUMENT)
    for code, lines in sides.items():
        paragraphs = [
            " ".join(line for line in lines[start:stop] if chance.random() >= CUT) + "\n"
            for start, stop in itertools.pairwise(bounds)
        ]
        (bench.work / "documents" / code).mkdir(parents=True, exist_ok=True)
        for start in starts:
            bench.write(f"documents/{code}/{start:06}.txt", paragraphs[start : start + DOCUMENT])
    return len(starts)


def trained_from_documents(bench: Bench) -> Iterator[Row]:
    count = write_documents(bench)
    prepared = bench.timed(bench.ours("prepare documents/fr documents/en --src fr --tgt en -o prepared"))
    summary = bench.lines("last.out")
    pairs = set(zip(*map(bench.lines, corpora.pair(bench, "train.fr-en").split()), strict=True))
    found = list(zip(bench.lines("prepared.fr"), bench.lines("prepared.en"), strict=True))
    quality = f"{len(found):,} pairs, {sum(pair in pairs for pair in found) / len(found):.1%} of them the leg's own"
    yield Row(f"Prepare the fr-en leg from {count} documents, {CUT:.0%} cut", prepared.rated(quality, summary=summary))

    model, dev = "models/from-documents", corpora.pair(bench, "dev")
    command = bench.ours(f"train --src fr --tgt en --corpus prepared.fr prepared.en --dev {dev} -o {model}")
    ours = bench.timed(command, output=model).rated(models.bleu_on(bench, model, "test"))
    yield Row("Train and tune on that (test BLEU)", ours)
    uncut = in_turn([models.trained(bench), models.tuned(bench)])
    yield Row("Train and tune on the uncut pairs (test BLEU)", uncut.rated(models.bleu_on(bench, models.TUNED, "test")))
