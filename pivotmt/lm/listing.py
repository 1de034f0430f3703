"""A back-off model as lists of n-grams: what estimation and the ARPA reader produce, and the automaton is made from."""

import math
from dataclasses import dataclass

from torch import Tensor

HIGHEST_ORDER = 6
LN_10 = math.log(10)
LOG10_NEVER = -99  # what ARPA files write for a probability of zero


@dataclass(frozen=True, eq=False)
class Ngrams:
    """All n-grams of one order. Unigrams are listed by word id, and their context and suffix are 0."""

    context: Tensor  # [G] the n-gram without its last word, as an index into the order below
    word: Tensor  # [G] its last word
    suffix: Tensor  # [G] the n-gram without its first word, as an index into the order below
    log_probability: Tensor  # [G] float32, natural log
    log_backoff: Tensor  # [G] float32, natural log; zero in the highest order

    def __len__(self) -> int:
        return len(self.word)
