"""A corpus's pairs as they were written, found by the keys of their sources."""

import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch import Tensor

from pivotmt.storage import stored
from pivotmt.tensors.ragged import Ragged
from pivotmt.tensors.segments import offsets_of, segment_sum, take
from pivotmt.text.vocabulary import Text
from pivotmt.translator.memory import MOST_VOTES, Pair, length_ratio, lengths_agree
from pivotmt.translator.slots import has_slots, key_of, plain

_FEWEST_TOKENS = 4  # a word that the corpus has less often is linked to anything
_LEAST_SUPPORT = 0.5  # of the corpus's mean
_PRIOR = 3.0  # the weight of that mean in each line's, so that a line of rare words is not suspected


@stored("corpus-memory")
@dataclass(frozen=True, eq=False)
class CorpusMemory:
    keys: Tensor  # [N] sorted; equal ones are in the corpus's order
    offsets: Tensor  # [N + 1] into `text`
    text: Tensor  # [bytes] for each pair its source, if that has slots and so says more than its key; "\n"; its target

    @staticmethod
    def of(sources: Sequence[str], targets: Sequence[str], trusted: Tensor) -> "CorpusMemory":
        """The pairs of a [N] mask, but for those whose lengths are far off."""
        ratio, device = length_ratio(sources, targets), trusted.device
        rows = [
            row for row, own in enumerate(trusted.tolist()) if own and lengths_agree(sources[row], targets[row], ratio)
        ]
        keys, order = torch.tensor([key_of(sources[row]) for row in rows], dtype=torch.int64, device=device).sort(
            stable=True
        )
        text, sizes = bytearray(b"\n"), []  # torch cannot take an empty buffer
        for row in map(rows.__getitem__, order.tolist()):
            entry = f"{plain(sources[row]) * has_slots(sources[row])}\n{targets[row].strip()}".encode(errors="replace")
            text += entry
            sizes.append(len(entry))
        offsets = offsets_of(torch.tensor(sizes, dtype=torch.int64, device=device)) + 1
        return CorpusMemory(keys, offsets, torch.frombuffer(text, dtype=torch.uint8).to(device))

    def with_keys(self, lines: Sequence[str], keys: Sequence[int]) -> list[list[Pair]]:
        """The latest pairs with each line's key."""
        wanted = self.keys.new_tensor(keys)
        starts, stops = (torch.searchsorted(self.keys, wanted, right=right).tolist() for right in (False, True))
        return [
            [self._pair(row, line) for row in range(max(start, stop - MOST_VOTES), stop)]
            for line, start, stop in zip(lines, starts, stops, strict=True)
        ]

    def sources(self) -> list[str]:
        """The sources that it holds as text: those with slots."""
        text = self.text.cpu().numpy().tobytes()
        entries = (text[start:stop] for start, stop in itertools.pairwise(self.offsets.tolist()))
        return [source.decode() for entry in entries if (source := entry.partition(b"\n")[0])]

    def _pair(self, row: int, line: str) -> Pair:
        start, stop = self.offsets[row : row + 2].tolist()
        source, _, target = self.text[start:stop].cpu().numpy().tobytes().decode().partition("\n")
        return Pair(source or plain(line), target)


def supported(source: Text, target: Text, links: Ragged) -> Tensor:
    """[N] whether other lines link a pair's words as it does, about as often as is usual in this corpus."""
    lines, places = links.owners(), links.values.reshape(-1, 2).long()  # [L], [L, 2]
    sides = source.sentences, target.sentences
    tokens = [take(side.starts, lines) + places[:, number] for number, side in enumerate(sides)]
    first, second = (take(side.values, own).long() for side, own in zip(sides, tokens, strict=True))
    _, pair, counts = torch.unique(first << 32 | second, return_inverse=True, return_counts=True)
    elsewhere = take(counts, pair) - 1  # [L]
    support = weight = torch.zeros(len(source), dtype=torch.float64, device=links.device)
    for side, own in zip(sides, tokens, strict=True):
        seen = take(torch.bincount(side.values), side.values)  # [T]
        # Common words are linked in any pair, so they say less.
        weights = (1 - seen.double().log() / math.log(len(side) + 1)).clamp_(min=0)
        weights *= seen >= _FEWEST_TOKENS
        shares = (elsewhere / (take(seen, own) - 1).clamp(min=1)).double().sqrt()
        best = torch.zeros_like(weights).scatter_reduce_(0, own, shares, "amax")
        support = support + segment_sum(best * weights, side.owners(), len(side))
        weight = weight + segment_sum(weights, side.owners(), len(side))
    usual = support.sum() / weight.sum().clamp(min=1)
    return support + _PRIOR * usual >= _LEAST_SUPPORT * usual * (weight + _PRIOR)
