"""IBM model 4: a cept's first word is placed from the centre of the cept before, and each other word from the last.

The first distance depends on the classes of the earlier given word and of the emitted word; the others on the latter.
"""

import itertools

import torch
from torch import Tensor

from pivotmt.align.cepts import Cepts, Distortion, Placements
from pivotmt.align.settings import AlignerSettings

_BITS = 10  # enough for a position or a class
_MASK = (1 << _BITS) - 1


def anchors(cepts: Cepts, classes: int) -> tuple[Tensor, Tensor, Tensor]:
    """[J, N] each word's row of the table, the position that it is placed from, and whether it heads its cept."""
    previous = _previous_in_cept(cepts)
    heads = previous == 0
    # A later word stands as class `classes + 1`, so that one choice settles both the row and the anchor.
    packed = torch.where(heads, _earlier_cepts(cepts, classes), previous.add_(classes + 1 << _BITS))
    rows = (packed >> _BITS & _MASK).mul_(classes).add_(cepts.of_pairs(cepts.sentences.emitted_classes))
    return rows, packed & _MASK, heads


def _previous_in_cept(cepts: Cepts) -> Tensor:
    """[J, N] the last earlier position with the same origin, or 0."""
    latest, previous = torch.zeros_like(cepts.fertilities), cepts.positions.new_empty(cepts.origins.shape)
    for position, (origins, row) in enumerate(zip(cepts.origins.split(1), previous.split(1), strict=True), 1):
        torch.gather(latest, 0, origins, out=row)
        latest.scatter_(0, origins, position)
    return previous


def _earlier_cepts(cepts: Cepts, classes: int) -> Tensor:
    """[J, N] the position, class and centre of the last cept with words before each word's own, packed in bits."""
    sizes, given = cepts.fertilities[1:-1], cepts.sentences.given_classes
    centres = (cepts.sums(cepts.positions)[1:-1] / sizes.clamp(min=1)).ceil_().int()
    numbers = torch.arange(1, cepts.height + 1, dtype=torch.int32, device=given.device)[:, None]
    earlier = torch.full_like(cepts.fertilities, classes << _BITS)  # the sentence's start is a class of its own
    torch.mul(centres.add_(cepts.of_pairs((numbers << _BITS | given) << _BITS)), sizes.clamp(max=1), out=earlier[2:])
    for before, row in itertools.pairwise(earlier.unbind()):  # several times faster than cummax
        row.clamp_(min=before)
    return earlier.gather(0, cepts.origins)


def _place(cepts: Cepts, settings: AlignerSettings) -> Placements:
    rows, starts, _ = anchors(cepts, settings.classes)
    return Placements(rows, cepts.positions - starts, None)


IBM4 = Distortion(_place, lambda settings: [(settings.classes + 1, settings.classes), (1, settings.classes)], True)
