"""The word graph that a search leaves, and derivations as paths through it.

The score for a phrase's forward orientation is only known once the next phrase is chosen. So each node keeps a
best score for each of the three orientations that may follow, and a *port* is node * 3 + orientation. That lets
hypotheses with different last phrases recombine exactly. A *step* is likewise arc * 3 + the orientation after it.
"""

from dataclasses import dataclass
from functools import cached_property

import torch
from torch import Tensor

from pivotmt.decode.coverage import ORIENTATIONS, Moves, orientation_of, oriented
from pivotmt.tensors.ragged import Ragged
from pivotmt.tensors.segments import take, where_true


@dataclass(frozen=True, eq=False)
class WordGraph:
    """The nodes of B sentences, stack by stack, and their arcs. The first B nodes are empty, and the last B final."""

    moves: Moves
    first_of_stack: list[int]  # node numbers, with the total last
    gap: Tensor  # [nodes] the first uncovered position
    states: list[Tensor]  # [nodes] for each feature
    sentence_starts: Tensor  # [B] positions
    final_node: Tensor  # [B]
    final_score: Tensor  # [B]
    source: Tensor  # [arcs] node
    target: Tensor  # [arcs] node
    cell: Tensor  # [arcs] control * moves + move
    option: Tensor  # [arcs]
    loss: Tensor  # [arcs, 3] against the best way into each port of the target; at most 0

    @property
    def sentences(self) -> int:
        return len(self.final_node)

    def source_port(self, arcs: Tensor) -> Tensor:
        return oriented(take(self.source, arcs), take(self.moves.orientation.view(-1), take(self.cell, arcs)))

    @cached_property
    def best_arc(self) -> Tensor:
        """[ports] the first arc that loses nothing; what the empty hypotheses get has no effect."""
        last = len(self.source) - 1
        arcs = torch.where(
            self.loss == 0, torch.arange(last + 1, dtype=torch.int32, device=self.loss.device)[:, None], last
        )
        best = arcs.new_full((len(self.gap), ORIENTATIONS), last)
        return best.scatter_reduce_(0, self.target[:, None].expand_as(arcs), arcs, "amin").view(-1).long()


@dataclass(frozen=True, eq=False)
class Derivations:
    """H paths, sorted by sentence and then by falling score."""

    sentence: Tensor  # [H]
    score: Tensor  # [H]
    steps: Ragged  # in the order of the output


def best_derivations(graph: WordGraph) -> Derivations:
    port = oriented(graph.final_node)
    columns = []
    while len(where_true(going := port >= graph.sentences * ORIENTATIONS)):
        arc = take(graph.best_arc, port)
        columns.append(torch.where(going, oriented(arc, orientation_of(port)), -1))
        port = graph.source_port(arc) * going
    sentence = torch.arange(graph.sentences, device=port.device)
    return Derivations(sentence, graph.final_score, unpad(torch.stack(columns[::-1], dim=1)))


def unpad(steps: Tensor) -> Ragged:
    """[H, K] padded with -1, as ragged rows."""
    real = steps >= 0
    return Ragged.from_lengths(take(steps.view(-1), where_true(real.view(-1))), real.sum(1))
