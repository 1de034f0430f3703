"""The one table of formats. Each module here has a `FORMAT`, and imports its parser only when it reads."""

import importlib
import pkgutil
from collections.abc import Iterable
from pathlib import Path

from pivotmt.documents.document import Format
from pivotmt.documents.formats.paratext import format_in_project
from pivotmt.documents.formats.plain import FORMAT as PLAIN
from pivotmt.documents.sources import suffix_of
from pivotmt.documents.unknown_syntax import refuse_suffix

_FORMATS: list[Format] = [
    importlib.import_module(f"pivotmt.documents.formats.{module.name}").FORMAT
    for module in pkgutil.iter_modules(__path__)
]
FORMATS = {suffix: own for own in _FORMATS for suffix in own.suffixes}


def format_of(path: str, languages: Iterable[str] = ()) -> Format:
    """The format that a file's name says. A suffix that is unknown, or is one of `languages`, means plain text."""
    suffix = suffix_of(path)
    if own := format_in_project(path):
        return own
    if suffix[1:] in languages:
        return PLAIN
    if suffix not in FORMATS:
        refuse_suffix(path, suffix)
    return FORMATS.get(suffix, PLAIN)


def is_scripture(path: str | Path) -> bool:
    return (format_in_project(path) or FORMATS.get(suffix_of(path), PLAIN)).is_scripture
