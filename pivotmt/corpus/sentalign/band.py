"""The cells that a pass searches. A cell is a pair of boundaries; the band runs around a chain of anchors.

Long documents are cut at anchors into strips, which advance side by side. Each pass cuts at other places.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import torch
from torch import Tensor

from pivotmt.tensors.segments import expand_ranges, offsets_of, segment_argmax, take, where_true
from pivotmt.tensors.workers import batch_scale

_WINDOW, _WINDOWS_A_STRIP = 64, 4  # a cut is the best anchor in a window of source sentences
_NEIGHBOURS = 3  # the anchors on each side that vouch for a cut
_LARGEST_STRIP = 1_000_000  # cells
_CELLS_A_BATCH = 100_000


@dataclass(frozen=True, eq=False)
class Band:
    """Strips, each with a row for every source boundary from its first to its last. Columns rise with the rows."""

    heights: Tensor  # [P] rows
    rows: Tensor  # [R] source boundaries
    low: Tensor  # [R] the first target boundary
    widths: Tensor  # [R]

    def batches(self) -> Iterator["Band"]:
        size = _CELLS_A_BATCH * batch_scale(self.rows.device)
        first_cells = take(offsets_of(self.widths), offsets_of(self.heights)[:-1])
        heights = self.heights.split((first_cells // size).unique_consecutive(return_counts=True)[1].tolist())
        counts = [int(own.sum()) for own in heights]
        return map(Band, heights, *(values.split(counts) for values in (self.rows, self.low, self.widths)))


@dataclass(frozen=True, eq=False)
class Guide:
    points: Tensor  # [2, A] anchors and the corners of documents, strictly rising on both sides
    corners: Tensor  # [D + 1] source boundaries

    @staticmethod
    def through(anchors: Tensor, corners: Tensor) -> "Guide":
        """The guide through [A, 2] anchors and the documents' [D + 1, 2] corners."""
        inner = ~(torch.isin(anchors[:, 0], corners[:, 0]) | torch.isin(anchors[:, 1], corners[:, 1]))
        points = torch.cat([take(anchors, where_true(inner)), corners]).T.contiguous().sort(1).values
        return Guide(points, corners[:, 0].contiguous())

    def band(self, room: int, widest: int, doubted: int, phase: int) -> Band:
        """The cells around the guide, which hold the true path even if `doubted` anchors in a row are wrong."""
        cuts = torch.cat([self.corners, self._cuts(phase)]).unique()
        band = self._between(cuts, room, widest, doubted)
        cells = offsets_of(band.widths)
        before = take(take(cells, offsets_of(band.heights)[:-1]), torch.repeat_interleave(band.heights))
        forced = where_true(((cells[:-1] - before) // _LARGEST_STRIP).diff() > 0) + 1
        if len(forced):
            return self._between(torch.cat([cuts, take(band.rows, forced)]).unique(), room, widest, doubted)
        return band

    def _point(self, side: int, index: Tensor) -> Tensor:
        return take(self.points[side], index.clamp(0, self.points.shape[1] - 1))

    def _column(self, rows: Tensor) -> Tensor:
        """Where the straight lines between the points cross some rows."""
        after = torch.searchsorted(self.points[0], rows, right=True)
        (i, next_i), (j, next_j) = ((self._point(side, after - 1), self._point(side, after)) for side in (0, 1))
        return j + (rows - i) * (next_j - j) // (next_i - i).clamp_(min=1)

    def _cuts(self, phase: int) -> Tensor:
        """Anchors whose neighbours are close and on the same diagonal."""
        rows, columns = self.points
        index = torch.arange(len(rows), device=rows.device)
        doubt = torch.zeros_like(rows)
        for shift in range(-_NEIGHBOURS, _NEIGHBOURS + 1):
            down, across = self._point(0, index + shift) - rows, self._point(1, index + shift) - columns
            doubt += 8 * (down - across).abs() + down.abs()
        start = take(self.corners, torch.searchsorted(self.corners, rows, right=True) - 1)
        window = (rows - start) // _WINDOW
        wanted = where_true((window > 1) & ((window + 2 * phase) % _WINDOWS_A_STRIP == 0))
        groups, owner = take(start + window, wanted).unique(return_inverse=True)
        return take(rows, take(wanted, segment_argmax(-take(doubt, wanted), owner, len(groups))))

    def _between(self, cuts: Tensor, room: int, widest: int, doubted: int) -> Band:
        heights = cuts.diff() + 1
        strip, rows = expand_ranges(cuts[:-1], heights)
        before = torch.searchsorted(self.points[0], rows - room, right=True) - 1 - doubted
        after = torch.searchsorted(self.points[0], rows + room) + doubted
        low = torch.maximum(self._point(1, before) - room, self._column(rows - widest) - widest)
        high = torch.minimum(self._point(1, after) + room, self._column(rows + widest) + widest)
        ends = self._column(cuts)
        low, high = low.clamp_(min=take(ends, strip)), high.clamp_(max=take(ends, strip + 1))
        return Band(heights, rows, low, high - low + 1)
