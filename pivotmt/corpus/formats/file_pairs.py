"""Files in folders, paired by what is left of their names without the language and the format."""

import logging
import os
import re
from collections import defaultdict
from collections.abc import Collection, Iterable
from pathlib import Path

from pivotmt.corpus.formats.language_labels import Languages, side_of
from pivotmt.corpus.parallel_text import listed
from pivotmt.documents.formats import is_scripture
from pivotmt.documents.formats.paratext import is_project
from pivotmt.documents.sources import suffix_of, unpacked_name
from pivotmt.errors import InputError
from pivotmt.text.files import expanded
from pivotmt.text.patterns import normalize

logger = logging.getLogger(__name__)

# A word of a name, with a region or a script if it has one: pt_BR, zh-Hans.
_PART_OF_NAME = re.compile(r"[^\W_]+(?:[-_](?:[A-Z]{2}|[A-Z][a-z]{3})(?![^\W_]))?")


def files_in(folder: str) -> list[Path]:
    """A folder's files, at any depth and in a fixed order, without hidden ones and what editors leave behind."""

    def is_wanted(name: str) -> bool:
        return not (name.startswith((".", "~$", "__MACOSX")) or name.endswith(("~", ".bak")))

    def refuse(error: OSError) -> None:
        raise InputError(f"cannot read {error.filename}: {error.strerror}")

    found = []
    for parent, folders, names in os.walk(expanded(folder), onerror=refuse):
        folders[:] = filter(is_wanted, folders)
        paths = [Path(parent, name) for name in names if is_wanted(name)]
        if is_project(Path(parent)):
            folders[:], paths = [], list(filter(is_scripture, paths))
        found += paths
    return sorted(found)


def sort_out(paths: list[Path], languages: Languages, suffixes: Collection[str]) -> tuple[list[Path], list[Path]]:
    """The files to read, and the others: those that are empty, and images, style sheets and the like."""

    def is_readable(path: Path) -> bool:
        suffix = suffix_of(path)
        is_plain = not suffix[1:2].isalpha() or side_of(suffix[1:], languages) is not None
        return (is_plain or suffix in suffixes or is_scripture(path)) and path.is_file() and path.stat().st_size > 0

    wanted = dict.fromkeys(filter(is_readable, paths))
    return list(wanted), [path for path in paths if path not in wanted]


def name_and_side(path: Path, folder: str, languages: Languages, suffixes: Collection[str]) -> tuple[str, int | None]:
    """A file's name without its language, and the side that the last code in it gives: report_fr.pdf, fr/report.pdf."""
    name = unpacked_name(path.relative_to(expanded(folder)))
    text = normalize((name.with_suffix("") if name.suffix.lower() in suffixes else name).as_posix())
    words = []
    for word in _PART_OF_NAME.findall(text):
        words += [word] if side_of(word, languages) is not None else re.split("[-_]", word)
    sides = [side_of(word, languages) for word in words]
    marked = [side for side in sides if side is not None]
    rest = [word.casefold() for word, side in zip(words, sides, strict=True) if side is None]
    # A code may also be a word of a title, as in fr/rapport de mai.txt, so a folder's name outranks the file's.
    in_folders = [side for part in name.parts[:-1] if (side := side_of(part, languages)) is not None]
    return " ".join(rest), next(reversed(in_folders or marked), None)


def pair_by_name(place: str, files: Iterable[tuple[Path, str, int]]) -> list[tuple[str, str]]:
    """The pairs of files with equal names. `files` gives each one's path, name and side."""
    named: dict[str, tuple[list[Path], list[Path]]] = defaultdict(lambda: ([], []))
    for path, name, side in files:
        named[name][side].append(path)
    pairs, alone = [], []
    for sources, targets in named.values():
        if len(sources) == len(targets):  # several only if both sides have the document in several formats
            pairs += list(zip(map(str, sources), map(str, targets), strict=True))
        elif sources and targets:
            raise InputError(f"cannot tell how {listed([*sources, *targets])} pair up; keep one file for each language")
        else:
            alone += sources + targets
    if alone:
        logger.warning("%s: left out %d files without a translation (%s)", place, len(alone), listed(alone))
    return pairs
