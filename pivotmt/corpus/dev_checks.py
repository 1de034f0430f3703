"""Whether a dev set's sides are the right way round, and translate each other line for line."""

import logging
import math
import statistics
from collections import Counter
from collections.abc import Sequence

from pivotmt.errors import InputError
from pivotmt.translator.dev import DevSet

logger = logging.getLogger(__name__)

_SAMPLE_LINES, _SAMPLE_CHARACTERS = 200, 20_000
_LEAST_EVIDENCE = 200  # characters
MARGIN, _MARGIN_OF_BOTH = 1.1, 1.04

# The lengths of translations correlate at 0.8 or more, even in far languages, and those of unrelated lines below 0.2.
_CORRELATION = 0.65
_CERTAIN, _MOST_DOUBT_A_LINE = 12.0, 2.0  # nats
_CERTAIN_OF_ALL = 4.0  # the whole set is one guess, where a run is the worst of many
_LEAST_BYTES, _LEAST_SPREAD = 16, 0.25  # the lengths of terms, or of lines that are all as long, say nothing
_FARTHEST_SHIFT = 20

Profile = dict[str, float]


def profile(lines: Sequence[str], most: int = _SAMPLE_LINES) -> Profile:
    """The letter triples of a sample, as a vector of length one; empty where there is too little to judge by."""
    sample = " ".join(lines[:: 1 + len(lines) // most])[:_SAMPLE_CHARACTERS].lower()
    if len(sample) < _LEAST_EVIDENCE:
        return {}
    counts = Counter(sample[start : start + 3] for start in range(len(sample) - 2))
    total = counts.total()
    return {triple: math.sqrt(count / total) for triple, count in counts.items()}


def likeness(one: Profile, other: Profile) -> float:
    return sum(weight * other.get(triple, 0.0) for triple, weight in one.items())


def checked_dev(dev: DevSet, name: str, source: Profile, target: Profile) -> DevSet:
    """The dev set without any run of lines that do not match. The profiles are those of the training text."""
    rows = set(range(len(dev.source_lines)))
    for number, reference in enumerate(dev.references, 1):
        if source and target:
            _check_languages(profile(dev.source_lines), profile(reference), source, target, name)
        which = f"the source and reference {number}" if len(dev.references) > 1 else "the two sides"
        rows -= _mismatched_rows(dev.source_lines, reference, name, which)
    return dev.select(sorted(rows))


def _check_languages(first: Profile, second: Profile, source: Profile, target: Profile, name: str) -> None:
    sides = [(likeness(first, source), likeness(first, target)), (likeness(second, target), likeness(second, source))]
    if all(crossed > _MARGIN_OF_BOTH * straight for straight, crossed in sides):
        cause = "the sides are swapped, judged by the training text"
    elif any(crossed > MARGIN * straight for straight, crossed in sides) and likeness(first, second) > 0.8:
        cause = "both sides are in one language"
    else:
        return
    raise InputError(cause, "give the source first and its translation second, here and in the corpus", name)


def _mismatched_rows(source: Sequence[str], reference: Sequence[str], name: str, which: str) -> set[int]:
    rows = [row for row, pair in enumerate(zip(source, reference, strict=True)) if all(map(str.strip, pair))]
    first, second = (_standard_lengths([side[row] for row in rows]) for side in (source, reference))
    doubts = list(map(_doubt, first, second))
    lost: set[int] = set()
    causes = []
    while run := _worst_run(doubts):
        lost.update(rows[run.start : run.stop])
        doubts[run.start : run.stop] = [-math.inf] * len(run)
        lines = f"from about line {rows[run[0]] + 1} to line {rows[run[-1]] + 1}"
        causes.append(f"{lines}, {which} {_disorder(first, second, run)}")
    if 2 * len(lost) > len(rows):
        raise InputError(causes[0], "each line must stand beside its translation", name)
    for cause in causes:
        logger.warning("%s: %s; those lines are not tuned on", name, cause)
    return lost


def _standard_lengths(lines: Sequence[str]) -> list[float]:
    """The lines' log lengths, with mean 0 and spread 1; or none, where they cannot tell lines apart."""
    lengths = [math.log(len(line.encode(errors="replace"))) for line in lines]
    if not lengths or statistics.median(lengths) < math.log(_LEAST_BYTES):
        return []
    mean, spread = statistics.fmean(lengths), statistics.pstdev(lengths)
    return [(length - mean) / spread for length in lengths] if spread >= _LEAST_SPREAD else []


def _doubt(first: float, second: float) -> float:
    """The log odds that two standard lengths are unrelated, rather than those of a line and its translation."""
    rest = 1 - _CORRELATION**2
    return min((math.log(rest) + (second - _CORRELATION * first) ** 2 / rest - second**2) / 2, _MOST_DOUBT_A_LINE)


def _worst_run(doubts: Sequence[float]) -> range:
    """The run with the largest sum, if that leaves no doubt; or all of a set that is too small for such a run."""
    worst, most, start, total = range(0), _CERTAIN, 0, 0.0
    for place, doubt in enumerate(doubts):
        if (total := total + doubt) <= 0:
            start, total = place + 1, 0.0
        elif total > most:
            worst, most = range(start, place + 1), total
    return worst or range(len(doubts) if sum(doubts) > _CERTAIN_OF_ALL else 0)


def _disorder(first: Sequence[float], second: Sequence[float], run: range) -> str:
    def doubt(shift: int) -> float:
        return sum(_doubt(first[place], second[place + shift]) for place in run if 0 <= place + shift < len(second))

    shift = min(range(-_FARTHEST_SHIFT, _FARTHEST_SHIFT + 1), key=doubt)
    if doubt(shift) > -_CERTAIN:
        return "are in different orders or are different texts, since their lines' lengths are unrelated"
    where = f"{abs(shift)} line{'s' * (abs(shift) > 1)} {'below' if shift > 0 else 'above'}"
    return f"are shifted: each translation stands {where} its source"
