"""Continues what a user has typed with the part of a draft that it does not cover yet.

It sees only text, so it serves every kind of model. The closer a draft starts to the typed text, the better it does.
"""

import dataclasses
import itertools
from collections import Counter
from collections.abc import Callable, Collection, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

from pivotmt.settings.beam import Beam
from pivotmt.text.patterns import UNSPACED_CHARACTER, WORD_OR_SIGN, compiled
from pivotmt.translator.facts import with_facts_fixed
from pivotmt.translator.segments import Segment, SpanKind

if TYPE_CHECKING:
    from pivotmt.text.text_side import TextSide

Pairs = dict[int, int]  # from the places of typed units to those of equal ones in the draft

# The costs of edits: a typed word that the draft lacks, or has elsewhere; a word of the draft left out, or replaced.
EXTRA, MOVED, OMITTED, REPLACED = 10, 6, 10, 9
_SHORTEST_PASSED = 2  # words of the draft in a row that the user has passed over, and that are then still to come
_LONGEST_TITLE = 3  # letters, as in Mrs.
_NEAR = 5  # words of the draft in which the end of a half-typed one is looked for
_COMMON, _COMMON_SHARE = 50, 0.02  # of the vocabulary: words that may well come twice in a line
_QUOTE = r"[\"\p{Pi}\p{Pf}„]"
_WIDE: dict[str, Any] = {"edges": 60, "candidates": 60, "threshold": 13.0, "table_scan": 64, "table_limit": 64}


class _Unit(NamedTuple):
    """A word, a sign or a fact."""

    key: str  # what it is compared by
    text: str
    gap: str  # the white space before it
    kind: SpanKind | None  # of its fixed span

    @property
    def is_fact(self) -> bool:
        return self.kind is not None and self.kind < SpanKind.OPENING

    @property
    def is_word(self) -> bool:
        return self.kind is None and self.text[0].isalnum()

    @property
    def is_sign(self) -> bool:
        return not (self.is_word or self.is_fact)


def widened(beam: Beam) -> Beam:
    """A beam that reaches the rarer wordings that users type. For one line, width costs little."""
    return dataclasses.replace(beam, **{name: max(getattr(beam, name), least) for name, least in _WIDE.items()})


def completed(source: str, typed: str, draft: Callable[[str, str], str], language: str, writes: "TextSide") -> str:
    """A line's translation that starts with `typed`. `draft` translates a text, given what is typed of it."""
    cells = source.split("\t")
    *done, begun = typed.split("\t", len(cells) - 1)
    cell, *others = cells[len(done) :]
    own = _Splice(draft(cell, begun), language, writes).after(begun, cell)
    return "\t".join([*done, own, *([draft("\t".join(others), "")] if others else [])])


def cheapest_edit(same: Sequence[Collection[int]], extra: Sequence[int], length: int) -> tuple[int, Pairs, int]:
    """The cheapest edit of any start of a draft into the typed words: its cost, its equal words, and that start's end.

    Each typed word has the places in the draft where it is the `same`, and its cost as an `extra` word.
    """
    costs = [[place * OMITTED for place in range(length + 1)]]  # by typed words, and then by words of the draft
    for places, added in zip(same, extra, strict=True):
        above, row = costs[-1], [costs[-1][0] + added]
        for place in range(length):
            row.append(
                min(above[place] + REPLACED * (place not in places), above[place + 1] + added, row[-1] + OMITTED)
            )
        costs.append(row)
    number, cut = len(same), costs[-1].index(least := min(costs[-1]))
    pairs: Pairs = {}
    place = cut
    while number and place:
        is_same = place - 1 in same[number - 1]
        if costs[number][place] == costs[number - 1][place - 1] + REPLACED * (not is_same):
            number, place = number - 1, place - 1
            pairs |= {number: place} if is_same else {}
        elif costs[number][place] == costs[number - 1][place] + extra[number - 1]:
            number -= 1
        else:
            place -= 1
    return least, dict(reversed(pairs.items())), cut


class _Splice:
    """A draft, to be continued from a typed text."""

    def __init__(self, draft: str, language: str, writes: "TextSide") -> None:
        self.draft, self.language, self.writes = draft, language, writes
        self.units = self._units(draft)
        self.places: dict[str, list[int]] = {}
        for place, unit in enumerate(self.units):
            self.places.setdefault(unit.key, []).append(place)

    def after(self, typed: str, source: str) -> str:
        if self.draft.startswith(typed):
            return self.draft
        typed += self._end_of_fact(typed) or self._end_of_word(typed, source)
        given = self._units(typed)
        pairs, cut = self._aligned(given, [self.places.get(unit.key, []) for unit in given])
        rest = self._rest(given, pairs, cut, self._has_ended(given, source))
        parts, before = [typed], pairs.get(len(given) - 1, -2) if given else -1
        for place, following in zip(rest, [*rest[1:], None], strict=False):
            unit = self.units[place]
            if following is not None and _is_pause(unit.text) and not unit.gap:
                is_doubled = following != place + 1 and _is_pause(self.units[following].text)
                if is_doubled or parts[-1][-1].isspace():  # the words that it stood beside are gone
                    continue
            gap = unit.gap if place == before + 1 else _gap(parts[-1], unit)
            text = self.writes.inside_sentence(unit.text) if given and not place else unit.text
            parts.append(gap * (not parts[-1][-1].isspace()) + text)
            before = place
        return "".join(parts) + self.draft[len(self.draft.rstrip()) :] * bool(rest)

    def _units(self, text: str) -> list[_Unit]:
        spans = sorted(with_facts_fixed(Segment(text), (self.language, self.language), self.writes).fixed)
        edges = [0, *(place for span in spans for place in span[:2]), len(text)]
        places: list[tuple[int, int, SpanKind | None]] = [(span.start, span.end, span.kind) for span in spans]
        for start, end in zip(edges[::2], edges[1::2], strict=True):
            places += [(*found.span(), None) for found in compiled(WORD_OR_SIGN).finditer(text, start, end)]
        units, done = [], 0
        for start, end, kind in sorted(places):
            own = text[start:end]
            key = compiled(_QUOTE).sub("'", own.casefold())
            if kind is not None and kind.is_number:  # however its digits are written and grouped
                key = "".join(str(int(digit)) for digit in own if digit.isdecimal())
            units.append(_Unit(key, own, text[done:start], kind))
            done = end
        return units

    def _end_of_fact(self, typed: str) -> str:
        """What a half-typed number or placeholder lacks."""
        given = self._units(typed)[:-1]
        due = Counter(unit.key for unit in self.units) - Counter(unit.key for unit in given)
        facts = [unit.text for unit in self.units if unit.is_fact and due[unit.key]]
        for start in itertools.accumulate((len(unit.gap + unit.text) for unit in given), initial=0):
            begun = typed[start:].lstrip()
            if begun and (fitting := [fact for fact in facts if fact.startswith(begun)]):
                is_word = begun.isalpha() and any(unit.is_word and unit.text.startswith(begun) for unit in self.units)
                return "" if begun in fitting or is_word else fitting[0][len(begun) :]
        return ""

    def _end_of_word(self, typed: str, source: str) -> str:
        """What a half-typed word lacks: as one that is still due, a name in the source, or the language's commonest."""
        given = self._units(typed)
        if not (given and given[-1].is_word) or compiled(rf"\s|{UNSPACED_CHARACTER}").match(typed[-1]):
            return ""
        begun = given[-1].text
        fitting = [
            place for place, unit in enumerate(self.units) if unit.is_word and unit.key.startswith(given[-1].key)
        ]
        pairs, cut = self._aligned(given, [*(self.places.get(unit.key, []) for unit in given[:-1]), fitting])
        cut = pairs.get(len(given) - 1, cut - 1)
        due = [self.units[place].text for place in fitting if cut <= place < cut + _NEAR]
        names = [unit.text for unit in self._units(source)[1:] if unit.is_word and unit.text[0].isupper()]
        words, small = itertools.chain(due, names * begun[0].isupper(), self.writes.vocabulary.words), begun.lower()
        end = next((word[len(begun) :] for word in words if word.lower().startswith(small) and _is_whole(word)), "")
        return end.upper() if len(begun) > 1 and begun.isupper() else end

    def _aligned(self, given: list[_Unit], same: list[list[int]]) -> tuple[Pairs, int]:
        moved = self._moved(given, {})
        extra = [MOVED if number in moved else EXTRA - 2 * unit.is_sign for number, unit in enumerate(given)]
        return cheapest_edit(list(map(set, same)), extra, len(self.units))[1:]

    def _moved(self, given: list[_Unit], pairs: Pairs) -> Pairs:
        """The facts and telling words outside `pairs` that both texts have, with the neighbours that they share."""
        vocabulary, moved, taken = self.writes.vocabulary, dict(pairs), set(pairs.values())
        common = min(_COMMON, _COMMON_SHARE * len(vocabulary))

        def join(number: int, place: int) -> bool:
            is_free = 0 <= number < len(given) and number not in moved and place not in taken
            if is_joined := is_free and place in self.places.get(given[number].key, ()):
                moved[number] = place
                taken.add(place)
            return is_joined

        for number, unit in enumerate(given):
            if unit.is_fact or (unit.is_word and vocabulary.index.get(unit.text.lower(), common) >= common):
                if (place := next((own for own in self.places.get(unit.key, ()) if join(number, own)), None)) is None:
                    continue
                for step in 1, -1:
                    distance = step
                    while join(number + distance, place + distance):
                        distance += step
        return {number: place for number, place in moved.items() if number not in pairs}

    def _rest(self, given: list[_Unit], pairs: Pairs, cut: int, has_ended: bool) -> list[int]:
        """The draft after the cut, less what was typed ahead of its turn, and with what was passed over at its end."""
        units, moved = self.units, self._moved(given, pairs)
        used = {*pairs.values(), *moved.values()}
        stop = len(units)  # where the final stop starts
        while stop and _is_pause(units[stop - 1].text):
            stop -= 1
        cut = len(units) if has_ended else cut
        passed: list[int] = []
        for (first, start), (last, end) in itertools.pairwise([(-1, -1), *pairs.items(), (len(given), cut)]):
            left = [place for place in range(start + 1, end) if place not in used]
            instead = sum(number not in moved for number in range(first + 1, last))
            is_due = not has_ended and sum(units[place].is_word for place in left) >= _SHORTEST_PASSED + 2 * instead
            passed += [place for place in left if is_due or units[place].is_fact]
        later = [place for place in range(cut, len(units)) if place not in used]
        return self._paired(given, [p for p in later if p < stop] + passed + [p for p in later if p >= stop])

    def _has_ended(self, given: list[_Unit], source: str) -> bool:
        """Whether most of a line is typed, up to a last stop that is not that of a title or an initial."""
        if 2 * len(given) <= max(len(self.units), 2) or not _stops(given[-1:]):
            return False
        is_title = given[-2].text.istitle() and len(given[-2].text) <= _LONGEST_TITLE
        return not is_title and _stops(given) >= min(_stops(self.units), _stops(self._units(source)))

    def _paired(self, given: list[_Unit], rest: list[int]) -> list[int]:
        """The rest without the closing marks whose opening ones the user has left out."""
        marks = Counter(unit.key for unit in given)
        depth = marks["'"] % 2 + sum(marks[opening] - marks[closing] for opening, closing in ("()", "[]"))
        kept = []
        for place in rest:
            kind = self.units[place].kind or SpanKind.TEXT
            if depth > 0 or not kind.closes:
                kept.append(place)
                depth += kind.opens - kind.closes
        return kept


def _stops(units: list[_Unit]) -> int:
    """How many of the units end a sentence."""
    return sum(bool(compiled(r"\p{STerm}").match(unit.text)) for unit in units)


def _is_pause(text: str) -> bool:
    return bool(compiled(r"\p{Term}").match(text))


def _is_whole(word: str) -> bool:
    """Whether an entry of a vocabulary is a word, without a subword's mark or a factor."""
    return bool(compiled(r"[\p{L}\p{M}\p{N}]+").fullmatch(word))


def _gap(before: str, unit: _Unit) -> str:
    """The space that a unit needs after a text that it did not follow in the draft."""
    if compiled(rf"{UNSPACED_CHARACTER}|[\-'’\p{{Ps}}\p{{Pi}}¿¡]").match(before[-1]):
        return ""
    opens = not unit.is_sign or (unit.kind is not None and unit.kind.opens)
    return unit.gap or " " * (opens and not compiled(UNSPACED_CHARACTER).match(unit.text))
