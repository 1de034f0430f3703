"""Which lines of a dev set trained models have seen. Weights tuned on those trust the models' memory far too much."""

import itertools
import logging
from collections.abc import Iterator, Sequence
from typing import Any

import torch

from pivotmt.corpus.dev_checks import checked_dev, profile
from pivotmt.corpus.holding_out import is_enough
from pivotmt.errors import InputError
from pivotmt.lm import LanguageModel
from pivotmt.systems.phrase.pair import pair_of
from pivotmt.tensors.segments import where_true
from pivotmt.text.vocabulary import SPECIAL_WORDS, UNKNOWN, Text
from pivotmt.translator.contract import Capability, Translator
from pivotmt.translator.dev import DevSet

logger = logging.getLogger(__name__)

_WORDS_TO_JUDGE_BY = 3000
_TIMES_UNKNOWN, _UNKNOWN_BY_CHANCE = 1.5, 0.015
_SHARE_BY_CHANCE = 0.05  # of new lines, mostly short ones, whose every n-gram an LM may hold
# A pruned LM is judged by shorter n-grams. So it may hold two lines more, and those of few tokens count for less.
_LINES_BY_CHANCE, _TELLING_TOKENS = 2, 20


def dev_for(first: Translator, last: Translator, models: Sequence[Translator], dev: DevSet, name: str) -> DevSet:
    """The lines that can tune a system of these models, which reads as `first` does and writes as `last` does."""
    known = (profile(side.vocabulary.words, _WORDS_TO_JUDGE_BY) for side in (first.reads, last.writes))
    dev = checked_dev(dev, name, *known)
    legs = {id(leg): leg for model in models for leg in model.leaves}.values()
    seen = {row for leg in legs for rows in _seen_rows(leg, dev, first.source, last.target) for row in rows}
    if not seen:
        return dev
    lines = len(dev.source_lines)
    cause = f"the model was trained on {len(seen):,} of the {lines:,} lines, or on all their phrases"
    if not is_enough(lines - len(seen), dev):
        raise InputError(cause, "give lines that it has not seen, or give these to train as its dev set", name)
    logger.warning("%s: %s, so it is tuned on the others", name, cause)
    return dev.select([row for row in range(lines) if row not in seen])


def is_of_another_domain(dev: DevSet, model: Translator) -> bool:
    """Whether it has far more unknown words than the corpus's own lines would: by Good and Turing, those seen once."""
    if not model.can(Capability.CORPUS) or not (corpus := pair_of(model).corpus):
        return False
    counts = torch.bincount(corpus.source.sentences.values)
    words = model.reads.tokenizer.encode(dev.source_lines, model.device).in_vocabulary(corpus.source.vocabulary).values
    expected = float((counts == 1).sum() / counts.sum())
    return float((words == UNKNOWN).float().mean()) > _TIMES_UNKNOWN * expected + _UNKNOWN_BY_CHANCE


def _seen_rows(leg: Translator, dev: DevSet, source: str, target: str) -> Iterator[list[int]]:
    leg = getattr(leg, "pair", leg)  # a factored model keeps its text in its plain pair
    if not leg.can(Capability.TABLE):
        return
    pair = pair_of(leg)
    if pair.corpus and pair.source == source:
        yield _rows_in(pair.processing.source.encode(dev.source_lines, pair.device), pair.corpus.source)
    for lines in dev.references if pair.target == target else ():
        text = pair.processing.target.encode(lines, pair.device)
        lms = list(pair.language_models)
        if pair.corpus:
            yield _rows_in(text, pair.corpus.target)
            lms = _of_other_text(lms, pair.corpus.target, pair.record)
        # Only the LMs tell of monolingual text, and of what a lean, imported or joined model was made from.
        yield from (_rows_recited(text, lm) for lm in lms)


def _of_other_text(lms: list[LanguageModel], corpus: Text, record: dict[str, Any]) -> list[LanguageModel]:
    """Without the LMs of the corpus itself. They could only add false alarms, and on formulaic text they do."""
    own = {each.get("lm") for each in record.get("corpora", ())}
    if lms and lms[0].vocabulary.words == corpus.vocabulary.words:
        words = int(torch.bincount(corpus.sentences.values).count_nonzero())
        if lms[0].pruned_orders or record.get("mono") or lms[0].counts[0] <= words + len(SPECIAL_WORDS):
            own.add("LM0")  # only an experiment adds text to it
    return [lm for place, lm in enumerate(lms) if f"LM{place}" not in own]


def _rows_in(text: Text, corpus: Text) -> list[int]:
    wanted, known = text.in_vocabulary(corpus.vocabulary), corpus.sentences
    # Few lines have the sum of ids of a wanted one, so few have to be compared.
    sums = [own.values.new_zeros(len(own)).index_add_(0, own.owners(), own.values) for own in (known, wanted)]
    alike = set(map(tuple, known.select(where_true(torch.isin(*sums))).tolist()))
    return [row for row, words in enumerate(wanted.tolist()) if words and tuple(words) in alike]


def _rows_recited(text: Text, lm: LanguageModel) -> list[int]:
    """The lines whose every n-gram the LM holds, unless it holds nearly as many that are spliced from two."""
    lines = text.tokens()
    spliced = [one[: len(one) // 2] + other[len(other) // 2 :] for one, other in itertools.pairwise(lines + lines[:1])]
    rows, by_chance = (
        where_true(lm.has_seen(own.in_vocabulary(lm.vocabulary)) & (own.sentences.lengths > 0)).tolist()
        for own in (text, Text.from_tokens(spliced, text.device))
    )
    allowed, telling = (_LINES_BY_CHANCE, _TELLING_TOKENS) if lm.pruned_orders else (0, 1)
    held, held_by_chance = (
        sum(min(len(own[row]) / telling, 1) for row in found) for own, found in ((lines, rows), (spliced, by_chance))
    )
    return rows if held > 2 * held_by_chance + _SHARE_BY_CHANCE * len(lines) + allowed else []
