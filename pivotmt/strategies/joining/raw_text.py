"""A corpus's tokens as raw text again, which is what a teacher and a new tokenizer read."""

from pivotmt.systems.phrase.pair import PhraseBased
from pivotmt.tensors.segments import where_true
from pivotmt.text.patterns import UNSPACED_LETTER, compiled, rejoin_split_words
from pivotmt.text.restorer import Restorer
from pivotmt.text.vocabulary import Text


def written(text: Text, restorer: Restorer | None = None) -> list[str]:
    """Lines of whole words. Only a restorer gives them their case, and takes the spaces from around their marks."""
    if restorer and restorer.orthography:
        return restorer.restore(text)
    inside_unspaced = compiled(f"(?<={UNSPACED_LETTER}) (?={UNSPACED_LETTER})")
    return [inside_unspaced.sub("", rejoin_split_words(" ".join(tokens))) for tokens in text.tokens()]


def source_restorer(leg: PhraseBased) -> Restorer | None:
    """How a leg's source language is written, as far as its dev set and its corpus's capitalised words show."""
    if not (leg.corpus and leg.corpus.dev):
        return None
    orthography = Restorer.learn(leg.corpus.dev.source_lines, leg.processing.source, leg.device).orthography
    if orthography and (unknown_words := leg.processing.unknown_words):
        names = unknown_words.names
        words = map(names.vocabulary.words.__getitem__, where_true(names.names | names.nouns).tolist())
        orthography = orthography.with_forms([word.capitalize() for word in words])
    return Restorer(orthography)
