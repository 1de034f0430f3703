"""Anchors for the first pass: the longest chain of rare things that both documents have."""

import bisect

import torch
from torch import Tensor

from pivotmt.corpus.sentalign.documents import PARAGRAPH, Documents, Side
from pivotmt.tensors.segments import expand_ranges, offsets_of, take, where_true

_MOST_OCCURRENCES = 3
_SPARE_BITS = 4  # a rhythm is so long that one sentence in 16 meets its like by chance
_KEY_BITS = 32


def find_anchors(documents: Documents) -> Tensor:
    """[A, 2] sentences that probably translate each other, rising on both sides."""
    sizes = documents.corners.diff(dim=0)  # [D, 2]
    bits = (sizes.amax(1).float().log2().long() + _SPARE_BITS).clamp_(10, 28)
    found = []
    for number, side in enumerate(documents.sides):
        owner = torch.repeat_interleave(sizes[:, number])  # [N] each sentence's document
        features, sentences = _features(side, take(bits, owner))
        keys, order = (take(owner, sentences) << _KEY_BITS | features).sort(stable=True)
        found.append((keys, take(sentences, order)))
    return _longest_chain(_matches(*found))


def _features(side: Side, bits: Tensor) -> tuple[Tensor, Tensor]:
    """Stems, numbered marks and rhythms, each with its sentence.

    A rhythm says which of the next sentences are longer than the one before them. It serves where scripts differ.
    """
    sentences = torch.arange(len(side), device=bits.device)
    rises = (side.lengths.roll(-1) > side.lengths).long()
    rhythms = sum(rises.roll(-shift) << shift for shift in range(int(bits.max()))) & ((1 << bits) - 1)
    marked = where_true(side.marks[:-1] > PARAGRAPH)
    features = torch.cat([side.stems.values, take(side.marks, marked) | 1 << 30, rhythms | 1 << 31])
    return features, torch.cat([side.stems.owners(), marked, sentences])


def _matches(source: tuple[Tensor, Tensor], target: tuple[Tensor, Tensor]) -> Tensor:
    """[M, 2] where a key is rare and as frequent on both sides, its occurrences paired in order."""
    (keys, counts), (others, other_counts) = (
        side[0].unique_consecutive(return_counts=True) for side in (source, target)
    )
    places = torch.searchsorted(others, keys).clamp_(max=len(others) - 1)
    alike = (take(others, places) == keys) & (take(other_counts, places) == counts) & (counts <= _MOST_OCCURRENCES)
    rows = where_true(alike)
    starts = take(offsets_of(counts), rows), take(offsets_of(other_counts), take(places, rows))
    columns = [
        take(side[1], expand_ranges(own, take(counts, rows))[1])
        for side, own in zip((source, target), starts, strict=True)
    ]
    return torch.stack(columns, 1)


def _longest_chain(matches: Tensor) -> Tensor:
    """By patience sorting. Targets fall within one source sentence, so the chain takes only one of them."""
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
