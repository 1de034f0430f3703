"""Keeping a run's test sets out of its training and dev text, and its dev sets apart from its training text."""

import statistics
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence

from pivotmt.corpus.dev_checks import checked_dev, profile
from pivotmt.corpus.holding_out import Corpus, copies_in, folded, folded_lines, rows_among, set_apart
from pivotmt.experiment.data.texts import Bitext, NamedText
from pivotmt.metrics.scores import blank_references
from pivotmt.translator.dev import DevSet

# A formula, such as "The debate is closed.", is in any sample of its domain, so knowing it inflates no score.
_LONGEST_FORMULA, _FORMULA_COPIES = 40, 5


class Leaks:
    """`held` has the `folded_lines` that training must do without, by language. `notes` say why."""

    def __init__(
        self, training: Mapping[str, Sequence[NamedText]], devs: Sequence[Bitext], tests: Sequence[Bitext]
    ) -> None:
        self._training = training
        self.held: dict[str, set[str]] = defaultdict(set)
        self.notes: list[str] = []
        self._tested: dict[str, set[str]] = defaultdict(set)
        self.seen: dict[str, Counter[str]] = {}  # the sets' lines that training text has, with their copies
        for language, texts in training.items():
            sides = [side for bitext in [*devs, *tests] for side in bitext.sides if side.language == language]
            wanted = folded_lines(line for side in sides for line in side.lines)
            self.seen[language] = copies_in([text.lines for text in texts], wanted)
        for side in {side.place: side for test in tests for side in test.sides}.values():
            self._hold_test(side)
        for reference in {test.target.place: test.target for test in tests if test.target}.values():
            self.notes += filter(None, [blank_references(reference.place, reference.lines)[1]])

    def _hold_test(self, side: NamedText) -> None:
        copies, lines = self.seen[side.language], list(filter(None, map(folded, side.lines)))
        # Where the whole set was added several times, copies prove nothing.
        often = _FORMULA_COPIES * max(1, statistics.median([copies[line] for line in lines] or [0]))
        formulas = {line for line in lines if len(line) <= _LONGEST_FORMULA and copies[line] >= often}
        self._tested[side.language] |= set(lines) - formulas
        if leaked := [line for line in lines if copies[line] and line not in formulas]:
            self.held[side.language].update(leaked)
            self.notes.append(f"{side.place}: {len(leaked):,} test lines are in the training text, and were taken out")
        if count := sum(line in formulas for line in lines):
            self.notes.append(f"{side.place}: {count:,} short test lines recur throughout the training text, and stay")

    def dev(self, bitext: Bitext, corpora: Sequence[Corpus]) -> DevSet | None:
        """What can be tuned on of a dev set, if enough can. `corpora` are those that may have to give up lines."""
        name, languages = " and ".join(side.place for side in bitext.sides), [side.language for side in bitext.sides]
        known = (profile([line for text in self._training[code] for line in text.lines]) for code in languages)
        dev = checked_dev(bitext.dev_set, name, *known)
        tested = rows_among(dev, *(self._tested[code] for code in languages))
        if tested:
            self.notes.append(f"{name}: {len(tested):,} dev lines are in a test set, and are not tuned on")
        apart = set_apart(dev, rows_among(dev, *(self.seen[code] for code in languages)), corpora, barred=tested)
        self.held[languages[0]] |= apart.sources
        self.held[languages[1]] |= apart.targets
        self.notes += [f"{name}: {apart.note}"] * bool(apart.note)
        return apart.dev
