"""The rows that have no peer."""

from collections.abc import Iterator

from bench import corpora, models
from bench.runner import PYTHON, Bench, Result, Row

PRESETS = ("fast", "default", "best")
SIZES, QUICK_SIZES = (10, 100_000), (10, 1000)
SENTENCE_WORDS = 25
TYPED_LINES = 50


def presets(bench: Bench) -> Iterator[Row]:
    models.tuned(bench)
    source, reference = corpora.sentences(bench)
    seconds = bench.probe("presets", models.TUNED, source, PRESETS, bench.repeat)
    lines, words = corpora.count(bench, source)
    for preset, own in seconds.items():
        speed = f"{words / own:,.0f} words/s, {seconds['default'] / own:.2f}x default"
        quality = f"{bench.bleu(reference, f'{preset}.text')}, {speed}"
        yield Row(f"Preset {preset}: {lines:,} sentences, once loaded", Result(own, quality=quality))


def latency(bench: Bench) -> Iterator[Row]:
    models.tuned(bench)
    runs = sorted(bench.probe("latency", models.TUNED, corpora.unseen(bench, "fr", 2000), SENTENCE_WORDS))
    result = Result(runs[len(runs) // 2]).rated(f"median of {len(runs)}; slowest {runs[-1]:.3f} s", runs=runs)
    yield Row(f"One sentence of {SENTENCE_WORDS} words, once loaded", result)


def footprint(bench: Bench) -> Iterator[Row]:
    models.tuned(bench)
    command = bench.ours(f"translate {models.TUNED} {corpora.europarl(bench, 'test.fr')} -o ours.text")
    yield Row("Translate the test set: all its processes", Result(None, bench.run(command, sampled=True).megabytes))


def completion(bench: Bench) -> Iterator[Row]:
    models.tuned(bench)
    texts, lines = (corpora.unseen(bench, code, 2000) for code in ("fr", "en")), 5 if bench.quick else TYPED_LINES
    found = bench.probe("completion", models.TUNED, *texts, SENTENCE_WORDS, lines)
    runs, saved = sorted(found["seconds"]), 1 - found["keys"] / found["characters"]
    quality = f"CPU time on one thread, median of {len(runs)}; {saved:.1%} of keystrokes saved in {lines} lines"
    yield Row(f"`complete` on {SENTENCE_WORDS} words", Result(runs[len(runs) // 2]).rated(quality, runs=runs))


def commands(bench: Bench) -> Iterator[Row]:
    models.tuned(bench)
    for size in QUICK_SIZES if bench.quick else SIZES:
        source, target = corpora.unseen(bench, "fr", size), corpora.unseen(bench, "en", size)
        for name, (command, output) in {
            "translate": (bench.ours(f"translate {models.TUNED} {source} -o ours.text"), ""),
            "evaluate": (f"{PYTHON} -m pivotmt evaluate {target} ours.text", ""),
            "align": (bench.ours(f"align {source} {target} -o ours.links"), ""),
            "lm train": (bench.ours(f"lm train {target} -o models/own-lm"), "models/own-lm"),
            "lm score": (bench.ours(f"lm score models/own-lm {target}"), ""),
            "train --no-tune": (models.train_command(bench, f"{source} {target}", "models/own"), "models/own"),
            "inspect": (bench.ours("inspect models/own"), ""),
            "export --moses": (bench.ours("export models/own --moses models/export"), "models/export"),
            "import": (bench.ours("import models/export/moses.ini -o models/back"), "models/back"),
        }.items():
            yield Row(f"`{name}`, {size:,} lines", bench.timed(command, output=output))
