"""BLEU and chrF by sacreBLEU, with each sentence's statistics kept apart from the score."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
import regex
from numpy.typing import NDArray

from pivotmt.errors import InputError
from pivotmt.progress import track

Statistics = NDArray[np.int64]  # [sentences, counts]; any sum of rows can be scored

_LETTER = regex.compile(r"\p{L}")
_HAN = regex.compile(r"\p{Han}")
# Letters of scripts that are written without spaces: Unicode's line-breaking classes say which they are.
_UNSPACED = regex.compile(r"[\p{L}&&[\p{lb=Ideographic}\p{lb=Complex_Context}\p{Tibetan}]]", regex.V1)
_SAMPLE_LINES = 500
_BLOCK_LINES = 4000


def fitting_tokenizer(references: Sequence[str]) -> str:
    """sacreBLEU's tokeniser for the text's script, among those that need no extra package."""
    sample = "".join(references[:: 1 + len(references) // _SAMPLE_LINES])
    unspaced = len(_UNSPACED.findall(sample))
    if unspaced <= len(_LETTER.findall(sample)) / 4:
        return "13a"
    return "zh" if len(_HAN.findall(sample)) > 0.9 * unspaced else "char"


class Metric:
    """One of sacreBLEU's metrics, bound to references. sacreBLEU has no public calls for the statistics."""

    def __init__(self, metric: Any, references: Sequence[Sequence[str]]) -> None:
        self._metric, self._references = metric, references
        metric.num_refs = len(references)
        self.signature = str(metric.get_signature())
        self._prepared = (-1, None)  # the latest block of references: its first line, and its n-grams

    def _block_statistics(self, hypotheses: Sequence[str], start: int) -> Statistics:
        block = slice(start, start + _BLOCK_LINES)
        if self._prepared[0] != start:
            self._prepared = (start, self._metric._cache_references([lines[block] for lines in self._references]))
        self._metric._ref_cache = self._prepared[1]
        return np.array(self._metric._extract_corpus_statistics(hypotheses[block], None), dtype=np.int64)

    def statistics(self, *systems: Sequence[str]) -> list[Statistics]:
        """Each system's statistics. References are prepared a block at a time, since their n-grams are bulky."""
        count = len(self._references[0])
        for hypotheses in systems:
            if len(hypotheses) != count:
                raise InputError(f"there are {len(hypotheses)} translations for {count} references")
        starts = track(range(0, count, _BLOCK_LINES), "scoring")
        blocks = [[self._block_statistics(hypotheses, start) for hypotheses in systems] for start in starts]
        return [np.concatenate(parts) for parts in zip(*blocks, strict=True)]

    def score(self, totals: Sequence[int]) -> float:
        """The score, from 0 to 100, of summed statistics."""
        return float(self._metric._compute_score_from_stats(totals).score)

    def __call__(self, hypotheses: Sequence[str]) -> float:
        return self.score(self.statistics(hypotheses)[0].sum(axis=0).tolist())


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
        return Metric(BLEU(self.lowercase, force=True, tokenize=tokenizer), self.references)

    @cached_property
    def chrf(self) -> Metric:
        from sacrebleu.metrics import CHRF

        return Metric(CHRF(lowercase=self.lowercase), self.references)

    @property
    def metrics(self) -> dict[str, Metric]:
        return {"bleu": self.bleu, "chrf": self.chrf}
