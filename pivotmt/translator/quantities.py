"""The fixed spans of a number: whether it is a quantity, whose separators change, and the words that belong to it."""

from collections.abc import Mapping

import regex

from pivotmt.text.numbers import GROUP_SPACE, Numerals, with_digits
from pivotmt.text.patterns import SPACED_CHARACTER, compiled, lower
from pivotmt.translator.segments import Fixed, SpanKind

_COMMONEST = 200  # words; a number after one of them is not a version's or an article's
_REACH = 40  # characters in which a neighbouring word is sought
_LONGEST_LINK = 4  # letters of a word such as "of" or "from"; a longer common word may be a noun
_DASH = "[-–]"
_SPACE = f"{GROUP_SPACE}?"
_ENDING = rf"-?{SPACED_CHARACTER}"  # 1er, 5-year
_CURRENCY_BEFORE = rf"(?r)(?<![\w$])[A-Z]{{0,3}}\p{{Sc}}{_SPACE}"  # US$ 30
# The mark without which a time would be twelve hours out: 3.30 p.m., 12 a.m.
_HALF_DAY = r"(?<=(?<![\d.:])(?:0?\d|1[01])(?:[.:]\d\d)?\s?)[pP]|(?<=12(?:[.:]\d\d)?\s?)[aA]"
_INSEPARABLE = "|".join(
    [
        rf"{_SPACE}(?:{_HALF_DAY})\.?[mM](?!\w)(?:(?<=\.[mM])\.(?=\s\p{{Ll}}|,))?",
        rf"{_SPACE}\p{{Ll}}\p{{Lu}}\p{{L}}{{0,2}}+(?!\w)",  # a unit whose case matters: 5 mW
        rf"{_SPACE}\p{{Sc}}(?![\w({{])",  # 58 €
        r"[⁻⁰¹²³⁴-⁹]++",  # 10²
    ]
)
_SYMBOL = rf"{_SPACE}(°?\p{{L}}{{1,3}}+)(?![\w'’\-]|\.\s\p{{Lu}}\.?)"  # 5 MW, but not the title in "in 1999 M. Roy"
_TIME = r"(?:[01]?\d|2[0-4])\.[0-5]\d"
_BEFORE = r"(?r)(?P<word>[\p{L}\p{M}]++|\p{Sc})(?P<stop>\.?)\s?"
_AFTER = r"[\s\-]?([\p{L}\p{M}]++|\S)"
_TWO_WORDS = r"\s?+(?P<two>(?P<one>[\p{L}\p{M}]++)(?: [\p{L}\p{M}]++)?)"
_COUNTED = r"\.?\s?+(?P<word>[\p{L}\p{M}]++|[%‰\p{Sc}])"  # 3 reports, 3. Mai, 5 %
_SCALED = r"\s(?:\p{L}{1,2}[\s'’])?(?P<word>[\p{L}\p{M}]++|\p{Sc})"  # after "millions": d'euros


def number_spans(found: regex.Match[str], languages: tuple[str, str], ranks: Mapping[str, int]) -> list[Fixed]:
    """The spans for a match with a `number`, and perhaps a `sign`. `ranks` are those of the source's words."""
    text, number = found.string, found["number"]
    source, target = map(Numerals.of, languages) if number.isdecimal() or len(number) < _REACH else (None, None)
    if source and target and (month := _month(text, found.start(), source)):
        return [Fixed(found.start(), found.start() + len(source.months[month]), target.months[month], languages[1])]
    start, end = _with_signs(found, source, target)
    if (start, end) == found.span() and compiled(_ENDING).match(text, end) and not set(number) & set(".,"):
        return []  # a word, whose digits the decoder keeps
    neutral = source and _neutral(number, source)
    if not (source and neutral and _is_quantity(found, source, ranks)):
        return [Fixed(start, end, kind=SpanKind.NUMBER)]
    written = text[start : found.start("number")] + neutral + text[found.end() : end]
    end += bool(compiled(r"-\p{L}").match(text, end))  # the hyphen of "1,000-page" is the source's grammar
    spans = [Fixed(start, end, written, kind=SpanKind.QUANTITY)]
    if target and (words := compiled(_TWO_WORDS).match(text, end)):
        last = compiled(_DASH).split(neutral)[-1]
        for size in "two", "one":
            if (power := source.scales.get(lower(words[size]))) and (word := target.scale_word(power, last)):
                return [*spans, Fixed(words.start(size), words.end(size), word, languages[1])]
    return spans


def companions(text: str, span: Fixed, language: str, ranks: Mapping[str, int]) -> tuple[str, str]:
    """The words before and after a number that must stay beside it: its currency, its unit, or what it counts."""
    numerals = Numerals.of(language)
    before = compiled(_BEFORE).match(text, max(span.start - _REACH, 0), span.start)
    currency = before[0] if before and numerals and numerals.is_currency(before["word"]) else ""
    after = compiled(_COUNTED).match(text, span.end)
    if not after:
        return currency, ""
    word = lower(after["word"])
    if numerals and word in numerals.scales and not currency:
        unit = compiled(_SCALED).match(text, after.end())
        return "", after[0] + (unit[0] if unit and numerals.is_measure(unit["word"]) else "")
    is_link = word.isalpha() and len(word) <= _LONGEST_LINK and ranks.get(word, _COMMONEST) < _COMMONEST
    return currency, "" if is_link else after[0]


def _with_signs(found: regex.Match[str], source: Numerals | None, target: Numerals | None) -> tuple[int, int]:
    """A number's range, with the signs and symbols beside it that are the same in both languages."""
    text, (start, end) = found.string, found.span()
    if currency := compiled(_CURRENCY_BEFORE).match(text, max(start - _REACH, 0), start):
        is_earlier_ones = compiled(r"(?r)\d\s?").match(text, 0, currency.start()) and currency[0][-1].isspace()
        start = start if is_earlier_ones else currency.start()
    if tail := compiled(_INSEPARABLE).match(text, end):
        return start, tail.end()
    symbol = compiled(_SYMBOL).match(text, end)
    if symbol and not symbol[1].islower() and source and target and symbol[1] in source.symbols & target.symbols:
        return start, symbol.end()
    return start, end


def _neutral(number: str, source: Numerals) -> str | None:
    """The neutral form of a quantity, or of a range such as 1,000-2,000."""
    first, *rest = compiled(f"({_DASH})").split(number, maxsplit=1)
    parts = [source.neutral(first), *rest[:1], *map(source.neutral, rest[1:])]
    return "".join(filter(None, parts)) if all(parts) else None


def _month(text: str, start: int, source: Numerals) -> int | None:
    """The month whose name starts here, in a language that writes 9月."""
    if not source.months[1][0].isdecimal():
        return None
    return next(
        (month for month, name in source.months.items() if text.startswith(name, start) and not name.isdecimal()), None
    )


def _is_quantity(found: regex.Match[str], source: Numerals, ranks: Mapping[str, int]) -> bool:
    """Whether a number is an amount. Only one with a decimal point may also be a version, a section or a time."""
    text, number = found.string, with_digits(compiled(_DASH).split(found["number"])[-1])
    if source.decimal != "." or not compiled(r"\d++\.\d++").fullmatch(number) or found["sign"]:
        return True
    before = compiled(_BEFORE).match(text, max(found.start() - _REACH, 0), found.start())
    after = compiled(_AFTER).match(text, found.end())
    if before and source.is_currency(before["word"]):
        return True
    is_common = not before or ranks.get(lower(before["word"]), _COMMONEST) < _COMMONEST
    # "Article 3.1 of", "Python 3.11 in": a short word after it may only look like a unit.
    is_label = bool(before and before["word"][0].isupper() and (before.start() > 0 or not is_common))
    looks_common = bool(
        after and after[1].isalpha() and len(after[1]) < 3 and ranks.get(after[1], _COMMONEST) < _COMMONEST
    )
    if after and not looks_common and source.is_measure(after[1]):
        return True
    if is_label or compiled(_TIME).fullmatch(number):
        return False
    return len(number.partition(".")[2]) == 3 or number[0] == "0" or (is_common and not _numbers_things(before))


def _numbers_things(before: regex.Match[str] | None) -> bool:
    """Whether a common word is long enough to be a noun, as "article" is in a parliament's text."""
    return bool(before and (len(before["word"]) > _LONGEST_LINK or before["stop"]))
