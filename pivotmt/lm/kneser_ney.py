"""Interpolated modified Kneser-Ney estimation (Chen and Goodman 1998), with the conventions of KenLM's lmplz."""

import itertools
import logging
from dataclasses import dataclass

import torch
from torch import Tensor

from pivotmt.errors import InputError
from pivotmt.lm.automaton import build_automaton
from pivotmt.lm.model import LanguageModel, with_boundaries
from pivotmt.lm.ngrams import HIGHEST_ORDER, LN_10, LOG10_NEVER, Ngrams
from pivotmt.settings import require
from pivotmt.tensors.segments import segment_sum, take, where_true
from pivotmt.text.vocabulary import END, START, UNKNOWN, Text

log = logging.getLogger(__name__)

_FALLBACK_DISCOUNTS = [0.5, 1.0, 1.5]


@dataclass(frozen=True)
class LMSettings:
    order: int

    def __post_init__(self) -> None:
        require(1 <= self.order <= HIGHEST_ORDER, "lm.order", self.order, f"from 1 to {HIGHEST_ORDER}")


@dataclass(frozen=True, eq=False)
class _Counts:
    """The distinct n-grams of one order, as in `Ngrams`, and how often each occurs."""

    context: Tensor
    word: Tensor
    suffix: Tensor
    count: Tensor


def estimate(text: Text, settings: LMSettings) -> LanguageModel:
    if not len(text):
        raise InputError("there is no text to estimate a language model from")
    counts = _count(with_boundaries(text.sentences).values, len(text.vocabulary), settings.order)
    known = counts[0].count > 0
    known[UNKNOWN] = known[START] = True
    return build_automaton(text.vocabulary, known, _smooth(counts, int(known.sum()) - 1))


def _count(words: Tensor, vocabulary_size: int, highest_order: int) -> list[_Counts]:
    """N-grams get ids one order at a time, from the id of their context and their last word."""
    every_word = torch.arange(vocabulary_size, device=words.device)
    occurrences = torch.bincount(words, minlength=vocabulary_size)
    occurrences[START] = 0
    orders = [_Counts(torch.zeros_like(every_word), every_word, torch.zeros_like(every_word), occurrences)]
    ids = words.long()  # [M] the n-gram that ends at each place, or -1 where it would cross a sentence start
    continues = words[:-1] != END
    for _ in range(1, highest_order):
        before = where_true(continues & (ids[:-1] >= 0))
        keys = torch.add(take(words[1:], before), take(ids, before), alpha=vocabulary_size)
        keys, order = keys.sort()
        _, own_ids, count = torch.unique_consecutive(keys, return_inverse=True, return_counts=True)
        before = take(before, order)
        example = take(before, count.cumsum(0).sub_(1))
        orders.append(_Counts(take(ids, example), take(words[1:], example), take(ids[1:], example), count))
        ids.fill_(-1)[1:].scatter_(0, before, own_ids)
    return orders


def _adjusted_counts(counts: _Counts, longer: _Counts | None) -> Tensor:
    """The number of distinct words before each n-gram; the plain count where none can be seen."""
    if longer is None:
        return counts.count
    extensions = torch.bincount(longer.suffix, minlength=len(counts.count))
    return torch.where(extensions > 0, extensions, counts.count)


def _discounts(adjusted: Tensor, order: int) -> list[float]:
    """What is taken from counts of 1, 2 and more: equation 26 of Chen and Goodman."""
    n = torch.bincount(adjusted.clamp(max=5), minlength=6).tolist()
    if all(n[1:4]):
        y = n[1] / (n[1] + 2 * n[2])
        discounts = [k - (k + 1) * y * n[k + 1] / n[k] for k in (1, 2, 3)]
        if min(discounts) > 0:
            return discounts
    log.debug("too few %d-grams to estimate their discounts; using %s", order, _FALLBACK_DISCOUNTS)
    return _FALLBACK_DISCOUNTS


def _smooth(orders: list[_Counts], predicted_words: int) -> list[Ngrams]:
    """p(w | c) = (a(cw) - D(a(cw))) / sum of a(c.) + backoff(c) * p(w | suffix of c), down to a uniform p(w)."""
    device = orders[0].count.device
    probability = torch.full((1,), 1 / predicted_words, device=device)
    log_probabilities, log_backoffs = [], []
    for order, (counts, longer) in enumerate(itertools.zip_longest(orders, orders[1:]), 1):
        adjusted = _adjusted_counts(counts, longer)
        # Discounts are summed in fixed point, which is exact in any order.
        amounts = torch.tensor([0, *_discounts(adjusted, order)], dtype=torch.float64, device=device)
        discount = take(amounts.mul_(1 << 32).long(), adjusted.clamp(max=3))
        adjusted = adjusted << 32
        total = segment_sum(adjusted, counts.context, len(probability)).float()
        freed = segment_sum(discount, counts.context, len(probability)).float()
        lower = take(probability, counts.suffix).mul_(take(freed, counts.context))
        probability = lower.add_(adjusted.sub_(discount).float()).div_(take(total, counts.context))
        log_probabilities.append(probability.log().clamp_(max=0))
        log_backoffs.append(freed.div_(total).log_().nan_to_num_(0))  # 0 / 0 where an n-gram is never a context
    log_probabilities[0][START] = LOG10_NEVER * LN_10
    log_backoffs.append(torch.zeros_like(probability))
    return [
        Ngrams(counts.context, counts.word, counts.suffix, log_probability, log_backoff)
        for counts, log_probability, log_backoff in zip(orders, log_probabilities, log_backoffs[1:], strict=True)
    ]
