"""One EM loop for every model, in both directions at once.

By agreement (Liang, Taskar and Klein 2006), a link counts as the product of its two posteriors. After a warm-up, each
pair is aligned without its own earlier links, so that a rare word cannot be its own evidence.
"""

import threading
from dataclasses import dataclass

from torch import Tensor

from pivotmt.align.batches import PADDING, Batch
from pivotmt.align.cells import CellIndex
from pivotmt.align.hmm import hmm
from pivotmt.align.ibm1 import ibm1
from pivotmt.align.ibm2 import ibm2
from pivotmt.align.model import Model
from pivotmt.align.parameters import ONE, Counts, Parameters, cell_counts, directions, estimate, zero_counts
from pivotmt.align.settings import AlignerSettings, ModelName
from pivotmt.tensors.segments import take, where_true

MODELS: dict[ModelName, Model] = {"ibm1": ibm1, "ibm2": ibm2, "hmm": hmm}

# After the first pass most cells are below this, and leaving them out saves most of the counting.
_LEAST_COUNT = 0.02

Addition = tuple[Tensor, Tensor, Tensor]  # a total, places in it, and what to add there, in fixed point


@dataclass(frozen=True, eq=False)
class _Counted:
    """What one batch added to one table of pairs."""

    places: Tensor  # [K] int32 flat cells
    counts: Tensor  # [K] int32 in fixed point


def train_counts(index: CellIndex, similar: tuple[Tensor, Tensor], settings: AlignerSettings) -> tuple[Counts, Counts]:
    counts = zero_counts(index, settings)
    counted: dict[Batch, list[_Counted]] = {}
    for number in range(len(settings.schedule)):
        _Pass(number, estimate(counts, similar, index.vocabularies, settings), counts, counted, settings).run(index)
    return counts


class _Pass:
    """One E step. It refills `counts`, and leaves each batch's share in `counted` if the next pass will want it."""

    def __init__(
        self,
        number: int,
        parameters: tuple[Parameters, Parameters],
        counts: tuple[Counts, Counts],
        counted: dict[Batch, list[_Counted]],
        settings: AlignerSettings,
    ) -> None:
        self.number, self.parameters, self.settings = number, parameters, settings
        self.counts, self.counted = counts, counted
        self.remembers = settings.leave_one_out and max(settings.warm_up - 1, 1) <= number < len(settings.schedule) - 1
        self.lock = threading.Lock()

    def run(self, index: CellIndex) -> None:
        for own in self.counts:
            own.clear()
        schedule = self.settings.schedule
        index.map(self._count, f"aligning: {schedule[self.number]}, pass {self.number + 1} of {len(schedule)}")
        for own in self.counts:
            own.null_total.copy_(own.null.sum())

    def _count(self, batch: Batch, slots: Tensor) -> None:
        tables = cell_counts(self.parameters, slots)
        for table, earlier in zip(tables, self.counted.pop(batch, []), strict=False):
            others = (take(table.view(-1), earlier.places) - earlier.counts / ONE).clamp_(min=self.parameters[0].floor)
            table.view(-1).scatter_(0, earlier.places.long(), others)
        model = MODELS[self.settings.schedule[self.number]]
        posteriors = [model(view, self.settings, True) for view in directions(self.parameters, batch, tables)]
        links = self._expected_links(posteriors[0].links, posteriors[1].links.transpose(0, 1))
        additions = self._word_counts(batch, links) + self._pair_counts(batch, slots, links)
        with self.lock:
            for total, places, amounts in additions:
                total.scatter_add_(0, places, amounts)
            for own, posterior in zip(self.counts, posteriors, strict=True):
                if posterior.jump_counts is not None:
                    own.jumps.add_(_fixed_point(posterior.jump_counts))

    def _expected_links(self, forward: Tensor, reverse: Tensor) -> list[Tensor]:
        """[I, J, B] counts: one tensor for both directions, or one for each."""
        if not self.settings.agreement:
            return [forward, reverse]
        product = forward.mul_(reverse)
        # Early posteriors are diffuse, and their product would send almost every word to null.
        return [product.sqrt_() if self.number < self.settings.warm_up else product]

    def _word_counts(self, batch: Batch, links: list[Tensor]) -> list[Addition]:
        margins = [(table.sum(1), table.sum(0)) for table in links]  # [I, B], [J, B]
        stems = [side.stems.flatten().long() for side in batch.sides]
        additions = []
        for given, (own, sums) in enumerate(zip(self.counts, (margins[0], margins[-1]), strict=True)):
            emitted = stems[1 - given]
            unlinked = (1 - sums[1 - given].flatten()).clamp_(min=0).mul_(emitted != PADDING)
            additions.append((own.given, stems[given], _fixed_point(sums[given].flatten())))
            additions.append((own.null, emitted, _fixed_point(unlinked)))
        return additions

    def _pair_counts(self, batch: Batch, slots: Tensor, links: list[Tensor]) -> list[Addition]:
        tables = [(own.pairs, table.flatten()) for own, table in zip(self.counts, links, strict=False)]
        if self.number == 0:
            return [(total, slots.flatten().long(), _fixed_point(table)) for total, table in tables]
        additions = []
        for total, table in tables:
            cells = where_true(table > _LEAST_COUNT)
            amounts = _fixed_point(take(table, cells))
            additions.append((total, take(slots.flatten(), cells).long(), amounts))
            if self.remembers:
                self.counted.setdefault(batch, []).append(_Counted(cells.int(), amounts.int()))
        return additions


def _fixed_point(counts: Tensor) -> Tensor:
    return (counts * ONE).long()
