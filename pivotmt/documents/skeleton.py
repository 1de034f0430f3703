"""The document of a format that is text: its source, cut into strings that stay and slots that translations fill."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import TypeAlias

from pivotmt.documents.document import Document, Passage
from pivotmt.text.paragraphs import one_line
from pivotmt.translator.results import Translation, laid_out
from pivotmt.translator.segments import Segment

Part: TypeAlias = "str | Skeleton"
Edit: TypeAlias = tuple[int, int, Part]  # where a stretch of a source starts and ends, and what replaces it


@dataclass
class Skeleton(Document):
    """Strings that stay, and other skeletons between them."""

    parts: Sequence[Part]

    @property
    def segments(self) -> list[Segment]:
        return [segment for part in self.parts if not isinstance(part, str) for segment in part.segments]

    def passages(self) -> list[Passage]:
        return [passage for part in self.parts if not isinstance(part, str) for passage in part.passages()]

    def written(self, translations: Iterable[Translation], language: str) -> bytes:
        return self.filled(iter(translations), language).encode()

    def filled(self, translations: Iterator[Translation], language: str) -> str:
        """Its text. It takes a translation for each of its segments, and leaves the rest."""
        return "".join(self.filled_parts(translations, language))

    def filled_parts(self, translations: Iterator[Translation], language: str) -> list[str]:
        return [part if isinstance(part, str) else part.filled(translations, language) for part in self.parts]


def spliced(source: str | bytes, edits: Iterable[Edit]) -> Skeleton:
    """A source, as text or in UTF-8, with edits that come in its order."""
    parts: list[Part] = []
    done = 0
    for start, end, part in [*edits, (len(source), len(source), "")]:
        kept = source[done:start]
        parts += kept if isinstance(kept, str) else kept.decode(), part
        done = end
    return Skeleton(parts)


class Aside(Skeleton):
    """Text that is translated but not trained on, such as a menu or an attribute."""

    def passages(self) -> list[Passage]:
        return []


@dataclass
class Slot(Skeleton):
    """A segment. Its parts are the opening and the closing of each paired span, and then each fixed span's source."""

    segment: Segment

    @property
    def segments(self) -> list[Segment]:
        return [self.segment, *super().segments]

    def passages(self) -> list[Passage]:
        return [Passage(one_line(self.segment.text))]

    def filled(self, translations: Iterator[Translation], language: str) -> str:
        translation = next(translations)
        return self.marked_up(laid_out(translation), self.filled_parts(translations, language))

    def marked_up(self, items: list[str | int], markup: list[str]) -> str:
        """A translation that is `laid_out`, with its text escaped and each number replaced by that markup."""
        return "".join([self.escaped(item) if isinstance(item, str) else markup[item] for item in items])

    def escaped(self, text: str) -> str:
        return text
