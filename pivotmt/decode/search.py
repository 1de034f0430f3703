"""The beam search. All sentences of a batch advance together, one stack of covered words at a time.

Items of all sentences lie in flat tensors, so a sentence costs only what its threshold lets through. A score
always includes the future cost, except in `_Stack.ports`.
"""

from dataclasses import dataclass
from typing import NamedTuple

import torch
from torch import Tensor

from pivotmt.decode.beam import Beam, prune, within_limit
from pivotmt.decode.coverage import ORIENTATIONS, moves_for
from pivotmt.decode.future import future_scores
from pivotmt.decode.graph import WordGraph
from pivotmt.decode.model import DISTORTION, LogLinearModel
from pivotmt.decode.options import Batch, rank
from pivotmt.tensors.ragged import Ragged
from pivotmt.tensors.segments import offsets_of, segment_max, take, where_true

SENTENCE, CONTROL, GAP, STATES = range(4)  # rows of the node table; STATES is the first of one for each feature
KEY_BITS = 48  # of a recombination key's hash; the sentence takes the bits above
MOST_SENTENCES = 1 << (63 - KEY_BITS)
INFORMED = 0.8  # of the threshold, for scores that have seen their context
MIXER = -7046029254386353131


class _Edges(NamedTuple):
    """A hypothesis and a source span, scored with the span's best option."""

    score: Tensor
    node: Tensor
    move: Tensor


@dataclass
class _Candidates:
    """A hypothesis and one option."""

    score: Tensor
    sentence: Tensor
    node: Tensor
    cell: Tensor  # control * moves + move
    option: Tensor
    states: list[Tensor]


class _Stack(NamedTuple):
    first: int  # the number of its first node
    ports: Tensor  # [nodes, 3] the score so far, for each orientation of the next phrase


class Search:
    def __init__(self, model: LogLinearModel, batch: Batch, beam: Beam) -> None:
        self.beam, self.threshold = beam, beam.threshold * model.scale
        self.close_threshold = self.threshold * INFORMED
        self.device = batch.lengths.device
        self.lengths: list[int] = batch.lengths.tolist()
        self.ranked = rank(model, batch, beam.table_limit)
        self.features = list(zip(batch.options.features, map(model.weight, model.feature_names), strict=True))
        self.previews = [feature.preview(self.ranked.grid, weight) for feature, weight in self.features]
        self.longest = batch.phrase_at.shape[1]
        limit = model.distortion_limit if beam.distortion_limit is None else beam.distortion_limit
        self.moves = moves_for(limit, self.longest, self.device)
        self._lay_out_positions(batch)
        self._tabulate_moves(model.weight(DISTORTION))

        capacity = len(batch.phrase_at) * min(beam.hypotheses, 64)  # it grows if need be
        self.nodes = torch.empty(STATES + len(self.features), capacity, dtype=torch.int64, device=self.device)
        self.first_of_stack = [0]
        self.waiting: list[list[_Edges]] = [[] for _ in range(self.lengths[0] + self.longest + 1)]
        self.arcs: list[tuple[Tensor, ...]] = []
        self.finals: list[tuple[Tensor, Tensor]] = []

    def _lay_out_positions(self, batch: Batch) -> None:
        """Give each token a position, with enough padding after each sentence that no move reaches the next."""
        padding = max(self.moves.window, self.longest) + 1
        bounds = offsets_of(batch.lengths + padding)
        self.starts = bounds[:-1]
        tokens = Ragged.from_lengths(batch.phrase_at, batch.lengths)
        position = torch.arange(len(batch.phrase_at), device=self.device).add_(tokens.owners(), alpha=padding)
        positions = len(position) + padding * len(self.lengths)
        phrase_at = batch.phrase_at.new_zeros(positions, self.longest).index_copy_(0, position, batch.phrase_at)
        self.phrase_at = phrase_at.view(-1)  # [positions * longest]
        best = self.ranked.best.view(-1, ORIENTATIONS)
        self.span_best = take(best, self.phrase_at).view(-1)  # [positions * longest * 3]
        span_scores = take(best.T.contiguous().amax(0), phrase_at)
        self.future = future_scores(span_scores, self.starts, self.lengths, self.moves).reshape(-1)

    def _tabulate_moves(self, distortion_weight: float) -> None:
        """[controls, moves] tables; the offsets are from the gap's row of `phrase_at`, `span_best` and `future`."""
        moves = self.moves
        self.debt = moves.debt * max(distortion_weight, 0)  # [controls] charged early, and refunded at the end
        jump_score = torch.where(moves.jump.isinf(), -torch.inf, moves.jump * -distortion_weight)
        self.jump_score = jump_score + self.debt[:, None] - take(self.debt, moves.next_control)
        self.span_offset = moves.offset * self.longest + moves.length - 1  # [moves]
        self.best_offset = (self.span_offset * ORIENTATIONS + moves.orientation).int()
        self.future_offset = (moves.advance * moves.patterns + take(moves.pattern, moves.next_control)).int()

    def run(self) -> WordGraph:
        active = len(self.lengths)
        stack: _Stack | None = self._empty_hypotheses()
        for covered in range(1, self.lengths[0] + 1):
            if stack is not None and len(stack.ports):
                self._send_edges(stack, covered - 1, active)
            going = active
            while going and self.lengths[going - 1] == covered:
                going -= 1
            stack = self._fill_stack(covered, active, going)
            active = going
        return self._graph()

    def _empty_hypotheses(self) -> _Stack:
        sentence = torch.arange(len(self.lengths), device=self.device)
        states = [torch.full_like(sentence, feature.start) for feature, _ in self.features]
        self._add_nodes([sentence, torch.zeros_like(sentence), self.starts, *states])
        return _Stack(0, self.future.new_zeros(len(sentence), ORIENTATIONS))

    def _add_nodes(self, rows: list[Tensor]) -> int:
        first = self.first_of_stack[-1]
        end = first + len(rows[0])
        if end > self.nodes.shape[1]:
            grown = self.nodes.new_empty(len(self.nodes), 2 * end)
            grown[:, :first] = self.nodes[:, :first]
            self.nodes = grown
        self.nodes[:, first:end] = torch.stack(rows)
        self.first_of_stack.append(end)
        return first

    def _send_edges(self, stack: _Stack, covered: int, active: int) -> None:
        """Score every move from the stack's K hypotheses, and queue the good ones at the stacks that they reach."""
        sentence, control, gap = self.nodes[:STATES, stack.first : stack.first + len(stack.ports)]
        gap = gap.int()[:, None]
        scores = stack.ports.gather(1, take(self.moves.orientation, control))  # [K, moves]
        scores += take(self.jump_score, control)
        scores += take(self.span_best, take(self.best_offset, control).add_(gap, alpha=self.longest * ORIENTATIONS))
        scores += take(self.future, take(self.future_offset, control).add_(gap, alpha=self.moves.patterns))
        cut = segment_max(scores.amax(1), sentence, active, -torch.inf).sub_(self.threshold)
        move, node = (scores >= take(cut, sentence)[:, None]).T.nonzero().T.contiguous()  # by move, so by length
        score = take(scores.view(-1), move.add(node, alpha=self.moves.count))
        node += stack.first
        bounds = torch.searchsorted(move, self.moves.first_of_length).tolist()
        for length in range(1, self.longest + 1):
            start, stop = bounds[length - 1], bounds[length]
            if stop > start:
                self.waiting[covered + length].append(_Edges(score[start:stop], node[start:stop], move[start:stop]))

    def _fill_stack(self, covered: int, active: int, going: int) -> _Stack | None:
        """Sentences below `going` go on after this stack; those from there to `active` end in it."""
        if not self.waiting[covered]:
            self.first_of_stack.append(self.first_of_stack[-1])
            return None
        edges = _Edges(*map(torch.cat, zip(*self.waiting[covered], strict=True)))
        self.waiting[covered] = []
        candidates = self._choose_candidates(edges, active)
        for number, (feature, weight) in enumerate(self.features):
            added, candidates.states[number] = feature.advance(candidates.states[number], candidates.option)
            candidates.score += added.mul_(weight)
        control = take(self.moves.next_control.view(-1), candidates.cell)
        forward = take(self.ranked.forward, candidates.option)  # [N, 3]
        if going < active:
            self._finish(candidates, control, forward, going)
        stack = self._recombine(candidates, control, forward, active)
        ongoing = len(stack.ports) - (active - going)
        if going < active:  # each sentence that ends has one node, and nodes are sorted by sentence
            numbers = torch.arange(stack.first + ongoing, stack.first + len(stack.ports), device=self.device)
            self.finals.append((numbers, stack.ports[ongoing:, 0]))
        return _Stack(stack.first, stack.ports[:ongoing])

    def _choose_candidates(self, edges: _Edges, active: int) -> _Candidates:
        """The best E edges, then the best of their options by the features' previews."""
        sentence = take(self.nodes[SENTENCE], edges.node)
        kept = prune(edges.score, sentence, active, self.beam.edges, self.threshold)
        score, node, move, sentence = (take(values, kept) for values in (*edges, sentence))
        cell = move.add(take(self.nodes[CONTROL], node), alpha=self.moves.count)
        span = take(self.span_offset, move).add_(take(self.nodes[GAP], node), alpha=self.longest)
        phrase = take(self.phrase_at, span)
        row = take(self.moves.orientation.view(-1), cell).add_(phrase, alpha=ORIENTATIONS)
        states = [take(values, node) for values in self.nodes[STATES:]]

        scores = take(self.ranked.behind, row).add_(score[:, None])  # [E, T]
        guesses = scores
        for preview, state in zip(self.previews, states, strict=True):
            if preview:
                guesses = preview(state, phrase).add_(guesses)
        best = take(segment_max(guesses.amax(1), sentence, active, -torch.inf), sentence)
        behind = best[:, None] - guesses
        width = scores.shape[1]
        edge, place = (behind < self.close_threshold).nonzero().T.contiguous()
        place.add_(edge, alpha=width)
        kept = within_limit(
            take(behind.view(-1), place), take(sentence, edge), active, self.beam.candidates, self.close_threshold
        )
        edge, place = take(edge, kept), take(place, kept)
        return _Candidates(
            score=take(scores.view(-1), place),
            sentence=take(sentence, edge),
            node=take(node, edge),
            cell=take(cell, edge),
            option=take(self.ranked.grid.view(-1), place.add_(take(phrase, edge).sub_(edge), alpha=width)),
            states=[take(state, edge) for state in states],
        )

    def _finish(self, candidates: _Candidates, control: Tensor, forward: Tensor, going: int) -> None:
        """Score the end of the sentence, and clear the states so that its candidates all meet in one node."""
        ending = where_true(candidates.sentence >= going)
        score = take(self.ranked.at_end, take(candidates.option, ending)) + take(self.debt, take(control, ending))
        for (feature, weight), states in zip(self.features, candidates.states, strict=True):
            score += feature.finish(take(states, ending)).mul_(weight)
        candidates.score.scatter_add_(0, ending, score)
        for values in (control, forward, *candidates.states):
            values.index_fill_(0, ending, 0)

    def _recombine(self, candidates: _Candidates, control: Tensor, forward: Tensor, active: int) -> _Stack:
        key = control * MIXER
        for states in candidates.states:
            key = (key ^ (key >> 29)).add_(states).mul_(MIXER)
        key = (key >> (64 - KEY_BITS)).add_(candidates.sentence, alpha=1 << KEY_BITS)
        keys, group = torch.unique(key, return_inverse=True)
        numbers = torch.arange(len(group), device=self.device)
        member = torch.empty_like(keys).scatter_(0, group, numbers)  # any one: they agree in all that is read
        sentence = take(candidates.sentence, member)
        best = segment_max(candidates.score, group, len(keys), -torch.inf)
        most = 2 * self.beam.candidates  # only a flood of ties gives a sentence more, and must not swell the search
        best[most:].masked_fill_(sentence[most:] == sentence[:-most], -torch.inf)
        kept = prune(best, sentence, active, self.beam.hypotheses, self.close_threshold)

        scores = forward.add_(candidates.score[:, None])  # [N, 3]
        ports = scores.new_full((len(keys), ORIENTATIONS), -torch.inf)
        ports.scatter_reduce_(0, group[:, None].expand_as(scores), scores, "amax")
        loss, ports = scores.sub_(take(ports, group)), take(ports, kept)

        member = take(member, kept)
        cell, control = take(candidates.cell, member), take(control, member)
        gap = take(self.nodes[GAP], take(candidates.node, member)).add_(take(self.moves.advance.view(-1), cell))
        own = [take(values, member) for values in candidates.states]
        first = self._add_nodes([take(sentence, kept), control, gap, *own])
        node = torch.zeros_like(keys).scatter_(0, kept, numbers[: len(kept)] + first)
        self.arcs.append((candidates.node, candidates.cell, candidates.option, take(node, group), loss))
        future = take(self.future, take(self.moves.pattern, control).add_(gap, alpha=self.moves.patterns))
        return _Stack(first, ports.sub_(future[:, None]))

    def _graph(self) -> WordGraph:
        source, cell, option, target, loss = map(torch.cat, zip(*self.arcs, strict=True))
        final_node, final_score = map(torch.cat, zip(*self.finals[::-1], strict=True))
        nodes = self.nodes[:, : self.first_of_stack[-1]]
        return WordGraph(
            moves=self.moves,
            first_of_stack=self.first_of_stack,
            gap=nodes[GAP],
            states=nodes[STATES:],
            sentence_starts=self.starts,
            final_node=final_node,
            final_score=final_score,
            source=source,
            target=target,
            cell=cell,
            option=option,
            loss=loss,
        )
