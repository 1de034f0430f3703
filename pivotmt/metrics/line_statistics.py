"""sacreBLEU's statistics of raw lines, counted on tensors. The tokenisers are still its own."""

import functools
import itertools
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from pivotmt.metrics.characters import ReferenceCharacters
from pivotmt.metrics.ngrams import MATCHES, REFERENCE_LENGTH, TOTALS, ReferenceNgrams
from pivotmt.progress import track
from pivotmt.tensors.ragged import Ragged
from pivotmt.tensors.workers import parallel_map
from pivotmt.text.vocabulary import Text

Sides = Sequence[Sequence[str]]  # the lines of each set of references, or of each system

_HOST = torch.device("cpu")  # the text is here, and reading it is half of the work
_CHARACTERS_A_BLOCK = 250_000  # of each side
_WORDS_KEPT = 1 << 18


def bleu_statistics(metric: Any, references: Sides, systems: Sides) -> NDArray[np.int64]:
    """[systems, lines, 10]: the two lengths, the matches and the totals."""
    tokens = _word_by_word(metric.tokenizer) if metric.tokenizer_signature == "13a" else _whole(metric.tokenizer)

    def encode(lines: list[str]) -> Ragged:
        return Text.from_tokens([tokens(line.rstrip()) for line in lines], _HOST).sentences

    def count(sides: list[Ragged]) -> Tensor:
        ngrams = ReferenceNgrams(sides[: len(references)], reused=False)
        sentence = torch.arange(len(sides[0]), device=_HOST)
        own = torch.stack([ngrams.statistics(side, sentence) for side in sides[len(references) :]])
        return torch.cat([own[..., [TOTALS.start, REFERENCE_LENGTH]], own[..., MATCHES], own[..., TOTALS]], dim=2)

    return _in_blocks(encode, count, [*references, *systems], metric.lowercase)


def chrf_statistics(metric: Any, references: Sides, systems: Sides) -> NDArray[np.int64]:
    """[systems, lines, 18]. sacreBLEU picks among references, since the last bit of a float may decide."""

    def count(sides: list[Ragged]) -> Tensor:
        ngrams, sentence = ReferenceCharacters(sides[:1], reused=False), torch.arange(len(sides[0]), device=_HOST)
        return torch.stack([ngrams.statistics(side, sentence) for side in sides[1:]])

    each = np.stack([_in_blocks(_characters, count, [lines, *systems], metric.lowercase) for lines in references])
    if len(references) == 1:
        return each[0]
    scores = np.apply_along_axis(lambda row: metric._compute_f_score(row.tolist()), 3, each)
    return np.take_along_axis(each, scores.argmax(axis=0)[None, :, :, None], axis=0)[0]


def _whole(tokenizer: Callable[[str], str]) -> Callable[[str], list[str]]:
    return lambda text: tokenizer(text).split()


def _word_by_word(tokenizer: Callable[[str], str]) -> Callable[[str], list[str]]:
    """A tokeniser that cuts each distinct word only once, since no rule of 13a looks past a space or at letters."""
    tokens = functools.lru_cache(_WORDS_KEPT)(lambda word: [word] if word.isalpha() else tokenizer(word).split())
    return lambda line: list(itertools.chain.from_iterable(map(tokens, line.split(" "))))


def _characters(lines: list[str]) -> Ragged:
    lines = ["".join(line.split()) for line in lines]
    codes = np.frombuffer(bytearray("".join(lines), "utf-32-le", "surrogatepass"), dtype=np.int32)
    return Ragged.from_lengths(torch.from_numpy(codes), torch.tensor(list(map(len, lines)), device=_HOST))


def _in_blocks(
    encode: Callable[[list[str]], Ragged], count: Callable[[list[Ragged]], Tensor], sides: Sides, lowercase: bool
) -> NDArray[np.int64]:
    """All lines' statistics. This thread encodes the next block, all sides in the same ids, while workers count."""
    sizes = sum(np.fromiter(map(len, lines), dtype=np.int64) + 1 for lines in sides)
    _, starts = np.unique(np.cumsum(sizes) // (_CHARACTERS_A_BLOCK * len(sides)), return_index=True)

    def blocks() -> Iterator[list[Ragged]]:
        for start, stop in itertools.pairwise([*starts.tolist(), len(sides[0])]):
            lines = [line.lower() if lowercase else line for side in sides for line in side[start:stop]]
            text, size = encode(lines), stop - start
            yield [text.slice(first, first + size) for first in range(0, len(text), size)]

    return torch.cat(list(track(parallel_map(count, blocks(), _HOST), "scoring", len(starts))), dim=1).cpu().numpy()
