"""Expected counts, and the probabilities that follow from them.

Counts are fixed-point integers, so their sums are exact in any order: on any number of threads, and on CUDA.
"""

from dataclasses import dataclass

import torch
from torch import Tensor

from pivotmt.align.batches import PADDING, PairBatch
from pivotmt.align.cells import CellIndex
from pivotmt.align.cepts import Sentences
from pivotmt.align.direction import Direction, FertilityView
from pivotmt.align.fertility import FertilityCounts, FertilityTables
from pivotmt.align.settings import AlignerSettings
from pivotmt.storage import stored
from pivotmt.tensors.segments import take
from pivotmt.text.vocabulary import Vocabulary

ONE = 1 << 16  # a count of one in fixed point
_LEAST_NULL_PROBABILITY = 1e-7
_LEAST_JUMP_PROBABILITY = 3e-3
_NULL_SMOOTHING = 1e-3
_LEAST_VOCABULARY = 100  # or smoothing would drown the counts of a toy corpus


@stored("alignment-counts")
@dataclass(frozen=True, eq=False)
class Counts:
    """The int64 statistics of one direction. Directions that are trained by agreement share `pairs`."""

    pairs: Tensor  # [slots] links between two stems
    given: Tensor  # [given stems] links from each stem
    null: Tensor  # [emitted stems] how often each stem has no link
    null_total: Tensor  # [1] the sum of `null` over the training vocabulary
    jumps: Tensor  # [2 * max_length + 3]
    fertility: FertilityCounts | None = None  # if the model that will use these counts has fertilities

    def totals(self) -> list[Tensor]:
        """Every tensor that a pass adds to."""
        own = self.fertility
        more = [own.fertilities, own.fertility_total, own.distortions] if own else []
        return [self.pairs, self.given, self.null, self.null_total, self.jumps, *more]

    def reset(self, earlier: "Counts | None") -> None:
        """Back to zero, or to the counts of earlier training."""
        for name in ("pairs", "given", "null", "null_total", "jumps"):
            if earlier:
                getattr(self, name).copy_(getattr(earlier, name))
            else:
                getattr(self, name).zero_()


def zero_counts(index: CellIndex, settings: AlignerSettings) -> tuple[Counts, Counts]:
    def zeros(size: int) -> Tensor:
        return torch.zeros(size, dtype=torch.int64, device=index.device)

    sources, targets = map(len, index.vocabularies)
    forward = Counts(zeros(index.size), zeros(sources), zeros(targets), zeros(1), zeros(2 * settings.max_length + 3))
    pairs = forward.pairs if settings.agreement else zeros(index.size)
    return forward, Counts(pairs, zeros(targets), zeros(sources), zeros(1), torch.zeros_like(forward.jumps))


@dataclass(frozen=True, eq=False)
class Estimates:
    """One direction's probabilities, in the factors that `Direction` describes."""

    pairs: Tensor
    floor: float  # the smoothed count of a pair that was never linked
    given_scale: Tensor
    null_scale: Tensor
    jumps: Tensor
    fertility: FertilityTables | None


def estimate(
    counts: tuple[Counts, Counts],
    similar: tuple[Tensor, Tensor],
    stems: tuple[Vocabulary, Vocabulary],
    settings: AlignerSettings,
) -> tuple[Estimates, Estimates]:
    """The M step. `stems` are the training vocabularies, over which smoothing spreads its mass."""
    floor = settings.smoothing / max(*map(len, stems), _LEAST_VOCABULARY)

    def smoothed(pairs: Tensor) -> Tensor:
        slots, likeness = similar
        return pairs.float().mul_(1 / ONE).add_(floor).index_add_(0, slots, likeness, alpha=settings.spelling)

    def direction(own: Counts, pairs: Tensor, emitted_size: int) -> Estimates:
        given_scale = (1 - settings.null_probability) / (own.given / ONE + floor * emitted_size + settings.spelling)
        null = (own.null / ONE + _NULL_SMOOTHING) / (own.null_total / ONE + _NULL_SMOOTHING * emitted_size)
        null_scale = (null * settings.null_probability).clamp_(min=_LEAST_NULL_PROBABILITY).reciprocal_()
        given_scale[PADDING] = null_scale[PADDING] = 0
        fertility = FertilityTables.estimate(own.fertility, ONE, settings) if own.fertility else None
        return Estimates(pairs, floor, given_scale, null_scale, _jump_weights(own.jumps), fertility)

    forward = direction(counts[0], smoothed(counts[0].pairs), len(stems[1]))
    return forward, direction(
        counts[1], forward.pairs if settings.agreement else smoothed(counts[1].pairs), len(stems[0])
    )


def _jump_weights(counts: Tensor) -> Tensor:
    """The smoothed probability of each jump. Before there are counts, it peaks at one step forward."""
    widths = torch.arange(len(counts), device=counts.device) - len(counts) // 2
    prior = torch.exp(-0.7 * (widths - 1).abs())
    return (counts / ONE + prior) / (counts.sum() / ONE + prior.sum()) + _LEAST_JUMP_PROBABILITY


def cell_counts(parameters: tuple[Estimates, Estimates], slots: Tensor) -> list[Tensor]:
    """[I, J, B] smoothed counts: one tensor if the directions share their table, and else one for each."""
    shared = parameters[0].pairs is parameters[1].pairs
    return [take(own.pairs, slots) for own in parameters[: 1 if shared else 2]]


def directions(parameters: tuple[Estimates, Estimates], batch: PairBatch, tables: list[Tensor]) -> list[Direction]:
    """The batch as the forward model sees it, [I, J, B], and as the reverse model does, [J, I, B]."""

    def direction(number: int, counts: Tensor) -> Direction:
        own, given, emitted = parameters[number], batch.sides[number], batch.sides[1 - number]
        scales = take(own.given_scale, given.stems), take(own.null_scale, emitted.stems)
        other, view = parameters[1 - number].fertility, None
        if own.fertility and other:
            view = FertilityView(
                own.fertility, sentences(batch, number, own.fertility.classes, other.classes), given.stems
            )
        return Direction(counts, *scales, given.lengths, emitted.lengths, own.jumps, view, batch.sample.size)

    return [direction(0, tables[0]), direction(1, tables[-1].transpose(0, 1))]


def sentences(batch: PairBatch, direction: int, given_classes: Tensor, emitted_classes: Tensor) -> Sentences:
    given, emitted = batch.sides[direction], batch.sides[1 - direction]
    return Sentences(
        take(given_classes, given.stems), take(emitted_classes, emitted.stems), given.lengths, emitted.lengths
    )
