"""The rows about GPUs: what work asks of a simulated one, and how fast a device is on generated text."""

import dataclasses
from collections.abc import Iterator

from bench import corpora, generating
from bench.runner import Bench, Result, Row

COUNTED_LINES = 20_000
# Lines of each generated text, in full and with --quick.
GENERATED = {"train": (300_000, 300), "dev": (1000, 30), "test": (200_000, 30), "sample": (5000, 30)}
TRAINING_GOAL, TRANSLATING_GOAL = "10 s for 300,000 pairs", "2,000,000 words/s"  # on an H100


def _command(bench: Bench, arguments: str) -> Result:
    """Timed from inside, once torch is imported and the device has started. The simulated device gives counts."""
    found = bench.probe("command", f"{arguments} --threads {bench.threads}".split())
    counts = ", ".join(f"{sum(own.values()):,} {kind}" for kind, own in found["counts"].items())
    return Result(None if counts else found["seconds"], quality=counts, details=found["counts"])


def _as_on_the_cpu(bench: Bench, arguments: str) -> Result:
    _command(bench, f"{arguments} -o ours.text")
    _command(dataclasses.replace(bench, device="cpu"), f"{arguments} -o peer.text")
    equal = [ours == theirs for ours, theirs in zip(bench.lines("ours.text"), bench.lines("peer.text"), strict=True)]
    return Result(quality=f"{sum(equal) / len(equal):.2%} of lines as on the CPU")


def launches(bench: Bench) -> Iterator[Row]:
    simulated, model = dataclasses.replace(bench, device="simulated"), "models/simulated"
    corpus, dev = corpora.pair(bench, "train.fr-en"), corpora.pair(bench, "dev")
    training = f"train --src fr --tgt en --corpus {corpus} --dev {dev} --set tuner.rounds=2 -o {model}"
    pairs = corpora.count(bench, corpus.split()[0])[0]
    yield Row(f"Simulated device: train on {pairs:,} pairs and tune for two rounds", _command(simulated, training))
    source, target = (corpora.unseen(bench, code, COUNTED_LINES) for code in ("fr", "en"))
    lines = corpora.count(bench, source)[0]
    translating = f"translate {model} {source} -o ours.text"
    yield Row(f"Simulated device: translate {lines:,} lines", _command(simulated, translating))
    yield Row(f"Simulated device: align {lines:,} pairs", _as_on_the_cpu(simulated, f"align {source} {target}"))


def _generate(bench: Bench) -> None:
    sizes = {name: own[bench.quick] for name, own in GENERATED.items()}
    texts = generating.parallel_lines(sum(sizes.values()), phrases_a_line=3 if bench.quick else 11)
    for side, lines in zip(("xx", "yy"), texts, strict=True):
        for name, size in sizes.items():
            bench.write(f"generated.{name}.{side}", lines[:size])
            del lines[:size]


def generated(bench: Bench) -> Iterator[Row]:
    _generate(bench)
    train, dev, sample = (f"generated.{name}.xx generated.{name}.yy" for name in ("train", "dev", "sample"))
    model, pairs = "models/generated", corpora.count(bench, "generated.train.xx")[0]
    flags = f"--corpus {train} --dev {dev} --preset default" + " --set tuner.rounds=1" * bench.quick
    result = _command(bench, f"train --src xx --tgt yy {flags} -o {model}")
    yield Row(f"Train and tune on {pairs:,} generated pairs (goal on an H100: {TRAINING_GOAL})", result)
    lines, words = corpora.count(bench, "generated.test.xx")
    for preset in ("default", "fast"):
        result = _command(bench, f"translate {model} generated.test.xx --preset {preset} -o ours.text")
        result = result.rated(f"{words / result.seconds:,.0f} words/s") if result.seconds else result
        yield Row(f"Translate {lines:,} lines, preset {preset} (goal on an H100: {TRANSLATING_GOAL})", result)
    lines = corpora.count(bench, "generated.sample.xx")[0]
    yield Row(f"Align {lines:,} pairs", _as_on_the_cpu(bench, f"align {sample}"))
    yield Row(f"Translate {lines:,} lines", _as_on_the_cpu(bench, f"translate {model} generated.sample.xx"))
