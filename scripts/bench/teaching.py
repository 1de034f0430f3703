"""The row for teaching: a French-German model from our French-English leg and t5-small, and its speed beside that."""

import importlib.util
from collections.abc import Iterator

from bench import corpora, models
from bench.runner import Bench, Result, Row, Skip

TEACHER, STUDENT = "models/t5-small", "models/taught"
TEACHERS_LINES, STUDENTS_LINES = 2000, 40_000  # to time each on, so that starting up counts about alike


def _speed(bench: Bench, model: str, language: str, count: int) -> tuple[Result, float]:
    """The run, and its sentences a second."""
    text = corpora.unseen(bench, language, count)
    result = bench.timed(bench.ours(f"translate {model} {text} -o ours.text"))
    return result, len(bench.lines(text)) / (result.seconds or 1)


def teaching(bench: Bench) -> Iterator[Row]:
    if not importlib.util.find_spec("ctranslate2"):
        raise Skip("the extra neural is not installed")
    models.tuned(bench)
    bench.run(bench.ours(f"import google-t5/t5-small --neural --src en --tgt de -o {TEACHER}"))
    names = "dev.fr", "dev.de", "test.fr", "test.de", "train.en-de.de"
    dev_source, dev_target, source, reference, mono = (corpora.europarl(bench, name) for name in names)
    texts = f"--dev {dev_source} {dev_target} --mono {mono} --teacher-cache teacher-cache"
    built = bench.run(bench.ours(f"pivot --path {models.TUNED} {TEACHER} --strategy synthetic {texts} -o {STUDENT}"))
    bench.run(bench.ours(f"translate {STUDENT} {source} -o ours.text"))
    yield Row(
        "t5-small teaches fr-de (what it translated earlier is reused)", built.rated(bench.bleu(reference, "ours.text"))
    )

    _, teachers = _speed(bench, TEACHER, "en", TEACHERS_LINES)
    result, own = _speed(bench, STUDENT, "fr", STUDENTS_LINES)
    yield Row(
        "the taught model translates",
        result.rated(f"{own:.0f} sentences a second, {own / teachers:.1f} times t5-small"),
    )
