"""The two ends of a joined system: from the legs there, and from raw text where a teacher stands or more is given."""

import itertools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from pivotmt.corpus.holding_out import folded_lines, lines_without
from pivotmt.lm import LanguageModel, estimate
from pivotmt.phrases import PhraseTable
from pivotmt.strategies.joining.reversal import corpus_of
from pivotmt.strategies.joining.teachers import pairs_among
from pivotmt.strategies.request import Request
from pivotmt.systems.phrase.processing import TextProcessing
from pivotmt.systems.phrase.training_text import encode_source
from pivotmt.systems.phrase.unknown_words import UnknownWords
from pivotmt.text.punkt import SentenceSplitter
from pivotmt.text.restorer import Restorer, encode_target
from pivotmt.text.tokenizer import Tokenizer
from pivotmt.text.vocabulary import Text


@dataclass(frozen=True, eq=False)
class Ends:
    processing: TextProcessing
    lms: list[LanguageModel]  # the legs', then one of the teachers' text, then one for each monolingual text
    target_text: Text | None  # all that is at hand


def ends_of(
    request: Request, table: PhraseTable, tokenizers: Mapping[str, Tokenizer], teachers_text: Mapping[str, list[str]]
) -> Ends:
    """`tokenizers` and `teachers_text` are by language. The first is needed only where all paths end in teachers."""
    firsts, lasts = (pairs_among(legs[end] for legs in request.routes) for end in (0, -1))
    source, target = request.paths[0][0].source, request.paths[0][-1].target
    tokenizer = lasts[0].processing.target if lasts else tokenizers[target]
    # Legs of one experiment have equal LMs; legs trained apart each bring their own.
    lms = [
        *{
            (*lm.counts, frozenset(lm.vocabulary.words)): lm for leg in lasts[::-1] for lm in leg.language_models
        }.values()
    ]
    restorers = [leg.processing.restorer for leg in lasts]
    texts = [leg.corpus.target for leg in lasts if leg.corpus]
    mono = _mono(request)
    if raw := list(filter(None, [list(dict.fromkeys(teachers_text.get(target, ()))), *mono])):
        text, restorer = encode_target(list(itertools.chain(*raw)), tokenizer, table.device)
        rows = text.sentences.lengths.nonzero()[:, 0]
        for start, stop in itertools.pairwise(itertools.accumulate(map(len, raw), initial=0)):
            lms.append(estimate(text.select(rows[(rows >= start) & (rows < stop)]), request.training.lm))
        restorers.append(restorer)
        texts.append(text.select(rows))
    restorer = Restorer.merge(restorers)
    if firsts:
        processing = firsts[0].processing.into(table, tokenizer, restorer)
    else:
        processing = _reading(teachers_text[source], (tokenizers[source], tokenizer), restorer, table, request)
    if mono:
        processing = processing.following(list(itertools.chain(*mono)))
    return Ends(processing, lms, Text.concatenate(texts) if texts else None)


def _mono(request: Request) -> list[list[str]]:
    """The monolingual texts, without any line that may be tuned on."""
    if not request.mono:
        return []
    own = (corpus.dev for legs in request.routes if (corpus := corpus_of(legs[-1])))
    devs = [request.given_dev] if request.given_dev else filter(None, own)
    held = folded_lines([line for dev in devs for lines in dev.references for line in lines])
    return [lines for text in request.mono if any(map(str.strip, lines := lines_without(text, held)))]


def _reading(
    lines: Sequence[str],
    tokenizers: tuple[Tokenizer, Tokenizer],
    restorer: Restorer,
    table: PhraseTable,
    request: Request,
) -> TextProcessing:
    """What training would learn of a source language from these lines."""
    text, capitals = encode_source(lines, tokenizers[0], table.device)
    splitter = None if tokenizers[0].pretokenized else SentenceSplitter.learn_from_sample(lines)
    guessing = request.training.model.unknown_words
    unknown_words = UnknownWords.learn(capitals, text, table, None, guessing) if capitals else None
    return TextProcessing(*tokenizers, restorer, splitter, unknown_words)
