"""Expected n-gram matches, the gain in minimum Bayes risk decoding (DeNero, Chiang and Knight 2009).

The k-th occurrence of an n-gram in a candidate matches any text that holds the n-gram at least k times. So summing
each system's probabilities by (n-gram, k) gives BLEU's clipped matches in expectation, exactly and in linear time.
"""

import torch
from torch import Tensor

from pivotmt.metrics.ngrams import ORDER
from pivotmt.tensors.ragged import Ragged
from pivotmt.tensors.segments import offsets_of, segment_logsumexp, segment_sum, take, where_true

ONE = 1 << 20  # probabilities are summed in fixed point, so that neither order nor batch matters


def posteriors(scores: Tensor, group: Tensor, groups: int) -> Tensor:
    """[H] the softmax of the scores within each group."""
    return (scores - take(segment_logsumexp(scores, group, groups), group)).exp_()


def expected_matches(words: Ragged, sentence: Tensor, system: Tensor, probability: Tensor, systems: int) -> Tensor:
    """[H, systems, ORDER] each candidate's n-gram matches with a text drawn from each system's list for its line."""
    # sentence, system, probability: [H]; M tokens
    mass = (probability * ONE).round_().int()
    row, tokens = words.owners(), words.values.long()
    start = torch.arange(len(row), device=row.device)  # of each n-gram; equal ones stay in the order of the text
    ngram, matches = take(sentence, row), []
    for order in range(ORDER):  # `prefix_levels` would number the n-grams, but this one sort also ranks their places
        inside = where_true(start + order < take(words.offsets[1:], row))
        start, row = take(start, inside), take(row, inside)
        keys, ranking = torch.sort(take(ngram, inside) << 32 | take(tokens, start + order), stable=True)
        start, row = take(start, ranking), take(row, ranking)
        ngram = _run_starts(keys)
        # An n-gram has as many places as occurrences, so its k-th place can stand for (n-gram, k).
        slot = ngram + torch.arange(len(row), device=row.device) - _run_starts(ngram << 32 | row)
        totals = segment_sum(take(mass, row), take(system, row) * len(row) + slot, systems * len(row))
        gains = [segment_sum(take(own, slot).long(), row, len(words)) for own in totals.view(systems, len(row))]
        matches.append(torch.stack(gains, dim=1))
    return torch.stack(matches, dim=2) / ONE


def _run_starts(keys: Tensor) -> Tensor:
    """[M] where the run of equal keys that holds each one begins."""
    _, run, lengths = torch.unique_consecutive(keys, return_inverse=True, return_counts=True)
    return take(offsets_of(lengths), run)
