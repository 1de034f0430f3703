"""The row for teaching: a French-German model from our French-English leg and t5-small, and its speed beside that."""

from collections.abc import Iterator

from bench import corpora, models, pretrained
from bench.runner import Bench, Result, Row

STUDENT = "models/taught"
TEACHERS_LINES, STUDENTS_LINES = 2000, 40_000  # to time each on, so that starting up counts about alike


def _speed(bench: Bench, model: str, language: str, count: int) -> tuple[Result, float]:
    """The run, and its sentences a second."""
    text = corpora.unseen(bench, language, count)
    result = bench.timed(bench.ours(f"translate {model} {text} -o ours.text"))
    return result, len(bench.lines(text)) / (result.seconds or 1)


def teaching(bench: Bench) -> Iterator[Row]:
    teacher = pretrained.imported(bench)
    models.tuned(bench)
    names = "dev.fr", "dev.de", "test.fr", "test.de", "train.en-de.de"
    dev_source, dev_target, source, reference, mono = (corpora.europarl(bench, name) for name in names)
    texts = f"--dev {dev_source} {dev_target} --mono {mono} --teacher-cache teacher-cache"
    built = bench.run(bench.ours(f"pivot --path {models.TUNED} {teacher} --strategy synthetic {texts} -o {STUDENT}"))
    bench.run(bench.ours(f"translate {STUDENT} {source} -o ours.text"))
    yield Row(
        "t5-small teaches fr-de (what it translated earlier is reused)", built.rated(bench.bleu(reference, "ours.text"))
    )

    _, teachers = _speed(bench, teacher, "en", TEACHERS_LINES)
    result, own = _speed(bench, STUDENT, "fr", STUDENTS_LINES)
    yield Row(
        "the taught model translates",
        result.rated(f"{own:.0f} sentences a second, {own / teachers:.1f} times t5-small"),
    )
