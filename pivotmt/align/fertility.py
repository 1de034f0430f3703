"""What IBM 3, 4 and 5 share: their counts, their M step, and the probability of a whole alignment."""

import math
from dataclasses import dataclass

import torch
from torch import Tensor

from pivotmt.align.batches import PADDING
from pivotmt.align.cepts import NULL, Cepts, Distortion
from pivotmt.align.ibm3 import IBM3
from pivotmt.align.ibm4 import IBM4
from pivotmt.align.ibm5 import IBM5
from pivotmt.align.settings import AlignerSettings, ModelName
from pivotmt.storage import stored
from pivotmt.tensors.segments import take

DISTORTIONS: dict[ModelName, Distortion] = {"ibm3": IBM3, "ibm4": IBM4, "ibm5": IBM5}

FERTILITIES = 10
REACH = 32  # longer distances share a count
_LOG_EXTRA_WORD = math.log(0.1)  # for each word past the highest fertility, so that every pair has an alignment
# How many counts a coarser distribution is worth to a finer one.
_FERTILITY_SMOOTHING, _DISTORTION_SMOOTHING = 32.0, 64.0


@stored("fertility-counts")
@dataclass(frozen=True, eq=False)
class FertilityCounts:
    """The int64 fixed-point statistics of one direction."""

    model: ModelName  # whose distortions these are
    classes: Tensor  # [given stems] int32
    fertilities: Tensor  # [given stems, FERTILITIES]
    fertility_total: Tensor  # [FERTILITIES] the sum over the training vocabulary
    distortions: Tensor  # [rows, 2 * REACH + 1]

    @staticmethod
    def start(
        model: ModelName, classes: Tensor, earlier: "FertilityCounts | None", settings: AlignerSettings
    ) -> "FertilityCounts":
        """Zeros, plus whatever `model` can use of earlier counts."""
        rows = sum(map(math.prod, DISTORTIONS[model].blocks(settings)))
        shapes = (len(classes), FERTILITIES), (FERTILITIES,), (rows, 2 * REACH + 1)
        counts = FertilityCounts(model, classes, *(classes.new_zeros(shape, dtype=torch.int64) for shape in shapes))
        if earlier:
            counts.fertilities.add_(earlier.fertilities)
            counts.fertility_total.add_(earlier.fertility_total)
            if earlier.model == model:
                counts.distortions.add_(earlier.distortions)
        return counts

    def additions(
        self, cepts: Cepts, weights: Tensor, stems: Tensor, settings: AlignerSettings
    ) -> list[tuple[Tensor, Tensor, Tensor]]:
        """Totals, places in them and amounts, for alignments with [N] fixed-point weights and [I, B] given stems."""
        given, fertilities = cepts.of_pairs(stems).long(), cepts.fertilities[1:-1].clamp(max=FERTILITIES - 1).long()
        amounts = (weights * (given != PADDING)).flatten()
        placed = DISTORTIONS[self.model].place(cepts, settings)
        cells = placed.rows * (2 * REACH + 1) + placed.distances.clamp(-REACH, REACH) + REACH
        return [
            (self.fertilities.view(-1), (given * FERTILITIES + fertilities).flatten(), amounts),
            (self.fertility_total, fertilities.flatten(), amounts),
            (self.distortions.view(-1), cells.flatten().long(), (weights * cepts.linked).flatten()),
        ]


@dataclass(frozen=True, eq=False)
class FertilityTables:
    distortion: Distortion
    classes: Tensor  # [given stems]
    log_fertilities: Tensor  # [given stems, FERTILITIES] with the ways to order a cept, where those count
    log_distortions: Tensor  # [rows, 2 * max_length + 1] with distance 0 in the middle
    cumulative: Tensor  # [rows, 2 * max_length + 1] the probability of each distance and those below it

    @staticmethod
    def estimate(counts: FertilityCounts, one: int, settings: AlignerSettings) -> "FertilityTables":
        """Smoothed tables from counts. `one` is a count of one in fixed point."""
        distortion, device = DISTORTIONS[counts.model], counts.classes.device
        sizes = torch.arange(FERTILITIES, device=device)
        overall = _smooth(counts.fertility_total / one, (-1.5 * (sizes - 1).abs()).softmax(0), _FERTILITY_SMOOTHING)
        log_fertilities = _smooth(counts.fertilities / one, overall, _FERTILITY_SMOOTHING).log_()
        if not distortion.in_order:
            log_fertilities += (sizes + 1).lgamma()
        log_fertilities[PADDING] = 0
        table = _distortions(counts.distortions / one, distortion.blocks(settings), settings.max_length)
        return FertilityTables(
            distortion, counts.classes, log_fertilities, table.log(), table.double().cumsum(1).float()
        )

    def log_prior(self, cepts: Cepts, stems: Tensor, settings: AlignerSettings) -> Tensor:
        """[N] each alignment's log-probability, but for its words' translations. `stems` are the [I, B] given ones."""
        sizes = cepts.fertilities[1:-1]
        capped = sizes.clamp(max=FERTILITIES - 1)
        total = take(self.log_fertilities.view(-1), cepts.of_pairs(stems * FERTILITIES).add_(capped)).sum(0)
        linked = take(cepts.sentences.emitted_lengths, cepts.pairs) - cepts.fertilities[NULL]
        total += (linked - capped.sum(0, dtype=torch.int32)) * _LOG_EXTRA_WORD
        total += _log_insertions(cepts.fertilities[NULL], linked, settings.insertion)
        return total + self._log_placements(cepts, settings)

    def _log_placements(self, cepts: Cepts, settings: AlignerSettings) -> Tensor:
        placed = self.distortion.place(cepts, settings)
        middles = placed.rows * self.cumulative.shape[1] + settings.max_length
        logs = take(self.log_distortions.view(-1), middles + placed.distances)
        if placed.limits:
            least, greatest = placed.limits
            below, within = (take(self.cumulative.view(-1), middles + edge) for edge in (least - 1, greatest))
            logs -= within.sub_(below).clamp_(min=1e-9).log_()
        return logs.mul_(cepts.linked).sum(0)


def _log_insertions(inserted: Tensor, linked: Tensor, probability: float) -> Tensor:
    """The log probability of the words from null. More than one for each linked word is just costly, not impossible."""
    brought = inserted.minimum(linked)
    ways = (linked + 1).lgamma() - (brought + 1).lgamma() - (linked - brought + 1).lgamma()
    return ways + (linked - brought) * math.log1p(-probability) + inserted * math.log(probability)


def _distortions(counts: Tensor, blocks: list[tuple[int, int]], max_length: int) -> Tensor:
    prior = (-0.2 * torch.arange(-REACH - 1, REACH, device=counts.device).abs()).softmax(0)
    tables = []
    for block, shape in zip(counts.split([math.prod(shape) for shape in blocks]), blocks, strict=True):
        table, fine = prior, block.view(*shape, -1)
        for level in (block.sum(0), fine.sum(0), fine):
            table = _smooth(level, table, _DISTORTION_SMOOTHING)
        tables.append(table.flatten(0, 1))
    distances = torch.arange(-max_length, max_length + 1, device=counts.device)
    shares = torch.where(distances.abs() < REACH, 1, 1 / REACH)  # a far count is spread over many distances
    return torch.cat(tables).index_select(1, distances.clamp(-REACH, REACH) + REACH).mul_(shares)


def _smooth(counts: Tensor, coarser: Tensor, weight: float) -> Tensor:
    return (counts + weight * coarser) / (counts.sum(-1, keepdim=True) + weight)
