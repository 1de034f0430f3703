"""Steers a search towards translations that start with some given words.

An automaton reads the output. Its state is how many of the given words have been passed, and how many output words
have matched nothing since. A mismatch costs, but is never barred, so the search ends whatever the words are.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch import Tensor

from pivotmt.decode.features import Preview, TargetPhrases
from pivotmt.tensors.hashing import hash_columns
from pivotmt.tensors.segments import take

# In the units of the beam's threshold.
MISMATCH, LAST_MISMATCH = 6.0, 12.0  # an output word that is not the given one
SKIP = 4.0  # a given word that no output word stands for
PROGRESS = 2.0  # earned for each given word that is passed; all paths end with the same sum, so it only guides pruning
MOST_STRAYS = 3  # output words in a row that match nothing; further ones each stand for a given word
MOST_SKIPPED = 4  # given words in a row that no output word stands for
_PADDING, _OTHER = range(2)  # the first kinds of word


@dataclass(frozen=True, eq=False)
class Steering:
    words: Sequence[str]
    is_open: bool  # the last is only the start of a word
    steered: Tensor  # [N] bool, by sentence

    def matches(self, word: str) -> tuple[int, ...]:
        """The places of the given words that an output word can be."""
        places = tuple(place for place, own in enumerate(self.words) if own == word) if word in self.words else ()
        is_begun = self.is_open and word != self.words[-1] and word.startswith(self.words[-1])
        return (*places, len(self.words) - 1) if is_begun else places

    def bind(self, phrases: TargetPhrases, rows: Tensor) -> "BoundSteering":
        """The automaton over whole options, for the batch with these sentences."""
        known, device = phrases.table.target_vocabulary.words, rows.device
        ids, words = torch.unique(phrases.words, return_inverse=True)
        strings = (known[word] if word < len(known) else phrases.copied[word - len(known)] for word in ids.tolist())
        kinds: dict[tuple[int, ...] | None, int] = {None: _PADDING, (): _OTHER}
        kind = torch.tensor([kinds.setdefault(self.matches(word), len(kinds)) for word in strings], device=device)
        words = take(kind, words).masked_fill_(phrases.words == 0, _PADDING)  # [W, O]
        # Most options match nothing, and differ only in length.
        keys, pattern = torch.unique(hash_columns(words[0], list(words[1:])), return_inverse=True)
        member = keys.scatter_(0, pattern, torch.arange(len(pattern), device=device))

        costs, following = self._steps(list(kinds), device)
        states = torch.arange(len(costs), device=device)[:, None].expand(-1, len(member))  # [S, patterns]
        scores = costs.new_zeros(states.shape)
        for column in words.index_select(1, member):
            cell = states * len(kinds) + column
            scores, states = scores - take(costs.view(-1), cell), take(following.view(-1), cell)
        read = [sum(divmod(state, MOST_STRAYS + 1)) for state in range(len(costs))]
        left = (len(self.words) - costs.new_tensor(read)).clamp_(min=0)  # [S] given words
        scores += (left[:, None] - take(left, states)) * PROGRESS
        starts = torch.where(take(self.steered, rows), 0, len(costs) - 1)
        return BoundSteering(starts, pattern, scores, states, left * (PROGRESS - LAST_MISMATCH))

    def _steps(self, kinds: list[tuple[int, ...] | None], device: torch.device) -> tuple[Tensor, Tensor]:
        """[S, kinds] what each kind of word costs, and the state after it. In the last state, all words are free."""
        count, width = len(self.words), MOST_STRAYS + 1
        kinds_at: list[list[int]] = [[] for _ in self.words]
        for kind, places in enumerate(kinds):
            for place in places or ():
                kinds_at[place].append(kind)
        costs, following, done = [], [], count * width
        for state in range(done):
            passed, strays = divmod(state, width)
            ends = passed + strays + 1 >= count
            after = done if ends else state + (1 if strays < MOST_STRAYS else width)
            costs.append([0.0] + [LAST_MISMATCH if ends else MISMATCH] * (len(kinds) - 1))
            following.append([state] + [after] * (len(kinds) - 1))
            for place in reversed(range(passed, min(passed + strays + MOST_SKIPPED + 1, count))):
                for kind in kinds_at[place]:
                    costs[-1][kind] = SKIP * max(place - passed - strays, 0)
                    following[-1][kind] = (place + 1) * width
        costs.append([0.0] * len(kinds))
        following.append([done] * len(kinds))
        return torch.tensor(costs, device=device), torch.tensor(following, device=device)


@dataclass(frozen=True, eq=False)
class BoundSteering:
    """It steps as a feature does, but has no estimates and no place among the model's values."""

    starts: Tensor  # [B] states
    pattern: Tensor  # [O]
    scores: Tensor  # [S, patterns]
    following: Tensor  # [S, patterns]
    at_end: Tensor  # [S]

    def advance(self, states: Tensor, options: Tensor) -> tuple[Tensor, Tensor]:
        cell = take(self.pattern, options).add_(states, alpha=self.scores.shape[1])
        return take(self.scores.view(-1), cell), take(self.following.view(-1), cell)

    def finish(self, states: Tensor) -> Tensor:
        return take(self.at_end, states)

    def preview(self, options: Tensor, weight: float) -> Preview:
        patterns, scores = take(self.pattern, options), self.scores.view(-1) * weight
        return lambda states, spans: take(
            scores, take(patterns, spans).add_(states.unsqueeze(1), alpha=self.scores.shape[1])
        )
