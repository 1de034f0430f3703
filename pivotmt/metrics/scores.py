"""BLEU and chrF by sacreBLEU, with each sentence's statistics kept apart from the score."""

from collections.abc import Sequence
from functools import cached_property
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


def fitting_tokenizer(references: Sequence[str]) -> str:
    """sacreBLEU's tokeniser for the text's script, among those that need no extra package."""
    sample = "".join(references[:: 1 + len(references) // _SAMPLE_LINES])
    unspaced = len(_UNSPACED.findall(sample))
    if unspaced <= len(_LETTER.findall(sample)) / 4:
        return "13a"
    return "zh" if len(_HAN.findall(sample)) > 0.9 * unspaced else "char"


class Metric:
    """One of sacreBLEU's metrics, with its references prepared. It has no public calls for the statistics."""

    def __init__(self, metric: Any, sentences: int) -> None:
        self._metric, self._sentences = metric, sentences

    @property
    def signature(self) -> str:
        return str(self._metric.get_signature())

    def statistics(self, hypotheses: Sequence[str]) -> Statistics:
        if len(hypotheses) != self._sentences:
            raise InputError(f"there are {len(hypotheses)} translations for {self._sentences} references")
        return np.array(self._metric._extract_corpus_statistics(hypotheses, None), dtype=np.int64)

    def score(self, totals: Sequence[int]) -> float:
        """The score, from 0 to 100, of summed statistics."""
        return float(self._metric._compute_score_from_stats(totals).score)

    def __call__(self, hypotheses: Sequence[str]) -> float:
        return self.score(self.statistics(hypotheses).sum(axis=0).tolist())


class Scorer:
    """Scores raw text against one or more sets of references, as in `Scorer([lines], True).bleu(hypotheses)`."""

    def __init__(self, references: Sequence[Sequence[str]], lowercase: bool) -> None:
        if any(isinstance(lines, str) for lines in references):
            raise InputError("references must be a list of lines for each set of references, as in [lines]")
        counts = [len(lines) for lines in references]
        if not any(counts):
            raise InputError("there are no references to score against")
        if len(set(counts)) > 1:
            raise InputError(f"the sets of references differ in length: {', '.join(map(str, counts))} lines")
        self.references, self.lowercase = references, lowercase

    @cached_property
    def bleu(self) -> Metric:
        from sacrebleu.metrics import BLEU

        tokenizer = fitting_tokenizer(self.references[0])
        metric = BLEU(self.lowercase, force=True, tokenize=tokenizer, references=self.references)
        return Metric(metric, len(self.references[0]))

    @cached_property
    def chrf(self) -> Metric:
        from sacrebleu.metrics import CHRF

        return Metric(CHRF(lowercase=self.lowercase, references=self.references), len(self.references[0]))
