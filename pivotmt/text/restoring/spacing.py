"""Where spaces go: a guess from Unicode's classes of punctuation, corrected by what the target text does."""

from collections.abc import Iterator
from dataclasses import dataclass

import torch
from torch import Tensor

from pivotmt.storage import stored
from pivotmt.tensors.segments import take, where_true
from pivotmt.text.patterns import Kind
from pivotmt.text.restoring.rules import Rules, context
from pivotmt.text.restoring.stream import ALONE, CLOSES, OPENS, Stream, Window, is_among

_LEANS_LEFT = (Kind.SUFFIX, Kind.TERMINAL, Kind.COMMA, Kind.CLOSING, Kind.JOINING)
_LEANS_RIGHT = (Kind.ELISION, Kind.OPENING, Kind.JOINING)


@stored("spacing")
@dataclass(frozen=True, eq=False)
class Spacing:
    rules: Rules
    spaced: bool  # False for a script without spaces

    @staticmethod
    def learn(stream: Stream, glued: Tensor, spaced: bool) -> "Spacing":
        gaps = _doubtful_gaps(stream)
        return Spacing(Rules.learn(_contexts(gaps), _guess(gaps, spaced), take(glued, gaps.places)), spaced)

    def glued(self, stream: Stream) -> Tensor:
        """[M] whether each token follows the last without a space."""
        gaps = _doubtful_gaps(stream)
        decided = self.rules.apply(_contexts(gaps), _guess(gaps, self.spaced)).bool()
        return torch.zeros_like(stream.kinds, dtype=torch.bool).index_copy_(0, gaps.places, decided)


def _doubtful_gaps(stream: Stream) -> Window:
    """The tokens before which a space may be missing. Between two plain words or numbers it never is."""
    doubtful = (stream.kinds > Kind.NUMBER) | (stream.previous_kinds > Kind.NUMBER)
    return stream.window(where_true(doubtful & ~stream.is_first[:-1]))


def _guess(gaps: Window, spaced: bool) -> Tensor:
    _, left_kind, right_kind, next_kind = gaps.kinds
    left_role, right_role = gaps.symbols[1] & 3, gaps.symbols[2] & 3
    if not spaced:
        return (left_kind > Kind.VERBATIM) | (right_kind > Kind.VERBATIM)
    # A lone apostrophe ends a possessive. A lone double quote opens if a word follows it, and closes if none does.
    opens = (left_role == ALONE) & (right_kind < Kind.EDGE)
    opens &= (left_kind == Kind.DOUBLE_QUOTE) | (gaps.kinds[0] == Kind.EDGE)
    closes = (right_role == ALONE) & ((right_kind == Kind.SINGLE_QUOTE) | (next_kind >= Kind.EDGE))
    quoted = (left_role == OPENS) | opens | (right_role == CLOSES) | closes
    both_unspaced = (left_kind == Kind.UNSPACED) & (right_kind == Kind.UNSPACED)
    return quoted | both_unspaced | is_among(left_kind, *_LEANS_RIGHT) | is_among(right_kind, *_LEANS_LEFT)


def _contexts(gaps: Window) -> Iterator[tuple[Tensor, int]]:
    before, left, right, after = gaps.symbols
    before_kind, left_kind, right_kind, after_kind = gaps.kinds
    # In these, a word stands for its kind, and only punctuation for itself. All unknown words share one symbol.
    left_mark, right_mark = left * (left_kind > Kind.EDGE), right * (right_kind > Kind.EDGE)
    kinds = left_kind * 16 + right_kind
    yield context(right_mark), 2
    yield context(left_mark), 2
    yield context(left_mark, right_mark, kinds), 1
    yield context(left_mark, right_mark * 16 + before_kind, kinds), 3
    yield context(left_mark, right_mark * 16 + after_kind, kinds), 3
    yield context(left, right_mark, kinds), 3
    yield context(left_mark, right, kinds), 3
    yield context(before, left_mark, kinds), 3
    yield context(right_mark, after, kinds), 3
