"""Text in which an id or a verse reference says what each piece translates."""

import itertools
import logging
import math
import re
import statistics
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from pivotmt.corpus.formats.sheets import HEADINGS_WITHIN, Rows
from pivotmt.corpus.parallel_text import Row, TextPairs, listed
from pivotmt.documents.sources import tidy_lines
from pivotmt.errors import InputError
from pivotmt.text.paragraphs import one_line

logger = logging.getLogger(__name__)

Keyed = list[tuple[str, str]]  # key, text

RANGE = "<range>"  # in a vref file, a verse whose text is part of the line above

_REFERENCE = (
    r"(?:\d ?)?[^\W\d]{1,30}(?:(?: [^\W\d]{1,30}){0,3}\.? ?\d{1,3}:|\.\d{1,3}\.)\d{1,3}[a-z]?(?:[-–,]\d{1,3}[a-z]?)?"
)
_KEYED_LINE = re.compile(rf"\s*(?:({_REFERENCE})(?:\s+|$)|([^\s]{{1,80}}) *\t)(.*)", re.DOTALL)
_VERSE = re.compile(r"(.*\D\d{1,3})[:.](\d{1,3})[a-z]?(?:[-–,](\d{1,3})[a-z]?)?")
_KEY_HEADINGS = [("book", "chapter", "verse"), *zip(["vref", "ref", "reference", "verse", "key", "id"])]
_OPENING_LINES, _KEYED_SHARE = 50, 0.8
_FEWEST_TO_RENUMBER, _CLEARLY_BETTER = 5, 0.6


class _Span(NamedTuple):
    first: int
    last: int
    text: str


def keyed_lines(lines: Iterable[str]) -> Keyed:
    """Each key's text. A line without a key continues the one before; opening titles and # comments go."""
    keyed: list[tuple[str, list[str]]] = []
    for line in tidy_lines(lines):
        if line.startswith("#"):
            continue
        if match := _KEYED_LINE.match(line):
            keyed.append((match[1] or match[2], [match[3]]))
        elif keyed:
            keyed[-1][1].append(line)
    return [(key, " ".join(parts)) for key, parts in keyed]


def keyed_rows(rows: Rows) -> Keyed:
    """Each key's text. A key is an id, or book, chapter and verse; without headings, all but the last column."""
    width = 1 + max((column for _, cells in rows for column, cell in enumerate(cells) if cell), default=0)
    table = [(cells + [""] * width)[:width] for _, cells in rows]
    start, keys, text = _keyed_columns(table) or (0, list(range(width - 1)), width - 1)
    form = "{} {}:{}" if len(keys) == 3 else "{} " * len(keys)
    return [
        (form.format(*(cells[column] for column in keys)).strip(), cells[text])
        for cells in table[start:]
        if keys and all(cells[column] for column in keys)
    ]


def _keyed_columns(table: list[list[str]]) -> tuple[int, list[int], int] | None:
    """By the headings: the first row of data, the key's columns, and of the others the one with the most text."""
    for start, cells in enumerate(table[:HEADINGS_WITHIN], 1):
        headings = [cell.casefold() for cell in cells]
        for names in _KEY_HEADINGS:
            others = [column for column, heading in enumerate(headings) if heading and heading not in names]
            if others and set(names) <= set(headings):
                sizes = {
                    column: (headings[column] == "text", sum(len(row[column]) for row in table)) for column in others
                }
                return start, list(map(headings.index, names)), max(others, key=sizes.__getitem__)
    return None


def looks_keyed(lines: list[str]) -> bool:
    """Whether nearly every line starts with a key of its own. The opening alone rules out other text, at no cost."""

    def is_keyed(part: list[str]) -> bool:
        count = sum(bool(line.strip()) and line[0] != "#" for line in tidy_lines(part))
        return len({key for key, _ in keyed_lines(part)}) >= max(2, _KEYED_SHARE * count - 1)

    return is_keyed([*itertools.islice(filter(str.strip, lines), _OPENING_LINES)]) and is_keyed(lines)


def share_keys(source: Keyed, target: Keyed) -> bool:
    """Whether both have text for some id or chapter."""
    return not _grouped("", source).keys().isdisjoint(_grouped("", target))


def vref_pairs(name: str, source: list[str], target: list[str]) -> TextPairs:
    """Line-aligned verses. Where either side joins verses into a range, so does the other."""
    rows: list[tuple[int, list[str], list[str]]] = []
    for number, (left, right) in enumerate(zip(map(str.strip, source), map(str.strip, target), strict=True), 1):
        if not rows or RANGE not in (left, right):
            rows.append((number, [], []))
        rows[-1][1].append(left)
        rows[-1][2].append(right)
    return TextPairs.of(name, "line", ((number, _whole(left), _whole(right)) for number, left, right in rows))


def _whole(verses: list[str]) -> str:
    return " ".join(verse for verse in verses if verse != RANGE) if all(verses) else ""


def join_keyed(names: Sequence[str], source: Keyed, target: Keyed) -> TextPairs:
    """The texts with equal keys. Where either side joins verses into a range, so does the other."""
    left, right = _grouped(names[0], source), _grouped(names[1], target)
    is_untranslated = any(side and not any(text for _, text in side) for side in (source, target))
    if left.keys().isdisjoint(right) and not is_untranslated:
        examples = " and ".join(
            next((f"'{key[:80]}'" for key, text in side if text), "none") for side in (source, target)
        )
        raise InputError(
            f"{' and '.join(names)} share no id or verse (the first with text are {examples}); "
            "each line must start with the same reference, or id and tab, as its translation"
        )
    rows = (row for group in left | right for row in _joined(group, left.get(group, []), right.get(group, [])))
    return TextPairs.of(" and ".join(names), "key", rows)


def _grouped(name: str, keyed: Keyed) -> dict[str, list[_Span]]:
    """The verses of each chapter. Any other id is a group of its own, with the one verse -1."""
    texts: dict[str, set[str]] = defaultdict(set)
    for key, text in keyed:
        texts[one_line(key)].add(text.strip())
    if (repeated := [key for key, own in texts.items() if len(own - {""}) > 1]) and name:
        logger.warning("%s: left out %d keys that have several texts (%s)", name, len(repeated), listed(repeated))
    groups: dict[str, list[_Span]] = defaultdict(list)
    for key, own in texts.items():
        text = max(own) if len(own - {""}) == 1 else ""
        if verse := _VERSE.fullmatch(key):
            spans, first = groups[verse[1].upper()], int(verse[2])
            if text == RANGE and spans:
                spans[-1] = spans[-1]._replace(last=first)
            elif text:
                spans.append(_Span(first, max(first, int(verse[3] or 0)), text))
        elif text:
            groups[key].append(_Span(-1, -1, text))
    return groups


def _verses(spans: Iterable[_Span]) -> set[int]:
    return {verse for span in spans for verse in range(span.first, span.last + 1)}


def _joined(group: str, source: list[_Span], target: list[_Span]) -> Iterator[Row]:
    """The smallest runs of verses that cut no range. A side that lacks part of a run gives no text for it."""
    sides = [source, _renumbered(source, target)]
    marked = sorted(((span, side) for side in (0, 1) for span in sides[side]), key=lambda item: item[0].first)
    runs: list[tuple[list[_Span], list[_Span]]] = []
    reach = -math.inf
    for span, side in marked:
        if span.first > reach:
            runs.append(([], []))
        runs[-1][side].append(span)
        reach = max(reach, span.last)
    for run in runs:
        verses = _verses([*run[0], *run[1]])
        left, right = (" ".join(span.text for span in own) if _verses(own) == verses else "" for own in run)
        numbers = f"{min(verses)}-{max(verses)}" if len(verses) > 1 else min(verses)
        yield (group if -1 in verses else f"{group}:{numbers}"), left, right


def _renumbered(source: list[_Span], target: list[_Span]) -> list[_Span]:
    """The target's verses, numbered as the source's: editions differ in psalms' titles, and where chapters begin.

    Where a chapter's last numbers differ, it is counted from its end if the verses' lengths clearly fit better so.
    """
    if min(len(source), len(target)) < _FEWEST_TO_RENUMBER or not (shift := max(source).last - max(target).last):
        return target
    moved = [span._replace(first=span.first + shift, last=span.last + shift) for span in target if span.first > -shift]
    return moved if _misfit(source, moved) < _CLEARLY_BETTER * _misfit(source, target) < math.inf else target


def _misfit(source: list[_Span], target: list[_Span]) -> float:
    """How much the ratio of the two sides' lengths varies from verse to verse."""
    lengths = {span[:2]: len(span.text) for span in source}
    ratios = [math.log(len(span.text) / lengths[span[:2]]) for span in target if span[:2] in lengths]
    return statistics.pstdev(ratios) if len(ratios) >= _FEWEST_TO_RENUMBER else math.inf
