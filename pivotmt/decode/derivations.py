"""What a path through the word graph says: its words, its phrases and its feature values."""

import torch
from torch import Tensor

from pivotmt.decode.coverage import ORIENTATIONS, item_of, orientation_of
from pivotmt.decode.features import closing
from pivotmt.decode.graph import Derivations, WordGraph
from pivotmt.decode.log_linear import LogLinearModel
from pivotmt.decode.options import Options
from pivotmt.phrases.links import unpack_links
from pivotmt.phrases.table import PhraseTable
from pivotmt.tensors.ragged import Ragged
from pivotmt.tensors.segments import expand_ranges, offsets_of, take, where_true

# Columns of a phrase's record.
SOURCE_START, SOURCE_LENGTH, TARGET_LENGTH, PAIR = range(4)


def output_words(derivations: Derivations, graph: WordGraph, options: Options) -> Ragged:
    option = take(graph.option, item_of(derivations.steps.values))
    lengths = take(options.targets.lengths, option)
    width = len(options.targets.words)
    words = take(options.targets.words.T.reshape(-1), expand_ranges(option * width, lengths)[1])
    return Ragged(words, take(offsets_of(lengths), derivations.steps.offsets))


def phrase_records(derivations: Derivations, graph: WordGraph, options: Options) -> Ragged:
    """[phrases, 4] in the order of the output. PAIR is the table's row, or -1 for a word that passed through."""
    arc = item_of(derivations.steps.values)
    move, option = graph.moves.move_of(take(graph.cell, arc)), take(graph.option, arc)
    start = take(graph.token, take(graph.gap, take(graph.source, arc)) + take(graph.moves.offset, move))
    columns = [
        start,
        take(graph.moves.length, move),
        take(options.targets.lengths, option),
        take(options.targets.pair, option),
    ]
    return derivations.steps.with_values(torch.stack(columns, dim=1))


def word_links(phrases: Ragged, table: PhraseTable) -> Ragged:
    """Each derivation's [source position, target position] links. A word that passed through is linked to itself."""
    pair, lengths = phrases.values[:, PAIR], phrases.values[:, TARGET_LENGTH]
    ends = offsets_of(lengths)
    target_start = ends[:-1] - take(take(ends, phrases.starts), phrases.owners())
    distinct, which = torch.unique(pair, return_inverse=True)
    bits = torch.cat([distinct[distinct < 0].neg(), take(table.links, distinct[distinct >= 0])])
    inner = unpack_links(bits).select(which)
    corners = torch.stack([phrases.values[:, SOURCE_START], target_start], dim=1)
    return inner.with_values(take(corners, inner.owners()).add_(inner.values)).join(phrases.offsets)


def feature_values(derivations: Derivations, graph: WordGraph, options: Options, model: LogLinearModel) -> Tensor:
    """[H, features]. Derivations share most of their steps, so each distinct step is scored once."""
    steps = derivations.steps
    used = torch.zeros_like(graph.loss, dtype=torch.bool).view(-1).index_fill_(0, steps.values, True)
    values = _step_values(where_true(used), graph, options, model)
    row = take(used.cumsum(0).sub_(1), steps.values)
    return torch.nn.functional.embedding_bag(row, values, steps.starts, mode="sum")


def _step_values(steps: Tensor, graph: WordGraph, options: Options, model: LogLinearModel) -> Tensor:
    arc = item_of(steps)
    option, cell = take(graph.option, arc), take(graph.cell, arc)
    is_final = torch.zeros_like(graph.gap, dtype=torch.bool).index_fill_(0, graph.final_node, True)
    last = take(is_final, take(graph.target, arc))
    ends = where_true(last)
    following = take(graph.following, take(graph.sentence, take(graph.target, take(arc, ends))))
    columns = [take(options.values, option), -take(graph.moves.jump.view(-1), cell)[:, None]]
    if layout := model.table.layout:
        counted = torch.zeros(len(steps), len(layout.names), dtype=torch.bool, device=steps.device)
        backward = take(graph.moves.orientation.view(-1), cell)
        for side, found in ("backward", backward), ("forward", orientation_of(steps).masked_fill_(last, -1)):
            for orientation in range(ORIENTATIONS):
                if (column := layout.column(side, orientation)) is not None:
                    counted[:, column] |= found == orientation
        columns.append(take(options.reordering, option) * counted)
    for feature, states in zip(options.features, graph.states, strict=True):
        added, after = feature.advance(take(states, take(graph.source, arc)), option)
        added.index_add_(0, ends, closing(feature, take(after, ends), following))
        columns.append((take(feature.estimates, option) + added)[:, None])
    return torch.cat(columns, dim=1)
