"""The phrase table: flat tensors sorted by source phrase, so that a lookup reads only what it needs."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, Literal

import torch
from torch import Tensor

from pivotmt.storage import stored
from pivotmt.tensors.packed import Coded, Column, last_at_most, selected
from pivotmt.tensors.prefixes import prefix_levels
from pivotmt.tensors.ragged import Ragged
from pivotmt.tensors.segments import take, where_true
from pivotmt.text.vocabulary import Vocabulary

LONGEST_PHRASE = 7  # a pair's links fit one int64
MONOTONE, SWAP, DISCONTINUOUS = 0, 1, 2
# In Moses' order.
STANDARD_SCORES = ("inverse_phrase", "inverse_lexical", "direct_phrase", "direct_lexical")
PAIR_COLUMNS = ("targets", "scores", "reordering", "links", "counts")  # the fields with a row for each pair
SHARE = "share_"  # begins the name of a mixture's score that is a plain fraction, not a log


@stored("phrase-trie")
@dataclass(frozen=True, eq=False)
class PhraseTrie:
    """Phrases and all their prefixes. Id 0 is the empty phrase; ids rise with length, then prefix, then last word."""

    keys: Column  # [S] int64, sorted: id of the prefix << 32 | last word; -1 for the empty phrase
    longest: int

    @staticmethod
    def of_spans(words: Tensor, starts: Tensor, lengths: Tensor) -> tuple["PhraseTrie", Tensor]:
        """The trie of N spans of `words`, and [N, longest] int32: the id of each prefix of each span, or 0."""
        longest = max(int(lengths.max()), 1) if len(lengths) else 1
        ids = torch.zeros(len(starts), longest, dtype=torch.int32, device=words.device)
        keys = [torch.full((1,), -1, device=words.device)]
        first_parent, first_id = 0, 1
        for length, level in enumerate(prefix_levels(words, starts, lengths, torch.zeros_like(starts), longest)):
            ids[:, length].scatter_(0, level.spans, level.prefix.int().add_(first_id))
            keys.append((level.parent + first_parent) << 32 | level.word)
            first_parent, first_id = first_id, first_id + len(level.word)
        return PhraseTrie(torch.cat(keys), longest), ids

    @staticmethod
    def of_phrases(phrases: Ragged) -> tuple["PhraseTrie", Tensor]:
        """The trie of any N phrases, in any order and with repeats, and [N] int32: the id of each."""
        trie, ids = PhraseTrie.of_spans(phrases.values, phrases.starts, phrases.lengths)
        return trie, ids.amax(dim=1)

    @staticmethod
    def of_sentences(sentences: Ragged, longest: int) -> "PhraseTrie":
        """The trie of every run of up to `longest` words."""
        starts, lengths = sentences.suffixes()
        return PhraseTrie.of_spans(sentences.values, starts, lengths.clamp_(max=longest))[0]

    def __len__(self) -> int:
        return len(self.keys)

    def first_children(self, phrases: Tensor) -> Tensor:
        """[N] where the phrases that add a word to each of these begin. They end where the next id's begin."""
        return last_at_most(self.keys, (phrases << 32) - 1).add_(1)

    def with_prefixes(self, chosen: Tensor, lengths: int) -> list[Tensor]:
        """For so many lengths, the ids of the phrases that the [S] mask chooses, or that begin a chosen one."""
        bounds, chosen = [1], chosen.clone()
        for _ in range(lengths):
            bounds.append(int(self.first_children(torch.tensor([bounds[-1]], device=chosen.device))))
        levels = []
        for length in reversed(range(lengths)):
            levels.append(where_true(chosen[bounds[length] : bounds[length + 1]]) + bounds[length])
            chosen.index_fill_(0, take(self.keys, levels[-1]) >> 32, True)
        return levels[::-1]

    def find_prefixes(self, words: Tensor, starts: Tensor, lengths: Tensor) -> Tensor:
        """[N, longest] the id of each prefix of N spans of `words`, or 0."""
        found = starts.new_zeros(len(starts), self.longest)
        span = where_true(lengths > 0)
        prefix = torch.zeros_like(span)
        for length in range(self.longest):
            keys = prefix << 32 | take(words, take(starts, span) + length)
            wanted, inverse = torch.unique(keys, return_inverse=True)
            places = last_at_most(self.keys, wanted)
            phrase = take(places.mul_(take(self.keys, places) == wanted), inverse)
            found[:, length].scatter_(0, span, phrase)
            alive = where_true((phrase > 0) & (take(lengths, span) > length + 1))
            if not len(alive):
                break
            span, prefix = take(span, alive), take(phrase, alive)
        return found

    def find_spans(self, sentences: Ragged) -> Tensor:
        """[tokens, longest] the id of the phrase of each length that starts at each token, or 0."""
        return self.find_prefixes(sentences.values, *sentences.suffixes())

    def find(self, phrases: Ragged) -> Tensor:
        """[N] the id of each whole phrase, or 0."""
        found = self.find_prefixes(phrases.values, phrases.starts, phrases.lengths)
        last = phrases.lengths.clamp(1, self.longest) - 1
        return found.gather(1, last[:, None]).squeeze(1) * (phrases.lengths <= self.longest)

    def words(self, phrases: Tensor) -> Ragged:
        columns = []
        for _ in range(self.longest):
            keys = take(self.keys, phrases)
            columns.append(torch.where(phrases > 0, keys & 0xFFFFFFFF, -1).int())
            phrases = (keys >> 32).clamp_(min=0)
        return Ragged.from_padded(torch.stack(columns[::-1], dim=1), -1)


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


def link_points(links: int) -> list[tuple[int, int]]:
    """One pair's link bits as (source word, target word)."""
    return [divmod(bit, 8) for bit in range(links.bit_length()) if links >> bit & 1]


@stored("phrase-table", part=True)
@dataclass(frozen=True, eq=False)
class PhraseTable:
    """P phrase pairs over S source phrases. Columns may be packed: read the rows that you need, with `take`."""

    source_vocabulary: Vocabulary
    target_vocabulary: Vocabulary
    sources: PhraseTrie
    offsets: Column  # [S + 1] int64: the pairs of each source phrase, which may be none
    targets: Column  # [P, W] int32 target words, padded on the right with 0; W <= LONGEST_PHRASE
    scores: Column  # [P, F] float32 feature values: natural logs, where they are probabilities
    score_names: tuple[str, ...]  # F
    reordering: Column  # [P, R] float32 natural logs; R is 0 without a layout
    layout: ReorderingLayout | None
    links: Column  # [P] int64: bit 8 * i + j links source word i to target word j
    counts: Column  # [P] float32: how often the pair was seen, or 0 if that is not known

    def __len__(self) -> int:
        return len(self.targets)

    @property
    def device(self) -> torch.device:
        return self.targets.device

    def owners(self) -> Tensor:
        """[P] the source phrase of each pair."""
        return torch.repeat_interleave(self.offsets[:].diff(), output_size=len(self))

    def source_words(self, rows: Tensor) -> Ragged:
        return self.sources.words(last_at_most(self.offsets, rows))

    def with_rows(self, rows: Tensor) -> "PhraseTable":
        """The table with other rows under the same offsets. What is packed stays packed, and no value changes."""
        columns: dict[str, Any] = {name: selected(getattr(self, name), rows) for name in PAIR_COLUMNS}
        return replace(self, **columns)

    def with_counts(self, change: Callable[[Tensor], Tensor]) -> "PhraseTable":
        own = self.counts
        return replace(self, counts=Coded(own.codes, change(own.book)) if isinstance(own, Coded) else change(own[:]))

    def row_ranges(self, phrases: Ragged) -> tuple[Tensor, Tensor]:
        """[N] the first row of each source phrase's pairs, and [N] how many it has."""
        found = self.sources.find(phrases)
        first = take(self.offsets, found)
        return first, take(self.offsets, found + 1) - first

    def entries(self, words: list[str]) -> list[dict[str, Any]]:
        """A source phrase's pairs as JSON values, in the table's order. Scores are probabilities, not logs."""
        ids = self.source_vocabulary.ids(words, self.device).tolist()
        phrase = int(self.sources.find(Ragged.from_lists([ids], self.device)))
        rows = slice(*self.offsets[phrase : phrase + 2].tolist())
        shares = torch.tensor([name.startswith(SHARE) for name in self.score_names], device=self.device)
        scores = self.scores[rows].double()
        probabilities = (torch.where(shares, scores, scores.exp()), self.reordering[rows].double().exp())
        columns = (self.targets[rows], *probabilities, self.links[rows], self.counts[rows])
        return [
            {
                "target": [self.target_vocabulary.words[word] for word in target if word],
                "scores": dict(zip(self.score_names, scores, strict=True)),
                "reordering": dict(zip(self.layout.names if self.layout else (), reordering, strict=True)),
                "links": link_points(links),
                "count": count,
            }
            for target, scores, reordering, links, count in zip(*(column.tolist() for column in columns), strict=True)
        ]
