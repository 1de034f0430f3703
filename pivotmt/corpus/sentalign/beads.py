"""Beads: runs of sentences that translate each other."""

from collections.abc import Iterator
from dataclasses import dataclass

from torch import Tensor

from pivotmt.tensors.records import Columns
from pivotmt.tensors.segments import expand_ranges, repeatable_sum, take, where_true


@dataclass(frozen=True)
class Bead:
    """Places in the two documents, counted from 0. One side is empty where a sentence has no translation."""

    source: tuple[int, ...]
    target: tuple[int, ...]
    confidence: float  # the posterior probability of exactly this bead


@dataclass(frozen=True, eq=False)
class Beads(Columns):
    starts: Tensor  # [B, 2] source and target boundaries
    sizes: Tensor  # [B, 2] sentences
    posteriors: Tensor  # [B]

    def in_order(self) -> "Beads":
        return self.select(self.starts.sum(1).sort(stable=True).indices)

    def above(self, posterior: float) -> "Beads":
        """The likelier beads that have text on both sides. Above one half, no two can cross or overlap."""
        return self.select(where_true((self.posteriors > posterior) & (self.sizes.amin(1) > 0)))

    def coverage(self, side: int, start: int, stop: int) -> Tensor:
        """For one side's sentences from `start` to `stop`, the summed posteriors of the beads that hold them."""
        bead, sentence = expand_ranges(self.starts[:, side] - start, self.sizes[:, side])
        return repeatable_sum(take(self.posteriors, bead), sentence, stop - start)

    def listed(self, source_places: list[int], target_places: list[int]) -> Iterator[Bead]:
        rows = zip(self.starts.tolist(), self.sizes.tolist(), self.posteriors.tolist(), strict=True)
        for (i, j), (height, width), posterior in rows:
            yield Bead(tuple(source_places[i : i + height]), tuple(target_places[j : j + width]), round(posterior, 4))
