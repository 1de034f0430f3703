"""How a glossary's terms pass through one pair.

A line carries its terms with it, so strategies pass it from hop to hop like any other. The last hop writes each
term's translation. An earlier one writes its own translation of the term, and marks that for the next.
"""

import itertools
import uuid
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import torch

from pivotmt.decode.derivations import PAIR, SOURCE_LENGTH, SOURCE_START, TARGET_LENGTH
from pivotmt.decode.terms import Terms, TextWithTerms
from pivotmt.phrases.table import LONGEST_PHRASE, PhraseTable
from pivotmt.tensors.ragged import Ragged
from pivotmt.tensors.segments import offsets_of, segment_sum, take, where_true
from pivotmt.text.patterns import UNSPACED_LETTER, Kind, capitalize, compiled, kind_of, lower, unmarked
from pivotmt.text.vocabulary import Text

SPACED_CHARACTER = rf"[\w--{UNSPACED_LETTER}--[\p{{M}}&&\p{{Line_Break=Complex_Context}}]]"

# A placeholder is one token that is never cut, guessed or transliterated. No text holds this one.
_MASK = f"{{term{uuid.uuid4().hex}}}"
_SENTENCE_START = r"(?r)(?:^|\p{Sentence_Terminal})\W*"
_LONGEST_GAP = 20  # characters between two sentences


class Term(NamedTuple):
    text: str  # as it stands in its line
    translation: str
    language: str  # of the translation


class MarkedLine(str):
    """A line that knows which of its parts are terms."""

    parts: tuple[str | Term, ...]

    @staticmethod
    def of(parts: Iterable[str | Term]) -> "MarkedLine":
        parts = tuple(parts)
        line = MarkedLine("".join(part.text if isinstance(part, Term) else part for part in parts))
        line.parts = parts
        return line


def terms_in(lines: Iterable[str]) -> list[Term]:
    return [part for line in lines if isinstance(line, MarkedLine) for part in line.parts if isinstance(part, Term)]


def outside_terms(line: str, change: Callable[[str], str]) -> str:
    if not isinstance(line, MarkedLine):
        return change(line)
    return MarkedLine.of(part if isinstance(part, Term) else f" {change(part)} " for part in line.parts)


def masked(line: str) -> str:
    """The line with one token for each term. It keeps the term's capital, which the sentence splitter reads."""
    if not isinstance(line, MarkedLine):
        return line
    masks = f" {_MASK} ", f" {_MASK.replace('term', 'Term')} "
    return "".join(masks[not part.text[0].islower()] if isinstance(part, Term) else part for part in line.parts)


def unmasked(text: Text, sources: Sequence[list[str]], translations: Sequence[list[str]]) -> TextWithTerms:
    """The tokens of masked lines, with each term's own tokens in the place of its mask."""
    device, count = text.device, len(sources)
    is_mask = torch.tensor([word.lower() == _MASK for word in text.vocabulary.words], device=device)
    places = where_true(take(is_mask, text.sentences.values))
    assert len(places) == count
    words = Text(text.vocabulary, Ragged.from_lengths(text.sentences.values, torch.ones_like(text.sentences.values)))
    rows = Text.concatenate([words, Text.from_tokens([*map(_shortened, [*sources, *translations])], device)])
    own = torch.arange(len(words), len(words) + count, device=device)
    expanded = rows.sentences.select(torch.arange(len(words), device=device).index_copy_(0, places, own))
    return TextWithTerms(
        rows.vocabulary,
        expanded.join(text.sentences.offsets),
        take(expanded.offsets, places),
        take(expanded.lengths, places),
        rows.sentences.select(own + count),
    )


def with_final_stop_joined(tokens: list[str]) -> list[str]:
    """As a token of its own, the stop of "Acme Inc." would end the sentence and give the next word a capital."""
    ends = len(tokens) > 1 and kind_of(tokens[-1]) == Kind.TERMINAL
    return [*tokens[:-2], tokens[-2] + tokens[-1]] if ends else tokens


def _shortened(tokens: list[str]) -> list[str]:
    """A term must fit in a phrase, so the middle of a long one becomes one token. The LM still sees both ends."""
    end = (LONGEST_PHRASE - 1) // 2
    return tokens if len(tokens) <= LONGEST_PHRASE else [*tokens[:end], " ".join(tokens[end:-end]), *tokens[-end:]]


@dataclass(frozen=True, eq=False)
class FoundTerms:
    """The terms in H translations."""

    tokens: list[list[str]]  # of each translation
    spans: list[list[tuple[int, int, Term]]]  # in each, from left to right: the first token, the stop, the term
    phrases: Ragged  # the decoder's records, where a term is a known word and one token long

    @staticmethod
    def of(words: Text, phrases: Ragged, located: Terms, terms: Sequence[Term], table: PhraseTable) -> "FoundTerms":
        """`phrases` holds every phrase of `words`, with starts that count as those of `located` do."""
        records = phrases.values.clone()
        record, term = located.within(records[:, SOURCE_START], records[:, SOURCE_LENGTH])
        pair, start = take(records[:, PAIR], record), take(records[:, SOURCE_START], record)
        place, listed = take(offsets_of(records[:, TARGET_LENGTH]), record), where_true(pair >= 0)
        place.scatter_add_(0, listed, located.places(table, *(take(own, listed) for own in (pair, start, term))))
        row, lengths = take(phrases.owners(), record), take(located.wanted_lengths, term)
        place -= take(words.sentences.offsets, row)
        spans: list[list[tuple[int, int, Term]]] = [[] for _ in range(len(words))]
        for own, first, length, number in sorted(torch.stack([row, place, lengths, term], dim=1).tolist()):
            spans[own].append((first, first + length, terms[number]))
        records[:, TARGET_LENGTH] -= segment_sum(lengths - 1, record, len(records))
        records[:, PAIR].index_fill_(0, record, 0)
        return FoundTerms(words.tokens(), spans, phrases.with_values(records))

    def shown(self, language: str, device: torch.device) -> Text:
        """The tokens that `phrases` counts."""
        rows = [list(tokens) for tokens in self.tokens]
        for tokens, spans in zip(rows, self.spans, strict=True):
            for start, stop, term in reversed(spans):
                tokens[start:stop] = [term.translation if term.language == language else " ".join(tokens[start:stop])]
        return Text.from_tokens(rows, device)

    def written(self, lines: Sequence[str], language: str, *, restored: bool, dotless: bool) -> list[str]:
        """The finished lines with their terms marked and, if `language` is theirs, spelt as the glossary has them."""

        def write(line: str, tokens: list[str], spans: list[tuple[int, int, Term]]) -> str:
            bounds = _character_bounds(line, map(unmarked, tokens) if restored else tokens)
            parts: list[str | Term] = []
            done = 0
            for first, stop, term in spans:
                start, end = bounds[first][0], bounds[stop - 1][1]
                text = line[start:end]
                if term.language == language:
                    opens = restored and _opens_sentence(line, start, end) and term.translation.split()[0].islower()
                    text = capitalize(term.translation, dotless) if opens else term.translation
                parts += [line[done:start], _gap(line, start), term._replace(text=text), _gap(line, end)]
                done = end
            return MarkedLine.of([*parts, line[done:]])

        rows = zip(lines, self.tokens, self.spans, strict=True)
        return [write(line, tokens, spans) if spans else line for line, tokens, spans in rows]


def _size(text: str) -> int:
    """A length that neither case nor spacing changes."""
    return len(lower(text).casefold().replace(" ", ""))


def _character_bounds(line: str, tokens: Iterable[str]) -> list[tuple[int, int]]:
    """Where each token stands in the line that was written from them."""
    sizes = {character: _size(character) for character in set(line)}
    places = [place for place, character in enumerate(line) for _ in range(sizes[character])]
    ends = itertools.accumulate(map(_size, tokens), initial=0)
    return [(places[start], places[stop - 1] + 1) for start, stop in itertools.pairwise(ends)]


def _opens_sentence(line: str, start: int, end: int) -> bool:
    """A capital alone may be the model's habit for the word, and a full stop alone an abbreviation's."""
    capital = compiled(r"\W*+[\p{Lu}\p{Lt}]").match(line, start, end)
    return bool(capital and compiled(_SENTENCE_START).match(line, max(start - _LONGEST_GAP, 0), start))


def _gap(line: str, place: int) -> str:
    """A space, if a piece of a word would otherwise run into a term."""
    return " " if place and compiled(SPACED_CHARACTER + "{2}").match(line, place - 1) else ""
