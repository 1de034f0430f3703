"""Long texts that are already tokenised, numbered without a Python string for each token.

The tokenizer's own numbering would make estimating an LM from such text nearly a tenth slower.
"""

import itertools
from collections import defaultdict
from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from pivotmt.tensors.ragged import Ragged
from pivotmt.tensors.segments import segment_min, take
from pivotmt.tensors.workers import parallel_map
from pivotmt.text.tables.block_reader import Memo, Tokens
from pivotmt.text.vocabulary import SPECIAL_WORDS, Text, Vocabulary

_LINES_A_BLOCK = 4000


def encode_tokenized(lines: Sequence[str], device: torch.device) -> Text:
    """What `Tokenizer.whitespace().encode` gives, on all workers and in half the time."""
    numbers: dict[bytes, int] = defaultdict(itertools.count().__next__)  # in whatever order the workers meet them
    numbered = Memo(numbers.__getitem__, np.int32)

    def number(first: int) -> tuple[Tensor, Tensor]:
        # The space is the only printable white space.
        block = [
            line if line.isprintable() else " ".join(line.split()) for line in lines[first : first + _LINES_A_BLOCK]
        ]
        tokens, lengths = Tokens("\n".join([*block, ""]).encode(errors="surrogatepass")), np.zeros(len(block), np.int64)
        lengths[tokens.lines] = tokens.counts
        return torch.from_numpy(numbered(tokens, np.arange(len(tokens.starts)))), torch.from_numpy(lengths)

    blocks = parallel_map(number, range(0, max(len(lines), 1), _LINES_A_BLOCK), torch.device("cpu"))
    found, lengths = (torch.cat(column).to(device) for column in zip(*blocks, strict=True))
    places = torch.arange(len(found), dtype=torch.int32, device=device)
    firsts = segment_min(places, found, len(numbers), len(found))
    order = (firsts - (torch.bincount(found, minlength=len(numbers)) << 32)).argsort()
    spellings = list(numbers)
    words = [spellings[number].decode(errors="surrogatepass") for number in order.tolist()]
    ids = take(order.argsort().int() + len(SPECIAL_WORDS), found)
    return Text(Vocabulary([*SPECIAL_WORDS, *words]), Ragged.from_lengths(ids, lengths))
