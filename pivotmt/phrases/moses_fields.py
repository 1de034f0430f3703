"""The fields of Moses' text tables, parsed for a block of lines at a time."""

import functools
import itertools
import math
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

import numpy as np
import torch
from torch import Tensor

from pivotmt.errors import InputError
from pivotmt.phrases.links import source_bits, target_bits
from pivotmt.phrases.table import LONGEST_PHRASE
from pivotmt.tensors.ragged import Ragged
from pivotmt.tensors.segments import take
from pivotmt.tensors.workers import parallel_map
from pivotmt.text.escaping import unescape
from pivotmt.text.files import display_name
from pivotmt.text.tables.block_reader import LineReader, Memo, Places, Tokens, ranges
from pivotmt.text.vocabulary import SPECIAL_WORDS, Vocabulary

Parsed = TypeVar("Parsed")

SEPARATOR = "|||"
LOWEST_SCORE = -100.0  # Moses' floor on log scores
_USED_FIELDS = 5
_MOST_FIELDS = 9  # Moses writes seven, and a property may hold a separator
_RUN_TOGETHER = "if lines have run together, end each with LF"
_LINK = re.compile(rb"([0-9]{1,9})-([0-9]{1,9})")
_LARGEST_NUMBER = float(np.finfo(np.float32).max)


class LineError(Exception):
    """Some line of a block is wrong. The message holds once the block is down to that line."""


@dataclass(frozen=True, eq=False)
class Field:
    """One field of N lines."""

    tokens: Tokens
    firsts: Places  # [N]
    counts: Places  # [N] of tokens

    def __str__(self) -> str:
        return self.tokens.spelling(self.firsts[0], self.counts[0])


def _split_fields(text: bytes) -> list[Field]:
    """The fields of a block of lines. Those that a line lacks are empty."""
    tokens = Tokens(text)
    marks = np.flatnonzero(tokens.data.take(tokens.starts) == ord("|"))
    bars = tokens.data == ord("|")
    triples = bars[:-2] & bars[1:-1] & bars[2:]
    marks = marks[(tokens.ends[marks] - tokens.starts[marks] == 3) & triples[tokens.starts[marks]]]
    if len(marks) < np.count_nonzero(triples):  # a separator needs no spaces around it
        return _split_fields(text.replace(SEPARATOR.encode(), f" {SEPARATOR} ".encode()))
    marks = np.append(marks, len(tokens.starts))
    first_marks, firsts, ends = np.searchsorted(marks, tokens.firsts), tokens.firsts, tokens.firsts + tokens.counts
    if (np.searchsorted(marks, ends) - first_marks >= _MOST_FIELDS).any():
        raise LineError(f"there are too many fields; {_RUN_TOGETHER}")
    fields = []
    for number in range(_USED_FIELDS):
        stops = np.minimum(marks.take(first_marks + number, mode="clip"), ends)
        fields.append(Field(tokens, firsts, stops - firsts))
        firsts = np.minimum(stops + 1, ends)
    return fields


def _attempt(path: str | Path, parse: Callable[[list[Field]], Parsed], block: tuple[int, bytes]) -> list[Parsed]:
    """Parse a block. One that fails is halved until the wrong line is found."""
    first, text = block
    try:
        fields = _split_fields(text)
        return [parse(fields)] if len(fields[0].firsts) else []
    except LineError as error:
        lines = text.split(b"\n")[:-1]
        if len(lines) == 1:
            raise InputError(f"{display_name(path)}, line {first}: {error}") from None
    half = len(lines) // 2
    upper, lower = (b"\n".join([*part, b""]) for part in (lines[:half], lines[half:]))
    return _attempt(path, parse, (first, upper)) + _attempt(path, parse, (first + half, lower))


def parse_blocks(path: str | Path, parse: Callable[[list[Field]], Parsed]) -> Iterator[Parsed]:
    """`parse` of each block of a file, leaving out blank lines. It sees the file's first line before any other."""
    attempt = functools.partial(_attempt, path, parse)
    blocks = LineReader(path).blocks()
    yield from next(filter(None, map(attempt, blocks)), [])
    yield from itertools.chain.from_iterable(parallel_map(attempt, blocks, torch.device("cpu")))


class WordIds:
    """Ids of one side's words, given out in whatever order the workers meet them."""

    def __init__(self, side: str) -> None:
        self.side = side
        words = self._words = dict(zip(SPECIAL_WORDS, itertools.count()))
        self._ids = Memo(lambda spelling: words.setdefault(unescape(spelling.decode()), len(words)), np.int32)

    def sorted_vocabulary(self, device: torch.device) -> tuple[Vocabulary, Tensor]:
        """A vocabulary that is the same in every run, and the place in it of each id so far."""
        vocabulary = Vocabulary.of(sorted(self._words))
        return vocabulary, vocabulary.ids(self._words, device)

    def phrases(self, field: Field, device: torch.device) -> Ragged:
        if field.counts.min() == 0:
            raise LineError(
                f"the {self.side} phrase is missing; write SOURCE ||| TARGET ||| SCORES, or remove the line"
            )
        if field.counts.max() > LONGEST_PHRASE:
            raise LineError(
                f"the {self.side} phrase has {field.counts.max()} words, and the limit is {LONGEST_PHRASE}; "
                f"remove the longer pairs, or train with -max-phrase-length {LONGEST_PHRASE}"
            )
        ids = self._ids(field.tokens, ranges(field.firsts, field.counts))
        return Ragged.from_lengths(torch.from_numpy(ids).to(device), torch.from_numpy(field.counts).to(device))


def parse_scores(field: Field, count: int, expected: str, device: torch.device) -> Tensor:
    """[N, count] floored logs. `expected` says where the count comes from."""
    if field.counts.min() == 0:
        raise LineError("the scores are missing; if the file was cut short, copy it again")
    if (field.counts != count).any():
        raise LineError(f"there are {field.counts[0]} scores, but {expected}")
    keys = field.tokens.hashes(*field.tokens.extents(field.firsts, field.counts))
    distinct, inverse = np.unique(keys, return_inverse=True)  # pairs that were seen once share their reordering scores
    firsts = np.empty(len(distinct), np.int64)
    firsts[inverse] = field.firsts
    numbers = field.tokens.numbers((firsts[:, None] + np.arange(count)).ravel())
    if np.isnan(numbers).any():
        raise LineError(f"the scores '{field}' are not all numbers; repair or remove the line")
    if numbers.min() < 0 or numbers.max() > _LARGEST_NUMBER:
        raise LineError(f"the scores '{field}' must be finite and not negative: probabilities, not logs")
    logs = torch.from_numpy(numbers).to(device).view(-1, count).log_().clamp_(min=LOWEST_SCORE).float()
    return take(logs, torch.from_numpy(inverse).to(device))


def _link_bits(text: bytes) -> int:
    bits = 0
    for link in text.split():
        match = _LINK.fullmatch(link)
        if not match or max(int(match[1]), int(match[2])) >= LONGEST_PHRASE:
            shown = link.decode()[:60]
            raise LineError(
                f"'{shown}' is not a link inside the pair; write links as 0-0 1-2, or leave the field empty"
            )
        bits |= 1 << (8 * int(match[1]) + int(match[2]))
    return bits


def _count(text: bytes) -> float:
    """NaN for what is not a count."""
    try:
        count = float(text or 0)
    except ValueError:
        return math.nan
    return count if 0 <= count <= _LARGEST_NUMBER else math.nan


class OptionalFields:
    """Parses links and counts. Few spellings cover them all, so each is parsed once."""

    def __init__(self) -> None:
        self._bits, self._counts = Memo(_link_bits, np.int64), Memo(_count, np.float32)

    def links(self, field: Field, sources: Ragged, targets: Ragged) -> Tensor:
        """[N] link bits."""
        bits = torch.from_numpy(self._bits(field.tokens, field.firsts, field.counts)).to(sources.device)
        allowed = source_bits(0, sources.lengths) & target_bits(0, targets.lengths)
        if bool((bits & ~allowed).any()):
            raise LineError(f"the links '{field}' point outside the pair; repair or remove the line")
        return bits

    def counts(self, field: Field, device: torch.device) -> Tensor:
        """[N] the third of Moses' counts: target, source, pair. Old tables have only two."""
        if field.counts.max() > 3:
            raise LineError(f"there are more than three counts; {_RUN_TOGETHER}")
        counts = self._counts(field.tokens, field.firsts + 2, field.counts // 3)
        if np.isnan(counts).any():
            shown = str(field)[:60]
            raise LineError(f"'{shown}' does not give the pair's count; write three counts, or leave the field empty")
        return torch.from_numpy(counts).to(device)
