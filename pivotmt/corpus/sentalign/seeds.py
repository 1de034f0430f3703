"""Anchors for the first pass: the longest chain of rare words and marks that both documents have.

Where documents share too few, as different scripts do, stretches whose lengths rise and fall together stand in.
"""

import bisect
import math

import torch
from torch import Tensor

from pivotmt.corpus.sentalign.sides import PARAGRAPH, Documents, EncodedSide
from pivotmt.tensors.segments import expand_ranges, find_sorted, offsets_of, take, where_true

_MOST_OCCURRENCES = 3
_KEY_BITS = 32
_SENTENCES_AN_ANCHOR = 20  # with more, lengths are asked too
_CORRELATION = 0.92  # of the lengths of two sentences that translate each other
_LEVELS, _LEVELS_A_DEVIATION = 41, 6
_SKIP, _MEMORY, _MARGIN, _STRIDE = 3.0, 0.98, 3.0, 8


def find_anchors(documents: Documents, shortest: int) -> Tensor:
    """[A, 2] sentences that probably translate each other, rising on both sides. Up to `shortest`, none are needed."""
    corners = documents.corners
    sizes = corners.diff(dim=0)  # [D, 2]
    chain = _longest_chain(_matches(*map(_features, documents.sides, sizes.T)))
    found, shorter = torch.searchsorted(chain[:, 0].contiguous(), corners[:, 0].contiguous()).diff(), sizes.amin(1)
    more = []
    for pair in where_true((shorter > shortest) & (found * _SENTENCES_AN_ANCHOR < shorter)).tolist():
        spans = zip(documents.sides, corners[pair : pair + 2].T.tolist(), strict=True)
        more.append(_like_lengths(*(side.lengths[start:stop] for side, (start, stop) in spans)) + corners[pair])
    return _longest_chain(torch.cat([chain, *more])) if more else chain


def _features(side: EncodedSide, sizes: Tensor) -> tuple[Tensor, Tensor]:
    """Sorted keys for each document's stems and numbered marks, and the sentence of each."""
    marked = where_true(side.marks[:-1] > PARAGRAPH)
    features = torch.cat([side.stems.values, take(side.marks, marked) | 1 << 30])
    sentences = torch.cat([side.stems.owners(), marked])
    keys, order = (take(torch.repeat_interleave(sizes) << _KEY_BITS, sentences) | features).sort(stable=True)
    return keys, take(sentences, order)


def _like_lengths(source: Tensor, target: Tensor) -> Tensor:
    """[M, 2] ends of good local alignments (Smith and Waterman 1981). One row of scores is kept, and they fade."""
    if len(source) > len(target):
        return _like_lengths(target, source).flip(1)
    rows, columns = (_standard_levels(lengths) for lengths in (source, target))
    values = (torch.arange(_LEVELS, device=source.device) - _LEVELS // 2) / _LEVELS_A_DEVIATION
    rest = 1 - _CORRELATION**2
    log_odds = (values[:, None] ** 2 - (values[:, None] - _CORRELATION * values) ** 2 / rest - math.log(rest)) / 2
    gains = log_odds.clamp_(min=-_SKIP).index_select(1, columns).unbind()  # for each level, [columns]
    scores = values.new_zeros(len(columns) + 2)
    two_back, one_back, here = scores[:-2], scores[1:-1], scores[2:]
    best = []
    for row, level in enumerate(rows.tolist(), 1):
        matched = torch.add(gains[level], torch.maximum(one_back, two_back - _SKIP), alpha=_MEMORY)
        here.sub_(_SKIP).clamp_(min=matched.clamp_(min=0))
        if row % _STRIDE == 0:
            best.append(here.max(0))
    if not best:
        return rows.new_zeros(0, 2)
    peaks, places = map(torch.stack, zip(*best, strict=True))
    kept = where_true(peaks > math.log(len(columns)) + _MARGIN)
    return torch.stack([(kept + 1) * _STRIDE - 1, take(places, kept)], 1)


def _standard_levels(lengths: Tensor) -> Tensor:
    """Lengths as steps from the mean of their square roots, whose noise does not grow with the length."""
    roots = lengths.double().sqrt()
    steps = (roots - roots.mean()) / (roots.std(correction=0) + 1e-3) * _LEVELS_A_DEVIATION
    return steps.round().long().add_(_LEVELS // 2).clamp_(0, _LEVELS - 1)


def _matches(source: tuple[Tensor, Tensor], target: tuple[Tensor, Tensor]) -> Tensor:
    """[M, 2] where a key is rare and as frequent on both sides, its occurrences paired in order."""
    (keys, counts), (others, other_counts) = (
        side[0].unique_consecutive(return_counts=True) for side in (source, target)
    )
    if not len(others):
        return keys.new_zeros(0, 2)
    places, shared = find_sorted(others, keys)
    rows = where_true(shared & (take(other_counts, places) == counts) & (counts <= _MOST_OCCURRENCES))
    starts = take(offsets_of(counts), rows), take(offsets_of(other_counts), take(places, rows))
    columns = [
        take(side[1], expand_ranges(own, take(counts, rows))[1])
        for side, own in zip((source, target), starts, strict=True)
    ]
    return torch.stack(columns, 1)


def _longest_chain(matches: Tensor) -> Tensor:
    """The most matches that rise on both sides, by patience sorting. A source sentence gives at most one."""
    keys = ((matches[:, 0] + 1 << _KEY_BITS) - 1 - matches[:, 1]).unique()
    points = torch.stack([keys >> _KEY_BITS, ~keys & (1 << _KEY_BITS) - 1], 1)
    tops: list[int] = []
    piles = []
    for target in points[:, 1].tolist():
        piles.append(bisect.bisect_left(tops, target))
        tops[piles[-1] : piles[-1] + 1] = [target]
    chain: list[int] = []
    for point in reversed(range(len(piles))):
        if piles[point] == len(tops) - 1 - len(chain):
            chain.append(point)
    return take(points, torch.tensor(chain[::-1], dtype=torch.int64, device=matches.device))
