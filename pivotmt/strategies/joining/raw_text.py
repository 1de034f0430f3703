"""A corpus's tokens as raw text again, which is what a teacher and a new tokenizer read."""

from pivotmt.systems.phrase.pair import PhraseBased
from pivotmt.tensors.segments import where_true
from pivotmt.text.patterns import UNSPACED_LETTER, compiled, rejoin_split_words
from pivotmt.text.restorer import Restorer
from pivotmt.text.vocabulary import SPECIAL_WORDS, Text


def written(text: Text, restorer: Restorer | None = None) -> list[str]:
    """Lines of whole words. Only a restorer gives them their case, and takes the spaces from around their marks."""
    if restorer and restorer.orthography:
        return restorer.restore(text)
    inside_unspaced = compiled(f"(?<={UNSPACED_LETTER}) (?={UNSPACED_LETTER})")
    return [inside_unspaced.sub("", rejoin_split_words(" ".join(tokens))) for tokens in text.tokens()]


def source_restorer(leg: PhraseBased) -> Restorer | None:
    """How a leg's source language is written, as far as the few raw lines that it keeps and its names show."""
    corpus, processing = leg.corpus, leg.processing
    assert corpus
    lines = [*(corpus.dev.source_lines if corpus.dev else ()), *(corpus.memory.sources() if corpus.memory else ())]
    if not (orthography := lines and Restorer.learn(lines, processing.source, leg.device).orthography):
        return None
    forms = []
    if processing.unknown_words:
        names = processing.unknown_words.names
        forms = [names.vocabulary.words[word].capitalize() for word in where_true(names.names | names.nouns).tolist()]
    # Forms such as UNITA and McCarthy are the same in the target language.
    alone = Text.from_tokens([[word] for word in corpus.source.vocabulary.words[len(SPECIAL_WORDS) :]], leg.device)
    forms += [form for form in processing.restorer.restore(alone) if form[1:] != form[1:].lower()]
    return Restorer(orthography.with_forms(forms))
