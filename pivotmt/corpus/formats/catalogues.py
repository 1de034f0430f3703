"""gettext catalogues, as text (.po) or compiled (.mo)."""

import logging
from collections.abc import Iterator
from typing import Any

from pivotmt.corpus.formats.language_labels import Languages, side_of
from pivotmt.corpus.parallel_text import TextPairs
from pivotmt.documents.sources import (
    LARGEST_DOCUMENT,
    declared_lines,
    read_bytes,
    refusing_damage,
    suffix_of,
    tidy_lines,
)
from pivotmt.errors import InputError
from pivotmt.text.language_codes import closeness

logger = logging.getLogger(__name__)

CATALOGUE_SUFFIXES = (".po", ".mo")

Message = tuple[str, str, str]  # context, original, and the plural form that it stands for


def read_catalogue(path: str, languages: Languages, encoding: str) -> TextPairs:
    """Originals and their translations. The header says which of the two languages is the translated one."""
    language, messages = _read(path, encoding)
    is_english = [closeness("en", code) > 0 for code in languages]
    side = side_of(language, languages) if language else int(not is_english[1])
    if side is None:
        raise InputError(f"{path} translates into {language}, not {' or '.join(languages)}; name another catalogue")
    if not is_english[1 - side]:
        logger.warning(
            "%s: taking its originals to be %s; if they are English, give a catalogue for each language",
            *(path, languages[1 - side]),
        )
    rows = (
        (line, message[1], text) if side else (line, text, message[1]) for message, (line, text) in messages.items()
    )
    return TextPairs.of(path, "entry", rows)


def join_catalogues(paths: tuple[str, str], languages: Languages, encoding: str) -> TextPairs:
    """The translations of the same originals into two languages."""
    sides = []
    for side, path in enumerate(paths):
        language, messages = _read(path, encoding)
        if language and side_of(language, languages) == 1 - side:
            raise InputError(f"{path} translates into {language}, not {languages[side]}; swap the two catalogues")
        if closeness("en", languages[side]):  # an English catalogue lists only what it changes
            messages = {message: (number, text or message[1]) for message, (number, text) in messages.items()}
        sides.append(messages)
    rows = ((number, text, sides[1].get(message, (0, ""))[1]) for message, (number, text) in sides[0].items())
    return TextPairs.of(" and ".join(paths), "entry", rows)


def _read(path: str, encoding: str) -> tuple[str, dict[Message, tuple[int, str]]]:
    import polib

    catalogue: Any
    if suffix_of(path) == ".mo":
        with refusing_damage(path, "a compiled gettext catalogue"):
            catalogue = polib.mofile(read_bytes(path, LARGEST_DOCUMENT))
    else:
        text = "\n".join([*tidy_lines(declared_lines(path, encoding, LARGEST_DOCUMENT)), ""])
        try:
            catalogue = polib.pofile(text, encoding="utf-8")
        except (OSError, ValueError, IndexError) as error:
            raise InputError(f"{path} is not a valid gettext catalogue ({error}); correct that line") from None
    entries = [entry for entry in catalogue if not entry.obsolete]
    messages = {
        message: (number, "" if "fuzzy" in getattr(entry, "flags", ()) else text)  # a fuzzy one is a tool's guess
        for number, entry in enumerate(entries, 1)
        for message, text in _forms(entry)
    }
    return catalogue.metadata.get("Language", "").strip(), messages


def _forms(entry: Any) -> Iterator[tuple[Message, str]]:
    context = entry.msgctxt or ""
    if not entry.msgid_plural:
        yield (context, entry.msgid, ""), entry.msgstr
        return
    forms = [text for _, text in sorted(entry.msgstr_plural.items())] or [""]
    yield (context, entry.msgid, "one"), forms[0]
    yield (context, entry.msgid_plural, "other"), forms[min(1, len(forms) - 1)]
