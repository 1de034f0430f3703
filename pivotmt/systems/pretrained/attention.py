"""What a network's attention tells: which source word each word translates, and what was never looked at."""

import bisect

import numpy as np

from pivotmt.systems.pretrained.network import Output
from pivotmt.systems.pretrained.showing import Shown
from pivotmt.text.patterns import WORD_OR_SIGN, compiled
from pivotmt.translator.links import Range
from pivotmt.translator.segments import Link

_NEAR, _WIDEST_GAP = 0.5, 2.5  # so a gap is more than five subwords that got no attention, or more that got little


def units(text: str) -> list[Range]:
    """The places of a text's words and signs."""
    return [found.span() for found in compiled(WORD_OR_SIGN).finditer(text)]


def membership(words: list[Range], places: list[int]) -> np.ndarray:
    """[W, P] whether each place is in a word, or in the white space before it."""
    ends = [end for _, end in words[:-1]]
    return np.arange(len(words))[:, None] == np.array([bisect.bisect(ends, place) for place in places])


def word_links(shown: Shown, output: Output) -> tuple[Link, ...]:
    """Each word of the output, linked to the source's word that it attended to most."""
    made, given = units(output.text), units(shown.sentence.text)
    if output.attention is None or not (made and given and output.places and shown.pieces.places):
        return ()
    rows = membership(made, [max(start, end - 1) for start, end in output.places])
    columns = membership(given, [shown.in_source(max(start, end - 1)) for start, end in shown.pieces.places])
    weights = rows @ output.attention @ columns.T  # [made, given]
    return tuple(Link(*word, *given[best]) for word, best in zip(made, weights.argmax(1).tolist(), strict=True))


def has_gap(output: Output) -> bool:
    """Whether a stretch of the source was passed over: hardly any of its subwords was ever near the focus."""
    if output.attention is None or not output.attention.size:
        return False
    focus = output.attention.max(1, keepdims=True).clip(1e-9)  # [output subwords, 1]
    neglect = np.append(0.0, (_NEAR - (output.attention / focus).max(0)).cumsum())  # [source subwords + 1]
    return bool((neglect - np.minimum.accumulate(neglect)).max() > _WIDEST_GAP)
