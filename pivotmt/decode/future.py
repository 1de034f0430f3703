"""Future costs: the best score, out of context, of translating what a coverage leaves."""

import bisect
import operator

import torch
from torch import Tensor

from pivotmt.decode.coverage import Moves, first_free
from pivotmt.tensors.segments import expand_ranges, take


def future_scores(span_scores: Tensor, starts: Tensor, lengths: list[int], moves: Moves) -> Tensor:
    """[positions, patterns] for each place of the first gap and each pattern of coverage beyond it.

    `span_scores` is [positions, longest], -inf past each sentence's end; sentences begin at `starts`, and are
    followed by more than `moves.window` positions of padding.
    """
    window = moves.window
    to_end = _to_sentence_end(span_scores, starts, lengths, window)  # [positions + padding]
    between = short_stretches(span_scores, window)
    positions = len(span_scores)
    # by_coverage[c][p]: the words from p on, less those whose bit is set in c. Bit 0 is clear: p itself is free.
    by_coverage = {0: to_end[: positions + window]}
    padding = to_end.new_zeros(window)
    for covered in range(2, 1 << window, 2):
        free = first_free(~covered)  # words before the first covered one
        skipped = free + first_free(covered >> free)
        later = by_coverage[covered >> skipped][skipped : positions + skipped]
        by_coverage[covered] = torch.cat([between[free] + later, padding])
    return torch.stack(list(by_coverage.values()), dim=1)[:positions]


def _to_sentence_end(span_scores: Tensor, starts: Tensor, lengths: list[int], window: int) -> Tensor:
    positions, longest = span_scores.shape
    to_end = span_scores.new_zeros(positions + max(window, longest) + 1)
    ends = starts + torch.tensor(lengths, device=starts.device)
    # The sentences lie side by side in `best`, with their ends in one row, and are filled in from there.
    sizes = [bisect.bisect_right(lengths, -remaining, key=operator.neg) for remaining in range(1, lengths[0] + 1)]
    before, sentence = expand_ranges(ends.new_zeros(len(sizes)), ends.new_tensor(sizes))
    position = take(ends, sentence) - before - 1
    best = span_scores.new_zeros(len(sizes) + longest, len(lengths))
    by_row = take(span_scores, position).T.split(sizes, dim=1)  # [longest, sentences] each
    for row, own in zip(reversed(range(len(sizes))), by_row, strict=True):
        torch.amax(best[row + 1 : row + 1 + longest, : own.shape[1]] + own, 0, out=best[row, : own.shape[1]])
    return to_end.scatter_(0, position, take(best.view(-1), (len(sizes) - 1 - before) * len(lengths) + sentence))


def short_stretches(span_scores: Tensor, window: int) -> dict[int, Tensor]:
    """For each width under the window's, [positions] the best way to translate that many words."""
    positions, longest = span_scores.shape
    by_length = span_scores.T.contiguous()
    between: dict[int, Tensor] = {}
    for width in range(1, window):
        best = by_length[width - 1].clone() if width <= longest else torch.full_like(by_length[0], -torch.inf)
        for first in range(1, min(width - 1, longest, positions) + 1):
            head = best[: positions - first]
            torch.maximum(head, by_length[first - 1, : positions - first] + between[width - first][first:], out=head)
        between[width] = best
    return between
