"""Punctuation, numbers and placeholders that chance links gave another meaning, as "srp." and "Jul" give the stop."""

import dataclasses
import unicodedata

import torch

from pivotmt.phrases import PhraseTable
from pivotmt.tensors.packed import Rising
from pivotmt.tensors.ragged import Ragged
from pivotmt.tensors.segments import expand_ranges, take, where_true
from pivotmt.text.patterns import Kind, kind_of, signs_as_letters

_SURE = 3  # occurrences, after which "," may well be "and", and "15h00" may be "3 p.m."
_SHORT_NUMBER = 2  # characters; such a number may be written out
_PUNCTUATION = (Kind.TERMINAL, Kind.COMMA, Kind.OPENING, Kind.CLOSING, Kind.JOINING, Kind.DOUBLE_QUOTE)
_JUDGED = (*_PUNCTUATION, Kind.NUMBER, Kind.VERBATIM)


def without_misread_symbols(table: PhraseTable, letters: str) -> PhraseTable:
    """The table without pairs that misread a symbol. A token left with none is copied."""
    marked = (word for word in table.source_vocabulary.words if not word.isalpha())
    symbols = [word for word in marked if kind_of(signs_as_letters(word, letters)) in _JUDGED]
    ids = table.source_vocabulary.ids(symbols, table.device)
    owners, rows = expand_ranges(*table.row_ranges(Ragged.from_lengths(ids, torch.ones_like(ids))))
    rare = where_true(take(table.counts, rows) < _SURE)
    owners, rows, words = take(owners, rare), take(rows, rare), table.target_vocabulary.words
    misread = [
        row
        for row, owner, target in zip(rows.tolist(), owners.tolist(), take(table.targets, rows).tolist(), strict=True)
        if not _is_faithful(symbols[owner], [words[word] for word in target if word])
    ]
    if not misread:
        return table
    keep = torch.ones(len(table), dtype=torch.bool, device=table.device).index_fill_(0, rows.new_tensor(misread), False)
    offsets = _offsets_without(table.offsets[:], rows.new_tensor(sorted(misread)))
    return dataclasses.replace(table.with_rows(where_true(keep)), offsets=offsets)


def _offsets_without(offsets: torch.Tensor, dropped: torch.Tensor) -> Rising:
    return Rising.of(offsets - torch.searchsorted(dropped, offsets))


def _is_faithful(symbol: str, translation: list[str]) -> bool:
    kind = kind_of(symbol)
    if kind == Kind.NUMBER:
        digits = _digits("".join(translation))
        return digits == _digits(symbol) or (len(symbol) <= _SHORT_NUMBER and not digits)
    return symbol in translation if kind == Kind.VERBATIM else any(kind_of(word) > Kind.EDGE for word in translation)


def _digits(text: str) -> list[int]:
    """A text's digits in any script, sorted, and without zeros, which formats add."""
    return sorted(filter(None, (unicodedata.digit(character, 0) for character in text)))
