"""The best translations that each leave the best path once.

The n best translations mostly combine the same few changes. Detours show a tuner many more in a list of the same size,
and take two passes over the graph with no sorting between its stacks.
"""

import itertools

import torch
from torch import Tensor

from pivotmt.decode.coverage import ORIENTATIONS, item_of, oriented
from pivotmt.decode.distinct_paths import Texts, best_of_equals
from pivotmt.decode.features import TargetPhrases
from pivotmt.decode.graph import Derivations, WordGraph, steps_into
from pivotmt.tensors.hashing import MIXER
from pivotmt.tensors.ragged import Ragged
from pivotmt.tensors.segments import best_in_group, segment_min, take, where_true


def best_detours(graph: WordGraph, targets: TargetPhrases, size: int) -> Derivations:
    """Each sentence's best path, and then the best paths through arcs that bring other words to their node."""
    onward, loss, orientation = _onward_losses(graph)
    arc = where_true(loss > -torch.inf)  # those that lead to an end
    loss, orientation, source, target = (take(own, arc) for own in (loss, orientation, graph.source_port, graph.target))
    step, port = oriented(arc, orientation), oriented(target, orientation)
    none = len(graph.target) * ORIENTATIONS
    following = segment_min(torch.where(loss == take(onward, source), step, none), source, len(onward), none)

    texts = Texts.of(graph, targets)
    text = take(texts.prefix, source).mul_(take(texts.power, arc)).add_(take(texts.text, arc))
    rows = best_of_equals(text.add_(target, alpha=MIXER), loss)[0]
    # The best way into a port is also on the path of a later detour, unless the port is final.
    is_new = (take(graph.best_arc, port) != arc) | (target >= graph.first_of_stack[-2])
    rows = rows[take(is_new, rows)]
    sentence = take(graph.sentence, item_of(take(source, rows)))
    best = best_in_group(take(loss, rows), sentence, graph.sentences, size)[0]
    rows, sentence = take(rows, best), take(sentence, best)

    steps = torch.cat([steps_into(graph, take(source, rows)), _steps_from(graph, take(step, rows), following)], dim=1)
    return Derivations(sentence, take(graph.final_score, sentence) + take(loss, rows), Ragged.from_padded(steps, -1))


def _onward_losses(graph: WordGraph) -> tuple[Tensor, Tensor, Tensor]:
    """The least loss from [ports] and through [arcs] to an end, and the [arcs] orientations that give it."""
    onward = graph.loss.new_full((len(graph.gap), ORIENTATIONS), -torch.inf)
    onward[graph.first_of_stack[-2] :, 0] = 0
    found = []
    for start, stop in reversed(list(itertools.pairwise(graph.first_arc_of_stack))):
        found.append(take(onward, graph.target[start:stop]).add_(graph.loss[start:stop]).max(1))
        onward.view(-1).scatter_reduce_(0, graph.source_port[start:stop], found[-1].values, "amax")
    loss, orientation = map(torch.cat, zip(*reversed(found), strict=True))
    return onward.view(-1), loss, orientation


def _steps_from(graph: WordGraph, step: Tensor, following: Tensor) -> Tensor:
    """[H, K] each of H steps and the best ones after it, padded with -1. `following` has each port's next step."""
    none = len(graph.target) * ORIENTATIONS
    after = take(following.view(-1, ORIENTATIONS), graph.target).view(-1)  # [steps]
    after, columns = torch.cat([after, after.new_full((1,), none)]), [step]
    for _ in graph.first_of_stack[3:]:
        columns.append(take(after, columns[-1]))
    steps = torch.stack(columns, dim=1)
    return steps.masked_fill_(steps == none, -1)
