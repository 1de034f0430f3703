"""Sentence pairs as padded batches. The batch is the last dimension, so neither direction needs a transposed copy."""

import logging
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple, TypeVar

import torch
from torch import Tensor

from pivotmt.align.stems import StemmedText
from pivotmt.parallel import ranks
from pivotmt.tensors.segments import expand_ranges, take
from pivotmt.tensors.workers import batch_scale, parallel_map

Result = TypeVar("Result")

logger = logging.getLogger(__name__)

PADDING = 0
LONGEST_SENTENCE = torch.iinfo(torch.int16).max
# On the CPU: the most cells in a batch, and how many cells cost as much as starting one HMM step.
# A batch's shape changes how floats are rounded, so these follow neither the threads nor the number of ranks.
_CPU_SIZES = 1_000_000, 1_000
_LAUNCH_COST = 1000  # a GPU gets through so many times more cells while a step is launched
_JUMP_SAMPLE = 4000  # jumps are a few dozen numbers, and this many pairs estimate them well


@dataclass(frozen=True, eq=False)
class PaddedSide:
    stems: Tensor  # [L, B] int32, filled up with PADDING
    lengths: Tensor  # [B]
    first: Tensor  # [B] where the fragment starts in its sentence


class JumpSample(NamedTuple):
    size: int  # jumps are counted in so many of a batch's first pairs
    weight: int  # how many pairs of the corpus each of them stands for


@dataclass(frozen=True, eq=False)
class PairBatch:
    number: int  # among this rank's batches
    pairs: Tensor  # [B] rows of the corpus; a long pair comes in several fragments
    sides: tuple[PaddedSide, PaddedSide]
    sample: JumpSample

    def tensors(self) -> list[Tensor]:
        return [self.pairs, *(tensor for side in self.sides for tensor in (side.stems, side.lengths, side.first))]

    @staticmethod
    def of(number: int, tensors: Sequence[Tensor], sample: JumpSample) -> "PairBatch":
        return PairBatch(number, tensors[0], (PaddedSide(*tensors[1:4]), PaddedSide(*tensors[4:])), sample)


def cut_into_fragments(lengths: Tensor, max_length: int) -> tuple[Tensor, Tensor, Tensor]:
    """Cut both sides of each long pair into the same number of even fragments, and drop those with an empty side."""
    # lengths: [2, N]. Returns each fragment's pair [P], first positions [2, P] and lengths [2, P].
    longer = lengths.amax(0)
    too_long = longer > LONGEST_SENTENCE
    if too_long.any():
        message = "%d pairs, the first on line %d, have over %d words a side and get no links; split them first"
        logger.warning(message, int(too_long.sum()), int(too_long.nonzero()[0]) + 1, LONGEST_SENTENCE)
    counts = ((longer + max_length - 1) // max_length).masked_fill_(too_long, 0)
    pairs, rank = expand_ranges(torch.zeros_like(counts), counts)
    whole, counts = lengths.index_select(1, pairs), take(counts, pairs)
    first = whole * rank // counts
    sizes = whole * (rank + 1) // counts - first
    kept = sizes.amin(0) > 0
    return pairs[kept], first[:, kept], sizes[:, kept]


def group_by_shape(lengths: Tensor, most_cells: int, step_cost: int) -> list[Tensor]:
    """Split [2, P] lengths into groups for as long as the padding saved outweighs the steps added."""
    groups: list[Tensor] = []
    waiting = [torch.arange(lengths.shape[1], device=lengths.device)] if lengths.numel() else []
    while waiting:
        members = waiting.pop()
        own = lengths.index_select(1, members)
        keys = torch.cat([own, own.amax(0, keepdim=True)])
        orders = keys.sort(dim=1, stable=True).indices  # [3, B] by the length of the source, the target and the longer
        ordered = torch.stack([own.index_select(1, order) for order in orders], 1)  # [side, order, B]
        before, after = (_cost_of_prefixes(each, most_cells, step_cost) for each in (ordered, ordered.flip(2)))
        split = before[:, :-1] + after.flip(1)[:, 1:]  # [3, B - 1]
        if len(members) > 1 and split.min() < before[0, -1]:
            axis, last = divmod(int(split.argmin()), len(members) - 1)
            waiting += take(members, orders[axis]).tensor_split([last + 1])
        else:
            cells = int(own.amax(1).prod()) * len(members)
            groups += members.tensor_split(min(-(-cells // most_cells), len(members)))
    return groups


def _cost_of_prefixes(lengths: Tensor, most_cells: int, step_cost: int) -> Tensor:
    height, width = lengths.cummax(-1).values.long()
    cells = height * width * torch.arange(1, lengths.shape[-1] + 1, device=lengths.device)
    return cells + (height + width) * (cells // most_cells + 1) * step_cost


def each_batch(
    work: Callable[[PairBatch], Result], source: StemmedText, target: StemmedText, max_length: int
) -> list[Result]:
    """`work` on each batch of this rank's share of the corpus."""
    device, texts, stems = source.words.device, (source.words, target.words), (source.stem_of_word, target.stem_of_word)
    ranks.require_alike((texts, stems, source.vocabulary, target.vocabulary), "the text to align")
    pairs, first, lengths = cut_into_fragments(torch.stack([own.lengths for own in texts]), max_length)
    # The sample follows from the line numbers, so the batches have no say in it. Their hash evens out any pattern.
    weight = max(len(pairs) // _JUMP_SAMPLE, 1)
    left_out = (pairs * 0x9E3779B1 & 0xFFFFFFFF) * weight >> 32 != 0

    def side(number: int, members: Tensor) -> PaddedSide:
        sizes, starts = take(lengths[number], members), take(first[number], members)
        places = torch.arange(int(sizes.max()), device=device)[:, None]
        outside = places >= sizes
        index = (take(texts[number].offsets, take(pairs, members)) + starts + places).masked_fill_(outside, 0)
        found = take(stems[number], take(texts[number].values, index))
        return PaddedSide(found.masked_fill_(outside, PADDING), sizes, starts)

    def visit(job: tuple[int, Tensor]) -> Result:
        number, members = job
        later, order = take(left_out, members).byte().sort(stable=True)
        members, sample = take(members, order), JumpSample(len(members) - int(later.sum()), weight)
        return work(PairBatch(number, take(pairs, members), (side(0, members), side(1, members)), sample))

    # Grouping is one job, but its many small operations are faster on a worker's single thread.
    scale = min(ranks.gather(batch_scale(device)))
    sizes = _CPU_SIZES[0] * scale, _CPU_SIZES[1] * (1 if device.type == "cpu" else _LAUNCH_COST)
    (groups,) = parallel_map(lambda shapes: group_by_shape(shapes, *sizes), [lengths.short()], device)
    return list(parallel_map(visit, enumerate(ranks.share(groups)), device))
