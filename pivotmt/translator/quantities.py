"""The fixed spans of a number: whether it is a quantity, whose separators change, and the words that belong to it."""

from collections.abc import Mapping

import regex

from pivotmt.text.numbers import Numerals, with_digits
from pivotmt.text.patterns import SPACED_CHARACTER, compiled, lower
from pivotmt.translator.segments import Fixed, SpanKind

_COMMONEST = 200  # words; a number after one of them is not a version's or an article's
_REACH = 40  # characters in which a neighbouring word is sought
_ENDING = rf"-?{SPACED_CHARACTER}"
# A unit whose case matters, as in 5 mW; or the mark without which a time would be twelve hours out.
_HALF_DAY = r"(?<=(?<![\d.:])(?:0?\d|1[01])(?:[.:]\d\d)?\s?)[pP]|(?<=12(?:[.:]\d\d)?\s?)[aA]"
_INSEPARABLE = rf"\s?(?:\p{{Ll}}\p{{Lu}}\p{{L}}{{0,2}}+|(?:{_HALF_DAY})\.?[mM])(?!\w)(?:(?<=\.[mM])\.(?=\s\p{{Ll}}|,))?"
_TIME = r"(?:[01]?\d|2[0-4])\.[0-5]\d"
_BEFORE = r"(?r)(?P<word>[\p{L}\p{M}]++|\p{Sc})(?P<stop>\.?)\s?"
_AFTER = r"[\s\-]?([\p{L}\p{M}]++|\S)"


def number_spans(found: regex.Match[str], languages: tuple[str, str], ranks: Mapping[str, int]) -> list[Fixed]:
    """The spans for a match with a `number`, and perhaps a `sign`. `ranks` are those of the source's words."""
    text, number, (start, end) = found.string, found["number"], found.span()
    source, target = map(Numerals.of, languages) if number.isdecimal() or len(number) < _REACH else (None, None)
    if source and target and (month := _month(text, start, source)):
        return [Fixed(start, start + len(source.months[month]), target.months[month], languages[1])]
    if tail := compiled(_INSEPARABLE).match(text, end):
        end = tail.end()
    elif compiled(_ENDING).match(text, end) and not set(number) & set(".,"):
        return []  # a word such as 1er or 5-year, whose digits the decoder keeps
    neutral = source and source.neutral(number)
    if not (source and neutral and _is_quantity(found, source, ranks)):
        return [Fixed(start, end, kind=SpanKind.NUMBER)]
    spans = [Fixed(start, end, (found["sign"] or "") + neutral + text[found.end() : end], kind=SpanKind.QUANTITY)]
    words = compiled(r"\s?+(?P<two>(?P<one>[\p{L}\p{M}]++)(?: [\p{L}\p{M}]++)?)").match(text, end)
    if words and target:
        for size in "two", "one":
            if (power := source.scales.get(lower(words[size]))) and (word := target.scale_word(power, neutral)):
                return [*spans, Fixed(words.start(size), words.end(size), word, languages[1])]
    return spans


def _month(text: str, start: int, source: Numerals) -> int | None:
    """The month whose name starts here, in a language that writes 9月."""
    if not source.months[1][0].isdecimal():
        return None
    return next(
        (month for month, name in source.months.items() if text.startswith(name, start) and not name.isdecimal()), None
    )


def _is_quantity(found: regex.Match[str], source: Numerals, ranks: Mapping[str, int]) -> bool:
    """Whether a number is an amount. Only one with a decimal point may also be a version, a section or a time."""
    text, number = found.string, with_digits(found["number"])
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
    return len(number.partition(".")[2]) == 3 or number[0] == "0" or (is_common and not _numbers_things(before, ranks))


def _numbers_things(before: regex.Match[str] | None, ranks: Mapping[str, int]) -> bool:
    """Whether a common word is long enough to be a noun, as "article" is in a parliament's text."""
    return bool(before and (len(before["word"]) > 4 or before["stop"]))
