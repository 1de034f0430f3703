"""Target words that a dev set uses far more, or far less, than the model does.

Each gets a feature of its own, so that tuning can learn the dev set's spelling and register. Features for all
words would overfit, and few words stand out.
"""

import dataclasses

import torch

from pivotmt.decode import Decoded
from pivotmt.tensors.segments import take, where_true
from pivotmt.text.vocabulary import UNKNOWN, Text, Vocabulary

LEAST_DEVIATION = 3.5  # standard deviations between the two counts


def words_to_mark(translation: Text, reference: Text, vocabulary: Vocabulary, most: int) -> list[int]:
    output = translation.in_vocabulary(vocabulary).values
    made = torch.bincount(output, minlength=len(vocabulary)).double()
    wanted = torch.bincount(reference.in_vocabulary(vocabulary).values, minlength=len(vocabulary)).double()
    wanted *= len(output) / len(reference.sentences.values)
    deviation = (made - wanted).abs() / (made + wanted + 1).sqrt()
    deviation[UNKNOWN] = 0
    words = where_true(deviation > LEAST_DEVIATION)
    return words[deviation[words].sort(descending=True, stable=True).indices[:most]].tolist()


def with_counts(found: Decoded, marked: list[str], output_words: list[str], column: int) -> Decoded:
    """The translations with more features, from `column` on: how often each has each of the marked words."""
    assert found.features is not None
    numbers = {word: number for number, word in enumerate(marked, 1)}
    mark = take(found.sentence.new_tensor([numbers.get(word, 0) for word in output_words]), found.words.values)
    cells = mark.add_(found.words.owners(), alpha=len(marked) + 1)
    counts = torch.bincount(cells, minlength=len(found.words) * (len(marked) + 1)).view(len(found.words), -1)
    columns = [found.features[:, :column], counts[:, 1:].float(), found.features[:, column:]]
    return dataclasses.replace(found, features=torch.cat(columns, dim=1))
