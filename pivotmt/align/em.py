"""One EM loop for every model, in both directions at once.

By agreement (Liang, Taskar and Klein 2006), a link counts as the product of its two posteriors. After a warm-up, each
pair is aligned without its own earlier links, so that a rare word cannot be its own evidence.
"""

import dataclasses
import threading
from dataclasses import dataclass

import torch
from torch import Tensor

from pivotmt.align.batches import PADDING, PairBatch
from pivotmt.align.cells import CellIndex
from pivotmt.align.cepts import Cepts
from pivotmt.align.climbing import climb, likeliest_origins
from pivotmt.align.direction import Model, Posterior
from pivotmt.align.fertility import DISTORTIONS, FertilityCounts
from pivotmt.align.hmm import hmm
from pivotmt.align.ibm1 import ibm1
from pivotmt.align.ibm2 import ibm2
from pivotmt.align.parameters import ONE, Counts, Estimates, cell_counts, directions, estimate, sentences, zero_counts
from pivotmt.align.settings import AlignerSettings, ModelName
from pivotmt.parallel import ranks
from pivotmt.tensors.segments import take, where_true
from pivotmt.tensors.spill import Spill, Ticket
from pivotmt.text.vocabulary import Vocabulary

MODELS: dict[ModelName, Model] = {"ibm1": ibm1, "ibm2": ibm2, "hmm": hmm, **dict.fromkeys(DISTORTIONS, climb)}

# After the first pass most cells are below this, and leaving them out saves most of the counting.
_LEAST_COUNT = 0.02

Addition = tuple[Tensor, Tensor, Tensor]  # a total, places in it, and what to add there, in fixed point
# What each batch added to each table of pairs: [K] int32 flat cells, and [K] int32 counts in fixed point.
_Counted = dict[int, list[Ticket]]


@dataclass(frozen=True, eq=False)
class Training:
    """What stays the same through the passes, in the ids and slots of `index`."""

    index: CellIndex
    similar: tuple[Tensor, Tensor]
    stems: tuple[Vocabulary, Vocabulary]  # all that the trained aligner will know
    classes: tuple[Tensor, Tensor] | None  # of each side's stems, if a model of the schedule has fertilities
    earlier: tuple[Counts, Counts] | None  # from text that was trained on before; every pass adds to them
    settings: AlignerSettings

    def run(self) -> tuple[Counts, Counts]:
        schedule = self.settings.schedule
        counts = self._restart(zero_counts(self.index, self.settings), schedule[0])
        if self.earlier:
            _add_up(counts)
        counted: _Counted = {}
        for number, following in enumerate([*schedule[1:], schedule[-1]]):
            parameters = estimate(counts, self.similar, self.stems, self.settings)
            counts = self._restart(counts, following)
            _Pass(number, parameters, counts, counted, self.index.spill, self.settings).run(self.index)
            del parameters  # or two tables of them would be held at once
            _add_up(counts)
        return counts

    def _restart(self, counts: tuple[Counts, Counts], model: ModelName) -> tuple[Counts, Counts]:
        """The same tensors, ready to take the counts that `model` needs. One rank brings the earlier counts."""

        def restart(side: int) -> Counts:
            earlier, fertility = self.earlier[side] if self.earlier and ranks.rank() == 0 else None, None
            counts[side].reset(earlier)
            if self.classes and model in DISTORTIONS:
                known = earlier.fertility if earlier else None
                fertility = FertilityCounts.start(model, self.classes[side], known, self.settings)
            return dataclasses.replace(counts[side], fertility=fertility)

        return restart(0), restart(1)


def _add_up(counts: tuple[Counts, Counts]) -> None:
    totals = {id(total): total for own in counts for total in own.totals()}  # the directions may share `pairs`
    for total in totals.values():
        ranks.add_up(total)


class _Pass:
    """One E step. It adds to `counts`, and leaves each batch's share in `counted` if the next pass will want it."""

    def __init__(
        self,
        number: int,
        parameters: tuple[Estimates, Estimates],
        counts: tuple[Counts, Counts],
        counted: _Counted,
        spill: Spill,
        settings: AlignerSettings,
    ) -> None:
        self.number, self.parameters, self.settings = number, parameters, settings
        self.counts, self.counted, self.spill = counts, counted, spill
        self.remembers = settings.leave_one_out and max(settings.warm_up - 1, 1) <= number < len(settings.schedule) - 1
        self.lock = threading.Lock()

    def run(self, index: CellIndex) -> None:
        for own in self.counts:
            own.null_total.sub_(own.null.sum())  # what is left belongs to stems that only earlier text had
        schedule = self.settings.schedule
        index.map(self._count, f"aligning: {schedule[self.number]}, pass {self.number + 1} of {len(schedule)}")
        for own in self.counts:
            own.null_total.add_(own.null.sum())

    def _count(self, batch: PairBatch, slots: Tensor) -> None:
        tables = cell_counts(self.parameters, slots)
        for table, ticket in zip(tables, self.counted.pop(batch.number, []), strict=False):
            cells, counts = self.spill.get(ticket)
            others = (take(table.view(-1), cells) - counts / ONE).clamp_(min=self.parameters[0].floor)
            table.view(-1).scatter_(0, cells.long(), others)
        model = MODELS[self.settings.schedule[self.number]]
        posteriors = [model(view, self.settings, True) for view in directions(self.parameters, batch, tables)]
        additions = self._fertility_counts(batch, posteriors)
        links = self._expected_links(posteriors[0].links, posteriors[1].links.transpose(0, 1))
        additions += self._word_counts(batch, links) + self._pair_counts(batch, slots, links)
        with self.lock:
            for total, places, amounts in additions:
                total.scatter_add_(0, places, amounts)
            for own, posterior in zip(self.counts, posteriors, strict=True):
                if posterior.jump_counts is not None:
                    own.jumps.add_(_fixed_point(posterior.jump_counts), alpha=batch.sample.weight)

    def _fertility_counts(self, batch: PairBatch, posteriors: list[Posterior]) -> list[Addition]:
        """What a batch adds to the fertility counts. A model without whole alignments gives its likeliest links."""
        both = [own.fertility for own in self.counts if own.fertility]
        additions = []
        for number, (own, other, posterior) in enumerate(zip(both, reversed(both), posteriors, strict=False)):
            view = sentences(batch, number, own.classes, other.classes)
            origins, pairs, weights = posterior.samples or (
                likeliest_origins(posterior.links, view.emitted_lengths),
                torch.arange(len(batch.pairs), device=batch.pairs.device),
                torch.ones_like(batch.pairs),
            )
            cepts = Cepts(view, origins, pairs)
            additions += own.additions(cepts, _fixed_point(weights), batch.sides[number].stems, self.settings)
        return additions

    def _expected_links(self, forward: Tensor, reverse: Tensor) -> list[Tensor]:
        """[I, J, B] counts: one tensor for both directions, or one for each."""
        if not self.settings.agreement:
            return [forward, reverse]
        product = forward.mul_(reverse)
        # Early posteriors are diffuse, and their product would send almost every word to null.
        return [product.sqrt_() if self.number < self.settings.warm_up else product]

    def _word_counts(self, batch: PairBatch, links: list[Tensor]) -> list[Addition]:
        margins = [(table.sum(1), table.sum(0)) for table in links]  # [I, B], [J, B]
        stems = [side.stems.flatten().long() for side in batch.sides]
        additions = []
        for given, (own, sums) in enumerate(zip(self.counts, (margins[0], margins[-1]), strict=True)):
            emitted = stems[1 - given]
            unlinked = (1 - sums[1 - given].flatten()).clamp_(min=0).mul_(emitted != PADDING)
            additions.append((own.given, stems[given], _fixed_point(sums[given].flatten())))
            additions.append((own.null, emitted, _fixed_point(unlinked)))
        return additions

    def _pair_counts(self, batch: PairBatch, slots: Tensor, links: list[Tensor]) -> list[Addition]:
        tables = [(own.pairs, table.flatten()) for own, table in zip(self.counts, links, strict=False)]
        if self.number == 0:
            return [(total, slots.flatten().long(), _fixed_point(table)) for total, table in tables]
        additions = []
        for total, table in tables:
            cells = where_true(table > _LEAST_COUNT)
            amounts = _fixed_point(take(table, cells))
            additions.append((total, take(slots.flatten(), cells).long(), amounts))
            if self.remembers:
                ticket = self.spill.put([cells.int(), amounts.int()])
                self.counted.setdefault(batch.number, []).append(ticket)
        return additions


def _fixed_point(counts: Tensor) -> Tensor:
    return (counts * ONE).long()
