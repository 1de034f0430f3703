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
from pivotmt.tensors.segments import take

_STEPS_A_WAIT = 4


@dataclass(frozen=True, eq=False)
class WordGraph:
    """The nodes of B sentences, stack by stack, and their arcs. The first B nodes are empty, and the last B final."""

    moves: Moves
    first_of_stack: list[int]  # node numbers, with the total last
    first_arc_of_stack: list[int]  # likewise, of the arcs into each stack after the first
    sentence: Tensor  # [nodes]
    gap: Tensor  # [nodes] the first uncovered position
    states: list[Tensor]  # [nodes] for each feature
    token: Tensor  # [positions] the place of each in its sentence
    final_node: Tensor  # [B]
    following: Tensor  # [B] the option that likely follows a part, or -1
    final_score: Tensor  # [B]
    source: Tensor  # [arcs] node
    target: Tensor  # [arcs] node
    cell: Tensor  # [arcs] control * moves + move
    option: Tensor  # [arcs]
    loss: Tensor  # [arcs, 3] against the best way into each port of the target; at most 0

    @property
    def sentences(self) -> int:
        return len(self.final_node)

    @cached_property
    def source_port(self) -> Tensor:
        """[arcs + 1]. The last stands for no arc, and leads to an empty hypothesis."""
        ports = oriented(self.source, take(self.moves.orientation.view(-1), self.cell))
        return torch.cat([ports, ports.new_zeros(1)])

    @cached_property
    def best_arc(self) -> Tensor:
        """[ports] the first arc that loses nothing, or no arc for an empty hypothesis."""
        none = len(self.source)
        numbers = torch.arange(none, dtype=torch.int32, device=self.loss.device)
        arcs = torch.where(self.loss == 0, numbers[:, None], none)
        best = arcs.new_full((len(self.gap), ORIENTATIONS), none)
        return best.scatter_reduce_(0, self.target[:, None].expand_as(arcs), arcs, "amin").view(-1)


@dataclass(frozen=True, eq=False)
class Derivations:
    """H paths, sorted by sentence and then by falling score."""

    sentence: Tensor  # [H]
    score: Tensor  # [H]
    steps: Ragged  # in the order of the output


def best_derivations(graph: WordGraph) -> Derivations:
    sentence = torch.arange(graph.sentences, device=graph.final_node.device)
    steps = Ragged.from_padded(steps_into(graph, oriented(graph.final_node)), -1)
    return Derivations(sentence, graph.final_score, steps)


def steps_into(graph: WordGraph, port: Tensor) -> Tensor:
    """[H, K] the steps of the best path to each of H ports, padded with -1."""
    arcs: list[Tensor] = []
    ports = [port]
    while not arcs or len(arcs) % _STEPS_A_WAIT or int(ports[-1].max()) >= graph.sentences * ORIENTATIONS:
        arcs.append(take(graph.best_arc, ports[-1]))
        ports.append(take(graph.source_port, arcs[-1]))
    arc, port = torch.stack(arcs[::-1], dim=1), torch.stack(ports[-2::-1], dim=1)
    return oriented(arc, orientation_of(port.int())).long().masked_fill_(arc == len(graph.source), -1)
