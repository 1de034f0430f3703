"""How a language writes numbers, from CLDR.

Between two languages a number has a *neutral* form, with ASCII digits, "," between groups and "." before a fraction.
"""

import functools
import re
import unicodedata
from dataclasses import dataclass
from typing import TYPE_CHECKING

from pivotmt.text.patterns import compiled

if TYPE_CHECKING:
    from babel import Locale

GROUP_SPACE = "[ \u00a0\u2009\u202f]"
_STEM = 5  # letters of a unit's name, which are the same in most of its forms


def with_digits(text: str, zero: str = "0") -> str:
    """The text with each digit, of any script, written in the script of this zero."""
    if zero == "0" and text.isascii():
        return text
    return compiled(r"\d").sub(lambda digit: chr(ord(zero) + unicodedata.decimal(digit[0], 0)), text)


@dataclass(frozen=True, eq=False)
class Numerals:
    """One language's separators, and its words that go with numbers."""

    locale: "Locale"

    @staticmethod
    @functools.lru_cache(maxsize=64)
    def of(language: str) -> "Numerals | None":
        """A language's numerals, or None if CLDR lacks it."""
        from babel import Locale, UnknownLocaleError

        try:
            return Numerals(Locale.parse(language.replace("-", "_")))
        except (UnknownLocaleError, ValueError):
            return None

    @property
    def decimal(self) -> str:
        return self.locale.number_symbols["latn"]["decimal"]

    @functools.cached_property
    def _number(self) -> str:
        # Spaces and the Arabic signs mean the same in every language.
        own = self.locale.number_symbols["latn"]["group"].replace("’", "'’")
        group = f"(?P<group>[{own}٬]|{GROUP_SPACE})"
        # 1,234,567, or 12,34,567 as in India, or 1234567
        whole = rf"[1-9]\d{{0,2}}(?:{group}(?:\d\d(?P=group))*\d{{3}})(?:(?P=group)\d{{3}})*|\d++"
        return rf"(?P<whole>{whole})(?:[{self.decimal}٫](?P<fraction>\d++))?"

    def neutral(self, number: str) -> str | None:
        """A number's neutral form, or None if the language writes no quantity so, as for a date or an address."""
        found = compiled(self._number).fullmatch(with_digits(number))
        if not found or (found["group"] == "." and number.count(".") > 2):
            return None
        whole = found["whole"].replace(found["group"] or ",", ",")
        return f"{whole}.{found['fraction']}" if found["fraction"] else whole

    def written(self, text: str) -> str:
        """A text that holds numbers in their neutral form, with this language's separators."""
        from babel.numbers import format_decimal

        def own(found: re.Match[str]) -> str:
            whole = found[1]
            if "," in whole and len(whole) < 30:  # Babel rounds a longer one
                whole = format_decimal(int(whole.replace(",", "")), locale=self.locale)
            return whole + self.decimal * bool(found[2])

        return re.sub(r"(\d+(?:,\d+)*)(\.(?=\d))?", own, text)

    @functools.cached_property
    def scales(self) -> dict[str, str]:
        """The power of ten that each word such as "millions" stands for."""
        lists = self.locale.compact_decimal_formats.get("long", {}).values()
        words = ((_scale_word(form.pattern), power) for forms in lists for power, form in forms.items())
        return {word.lower(): power for word, power in words if word}

    def scale_word(self, power: str, neutral: str) -> str | None:
        """The word for a power of ten, in the form that it has after a number."""
        forms = self.locale.compact_decimal_formats.get("long", {})
        amount = float(neutral.replace(",", "")[-20:])
        form = forms.get(self.locale.plural_form(amount), {}).get(power) or forms.get("other", {}).get(power)
        return _scale_word(form.pattern) if form else None

    @functools.cached_property
    def months(self) -> dict[int, str]:
        return dict(self.locale.months["format"]["wide"])

    @functools.cached_property
    def _units(self) -> set[str]:
        names = [name for lengths in self.locale.unit_display_names.values() for name in lengths.values()]
        names += [name.split()[-1] for name in self.locale.currencies.values()]
        return {name.split()[0].lower()[:_STEM] for name in [*names, *self.scales] if name.strip()}

    @functools.cached_property
    def symbols(self) -> set[str]:
        """The short names of units that have a capital, such as MW and °C."""
        names = (lengths.get("short", "") for lengths in self.locale.unit_display_names.values())
        patterns = (forms.get("short", {}).get("other", "") for forms in self.locale._data["unit_patterns"].values())
        symbols = {name.replace("{0}", "").strip() for name in (*names, *patterns) if isinstance(name, str)}
        return {symbol for symbol in symbols if symbol != symbol.lower()}

    def is_measure(self, word: str) -> bool:
        """Whether a word or a sign names a unit, a currency or a power of ten."""
        stem = word.lower()[:_STEM]
        return (
            self.is_currency(word) or word in ("%", "‰", "°") or stem in self._units or word[:-1].lower() in self._units
        )

    def is_currency(self, word: str) -> bool:
        return word in self.locale.currencies or bool(compiled(r"\p{Sc}").fullmatch(word))


def _scale_word(pattern: str) -> str | None:
    """The word of a pattern with one digit, such as "0 million"."""
    found = compiled(r"0\s?+(\p{L}[\p{L}\p{M} ]*+)").fullmatch(pattern)
    return found[1] if found else None
