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
from pivotmt.text.vocabulary import START, UNKNOWN, Text

log = logging.getLogger(__name__)

_MOST_TOKENS = 2_000_000_000  # ids and counts are int32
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
    if len(text.sentences.values) + 2 * len(text) > _MOST_TOKENS:
        raise InputError(f"a language model is estimated from at most {_MOST_TOKENS:,} tokens; use less text")
    counts = _count(with_boundaries(text.sentences).values, len(text.vocabulary), settings.order)
    known = counts[0].count > 0
    known[UNKNOWN] = known[START] = True
    orders = _smooth(counts, int(known.sum()) - 1)
    del counts
    return build_automaton(text.vocabulary, known, orders)


def _count(words: Tensor, vocabulary_size: int, highest_order: int) -> list[_Counts]:
    every_word = torch.arange(vocabulary_size, dtype=torch.int32, device=words.device)
    occurrences = torch.bincount(words, minlength=vocabulary_size).int()
    orders = [_Counts(torch.zeros_like(every_word), every_word, torch.zeros_like(every_word), occurrences)]
    ids = words.clone()
    for _ in range(1, highest_order):
        orders.append(_count_longer(words, ids, orders[-1].count, vocabulary_size))
    occurrences[START] = 0
    return orders


def _count_longer(words: Tensor, ids: Tensor, counts: Tensor, vocabulary_size: int) -> _Counts:
    """Count the next order, and move `ids` on to it. An n-gram is known by the id of its context and its last word."""
    # words: [M]; ids: [M] the n-gram that ends at each place, or -1 where it would cross a sentence start
    contexts, suffixes, last_words = ids[:-1], ids[1:], words[1:]
    present = (contexts >= 0).logical_and_(last_words != START)
    # Only an n-gram whose context and suffix both recur can recur. Most long ones cannot, and need no sorting.
    recurs = take(torch.cat([present.new_zeros(1), counts > 1]), ids + 1)
    may_recur = present & recurs[:-1] & recurs[1:]
    single, places = where_true(present ^ may_recur), where_true(may_recur)
    keys = take(contexts, places).long().mul_(vocabulary_size).add_(take(last_words, places))
    keys, order = (keys.int() if len(counts) * vocabulary_size < 1 << 31 else keys).sort()
    _, own_ids, count = torch.unique_consecutive(keys, return_inverse=True, return_counts=True)
    places = take(places, order)
    examples = torch.cat([take(places, count.cumsum(0).sub_(1)), single])
    all_counts = torch.cat([count.int(), ids.new_ones(len(single))])
    longer = _Counts(take(contexts, examples), take(last_words, examples), take(suffixes, examples), all_counts)
    single_ids = torch.arange(len(count), len(examples), dtype=torch.int32, device=ids.device)
    ids.fill_(-1)[1:].scatter_(0, places, own_ids.int()).scatter_(0, single, single_ids)
    return longer


def _adjusted_counts(counts: _Counts, longer: _Counts | None) -> Tensor:
    """The number of distinct words before each n-gram; the plain count where none can be seen."""
    if longer is None:
        return counts.count
    extensions = torch.bincount(longer.suffix, minlength=len(counts.count)).int()
    return torch.where(extensions.bool(), extensions, counts.count)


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
        adjusted, context = adjusted.long().mul_(1 << 32), counts.context.long()
        total = segment_sum(adjusted, context, len(probability)).float()
        freed = segment_sum(discount, context, len(probability)).float()
        lower = take(probability, counts.suffix).mul_(take(freed, context))
        probability = lower.add_(adjusted.sub_(discount).float()).div_(take(total, context))
        log_probabilities.append(probability.log().clamp_(max=0))
        log_backoffs.append(freed.div_(total).log_().nan_to_num_(0))  # 0 / 0 where an n-gram is never a context
    log_probabilities[0][START] = LOG10_NEVER * LN_10
    log_backoffs.append(torch.zeros_like(probability))
    return [
        Ngrams(counts.context, counts.word, counts.suffix, log_probability, log_backoff)
        for counts, log_probability, log_backoff in zip(orders, log_probabilities, log_backoffs[1:], strict=True)
    ]
