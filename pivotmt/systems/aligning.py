"""A translation model of any kind as the aligner of new text."""

from collections.abc import Sequence

from pivotmt.align import AlignedText, Aligner, AlignerSettings, WordAligner
from pivotmt.systems.phrase.pair import pair_of
from pivotmt.text.tokenizer import Tokenizer
from pivotmt.text.vocabulary import Text
from pivotmt.translator.contract import Capability, Translator


def align_with(
    model: Translator, source: Sequence[str], target: Sequence[str], settings: AlignerSettings, tokenized: bool = False
) -> tuple[WordAligner, AlignedText]:
    """Train an aligner on the lines and on the model's corpus, or else on how it translates them and their words."""
    first, second = (Tokenizer.whitespace() if tokenized else side.tokenizer for side in (model.reads, model.writes))
    texts = first.encode(source, model.device), second.encode(target, model.device)
    leg, *others = model.leaves
    if not others and leg.can(Capability.TABLE) and (corpus := pair_of(leg).corpus):
        known = corpus.source, corpus.target
    else:
        lines = [*source, *sorted({word for line in source for word in line.split()})]
        translated = model.translate(lines, "fast", tokenized=tokenized)
        known = first.encode(lines, model.device), second.encode(translated, model.device)
    sides = Text.concatenate([texts[0], known[0]]), Text.concatenate([texts[1], known[1]])
    aligner, found = Aligner.train_and_align(*sides, settings)
    aligned = AlignedText(found.links, found.posteriors, found.scores, *sides)
    return WordAligner((first, second), aligner), aligned.slice(0, len(source))
