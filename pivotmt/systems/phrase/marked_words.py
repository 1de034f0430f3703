"""Target words that a dev set uses far more, or far less, than the model does.

Each gets a feature of its own, so that tuning can learn the dev set's spelling and register. Features for all
words would overfit, and few words stand out.
"""

import torch

from pivotmt.decode import Decoder
from pivotmt.tensors.segments import where_true
from pivotmt.text.vocabulary import UNKNOWN, Text

LEAST_DEVIATION = 3.5  # standard deviations between the two counts


def words_to_mark(decoder: Decoder, reference: Text, most: int) -> list[int]:
    vocabulary = decoder.model.table.target_vocabulary
    output = decoder.decode().words.values
    made = torch.bincount(output, minlength=len(vocabulary))[: len(vocabulary)].double()
    wanted = torch.bincount(reference.in_vocabulary(vocabulary).values, minlength=len(vocabulary)).double()
    wanted *= len(output) / len(reference.sentences.values)
    deviation = (made - wanted).abs() / (made + wanted + 1).sqrt()
    deviation[UNKNOWN] = 0
    words = where_true(deviation > LEAST_DEVIATION)
    return words[deviation[words].sort(descending=True, stable=True).indices[:most]].tolist()
