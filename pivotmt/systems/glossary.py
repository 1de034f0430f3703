"""A user's terms, and the model that always translates them as the user says."""

import bisect
import dataclasses
import itertools
import logging
import math
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import torch
from torch import Tensor

from pivotmt.errors import InputError
from pivotmt.settings.beam import Beam
from pivotmt.settings.tuning import TuningSettings
from pivotmt.storage import stored
from pivotmt.systems.candidates import Candidates, Translation
from pivotmt.systems.factored.factored_pair import input_factors
from pivotmt.systems.phrase.pair import PhraseBased
from pivotmt.systems.phrase.spans import SPACED_CHARACTER, MarkedLine, Term
from pivotmt.text.factors import SEPARATOR
from pivotmt.text.patterns import UNSPACED_LETTER, compiled, lower, normalize, unmarked
from pivotmt.text.tokenizer import Tokenizer
from pivotmt.translator.contract import Search, Translator, as_lines, parts_of
from pivotmt.translator.dev import DevSet

if TYPE_CHECKING:  # translating must not wait for the readers to be imported
    from pivotmt.corpus.formats.tables import Rows

logger = logging.getLogger(__name__)

Entry = tuple[str, str, str]  # its place, for messages; the term; the translation

_ROWS_TO_JUDGE_BY = 200
_CLEARLY = 5  # times as common, or as many rows


@dataclass(frozen=True, eq=False)
class Glossary:
    """A table of terms. It may have many languages, so its columns are chosen once a model names two."""

    sheets: dict[str, "Rows"]

    def entries(self, source: str, target: str) -> list[Entry]:
        from pivotmt.corpus.formats.columns import table_pairs

        try:
            tables = table_pairs(self.sheets, (source, target), ())
        except InputError as error:  # the settings for a corpus's columns do not apply here
            raise InputError(str(error).partition(", or choose them with")[0]) from None
        entries = [(own.place(row), own.source[row], own.target[row]) for own in tables for row in range(len(own))]
        whole = [entry for entry in entries if all(entry)]
        if not whole:
            raise InputError(f"{', '.join(self.sheets) or 'the glossary'} has no row with a term and its translation")
        if left_out := [entry[0] for entry in entries if not all(entry)]:
            logger.warning("left out %d terms with an empty side (the first: %s)", len(left_out), left_out[0])
        return whole


def read_glossary(path: str | os.PathLike[str], encoding: str = "utf-8") -> Glossary:
    """A TSV, CSV or Excel file with a term and its translation in each row."""
    from pivotmt.corpus.formats.tables import read_sheets

    return Glossary(read_sheets(os.fspath(path), encoding))


def with_glossary(model: Translator, glossary: Glossary | Mapping[str, str]) -> "WithGlossary":
    if isinstance(glossary, Glossary):
        entries = glossary.entries(model.source, model.target)
        _refuse_swapped(entries, model)
    elif isinstance(glossary, Mapping) and all(isinstance(text, str) for pair in glossary.items() for text in pair):
        entries = [(f"entry {number}", *pair) for number, pair in enumerate(glossary.items(), 1)]
    else:
        raise InputError("a glossary is a dictionary from strings to strings, or what read_glossary gives for a file")
    terms = _checked(entries, _tokenizer(model).dotless)
    if isinstance(model, WithGlossary):
        terms = dict(zip(model.terms, model.translations, strict=True)) | terms
        model = model.model
    keys = sorted(terms)
    return WithGlossary(model, keys, [terms[key] for key in keys])


def _refuse_swapped(entries: Sequence[Entry], model: Translator) -> None:
    """Read the wrong way round, a glossary would match nothing, and nobody would notice."""
    pairs = parts_of(model, PhraseBased)
    source, target = pairs[0].model.table.source_vocabulary.index, pairs[-1].model.table.target_vocabulary.index

    def leaning(text: str) -> int:
        """Above 0 if more of its words are clearly the source's than the target's. Ids rise as counts fall."""
        ranks = [(source.get(word, math.inf), target.get(word, math.inf)) for word in lower(normalize(text)).split()]
        return sum((_CLEARLY * own < other) - (_CLEARLY * other < own) for own, other in ranks)

    rows = [(leaning(term), leaning(meaning)) for _, term, meaning in entries[:: len(entries) // _ROWS_TO_JUDGE_BY + 1]]
    swapped = sum(left < 0 < right for left, right in rows)
    if swapped > _CLEARLY * sum(left > 0 or right < 0 for left, right in rows):
        raise InputError(
            f"{entries[0][0]}: the glossary seems to go from {model.target} to {model.source}; "
            f"put the {model.source} terms first, or head each column with its language"
        )


def _tokenizer(model: Translator) -> Tokenizer:
    """The one that first reads a model's input."""
    return parts_of(model, PhraseBased)[0].processing.source


def _keys(texts: Iterable[str], dotless: bool) -> list[str]:
    """What terms are matched by: lower case, with spaces only where they part two words."""
    text = lower(normalize("\n".join(" ".join(text.split()) for text in texts)), dotless).replace("ς", "σ")
    return compiled(f" (?:(?<!{SPACED_CHARACTER} )|(?!{SPACED_CHARACTER}))").sub("", text).split("\n")


def _checked(entries: Sequence[Entry], dotless: bool) -> dict[str, str]:
    """The translations by key."""
    first: dict[str, Entry] = {}
    for (place, term, translation), key in zip(entries, _keys((entry[1] for entry in entries), dotless), strict=False):
        translation = " ".join(translation.split())
        if not (key and normalize(translation).strip()):
            raise InputError(f"{place} of the glossary has an empty side; give both the term and its translation")
        earlier_place, _, earlier = first.setdefault(key, (place, term, translation))
        if earlier != translation and normalize(earlier) != normalize(translation):
            raise InputError(
                f"{place}: '{term}' is translated as '{translation}', but as '{earlier}' in {earlier_place}; "
                "keep one of them, since a term has one translation whatever its case"
            )
    return {key: entry[2] for key, entry in first.items()}


@stored("with-glossary")
@dataclass(frozen=True, eq=False, repr=False)
class WithGlossary(Translator):
    model: Translator
    terms: list[str]  # their keys, sorted
    translations: list[str]

    def __post_init__(self) -> None:
        object.__setattr__(self, "source", self.model.source)
        object.__setattr__(self, "target", self.model.target)

    @property
    def device(self) -> torch.device:
        return self.model.device

    @cached_property
    def _words(self) -> Tokenizer:
        """A term is made of whole words, however the model cuts them further."""
        return dataclasses.replace(_tokenizer(self.model), subwords=None, split_hyphens=False)

    def _marked(self, lines: list[str], tokenized: bool) -> list[str]:
        tokenizer = Tokenizer.whitespace() if tokenized else self._words
        text = tokenizer.split(lines, self.device)
        # A script without spaces shows no words, so a term may start at any of its letters.
        units = [[form] if tokenizer.pretokenized else _letters_if_unspaced(form) for form in text.forms]
        distinct = list(dict.fromkeys(itertools.chain.from_iterable(units)))
        surfaces = [unit.partition(SEPARATOR)[0] for unit in distinct] if input_factors(self.model) else distinct
        keys = dict(zip(distinct, _keys(map(unmarked, surfaces), self._words.dotless), strict=False))
        marked = []
        for line, forms, glued in zip(
            lines, text.sentences.tolist(), text.sentences.with_values(text.glued).tolist(), strict=True
        ):
            own = [unit for form in forms for unit in units[form]]
            gaps = [
                "" if joined or place else " "
                for form, joined in zip(forms, glued, strict=True)
                for place in range(len(units[form]))
            ]
            matches = list(self._matches([keys[unit] for unit in own], gaps))
            marked.append(self._line(own, gaps, matches) if matches else line)
        return marked

    def _matches(self, keys: list[str], gaps: list[str]) -> Iterator[tuple[int, int, int]]:
        """From left to right, the longest term at each place, as (start, stop, its number)."""
        start, parts_words = 0, compiled(SPACED_CHARACTER + "{2}").fullmatch
        while start < len(keys):
            key, stop, longest = keys[start], start + 1, None
            while key and (number := bisect.bisect_left(self.terms, key)) < len(self.terms):
                if self.terms[number] == key:
                    longest = start, stop, number
                if stop == len(keys) or not self.terms[number].startswith(key):
                    break
                key += (gaps[stop] if parts_words(key[-1] + keys[stop][:1]) else "") + keys[stop]
                stop += 1
            if longest:
                yield longest
            start = longest[1] if longest else start + 1

    def _line(self, units: list[str], gaps: list[str], matches: list[tuple[int, int, int]]) -> MarkedLine:
        spaced = list(map(str.__add__, ["", *gaps[1:]], units))
        parts: list[str | Term] = []
        done = 0
        for start, stop, number in matches:
            term = Term("".join(spaced[start:stop]).lstrip(), self.translations[number], self.target)
            parts += ["".join(spaced[done:start]) + (gaps[start] if start else ""), term]
            done = stop
        return MarkedLine.of([*parts, "".join(spaced[done:])])

    def translate(self, lines: Sequence[str], preset: str | Beam = "default", *, tokenized: bool = False) -> list[str]:
        return list(
            map(str, self.model.translate(self._marked(as_lines(lines), tokenized), preset, tokenized=tokenized))
        )

    def candidates(self, lines: list[str], n: int, search: Search) -> Candidates:
        found = self.model.candidates(self._marked(lines, search.tokenized), n, search)

        def finish(rows: Tensor) -> list[Translation]:
            return list(map(_without_marks, found.finish(rows)))

        return dataclasses.replace(found, finish=finish)

    def tuned(self, dev: DevSet, settings: TuningSettings) -> "WithGlossary":
        return dataclasses.replace(self, model=self.model.tuned(dev, settings))

    def describe(self) -> dict[str, Any]:
        return self.model.describe() | {"glossary_terms": len(self.terms)}

    def look_up(self, phrase: str) -> list[dict[str, Any]]:
        """The model's own entries, which a term overrides."""
        return self.model.look_up(phrase)


def _letters_if_unspaced(word: str) -> list[str]:
    return compiled(r"\X").findall(word) if compiled(UNSPACED_LETTER).match(word) else [word]


def _without_marks(translation: Translation) -> Translation:
    """So that a text that is translated again is only a text."""
    hops = tuple(dataclasses.replace(hop, text=str(hop.text)) for hop in translation.hops)
    pivots = tuple(map(str, translation.pivot_texts))
    return dataclasses.replace(translation, text=str(translation.text), pivot_texts=pivots, hops=hops)
