"""A Paratext project: a folder of USFM books, under any suffix, with its settings and much else that is not text."""

import contextlib
import html
import re
from collections.abc import Iterator
from pathlib import Path

from pivotmt.documents.document import Format
from pivotmt.documents.formats import usfm
from pivotmt.documents.skeleton import Skeleton
from pivotmt.documents.sources import MEGABYTE, Source, declared_lines, suffix_of
from pivotmt.text.files import expanded
from pivotmt.translator.results import Translation

_SETTINGS = "Settings.xml"
_NEEDED = (".sty", ".vrs")  # to read the books: the project's own markers and versification


def _book_suffix(folder: Path) -> str | None:
    """How a project's books are named, if the folder is one."""
    with contextlib.suppress(OSError):
        if (folder / _SETTINGS).is_file():
            with (folder / _SETTINGS).open(encoding="latin-1") as file:
                settings = file.read(MEGABYTE)
            if "<ScriptureText" in settings:
                named = re.search(r'PostPart(?:="|>)[^"<]*(\.\w+)["<]', settings)
                return named[1].lower() if named else ".sfm"
    return None


def is_project(folder: Path) -> bool:
    return _book_suffix(folder) is not None


def format_in_project(path: str | Path) -> Format | None:
    """The format of a project's book, or of a file that is needed to read the books."""
    if (book_suffix := _book_suffix(expanded(path).parent)) is None:
        return None
    if suffix_of(path) in (book_suffix, *usfm.FORMAT.suffixes):
        return usfm.FORMAT
    return FORMAT if Path(path).name == _SETTINGS or suffix_of(path) in _NEEDED else None


def is_projects_own(path: str | Path) -> bool:
    """Whether a file or folder is one of a project's notes, word lists and the like, which a draft leaves behind."""
    return is_project(expanded(path).parent) and format_in_project(path) is None


class _Settings(Skeleton):
    """The settings of a new project, in the target language. With the source's Guid, it would pass for that one."""

    def filled(self, translations: Iterator[Translation], language: str) -> str:
        text = re.sub(r"[ \t]*<(Guid|DBLId|TMSId)>[^<>]*</\1>\n?", "", super().filled(translations, language))
        code = html.escape(language.replace("_", "-"))
        values = {"Language": code, "LanguageIsoCode": f"{code}:::", "Encoding": "65001"}
        return re.sub(f"<({'|'.join(values)})>[^<>]*", lambda found: f"<{found[1]}>{values[found[1]]}", text)


def _read(source: Source) -> list[Skeleton]:
    lines = declared_lines(source.path, source.encoding, MEGABYTE) if expanded(source.path).stat().st_size else ()
    return [(Skeleton if suffix_of(source.path) in _NEEDED else _Settings)([line + "\n" for line in lines])]


FORMAT = Format((), _read, lambda _: [])
