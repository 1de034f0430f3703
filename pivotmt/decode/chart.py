"""A batch's spans and future costs by position, laid out so that scoring a move is a few gathers."""

import torch
from torch import Tensor

from pivotmt.decode.coverage import ORIENTATIONS, Moves, oriented
from pivotmt.decode.future import future_scores
from pivotmt.decode.options import Batch, RankedOptions
from pivotmt.decode.zones import BarredMoves, rules_at
from pivotmt.tensors.segments import offsets_of, take


class Chart:
    """The scores of a batch's moves. Each token has a position, and padding keeps a move from the next sentence."""

    def __init__(self, batch: Batch, ranked: RankedOptions, moves: Moves, distortion_weight: float) -> None:
        self.moves, (tokens, self.longest) = moves, batch.phrase_at.shape
        padding = max(moves.window, self.longest) + 1
        self.starts = offsets_of(batch.lengths + padding)[:-1]  # [B]
        sentence = torch.repeat_interleave(batch.lengths, output_size=tokens)
        position = torch.arange(tokens, device=sentence.device).add_(sentence, alpha=padding)
        phrase_at = batch.phrase_at.new_zeros(tokens + padding * len(self.starts), self.longest)
        self.phrase_at = phrase_at.index_copy_(0, position, batch.phrase_at).view(-1)  # [positions * longest]
        best = ranked.best.view(-1, ORIENTATIONS)
        self.span_best = take(best, self.phrase_at).view(-1)  # [positions * longest * 3]
        span_scores = take(best.T.contiguous().amax(0), phrase_at)
        self.future = future_scores(span_scores, self.starts, batch.lengths.tolist(), moves).reshape(-1)
        self.rules = None
        if batch.rules and len(batch.rules.values):
            self.rules = BarredMoves(rules_at(batch.rules, self.starts), len(phrase_at), moves, reach=padding - 1)

        # [controls, moves] tables. The offsets are from the gap's row of `phrase_at`, `span_best` and `future`.
        self.debt = moves.debt * max(distortion_weight, 0)  # [controls] charged early, and refunded at the end
        jump_score = torch.where(moves.jump.isinf(), -torch.inf, moves.jump * -distortion_weight)
        self.jump_score = jump_score + self.debt[:, None] - take(self.debt, moves.next_control)
        self.span_offset = moves.offset * self.longest + moves.length - 1  # [moves]
        self.best_offset = oriented(self.span_offset, moves.orientation).int()
        self.future_offset = (moves.advance * moves.patterns + take(moves.pattern, moves.next_control)).int()
        # By cell.
        self.orientation, self.advance = moves.orientation.view(-1), moves.advance.view(-1)
        self.next_control = moves.next_control.view(-1)

    def move_scores(self, ports: Tensor, control: Tensor, gap: Tensor) -> Tensor:
        """[K, moves] each hypothesis after each move with its best option, future cost included; -inf if illegal."""
        scores = ports.gather(1, take(self.moves.orientation, control)).add_(take(self.jump_score, control))
        if self.rules:
            scores.masked_fill_(self.rules.barred(control, gap), -torch.inf)
        gap = gap.int().unsqueeze(1)
        scores += take(self.span_best, take(self.best_offset, control).add_(gap, alpha=self.longest * ORIENTATIONS))
        return scores.add_(take(self.future, take(self.future_offset, control).add_(gap, alpha=self.moves.patterns)))

    def phrase(self, gap: Tensor, move: Tensor) -> Tensor:
        """[N] the source phrase that each move covers."""
        return take(self.phrase_at, take(self.span_offset, move).add_(gap, alpha=self.longest))

    def future_of(self, control: Tensor, gap: Tensor) -> Tensor:
        return take(self.future, take(self.moves.pattern, control).add_(gap, alpha=self.moves.patterns))
