"""BLEU and chrF by sacreBLEU, with each sentence's statistics kept apart from the score."""

import sys
from collections.abc import Callable, Sequence
from functools import cached_property, partial
from typing import Any

import numpy as np
import regex
from numpy.typing import NDArray

from pivotmt.errors import InputError

Statistics = NDArray[np.int64]  # [sentences, counts]; any sum of rows can be scored

_LETTER = regex.compile(r"\p{L}")
_HAN = regex.compile(r"\p{Han}")
# Letters of scripts that are written without spaces: Unicode's line-breaking classes say which they are.
_UNSPACED = regex.compile(r"[\p{L}&&[\p{lb=Ideographic}\p{lb=Complex_Context}\p{Tibetan}]]", regex.V1)
_SAMPLE_LINES = 500
# Characters that sacreBLEU counts in the time that it takes to import torch, and to set up the tensors.
_WORTH_IMPORTING, _WORTH_TENSORS = 1_000_000, 20_000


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
    warning = f"{name}: {len(numbers):,} of {len(lines):,} references are blank (line {listed}), which lowers scores"
    return numbers, warning * bool(numbers)


class Metric:
    """One of sacreBLEU's metrics, bound to references. It has no public call for chrF's statistics, or from them."""

    def __init__(self, make: Callable[..., Any], references: Sequence[Sequence[str]]) -> None:
        self._make, self._references = make, references
        self._metric = make(references=[[""]] * len(references))  # the signature says how many there are
        self._is_bleu = hasattr(self._metric, "compute_bleu")
        self.signature = str(self._metric.get_signature())

    def statistics(self, *systems: Sequence[str]) -> list[Statistics]:
        """Each system's statistics: by sacreBLEU for a little text, and the same numbers on tensors for more."""
        metric, references = self._metric, self._references
        for hypotheses in systems:
            if len(hypotheses) != len(references[0]):
                raise InputError(f"there are {len(hypotheses)} translations for {len(references[0])} references")
        size = sum(sum(map(len, lines)) + len(lines) for lines in (*references, *systems))
        if size < (_WORTH_TENSORS if "torch" in sys.modules else _WORTH_IMPORTING):
            metric = self._make(references=references)
            return [np.array(metric._extract_corpus_statistics(lines, None), dtype=np.int64) for lines in systems]
        from pivotmt.metrics.line_statistics import bleu_statistics, chrf_statistics

        return list((bleu_statistics if self._is_bleu else chrf_statistics)(metric, references, systems))

    def score(self, totals: Sequence[int]) -> float:
        """The score, from 0 to 100, of summed statistics."""
        if self._is_bleu:
            return float(self._metric.compute_bleu(totals[2:6], totals[6:], *totals[:2], smooth_method="exp").score)
        return float(self._metric._compute_f_score(totals))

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

    @cached_property
    def bleu(self) -> Metric:
        from sacrebleu.metrics import BLEU

        tokenizer = self.tokenizer or fitting_tokenizer(self.references[0])
        return Metric(partial(BLEU, self.lowercase, force=True, tokenize=tokenizer), self.references)

    @cached_property
    def chrf(self) -> Metric:
        from sacrebleu.metrics import CHRF

        return Metric(partial(CHRF, lowercase=self.lowercase), self.references)

    @property
    def metrics(self) -> dict[str, Metric]:
        return {"bleu": self.bleu, "chrf": self.chrf}
