"""A text as casing and spacing see it: all lines in one row, each token with its kind."""

from dataclasses import dataclass
from functools import cached_property

import torch
from torch import Tensor

from pivotmt.tensors.ragged import Ragged
from pivotmt.tensors.segments import take, where_true
from pivotmt.text.patterns import Kind
from pivotmt.text.vocabulary import START

OPENS, CLOSES, ALONE = 1, 2, 3  # a quotation mark's role in its line


@dataclass(frozen=True, eq=False)
class Window:
    """Some tokens, each with the two before it and the one after it. Beyond a line's ends lies the edge."""

    places: Tensor  # [P] among the text's tokens
    symbols: list[Tensor]  # four times [P]: two back, one back, the token, one ahead
    kinds: list[Tensor]


@dataclass(frozen=True, eq=False)
class Stream:
    sentences: Ragged  # word ids in the restorer's vocabulary
    kinds: Tensor  # [M] uint8

    @cached_property
    def is_first(self) -> Tensor:
        """[M + 1] whether a token starts its line; true at the end too."""
        first = torch.zeros(len(self.kinds) + 1, dtype=torch.bool, device=self.kinds.device)
        return first.index_fill_(0, self.sentences.offsets, True)

    @cached_property
    def previous_kinds(self) -> Tensor:
        return self.kinds.roll(1).masked_fill_(self.is_first[:-1], Kind.EDGE)

    @cached_property
    def symbols(self) -> Tensor:
        """[M] four times the word id, plus its role if it is a quotation mark."""
        symbols = self.sentences.values * 4
        for kind in (Kind.DOUBLE_QUOTE, Kind.SINGLE_QUOTE):
            if not len(places := where_true(self.kinds == kind)):
                continue
            lines = torch.searchsorted(self.sentences.offsets, places, right=True)
            order = torch.arange(len(places), device=places.device)
            rank = order - torch.searchsorted(lines, lines)
            last = order + 1 == torch.searchsorted(lines, lines, right=True)
            roles = torch.where(rank % 2 == 1, CLOSES, torch.where(last, ALONE, OPENS))
            symbols.scatter_add_(0, places, roles.to(symbols.dtype))
        return symbols

    def window(self, places: Tensor) -> Window:
        index = (places + torch.arange(-2, 2, device=places.device)[:, None]).clamp_(min=0)  # [4, P]
        _, second, first, last = take(self.is_first, index)
        beyond = torch.stack([first | second, first, torch.zeros_like(first), last])
        index.clamp_(max=len(self.kinds) - 1)
        symbols = take(self.symbols, index).masked_fill_(beyond, 4 * START)
        return Window(places, list(symbols), list(take(self.kinds, index).masked_fill_(beyond, Kind.EDGE)))


def is_among(kinds: Tensor, *wanted: Kind) -> Tensor:
    found = kinds == wanted[0]
    for kind in wanted[1:]:
        found |= kinds == kind
    return found
