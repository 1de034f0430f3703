"""What a model makes of its input: finished translations, and lists of candidates that are still token ids."""

import dataclasses
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import torch
from torch import Tensor

from pivotmt.tensors.hashing import BASE, MIXER
from pivotmt.tensors.ragged import Ragged
from pivotmt.tensors.segments import best_in_group, offsets_of, take, where_true
from pivotmt.text.tokenizer import Tokenizer
from pivotmt.text.vocabulary import Text


class Phrase(NamedTuple):
    source: str  # tokens, joined by spaces
    target: str
    unknown: bool  # a word that passed through untranslated


@dataclass(frozen=True)
class Hop:
    """One pass of the decoder."""

    source: str  # the languages
    target: str
    text: str  # its output
    score: float
    phrases: tuple[Phrase, ...]  # in the order of the output


@dataclass(frozen=True)
class Translation:
    text: str
    score: float  # the last decoder's model score
    unknown: tuple[str, ...]  # the words that some hop copied, in their new spelling if it gave them one
    path: tuple[str, ...]  # the languages from source to target
    pivot_texts: tuple[str, ...] = ()  # the text in each language between them
    calibrated_score: float | None = None  # what a rescorer ranked it by; unlike `score`, it compares across paths
    rerouted: bool = False  # whether a fallback model tried its other paths
    hops: tuple[Hop, ...] = ()  # filled by `Translator.explain`

    def followed_by(self, second: "Translation") -> "Translation":
        return Translation(
            second.text,
            second.score,
            tuple(dict.fromkeys(self.unknown + second.unknown)),
            self.path + second.path[1:],
            (*self.pivot_texts, self.text, *second.pivot_texts),
            rerouted=self.rerouted or second.rerouted,
            hops=self.hops + second.hops,
        )


@dataclass(frozen=True, eq=False)
class Candidates:
    """H translations of some lines. Casing and spacing are the costly part, so only chosen rows are finished."""

    sentence: Tensor  # [H] the line that each translates
    words: Text  # [H rows]
    tokenizer: Tokenizer  # cuts target text as `words` is cut
    scores: Tensor  # [H]
    features: dict[str, Tensor]  # [H, values] by name
    finish: Callable[[Tensor], list[Translation]]  # of the given rows

    def __len__(self) -> int:
        return len(self.sentence)

    def translations(self) -> list[Translation]:
        return self.finish(torch.arange(len(self), device=self.sentence.device))

    def finished(self) -> "Candidates":
        """The same, finished now, so that the longer lists that they were chosen from can be freed."""
        done = self.translations()
        return dataclasses.replace(self, finish=lambda rows: [done[row] for row in rows.tolist()])

    def select(self, rows: Tensor) -> "Candidates":
        features = {name: take(values, rows) for name, values in self.features.items()}
        finish = self.finish
        return Candidates(
            take(self.sentence, rows),
            self.words.select(rows),
            self.tokenizer,
            take(self.scores, rows),
            features,
            lambda chosen: finish(take(rows, chosen)),
        )

    def best(self, n: int) -> "Candidates":
        """Each line's best n, by line and then by falling score. Ties go to the earlier row."""
        return self.select(best_in_group(self.scores, self.sentence, 0, n)[0])

    def distinct(self) -> "Candidates":
        """Only the best row for each line and sequence of words."""
        group = torch.unique(_hashes(self.words.sentences) + self.sentence, return_inverse=True)[1]
        return self.select(best_in_group(self.scores, group, 0, 1)[0].sort().values)

    def cut_by(self, tokenizer: Tokenizer) -> "Candidates":
        if tokenizer.segmentation == self.tokenizer.segmentation:
            return self
        words = tokenizer.encode([translation.text for translation in self.translations()], self.sentence.device)
        return dataclasses.replace(self, words=words, tokenizer=tokenizer)

    @staticmethod
    def concatenate(parts: Sequence["Candidates"]) -> "Candidates":
        """Cut as the first part is. A feature that a part lacks is zero there."""
        finishers, sizes = [part.finish for part in parts], [len(part) for part in parts]

        def finish(rows: Tensor) -> list[Translation]:
            finished: dict[int, Translation] = {}
            for finisher, size in zip(finishers, sizes, strict=True):
                if len(places := where_true((rows >= 0) & (rows < size))):
                    finished.update(zip(places.tolist(), finisher(take(rows, places)), strict=True))
                rows = rows - size
            return [finished[place] for place in range(len(rows))]

        names = dict.fromkeys(name for part in parts for name in part.features)
        return Candidates(
            torch.cat([part.sentence for part in parts]),
            Text.concatenate([part.cut_by(parts[0].tokenizer).words for part in parts]),
            parts[0].tokenizer,
            torch.cat([part.scores for part in parts]),
            {name: _stacked(parts, name) for name in names},
            finish,
        )


def _stacked(parts: Sequence[Candidates], name: str) -> Tensor:
    blocks = [part.features.get(name, part.scores.new_zeros(len(part), 0)) for part in parts]
    width = max(block.shape[1] for block in blocks)
    return torch.cat([torch.nn.functional.pad(block, (0, width - block.shape[1])) for block in blocks])


def _hashes(rows: Ragged) -> Tensor:
    """[N] int64: the sum over a row of each word mixed with its place."""
    mixed = (rows.positions() << 32).add_(rows.values).mul_(MIXER)
    mixed = mixed.bitwise_xor_(mixed >> 31).mul_(BASE)
    return take(offsets_of(mixed.bitwise_xor_(mixed >> 29)), rows.offsets).diff()
