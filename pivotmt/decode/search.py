"""The beam search. All sentences of a batch advance together, one stack of covered words at a time.

Items of all sentences lie in flat tensors, so a sentence costs only what its threshold lets through. Each part of a
long sentence counts as a sentence here. A score always includes the future cost, except in `_Stack.ports`. Every torch
call in a step counts, however small: on CUDA it is a launch, and on the CPU it hands the GIL to another worker.
"""

import itertools
from collections import defaultdict
from typing import NamedTuple

import torch
from torch import Tensor

from pivotmt.decode.chart import Chart
from pivotmt.decode.coverage import ORIENTATIONS, moves_for, oriented
from pivotmt.decode.features import BoundFeature, closing
from pivotmt.decode.graph import WordGraph
from pivotmt.decode.log_linear import DISTORTION, LogLinearModel
from pivotmt.decode.options import Batch, rank
from pivotmt.decode.parts import Parts
from pivotmt.decode.pruning import prune, prune_grid
from pivotmt.decode.steering import BoundSteering
from pivotmt.settings.beam import Beam
from pivotmt.tensors.hashing import BASE, MIXER
from pivotmt.tensors.segments import row_max, segment_max, take, take_columns, where_true

KEY_BITS = 45  # of a recombination key's hash; the sentence takes the bits above
MOST_SENTENCES = 1 << (63 - KEY_BITS)
TRUSTED = 0.6  # of what a feature's preview promises; trusting all of it finds worse translations
INFORMED = 0.8  # of the threshold, for scores that have seen their context


class _Edges(NamedTuple):
    """A hypothesis and a source span, scored with the span's best option."""

    score: Tensor
    ends: Tensor  # [2, N] the move and the node


class _Candidates(NamedTuple):
    """A hypothesis and one option."""

    score: Tensor
    sentence: Tensor
    node: Tensor
    cell: Tensor  # control * moves + move
    option: Tensor
    control: Tensor  # after the option, as are the next two
    gap: Tensor
    states: list[Tensor]


class _Stack(NamedTuple):
    """K hypotheses, sorted by sentence."""

    first: int  # the number of the first one's node
    sentence: Tensor
    control: Tensor
    gap: Tensor
    ports: Tensor  # [K, 3] the score so far, for each orientation of the next phrase


class _Nodes:
    """All hypotheses so far, in a table that grows."""

    def __init__(self, features: int, capacity: int, device: torch.device) -> None:
        self.first_of_stack = [0]
        self._use(torch.empty(3 + features, capacity, dtype=torch.int64, device=device))

    def _use(self, table: Tensor) -> None:
        self.table = table
        self.sentence, self.control, self.gap, *self.states = table.unbind()

    def add(self, columns: list[Tensor], group: Tensor, count: int) -> Tensor:
        """[columns, count] a new stack, with a node for each group of items. A group's items agree in all columns."""
        first = self.first_of_stack[-1]
        if first + count > self.table.shape[1]:
            self._use(torch.cat([self.table, self.table.new_empty(len(self.table), first + count)], dim=1))
        self.first_of_stack.append(first + count)
        return self.table.narrow(1, first, count).scatter_(1, group.expand(len(columns), -1), torch.stack(columns))


def _recombination_key(candidates: _Candidates) -> Tensor:
    """[N] equal for hypotheses that have the same future, and sorted by sentence."""
    key = candidates.control * MIXER
    for number, state in enumerate(candidates.states, 1):
        key.add_(state, alpha=pow(BASE, number, 1 << 63))
    return key.bitwise_right_shift_(64 - KEY_BITS).add_(candidates.sentence, alpha=1 << KEY_BITS)


class Search:
    """The search of one batch. coverage.py works through a move, and names what it is made of."""

    def __init__(self, model: LogLinearModel, batch: Batch, beam: Beam, steering: BoundSteering | None = None) -> None:
        self.beam, self.threshold = beam, beam.threshold * model.scale
        self.device = batch.lengths.device
        self.ranked = rank(model, batch, beam.table_limit)
        # What is typed steers a sentence from its first word to its last, and Moses cuts no sentence.
        is_whole = steering or not beam.guards
        self.parts = Parts.of(batch, self.ranked, len(batch.phrase_at) if is_whole else beam.longest_part)
        self.features: list[tuple[BoundFeature | BoundSteering, float]]
        self.features = list(zip(batch.options.features, map(model.weight, model.feature_names), strict=True))
        self.starts = [self._start_states(feature) for feature in batch.options.features]
        self.own_features = len(self.features)
        self.previews = [feature.preview(self.ranked.grid, weight * TRUSTED) for feature, weight in self.features]
        if steering:
            self.previews.append(steering.preview(self.ranked.grid, model.scale))
            self.features.append((steering, model.scale))
            self.starts.append(steering.starts)
        limit = beam.distortion_limit_or(model.distortion_limit)
        self.moves = moves_for(limit, batch.phrase_at.shape[1], self.device)
        self.chart = Chart(batch, self.ranked, self.parts, self.moves, model.weight(DISTORTION))
        self.lengths = self.chart.lengths
        self.nodes = _Nodes(len(self.features), len(batch.phrase_at) * min(beam.candidates, 64), self.device)
        self.waiting: dict[int, list[_Edges]] = defaultdict(list)  # by the number of words that they cover
        self.last_edges: list[tuple[Tensor, ...]] = []  # edges, with a mask of those that complete their sentence
        self.arcs: list[tuple[Tensor, ...]] = []

    def _start_states(self, feature: BoundFeature) -> Tensor:
        before = self.parts.before
        states = torch.full_like(before, feature.start)
        if len(rows := where_true(before >= 0)):
            states.index_copy_(0, rows, feature.advance(torch.zeros_like(rows), take(before, rows))[1])
        return states

    def run(self) -> WordGraph:
        """Fill the stacks in turn. Edges that complete a sentence are set aside, and fill one last stack together."""
        active = len(self.lengths)
        self._send_edges(self._empty_hypotheses(), 0, active)
        for covered in range(1, self.lengths[0] + 1):
            going = active
            while going and self.lengths[going - 1] == covered:
                going -= 1
            if covered in self.waiting:
                edges = _Edges(*(torch.cat(own, -1) for own in zip(*self.waiting.pop(covered), strict=True)))
                sentence = take(self.nodes.sentence, edges.ends[1])
                if going < active:
                    self.last_edges.append((*edges, sentence >= going))
                kept = prune(edges.score, sentence, active, self.beam.edges, self.threshold, going)
                if len(kept):
                    self._send_edges(self._fill_stack(self._extend(edges, kept, going)), covered, going)
            active = going
        return self._graph(self._fill_last_stack())

    def _empty_hypotheses(self) -> _Stack:
        sentence = torch.arange(len(self.lengths), device=self.device)
        control = torch.zeros_like(sentence)
        self.nodes.add([sentence, control, self.chart.starts, *self.starts], sentence, len(sentence))
        ports = torch.zeros(len(sentence), ORIENTATIONS, device=self.device)
        return _Stack(0, sentence, control, self.chart.starts, ports)

    def _send_edges(self, stack: _Stack, covered: int, active: int) -> None:
        """Score every move from the stack's hypotheses, and queue the good ones at the stacks that they reach."""
        scores = self.chart.move_scores(stack.ports, stack.control, stack.gap)  # [K, moves]
        cut = segment_max(row_max(scores), stack.sentence, active, -torch.inf).sub_(self.threshold)
        good = scores >= take(cut, stack.sentence).unsqueeze(1)
        ends = good.T.nonzero().T.contiguous()  # sorted by move, and so by length
        move, node = ends.unbind()
        score = take(scores.view(-1), self.moves.cell(node, move))  # `scores` is laid out as the tables are
        bounds = torch.searchsorted(move, self.moves.first_of_length).tolist()
        sizes = [stop - start for start, stop in itertools.pairwise(bounds)]
        node.add_(stack.first)
        shares = (values.split_with_sizes(sizes, -1) for values in (score, ends))
        for length, edges in enumerate(zip(*shares, strict=True), 1):
            if sizes[length - 1]:
                self.waiting[covered + length].append(_Edges(*edges))

    def _extend(self, edges: _Edges, kept: Tensor, active: int) -> _Candidates:
        """The best options of the E edges that were kept, chosen by the features' previews and scored in full."""
        move, node = take_columns(edges.ends, kept).unbind()
        sentence, control, gap, *states = take_columns(self.nodes.table, node).unbind()
        cell, phrase = self.moves.cell(control, move), self.chart.phrase(gap, move)
        row = oriented(phrase, take(self.chart.orientation, cell))
        guesses = scores = take(self.ranked.behind, row).add_(take(edges.score, kept).unsqueeze(1))  # [E, T]
        for preview, state in zip(self.previews, states, strict=True):
            if preview:
                guesses = preview(state, phrase).add_(guesses)
        edge, column = prune_grid(guesses, sentence, active, self.beam.candidates, self.threshold * INFORMED).unbind()

        score = take(scores.view(-1), column.add(edge, alpha=scores.shape[1]))
        of_edges = torch.stack([sentence, node, cell, phrase, gap, *states])
        sentence, node, cell, phrase, gap, *states = take_columns(of_edges, edge).unbind()
        option = self.ranked.option_at(phrase, column)
        for number, (feature, weight) in enumerate(self.features):
            added, states[number] = feature.advance(states[number], option)
            score += added.mul_(weight)
        control, gap = take(self.chart.next_control, cell), take(self.chart.advance, cell).add_(gap)
        return _Candidates(score, sentence, node, cell, option, control, gap, states)

    def _fill_stack(self, candidates: _Candidates) -> _Stack:
        """Make the next stack, in which candidates with the same key become one hypothesis."""
        keys, group = torch.unique(_recombination_key(candidates), return_inverse=True)  # sorted by sentence
        first, columns = self.nodes.first_of_stack[-1], [candidates.sentence, candidates.control, candidates.gap]
        sentence, control, gap = self.nodes.add(columns + candidates.states, group, len(keys))[:3].unbind()
        scores = take(self.ranked.forward, candidates.option).add_(candidates.score.unsqueeze(1))  # [N, 3]
        ports = self._add_arcs(candidates, scores, group, first, len(keys))
        future = self.chart.future_of(control, gap)
        most = 2 * self.beam.candidates  # only a flood of ties gives a sentence more, and those go no further
        future[most:].masked_fill_(sentence[most:] == sentence[:-most], torch.inf)
        return _Stack(first, sentence, control, gap, ports.sub_(future.unsqueeze(1)))

    def _fill_last_stack(self) -> Tensor:
        """[B] the best scores. Each sentence's candidates meet in one node."""
        sentences = len(self.lengths)
        score, ends, completes = (torch.cat(own, -1) for own in zip(*self.last_edges, strict=True))
        chosen = where_true(completes)
        edges = _Edges(take(score, chosen), take_columns(ends, chosen))
        sentence = take(self.nodes.sentence, edges.ends[1])
        kept = prune(edges.score, sentence, sentences, self.beam.edges, self.threshold, sentences)
        candidates = self._extend(edges, kept, sentences)
        # No phrase follows, so neither the forward orientation nor a jump back is due.
        score = candidates.score + take(self.ranked.at_end, candidates.option)
        score += take(self.chart.debt, candidates.control)
        following = take(self.parts.after, candidates.sentence)
        for (feature, weight), states in zip(self.features, candidates.states, strict=True):
            own = feature.finish(states) if isinstance(feature, BoundSteering) else closing(feature, states, following)
            score += own.mul_(weight)
        first, numbers = self.nodes.first_of_stack[-1], torch.arange(sentences, device=self.device)
        self.nodes.add([numbers] + [torch.zeros_like(numbers)] * (2 + len(self.features)), numbers, sentences)
        scores = score.unsqueeze(1).repeat(1, ORIENTATIONS)
        return self._add_arcs(candidates, scores, candidates.sentence, first, sentences)[:, 0]

    def _add_arcs(self, candidates: _Candidates, scores: Tensor, group: Tensor, first: int, nodes: int) -> Tensor:
        """[nodes, 3] the best of the [N, 3] scores into each new node."""
        ports = scores.new_full((nodes, ORIENTATIONS), -torch.inf)
        ports.scatter_reduce_(0, group.unsqueeze(1).expand_as(scores), scores, "amax")
        loss = scores.sub_(take(ports, group))
        self.arcs.append((torch.stack([candidates.node, candidates.cell, candidates.option, group + first]), loss))
        return ports

    def _graph(self, final_score: Tensor) -> WordGraph:
        arcs, losses = zip(*self.arcs, strict=True)
        source, cell, option, target = torch.cat(arcs, dim=1).unbind()
        bounds = self.nodes.first_of_stack
        return WordGraph(
            moves=self.moves,
            first_of_stack=bounds,
            first_arc_of_stack=list(itertools.accumulate(map(len, losses), initial=0)),
            sentence=self.nodes.sentence[: bounds[-1]],
            gap=self.nodes.gap[: bounds[-1]],
            states=self.nodes.states[: self.own_features],
            token=self.chart.token,
            final_node=torch.arange(bounds[-2], bounds[-1], device=self.device),
            following=self.parts.after,
            final_score=final_score,
            source=source,
            target=target,
            cell=cell,
            option=option,
            loss=torch.cat(losses),
        )
