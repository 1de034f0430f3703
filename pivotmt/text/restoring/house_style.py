"""An orthography that follows a sample of the user's own text, where that clearly differs from the training text.

Spacing, capitals and apostrophes are each decided apart. What the sample teaches must write its unseen lines better.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import torch
from torch import Tensor

from pivotmt.tensors.segments import take
from pivotmt.text.patterns import Kind, compiled
from pivotmt.text.restoring.casing import LOWER, TITLE, Casing
from pivotmt.text.restoring.orthography import Orthography, cases_of_forms
from pivotmt.text.restoring.spacing import Spacing
from pivotmt.text.restoring.stream import Stream
from pivotmt.text.tokenizer import Tokenizer

_MOST_LINES = 4000
_FEWEST_APOSTROPHES = 3


@dataclass(frozen=True, eq=False)
class _Sample:
    stream: Stream
    glued: Tensor  # [M]
    cases: Tensor  # [M]
    sources: Sequence[str] | None

    @staticmethod
    def of(own: Orthography, tokenizer: Tokenizer, lines: Sequence[str], sources: Sequence[str] | None) -> "_Sample":
        cased = tokenizer.split(lines, own.kinds.device)
        text = tokenizer.lowercase(cased)
        cases = take(cases_of_forms(cased, text, own.dotless)[1], cased.sentences.values)
        return _Sample(own.stream(text.vocabulary.words, text.sentences)[0], cased.glued, cases, sources)


def following(
    own: Orthography, tokenizer: Tokenizer, lines: Sequence[str], sources: Sequence[str] | None
) -> Orthography:
    """The orthography with the habits of these lines, which may translate `sources`."""
    step = len(lines) // _MOST_LINES + 1
    whole, *halves = (
        _Sample.of(own, tokenizer, lines[part], sources and sources[part])
        for part in (slice(0, None, step), slice(0, None, 2 * step), slice(step, None, 2 * step))
    )
    if not all(len(half.glued) for half in halves):
        return own
    for learn, errors in (_with_spacing, _wrong_gaps), (_with_starts, _wrong_cases), (_with_cases, _wrong_cases):
        if _is_better(own, learn, errors, halves):
            own = learn(own, whole)
    return _with_apostrophes(own, "\n".join(lines[::step]))


def _is_better(
    own: Orthography,
    learn: Callable[[Orthography, _Sample], Orthography],
    errors: Callable[[Orthography, _Sample], Tensor],
    halves: list[_Sample],
) -> bool:
    """Whether what each half teaches saves a third of the other's errors, and more than chance would (a sign test)."""
    before = torch.cat([errors(own, half) for half in halves])
    after = torch.cat([errors(learn(own, other), half) for half, other in zip(halves, halves[::-1], strict=True)])
    saved = int(before.sum() - after.sum())
    return saved > max(2 * math.sqrt(int((before != after).sum())), int(before.sum()) / 3)


def _wrong_gaps(own: Orthography, sample: _Sample) -> Tensor:
    return own.spacing.glued(sample.stream) != sample.glued


def _wrong_cases(own: Orthography, sample: _Sample) -> Tensor:
    """[M] the words that get a capital wrongly, or lack one. Those that are copied from the source do not count."""
    cases, starts, _ = own.cases(sample.stream, sample.sources)
    judged = (sample.stream.kinds < Kind.EDGE) & (sample.stream.sentences.values > 0)
    return judged & (((cases != LOWER) | starts) != (sample.cases != LOWER))


def _with_spacing(own: Orthography, sample: _Sample) -> Orthography:
    return replace(own, spacing=Spacing.learn(sample.stream, sample.glued, own.spacing.spaced))


def _casing(own: Orthography, sample: _Sample) -> Casing:
    words, size = sample.stream.sentences.values, len(own.vocabulary)
    totals = torch.bincount(words * 4 + sample.cases, minlength=4 * size).view(size, 4)
    return Casing.learn(sample.stream, sample.cases, totals)


def _with_starts(own: Orthography, sample: _Sample) -> Orthography:
    learned = _casing(own, sample)
    return replace(own, casing=replace(own.casing, starts=learned.starts, capitalizes=learned.capitalizes))


def _with_cases(own: Orthography, sample: _Sample) -> Orthography:
    """The orthography with the sample's cases. A word that it lacks keeps its capital, unless the sample has none."""
    learned = _casing(own, sample)
    has_capitals = bool((learned.attested & (learned.usual >= TITLE)).any())
    kept = ~learned.attested & (own.casing.usual != LOWER) & has_capitals
    usual = torch.where(kept, own.casing.usual, learned.usual * learned.attested)
    return replace(own, casing=replace(learned, usual=usual, attested=learned.attested | kept))


def _with_apostrophes(own: Orthography, text: str) -> Orthography:
    """The orthography with the apostrophe that the sample clearly prefers in words."""
    marks = compiled(r"['’ʼʻ](?<=\w.)(?=\w)|[ʼʻ]").findall(text)
    usual = max("'’ʼʻ", key=marks.count)
    if marks.count(usual) < max(_FEWEST_APOSTROPHES, 2 * len(marks) / 3):
        return own
    trained, wanted = max("'ʼʻ", key="".join(own.vocabulary.words).count), usual.replace("’", "'")
    curly, respelt = usual == "’", (trained + wanted) * (trained != wanted)
    if (curly, respelt) == (own.curly_apostrophes, own.respelt_apostrophe):
        return own
    return replace(own, curly_apostrophes=curly, respelt_apostrophe=respelt)
