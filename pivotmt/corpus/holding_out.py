"""A corpus, the pairs that are set aside to tune on, and keeping those from training."""

import itertools
import random
from collections import Counter
from collections.abc import Container, Iterable, Sequence, Set
from dataclasses import dataclass, field

from pivotmt.errors import InputError
from pivotmt.text.patterns import normalize
from pivotmt.translator.dev import DevSet

FEWEST_TO_TUNE_ON, MOST_HELD_OUT, HELD_OUT_SHARE = 100, 1000, 0.05
SHORTEST_SENTENCE, _HEAD = 20, 14  # characters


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


def copies_in(texts: Iterable[Iterable[str]], wanted: Set[str]) -> Counter[str]:
    """For those of some `folded_lines` that the texts have, the most copies in any one text."""
    copies: Counter[str] = Counter()
    heads = {line[:_HEAD] for line in wanted}
    for lines in texts if wanted else ():
        # Folding is slow, and how a line starts rules most out.
        likely = (line for line in lines if len(head := folded(line[: 2 * _HEAD])) <= _HEAD or head[:_HEAD] in heads)
        copies |= Counter(filter(wanted.__contains__, map(folded, likely)))
    return copies


def rows_among(dev: DevSet, sources: Container[str], targets: Container[str]) -> set[int]:
    """The rows whose source or any reference is among these `folded_lines`."""
    sides = [(dev.source_lines, sources), *((lines, targets) for lines in dev.references)]
    return {row for lines, known in sides for row, line in enumerate(lines) if folded(line) in known}


def is_enough(lines: int, dev: DevSet) -> bool:
    """Whether so many of a dev set's lines can stand for it."""
    return lines >= min(FEWEST_TO_TUNE_ON, len(dev.source_lines) / 2)


@dataclass(frozen=True)
class Apart:
    """What is tuned on, and the `folded_lines` that training must do without."""

    dev: DevSet | None
    note: str = ""
    sources: set[str] = field(default_factory=set)
    targets: set[str] = field(default_factory=set)


def set_apart(dev: DevSet, seen: Set[int], corpora: Sequence[Corpus], barred: Set[int] = frozenset()) -> Apart:
    """Part a dev set from the training text, which has its `seen` rows. `barred` rows are never tuned on.

    Training text is worth more, so it gives up lines only if most of the dev set is in it, and at most a tenth.
    """
    lines, seen = len(dev.source_lines), seen - barred
    fresh = [row for row in range(lines) if row not in seen and row not in barred]
    taken = _cheapest(dev, seen, corpora)[: max(MOST_HELD_OUT - len(fresh), 0)] if 2 * len(fresh) < lines else []
    note = f"{len(seen):,} of the {lines:,} dev lines are in the training text" * bool(seen)
    if not is_enough(len(fresh) + len(taken), dev):
        return Apart(None, "; ".join(filter(None, [note, "too few others are left, so the dev set is not used"])))
    fates = {"are taken out of training": len(taken), "are not tuned on": len(seen) - len(taken)}
    note = "; ".join([note, *(f"{count:,} of them {fate}" for fate, count in fates.items() if count)])
    held = dev.select(taken)
    sides = folded_lines(held.source_lines), folded_lines(itertools.chain(*held.references))
    return Apart(dev.select(sorted(fresh + taken)), note, *sides)


def _cheapest(dev: DevSet, rows: Set[int], corpora: Sequence[Corpus]) -> list[int]:
    """As many of the rows as the corpora can spare, those with the fewest copies first."""
    sides = [dev.source_lines, *dev.references]
    texts = (lines for corpus in corpora for lines in (corpus.source_lines, corpus.target_lines))
    copies = copies_in(texts, folded_lines(itertools.chain(*sides)))
    costs = sorted((max(copies[folded(lines[row])] for lines in sides), row) for row in rows)
    spare = sum(len(corpus.source_lines) for corpus in corpora) // 10
    spent = itertools.accumulate(cost for cost, _ in costs)
    return [row for (_, row), total in zip(costs, spent, strict=True) if total <= spare]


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
