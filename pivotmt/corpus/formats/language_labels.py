"""Which of two languages a label stands for: a code such as FR-ca or fra, or a name such as French or français."""

import contextlib
import functools
import logging
import re
from collections.abc import Iterable

from pivotmt.text.language_codes import closeness, is_alias, subtags
from pivotmt.text.patterns import normalize

logger = logging.getLogger(__name__)

Languages = tuple[str, str]  # source, target


def side_of(label: str, languages: Languages) -> int | None:
    source, target = (closeness(label, code) for code in languages)
    return None if source == target else int(target > source)


def choose_codes(labels: Iterable[str], languages: Languages) -> list[str | None]:
    """The first of the closest labels for each language."""
    sides = {label: side_of(label, languages) for label in labels}
    return [
        max((label for label in sides if sides[label] == side), key=lambda label: closeness(label, code), default=None)
        for side, code in enumerate(languages)
    ]


def name_aliases(place: str, labels: Iterable[str | None], languages: Languages) -> None:
    """Say which of the chosen labels are not the codes that were asked for."""
    for label, code in zip(labels, languages, strict=True):
        if label and is_alias(label, code):
            logger.warning("%s has no %s text; taking its %s text for that", place, code, label)


def first_named(name: str, languages: Languages) -> int | None:
    """The side that comes first in a name with both codes, such as terms.en-fr.csv."""
    for codes in re.findall(r"(?<![^\W_])(?=([A-Za-z]{2,3})[-_]([A-Za-z]{2,3})(?![^\W_]))", name):
        sides = [side_of(code, languages) for code in codes]
        if sides in ([0, 1], [1, 0]):
            return sides[0]
    return None


@functools.cache
def _codes_by_name(languages: Languages) -> dict[str, str]:
    """Every language's code and name, in English and in the two languages."""
    from babel import Locale, UnknownLocaleError

    codes: dict[str, str] = {}
    for speaker in (*languages, "en"):
        with contextlib.suppress(UnknownLocaleError, ValueError):
            names = Locale.parse(subtags(speaker)[0]).languages
            codes |= {label.casefold(): str(code) for code, name in names.items() for label in (name, str(code))}
    return codes


def code_in(heading: str, languages: Languages) -> str | None:
    """The language that a column's heading names, as "French", "fr-FR", "text_fr" and "Français (Canada)" do."""
    text = normalize(heading).casefold().strip(" :*")
    known = _codes_by_name(languages)
    if text in known:
        return known[text]
    if re.fullmatch(r"[a-z]{2,3}([-_][a-z0-9]{2,4})*", text) and (
        subtags(text)[0] in known or side_of(text, languages) is not None
    ):
        return text
    if len(text) >= 60:
        return None
    found = re.fullmatch(r"(.+?) ?\((.+)\)|(?:text|term|sentence|source|target)[ _](.+)|(.+)[ _](?:text|term)", text)
    parts = filter(None, found.groups() if found else ())
    return next(filter(None, (code_in(part, languages) for part in parts)), None)
