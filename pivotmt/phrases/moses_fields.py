"""The fields of Moses' text tables, parsed for a chunk of lines at a time."""

import functools
import itertools
import math
import re
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import TypeVar

import numpy as np
import torch
from torch import Tensor

from pivotmt.errors import InputError
from pivotmt.phrases.table import LONGEST_PHRASE
from pivotmt.tensors.ragged import Ragged
from pivotmt.tensors.segments import take, where_true
from pivotmt.text.escaping import unescape
from pivotmt.text.files import display_name, iter_lines
from pivotmt.text.vocabulary import SPECIAL_WORDS, Vocabulary

Parsed = TypeVar("Parsed")
Fields = list[list[str]]  # by field, then by line

SEPARATOR = "|||"
LOWEST_SCORE = -100.0  # Moses' floor on log scores
CHUNK_LINES = 1 << 14
_USED_FIELDS = 5
_PHRASE_END = -1
_LINK = re.compile(r"([0-9]+)-([0-9]+)")


class LineError(Exception):
    """Some line of a chunk is wrong. The message holds once the chunk is down to that line."""


def _split_fields(lines: list[str]) -> Fields:
    """One split for the whole chunk: a list for each line would keep the garbage collector busy."""
    separators = list(map(str.count, lines, itertools.repeat(SEPARATOR)))
    if len(set(separators)) > 1:
        padding = f" {SEPARATOR}" * _USED_FIELDS
        lines = [SEPARATOR.join((line + padding).split(SEPARATOR)[:_USED_FIELDS]) for line in lines]
    cells = f" {SEPARATOR} ".join(lines).replace("\r", " ").split(SEPARATOR)
    width = len(cells) // len(lines)
    return [cells[field::width] if field < width else [""] * len(lines) for field in range(_USED_FIELDS)]


def parse_chunks(path: str | Path, parse: Callable[[Fields], Parsed]) -> Iterator[Parsed]:
    """`parse` of each chunk of a file, leaving out blank lines. Fields that a line lacks are empty."""

    def attempt(lines: list[str], first: int) -> Iterator[Parsed]:
        try:
            if filled := list(filter(str.strip, lines)):
                yield parse(_split_fields(filled))
        except LineError as error:
            if len(lines) == 1:
                raise InputError(f"{display_name(path)}, line {first}: {error}") from None
            half = len(lines) // 2
            yield from attempt(lines[:half], first)
            yield from attempt(lines[half:], first + half)

    remaining, first = iter_lines(path), 1
    while lines := list(itertools.islice(remaining, CHUNK_LINES)):
        yield from attempt(lines, first)
        first += len(lines)


class WordIds(dict[bytes, int]):
    """Ids of one side's words by their escaped spelling, given out as the words appear."""

    def __init__(self, side: str) -> None:
        super().__init__({SEPARATOR.encode(): _PHRASE_END})
        self.side = side
        self.words = dict(zip(SPECIAL_WORDS, itertools.count()))

    def __missing__(self, spelling: bytes) -> int:
        self[spelling] = self.words.setdefault(unescape(spelling.decode()), len(self.words))
        return self[spelling]

    def vocabulary(self) -> Vocabulary:
        return Vocabulary(list(self.words))

    def phrases(self, field: Sequence[str], device: torch.device) -> Ragged:
        # Bytes, because Moses splits words at ASCII white space only.
        tokens = f" {SEPARATOR} ".join([*field, ""]).encode().split()
        ids = torch.from_numpy(np.fromiter(map(self.__getitem__, tokens), np.int32, len(tokens))).to(device)
        lengths = where_true(ids == _PHRASE_END).diff(prepend=ids.new_full((1,), -1)) - 1
        if int(lengths.min()) == 0:
            raise LineError(
                f"the {self.side} phrase is missing; write SOURCE ||| TARGET ||| SCORES, or remove the line"
            )
        if int(lengths.max()) > LONGEST_PHRASE:
            raise LineError(
                f"the {self.side} phrase has {int(lengths.max())} words, and the limit is {LONGEST_PHRASE}; "
                f"remove the longer pairs, or train with -max-phrase-length {LONGEST_PHRASE}"
            )
        return Ragged.from_lengths(take(ids, where_true(ids != _PHRASE_END)), lengths)


def parse_scores(field: Sequence[str], count: int, expected: str, device: torch.device) -> Tensor:
    """[N, count] floored logs. `expected` says where the count comes from."""
    if not all(map(str.strip, field)):
        raise LineError("the scores are missing; if the file was cut short, copy it again")
    try:
        numbers = np.loadtxt(field, comments=None, ndmin=2)
    except ValueError:
        raise LineError(f"the scores '{field[0].strip()}' are not all numbers; repair or remove the line") from None
    if numbers.shape[1] != count:
        raise LineError(f"there are {numbers.shape[1]} scores, but {expected}")
    scores = torch.from_numpy(numbers).to(device)
    if not bool(((scores >= 0) & (scores < math.inf)).all()):
        raise LineError(f"the scores '{field[0].strip()}' must be finite and not negative: probabilities, not logs")
    return scores.log().clamp_(min=LOWEST_SCORE).float()


@functools.lru_cache(1 << 16)
def _link_bits(text: str) -> int:
    bits = 0
    for link in text.split():
        match = _LINK.fullmatch(link)
        if not match or max(int(match[1][:9]), int(match[2][:9])) >= LONGEST_PHRASE:
            raise LineError(f"'{link}' is not a link inside the pair; write links as 0-0 1-2, or leave the field empty")
        bits |= 1 << (8 * int(match[1]) + int(match[2]))
    return bits


def parse_links(field: Sequence[str], sources: Ragged, targets: Ragged) -> Tensor:
    """[N] link bits."""
    bits = torch.from_numpy(np.fromiter(map(_link_bits, field), np.int64, len(field))).to(sources.device)
    allowed = ((1 << targets.lengths) - 1) * (((1 << 8 * sources.lengths) - 1) // 255)
    if bool((bits & ~allowed).any()):
        raise LineError(f"the links '{field[0].strip()}' point outside the pair; repair or remove the line")
    return bits


@functools.lru_cache(1 << 16)
def _pair_count(text: str) -> float:
    """The third of Moses' counts: target, source, pair. Old tables have only two."""
    try:
        count = float([*text.split(), "0", "0", "0"][2])
    except ValueError:
        count = math.nan
    if not 0 <= count < math.inf:
        raise LineError(
            f"'{text.strip()}' does not give the pair's count; write three counts, or leave the field empty"
        )
    return count


def parse_counts(field: Sequence[str], device: torch.device) -> Tensor:
    return torch.from_numpy(np.fromiter(map(_pair_count, field), np.float32, len(field))).to(device)
