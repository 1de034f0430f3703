"""BLEU, chrF and chrF++ as sacreBLEU gives them, with each sentence's statistics kept apart from the score."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache, partial
from statistics import fmean

import numpy as np
import regex
from numpy.typing import NDArray

from pivotmt.errors import InputError
from pivotmt.metrics.line_statistics import BLEU_ORDER, WORD_ORDER, Sides, bleu_statistics, chrf_statistics

Statistics = NDArray[np.int64]  # [sentences, counts]; any sum of rows can be scored

BETA = 2  # how much more chrF weighs recall than precision

_LETTER = regex.compile(r"\p{L}")
_HAN = regex.compile(r"\p{Han}")
# Letters of scripts that are written without spaces: Unicode's line-breaking classes say which they are.
_UNSPACED = regex.compile(r"[\p{L}&&[\p{lb=Ideographic}\p{lb=Complex_Context}\p{Tibetan}]]", regex.V1)
_SAMPLE_LINES = 500


def fitting_tokenizer(references: Sequence[str]) -> str:
    """sacreBLEU's tokeniser for the text's script, among those that need no extra package."""
    sample = "".join(references[:: 1 + len(references) // _SAMPLE_LINES])
    unspaced = len(_UNSPACED.findall(sample))
    if unspaced <= len(_LETTER.findall(sample)) / 4:
        return "13a"
    return "zh" if len(_HAN.findall(sample)) > 0.9 * unspaced else "char"


def blank_references(name: str, lines: Sequence[str]) -> tuple[list[int], str]:
    """The numbers of a reference's blank lines, and a warning if it has any."""
    numbers = [number for number, line in enumerate(lines, 1) if not line.strip()]
    listed = ", ".join(map(str, numbers[:10])) + ", ..." * (len(numbers) > 10)
    warning = f"{name}: {len(numbers):,} of {len(lines):,} references are blank (line {listed}), which only BLEU counts"
    return numbers, warning * bool(numbers)


def length_ratio(translations: Sequence[str], references: Sides) -> float | None:
    """The translations' characters over the references', without white space, in the lines that have a reference."""
    offered, wanted = 0, 0.0
    for lines in zip(translations, *references, strict=True):
        own, *others = (len("".join(line.split())) for line in lines)
        if any(others):
            offered, wanted = offered + own, wanted + fmean(filter(None, others))
    return offered / wanted if wanted else None


def _f_score(totals: Sequence[int]) -> float:
    """chrF or chrF++. The steps are sacreBLEU's to the last bit, since that may decide which reference is best."""
    precision, recall, orders = 0.0, 0.0, 0
    for offered, wanted, matches in zip(totals[::3], totals[1::3], totals[2::3], strict=True):
        if offered and wanted:
            precision, recall, orders = precision + matches / offered, recall + matches / wanted, orders + 1
    if not precision:
        return 0.0
    precision, recall = precision / orders, recall / orders
    return 100 * ((1 + BETA**2) * precision * recall / (BETA**2 * precision + recall))


@dataclass(frozen=True)
class Metric:
    """A metric, bound to references."""

    signature: str
    lines: int
    count: Callable[[Sides], NDArray[np.int64]]  # gives [systems, lines, counts]
    score: Callable[[Sequence[int]], float]  # from summed statistics to a score from 0 to 100

    def statistics(self, *systems: Sequence[str]) -> list[Statistics]:
        """Each system's statistics."""
        for hypotheses in systems:
            if len(hypotheses) != self.lines:
                raise InputError(f"there are {len(hypotheses)} translations for {self.lines} references")
        return list(self.count(systems))

    def __call__(self, hypotheses: Sequence[str]) -> float:
        return self.score(self.statistics(hypotheses)[0].sum(axis=0).tolist())


class Scorer:
    """Scores raw text against one or more sets of references, as in `Scorer([lines], True).bleu(hypotheses)`."""

    def __init__(self, references: Sequence[Sequence[str]], lowercase: bool, tokenizer: str | None = None) -> None:
        if any(isinstance(lines, str) for lines in references):
            raise InputError("references must be a list of lines for each set of references, as in [lines]")
        counts = [len(lines) for lines in references]
        if not any(counts):
            raise InputError("there are no references to score against")
        if len(set(counts)) > 1:
            raise InputError(f"the sets of references differ in length: {', '.join(map(str, counts))} lines")
        self.references, self.lowercase, self.tokenizer = references, lowercase, tokenizer
        # chrF++ is mostly asked for right after chrF, whose counts are most of its own.
        self._characters = lru_cache(1)(partial(chrf_statistics, references, lowercase=lowercase))
        self._lines, self._blank = counts[0], [[""]] * len(references)  # a signature says how many sets there are

    @cached_property
    def bleu(self) -> Metric:
        from sacrebleu.metrics import BLEU

        tokenizer = self.tokenizer or fitting_tokenizer(self.references[0])
        own = BLEU(self.lowercase, force=True, tokenize=tokenizer, references=self._blank)

        def score(totals: Sequence[int]) -> float:
            length, wanted, *counts = totals
            return float(own.compute_bleu(counts[:BLEU_ORDER], counts[BLEU_ORDER:], length, wanted, "exp").score)

        return Metric(str(own.get_signature()), self._lines, partial(bleu_statistics, own, self.references), score)

    @cached_property
    def chrf(self) -> Metric:
        return self._chrf(with_words=False)

    @cached_property
    def metrics(self) -> dict[str, Metric]:
        return {"bleu": self.bleu, "chrf": self.chrf, "chrf++": self._chrf(with_words=True)}

    def _chrf(self, with_words: bool) -> Metric:
        from sacrebleu.metrics import CHRF

        references, lowercase, characters = self.references, self.lowercase, self._characters

        def count(systems: Sides) -> NDArray[np.int64]:
            each = characters(tuple(map(tuple, systems)))  # [references, systems, lines, counts]
            if with_words:
                each = np.concatenate([each, chrf_statistics(references, systems, lowercase, of_words=True)], axis=3)
            if len(each) == 1:
                return each[0]
            scores = np.apply_along_axis(lambda row: _f_score(row.tolist()), 3, each)
            return np.take_along_axis(each, scores.argmax(axis=0)[None, :, :, None], axis=0)[0]

        own = CHRF(word_order=WORD_ORDER * with_words, lowercase=lowercase, references=self._blank)
        return Metric(str(own.get_signature()), self._lines, count, _f_score)
