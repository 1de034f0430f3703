"""A batch's spans and future costs by position, laid out so that scoring a move is a few gathers."""

import torch
from torch import Tensor

from pivotmt.decode.coverage import ORIENTATIONS, Moves, oriented
from pivotmt.decode.future import future_scores
from pivotmt.decode.options import Batch, RankedOptions
from pivotmt.decode.parts import Parts
from pivotmt.decode.zones import BarredMoves, rules_at
from pivotmt.tensors.segments import expand_ranges, offsets_of, take


class Chart:
    """The scores of a batch's moves. Each token has a position, and padding keeps a move from the next part."""

    def __init__(
        self, batch: Batch, ranked: RankedOptions, parts: Parts, moves: Moves, distortion_weight: float
    ) -> None:
        self.moves, (tokens, self.longest) = moves, batch.phrase_at.shape
        padding, lengths = max(moves.window, self.longest) + 1, parts.offsets.diff()
        self.starts = take(offsets_of(lengths + padding), parts.order)  # [P]
        self.lengths: list[int] = take(lengths, parts.order).tolist()
        part, token = expand_ranges(parts.offsets[:-1], lengths)
        position, positions = token.add(part, alpha=padding), tokens + padding * len(lengths)
        place = expand_ranges(torch.zeros_like(batch.lengths), batch.lengths)[1]
        self.token = token.new_zeros(positions).scatter_(0, position, place)  # the place in its sentence
        fits = torch.arange(self.longest, device=token.device) < (take(parts.offsets[1:], part) - token)[:, None]
        phrase_at = token.new_zeros(positions, self.longest).index_copy_(0, position, batch.phrase_at * fits)
        self.phrase_at = phrase_at.view(-1)
        best = ranked.best.view(-1, ORIENTATIONS)
        future = future_scores(take(best.T.contiguous().amax(0), phrase_at), self.starts, self.lengths, moves)
        # A position's row has the future cost for each pattern, then each span's best score for each orientation.
        self.scores = torch.cat([future, take(best, self.phrase_at).view(positions, -1)], dim=1).view(-1)
        self.width = moves.patterns + self.longest * ORIENTATIONS
        self.rules = None
        if batch.rules and len(batch.rules.values):
            rules = rules_at(batch.rules, offsets_of(batch.lengths))
            # A range with a cut in it takes in the padding, which no move covers, so the rule binds both parts.
            last = torch.maximum(rules - 1, rules[:, ::2].repeat_interleave(2, dim=1)).clamp_(max=tokens - 1)
            rules += take(part, last) * padding
            self.rules = BarredMoves(rules, positions, moves, reach=padding - 1)

        # [controls, moves] tables. The offsets are from the gap's row of `phrase_at` and of `scores`.
        self.debt = moves.debt * max(distortion_weight, 0)  # [controls] charged early, and refunded at the end
        jump_score = torch.where(moves.jump.isinf(), -torch.inf, moves.jump * -distortion_weight)
        self.jump_score = jump_score + self.debt[:, None] - take(self.debt, moves.next_control)
        self.span_offset = moves.offset * self.longest + moves.length - 1  # [moves]
        of_span = oriented(moves.length - 1, moves.orientation) + moves.offset * self.width + moves.patterns
        of_future = moves.advance * self.width + take(moves.pattern, moves.next_control)
        self.score_offsets = torch.cat([of_span, of_future], dim=1).int()
        # By cell.
        self.orientation, self.advance = moves.orientation.view(-1), moves.advance.view(-1)
        self.next_control = moves.next_control.view(-1)

    def move_scores(self, ports: Tensor, control: Tensor, gap: Tensor) -> Tensor:
        """[K, moves] each hypothesis after each move with its best option, future cost included; -inf if illegal."""
        scores = ports.gather(1, take(self.moves.orientation, control)).add_(take(self.jump_score, control))
        if self.rules:
            scores.masked_fill_(self.rules.barred(control, gap), -torch.inf)
        places = take(self.score_offsets, control).add_(gap.int().unsqueeze(1), alpha=self.width)
        of_span, of_future = take(self.scores, places).chunk(2, dim=1)
        return scores.add_(of_span).add_(of_future)

    def phrase(self, gap: Tensor, move: Tensor) -> Tensor:
        """[N] the source phrase that each move covers."""
        return take(self.phrase_at, take(self.span_offset, move).add_(gap, alpha=self.longest))

    def future_of(self, control: Tensor, gap: Tensor) -> Tensor:
        return take(self.scores, take(self.moves.pattern, control).add_(gap, alpha=self.width))
