"""Markdown, translated around its syntax: code, front matter, tables, links and tags."""

import itertools
import re
from collections.abc import Iterable, Iterator

from pivotmt.bulk.layout import Slot, blocks_of
from pivotmt.text.paragraphs import Layout
from pivotmt.text.patterns import compiled

_PROSE, _TABLE, _COPIED = range(3)
_FENCE = re.compile(r"\s*(`{3,}|~{3,})")
_LINK_DEFINITION = re.compile(r"\s*\[[^\]^]+\]:\s*\S")
_KEY = re.compile(r"[\w-]+:")
_CODE = r"(?<!`)(`++).{1,500}?(?<!`)\1(?!`)"
_LINK = r"\[[ xX]\]|\[\^[^\]]{1,50}+\]:?|!?\[|\](?:\((?:[^()]++|\([^()]*+\))*+\)|\[[^\]]{0,100}+\])?"
_SYNTAX = rf"\s?(?:(?:{_CODE}|{_LINK}|\\?\||</?[A-Za-z!][^<>]{{0,500}}+>)\s?)++"


def markdown_blocks(lines: Iterable[str], layout: Layout) -> Iterator[list[Slot]]:
    for kind, run in itertools.groupby(_with_kinds(lines), key=lambda pair: pair[1]):
        own = (line for line, _ in run)
        if kind == _COPIED:
            yield from ([Slot(line + "\n", "", "")] for line in own)
        else:
            for slots in blocks_of(own, "lines" if kind == _TABLE else layout):
                yield [part for slot in slots for part in _around_syntax(slot)]


def _with_kinds(lines: Iterable[str]) -> Iterator[tuple[str, int]]:
    fence = ""  # what ends the code or the front matter that is open
    for number, (line, following) in enumerate(itertools.pairwise(itertools.chain(lines, [""]))):
        if fence:
            fence = "" if line.strip().startswith(fence) and not line.strip().strip(fence) else fence
            yield line, _COPIED
            continue
        if (found := _FENCE.match(line)) and "`" not in line[found.end() :]:
            fence = found[1]
        elif number == 0 and line.rstrip() == "---" and _KEY.match(following):
            fence = "---"
        is_copied = fence or _LINK_DEFINITION.match(line)
        yield line, _COPIED if is_copied else _TABLE if _is_row(line) else _PROSE


def _is_row(line: str) -> bool:
    return line.lstrip().startswith("|") or " | " in line


def _around_syntax(slot: Slot) -> list[Slot]:
    """The stretches between pieces of syntax are translated apart. Such a paragraph is not wrapped again."""
    cuts = [place for found in compiled(_SYNTAX).finditer(slot.text) for place in found.span()]
    if not cuts:
        return [slot]
    stretches = [slot.text[start:stop] for start, stop in itertools.pairwise([0, *cuts, len(slot.text)])]
    parts = [Slot(slot.before, "", "")]
    for text, syntax in itertools.zip_longest(stretches[::2], stretches[1::2], fillvalue=slot.after):
        parts.append(Slot("", text, syntax) if any(map(str.isalpha, text)) else Slot(text, "", syntax))
    return parts
