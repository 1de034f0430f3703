"""The text of an ARPA file, checked and turned into arrays a block of lines at a time."""

import functools
import os
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray

from pivotmt.errors import InputError
from pivotmt.lm.listing import HIGHEST_ORDER, LOG10_NEVER
from pivotmt.tensors.workers import parallel_map
from pivotmt.text.files import byte_blocks, display_name
from pivotmt.text.tables.block_reader import LineReader, Memo, Places, Tokens

_COUNT = re.compile(r"ngram\s+(\d{1,18})\s*=\s*(\d{1,18})")
_LARGEST_LOG = 1e30  # beyond it, sums of a few logs would overflow
_BINARY_KINDS = {b"mmap lm ": "KenLM", b"blmt": "IRSTLM", b"Qblmt": "IRSTLM", b"SRILM_BINARY": "SRILM"}
_NOT_ARPA = ("iARPA", "qARPA")  # IRSTLM's own kinds look the same below this first word, but their numbers differ


@dataclass(frozen=True, eq=False)
class ArpaSection:
    """The n-grams of one order, as the file lists them."""

    words: NDArray[np.int32]  # [G, order] places in the list of unigrams
    log10_probability: NDArray[np.float32]  # [G]
    log10_backoff: NDArray[np.float32]  # [G]
    lines: NDArray[np.int64]  # [G] for messages


def binary_kind(path: str | Path) -> str | None:
    """The tool whose binary format a file is in, if any."""
    if not os.path.isfile(path):  # noqa: PTH113 (a pipe can be read only once)
        return None
    start = next(byte_blocks(path), b"")
    return next((tool for magic, tool in _BINARY_KINDS.items() if start.startswith(magic)), None)


class ArpaText:
    """An open ARPA file. `sections` reads it once, and fills `unigrams` with each spelling's place in the file."""

    def __init__(self, path: str | Path) -> None:
        if kind := binary_kind(path):
            raise InputError(f"{path} is a binary {kind} file; name the ARPA file that it was built from")
        self.name = display_name(path)
        unigrams: dict[bytes, int] = {}
        self.unigrams, self._ids = unigrams, Memo(lambda spelling: unigrams.get(spelling, -1), np.int32)
        self._lines = LineReader(path)

    def error(self, line: int | np.integer, problem: str) -> InputError:
        return InputError(f"{self.name}, line {line}: {problem}; the ARPA file is damaged, so copy or make it again")

    def sections(self) -> Iterator[ArpaSection]:
        counts, line = self._header()
        for order, count in enumerate(counts, 1):
            self._expect(f"\\{order}-grams:", line)
            yield self._section(order, count)
            line = self._next_line()
        self._expect("\\end\\", line)
        if self._next_line():
            raise self.error(self._lines.number, "more text follows \\end\\")

    def _next_line(self) -> str | None:
        """The next line that is not blank."""
        return next(filter(None, map(str.strip, self._lines)), None)

    def _expect(self, wanted: str, line: str | None) -> None:
        if line != wanted:
            found = "the end of the file" if line is None else f"'{line[:60]}', which the header does not count"
            raise self.error(self._lines.number, f"expected {wanted} but found {found}")

    def _header(self) -> tuple[list[int], str | None]:
        """The number of n-grams of each order, and the line after them. Anything may come before \\data\\."""
        line = self._next_line()
        if line and line.startswith(_NOT_ARPA):
            raise InputError(f"{self.name} is in IRSTLM's {line[:5]} format; convert it with compile-lm --text=yes")
        if line != "\\data\\" and "\\data\\" not in iter(self._next_line, None):
            reason = "it has no \\data\\ line (only LF ends a line)" if self._lines.number else "it is empty"
            raise InputError(f"{self.name} is not an ARPA file: {reason}; name an ARPA file or a language model folder")
        counts: list[int] = []
        while (match := _COUNT.fullmatch((line := self._next_line()) or "")) and int(match[1]) == len(counts) + 1:
            counts.append(int(match[2]))
            if len(counts) > HIGHEST_ORDER:
                raise InputError(
                    f"{self.name}, line {self._lines.number}: use a model of order {HIGHEST_ORDER} or less"
                )
        if not counts or (line or "").startswith("ngram"):
            raise self.error(self._lines.number, f"expected 'ngram {len(counts) + 1}=COUNT'")
        return counts, line

    def _section(self, order: int, count: int) -> ArpaSection:
        parse = functools.partial(self._block, order)
        blocks, missing = [parse((0, b""))], count
        while missing:  # again for as many lines as were blank
            texts, before = self._lines.blocks(missing), len(blocks)
            # Unigrams are numbered as they come.
            blocks += map(parse, texts) if order == 1 else parallel_map(parse, texts, torch.device("cpu"))
            if len(blocks) == before:
                raise self.error(self._lines.number, f"the file ends {missing} short of its {count} {order}-grams")
            missing -= sum(len(block.lines) for block in blocks[before:])
            self._lines.skip_blank()
        return ArpaSection(*map(np.concatenate, zip(*(vars(block).values() for block in blocks), strict=True)))

    def _block(self, order: int, block: tuple[int, bytes]) -> ArpaSection:
        tokens = Tokens(block[1])
        lines, firsts, widths = tokens.lines + block[0], tokens.firsts, tokens.counts  # [G]
        for row in np.flatnonzero((widths <= order) | (widths > order + 2))[:1]:
            if (start := tokens.spelling(firsts[row])).startswith("\\"):
                raise self.error(lines[row], f"{start} comes before all the {order}-grams that the header counts")
            raise self.error(lines[row], f"expected a probability, a {order}-gram and perhaps a back-off weight")

        probability = self._numbers(tokens, firsts, lines)
        for row in np.flatnonzero(probability > 0)[:1]:
            raise InputError(
                f"{self.name}, line {lines[row]}: the log probability {probability[row]:g} is above zero, as IRSTLM "
                "sometimes writes; set it to 0, or make the file again"
            )
        backoff, weighted = np.zeros_like(probability), widths == order + 2
        backoff[weighted] = self._numbers(tokens, firsts[weighted] + order + 1, lines[weighted])
        words = (firsts[:, None] + np.arange(1, order + 1)).ravel()
        ids = self._add_unigrams(tokens, words, lines) if order == 1 else self._ids(tokens, words)
        for place in np.flatnonzero(ids < 0)[:1]:
            raise self.error(lines[place // order], f"'{tokens.spelling(words[place])}' is not among the unigrams")
        return ArpaSection(ids.reshape(-1, order), probability, backoff, lines)

    def _numbers(self, tokens: Tokens, places: Places, lines: Places) -> NDArray[np.float32]:
        values = tokens.numbers(places)
        values[values < -_LARGEST_LOG] = LOG10_NEVER
        for row in np.flatnonzero(~(values < -LOG10_NEVER + 1))[:1]:
            raise self.error(
                lines[row], f"'{tokens.spelling(places[row])}' is not a log probability or back-off weight"
            )
        return values.astype(np.float32)

    def _add_unigrams(self, tokens: Tokens, words: Places, lines: Places) -> NDArray[np.int32]:
        spans = zip(tokens.starts[words].tolist(), tokens.ends[words].tolist(), strict=True)
        for line, (start, end) in zip(lines.tolist(), spans, strict=True):
            if (spelling := tokens.text[start:end]) in self.unigrams:
                raise self.error(line, f"'{spelling.decode()[:60]}' is listed twice")
            self.unigrams[spelling] = len(self.unigrams)
        return np.arange(len(self.unigrams) - len(words), len(self.unigrams), dtype=np.int32)
