"""Why each pair is dropped, if it is. The filters run in a fixed order, and a pair gets the first reason."""

import itertools
import logging
import operator
from collections.abc import Callable, Iterable, Iterator, Sequence

import torch
from torch import Tensor

from pivotmt.align import Aligner, AlignerSettings
from pivotmt.corpus.holding_out import folded, folded_lines
from pivotmt.corpus.parallel_text import TextPairs
from pivotmt.corpus.settings import FilterSettings
from pivotmt.tensors.segments import take, where_true
from pivotmt.text.patterns import UNSPACED_LETTER, compiled
from pivotmt.text.tokenizer import Tokenizer, TokenizerSettings
from pivotmt.text.vocabulary import Text

logger = logging.getLogger(__name__)

REASONS = ("empty side", "bead type", "confidence", "length", "ratio", "copy", "overlap", "duplicate", "alignment")

_FEWEST_TO_JUDGE_ALIGNMENT = 500
_MOST_DECOYS = 2000


def drop_reasons(
    parts: Sequence[TextPairs],
    held_out: Iterable[str],
    settings: FilterSettings,
    tokenizer: TokenizerSettings,
    aligner: AlignerSettings,
    device: torch.device,
) -> list[str | None]:
    """One of REASONS, or None, for each pair of the parts in turn."""
    source, target = [line for part in parts for line in part.source], [line for part in parts for line in part.target]
    beads = [part.beads[row] if part.beads else None for part in parts for row in range(len(part))]
    pairs = list(zip(map(folded, source), map(folded, target), strict=True))
    texts = [Tokenizer.learn(lines, tokenizer).encode(lines, device) for lines in (source, target)]
    lengths = torch.stack([text.sentences.lengths for text in texts], 1)  # [N, 2]
    held = folded_lines(held_out)
    reasons: list[str | None] = [None] * len(pairs)

    def drop(reason: str, fails: Callable[[int], object]) -> None:
        for row, earlier in enumerate(reasons):
            if earlier is None and fails(row):
                reasons[row] = reason

    drop("empty side", lambda row: not all(pairs[row]))
    drop("bead type", lambda row: (bead := beads[row]) and settings.beads and bead[0] not in settings.beads)
    drop("confidence", lambda row: (bead := beads[row]) and bead[1] < settings.min_confidence)
    for reason, fails in _length_faults(lengths, settings):
        drop(reason, fails.tolist().__getitem__)
    if fewest := settings.copies_from_words:
        drop("copy", lambda row: _is_copy(*pairs[row]) and _word_count(source[row]) >= fewest)
    drop("overlap", lambda row: not held.isdisjoint(pairs[row]))
    if settings.duplicates:
        first: dict[tuple[str, str], int] = {}
        drop("duplicate", lambda row: first.setdefault(pairs[row], row) != row)
    if settings.mismatches:
        rows = where_true(torch.tensor([reason is None for reason in reasons], dtype=torch.bool, device=device))
        poor = _poorly_aligned(texts[0].select(rows), texts[1].select(rows), settings.mismatches, aligner)
        drop("alignment", set(take(rows, poor).tolist()).__contains__)
    return reasons


def _length_faults(lengths: Tensor, settings: FilterSettings) -> Iterator[tuple[str, Tensor]]:
    shorter, longer = lengths.amin(1), lengths.amax(1)
    yield "length", (shorter < settings.min_tokens) | (longer > (settings.max_tokens or torch.inf))
    yield "ratio", (shorter.double() / longer < settings.min_ratio) & (longer >= settings.ratio_from_tokens)


def _is_copy(source: str, target: str) -> bool:
    """Whether both sides have the same letters: tools change the quotes and decimal marks even of a copy."""
    letters = itertools.zip_longest(filter(str.isalpha, source), filter(str.isalpha, target))
    return all(itertools.starmap(operator.eq, letters))


def _word_count(line: str) -> int:
    """The number of words, where two letters of a script without spaces count as one."""
    return len(compiled(rf"{UNSPACED_LETTER}{{1,2}}|[\p{{L}}\p{{M}}]+").findall(line))


def _poorly_aligned(source: Text, target: Text, share: float, settings: AlignerSettings) -> Tensor:
    """The rows that score below this share of pairs that are mismatched on purpose.

    Scores depend on the languages and on the corpus's size, so no fixed threshold would serve. The decoys are trained
    on with the rest, as any real mismatch is.
    """
    count, device = len(source), source.device
    if count < _FEWEST_TO_JUDGE_ALIGNMENT:
        logger.warning("word alignment can judge no fewer than %d pairs, so it drops none", _FEWEST_TO_JUDGE_ALIGNMENT)
        return torch.empty(0, dtype=torch.int64, device=device)
    rows = torch.arange(count, device=device)
    decoys = target.sentences.lengths.sort(stable=True).indices[:: max(10, count // _MOST_DECOYS)]
    sides = source.select(torch.cat([rows, decoys])), target.select(torch.cat([rows, decoys.roll(1)]))
    scores = Aligner.train_and_align(*sides, settings)[1].scores
    return where_true(scores[:count] < scores[count:].sort().values[int(share * (len(decoys) - 1))])
