"""What the readers give: pairs that are aligned already, and documents that are still to be aligned."""

import logging
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from pivotmt.text.paragraphs import one_line

logger = logging.getLogger(__name__)

Row = tuple[int | str, str, str]  # its number or key, source, target


@dataclass(frozen=True, eq=False)
class TextPairs:
    """The pairs of one file or document. Either side of a pair may be empty."""

    name: str
    unit: str  # what `numbers` count, such as "line"
    numbers: Sequence[int | str]
    source: list[str]
    target: list[str]
    beads: Sequence[tuple[str, float]] | None = None  # the type, as in "1-2", and confidence of aligned sentences

    @staticmethod
    def of(name: str, unit: str, rows: Iterable[Row]) -> "TextPairs":
        """Pairs from rows. Each text becomes one line, and rows without any text go."""
        tidy = [(number, one_line(source), one_line(target)) for number, source, target in rows]
        tidy = [row for row in tidy if row[1] or row[2]]
        return TextPairs(name, unit, [row[0] for row in tidy], [row[1] for row in tidy], [row[2] for row in tidy])

    def __len__(self) -> int:
        return len(self.source)

    def place(self, row: int) -> str:
        return f"{self.name}, {self.unit} {self.numbers[row]}"


@dataclass(frozen=True, eq=False)
class DocumentPair:
    """A document and its translation, each as paragraphs, with any marks such as <P> as items of their own."""

    name: str
    source: list[str]
    target: list[str]
    is_split: bool = False  # the items are sentences already


Material = TextPairs | DocumentPair


def listed(items: Sequence[object], most: int = 5) -> str:
    """The first few, for a message."""
    return ", ".join(map(str, items[:most])) + (", ..." if len(items) > most else "")


def whole_pairs(part: TextPairs) -> list[tuple[str, str]]:
    """The pairs with text on both sides."""
    pairs = list(zip(part.source, part.target, strict=True))
    if halves := [number for number, pair in zip(part.numbers, pairs, strict=True) if any(pair) and not all(pair)]:
        if part.unit in ("key", "message"):  # work in progress; an empty line or cell may be a slip
            level, message = logging.INFO, "%s: passed over %d that are not translated yet (%s %s)"
        else:
            level, message = logging.WARNING, "%s: left out %d pairs with an empty side (%s %s)"
        logger.log(level, message, part.name, len(halves), part.unit, listed(halves, 10))
    return list(filter(all, pairs))
