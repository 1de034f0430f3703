"""The rows for learning after training. They run in this process, and times are CPU seconds."""

import dataclasses
import itertools
import re
import shutil
import statistics
import time
from collections.abc import Callable, Iterator
from typing import Any

from bench import corpora, models
from bench.runner import Bench, Result, Row, Skip

DRAFTED, DEV = "GEN.usfm", "EST.usfm"
LEARNED, CORRECTIONS = 10_000, 50


def _seconds(work: Callable[..., Any], *arguments: Any) -> float:
    from pivotmt.tensors.workers import one_thread

    began = time.process_time()
    with one_thread():  # or a forked process would do half, and not be counted
        work(*arguments)
    return time.process_time() - began


def genesis(bench: Bench) -> Iterator[Row]:
    """Each verse is drafted before it is learned. Every model is tuned on Esther, and none learns it."""
    import sacrebleu

    import pivotmt
    from pivotmt.api import read_corpora

    if not (books := bench.data / "usfm").is_dir():
        raise Skip(f"there is no {books}")
    for code in "fr", "en":
        others = shutil.ignore_patterns(DRAFTED, DEV)
        shutil.copytree(books / code, bench.work / "testament" / code, ignore=others, dirs_exist_ok=True)
    chapters = [
        re.split(r"(?=\\c\s+\d)", (books / code / DRAFTED).read_text(encoding="utf-8")) for code in ("fr", "en")
    ]
    paths = [[bench.work / "testament" / code for code in ("fr", "en")], [books / code / DEV for code in ("fr", "en")]]
    for number in range(1, 3 if bench.quick else len(chapters[0])):
        paths.append([bench.work / f"chapter{number}.{code}.usfm" for code in ("fr", "en")])
        for path, own in zip(paths[-1], chapters, strict=True):
            path.write_text(own[0] + own[number], encoding="utf-8")
    testament, dev, *book = ([[*own.source_lines], [*own.target_lines]] for own in read_corpora("fr", "en", paths))
    sources, targets = (list(itertools.chain(*side)) for side in zip(*book, strict=True))
    settings = {"preset": "default", "tuner.marked_words": 0}
    first = pivotmt.train("fr", "en", [testament], dev, device=bench.device, settings=settings)

    def row(work: str, drafts: list[str]) -> Row:
        scores = sacrebleu.corpus_bleu(drafts, [targets]).score, sacrebleu.corpus_chrf(drafts, [targets]).score
        return Row(
            f"Genesis after the New Testament: {work}", Result(quality="BLEU {:.2f}, chrF {:.2f}".format(*scores))
        )

    yield row("no learning", first.translate(sources))
    model, drafts = first, []
    for source, target in zip(sources, targets, strict=True):
        drafts += model.translate([source])
        model = model.learn([source], [target])
    yield row("learning each verse", drafts)
    drafts = first.translate(book[0][0])
    for chapter in book[1:]:
        text = [old + new[: len(drafts)] for old, new in zip(testament, (sources, targets), strict=True)]
        again = pivotmt.train("fr", "en", [text], tune=False, device=bench.device)
        drafts += dataclasses.replace(again, model=again.model.with_weights(first.model.weights)).translate(chapter[0])
    yield row("retraining after each chapter, with the same weights", drafts)


def speed(bench: Bench) -> Iterator[Row]:
    import pivotmt

    models.tuned(bench)
    plain = pivotmt.load(bench.work / models.TUNED, bench.device)
    dev = bench.lines(corpora.europarl(bench, "dev.fr"))
    sources, targets = (corpora.more_pairs(bench, code)[: LEARNED + CORRECTIONS] for code in ("fr", "en"))
    model, times = plain.learn(sources[:-CORRECTIONS], targets[:-CORRECTIONS]), []
    for source, target in zip(sources[-CORRECTIONS:], targets[-CORRECTIONS:], strict=True):
        began = time.process_time()
        model = model.learn([source], [target])
        times.append(time.process_time() - began)
    yield Row(
        f"Learn one line after {LEARNED:,}", Result(statistics.median(times), quality=f"at most {max(times):.3f} s")
    )
    for name, own in ("nothing", plain), (f"{LEARNED:,} pairs", model):
        seconds = min(_seconds(own.translate, dev) for _ in range(3))
        yield Row(f"Translate the dev set, having learned {name}", Result(seconds))
