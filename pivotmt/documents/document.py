"""What a format promises: a file's segments, the file again with their translations in it, and its text to train on."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from typing import NamedTuple

from pivotmt.documents.sources import Source
from pivotmt.translator.results import Translation
from pivotmt.translator.segments import Segment


class Document(ABC):
    """A file, or a block of a long one, as segments and a skeleton around them. The server pickles it."""

    unpacked_size = 0  # in bytes, of the markup that it holds, if its file is packed

    @property
    @abstractmethod
    def segments(self) -> list[Segment]: ...

    @abstractmethod
    def written(self, translations: Iterable[Translation], language: str) -> bytes:
        """Its bytes, with a translation into `language` in the place of each segment. It takes no more than those."""

    @property
    def places(self) -> list[str]:
        """Where a person finds each segment, such as RUT 1:3. It is empty if the format does not name its places."""
        return []

    def plain_text(self) -> str:
        """Its text for a person to read, with each paragraph on one line."""
        return "\n".join(segment.text + "\n" for segment in self.segments)


class Passage(NamedTuple):
    """A paragraph, a verse or a message, as training reads it."""

    text: str
    key: str = ""  # pairs it with its translation in another file; without keys, the files' sentences are aligned
    translation: str = ""  # in a file that holds both languages
    languages: tuple[str, str] = ("", "")  # of the text and of the translation, if the file names them


class Format(NamedTuple):
    """The `FORMAT` of a module in documents/formats."""

    suffixes: tuple[str, ...]
    read: Callable[[Source], Iterable[Document]]  # one, or blocks whose bytes are joined
    passages: Callable[[Source], list[Passage]]
    added_suffix: str = ""  # to the name of a translation that is in another format than its source
    is_scripture: bool = False  # its keys are verses, which name their book, so files pair up whatever their names
    is_binary: bool = False  # its translation is of use only as a file with its suffix
    completes: Callable[[str], bool] = lambda _: False  # whether this file's translation keeps all of `Source.earlier`


def is_right_to_left(code: str) -> bool:
    """Whether a language, named as in BCP 47, is written from right to left."""
    from babel import Locale, UnknownLocaleError

    try:
        return Locale.parse(code, sep="-").text_direction == "rtl"
    except (UnknownLocaleError, ValueError):
        return False
