"""From the decoder's records of phrases to words that a reader can follow."""

import itertools

from torch import Tensor

from pivotmt.decode.derivations import PAIR, SOURCE_START
from pivotmt.systems.candidates import Phrase
from pivotmt.tensors.ragged import Ragged
from pivotmt.tensors.segments import take
from pivotmt.text.vocabulary import Text


def located(phrases: Ragged, origins: Tensor, explain: bool) -> Ragged:
    """Records whose starts count from `origins` [H]. Unless all are to be explained, only unknown words stay."""
    if not explain:
        phrases = phrases.filter(phrases.values[:, PAIR] < 0)
    records = phrases.values.clone()
    records[:, SOURCE_START] += take(origins, phrases.owners())
    return phrases.with_values(records)


def unknown_words(phrases: Ragged, source: Text) -> list[list[str]]:
    copies = phrases.filter(phrases.values[:, PAIR] < 0)
    words = take(source.sentences.values, copies.values[:, SOURCE_START])
    return Text(source.vocabulary, copies.with_values(words)).tokens()


def phrase_pairs(phrases: Ragged, source: Text, output: Text) -> list[tuple[Phrase, ...]]:
    words = [source.vocabulary.words[word] for word in source.sentences.values.tolist()]
    return [
        tuple(
            Phrase(" ".join(words[start : start + length]), " ".join(itertools.islice(tokens, produced)), pair < 0)
            for start, length, produced, pair in records
        )
        for records, tokens in zip(phrases.tolist(), map(iter, output.tokens()), strict=True)
    ]
