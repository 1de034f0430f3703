"""Interpolated modified Kneser-Ney estimation (Chen and Goodman 1998), with the conventions of KenLM's lmplz."""

import dataclasses
import itertools
from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch import Tensor

from pivotmt.errors import InputError
from pivotmt.lm.automaton import build_automaton, bytes_to_build
from pivotmt.lm.listing import HIGHEST_ORDER, LN_10, LOG10_NEVER, Ngrams
from pivotmt.lm.model import LanguageModel, with_boundaries
from pivotmt.lm.ngram_counts import CountedText, NgramRun
from pivotmt.parallel import ranks
from pivotmt.settings import require
from pivotmt.tensors.memory import has_room, release_freed_memory, require_room
from pivotmt.tensors.segments import segment_sum, take, where_true
from pivotmt.tensors.spill import Spill
from pivotmt.tensors.workers import parallel_map
from pivotmt.text.vocabulary import MOST_TOKENS, START, UNKNOWN, Text

FALLBACK_DISCOUNTS = (0.5, 1.0, 1.5)  # where the counts are too few to estimate from
_UNIT = 1 << 32  # discounts are summed in fixed point, which is exact in any order
_TOKEN_BYTES = 16  # of the arrays that span the text, or a whole order before pruning
_REMEDY = "prune it harder, as with lm.prune_from=0 and lm.prune=[0,0,1,2], or lower lm.order"


@dataclass(frozen=True)
class LMSettings:
    order: int
    prune: tuple[int, ...] = ()
    prune_from: int = 0
    quantize: bool = False

    def __post_init__(self) -> None:
        require(1 <= self.order <= HIGHEST_ORDER, "lm.order", self.order, f"from 1 to {HIGHEST_ORDER}")
        valid = not self.prune or (self.prune[0] == 0 and list(self.prune) == sorted(self.prune))
        require(valid, "lm.prune", list(self.prune), "counts that start at 0 and never fall, such as [0,0,1]")
        require(self.prune_from >= 0, "lm.prune_from", self.prune_from, "at least 0")

    def pruned_counts(self, tokens: int) -> list[int]:
        """For each order, the highest count of an n-gram that is dropped from a text of this size."""
        counts = self.prune if self.prune and tokens >= self.prune_from else (0,)
        return [*counts, *counts[-1:] * self.order][: self.order]


def estimate(text: Text, settings: LMSettings) -> LanguageModel:
    """The interpolated modified Kneser-Ney model of a text, pruned and rounded as the settings say."""
    pruned_counts = settings.pruned_counts(len(text.sentences.values))
    with Spill(text.device) as spill:
        known, orders = _smooth_all(_count(text, pruned_counts, spill), pruned_counts)
    release_freed_memory(len(text.sentences.values) * _TOKEN_BYTES)
    model = build_automaton(text.vocabulary, known, orders, settings.quantize)
    return dataclasses.replace(model, pruned_orders=sum(map(bool, pruned_counts)))


def require_room_to_estimate(text: Text, settings: LMSettings) -> None:
    """Refuse, ahead of longer work, what `estimate` would refuse after it. Counts only if the answer is in doubt."""
    at_most = bytes_to_build([len(text.sentences.values) + len(text)] * settings.order)
    if not all(ranks.gather(has_room(at_most, text.device))):
        with Spill(text.device) as spill:
            _count(text, settings.pruned_counts(len(text.sentences.values)), spill)


def _count(text: Text, pruned_counts: list[int], spill: Spill) -> CountedText:
    if not len(text):
        raise InputError("there is no text to estimate a language model from")
    if (tokens := len(text.sentences.values) + 2 * len(text)) > MOST_TOKENS:
        raise InputError(f"a language model is estimated from at most {MOST_TOKENS:,} tokens; use less text")
    require_room(tokens * _TOKEN_BYTES, text.device, f"a language model of {tokens:,} tokens", "use less text")
    counted = CountedText(with_boundaries(text.sentences).values, len(text.vocabulary), pruned_counts, spill)
    sizes = counted.kept()
    require_room(bytes_to_build(sizes), text.device, f"a language model of {sum(sizes):,} n-grams", _REMEDY)
    return counted


def _smooth_all(counted: CountedText, pruned_counts: list[int]) -> tuple[Tensor, list[Ngrams]]:
    known, device = counted.known, counted.device
    known[UNKNOWN] = known[START] = True
    uniform = torch.full((1,), 1 / (int(known.sum()) - 1), device=device)
    lower = _Smoothed(_empty_ngrams(1, device), uniform, None)
    orders = []
    for order, (runs, extensions) in enumerate(counted.with_extensions()):
        release_freed_memory(len(extensions) * _TOKEN_BYTES)
        lower = _smooth(counted.spill, runs, extensions, lower, pruned_counts[order])
        orders.append(lower.ngrams)
    orders[0].log_probability[START] = LOG10_NEVER * LN_10
    return known, orders


@dataclass(frozen=True, eq=False)
class _Smoothed:
    """The G n-grams of one order that outlast pruning. The next order fills in their back-off weights."""

    ngrams: Ngrams
    probability: Tensor  # [G]
    kept_before: Tensor | None  # [counted n-grams + 1] int32, which numbers those that are kept; None if all are

    def ids(self, counted: Tensor) -> Tensor:
        return counted if self.kept_before is None else take(self.kept_before, counted)

    def set_backoffs(self, counted: slice, log_backoffs: Tensor) -> None:
        if self.kept_before is not None:
            ids = self.kept_before[counted.start : counted.stop + 1]
            counted, log_backoffs = slice(int(ids[0]), int(ids[-1])), take(log_backoffs, where_true(ids.diff()))
        self.ngrams.log_backoff[counted] = log_backoffs


def _empty_ngrams(size: int, device: torch.device) -> Ngrams:
    context, word, suffix = (torch.empty(size, dtype=torch.int32, device=device) for _ in range(3))
    return Ngrams(context, word, suffix, torch.empty(size, device=device), torch.zeros(size, device=device))


def _smooth(spill: Spill, runs: list[NgramRun], adjusted: Tensor, lower: _Smoothed, pruned: int) -> _Smoothed:
    """p(w | c) = (a(cw) - D(a(cw))) / sum of a(c.) + backoff(c) * p(w | suffix of c), down to a uniform p(w).

    The adjusted count a is the number of distinct words before an n-gram, or the plain count where none can be seen.
    A pruned n-gram gives all of its count to the back-off weight.
    """
    device = adjusted.device
    kept_before = adjusted.new_zeros(len(adjusted) + 1) if pruned else None
    firsts = list(itertools.accumulate((run.kept for run in runs), initial=0))
    first_of = dict(zip(runs, firsts, strict=False))
    ngrams, probabilities = _empty_ngrams(firsts[-1], device), torch.empty(firsts[-1], device=device)

    def adjust(run: NgramRun) -> Tensor:
        own = adjusted[run.rows]
        torch.where(own.bool(), own, *spill.get(run.counts), out=own)
        return torch.bincount(own.clamp(max=5), minlength=6)

    discounts = discounts_of(torch.stack(list(parallel_map(adjust, runs, device))).sum(0).tolist())
    amounts = torch.tensor([0, *discounts], dtype=torch.float64, device=device).mul_(_UNIT).long()

    def interpolate(run: NgramRun) -> None:
        context, word, suffix = *spill.get(run.ngrams), *spill.get(run.links)
        count, discount = adjusted[run.rows].long().mul_(_UNIT), take(amounts, adjusted[run.rows].clamp(max=3))
        if kept_before is not None:
            keep = spill.get(run.counts)[0] > pruned
            kept_before[1:][run.rows] = keep.cumsum(0).add_(first_of[run])
            discount = torch.where(keep, discount, count)
        context, contexts = context.long(), run.contexts.stop - run.contexts.start
        total, freed = (segment_sum(each, context, contexts).float() for each in (count, discount))
        lower.set_backoffs(run.contexts, (freed / total).log_().nan_to_num_(0))  # 0 / 0: it is never a context
        own = count.sub_(discount).float()
        if kept_before is not None:
            kept = where_true(keep)
            context, word, suffix, own = (take(column, kept) for column in (context, word, suffix, own))
        rows, suffix = slice(first_of[run], first_of[run] + run.kept), lower.ids(suffix)
        probability = take(lower.probability, suffix).mul_(take(freed, context)).add_(own).div_(take(total, context))
        probabilities[rows], ngrams.log_probability[rows] = probability, probability.log().clamp_(max=0)
        ngrams.context[rows] = lower.ids(context.add_(run.contexts.start))
        ngrams.word[rows], ngrams.suffix[rows] = word, suffix

    list(parallel_map(interpolate, runs, device))
    runs.clear()
    return _Smoothed(ngrams, probabilities, kept_before)


def discounts_of(n: Sequence[int], margin: float = 0.0) -> tuple[float, ...]:
    """What is taken from counts of 1, 2 and more, if n[k] things have the count k: equation 26 of Chen and Goodman.

    At least `margin` is left of each count.
    """
    if not all(n[1:4]):
        return FALLBACK_DISCOUNTS
    y = n[1] / (n[1] + 2 * n[2])
    discounts = tuple(min(k - (k + 1) * y * n[k + 1] / n[k], k - margin) for k in (1, 2, 3))
    return discounts if min(discounts) > 0 else FALLBACK_DISCOUNTS
