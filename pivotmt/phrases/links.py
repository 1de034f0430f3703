"""Word links in their two forms: rows of positions, and the bits of a phrase pair."""

import torch
from torch import Tensor

from pivotmt.phrases.table import LONGEST_PHRASE
from pivotmt.tensors.packed import Column
from pivotmt.tensors.ragged import Ragged

EACH_BYTE = 0x01010101010101  # target word 0, in the row of every source word


def source_bits(start: Tensor | int, length: Tensor) -> Tensor:
    """Every link that a run of source words could have. Source word 1 alone gives 0xFF00."""
    return ((1 << 8 * length) - 1) << 8 * start


def target_bits(start: int, length: Tensor) -> Tensor:
    """Every link that a run of target words could have. Target words 1 and 2 give 0x06060606060606."""
    return (((1 << length) - 1) << start & 0x7F) * EACH_BYTE


def linked_targets(links: Tensor) -> Tensor:
    """A bit for each target word that has a link."""
    for shift in (32, 16, 8):
        links = links | links >> shift
    return links & 0xFF


def unpack_links(bits: Column) -> Ragged:
    """[P] link bits to P sorted rows of [source position, target position], as a corpus has them."""
    shifts = torch.arange(LONGEST_PHRASE, device=bits.device)
    rows = (bits[:][:, None] >> 8 * shifts).to(torch.uint8)  # [P, source word]
    points = (rows[:, :, None] >> shifts.to(torch.uint8) & 1).nonzero()  # [M, 3]
    return Ragged.from_owners(points[:, 1:].short(), points[:, 0], len(bits))


def compose_links(first: Tensor, second: Tensor) -> Tensor:
    """[P] link bits from source to pivot and from pivot to target, to those from source to target."""
    composed = torch.zeros_like(first)
    for pivot in range(LONGEST_PHRASE):
        # A 1 in the row of each source word that is linked to this pivot word, times that word's own row.
        composed |= (first >> pivot & EACH_BYTE) * (second >> 8 * pivot & 0xFF)
    return composed
