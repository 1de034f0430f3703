"""Markdown, translated around its syntax: code, front matter, tables, links, emphasis and tags."""

import itertools
import re
from collections.abc import Iterable, Iterator

from pivotmt.bulk.layout import Slot, blocks_of
from pivotmt.text.paragraphs import Layout
from pivotmt.text.patterns import compiled

_PROSE, _TABLE, _COPIED = range(3)
_FENCE = re.compile(r"\s*(`{3,}|~{3,})")
_LINK_DEFINITION = re.compile(r"\s*\[[^\]^]+\]:\s*\S")
_KEY = re.compile(r"[\w-]+ ?[:=]")
_ITEM = re.compile(r" *+(?:[-*+]|\d{1,9}[.)]|\[\^[^\]]*+\]:) ++")
_RAW = re.compile(r"\s*+(?:<!--|\$\$|<(?:script|style|pre)\b)")
_RAW_ENDS = {"<!--": "-->", "$$": "$$", "<script": "</script>", "<style": "</style>", "<pre": "</pre>"}
_CODE_INDENT = 4
_CODE = r"(?<!`)(`++).{1,500}?(?<!`)\1(?!`)"
_LINK = r"\[[ xX]\]|\[\^[^\]]{1,50}+\]:?|!?\[|\](?:\((?:[^()]++|\([^()]*+\))*+\)|\[[^\]]{0,100}+\])?"
_EMPHASIS = r"(?<=\S)\*++|\*++(?=\S)|~~|(?<!\w)_++(?=\S)|(?<=[^\s_])_++(?!\w)"
_SYNTAX = rf"\s?(?:(?:{_CODE}|{_LINK}|{_EMPHASIS}|\\?\||</?[A-Za-z!][^<>]{{0,500}}+>)\s?)++"


def markdown_blocks(lines: Iterable[str], layout: Layout) -> Iterator[list[Slot]]:
    for kind, run in itertools.groupby(_with_indented_code(_with_kinds(lines)), key=lambda pair: pair[1]):
        own = (line for line, _ in run)
        if kind == _COPIED:
            yield from ([Slot(line + "\n", "", "")] for line in own)
        else:
            for slots in blocks_of(own, "lines" if kind == _TABLE else layout):
                yield [part for slot in slots for part in _around_syntax(slot)]


def _with_kinds(lines: Iterable[str]) -> Iterator[tuple[str, int]]:
    fence = end = ""  # the line that ends the code or the front matter that is open, and the text that ends raw HTML
    for number, (line, following) in enumerate(itertools.pairwise(itertools.chain(lines, [""]))):
        if fence:
            fence = "" if line.strip().startswith(fence) and not line.strip().strip(fence) else fence
            yield line, _COPIED
            continue
        if end:
            end = "" if end in line else end
            yield line, _COPIED
            continue
        if (found := _RAW.match(line)) and (last := _RAW_ENDS[found[0].strip()]) not in line[found.end() :]:
            end = last
        elif (found := _FENCE.match(line)) and "`" not in line[found.end() :]:
            fence = found[1]
        elif number == 0 and line.rstrip() in ("---", "+++") and _KEY.match(following):
            fence = line.rstrip()
        is_copied = (
            fence or end or (_RAW.match(line) and line.rstrip().endswith((">", "$$"))) or _LINK_DEFINITION.match(line)
        )
        yield line, _COPIED if is_copied else _TABLE if _is_row(line) else _PROSE


def _with_indented_code(lines: Iterable[tuple[str, int]]) -> Iterator[tuple[str, int]]:
    """Code is indented beyond the text of the list item that holds it, and cannot continue a paragraph."""
    margins, in_paragraph = [0], False  # where the text of each open item starts
    for line, kind in lines:
        spaced = line.expandtabs(_CODE_INDENT)
        indent = len(spaced) - len(spaced.lstrip())
        if line.strip() and kind != _COPIED:
            item = _ITEM.match(spaced)
            if item or not in_paragraph:
                margins = [margin for margin in margins if margin <= indent]
            if not in_paragraph and indent >= margins[-1] + _CODE_INDENT:
                kind = _COPIED
            elif item:
                margins.append(item.end())
        in_paragraph = bool(line.strip()) and kind != _COPIED and not line.startswith("#")
        yield line, kind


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
        parts.append(Slot("", text, syntax, is_part=True) if any(map(str.isalpha, text)) else Slot(text, "", syntax))
    return parts
