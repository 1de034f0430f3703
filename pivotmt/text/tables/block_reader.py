"""Large text tables, read a block of lines at a time without a Python object for each field.

As in Moses and KenLM, only space, tab and CR part tokens.
"""

import re
import threading
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import DTypeLike, NDArray

from pivotmt.text.files import text_blocks

Places = NDArray[np.int64]

BLOCK_BYTES = 1 << 20
_LONGEST_NUMBER = 64  # characters
_BLANK_LINES = re.compile(rb"[ \t\r\n]*\n")
_LOW_BYTES = np.array([(1 << 8 * count) - 1 for count in range(9)], np.uint64)
_MIXERS = np.array([0x9E3779B97F4A7C15, 0xBF58476D1CE4E5B9, 0x94D049BB133111EB], np.uint64)
_MEMO_BITS = 18


class LineReader:
    """A UTF-8 file's lines, one at a time or in blocks."""

    def __init__(self, path: str | Path) -> None:
        self.number = 0  # of the last line that was given out
        self._texts, self._text, self._start = text_blocks(path), b"", 0

    def _fill(self) -> bool:
        if self._start == len(self._text):
            parts, size = [], 0
            while size < BLOCK_BYTES and (text := next(self._texts, "")):
                parts.append(text.encode())
                size += len(text)
            self._text, self._start = b"".join(parts), 0
        return bool(self._text)

    def _until(self, stop: int, lines: int) -> bytes:
        text, self._start, self.number = self._text[self._start : stop], stop, self.number + lines
        return text

    def __iter__(self) -> Iterator[str]:
        while self._fill():
            yield self._until(self._text.index(b"\n", self._start) + 1, 1).decode()

    def skip_blank(self) -> None:
        while self._fill() and (blank := _BLANK_LINES.match(self._text, self._start)):
            self._until(blank.end(), blank[0].count(b"\n"))

    def blocks(self, most_lines: int = 1 << 62) -> Iterator[tuple[int, bytes]]:
        """Whole lines, and the number of the first."""
        while most_lines and self._fill():
            stop = self._text.find(b"\n", self._start + 2 * BLOCK_BYTES) + 1 or len(self._text)
            ends = np.flatnonzero(np.frombuffer(self._text, np.uint8)[self._start : stop] == ord("\n"))[:most_lines]
            most_lines -= len(ends)
            yield self.number + 1, self._until(self._start + int(ends[-1]) + 1, len(ends))


def ranges(starts: Places, counts: Places) -> Places:
    """Every index of N ranges."""
    return np.repeat(starts - counts.cumsum() + counts, counts) + np.arange(counts.sum())


def _mix(keys: NDArray[np.uint64]) -> NDArray[np.uint64]:
    """SplitMix64's last step. Results are added up, so every bit of a key must reach every bit of its result."""
    keys ^= keys >> np.uint64(30)
    keys *= _MIXERS[1]
    keys ^= keys >> np.uint64(27)
    keys *= _MIXERS[2]
    keys ^= keys >> np.uint64(31)
    return keys


class Tokens:
    """The T tokens of a block of whole lines, of which N are not blank."""

    def __init__(self, text: bytes) -> None:
        self.text = b"".join([b" ", text.replace(b"\t", b" ").replace(b"\r", b" "), b" " * _LONGEST_NUMBER])
        self.data = np.frombuffer(self.text, np.uint8)
        line_ends = self.data == ord("\n")
        gaps = line_ends | (self.data == ord(" "))
        edges = np.flatnonzero(gaps[1:] != gaps[:-1]).reshape(-1, 2)
        self.starts, self.ends = edges[:, 0] + 1, edges[:, 1] + 1  # [T] in bytes
        stops = np.searchsorted(self.starts, np.flatnonzero(line_ends))
        counts = np.diff(stops, prepend=0)
        self.lines = np.flatnonzero(counts)  # [N] counted from 0, blank ones too
        self.counts = counts[self.lines]  # [N] of tokens
        self.firsts = stops[self.lines] - self.counts  # [N] each line's first token

    def spelling(self, first: int, count: int = 1) -> str:
        """A run of tokens, for a message."""
        text = self.text[self.starts[first] : self.ends[first + count - 1]] if count else b""
        return text[:200].decode(errors="replace")

    def numbers(self, tokens: Places) -> NDArray[np.float64]:
        """[K] with NaN for a token that is not a number."""
        if not len(tokens):
            return np.zeros(0)
        starts = self.starts[tokens]
        lengths = self.ends[tokens] - starts
        if (width := int(lengths.max()) + 1) <= _LONGEST_NUMBER:
            cells = sliding_window_view(self.data, width)[starts]  # [K, width]
            inside = np.tri(width, width, -1, np.uint8).take(lengths, axis=0)
            cells = (cells - 32) * inside + 32  # spaces after each number
            if cells.min() >= 32 and cells.max() < 127:
                try:
                    return np.loadtxt([cells.tobytes().decode()], comments=None, ndmin=1)
                except ValueError:
                    pass
        spellings = map(self.text.__getitem__, map(slice, starts.tolist(), (starts + lengths).tolist()))
        return np.fromiter(map(_number_or_nan, spellings), np.float64, len(tokens))

    def extents(self, firsts: Places, counts: Places | None) -> tuple[Places, Places]:
        """The first byte and the length of K single tokens, or of runs of `counts` tokens."""
        starts = self.starts.take(firsts, mode="clip")
        if counts is None:
            return starts, self.ends.take(firsts) - starts
        return starts, (self.ends.take(firsts + counts - 1, mode="clip") - starts) * (counts > 0)

    def hashes(self, starts: Places, lengths: Places) -> NDArray[np.uint64]:
        """[K] of ranges of bytes, which are read eight at a time."""
        eights: NDArray[np.uint64] = np.ndarray(len(self.text) - 7, "<u8", self.text, strides=(1,))
        keys = _mix(eights[starts] & _LOW_BYTES.take(lengths, mode="clip")) + lengths.view(np.uint64) * _MIXERS[0]
        if len(longer := np.flatnonzero(lengths > 8)):
            counts = (lengths[longer] - 1) >> 3
            skips = ranges(np.ones_like(counts), counts) << 3
            rest = eights[np.repeat(starts[longer], counts) + skips]
            rest &= _LOW_BYTES.take(np.repeat(lengths[longer], counts) - skips, mode="clip")
            keys[longer] += np.add.reduceat(_mix(rest + skips.view(np.uint64) * _MIXERS[0]), counts.cumsum() - counts)
        return keys | np.uint64(1)  # 0 stands for an empty slot


def _number_or_nan(spelling: bytes) -> float:
    try:
        return np.nan if b"_" in spelling else float(spelling)  # Python alone reads 1_0 as ten
    except ValueError:
        return np.nan


class Memo:
    """A function of spellings that is called only for those that it has not just seen. Threads may share one.

    Spellings are told apart by 63-bit hashes.
    """

    def __init__(self, function: Callable[[bytes], float], dtype: DTypeLike) -> None:
        self._function, self._lock = function, threading.Lock()
        self._keys, self._values = np.zeros(1 << _MEMO_BITS, np.uint64), np.zeros(1 << _MEMO_BITS, dtype)

    def __call__(self, tokens: Tokens, firsts: Places, counts: Places | None = None) -> np.ndarray:
        """[K] for single tokens, or for runs of `counts` tokens."""
        starts, lengths = tokens.extents(firsts, counts)
        keys = tokens.hashes(starts, lengths)
        slots = (keys >> np.uint64(64 - _MEMO_BITS)).view(np.int64)
        with self._lock:
            values, missed = self._values.take(slots), np.flatnonzero(self._keys.take(slots) != keys)
            _, places, inverse = np.unique(keys[missed], return_index=True, return_inverse=True)
            new = missed[places]
            spans = map(slice, starts[new].tolist(), (starts[new] + lengths[new]).tolist())
            found = np.fromiter(map(self._function, map(tokens.text.__getitem__, spans)), values.dtype, len(new))
            values[missed] = found[inverse]
            new = new[np.diff(slots[new], prepend=-1) > 0]  # one key for each slot
            self._keys[slots[new]], self._values[slots[new]] = keys[new], values[new]
        return values
