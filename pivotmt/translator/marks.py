"""Quotation marks and brackets: which of them open, and which close."""

from pivotmt.text.patterns import compiled
from pivotmt.translator.segments import Fixed, SpanKind

QUOTES = '"“”„«»「」『』'
SINGLE_QUOTES = "'‘’‚‹›"
# An apostrophe inside a word is none.
MARK = rf"[{QUOTES}‚‹›\p{{Ps}}\p{{Pe}}]|(?<!\w)['‘’]|['’](?!\w)"

_CLOSED_BY = {'"': '"”“', "“": '”"', "„": '“”"', "”": "”", "«": "»", "»": "«»", "「": "」", "『": "』"}
_CLOSED_BY |= {"'": "'’", "‘": "’'", "‚": "‘’", "‹": "›", "›": "‹›"}


def mark_spans(text: str, places: list[int], apostrophe_is_letter: bool) -> list[Fixed]:
    """A span for the mark at each place. A single quote without a partner is an apostrophe, and gets none."""
    kinds: dict[int, SpanKind] = {}
    unclosed: list[int] = []  # quotation marks
    for place in places:
        mark, before, after = text[place], text[place - 1 : place], text[place + 1 : place + 2]
        if mark not in QUOTES + SINGLE_QUOTES:
            kinds[place] = SpanKind.OPENING if compiled(r"\p{Ps}").match(mark) else SpanKind.CLOSING
            continue
        if mark in "'‘’" and apostrophe_is_letter:
            continue
        while mark in QUOTES and unclosed and text[unclosed[-1]] in SINGLE_QUOTES:
            unclosed.pop()
        looks_opening = after.strip() and not before.isalnum() and not compiled(r"\p{Term}|\p{Pe}").match(after)
        if unclosed and mark in _CLOSED_BY[text[unclosed[-1]]] and not (mark in "'’" and not before.strip()):
            opening = unclosed.pop()
            is_inner = mark in SINGLE_QUOTES and bool(unclosed)
            kinds[opening] = SpanKind.OPENING if is_inner else SpanKind.OPENING_QUOTE
            kinds[place] = SpanKind.CLOSING if is_inner else SpanKind.CLOSING_QUOTE
        elif mark in SINGLE_QUOTES:
            unclosed += [place] * bool(mark in _CLOSED_BY and (looks_opening or mark == "‹"))
        elif mark == '"' and before.isdecimal():  # inches, or seconds of arc
            kinds[place] = SpanKind.TEXT
        elif mark in _CLOSED_BY and (looks_opening or _opens_anyway(mark, before, after)):
            unclosed.append(place)
            kinds[place] = SpanKind.OPENING_QUOTE
        else:
            kinds[place] = SpanKind.CLOSING_QUOTE
    return [Fixed(place, place + 1, kind=kind) for place, kind in kinds.items()]


def _opens_anyway(mark: str, before: str, after: str) -> bool:
    """Whether a mark opens although it stands between spaces, as in French, or between letters, as in Chinese."""
    is_apart = after.isspace() and not before.strip()
    return mark in "„「『" or (mark in '«"“' and is_apart) or (mark in "«“" and after.isalnum())
