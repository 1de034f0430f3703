"""One translation for each source word, read from the links."""

import torch

from pivotmt.phrases.links import linked_tokens
from pivotmt.tensors.ragged import Ragged
from pivotmt.tensors.segments import segment_argmax, take, where_true
from pivotmt.text.vocabulary import Text

_MOST_PAIRS = 200_000


def best_translations(source: Text, target: Text, links: Ragged) -> dict[str, str]:
    """By Dice's coefficient, which a common word does not win by being common. In the order of the source's ids."""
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
