"""A prior for names, numbers and cognates: stems that start alike probably translate each other."""

import unicodedata

import numpy as np
import regex
import torch
from torch import Tensor

from pivotmt.align.cells import CellIndex
from pivotmt.tensors.segments import take, where_true
from pivotmt.text.vocabulary import Vocabulary

_ACCENTS = regex.compile(r"\p{Block=Combining_Diacritical_Marks}")
_LETTERS_COMPARED = 8
_LETTERS_NEEDED = 3


def similar_pairs(index: CellIndex) -> tuple[Tensor, Tensor]:
    """The slots whose stems start alike, and their likeness, from 0 to 1."""
    letters = [_letters(vocabulary, index.device) for vocabulary in index.vocabularies]
    shifts = 21 * torch.arange(_LETTERS_NEEDED, device=index.device)  # a code point has 21 bits
    openings = [(side[:, :_LETTERS_NEEDED].long() << shifts).sum(1) for side in letters]
    slots = where_true(index.combine(torch.eq, *openings))
    source, target = map(take, letters, index.stems_of(slots))  # [S, letters]
    shared = ((source == target) & (source > 0)).cumprod(1).sum(1)
    longer = ((source > 0) | (target > 0)).sum(1).clamp_(min=1)
    return slots, (shared / longer).square_()


def _letters(vocabulary: Vocabulary, device: torch.device) -> Tensor:
    """[V, letters] the first code points of each stem, without accents, filled up with 0."""
    plain = [word if word.isascii() else _without_accents(word) for word in vocabulary.words]
    points = np.array(plain, dtype=f"U{_LETTERS_COMPARED}").view(np.int32)
    return torch.from_numpy(points).view(-1, _LETTERS_COMPARED).to(device)


def _without_accents(word: str) -> str:
    return unicodedata.normalize("NFC", _ACCENTS.sub("", unicodedata.normalize("NFD", word)))
