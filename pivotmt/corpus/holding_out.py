"""A corpus, the pairs that are set aside to tune on, and keeping those from training."""

import random
from collections import Counter
from collections.abc import Iterable, Sequence, Set
from dataclasses import dataclass

from pivotmt.errors import InputError
from pivotmt.text.patterns import normalize
from pivotmt.translator.dev import DevSet

FEWEST_TO_TUNE_ON, MOST_HELD_OUT, HELD_OUT_SHARE = 100, 1000, 0.05
SHORTEST_SENTENCE = 20  # characters


@dataclass(frozen=True, eq=False)
class Corpus:
    name: str
    source_lines: Sequence[str]
    target_lines: Sequence[str]

    def __post_init__(self) -> None:
        if len(self.source_lines) != len(self.target_lines):
            counts = f"{len(self.source_lines)} source lines and {len(self.target_lines)} target lines"
            raise InputError(f"{self.name} has {counts}; each line must have its translation")


def folded(line: str) -> str:
    """A form that lines share if they differ only in case, spacing, and the coding of accents and apostrophes."""
    return "".join(normalize(line).casefold().split())


def folded_lines(lines: Iterable[str]) -> set[str]:
    return set(map(folded, lines)) - {""}


def lines_without(lines: Iterable[str], held: Set[str]) -> list[str]:
    """The lines that are not among the `folded_lines` held."""
    return [line for line in lines if not held or folded(line) not in held]


def corpus_without(corpus: Corpus, sources: Set[str], targets: Set[str]) -> Corpus:
    """A copy with each pair blanked that has a side among these `folded_lines`, so that line numbers stay true."""
    if not (sources or targets):
        return corpus
    sides = corpus.source_lines, corpus.target_lines
    keep = [
        folded(source) not in sources and folded(target) not in targets for source, target in zip(*sides, strict=True)
    ]
    return Corpus(corpus.name, *([line * kept for line, kept in zip(side, keep, strict=True)] for side in sides))


def hold_out(corpora: Sequence[Corpus], seed: int) -> tuple[list[Corpus], DevSet | None]:
    """Set random pairs aside to tune on, if there are enough. No copy of their sentences stays in training."""
    pairs = [
        pair
        for corpus in corpora
        for pair in zip(corpus.source_lines, corpus.target_lines, strict=True)
        if pair[0].strip() and pair[1].strip()
    ]
    translations = dict(pairs)
    size = min(max(int(len(translations) * HELD_OUT_SHARE), FEWEST_TO_TUNE_ON), MOST_HELD_OUT)
    if len(translations) < 10 * FEWEST_TO_TUNE_ON:
        return list(corpora), None
    # Terms say nothing about the weights for sentences, and lines that recur are too useful to lose.
    source_copies, target_copies = (Counter(pair[side] for pair in pairs) for side in (0, 1))

    def drawbacks(source: str) -> tuple[bool, bool, bool]:
        return source_copies[source] > 1, len(source) < SHORTEST_SENTENCE, target_copies[translations[source]] > 1

    sources = list(translations)
    random.Random(seed).shuffle(sources)
    held = sorted(sources, key=drawbacks)[:size]
    references = [translations[source] for source in held]
    held_sources, held_targets = folded_lines(held), folded_lines(references)
    # Where a few targets serve most of the corpus, as labels do, too little would be left to train on.
    if 2 * sum(map(target_copies.__getitem__, lines_without(target_copies, held_targets))) < len(pairs):
        return list(corpora), None
    return [corpus_without(corpus, held_sources, held_targets) for corpus in corpora], DevSet(
        held, [references], sets_style=False
    )
