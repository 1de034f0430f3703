"""The rows for decoding: one model that Moses trained, in both decoders."""

import functools
import math
import statistics
from collections.abc import Iterator

from bench import corpora, models, moses, plot
from bench.runner import Bench, Result, Row

# Keys of conf/decoder, from the narrowest beam to the widest.
KEYS = ("edges", "candidates", "threshold", "table_scan", "table_limit")
RUNGS = [
    (7, 7, 5, 6, 6),
    (10, 10, 5.5, 8, 8),
    (12, 12, 6, 8, 8),
    (13, 13, 6, 9, 9),
    (14, 14, 6, 10, 10),
    (17, 17, 6.5, 10, 10),
    (20, 20, 6.5, 12, 12),
    (24, 24, 7, 14, 14),
    (28, 28, 7, 14, 14),
    (36, 36, 7, 16, 16),
    (44, 46, 7.5, 20, 20),
    (56, 60, 7.5, 20, 20),
    (80, 90, 8.5, 20, 20),
    (120, 140, 9, 20, 20),
    (170, 200, 9.5, 20, 20),
    (240, 300, 10, 20, 20),
    (300, 380, 10.5, 20, 20),
    (400, 500, 11, 20, 20),
    (550, 700, 11.5, 20, 20),
    (800, 1000, 12, 20, 20),
]
LADDER = [dict(zip(KEYS, rung, strict=True)) for rung in RUNGS]
POP_LIMITS, ONLY_PLOTTED = (30, 100, 1000), (10, 300)
ROUNDING = 1e-4  # Moses2 prints six digits, so the same translations give a slightly different mean


def _rated(result: Result, score: float, words: int, label: str) -> Result:
    speed = words / (result.seconds or 1)
    return result.rated(f"score {score:.4f}, {speed:,.0f} words/s", score=score, speed=speed, label=label)


def _our_curve(bench: Bench, model: str, text: str, tokenized: bool, enough: float = math.inf) -> list[Result]:
    """The ladder up to a score that is enough, then the preset `best`. Scores come from a second, untimed pass."""
    beams: list[dict[str, object]] = [{f"decoder.{key}": value for key, value in rung.items()} for rung in LADDER]
    labels = ["/".join(f"{value:g}" for value in rung[:2]) for rung in RUNGS]
    beams.append({"decoder": "best"})
    beams = [beam | {"decoder.guards": not tokenized} for beam in beams]  # both decoders must search one space
    probe = functools.partial(bench.probe, "mean_scores", model, text, tokenized)
    points = [
        *zip(beams, probe(beams[:-1], enough), labels, strict=False),
        (beams[-1], *probe(beams[-1:], enough), "best"),
    ]
    curve, words = [], corpora.count(bench, text)[1]
    for beam, score, label in points:
        flags = " ".join(f"--set {key}={value}" for key, value in beam.items()) + " --tokenized" * tokenized
        result = bench.timed(bench.ours(f"translate {model} {text} {flags} -o ours.text"))
        curve.append(_rated(result, score, words, label))
    return curve


def _moses_point(bench: Bench, system: moses.System, text: str, pop_limit: int) -> Result:
    result = bench.timed(f"{system.decoder('tuned.ini', pop_limit)} -output-hypo-score < {text} > peer.text")
    score = statistics.fmean(score for score, _ in moses.scored_lines(bench, "peer.text"))
    return _rated(result, score, corpora.count(bench, text)[1], str(pop_limit))


def equal_score(bench: Bench) -> Iterator[Row]:
    source, _ = corpora.sentences(bench)
    work = f"Decode {corpora.count(bench, source)[0]:,} sentences"
    if not moses.is_installed(bench):
        models.tuned(bench)
        curve = _our_curve(bench, models.TUNED, source, tokenized=False)
        plot.save(bench, {"pivotmt": curve[:-1]})
        yield from (Row(f"{work} with our own model, beam {point.details['label']}", point) for point in curve)
        return
    system, text = models.imported(bench), "text/sentences.moses.fr"
    bench.run(f"({moses.tokenise('fr')}) < {source} > {text}")
    bench.run(f"{system.decoder('tuned.ini', 1)} < {text}")  # so that both sides find their files in the page cache
    theirs = {limit: _moses_point(bench, system, text, limit) for limit in sorted(POP_LIMITS + ONLY_PLOTTED)}
    enough = max(point.details["score"] for point in theirs.values())
    *ladder, best = _our_curve(bench, models.IMPORTED, text, tokenized=True, enough=enough)
    plot.save(bench, {"pivotmt": ladder, "Moses2": list(theirs.values())})
    for limit in POP_LIMITS:
        peer = f"Moses2, pop limit {limit:,}"
        needed = theirs[limit].details["score"] - ROUNDING
        if equal := [point for point in ladder if point.details["score"] >= needed]:
            yield Row(f"{work} at equal score, beam {equal[0].details['label']}", equal[0], peer, theirs[limit])
        else:
            yield Row(f"{work} at equal score", Result(quality="no beam reaches it"), peer, theirs[limit])
    yield Row(f"{work} with the preset best", best, f"Moses2, pop limit {max(theirs):,}", theirs[max(theirs)])


def raw_text(bench: Bench) -> Iterator[Row]:
    source, reference = corpora.sentences(bench)
    folders, theirs = {"our own model": models.TUNED}, None
    if moses.is_installed(bench):
        folders = {"Moses' model": models.IMPORTED} | folders
        theirs = bench.timed(f"{models.imported(bench).translator('tuned.ini', POP_LIMITS[0])} < {source} > peer.text")
        theirs = theirs.rated(bench.bleu(reference, "peer.text"))
    models.tuned(bench)
    for name, model in folders.items():
        ours = bench.timed(bench.ours(f"translate {model} {source} --preset default -o ours.text"))
        work = f"Translate {corpora.count(bench, source)[0]:,} raw sentences with {name}"
        yield Row(work, ours.rated(bench.bleu(reference, "ours.text")), f"Moses2, pop limit {POP_LIMITS[0]}", theirs)
