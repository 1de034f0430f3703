"""The language that a program's file of messages is marked as having, by its content or its path."""

import glob
import re
from pathlib import Path

from pivotmt.documents.sources import first_bytes, suffix_of, unpacked_name
from pivotmt.documents.xml_source import root_name
from pivotmt.text.language_codes import closeness, subtags

_CODE = r"(?P<code>[a-z]{2,3})(?:[-_](?:[A-Za-z]{2}|[A-Za-z]{4}|\d{3})){0,2}"
_DECLARED = re.compile(r"""(?:"@@locale"\s*:|<resources\b[^>]*\btools:locale\s*=)\s*["'](?P<code>[A-Za-z]{2,3})""")
_ANDROID = re.compile(r"values(?:-m[cn]c\d+)*-(?:b\+)?(?!car\b|hdr\b)(?P<code>[a-z]{2,3})(?:[-+].*)?")
_ENDING = re.compile(rf"(?<![^._-])(?={_CODE}$)")  # of a name, as in app_de


def other_language(folder: Path, name: str, source: str, target: str) -> str:
    """The code of a JSON, ARB or Android file's language, if that is not `source`. Other files give nothing."""
    path = folder.absolute() / name
    if suffix_of(path) not in (".json", ".arb") and (suffix_of(path) != ".xml" or root_name(str(path)) != "resources"):
        return ""
    stated = _DECLARED.search(first_bytes(str(path)).decode("latin-1")) or _ANDROID.fullmatch(path.parent.name)
    codes = [stated["code"]] if stated else _named(path, Path(name).parent.parts, source, target)
    return codes[-1] if codes and not any(closeness(code, source) for code in codes) else ""


def _named(path: Path, folders: tuple[str, ...], source: str, target: str) -> list[str]:
    """The languages in a path such as de.json, de/common.json or app_de.arb."""
    from babel import Locale, localedata

    file, own = unpacked_name(path), subtags(source)[0]
    if path.parent.name == source:
        return [source]
    # A code may be a word too, as in how_to.json or new.json. A twin in the source language settles that.
    for found in _ENDING.finditer(file.stem):
        if found["code"] in (target, *Locale("en").languages):
            start = file.stem[: found.start()]
            twins = path.parent.glob(f"{glob.escape(start + own)}[._-]*")
            if start.endswith(".") or file.suffix == ".arb" or any(twin.is_file() for twin in twins):
                return [found["code"]]
    codes = [whole["code"] for part in (*folders, file.stem) if (whole := re.fullmatch(_CODE, part))]
    return [code for code in codes if code in (own, target) or localedata.exists(code)]
