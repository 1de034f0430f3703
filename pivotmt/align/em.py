"""One EM loop for every model, in both directions at once.

By agreement (Liang, Taskar and Klein 2006), a link counts as the product of its two posteriors.
"""

import threading

from torch import Tensor

from pivotmt.align.batches import PADDING, Batch
from pivotmt.align.cells import CellIndex
from pivotmt.align.hmm import hmm
from pivotmt.align.ibm1 import ibm1
from pivotmt.align.ibm2 import ibm2
from pivotmt.align.model import Model
from pivotmt.align.parameters import ONE, Counts, Parameters, directions, estimate, zero_counts
from pivotmt.align.settings import AlignerSettings, ModelName

MODELS: dict[ModelName, Model] = {"ibm1": ibm1, "ibm2": ibm2, "hmm": hmm}


def train_counts(index: CellIndex, similar: tuple[Tensor, Tensor], settings: AlignerSettings) -> tuple[Counts, Counts]:
    sizes = len(index.vocabularies[0]), len(index.vocabularies[1])
    counts = zero_counts(index, settings)
    for number in range(len(settings.schedule)):
        parameters = estimate(counts, similar, sizes, settings)
        for own in counts:
            for statistic in (own.pairs, own.given, own.null, own.jumps):
                statistic.zero_()
        _expect(index, parameters, number, counts, settings)
    return counts


def _expect(
    index: CellIndex,
    parameters: tuple[Parameters, Parameters],
    iteration: int,
    counts: tuple[Counts, Counts],
    settings: AlignerSettings,
) -> None:
    """The E step: add the expected counts of the whole corpus to `counts`."""
    name = settings.schedule[iteration]
    lock = threading.Lock()

    def count(batch: Batch, slots: Tensor) -> None:
        posteriors = [MODELS[name](direction, settings, True) for direction in directions(parameters, batch, slots)]
        forward, reverse = posteriors[0].links, posteriors[1].links.transpose(0, 1)
        if settings.agreement:
            # At the flat start both posteriors are diffuse, and their product would send every word to null.
            tables = [forward.mul_(reverse) if iteration else forward.lerp_(reverse, 0.5)]
        else:
            tables = [forward, reverse]
        margins = [(links.sum(1), links.sum(0)) for links in tables]
        additions = [(own.pairs, slots, links) for own, links in zip(counts, tables, strict=False)]
        for side, (own, sums) in enumerate(zip(counts, (margins[0], margins[-1]), strict=True)):
            given, emitted = batch.sides[side].stems, batch.sides[1 - side].stems
            unlinked = (1 - sums[1 - side]).clamp_(min=0).masked_fill_(emitted == PADDING, 0)
            additions += [(own.given, given, sums[side].clone()), (own.null, emitted, unlinked)]
        for total, places, values in additions:
            places, values = places.flatten().long(), values.mul_(ONE).long().flatten()
            with lock:
                total.scatter_add_(0, places, values)
        with lock:
            for own, posterior in zip(counts, posteriors, strict=True):
                if posterior.jump_counts is not None:
                    own.jumps.add_((posterior.jump_counts * ONE).long())

    for _ in index.map(count, f"aligning: {name}, pass {iteration + 1} of {len(settings.schedule)}"):
        pass
