"""The row for a pretrained leg: our French-English leg and then t5-small, beside CTranslate2 on the same weights."""

import functools
import importlib.util
from collections.abc import Iterator

from bench import corpora, models
from bench.runner import Bench, Result, Row, Skip

NETWORK = "models/t5-small"


@functools.cache
def imported(bench: Bench) -> str:
    if not importlib.util.find_spec("ctranslate2"):
        raise Skip("the extra neural is not installed")
    bench.run(bench.ours(f"import google-t5/t5-small --neural --src en --tgt de -o {NETWORK}"))
    return NETWORK


def neural_leg(bench: Bench) -> Iterator[Row]:
    network = imported(bench)
    models.tuned(bench)
    source, reference = (corpora.europarl(bench, f"test.{language}") for language in ("fr", "de"))
    bench.run(bench.ours(f"pivot --path {models.TUNED} {network} --set strategy=cascade -o models/neural-cascade"))
    whole = bench.timed(bench.ours(f"translate models/neural-cascade {source} -o ours.text"))
    yield Row("fr-en and then t5-small, whole process", whole.rated(bench.bleu(reference, "ours.text")))
    bench.run(bench.ours(f"translate {models.TUNED} {source} -o pivot.text"))
    ours, peer = (
        Result(bench.probe(probe, network, "pivot.text", "ours.text"), quality=bench.bleu(reference, "ours.text"))
        for probe in ("loaded_translation", "bare_network")
    )
    yield Row("t5-small on that English, once loaded", ours, "CTranslate2, 8 bits, greedy", peer)
