"""A source-target dev set for languages that have none.

A last leg's own dev set has real target text that no model has seen. Its pivot side is translated back into the
source language, so only the input is artificial and the references are not.
"""

import itertools
import random
from collections.abc import Sequence

from pivotmt.settings.tuning import TuningSettings
from pivotmt.strategies.joining.reversal import ReversedLegs, corpus_of
from pivotmt.systems.phrase.pair import pair_of
from pivotmt.translator.contract import Capability, Translator
from pivotmt.translator.dev import DevSet

MOST_SENTENCES = 1500


def make_dev(
    routes: Sequence[Sequence[Translator]], reversed_legs: ReversedLegs, tuning: TuningSettings
) -> DevSet | None:
    """Make the dev set. Each sentence comes back through one of the routes that have it, so that none is favoured."""
    ways: dict[str, list[tuple[int, str]]] = {}  # reference -> (route, the last leg's source line)
    for number, legs in enumerate(routes):
        corpus = corpus_of(legs[-1])
        if corpus and corpus.dev and all(map(corpus_of, legs)):
            for line, reference in zip(corpus.dev.source_lines, corpus.dev.references[0], strict=True):
                if line.strip() and reference.strip():
                    ways.setdefault(reference, []).append((number, line))
    chance = random.Random(tuning.seed)
    references = list(ways)
    for legs in routes:
        references = _unseen(references, legs[-1])
    references = chance.sample(references, min(len(references), MOST_SENTENCES))
    # A direct model's dev set needs no translating, and is real.
    chosen = {
        reference: chance.choice([way for way in ways[reference] if len(routes[way[0]]) == 1] or ways[reference])
        for reference in references
    }
    sources, targets = [], []
    for number, legs in enumerate(routes):
        if own := [reference for reference in references if chosen[reference][0] == number]:
            lines = [chosen[reference][1] for reference in own]
            for leg in reversed(legs[:-1]):
                lines = reversed_legs.translate(leg, lines, tuning)
            sources += lines
            targets += own
    return DevSet(sources, [targets], sets_style=False) if sources else None


def _unseen(references: list[str], leg: Translator) -> list[str]:
    """The references that a leg's LMs have not seen: one leg's dev set may be another's training text."""
    for lm in pair_of(leg).language_models if leg.can(Capability.TABLE) else ():
        text = leg.writes.tokenizer.encode(references, leg.device)
        references = list(itertools.compress(references, (~lm.has_seen(text.in_vocabulary(lm.vocabulary))).tolist()))
    return references
