"""Every block of a linked corpus that no link leaves, with its orientations: what Moses' `extract` lists."""

import functools
from collections.abc import Callable
from dataclasses import dataclass

import torch
from torch import Tensor

from pivotmt.phrases.table import DISCONTINUOUS, MONOTONE, SWAP
from pivotmt.tensors.ragged import Ragged, linked_tokens
from pivotmt.tensors.segments import expand_ranges, find_sorted, offsets_of, segment_max, segment_min, segment_sum, take

_MOST_CELLS_A_LINK = 256


@dataclass(frozen=True, eq=False)
class Blocks:
    """N occurrences of phrase pairs, by rising source start. Starts count tokens from the first sentence."""

    source_start: Tensor  # [N] int64, like the next three
    source_length: Tensor
    target_start: Tensor
    target_length: Tensor
    links: Tensor  # [N] int64, as in PhraseTable
    backward: Tensor  # [N] uint8: the orientation towards the previous target word
    forward: Tensor  # [N] uint8: towards the next


def extract_blocks(source: Ragged, target: Ragged, links: Ragged, longest: int) -> Blocks:
    """The phrase pairs of linked sentences, with at most `longest` words on either side."""
    source_token, target_token = linked_tokens(source, target, links)
    target_links = torch.bincount(target_token, minlength=len(target.values))
    start, length, low, high, bits = _tight_blocks(source, source_token, target_token, target_links, longest)

    # The target side may grow over unlinked words. The source side has already: every span was tried.
    before, after = _unlinked_neighbours(target, target_links == 0, longest)
    block, back = expand_ranges(torch.zeros_like(low), torch.minimum(take(before, low), longest - 1 - high + low) + 1)
    low, high, bits = take(low, block) - back, take(high, block), take(bits, block) << back
    grown, high = expand_ranges(high, torch.minimum(take(after, high), longest - 1 - high + low) + 1)
    block, low, bits = take(block, grown), take(low, grown), take(bits, grown)
    start, length = take(start, block), take(length, block)

    backward, forward = _orientations(source, target, source_token, target_token, (start, length, low, high))
    return Blocks(start, length, low, high - low + 1, bits, backward, forward)


def _tight_blocks(
    source: Ragged, source_token: Tensor, target_token: Tensor, target_links: Tensor, longest: int
) -> list[Tensor]:
    """Blocks whose target side begins and ends with a link: source start and length, target low and high, link bits."""
    tokens, beyond = len(source.values), len(target_links)
    first = segment_min(target_token, source_token, tokens + longest, beyond)  # [tokens + longest] linked target
    last = segment_max(target_token, source_token, tokens + longest, -1)
    own_bits = segment_sum(1 << (target_token - take(first, source_token)).clamp_(max=7), source_token, len(first))
    source_before = offsets_of(torch.bincount(source_token, minlength=len(first)))  # links before each token
    target_before = offsets_of(target_links)
    room = take(source.lengths, source.owners()) - source.positions()

    low, high, bits = first[:tokens], last[:tokens], own_bits[:tokens]
    found = []
    for length in range(1, longest + 1):
        if length > 1:  # the bits of spans that have grown too wide are wrong, and never used
            word = slice(length - 1, tokens + length - 1)
            lower = torch.minimum(low, first[word])
            bits = bits << (low - lower) | own_bits[word] << (first[word] - lower + 8 * (length - 1))
            low, high = lower, torch.maximum(high, last[word])
        # Every link of the source span lands in the target span, so equal counts leave none that goes elsewhere.
        outgoing = source_before[length : tokens + length] - source_before[:tokens]
        incoming = take(target_before, high + 1) - take(target_before, low)
        tight = (outgoing == incoming) & (outgoing > 0) & (high - low < longest) & (room >= length)
        found.append((tight, low, high, bits))
    tights, *columns = zip(*found, strict=True)
    start, shorter = torch.stack(tights, dim=1).nonzero().T.contiguous()
    cell = start.add(shorter, alpha=tokens)
    return [start, shorter + 1, *(take(torch.cat(column), cell) for column in columns)]


def _unlinked_neighbours(text: Ragged, unlinked: Tensor, longest: int) -> tuple[Tensor, Tensor]:
    """[tokens] how many unlinked words of its sentence come just before each token, and just after, to longest - 1."""
    position = text.positions()
    runs = []
    for step, inside in ((1, position > 0), (-1, position < take(text.lengths, text.owners()) - 1)):
        free = unlinked.roll(step) & inside
        run = torch.zeros_like(position)
        for _ in range(longest - 1):
            run = (run.roll(step) + 1) * free
        runs.append(run)
    return runs[0], runs[1]


def _orientations(
    source: Ragged, target: Ragged, source_token: Tensor, target_token: Tensor, spans: tuple[Tensor, ...]
) -> tuple[Tensor, Tensor]:
    """Word-based orientations, from the links at a block's four outer corners."""
    # Each sentence pair's grid has a border, in which the two starts are linked, and so are the two ends.
    widths = target.lengths + 2
    corners = offsets_of((source.lengths + 2) * widths)
    sentence = source.owners()
    width = take(widths, sentence)
    row = take(corners[:-1] + 1 - target.starts, sentence) + (source.positions() + 1) * width  # + target token = cell
    linked = _membership(torch.cat([take(row, source_token) + target_token, corners[:-1], corners[1:] - 1]))

    start, length, low, high = spans
    row, width = take(row, start), take(width, start)
    above, below = row - width, row + length * width
    by_corners = torch.tensor([DISCONTINUOUS, MONOTONE, SWAP, DISCONTINUOUS], dtype=torch.uint8, device=row.device)

    def orientation(straight: Tensor, crossed: Tensor, column: Tensor) -> Tensor:
        return take(by_corners, (linked(straight + column) + 2 * linked(crossed + column)).int())

    return orientation(above, below, low - 1), orientation(below, above, high + 1)


def _membership(cells: Tensor) -> Callable[[Tensor], Tensor]:
    """A function that gives 1 for each of these cells and 0 for any other, up to the last of them.

    A grid is quickest, but grows with the square of a sentence's length.
    """
    size = int(cells.max()) + 1 if len(cells) else 0
    if size > _MOST_CELLS_A_LINK * len(cells):
        rising = cells.sort().values
        return lambda asked: find_sorted(rising, asked)[1].byte()
    return functools.partial(take, torch.zeros(size, dtype=torch.uint8, device=cells.device).index_fill_(0, cells, 1))
