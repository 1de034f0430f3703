"""A corpus's pairs as they were written, found by the keys of their sources."""

import itertools
import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import torch
import zstandard
from torch import Tensor

from pivotmt.phrases.lexicon import Lexicon
from pivotmt.storage import stored
from pivotmt.tensors.ragged import Ragged, linked_tokens
from pivotmt.tensors.segments import offsets_of, segment_sum, take
from pivotmt.tensors.shuffle import map_batches
from pivotmt.text.vocabulary import Text
from pivotmt.translator.memory import MOST_VOTES, Pair, length_ratio, lengths_agree
from pivotmt.translator.slots import has_slots, key_of, plain

_PAIRS_A_BLOCK = 4096  # compressed together; part of the format
_TOKEN_BYTES = 80  # the peak of weighing links
_FEWEST_TOKENS = 4  # a word that the corpus has less often is linked to anything
_LEAST_SUPPORT = 0.5  # of the corpus's mean
_PRIOR = 3.0  # the weight of that mean in each line's, so that a line of rare words is not suspected


@stored("corpus-memory")
@dataclass(frozen=True, eq=False)
class CorpusMemory:
    keys: Tensor  # [N] sorted; equal ones are in the corpus's order
    offsets: Tensor  # [N + 1] into the pairs' entries, end to end
    text: Tensor  # [bytes] the entries
    blocks: Tensor | None = None  # [B + 1] the compressed blocks of entries in `text`; None if they are plain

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
        rows = list(map(rows.__getitem__, order.tolist()))
        text, bounds = bytearray(b"\n"), [1]  # torch cannot take an empty buffer
        sizes: list[int] = []
        for start in range(0, len(rows), _PAIRS_A_BLOCK):
            entries = [_entry(sources[row], targets[row]) for row in rows[start : start + _PAIRS_A_BLOCK]]
            text += zstandard.compress(b"".join(entries))
            sizes += map(len, entries)
            bounds.append(len(text))
        offsets = offsets_of(keys.new_tensor(sizes))
        return CorpusMemory(
            keys, offsets, torch.frombuffer(text, dtype=torch.uint8).to(device), keys.new_tensor(bounds)
        )

    def with_keys(self, lines: Sequence[str], keys: Sequence[int]) -> list[list[Pair]]:
        """The latest pairs with each line's key."""
        wanted = self.keys.new_tensor(keys)
        starts, stops = (torch.searchsorted(self.keys, wanted, right=right).tolist() for right in (False, True))
        latest = [range(max(start, stop - MOST_VOTES), stop) for start, stop in zip(starts, stops, strict=True)]
        rows = sorted(set(itertools.chain.from_iterable(latest)))
        entries = dict(zip(rows, self._entries(rows), strict=True))
        return [
            [Pair(source or plain(line), target) for source, target in map(entries.__getitem__, own)]
            for line, own in zip(lines, latest, strict=True)
        ]

    def sources(self) -> list[str]:
        """The sources that it holds as text: those with slots."""
        return [source for source, _ in self._entries(range(len(self.keys))) if source]

    def _entries(self, rows: Iterable[int]) -> Iterator[list[str]]:
        """The source and the target of each of some sorted rows."""
        for block, own in itertools.groupby(rows, lambda row: row // _PAIRS_A_BLOCK):
            first = block * _PAIRS_A_BLOCK
            offsets = self.offsets[first : first + _PAIRS_A_BLOCK + 1]
            start, stop = (offsets[[0, -1]] if self.blocks is None else self.blocks[block : block + 2]).tolist()
            data = self.text[start:stop].cpu().numpy().tobytes()
            text, ends = data if self.blocks is None else zstandard.decompress(data), (offsets - offsets[0]).tolist()
            yield from (text[ends[row - first] : ends[row - first + 1]].decode().split("\n", 1) for row in own)


def _entry(source: str, target: str) -> bytes:
    """A pair's source, if that has slots and so says more than its key, and its target."""
    return f"{plain(source) if has_slots(source) else ''}\n{target.strip()}".encode(errors="replace")


def supported(source: Text, target: Text, links: Ragged) -> Tensor:
    """[N] whether other lines link a pair's words as it does, about as often as is usual in this corpus."""
    sides = source.sentences, target.sentences
    frequencies = [torch.bincount(side.values) for side in sides]  # [V] each
    # Common words are linked in any pair, so they say less.
    word_weights = [
        (1 - seen.double().log() / math.log(len(source) + 1)).masked_fill_(seen < _FEWEST_TOKENS, 0).clamp_(min=0)
        for seen in frequencies
    ]
    known_keys, known_counts = Lexicon.count_links(*sides, links)

    def weigh(start: int, stop: int) -> Tensor:
        """[2, lines] each line's support, and the most that it could have."""
        runs = [side.slice(start, stop) for side in sides]
        tokens = linked_tokens(runs[0], runs[1], links.slice(start, stop))  # [L] each
        words = [take(run.values, own).long() for run, own in zip(runs, tokens, strict=True)]
        keys, pair = torch.unique(words[0] << 32 | words[1], return_inverse=True)
        elsewhere = take(take(known_counts, torch.searchsorted(known_keys, keys)), pair) - 1  # [L]
        totals = word_weights[0].new_zeros(2, stop - start)
        for side, run in enumerate(runs):
            weights = take(word_weights[side], run.values)  # [T]
            shares = (elsewhere / (take(frequencies[side], words[side]) - 1).clamp(min=1)).double().sqrt()
            best = torch.zeros_like(weights).scatter_reduce_(0, tokens[side], shares, "amax")
            totals += torch.stack([segment_sum(own, run.owners(), len(run)) for own in (best * weights, weights)])
        return totals

    costs = (sides[0].offsets + sides[1].offsets) * _TOKEN_BYTES
    support, weight = torch.cat(list(map_batches(weigh, costs, "checking pairs")), dim=1)
    usual = support.sum() / weight.sum().clamp(min=1)
    return support + _PRIOR * usual >= _LEAST_SUPPORT * usual * (weight + _PRIOR)
