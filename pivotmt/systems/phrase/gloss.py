"""The word-for-word baseline: a table with one translation for each term, no LM and no reordering."""

import logging
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import torch

from pivotmt.corpus.holding_out import Corpus
from pivotmt.decode import LogLinearModel
from pivotmt.decode.log_linear import DISTORTION, PHRASES, TABLE, UNKNOWN_WORDS, WORDS
from pivotmt.errors import InputError
from pivotmt.phrases.pairs import Pairs, assemble_table
from pivotmt.phrases.table import LONGEST_PHRASE, PhraseTable, PhraseTrie
from pivotmt.settings.tuning import TuningSettings
from pivotmt.storage import stored
from pivotmt.systems.phrase.pair import PhraseBased
from pivotmt.systems.phrase.processing import TextProcessing
from pivotmt.systems.phrase.settings import TrainingSettings
from pivotmt.text.patterns import capitalize
from pivotmt.text.restorer import Restorer
from pivotmt.text.tokenizer import Tokenizer
from pivotmt.text.vocabulary import Text
from pivotmt.translator.contract import Capability, Translator
from pivotmt.translator.dev import DevSet

logger = logging.getLogger(__name__)

Tokens = tuple[str, ...]


@stored("gloss")
@dataclass(frozen=True, eq=False, repr=False)
class Gloss(PhraseBased):
    kind = "gloss"
    capabilities = frozenset({Capability.TABLE})

    def tuned(self, dev: DevSet, settings: TuningSettings) -> Self:
        return Translator.tuned(self, dev, settings)

    def taught(self, sources: Sequence[str], targets: Sequence[str]) -> Self:
        """It has no probabilities to link words by, so it only remembers whole lines."""
        return self


def build_gloss(
    source: str, target: str, corpora: Sequence[Corpus], settings: TrainingSettings, device: torch.device
) -> Gloss:
    """A gloss from corpora in which each line is a term and one of its translations."""
    sources = [line for corpus in corpora for line in corpus.source_lines]
    targets = [line for corpus in corpora for line in corpus.target_lines]
    tokenizers = Tokenizer.learn(sources, settings.tokenizer), Tokenizer.learn(targets, settings.tokenizer)
    sides = (own.encode(lines, device).tokens() for own, lines in zip(tokenizers, (sources, targets), strict=True))
    pairs = [(tuple(term), tuple(meaning)) for term, meaning in zip(*sides, strict=True)]
    usable = [pair for pair in pairs if all(0 < len(side) <= LONGEST_PHRASE for side in pair)]
    if not usable:
        names = ", ".join(corpus.name for corpus in corpora) or "the corpus"
        raise InputError(f"a gloss needs terms, but no line of {names} has 1 to {LONGEST_PHRASE} words on both sides")
    if left_out := sum(map(any, pairs)) - len(usable):
        logger.warning("left out %d terms with an empty side, or one of over %d words", left_out, LONGEST_PHRASE)

    weights: dict[str, Sequence[float]] = {TABLE: [1], WORDS: [0], PHRASES: [0], UNKNOWN_WORDS: [1], DISTORTION: [0]}
    model = LogLinearModel.from_named_weights(_table(_one_meaning_each(usable), device), {}, weights, 0)
    processing = TextProcessing(*tokenizers, _restorer(targets, tokenizers[1], device))
    record = {
        "corpora": [{"name": corpus.name, "lines": len(corpus.source_lines)} for corpus in corpora],
        "pairs_left_out": left_out,
    }
    return Gloss(source, target, processing, model, None, record)


def _one_meaning_each(pairs: Sequence[tuple[Tokens, Tokens]]) -> dict[Tokens, Tokens]:
    """Each term's commonest meaning; then its shortest, since long ones tend to be definitions; then its first."""
    meanings: dict[Tokens, Counter[Tokens]] = defaultdict(Counter)
    for term, meaning in pairs:
        meanings[term][meaning] += 1
    return {term: min(own.items(), key=lambda item: (-item[1], len(item[0])))[0] for term, own in meanings.items()}


def _table(meanings: dict[Tokens, Tokens], device: torch.device) -> PhraseTable:
    terms, targets = Text.from_tokens(list(meanings), device), Text.from_tokens(list(meanings.values()), device)
    trie, ids = PhraseTrie.of_phrases(terms.sentences)
    lengths = terms.sentences.lengths.float()[:, None]  # [P, 1]
    scores = -1 / lengths  # so a term scores more than its parts do together
    links, counts = torch.ones_like(ids, dtype=torch.int64), scores.new_zeros(len(ids))
    pairs = Pairs(ids, targets.sentences.padded(0), scores, scores.new_zeros(len(ids), 0), links, counts)
    return assemble_table([pairs], trie, terms.vocabulary, targets.vocabulary, None, ("length",))


def _restorer(meanings: Sequence[str], tokenizer: Tokenizer, device: torch.device) -> Restorer:
    """A restorer learned from each term twice over: as it would start a sentence, and as it is written."""
    gap = " " * tokenizer.spaced
    return Restorer.learn([capitalize(line, tokenizer.dotless) + gap + line for line in meanings], tokenizer, device)
