"""Files of originals and their translations: gettext, also compiled (.mo), and XLIFF."""

import logging
from collections.abc import Iterator

from pivotmt.corpus.formats.language_labels import Languages, name_aliases, side_of
from pivotmt.corpus.parallel_text import Row, TextPairs
from pivotmt.documents.document import Passage
from pivotmt.documents.formats import format_of, gettext, xliff
from pivotmt.documents.sources import LARGEST_DOCUMENT, Source, read_bytes, refusing_damage, suffix_of
from pivotmt.errors import InputError
from pivotmt.text.language_codes import closeness

logger = logging.getLogger(__name__)

CATALOGUE_SUFFIXES = (*gettext.FORMAT.suffixes, ".mo", *xliff.FORMAT.suffixes)


def read_catalogue(path: str, languages: Languages, encoding: str) -> TextPairs:
    """Originals and their translations. The file says which of the two languages is the translated one."""
    passages = _read(path, encoding)
    sides = {labels: _translated_side(path, labels, languages) for labels in {own.languages for own in passages}}
    if set(sides.values()) == {None}:
        original, translated = min(sides)
        direction = " ".join(filter(None, [original and f"from {original}", translated and f"into {translated}"]))
        raise InputError(f"{path} translates {direction}, not {' or '.join(languages)}; name another catalogue")

    def rows() -> Iterator[Row]:
        for number, (text, _, translation, labels) in enumerate(passages, 1):
            if (side := sides[labels]) is not None:
                yield (number, text, translation) if side else (number, translation, text)

    return TextPairs.of(path, "message", rows())


def _translated_side(path: str, labels: Languages, languages: Languages) -> int | None:
    """The side of the translations, or None for other languages. Originals without a label are taken as English."""
    original, translated = labels
    side = side_of(translated, languages) if translated else int(not closeness(original or "en", languages[1]))
    if side is None or (original and not closeness(original, languages[1 - side])):
        return None
    name_aliases(path, labels if side else labels[::-1], languages)
    if not closeness(original or "en", languages[1 - side]):
        logger.warning(
            "%s: taking its originals to be %s; if they are English, give a catalogue for each language",
            *(path, languages[1 - side]),
        )
    return side


def join_catalogues(paths: tuple[str, str], languages: Languages, encoding: str) -> TextPairs:
    """The translations of the same originals into two languages, or the originals of the same units in each."""
    files = [_read(path, encoding) for path in paths]
    has_translations = any(passage.translation for passages in files for passage in passages)
    sides: list[dict[tuple[str, str], str]] = [{}, {}]
    for side, path in enumerate(paths):
        for text, key, translation, (original, translated) in files[side]:
            is_original = closeness(original or "en", languages[side]) > 0
            if translated and side_of(translated, languages) != side:
                if not is_original:
                    remedy = "name another" if side_of(translated, languages) is None else "swap the two catalogues"
                    raise InputError(f"{path} translates into {translated}, not {languages[side]}; {remedy}")
                translation = ""
            # A catalogue for the originals' own language lists only what it changes.
            sides[side][key, text * has_translations] = translation or text * is_original
    rows = ((number, text, sides[1].get(key, "")) for number, (key, text) in enumerate(sides[0].items(), 1))
    return TextPairs.of(" and ".join(paths), "message", rows)


def _read(path: str, encoding: str) -> list[Passage]:
    if suffix_of(path) != ".mo":
        return format_of(path).passages(Source(path, encoding))
    import polib

    with refusing_damage(path, "a compiled gettext catalogue"):
        text = str(polib.mofile(read_bytes(path, LARGEST_DOCUMENT), wrapwidth=0))
    return gettext.text_passages(path, text)
