"""Corrections to a guess, by context: transformation-based learning with one pass for each kind of context.

A context is one integer key for each position. They come from general to specific, and a later one overrides.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import torch
from torch import Tensor

from pivotmt.storage import stored
from pivotmt.tensors.segments import find_sorted, take, where_true

_OUTCOMES = 4
_FILTER_SIZE = (1 << 20) - 3  # a prime


def context(first: Tensor, second: Tensor | int = 0, kinds: Tensor | int = 0) -> Tensor:
    """One key from two ids below 2^26 and a value below 2^8."""
    return (first.long() << 26).add_(second).mul_(256).add_(kinds)


class _KeySet:
    """Sorted keys, with a filter that spares most others the search."""

    def __init__(self, known: Tensor) -> None:
        self.known = known
        self.maybe = known.new_zeros(_FILTER_SIZE, dtype=torch.bool).index_fill_(0, known % _FILTER_SIZE, True)

    def matches(self, keys: Tensor) -> tuple[Tensor, Tensor]:
        """The positions whose key is known, and its place among those."""
        if not len(self.known):
            return self.known, self.known
        positions = where_true(take(self.maybe, keys % _FILTER_SIZE))
        places, present = find_sorted(self.known, take(keys, positions))
        found = where_true(present)
        return take(positions, found), take(places, found)


@stored("rules")
@dataclass(frozen=True, eq=False)
class Rules:
    keys: list[Tensor]  # for each kind of context, [R] sorted int64
    outcomes: list[Tensor]  # [R] uint8

    @staticmethod
    def learn(contexts: Iterable[tuple[Tensor, int]], guess: Tensor, truth: Tensor) -> "Rules":
        """Learn rules that mend a guess. Each kind of context comes with the errors that one of its rules must save."""
        # keys, guess, truth: [P]
        rules, guess, truth = Rules([], []), guess.to(torch.uint8, copy=True), truth.to(torch.uint8)
        for keys, least_gain in contexts:
            candidates, errors = torch.unique(take(keys, where_true(guess != truth)), return_counts=True)
            candidates = take(candidates, where_true(errors >= least_gain))  # [C]
            positions, places = _KeySet(candidates).matches(keys)
            seen, guessed = take(truth, positions), take(guess, positions)
            counts = torch.bincount(places * _OUTCOMES + seen, minlength=len(candidates) * _OUTCOMES)  # [C * outcomes]
            best = commonest(counts.view(-1, _OUTCOMES))  # [C]
            right = torch.bincount(take(places, where_true(seen == guessed)), minlength=len(candidates))
            useful = counts.view(-1, _OUTCOMES).amax(1) - right >= least_gain
            guess.index_copy_(0, positions, torch.where(take(useful, places), take(best, places), guessed))
            rules.keys.append(take(candidates, where_true(useful)))
            rules.outcomes.append(take(best, where_true(useful)))
        return rules

    def apply(self, contexts: Iterable[tuple[Tensor, int]], guess: Tensor) -> Tensor:
        """[P] uint8, the corrected guess."""
        known, verdicts = self._together
        positions, places = known.matches(torch.stack([keys for keys, _ in contexts], dim=1).view(-1))
        count = len(self.keys)
        own = take(verdicts, places * count + positions % count)
        return (guess.int().scatter_reduce(0, positions // count, own, "amax") % _OUTCOMES).to(torch.uint8)

    @cached_property
    def _together(self) -> tuple[_KeySet, Tensor]:
        """The U keys of all C kinds of context, and [U * C] each rule's outcome, raised above all earlier kinds'."""
        keys, rule = torch.unique(torch.cat(self.keys), return_inverse=True)
        kind = torch.cat([torch.full_like(own, number) for number, own in enumerate(self.keys)])
        raised = ((kind + 1) * _OUTCOMES + torch.cat(self.outcomes)).int()
        verdicts = raised.new_zeros(len(keys) * len(self.keys))
        return _KeySet(keys), verdicts.index_copy_(0, rule * len(self.keys) + kind, raised)


def commonest(counts: Tensor) -> Tensor:
    """[N, K] counts to the [N] uint8 column of each row's first maximum."""
    columns = counts.shape[1]
    best = (counts * columns - torch.arange(columns, device=counts.device)).argmax(1)
    return best.to(torch.uint8)
