"""The protocol of features with state.

A feature that depends only on the option is a column of the phrase table. Any other is a batched step from
(state, option) to (score, state), and its state joins the recombination key.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol

from torch import Tensor

from pivotmt.phrases.table import PhraseTable
from pivotmt.tensors.segments import take, where_true

# (states [E], source spans [E]) -> a weighted guess at `advance` for each span's T options, [E, T]
Preview = Callable[[Tensor, Tensor], Tensor]


@dataclass(frozen=True, eq=False)
class TargetPhrases:
    """The target sides of a batch's O options."""

    words: Tensor  # [W, O] int32, padded with 0: the table's target ids, and past them the ids of `copied`
    lengths: Tensor  # [O]
    copied: list[str]  # source words that pass through and that the table's target side lacks
    table: PhraseTable
    pair: Tensor  # [O] the row of the table, or -1 for a word that passes through


class BoundFeature(Protocol):
    """A feature, ready for one batch's options. States are int64; equal states must have equal futures."""

    @property
    def start(self) -> int:
        """The state at a sentence's start. State 0 is that of no context."""

    @property
    def estimates(self) -> Tensor:
        """[O] each option's score out of context, for ranking options and for future costs."""

    def advance(self, states: Tensor, options: Tensor) -> tuple[Tensor, Tensor]:
        """[N] what context adds to the options' estimates, and [N] the states after them."""

    def finish(self, states: Tensor) -> Tensor:
        """[N] the score for ending the sentence."""

    def preview(self, options: Tensor, weight: float) -> Preview | None:
        """A cheap guess at `advance` over a [spans, T] grid of options. It steers pruning and enters no score."""


def closing(feature: BoundFeature, states: Tensor, following: Tensor) -> Tensor:
    """[N] the score for ending a sentence, or where `following` is not -1, for going on with that option.

    The next part scores that boundary as well, so each takes half.
    """
    rows, scores = where_true(following >= 0), feature.finish(states)
    if len(rows):
        scores.index_copy_(0, rows, feature.advance(take(states, rows), take(following, rows))[0] / 2)
    return scores


class Feature(Protocol):
    def bind(self, phrases: TargetPhrases) -> BoundFeature: ...
