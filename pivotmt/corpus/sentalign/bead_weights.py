"""The weight of a bead: how much likelier its sentences are as translations than as unrelated text.

Lengths follow Gale and Church (1993), with heavier tails. All that can be is estimated from the documents.
"""

import math
from dataclasses import dataclass
from functools import cached_property

import torch
from torch import Tensor

from pivotmt.corpus.sentalign.beads import Beads
from pivotmt.corpus.sentalign.evidence import word_evidence
from pivotmt.corpus.sentalign.lattice import Lattice
from pivotmt.corpus.sentalign.settings import SentenceAlignerSettings
from pivotmt.corpus.sentalign.sides import MARKED, NO_MARK, PARAGRAPH, Documents, EncodedSide
from pivotmt.corpus.sentalign.stem_pairs import StemOdds
from pivotmt.tensors.segments import expand_ranges, repeatable_sum, take, take_columns

_FIRST_VARIANCE = 4.0  # of the difference in length, for each character
_DEGREES = 8.0  # of freedom of Student's t
_LENGTH_SHAPE = 1.3  # of the gamma distribution of unrelated sentences' lengths
_ONE_MORE = 0.08  # the prior of a shape, against that of one with a sentence less
_BOTH_MORE = 2.0
_PRIOR_BEADS = 20.0  # what the first guesses are worth
_PRIOR_JOINS = 1.0
_ACROSS_MARK = 0.02
_SAME_PARAGRAPH, _SAME_NUMBER = 2.0, 10.0  # log weights of a bead that starts at like marks
_FIRST_GAP, _MOST_GAP = 0.03, 0.2


@dataclass(frozen=True, eq=False)
class Habits:
    """How these translators work."""

    ratio: float  # target characters for each source character
    variance: float
    shapes: Tensor  # [K] log priors
    joins: tuple[Tensor, Tensor]  # for each kind of boundary, the log odds that it lies inside a bead, against others
    opening: float  # log prior of a sentence without a translation

    @staticmethod
    def guess(documents: Documents, shapes: list[tuple[int, int]]) -> "Habits":
        source, target = documents.sides
        # Totals mislead where text is missing, and means where sentences are cut differently.
        means = target.usual_length / source.usual_length
        ratio = sorted([means * len(target) / len(source), means, 1.0])[1]
        weights = [_ONE_MORE ** (a + b - 2) * _BOTH_MORE ** (min(a, b) - 1) for a, b in shapes]
        priors = torch.tensor(weights, device=documents.device).div_(sum(weights)).log_()
        joins = [priors.new_zeros(int(side.kinds.max()) + 1) for side in documents.sides]
        for own in joins:
            own[MARKED] = math.log(_ACROSS_MARK)
        return Habits(ratio, _FIRST_VARIANCE, priors, (joins[0], joins[1]), math.log(_FIRST_GAP))

    def updated(self, beads: Beads, documents: Documents, shapes: list[tuple[int, int]]) -> "Habits":
        """New habits, with these as the prior, and the beads counted by their posteriors."""
        sure = beads.above(0.5)
        if not len(sure):
            return self
        source, target = (
            take(side.offsets, starts + sizes) - take(side.offsets, starts)
            for side, starts, sizes in zip(documents.sides, sure.starts.T, sure.sizes.T, strict=True)
        )
        trust = len(sure) / (len(sure) + _PRIOR_BEADS)
        ratio = (int(target.sum()) / int(source.sum())) ** trust * self.ratio ** (1 - trust)
        source, target = source * ratio**0.5, target / ratio**0.5
        median = float(((source - target).square() * 2 / (source + target)).median())
        variance = trust * median / 0.5 + (1 - trust) * self.variance  # the median of t squared is 0.5
        wanted = torch.tensor(shapes, device=documents.device)
        counts = repeatable_sum(beads.posteriors, (beads.sizes[:, None] == wanted).all(2).byte().argmax(1), len(shapes))
        counts += _PRIOR_BEADS * self.shapes.exp()
        joins = [_joins(beads, number, side, self.joins[number]) for number, side in enumerate(documents.sides)]
        runs = sum(_gap_runs(beads, number, side) for number, side in enumerate(documents.sides)) / 2
        opening = (runs + _PRIOR_BEADS * math.exp(self.opening)) / float(counts.sum())
        return Habits(
            ratio, variance, (counts / counts.sum()).log_(), (joins[0], joins[1]), math.log(min(opening, _MOST_GAP))
        )


def _gap_runs(beads: Beads, number: int, side: EncodedSide) -> float:
    """About how many runs of one side's sentences have no translation."""
    covered = beads.coverage(number, 0, len(side))
    return int(covered.diff().abs_().mul_(1024).long().sum()) / 2048


def _joins(beads: Beads, number: int, side: EncodedSide, prior: Tensor) -> Tensor:
    bead, boundary = expand_ranges(beads.starts[:, number], beads.sizes[:, number])
    inner = boundary > take(beads.starts[:, number], bead)
    index = take(side.kinds, boundary) * 2 + inner
    outer, inside = repeatable_sum(take(beads.posteriors, bead), index, 2 * len(prior)).view(-1, 2).T
    odds = (inside.sum() + 1) / (outer.sum() + 1)
    return ((inside + _PRIOR_JOINS * prior.exp()) / (outer * odds + _PRIOR_JOINS)).log_()


@dataclass(frozen=True, eq=False)
class BeadModel:
    documents: Documents
    habits: Habits
    lexicons: tuple[StemOdds, StemOdds]  # given the source, and given the target
    settings: SentenceAlignerSettings

    @cached_property
    def _runs(self) -> list[tuple[Tensor, Tensor]]:
        """For each side, [longest, N + 1] the length and the own log weight of the sentences before each boundary."""
        runs = []
        for side, joins, power in zip(self.documents.sides, self.habits.joins, (0.5, -0.5), strict=True):
            offsets, scale = side.offsets, self.habits.ratio**power
            sizes = torch.arange(1, self.settings.largest_bead, device=offsets.device)[:, None]
            starts = (torch.arange(len(offsets), device=offsets.device) - sizes).clamp_(min=0)
            lengths = (offsets - take(offsets, starts)).clamp_(min=1) * scale
            shape, rate = sizes * _LENGTH_SHAPE, _LENGTH_SHAPE / (side.usual_length * scale)
            by_chance = shape * math.log(rate) + (shape - 1) * lengths.log() - rate * lengths - shape.lgamma()
            inner = take(take(joins, side.kinds), starts)
            runs.append((lengths, inner.cumsum(0) - inner - by_chance.clamp_(min=-12) / 2))
        return runs

    def scores(self, lattice: Lattice) -> Tensor:
        """[K, C] log weights of the beads of each shape that end in each cell."""
        cells = lattice.cells
        longest, (source, target), habits = self.settings.largest_bead - 1, self.documents.sides, self.habits
        forward = word_evidence(self.lexicons[0], source.stems, cells[0], cells[1], longest)
        reverse = word_evidence(self.lexicons[1], target.stems, cells[1], cells[0], longest)
        (source_lengths, source_own), (target_lengths, target_own) = (
            [take_columns(table, ends) for table in tables] for tables, ends in zip(self._runs, cells, strict=True)
        )
        constant = math.lgamma((_DEGREES + 1) / 2) - math.lgamma(_DEGREES / 2) - math.log(math.pi) / 2
        scores = forward.new_empty(len(habits.shapes), cells.shape[1])
        for own, (a, b) in zip(scores, self.settings.shapes, strict=True):
            spread = (source_lengths[a - 1] + target_lengths[b - 1]).mul_(habits.variance * _DEGREES / 2)
            misfit = (source_lengths[a - 1] - target_lengths[b - 1]).square_().div_(spread).add_(1).log_()
            torch.add(source_own[a - 1], target_own[b - 1], out=own)
            own.sub_(misfit, alpha=(_DEGREES + 1) / 2).sub_(spread.log_(), alpha=0.5)
            own.add_(forward[b - 1, a - 1] + reverse[a - 1, b - 1], alpha=self.settings.word_weight)
        return scores.add_(habits.shapes[:, None] + constant).add_(take(self._mark_bonus(cells), lattice.before[2:]))

    def _mark_bonus(self, cells: Tensor) -> Tensor:
        """[C + 1] for the beads that start in each cell."""
        source, target = (take(side.marks, ends) for side, ends in zip(self.documents.sides, cells, strict=True))
        both = (source != NO_MARK) & (target != NO_MARK)
        bonus = both * _SAME_PARAGRAPH + ((source == target) & (source > PARAGRAPH)) * _SAME_NUMBER
        return torch.nn.functional.pad(bonus, (0, 1))
