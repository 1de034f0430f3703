"""Which of two languages a label stands for: a code such as FR-ca or fra, or a name such as French or français."""

import contextlib
import functools
import re
from collections.abc import Iterable

from pivotmt.text.patterns import normalize

Languages = tuple[str, str]  # source, target


@functools.lru_cache(maxsize=4096)  # a server passes on whatever codes its clients send
def _subtags(code: str) -> tuple[str, ...]:
    from babel.core import get_global

    first, *rest = re.split(r"[-_@]", code.strip().lower())
    return (*get_global("language_aliases").get(first, first).lower().split("_")[:1], *rest)


def closeness(label: str, code: str) -> int:
    """2 for the same code, 1 if one only adds a region or a script to the other, or else 0."""
    one, other = _subtags(label), _subtags(code)
    return (one == other) + all(left == right for left, right in zip(one, other, strict=False))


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
            names = Locale.parse(_subtags(speaker)[0]).languages
            codes |= {label.casefold(): str(code) for code, name in names.items() for label in (name, str(code))}
    return codes


def code_in(heading: str, languages: Languages) -> str | None:
    """The language that a column's heading names, as "French", "fr-FR", "text_fr" and "Français (Canada)" do."""
    text = normalize(heading).casefold().strip(" :*")
    known = _codes_by_name(languages)
    if text in known:
        return known[text]
    if re.fullmatch(r"[a-z]{2,3}([-_][a-z0-9]{2,4})*", text) and (
        _subtags(text)[0] in known or side_of(text, languages) is not None
    ):
        return text
    if len(text) >= 60:
        return None
    found = re.fullmatch(r"(.+?) ?\((.+)\)|(?:text|term|sentence|source|target)[ _](.+)|(.+)[ _](?:text|term)", text)
    parts = filter(None, found.groups() if found else ())
    return next(filter(None, (code_in(part, languages) for part in parts)), None)
