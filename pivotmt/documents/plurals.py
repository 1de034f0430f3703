"""The plural forms that a language needs, and the form of a source that each is translated from."""

import re
from collections.abc import Collection, Mapping

from pivotmt.text.language_codes import subtags

CATEGORIES = ("zero", "one", "two", "few", "many", "other")  # CLDR's, in order
COUNTS = range(200)  # enough to tell any language's forms apart

_PLACEHOLDER_SIGN = re.compile("[%{#$\uffff]")


def fits_singular(singular: str, plural: str, counts: Collection[int]) -> bool:
    """Whether a source's singular serves a form. "One file" does not where the form is also that of 21."""
    own, others = (sorted(_PLACEHOLDER_SIGN.findall(text)) for text in (singular, plural))
    return 1 in counts and (own == others or max(counts) == 1)


def plural_sources(texts: Mapping[str, str], language: str, is_ordinal: bool = False) -> dict[str, str]:
    """For each category of a language, the key in `texts` to translate. They must have "other", and may have "=1"."""
    from babel import Locale, UnknownLocaleError

    try:
        locale = Locale.parse("pt_PT" if subtags(language) == ("pt", "pt") else subtags(language)[0])
    except (UnknownLocaleError, ValueError):
        return {key: key for key in texts if key in CATEGORIES}
    rule = locale.ordinal_form if is_ordinal else locale.plural_form
    sources = {}
    for category in (each for each in CATEGORIES if each in rule.tags or each == "other"):
        counts = [count for count in COUNTS if rule(count) == category]
        if category != "other" and counts and all(f"={count}" in texts for count in counts):
            continue
        own = "=1" if category == "one" and "one" not in texts else category
        is_usable = own in texts and (category != "one" or fits_singular(texts[own], texts["other"], counts))
        sources[category] = own if is_usable else "other"
    return sources
