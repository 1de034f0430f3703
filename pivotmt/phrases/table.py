"""The phrase table: flat tensors sorted by source phrase, so that a lookup reads only what it needs."""

from dataclasses import dataclass
from typing import Literal

import torch
from torch import Tensor

from pivotmt.storage import stored
from pivotmt.tensors.ragged import Ragged
from pivotmt.tensors.segments import take, where_true
from pivotmt.text.vocabulary import Vocabulary

LONGEST_PHRASE = 7  # a pair's links fit one int64
MONOTONE, SWAP, DISCONTINUOUS = 0, 1, 2
# In Moses' order.
STANDARD_SCORES = ("inverse_phrase", "inverse_lexical", "direct_phrase", "direct_lexical")


@stored("phrase-trie")
@dataclass(frozen=True, eq=False)
class PhraseTrie:
    """Phrases and all their prefixes. Id 0 is the empty phrase; ids rise with length, then prefix, then last word."""

    keys: Tensor  # [S] int64, sorted: id of the prefix << 32 | last word; -1 for the empty phrase
    longest: int

    def __len__(self) -> int:
        return len(self.keys)

    def find_spans(self, sentences: Ragged) -> Tensor:
        """[tokens, longest] the id of the phrase of each length that starts at each token, or 0."""
        words = sentences.values.long()
        room = take(sentences.offsets[1:], sentences.owners())  # [tokens] where each token's sentence ends
        found = words.new_zeros(len(words), self.longest)
        start = torch.arange(len(words), device=words.device)
        prefix = torch.zeros_like(start)
        for length in range(self.longest):
            wanted, inverse = torch.unique(prefix << 32 | take(words, start + length), return_inverse=True)
            place = torch.searchsorted(self.keys, wanted).clamp_(max=len(self) - 1)
            phrase = take(place * (take(self.keys, place) == wanted), inverse)
            found[:, length].scatter_(0, start, phrase)
            alive = where_true((phrase > 0) & (start + length + 1 < take(room, start)))
            start, prefix = take(start, alive), take(phrase, alive)
        return found

    def words(self, phrases: Tensor) -> Ragged:
        columns = []
        for _ in range(self.longest):
            keys = take(self.keys, phrases)
            columns.append(torch.where(phrases > 0, keys & 0xFFFFFFFF, -1).int())
            phrases = (keys >> 32).clamp_(min=0)
        padded = torch.stack(columns[::-1], dim=1)  # [N, longest] padded on the left
        return Ragged.from_lengths(padded[padded >= 0], (padded >= 0).sum(1))


@stored("reordering-layout")
@dataclass(frozen=True)
class ReorderingLayout:
    """What a table's reordering columns mean: the backward orientations, then the forward ones."""

    orientations: Literal["msd", "monotonicity"]
    direction: Literal["backward", "forward", "bidirectional"]

    @property
    def names(self) -> tuple[str, ...]:
        kinds = ("monotone", "swap", "discontinuous") if self.orientations == "msd" else ("monotone", "other")
        sides = ("backward", "forward") if self.direction == "bidirectional" else (self.direction,)
        return tuple(f"{side}_{kind}" for side in sides for kind in kinds)

    def column(self, side: str, orientation: int) -> int | None:
        """The column that scores an orientation towards the previous phrase (backward) or the next (forward)."""
        if self.direction not in (side, "bidirectional"):
            return None
        width = 3 if self.orientations == "msd" else 2
        return min(orientation, width - 1) + (width if (side, self.direction) == ("forward", "bidirectional") else 0)


@stored("phrase-table", part=True)
@dataclass(frozen=True, eq=False)
class PhraseTable:
    """P phrase pairs over S source phrases."""

    source_vocabulary: Vocabulary
    target_vocabulary: Vocabulary
    sources: PhraseTrie
    offsets: Tensor  # [S + 1] int64: the pairs of each source phrase, which may be none
    targets: Tensor  # [P, W] int32 target words, padded on the right with 0; W <= LONGEST_PHRASE
    scores: Tensor  # [P, F] float32 feature values: natural logs, where they are probabilities
    score_names: tuple[str, ...]  # F
    reordering: Tensor  # [P, R] float32 natural logs; R is 0 without a layout
    layout: ReorderingLayout | None
    links: Tensor  # [P] int64: bit 8 * i + j links source word i to target word j
    counts: Tensor  # [P] float32: how often the pair was seen, or 0 if that is not known

    def __len__(self) -> int:
        return len(self.targets)

    @property
    def device(self) -> torch.device:
        return self.targets.device
