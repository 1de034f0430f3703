"""What each source word means, as far as the links or a table show."""

import itertools
from collections.abc import Callable, Iterable, Iterator

import torch
from torch import Tensor

from pivotmt.phrases import PhraseTable
from pivotmt.tensors.ragged import Ragged, linked_tokens
from pivotmt.tensors.segments import segment_argmax, take, where_true
from pivotmt.text.vocabulary import Text, Vocabulary

MEANING_LETTERS = 4  # translations that begin alike count as the same
_MOST_PAIRS = 200_000
_MOST_SYNONYMS = 12  # compared with each other for one meaning

Translations = Callable[[], dict[str, list[str]]]  # a cached `table_translations`, which many pairs never need


def linked_translations(source: Text, target: Text, links: Ragged) -> dict[str, str]:
    """Each word's translation, in the order of the ids, by Dice's coefficient, which being common does not win."""
    rows = torch.arange(0, len(source), len(source) // _MOST_PAIRS + 1, device=source.device)
    sides = source.sentences.select(rows), target.sentences.select(rows)
    places = linked_tokens(*sides, links.select(rows))
    left, right = (take(side.values, own).long() for side, own in zip(sides, places, strict=True))
    keys, together = torch.unique(left << 32 | right, return_counts=True)
    word, translation = keys >> 32, keys & 0xFFFFFFFF
    dice = together / (take(torch.bincount(left), word) + take(torch.bincount(right), translation))
    best = segment_argmax(dice, word, len(source.vocabulary))
    linked = where_true(best < len(keys))
    pairs = zip(linked.tolist(), take(translation, take(best, linked)).tolist(), strict=True)
    return {source.vocabulary.words[word]: target.vocabulary.words[other] for word, other in pairs}


def synonym_pairs(groups: Iterable[list[str]]) -> Iterator[tuple[str, str, int]]:
    """Each two of the first words in a group, in alphabetical order, and the length of their `shared_start`."""
    for words in groups:
        for first, second in itertools.combinations(sorted(words[:_MOST_SYNONYMS]), 2):
            yield first, second, shared_start(first, second)


def shared_start(first: str, second: str) -> int:
    """How many letters two words start with alike."""
    length = min(len(first), len(second))
    return next((place for place in range(length) if first[place] != second[place]), length)


def first_rows(table: PhraseTable, vocabulary: Vocabulary) -> Tensor:
    """[V] the row of each word's best pair, or -1."""
    ids = table.source_vocabulary.ids(vocabulary.words, table.device)
    first, counts = table.row_ranges(Ragged.from_lengths(ids, torch.ones_like(ids)))
    return first.masked_fill_(counts == 0, -1)


def table_translations(table: PhraseTable, vocabulary: Vocabulary) -> dict[str, list[str]]:
    """The words of each known word's best translation, the rarest first: ids rise as counts fall."""
    rows = first_rows(table, vocabulary)
    known = where_true(rows >= 0)
    targets = take(table.targets, take(rows, known)).sort(descending=True).values
    translations = Text(table.target_vocabulary, Ragged.from_padded(targets))
    return dict(zip(map(vocabulary.words.__getitem__, known.tolist()), translations.tokens(), strict=True))
