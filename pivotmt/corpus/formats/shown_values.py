"""A workbook's numbers and dates as its cells show them, from their number formats."""

import datetime
import decimal
import locale
import re
from fractions import Fraction

from babel import dates, localedata, numbers

_TOKEN = re.compile(
    r'"[^"]*"|[\\_*].|\[[^\]]*\]|(?i:general|am/pm|y+|m+|d+|h+|s+)|[#0?]+/[?\d]+|\.?[#0?][#0?,.]*(?:[eE][+-]0+)?|.'
)
_SECTION = re.compile(r';(?=(?:[^"]*"[^"]*")*[^"]*$)')
_DATE_FIELDS = {"y": "yy", "yyy": "yyyy", "ddd": "EEE", "dddd": "EEEE", "am/pm": "a"}
_SECONDS = {"h": 3600, "m": 60, "s": 1}


def shown(value: object, code: str) -> str:
    """A value in a cell's number format. A file stores no locale, so all is English but a format's own months."""
    if isinstance(value, bool):
        return str(value).upper()
    named = re.search(r"\[\$[^\]-]*-([0-9A-Fa-f]+)\]", code)
    language = locale.windows_locale.get(int(named[1], 16) & 0xFFFF, "en") if named else "en"
    sections = _SECTION.split(code)
    if isinstance(value, int | float):
        section = 1 if value < 0 and len(sections) > 1 else 2 if value == 0 and len(sections) > 2 else 0
        return "-" * (value < 0 and not section) + _number(abs(value), _TOKEN.findall(sections[section]))
    if isinstance(value, datetime.timedelta):
        return _duration(round(value.total_seconds()), _TOKEN.findall(sections[0]))
    if isinstance(value, datetime.date | datetime.time):
        return _moment(value, _TOKEN.findall(sections[0]), language if localedata.exists(language) else "en")
    return str(value)


def _literal(token: str) -> str:
    if token[0] == "[":  # a currency's sign, or else a colour or a condition
        return token[2:-1].partition("-")[0] * token.startswith("[$")
    return {'"': token[1:-1], "\\": token[1:], "_": "", "*": ""}.get(token[0], token)


def _number(value: float, tokens: list[str]) -> str:
    exact = decimal.Decimal(f"{value:.15g}") * 100 ** tokens.count("%")  # Excel keeps 15 digits
    places = [place for place, token in enumerate(tokens) if re.match(r"\.?[#0?]|(?i:general)|@", token)]
    texts = list(map(_literal, tokens))
    if places and "/" in (last := tokens[places[-1]]):
        below = last.partition("/")[2]
        size = int(below) if below.isdecimal() else 0
        whole, rest = divmod(Fraction(exact), 1) if len(places) > 1 else (0, Fraction(exact))
        part = rest.limit_denominator(10 ** len(below) - 1)
        texts[places[0]] = str(whole) * bool(whole or not rest)
        texts[places[-1]] = (f"{round(rest * size)}/{size}" if size else str(part)) * bool(rest)
    elif len(places) > 1:  # digits dealt out from the right, as in a telephone number
        digits = str(round(exact))
        for place in reversed(places):
            cut = 0 if place == places[0] else max(len(digits) - len(tokens[place]), 0)
            texts[place], digits = digits[cut:].zfill(tokens[place].count("0")), digits[:cut]
    elif places:
        texts[places[0]] = _digits(exact, tokens[places[0]])
    return "".join(texts).strip()


def _digits(value: decimal.Decimal, pattern: str) -> str:
    if pattern.lower() in ("general", "@"):
        return f"{value:f}"
    digits = pattern.rstrip(",")  # each comma at the end divides by 1,000
    with decimal.localcontext(rounding=decimal.ROUND_HALF_UP, prec=400):
        value /= 1000 ** (len(pattern) - len(digits))
        return numbers.format_decimal(value, digits.replace("?", "#").upper(), locale="en")


def _duration(seconds: int, tokens: list[str]) -> str:
    def field(token: str) -> str:
        if not (unit := re.fullmatch(r"\[?(([hms])\2*)\]?", token.lower())):
            return _literal(token)
        count = seconds // _SECONDS[unit[2]]
        return str(count if token[0] == "[" else count % 60).zfill(len(unit[1]))

    return "".join(map(field, tokens))


def _moment(value: datetime.date | datetime.time, tokens: list[str], language: str) -> str:
    fields = {place: token.lower() for place, token in enumerate(tokens) if re.match(r"(?i)[ymdhs]|am/", token)}
    kinds, texts = "".join(field[0] for field in fields.values()), list(map(_literal, tokens))
    if isinstance(value, datetime.time):
        value = datetime.datetime.combine(datetime.date(1899, 12, 31), value)
    for number, (place, field) in enumerate(fields.items()):
        is_minute = len(field) < 3 and (kinds[:number].endswith("h") or kinds[number + 1 :].startswith("s"))
        is_upper = (field[0] == "m" and not is_minute) or (field[0] == "h" and "a" not in kinds)
        pattern = _DATE_FIELDS.get(field, field.upper() if is_upper else field)
        texts[place] = dates.format_datetime(value, pattern, locale=language)
    return "".join(texts)
