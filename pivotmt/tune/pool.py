"""The n-best lists of all rounds so far, merged."""

from dataclasses import dataclass

import torch
from torch import Tensor

from pivotmt.tensors.hashing import MIXER
from pivotmt.tensors.records import Columns
from pivotmt.tensors.segments import first_in_group, rank_in_group, take

SENTENCES_A_BLOCK = 500


@dataclass(frozen=True, eq=False)
class Hypotheses(Columns):
    sentence: Tensor  # [H]
    features: Tensor  # [H, F] float32
    statistics: Tensor  # [H, C] of BLEU or of chrF


@dataclass(frozen=True, eq=False)
class Block:
    """S sentences' lists, padded to N. Features are relative to each list's first, which keeps float32 precise."""

    features: Tensor  # [F, S, N]
    statistics: Tensor  # [C, S, N] float32
    padding: Tensor  # [S, N] 0, or -inf past a list's end

    def scores(self, weights: Tensor) -> Tensor:
        """[S, N] without the padding's -inf."""
        return (weights.to(self.features) @ self.features.flatten(1)).view_as(self.padding)


class Pool:
    def __init__(self) -> None:
        self.hypotheses: Hypotheses | None = None
        self.keys: Tensor | None = None

    def add(self, new: Hypotheses) -> None:
        """Add hypotheses. Those that agree in their features and statistics count once."""
        numbers = torch.cat([(new.features * 64).round_().long(), new.statistics], dim=1)
        factors = torch.full((numbers.shape[1],), MIXER, device=numbers.device).cumprod(0)
        keys = ((numbers * factors).sum(1) >> 24).add_(new.sentence, alpha=1 << 40)
        if self.hypotheses is not None and self.keys is not None:
            new, keys = Hypotheses.concatenate([self.hypotheses, new]), torch.cat([self.keys, keys])
        self.keys, group = torch.unique(keys, return_inverse=True)  # sorted by sentence
        self.hypotheses = new.select(first_in_group(group, len(self.keys)))

    def blocks(self) -> list[Block]:
        """The lists in blocks, cut the same way for any number of workers, so that sums over them are repeatable."""
        assert self.hypotheses is not None
        _, row, counts = torch.unique_consecutive(self.hypotheses.sentence, return_inverse=True, return_counts=True)
        place = rank_in_group(row, len(counts))
        first = torch.arange(len(row), device=row.device) - place
        features = self.hypotheses.features - take(self.hypotheses.features, first)
        blocks, start = [], 0
        for sizes in counts.split(SENTENCES_A_BLOCK):
            own, shape = slice(start, start + int(sizes.sum())), (len(sizes), int(sizes.max()))
            cell = (row[own] - row[start]) * shape[1] + place[own]
            padding = features.new_full(shape, -torch.inf).view(-1).index_fill_(0, cell, 0).view(shape)
            statistics = self.hypotheses.statistics[own].float()
            blocks.append(Block(_in_cells(features[own], cell, shape), _in_cells(statistics, cell, shape), padding))
            start = own.stop
        return blocks


def _in_cells(rows: Tensor, cell: Tensor, shape: tuple[int, int]) -> Tensor:
    """[H, K] rows to their cells of [K, S, N]."""
    padded = rows.new_zeros(rows.shape[1], shape[0] * shape[1])
    return padded.scatter_(1, cell.expand(rows.shape[1], -1), rows.T).view(-1, *shape)
