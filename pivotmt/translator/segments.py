"""A text to translate, with the spans that its translation must honour. Places count characters."""

from typing import NamedTuple


class Fixed(NamedTuple):
    """A span that comes out exactly once: unchanged, or as `translation`. It holds more than white space."""

    start: int
    end: int
    translation: str | None = None
    language: str = ""  # of the translation; a hop into another one translates the span itself, and passes it on

    def written(self, text: str, language: str) -> str | None:
        """What a hop into a language must write for this span of a text. None leaves that to the hop."""
        if self.translation is None:
            return text[self.start : self.end]
        return self.translation if self.language == language else None


class Paired(NamedTuple):
    """A span, such as an element's, that goes around the translation of what it holds. An empty one marks a place."""

    start: int
    end: int
    parent: int = -1  # the number of the paired span that holds this one, which comes before it


class Segment(NamedTuple):
    """One line of text, of one sentence or more. Fixed spans do not overlap, and no paired span cuts one."""

    text: str
    fixed: tuple[Fixed, ...] = ()
    paired: tuple[Paired, ...] = ()


class Link(NamedTuple):
    """Some characters of a translation, and those of its source that they translate."""

    start: int
    end: int
    source_start: int
    source_end: int
