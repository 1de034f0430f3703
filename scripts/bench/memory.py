"""The row for memory: how many lines come back as a person wrote them, and how many stray pairs do."""

import random
from collections.abc import Iterator

from bench import corpora
from bench.runner import Bench, Result, Row

TRAINED, LEARNED, ONE_STRAY_IN = 4000, 500, 25


def _exact(bench: Bench, work: str, pairs: list[tuple[str, str]]) -> Row:
    bench.write("memory.in", [source for source, _ in pairs])
    bench.run(bench.ours("translate models/memory memory.in --preset fast -o memory.out"))
    same = sum(found == target for found, (_, target) in zip(bench.lines("memory.out"), pairs, strict=True))
    return Row(work, Result(quality=f"{same:,} of {len(pairs):,}"))


def memory(bench: Bench) -> Iterator[Row]:
    french, english = (bench.lines(corpora.europarl(bench, f"train.fr-en.{code}"))[:TRAINED] for code in ("fr", "en"))
    # Lines of like length change places, so that only their words can give them away.
    strays = random.Random(0).sample(range(len(french)), len(french) // ONE_STRAY_IN)
    strays.sort(key=lambda row: len(english[row]))
    for one, other in zip(strays[::2], strays[1::2], strict=False):
        english[one], english[other] = english[other], english[one]
    bench.write("memory.fr", french)
    bench.write("memory.en", english)
    bench.run("rm -rf models/memory")  # with its journal
    bench.run(bench.ours("train --src fr --tgt en --corpus memory.fr memory.en --no-tune -o models/memory"))
    pairs = list(zip(french, english, strict=True))
    sound = [pair for row, pair in enumerate(pairs) if row not in strays]
    yield _exact(bench, "Training lines that come back exactly", sound)
    yield _exact(bench, "Misaligned training lines that do", [pairs[row] for row in strays])

    french, english = (bench.lines(corpora.europarl(bench, f"dev.{code}"))[:LEARNED] for code in ("fr", "en"))
    bench.write("memory.fr", french)
    bench.write("memory.en", english)
    bench.run(bench.ours("learn models/memory --corpus memory.fr memory.en"))
    latest = dict(zip(french, english, strict=True))
    yield _exact(bench, "Learned lines that come back exactly", list(latest.items()))
