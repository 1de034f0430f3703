"""A source-target dev set for languages that have none.

A last leg's own dev set has real target text that no model has seen. Its pivot side is translated back into the
source language, so only the input is artificial and the references are not. Where teachers end all paths, there is
no such text: then the dev set of the leg before them serves, with their translations as its references.
"""

import itertools
import random
from collections.abc import Sequence

from pivotmt.settings.beam import Beam
from pivotmt.settings.tuning import TuningSettings
from pivotmt.strategies.joining.reversal import ReversedLegs, corpus_of, is_reversible
from pivotmt.strategies.joining.teacher_cache import TeacherCache
from pivotmt.strategies.joining.teachers import Backwards, is_teacher
from pivotmt.systems.phrase.pair import pair_of
from pivotmt.translator.contract import Capability, Translator
from pivotmt.translator.dev import DevSet

MOST_SENTENCES = 1500


def make_dev(
    routes: Sequence[Sequence[Translator]], reversed_legs: ReversedLegs, tuning: TuningSettings
) -> DevSet | None:
    """None if no route has a leg that keeps its dev set and can be reached from the source."""
    if real := _with_real_references(routes, reversed_legs, tuning):
        return real
    for legs in routes:
        own = list(legs)
        while own and is_teacher(own[-1]) and not isinstance(own[-1], Backwards):
            own.pop()
        if 0 < len(own) < len(legs) and (dev := _with_real_references([own], reversed_legs, tuning)):
            references = dev.references[0]
            for teacher in legs[len(own) :]:
                references = TeacherCache(teacher, Beam.of("default")).translate(references)
            return _whole_pairs(dev.source_lines, references)
    return None


def _whole_pairs(sources: Sequence[str], references: Sequence[str]) -> DevSet | None:
    """Without the lines that a teacher failed at."""
    rows = [row for row, pair in enumerate(zip(sources, references, strict=True)) if all(pair)]
    return DevSet(sources, [references], sets_style=False).select(rows) if rows else None


def _with_real_references(
    routes: Sequence[Sequence[Translator]], reversed_legs: ReversedLegs, tuning: TuningSettings
) -> DevSet | None:
    """Each sentence comes back through one of the routes that have it, so that none is favoured."""
    ways: dict[str, list[tuple[int, str]]] = {}  # reference -> (route, the last leg's source line)
    for number, legs in enumerate(routes):
        corpus = corpus_of(legs[-1])
        if corpus and corpus.dev and all(map(is_reversible, legs)):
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
    return _whole_pairs(sources, targets)


def _unseen(references: list[str], leg: Translator) -> list[str]:
    """The references that a leg's LMs have not seen: one leg's dev set may be another's training text."""
    for lm in pair_of(leg).language_models if leg.can(Capability.TABLE) else ():
        text = leg.writes.tokenizer.encode(references, leg.device)
        references = list(itertools.compress(references, (~lm.has_seen(text.in_vocabulary(lm.vocabulary))).tolist()))
    return references
