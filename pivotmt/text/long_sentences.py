"""Long sentences cut into pieces that the decoder takes one at a time."""

import itertools

import torch
from torch import Tensor

from pivotmt.tensors.ragged import Ragged
from pivotmt.tensors.segments import take, where_true
from pivotmt.text.patterns import Kind, kind_of
from pivotmt.text.vocabulary import Text

_CLOSERS = (Kind.CLOSING, Kind.TERMINAL, Kind.COMMA)
_ABBREVIATION = 2  # a full stop after so few letters, as in "M." and "Sr.", seldom ends a sentence


def split_long(text: Text, longest: int) -> tuple[Text, Tensor]:
    """Pieces of at most `longest` tokens, and the [N + 1] boundaries with which `Ragged.join` puts them back."""
    sentences, device = text.sentences, text.device
    boundaries = torch.arange(len(text) + 1, device=device)
    rows = where_true(sentences.lengths > longest)
    if not len(rows):
        return text, boundaries
    starts = take(sentences.offsets, rows).tolist()
    places = [
        start + cut
        for start, tokens in zip(starts, text.select(rows).tokens(), strict=True)
        for cut in _cuts(_merits(tokens), longest)
    ]
    cuts = torch.tensor(places, dtype=torch.int64, device=device)  # each strictly inside a sentence
    pieces = Ragged(sentences.values, torch.cat([sentences.offsets, cuts]).sort().values)
    return Text(text.vocabulary, pieces), boundaries + torch.searchsorted(cuts, sentences.offsets)


def _merits(tokens: list[str]) -> list[int]:
    """How good a cut is before each token: 3 at a sentence's end, 2 after other punctuation, 0 inside a word."""
    kinds = list(map({token: kind_of(token) for token in set(tokens)}.__getitem__, tokens))
    merits = [0]
    pending = 0  # the merit of the punctuation so far, which passes over closing brackets
    for place, (kind, following) in enumerate(itertools.pairwise(kinds)):
        if kind == Kind.TERMINAL:
            pending = 2 if tokens[place] == "." and len(tokens[place - 1]) <= _ABBREVIATION else 3
        elif kind in (*_CLOSERS, Kind.DASH, Kind.SYMBOL):
            pending = max(pending, 2)
        else:
            pending = int(kind not in (Kind.OPENING, Kind.ELISION, Kind.JOINING))
        merits.append(0 if following in (*_CLOSERS, Kind.SUFFIX, Kind.JOINING) else pending)
    return merits


def _cuts(merits: list[int], longest: int) -> list[int]:
    """The last of the best places in each window. Any two windows advance by about one, so the time is linear."""
    cuts = [0]
    while len(merits) - cuts[-1] > longest:
        cuts.append(max(range(cuts[-1] + longest, cuts[-1], -1), key=merits.__getitem__))
    return cuts[1:]
