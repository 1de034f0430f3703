"""Tokens that stand in for fixed spans while a pair decodes, so that the table and the LM still know what goes around.

An unseen 1987 reads as 2000, 3,125 as 1,5, and %(name)s as %s. The span's own text then takes their place.
"""

import functools
import re
from collections import Counter, defaultdict
from collections.abc import Mapping
from dataclasses import dataclass

from pivotmt.phrases.table import PhraseTable
from pivotmt.tensors.segments import take, where_true
from pivotmt.text.patterns import compiled, lower
from pivotmt.text.text_side import TextSide
from pivotmt.text.vocabulary import Text
from pivotmt.translator.segments import Fixed, SpanKind

_WORDS = r"\w++(?:[ .,:'’\-]\w++)*+"  # which the table may know as they are
_OPAQUE = "{0}"
_DECADE = re.compile(r"(?:[12]\d)?[1-9]0")
_LAST_WORD = r"(?r)(\p{L}+)\s"
_WELL_KNOWN = 0.3  # the share of a vocabulary whose words have contexts enough
_TRIED = 20  # numbers of one shape


@dataclass(frozen=True, eq=False)
class StandIns:
    reads: TextSide
    writes: TextSide

    def of(self, span: Fixed, text: str, final: str) -> tuple[str, str]:
        """What to read for a span with this text, and what to write for its final text."""
        if span.kind.is_number:
            return self._number(text, final)
        if span.kind in (SpanKind.OPENING_QUOTE, SpanKind.CLOSING_QUOTE):
            return self.reads.quote(span.kind.opens, text), final
        if span.translation or span.kind in (SpanKind.OPENING, SpanKind.CLOSING) or compiled(_WORDS).fullmatch(text):
            return text, final
        return (text, text) if self._is_shared(text) and len(text) > 1 and text[0] in "%{" else (self._placeholder,) * 2

    def decades(self, numbers: Mapping[int, tuple[str, Fixed]], table: PhraseTable) -> dict[int, str]:
        """Of some numbers in their lines, those that the table gives an ending after the word before, as in 1990s."""
        phrases = {
            key: [lower(before[1]), number]
            for key, (line, span) in numbers.items()
            if _DECADE.fullmatch(number := line[span.start : span.end])
            and self._decade_ending
            and (before := compiled(_LAST_WORD).match(line, 0, span.start))
        }
        if not phrases:
            return {}
        wanted = Text.from_tokens(list(phrases.values()), table.device).in_vocabulary(table.source_vocabulary)
        first, counts = table.row_ranges(wanted)
        listed, words = where_true(counts > 0), table.target_vocabulary.words
        keys = map(list(phrases).__getitem__, listed.tolist())
        return {
            key: decade
            for key, best in zip(keys, take(table.targets, take(first, listed)).tolist(), strict=True)
            for decade in [phrases[key][1] + self._decade_ending]
            if any(words[word].endswith(decade) for word in best if word)
        }

    @functools.cached_property
    def _decade_ending(self) -> str:
        """The letters that the target most often writes after a round year."""
        words = (word for word in self.writes.vocabulary.words if word[0].isdecimal())
        endings = Counter(found[1] for word in words if (found := re.fullmatch(r"\d\d[1-9]0('?[^\W\d]+)", word)))
        return next((ending for ending, count in endings.most_common(1) if count > 1), "")

    def _is_shared(self, token: str) -> bool:
        return token in self.reads.vocabulary.index and token in self.writes.vocabulary.index

    @functools.cached_property
    def _placeholder(self) -> str:
        own = (word for word in self.reads.vocabulary.words[:1000] if re.fullmatch(r"%s|\{\w*\}|%\(\w+\)s", word))
        return next(filter(self._is_shared, own), _OPAQUE)

    @functools.cached_property
    def _numbers(self) -> dict[str, list[str]]:
        """The source's numbers by their shapes, the commonest first. The word after 1 would be a singular."""
        numbers = defaultdict(list)
        for word in self.reads.vocabulary.words:
            if word[0].isdecimal() and word != "1" and word.strip("0"):
                numbers[_shape(word)].append(word)
        return numbers

    def _number(self, text: str, final: str) -> tuple[str, str]:
        ranks, written = self.reads.vocabulary.index, self.writes.vocabulary.index
        if final in written and ranks.get(text, len(ranks)) < _WELL_KNOWN * len(ranks):
            return text, final
        for source, target in (text, final), ("000", "000"), ("00", "00"), ("0", "0"):
            for number in self._numbers.get(_shape(source), ())[:_TRIED]:
                digits = iter(re.findall(r"\d", number))
                if (other := re.sub(r"\d", lambda _, own=digits: next(own, ""), target)) in written:  # type: ignore[misc]
                    return number, other
        return "0", "0"


def _shape(number: str) -> str:
    return re.sub(r"\d", "0", number)
