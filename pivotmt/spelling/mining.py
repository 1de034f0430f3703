"""Which word pairs are one word in two spellings, and how their letters match (Sajjad, Fraser and Schmid 2012).

A pair comes either from a chain of edits, each a letter pair or a lone letter, or from two unrelated strings.
EM learns the edits and the share of each kind together, so it needs no seed list and no common script.
"""

from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn.functional import pad

from pivotmt.tensors.ragged import Ragged
from pivotmt.tensors.segments import repeatable_sum, take, where_true
from pivotmt.text.vocabulary import Text

_ROUNDS = 8
_PAIRS_TO_LEARN_FROM = 3000  # a sample shows how letters match
_DIAGONAL_PULL = 6.0
_SMOOTHING = 0.01


@dataclass(frozen=True, eq=False)
class _Side:
    """One side of N pairs."""

    letters: Tensor  # [N, L] padded with 0
    lengths: Tensor  # [N]
    log_chance: Tensor  # [N] as a string of independent letters
    size: int  # of the alphabet

    @staticmethod
    def of(text: Text) -> "_Side":
        words, size = text.sentences, len(text.vocabulary)
        letters = words.padded(0).long()
        logs = (torch.bincount(words.values, minlength=size).double() / len(words.values)).log()
        return _Side(letters, words.lengths, _sum_over_letters(logs, letters), size)

    def select(self, rows: Tensor) -> "_Side":
        lengths = take(self.lengths, rows)
        letters = take(self.letters[:, : int(lengths.max())], rows)
        return _Side(letters, lengths, take(self.log_chance, rows), self.size)


def chains(odds: Tensor, rows: Tensor, columns: Tensor) -> tuple[Tensor, Tensor]:
    """The summed weight of all chains of edits, and the probability that each pair of letters is matched.

    A lone letter weighs 1, and a match its `odds`: [N, I, J], of which `rows` by `columns` count.
    """
    forward = [odds.new_ones(len(odds), odds.shape[2] + 1)]  # each [N, J + 1]
    for row in odds.unbind(1):
        forward.append((forward[-1] + pad(forward[-1][:, :-1] * row, (1, 0))).cumsum(1))
    last_row = (torch.arange(odds.shape[2] + 1, device=odds.device) <= columns[:, None]).to(odds.dtype)
    backward, matches = torch.zeros_like(last_row), torch.empty_like(odds)
    for i in reversed(range(odds.shape[1])):
        backward = torch.where(rows[:, None] == i + 1, last_row, backward)
        matched = backward[:, 1:] * odds[:, i]
        matches[:, i] = forward[i][:, :-1] * matched
        backward = (backward + pad(matched, (0, 1))).flip(1).cumsum(1).flip(1)
    total = backward[:, 0]
    return total, matches.div_(total[:, None, None])


def mine(source: Text, target: Text) -> tuple[Tensor, Ragged]:
    """From words as sentences of letters: the rows that are spellings of one word, and their letters' links."""
    whole = _Side.of(source), _Side.of(target)
    every = torch.arange(len(source), device=source.device)
    some = every[:: len(every) // _PAIRS_TO_LEARN_FROM + 1]
    sample = whole[0].select(some), whole[1].select(some)
    edits, share = _first_edits(*sample), 0.1
    for _ in range(_ROUNDS):
        related, matches = _expect(*sample, edits, share)
        edits, share = _count_edits(*sample, related, matches), min(max(float(related.mean()), 1e-3), 0.999)
    related, matches = _expect(*whole, edits, share)
    rows = where_true(related > 0.5)
    points = (take(matches, rows) > 0.5).nonzero()  # [M, 3]
    return rows, Ragged.from_owners(points[:, 1:].short(), points[:, 0], len(rows))


def _sum_over_letters(values: Tensor, letters: Tensor) -> Tensor:
    return take(values, letters).masked_fill_(letters == 0, 0).sum(1)


def _cells(source: _Side, target: _Side) -> Tensor:
    """[N, I, J] each letter pair's place in the table of edits."""
    return source.letters[:, :, None] * target.size + target.letters[:, None, :]


def _first_edits(source: _Side, target: _Side) -> Tensor:
    """The edits that learning starts from: letters at like places in their words."""
    places = [
        (torch.arange(side.letters.shape[1], device=side.letters.device) + 0.5) / side.lengths[:, None]
        for side in (source, target)
    ]
    near = (-_DIAGONAL_PULL * (places[0][:, :, None] - places[1][:, None, :]).abs()).exp().double()
    near *= (source.letters > 0)[:, :, None] & (target.letters > 0)[:, None, :]
    near *= 0.8 / torch.maximum(near.sum(1, keepdim=True), near.sum(2, keepdim=True)).clamp_(min=1)
    return _count_edits(source, target, torch.ones_like(source.log_chance), near)


def _expect(source: _Side, target: _Side, edits: Tensor, share: float) -> tuple[Tensor, Tensor]:
    """[N] the probability that a pair is related, and [N, I, J] that of each match if it is."""
    dropped, added = edits[:, 0], edits[0]
    odds = take((edits / dropped[:, None] / added).view(-1), _cells(source, target))
    total, matches = chains(odds, source.lengths, target.lengths)
    evidence = total.log() - source.log_chance - target.log_chance
    evidence += _sum_over_letters(dropped.log(), source.letters) + _sum_over_letters(added.log(), target.letters)
    return torch.sigmoid(evidence + evidence.new_tensor(share).logit()), matches


def _count_edits(source: _Side, target: _Side, related: Tensor, matches: Tensor) -> Tensor:
    """[A, B] the probability of each letter pair; row and column 0 hold the lone letters."""
    cells = [_cells(source, target).view(-1), source.letters.view(-1) * target.size, target.letters.view(-1)]
    expected = [matches.flatten(1), 1 - matches.sum(2), 1 - matches.sum(1)]
    weighted = torch.cat([(values * related[:, None]).view(-1) for values in expected])
    counts = repeatable_sum(weighted, torch.cat(cells), source.size * target.size).double().clamp_(min=0) + _SMOOTHING
    counts[0] = _SMOOTHING  # padding
    return (counts / counts.sum()).view(source.size, target.size)
