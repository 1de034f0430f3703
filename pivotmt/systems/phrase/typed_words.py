"""From what a user has typed to the words that steer the decoder."""

import torch

from pivotmt.decode.steering import Steering
from pivotmt.systems.phrase.source_text import SourceText
from pivotmt.text.text_side import TextSide

_MOST_WORDS = 200  # the automaton grows with their square


def steering_for(typed: str, source: SourceText, reads: TextSide, writes: TextSide) -> Steering | None:
    """Steers the sentence that is being typed, in segments that are all versions of one line."""
    sentences, counts = reads.sentences(typed), source.bounds.diff()
    number = min(len(sentences), int(counts.max())) - 1
    text = " ".join(sentences[number:])
    for final, stand_in in {term.final: term.writes_as for term in source.terms if term.final}.items():
        text = text.replace(final, stand_in)
    words = writes.tokenizer.tokenize(text)
    if not 0 < len(words) <= _MOST_WORDS:
        return None
    steered = torch.zeros(len(source.pieces), dtype=torch.bool, device=counts.device)
    return Steering(
        words, not typed[-1].isspace(), steered.index_fill_(0, source.bounds[:-1][counts > number] + number, True)
    )
