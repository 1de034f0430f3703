"""The text of an ARPA file, checked and turned into arrays a block of lines at a time."""

import itertools
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from pivotmt.errors import InputError
from pivotmt.lm.ngrams import HIGHEST_ORDER, LOG10_NEVER
from pivotmt.text.files import display_name, iter_lines

_LINES_A_BLOCK = 1 << 14
_COUNT = re.compile(r"ngram\s+(\d{1,18})\s*=\s*(\d{1,18})")
_TO_SPACES = bytes.maketrans(b"\t\r\n", b"   ")


@dataclass(frozen=True, eq=False)
class Section:
    """The n-grams of one order, as the file lists them."""

    words: NDArray[np.int32]  # [G, order] places in the list of unigrams
    log10_probability: NDArray[np.float32]  # [G]
    log10_backoff: NDArray[np.float32]  # [G]
    lines: NDArray[np.int64]  # [G] for messages


class ArpaText:
    def __init__(self, path: str | Path) -> None:
        self.name = display_name(path)
        self.unigrams: dict[bytes, int] = {}
        self._lines = iter_lines(path)
        self._line_number = 0

    def error(self, line: int | np.integer, problem: str) -> InputError:
        return InputError(f"{self.name}, line {line}: {problem}; the ARPA file is damaged, so copy or make it again")

    def sections(self) -> Iterator[Section]:
        counts, line = self._header()
        for order, count in enumerate(counts, 1):
            self._expect(f"\\{order}-grams:", line)
            yield self._section(order, count)
            line = self._next_line()
        self._expect("\\end\\", line)
        if any(line.strip() for line in self._lines):
            raise self.error(self._line_number, "more text follows \\end\\")

    def _next_line(self) -> str | None:
        """The next line that is not blank."""
        for line in self._lines:
            self._line_number += 1
            if line.strip():
                return line.strip()
        return None

    def _expect(self, wanted: str, line: str | None) -> None:
        if line != wanted:
            found = "the end of the file" if line is None else f"'{line[:60]}', which the header does not count"
            raise self.error(self._line_number, f"expected {wanted} but found {found}")

    def _header(self) -> tuple[list[int], str | None]:
        """The number of n-grams of each order, and the line after them. Anything may come before \\data\\."""
        if "\\data\\" not in iter(self._next_line, None):
            reason = "it has no \\data\\ line" if self._line_number else "it is empty"
            raise InputError(f"{self.name} is not an ARPA file: {reason}; name an ARPA file or a language model folder")
        counts: list[int] = []
        while (match := _COUNT.fullmatch((line := self._next_line()) or "")) and int(match[1]) == len(counts) + 1:
            counts.append(int(match[2]))
            if len(counts) > HIGHEST_ORDER:
                raise InputError(f"{self.name}, line {self._line_number}: use a model of order {HIGHEST_ORDER} or less")
        if not counts or (line or "").startswith("ngram"):
            raise self.error(self._line_number, f"expected 'ngram {len(counts) + 1}=COUNT'")
        return counts, line

    def _section(self, order: int, count: int) -> Section:
        blocks, missing = [self._block(order, [])], count
        while missing:
            lines = list(itertools.islice(self._lines, min(missing, _LINES_A_BLOCK)))
            if not lines:
                raise self.error(self._line_number, f"the file ends {missing} short of its {count} {order}-grams")
            blocks.append(self._block(order, lines))
            missing -= len(blocks[-1].lines)
        return Section(*map(np.concatenate, zip(*(vars(block).values() for block in blocks), strict=True)))

    def _block(self, order: int, lines: list[str]) -> Section:
        fields, widths = _split_fields("\n".join([*lines, ""]).encode())
        filled = np.flatnonzero(widths)
        numbers, widths = filled + self._line_number + 1, widths[filled]  # [G]
        self._line_number += len(lines)
        for row in np.flatnonzero((widths <= order) | (widths > order + 2))[:1]:
            line = lines[filled[row]].strip()
            if line.startswith("\\"):
                raise self.error(numbers[row], f"{line[:60]} comes before all the {order}-grams that the header counts")
            raise self.error(numbers[row], f"expected a probability, a {order}-gram and perhaps a back-off weight")

        firsts = widths.cumsum() - widths  # [G] each line's first field
        probability = self._numbers(fields[firsts], numbers)
        for row in np.flatnonzero(probability > 0)[:1]:
            raise self.error(numbers[row], f"the log probability {probability[row]:g} is above zero")
        backoff, weighted = np.zeros_like(probability), widths == order + 2
        backoff[weighted] = self._numbers(fields[firsts[weighted] + order + 1], numbers[weighted])
        words = self._word_ids(fields[firsts[:, None] + np.arange(1, order + 1)], numbers)
        return Section(words, probability, backoff, numbers)

    def _numbers(self, fields: NDArray[np.object_], lines: NDArray[np.int64]) -> NDArray[np.float32]:
        try:
            values = fields.astype(np.float64)
        except ValueError:
            values = np.fromiter(map(_number_or_nan, fields), np.float64)
        values[values < np.finfo(np.float32).min] = LOG10_NEVER
        for row in np.flatnonzero(~(values < -LOG10_NEVER + 1))[:1]:
            raise self.error(lines[row], f"'{fields[row].decode()[:60]}' is not a log probability or back-off weight")
        return values.astype(np.float32)

    def _word_ids(self, words: NDArray[np.object_], lines: NDArray[np.int64]) -> NDArray[np.int32]:
        spellings, order = words.ravel().tolist(), words.shape[1]
        if order == 1:
            for spelling, line in zip(spellings, lines, strict=True):
                if spelling in self.unigrams:
                    raise self.error(line, f"'{spelling.decode()}' is listed twice")
                self.unigrams[spelling] = len(self.unigrams)
        ids = np.fromiter(map(self.unigrams.get, spellings, itertools.repeat(-1)), np.int32, len(spellings))
        for place in np.flatnonzero(ids < 0)[:1]:
            raise self.error(lines[place // order], f"'{spellings[place].decode()[:60]}' is not among the unigrams")
        return ids.reshape(words.shape)


def _split_fields(text: bytes) -> tuple[NDArray[np.object_], NDArray[np.int64]]:
    """All fields of whole lines, and how many each line has. As in KenLM, only space, tab and CR part fields."""
    spaced = text.translate(_TO_SPACES)
    ends = np.flatnonzero(np.frombuffer(spaced, np.uint8) == ord(" "))
    filled = np.diff(ends, prepend=-1) > 1
    fields = np.fromiter(spaced.split(b" "), object, len(ends))[filled]
    return fields, np.diff(filled.cumsum()[np.frombuffer(text, np.uint8)[ends] == ord("\n")], prepend=0)


def _number_or_nan(field: bytes) -> float:
    try:
        return float(field)
    except ValueError:
        return np.nan
