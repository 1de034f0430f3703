"""The dynamic program: forward-backward over beads, then the path with the most beads expected to be right.

Cells are ordered by their distance from their strip's start, so one step fills an anti-diagonal of every strip.
"""

import itertools
from collections.abc import Iterable
from dataclasses import dataclass

import torch
from torch import Tensor

from pivotmt.corpus.sentalign.band import Band
from pivotmt.corpus.sentalign.beads import Beads
from pivotmt.tensors.segments import expand_ranges, offsets_of, take, where_true

IMPOSSIBLE = -1e30
GAPS = [(1, 0), (0, 1)]
_GAP_GAIN = 0.5  # a sentence left alone is half of a bead


@dataclass(frozen=True, eq=False)
class Lattice:
    """A band's C cells and their moves: the two gaps, then the K shapes. Cell C stands for all outside the band."""

    moves: Tensor  # [2 + K, 2]
    cells: Tensor  # [2, C] source and target boundaries
    strip: Tensor  # [C]
    before: Tensor  # [2 + K, C] int32: where each move into a cell comes from
    after: Tensor  # [2 + K, C] int32: where each move out of it leads
    first: Tensor  # [P] each strip's first cell
    last: Tensor  # [P]
    steps: list[slice]

    @staticmethod
    def of(band: Band, shapes: list[tuple[int, int]]) -> "Lattice":
        device = band.rows.device
        row, columns = expand_ranges(band.low, band.widths)  # [C] in the order of rows
        row_strip, row_cells = torch.repeat_interleave(band.heights), offsets_of(band.widths)
        strip, bounds = take(row_strip, row), take(row_cells, offsets_of(band.heights))
        cells = torch.stack([take(band.rows, row), columns])
        distance = cells[0] + cells[1]
        distance -= take(take(distance, bounds[:-1]), strip)
        order = distance.int().sort(stable=True).indices
        size = len(order)
        rank = torch.full((size + 1,), size, dtype=torch.int32, device=device)
        rank.scatter_(0, order, torch.arange(size, dtype=torch.int32, device=device))
        row, cells = take(row, order), cells.index_select(1, order)

        def neighbours(sign: int) -> Tensor:
            moves, found = GAPS + shapes, rank.new_empty(len(GAPS + shapes), size)
            for down in {move[0] for move in moves}:
                low, width, start = (take(values, row) for values in _rows_away(band, sign * down))
                column = cells[1].int() - low
                for own, move in zip(found, moves, strict=True):
                    if move[0] == down:
                        place = column + sign * move[1]
                        own.copy_(take(rank, torch.where((place >= 0) & (place < width), start + place, size)))
            return found

        steps = list(itertools.starmap(slice, itertools.pairwise(offsets_of(distance.bincount()).tolist())))
        ends = take(rank, bounds[:-1]).long(), take(rank, bounds[1:] - 1).long()
        moves = torch.tensor(GAPS + shapes, device=device)
        return Lattice(moves, cells, take(strip, order), neighbours(-1), neighbours(1), *ends, steps)

    def posteriors(self, scores: Tensor, opening: float, extending: float) -> Tensor:
        """[K, C] for the [K, C] log weights of the beads that end in each cell.

        A sentence left alone has the log weight `opening`, and after another of its side also `extending`.
        """
        onward = torch.nn.functional.pad(scores, (0, 1)).gather(1, self.after[2:].long())
        forward = _sum_paths(self.before, scores, self.first, self.steps, opening, extending)
        backward = _sum_paths(self.after, onward, self.last, reversed(self.steps), opening, extending)
        rest = backward[:-1] - take(take(forward, self.last), self.strip)
        logs = torch.stack([take(forward, sources).add_(rest).float() for sources in self.before[2:]])
        return logs.add_(scores).clamp_(-30, 0).exp_()

    def beads(self, posteriors: Tensor, least: float) -> Beads:
        """The beads with text on both sides and a posterior above `least`."""
        cells = where_true(posteriors.amax(0) > least)
        shapes, rows = (posteriors.index_select(1, cells) > least).nonzero().unbind(1)
        cells = take(cells, rows)
        return self._ending(cells, shapes + 2, posteriors[shapes, cells])

    def best_path(self, posteriors: Tensor) -> Beads:
        gains = torch.cat([self._gap_posteriors(posteriors), posteriors])  # [2 + K, C]
        weights = gains.clone()
        weights[:2] *= _GAP_GAIN
        best = gains.new_full((len(self.strip) + 1,), IMPOSSIBLE).index_fill_(0, self.first, 0)
        choice = torch.zeros_like(self.strip)
        for step in self.steps[1:]:
            torch.max(take(best, self.before[:, step]).add_(weights[:, step]), 0, out=(best[step], choice[step]))
        # Pointer doubling: after n rounds, the path holds the 2^n cells nearest to each strip's end.
        previous = self.before.gather(0, choice[None])[0].long().index_put_((self.first,), self.first)
        path = self.last
        for _ in range(len(self.steps).bit_length()):
            path, previous = torch.cat([path, take(previous, path)]).unique(), take(previous, previous)
        path = path[len(self.first) :]
        return self._ending(path, take(choice, path), gains[take(choice, path), path])

    def _ending(self, cells: Tensor, moves: Tensor, posteriors: Tensor) -> Beads:
        sizes = take(self.moves, moves)
        return Beads(self.cells.index_select(1, cells).T - sizes, sizes, posteriors)

    def _gap_posteriors(self, posteriors: Tensor) -> Tensor:
        """[2, C] that the source or the target sentence before a cell is in no bead."""
        beads = self.beads(posteriors, 1e-3)
        alone = []
        for side, boundaries in enumerate(self.cells):
            first, last = int(boundaries.min()), int(boundaries.max())
            alone.append(take(1 - beads.coverage(side, first - 1, last), boundaries - first))
        return torch.stack(alone).clamp_(min=0)


def _rows_away(band: Band, down: int) -> Tensor:
    """[3, R] the first column, width and first cell of the row `down` rows on. Outside the strip, the width is 0."""
    strip, wanted = torch.repeat_interleave(band.heights), torch.arange(len(band.rows), device=band.rows.device) + down
    rows = wanted.clamp(0, len(strip) - 1)
    widths = take(band.widths, rows) * ((rows == wanted) & (take(strip, rows) == strip))
    return torch.stack([take(band.low, rows), widths, take(offsets_of(band.widths), rows)]).int()


def _sum_paths(
    sources: Tensor, scores: Tensor, origins: Tensor, steps: Iterable[slice], opening: float, extending: float
) -> Tensor:
    """[C + 1] the log weight of all paths between each cell and its strip's origin, in either direction."""
    # Totals run into the thousands, where float32 would lose the second digit of a posterior.
    size = scores.shape[1]
    total = scores.new_full((size + 1,), IMPOSSIBLE, dtype=torch.float64).index_fill_(0, origins, 0)
    in_gap = total.new_full((2, size + 1), IMPOSSIBLE)  # of the paths whose latest move is each of the gaps
    weights = torch.cat([scores.new_full((2, size), opening), scores])
    gap_sources = sources[:2].long()
    for step in steps:
        ways = take(total, sources[:, step]).add_(weights[:, step])  # [2 + K, cells]
        gaps = ways[:2]
        in_gap[:, step] = torch.logaddexp(gaps, in_gap.gather(1, gap_sources[:, step]).add_(extending), out=gaps)
        top = ways.amax(0)
        summed = ways.sub_(top).clamp_(min=-30).exp_().sum(0).log_().add_(top)  # exp is slow where it underflows
        total[step].clamp_(min=summed)
    return total
