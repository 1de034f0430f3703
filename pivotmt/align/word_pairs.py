"""A bilingual lexicon: the pairs of whole words that an alignment links."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

import torch
from torch import Tensor

from pivotmt.tensors.ragged import Ragged, linked_tokens
from pivotmt.tensors.segments import segment_sum, take
from pivotmt.text.files import write_lines
from pivotmt.text.tables.spreadsheets import word_row
from pivotmt.text.vocabulary import Text


class WordPair(NamedTuple):
    source: str
    target: str
    links: int
    target_given_source: float  # of the source word's links and its occurrences without one
    source_given_target: float


def lexicon_of(source: Text, target: Text, links: Ragged) -> list[WordPair]:
    """The linked pairs of words, by source word in code point order, each with its commonest translation first."""
    places = linked_tokens(source.sentences, target.sentences, links)
    (first, first_totals), (second, second_totals) = map(_linked_words, (source, target), places)
    keys, counts = torch.unique(first * len(target.vocabulary) + second, return_counts=True)
    first, second = keys // len(target.vocabulary), keys % len(target.vocabulary)
    entries = map(
        WordPair,
        map(source.vocabulary.words.__getitem__, first.tolist()),
        map(target.vocabulary.words.__getitem__, second.tolist()),
        counts.tolist(),
        (counts / take(first_totals, first)).tolist(),
        (counts / take(second_totals, second)).tolist(),
    )
    return sorted(entries, key=lambda entry: (entry.source, -entry.links, entry.target))


def _linked_words(text: Text, places: Tensor) -> tuple[Tensor, Tensor]:
    """[M] each link's word, and [V] each word's links and occurrences without one."""
    tokens = text.sentences.values
    uses = torch.bincount(places, minlength=len(tokens)).clamp_(min=1)
    return take(tokens, places).long(), segment_sum(uses, tokens, len(text.vocabulary))


def write_lexicon(path: str | Path, entries: Iterable[WordPair]) -> None:
    """Write TSV with a header, for a spreadsheet to open: the byte order mark tells it that this is UTF-8."""

    def lines() -> Iterator[str]:
        yield "\ufeff" + "\t".join(WordPair._fields)
        for source, target, links, forward, reverse in entries:
            yield word_row([source, target, str(links), f"{forward:.4g}", f"{reverse:.4g}"])

    write_lines(path, lines())
