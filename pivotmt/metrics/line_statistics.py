"""sacreBLEU's statistics of raw lines, for which it has no public call. They are counted on arrays, without torch."""

import functools
import itertools
import string
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pivotmt.progress import track

Sides = Sequence[Sequence[str]]  # the lines of each set of references, or of each system
Counts = NDArray[np.int64]
Encoded = tuple[Counts, Counts]  # [T] the units of all lines in a row; [lines] their lengths

BLEU_ORDER, CHARACTER_ORDER, WORD_ORDER = 4, 6, 2
_CHARACTERS_A_BLOCK = 30_000  # of each side, so that a block's arrays stay in the processor's cache
_WORDS_KEPT = 1 << 18


def bleu_statistics(metric: Any, references: Sides, systems: Sides) -> Counts:
    """[systems, lines, 10]: the two lengths, the matches and the totals. The tokeniser is the metric's own."""
    tokens = _word_by_word(metric.tokenizer) if metric.tokenizer_signature == "13a" else _whole(metric.tokenizer)
    encode = functools.partial(_tokens, lambda line: tokens(line.rstrip()))
    wanted, offered, matches = _counted(encode, BLEU_ORDER, references, systems, metric.lowercase)
    lengths, candidates = offered[:, None, :, 0], wanted[None, :, :, 0]  # [systems, references, lines]
    closest = (2 * abs(candidates - lengths) + (candidates > lengths)).argmin(axis=1, keepdims=True)
    return np.dstack([lengths[:, 0], np.take_along_axis(candidates, closest, axis=1)[:, 0], matches, offered])


def chrf_statistics(references: Sides, systems: Sides, lowercase: bool, *, of_words: bool = False) -> Counts:
    """[references, systems, lines, 3 * orders]: each order's n-grams, the reference's, and the matches."""
    encode, orders = (
        (functools.partial(_tokens, chrf_words), WORD_ORDER) if of_words else (_characters, CHARACTER_ORDER)
    )

    def against(lines: Sequence[str]) -> Counts:
        wanted, offered, matches = _counted(encode, orders, [lines], systems, lowercase)
        columns = np.broadcast_arrays(offered * (wanted > 0), wanted, matches)
        return np.stack(columns, axis=3).reshape(len(systems), len(lines), -1)

    return np.stack(list(map(against, references)))


def chrf_words(line: str) -> list[str]:
    """The words of chrF++, which parts one ASCII mark from the end of each, or else from its start."""
    words: list[str] = []
    for word in line.split():
        if len(word) > 1 and word[-1] in string.punctuation:
            words += word[:-1], word[-1]
        elif len(word) > 1 and word[0] in string.punctuation:
            words += word[0], word[1:]
        else:
            words.append(word)
    return words


def _whole(tokenizer: Callable[[str], str]) -> Callable[[str], list[str]]:
    return lambda text: tokenizer(text).split()


def _word_by_word(tokenizer: Callable[[str], str]) -> Callable[[str], list[str]]:
    """A tokeniser that cuts each distinct word only once, since no rule of 13a looks past a space or at letters."""
    tokens = functools.lru_cache(_WORDS_KEPT)(lambda word: [word] if word.isalpha() else tokenizer(word).split())
    return lambda line: list(itertools.chain.from_iterable(map(tokens, line.split(" "))))


def _tokens(cut: Callable[[str], list[str]], lines: list[str]) -> Encoded:
    rows, ids = list(map(cut, lines)), defaultdict[str, int](itertools.count().__next__)
    units = np.fromiter(map(ids.__getitem__, itertools.chain.from_iterable(rows)), dtype=np.int64)
    return units, np.fromiter(map(len, rows), dtype=np.int64)


def _characters(lines: list[str]) -> Encoded:
    lines = ["".join(line.split()) for line in lines]
    codes = np.frombuffer("".join(lines).encode("utf-32-le", "surrogatepass"), dtype="<i4")
    return codes.astype(np.int64), np.fromiter(map(len, lines), dtype=np.int64)


def _counted(
    encode: Callable[[list[str]], Encoded], orders: int, references: Sides, systems: Sides, lowercase: bool
) -> tuple[Counts, Counts, Counts]:
    """The references' n-grams, the systems', and the systems' matches. Each is [sides, lines, orders]."""
    sides, all_lengths, matches = [*references, *systems], [], []
    for block in _blocks(sides):
        units, lengths = encode([line.lower() if lowercase else line for side in sides for line in side[block]])
        all_lengths.append(lengths.reshape(len(sides), -1))
        matches.append(np.dstack(list(_matches(units, all_lengths[-1], len(references), orders))))
    totals = (np.hstack(all_lengths)[..., None] - np.arange(orders)).clip(min=0)
    return totals[: len(references)], totals[len(references) :], np.hstack(matches)


def _blocks(sides: Sides) -> Iterator[slice]:
    sizes = sum(np.fromiter(map(len, lines), dtype=np.int64) + 1 for lines in sides)
    _, starts = np.unique(np.cumsum(sizes) // (_CHARACTERS_A_BLOCK * len(sides)), return_index=True)
    yield from track(map(slice, starts.tolist(), [*starts[1:].tolist(), None]), "scoring", len(starts))


def _matches(units: Counts, lengths: Counts, references: int, orders: int) -> Iterator[Counts]:
    """For each order, [systems, lines] the n-grams that match, each at most as often as one reference has it."""
    # units: [T]; lengths: [sides, lines], the references first
    (sides, lines), base = lengths.shape, int(units.max(initial=0)) + 1
    row = np.repeat(np.arange(lengths.size), lengths.ravel())  # [T]
    side, ngram = np.divmod(row, lines)  # a line's number stands for its empty n-gram
    room = lengths.cumsum()[row] - np.arange(len(units))  # [T] units from here to the line's end
    start, line = np.arange(len(units)), np.arange(lines)
    for order in range(orders):
        keys, ngram = np.unique(ngram * base + units[start + order], return_inverse=True)
        line = line[keys // base]  # [N] of each distinct n-gram
        counts = np.bincount(side[start] * len(keys) + ngram, minlength=sides * len(keys)).reshape(sides, len(keys))
        clipped = np.minimum(counts[references:], counts[:references].max(axis=0))  # [systems, N]
        yield np.array([np.bincount(line, own, minlength=lines) for own in clipped], dtype=np.int64)
        may_grow = clipped.any(axis=0)[ngram] & (room[start] > order + 1)
        start, ngram = start[may_grow], ngram[may_grow]
