"""Source-target corpora made from the legs': by translating their pivot sides, or by matching them."""

from collections.abc import Sequence

import torch

from pivotmt.decode import Decoder
from pivotmt.settings.beam import Beam
from pivotmt.strategies.joining.reversal import ReversedLegs
from pivotmt.systems.phrase.pair import PhraseBased
from pivotmt.tensors.segments import where_true
from pivotmt.text.long_sentences import split_long
from pivotmt.text.vocabulary import Text

Bitext = tuple[Text, Text]


def _carry(text: Text, legs: Sequence[PhraseBased], beam: Beam) -> Text:
    for leg in legs:
        pieces, bounds = split_long(text, beam.longest_piece)
        decoder = Decoder(leg.model, pieces, beam)
        text = decoder.as_text(decoder.decode().words.join(bounds))
    return text


def translated_corpus(legs: Sequence[PhraseBased], number: int, reversed_legs: ReversedLegs, beam: Beam) -> Bitext:
    """One leg's corpus, with its source side carried back to the path's start and its target side on to the end."""
    corpus = legs[number].corpus
    assert corpus
    backwards = [reversed_legs.of(leg) for leg in reversed(legs[:number])]
    return _carry(corpus.source, backwards, beam), _carry(corpus.target, legs[number + 1 :], beam)


def matched_corpus(legs: Sequence[PhraseBased], shortest: int) -> Bitext:
    """The real source-target pairs of a path whose legs share pivot sentences of at least `shortest` tokens."""
    first, *rest = (leg.corpus for leg in legs)
    assert first
    source, pivot = first.source, first.target
    for corpus in rest:
        assert corpus
        rows = {sentence: row for row, sentence in enumerate(map(tuple, corpus.source.sentences.tolist()))}
        wanted = map(tuple, pivot.in_vocabulary(corpus.source.vocabulary).tolist())
        match = torch.tensor([rows.get(sentence, -1) for sentence in wanted], dtype=torch.int64, device=source.device)
        found = where_true((match >= 0) & (pivot.sentences.lengths >= shortest))
        source, pivot = source.select(found), corpus.target.select(match[found])
    return source, pivot
