"""Joined corpora, links as text and as JSON, gold links, and the alignment error rate."""

import itertools
import json
import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import torch
from torch import Tensor

from pivotmt.align.batches import LONGEST_SENTENCE
from pivotmt.align.linking import Alignment
from pivotmt.errors import InputError
from pivotmt.tensors.ragged import Ragged
from pivotmt.tensors.segments import offsets_of, take
from pivotmt.text.files import display_name, read_lines
from pivotmt.text.places import sizes_of, token_places
from pivotmt.text.tokenizer import Tokenizer

_GOLD_LINK = re.compile(r"([0-9]{1,5})([-?p])([0-9]{1,5})")
_SEPARATOR = re.compile(r"\|\|\|(?<!\S...)(?!\S)")


def read_joined(path: str | Path, encoding: str = "utf-8") -> list[list[str]]:
    """The two sides of a file in fast_align's format, "source ||| target". A blank line is an empty pair."""
    pairs = [_SEPARATOR.split(line) if line.strip() else ["", ""] for line in read_lines(path, encoding)]
    if not pairs:
        raise InputError(f"{display_name(path)} is empty; name a file of 'source ||| target' lines")
    for number, pair in enumerate(pairs, 1):
        if len(pair) != 2:
            raise InputError(
                f"{display_name(path)}, line {number}: expected one ' ||| ' between source and target, "
                f"but found {len(pair) - 1}; correct the line, or give the two sides as two files"
            )
    return [[pair[side] for pair in pairs] for side in (0, 1)]


def format_links(links: Ragged) -> list[str]:
    """One line for each pair, as in "0-0 1-2"."""
    numbers = range(int(links.values.max()) + 1 if len(links.values) else 1)
    width = len(f"{numbers[-1]}-")
    # Every number with its dash or its space, filled up to one width with zero bytes, which are then dropped.
    spellings = "".join(f"{number}{mark}".ljust(width, "\0") for number in numbers for mark in "- ")
    table = torch.frombuffer(bytearray(spellings, "ascii"), dtype=torch.uint8).view(-1, width).to(links.device)
    rows = (links.values.int() * 2 + torch.arange(2, dtype=torch.int32, device=links.device)).flatten()
    text = take(table, rows).cpu().numpy().tobytes().translate(None, b"\0").decode()
    bounds = take(offsets_of(take(table.count_nonzero(1), rows)), links.offsets * 2)
    return [text[start:stop].rstrip() for start, stop in itertools.pairwise(bounds.tolist())]


def json_lines(
    aligned: Alignment, references: Sequence[int | str], sides: Sequence[Sequence[str]], tokenizers: Sequence[Tokenizer]
) -> Iterator[str]:
    """An object for each pair: its reference, its texts, their tokens as written with their places, and the links."""
    columns: dict[str, Sequence[object]] = {"ref": references}
    for name, lines, tokenizer in zip(("source", "target"), sides, tokenizers, strict=True):
        cased = tokenizer.split(lines, aligned.links.device)
        places = token_places(lines, sizes_of(cased.written_forms, cased.sentences), tokenizer.normalized)
        offsets = cased.sentences.with_values(places).tolist()
        tokens = [[line[start:end] for start, end in own] for line, own in zip(lines, offsets, strict=True)]
        columns |= {name: lines, f"{name}_tokens": tokens, f"{name}_offsets": offsets}
    columns["links"] = aligned.links.tolist()
    columns["posteriors"] = aligned.links.with_values(aligned.posteriors.double().round(decimals=3)).tolist()
    columns["score"] = [round(score, 4) if math.isfinite(score) else None for score in aligned.scores.tolist()]
    for row in zip(*columns.values(), strict=True):
        yield json.dumps(dict(zip(columns, row, strict=True)), ensure_ascii=False)


@dataclass(frozen=True, eq=False)
class Gold:
    sure: Ragged
    possible: Ragged  # includes the sure links

    def __len__(self) -> int:
        return len(self.sure)


def read_gold(path: str | Path, encoding: str = "utf-8") -> Gold:
    """A line for each pair, with 0-based links: `i-j` is sure, and `i?j` or `ipj` is possible."""
    sure, possible = [], []
    for number, line in enumerate(read_lines(path, encoding=encoding), 1):
        links = [_parse_link(link, path, number) for link in line.split()]
        sure.append(sorted({link for link, is_sure in links if is_sure}))
        possible.append(sorted({link for link, _ in links}))
    if not any(possible):
        raise InputError(f"{path} holds no links; write them as 0-0 1?2, one line for each pair")
    return Gold(_as_links(sure), _as_links(possible))


def _parse_link(text: str, path: str | Path, line: int) -> tuple[tuple[int, int], bool]:
    match = _GOLD_LINK.fullmatch(text)
    if not match or max(int(match[1]), int(match[3])) > LONGEST_SENTENCE:
        raise InputError(f"{path}, line {line}: '{text}' is not a link; write 3-4 if it is sure and 3?4 if possible")
    return (int(match[1]), int(match[3])), match[2] == "-"


def _as_links(rows: list[list[tuple[int, int]]]) -> Ragged:
    links = Ragged.from_lists(rows, torch.device("cpu"), torch.int16)
    return links.with_values(links.values.view(-1, 2))


def check_gold(gold: Gold, path: str | Path, source: Sequence[str], target: Sequence[str]) -> None:
    """Refuse gold links that do not fit these tokenised lines."""
    if len(gold) > len(source):
        raise InputError(f"{path} has {len(gold)} lines but the corpus has {len(source)}; they must match from the top")
    for number, (links, *lines) in enumerate(zip(gold.possible.tolist(), source, target, strict=False), 1):
        height, width = (len(line.split()) for line in lines)
        if any(i >= height or j >= width for i, j in links):
            raise InputError(
                f"{path}, line {number}: a link lies outside the pair's {height} and {width} words; "
                "positions count from 0, and the source's comes first"
            )


def alignment_error_rate(links: Ragged, gold: Gold) -> float:
    """Och and Ney's AER, from 0 to 1. Gold links may cover only the first pairs of a corpus."""
    if len(links) < len(gold):
        raise InputError(f"there are gold links for {len(gold)} pairs, but only {len(links)} pairs were aligned")
    found = _keys(links.slice(0, len(gold))).cpu()
    hits = sum(int(torch.isin(found, _keys(wanted)).sum()) for wanted in (gold.sure, gold.possible))
    return 1 - hits / max(len(found) + len(gold.sure.values), 1)


def _keys(links: Ragged) -> Tensor:
    source, target = links.values.long().unbind(1)
    return links.owners() << 32 | source << 16 | target
