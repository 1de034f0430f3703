"""What each pair of a run is trained and tuned on.

Pairs that one leg holds out to tune on are kept from every corpus and LM of the run. Strategies make their own dev
set from the legs', and weights tuned on text that a model has seen trust that model far too much.
"""

from collections.abc import Collection, Sequence

from pivotmt.corpus.holding_out import Corpus, corpus_without, folded_lines, hold_out, lines_without
from pivotmt.errors import InputError
from pivotmt.experiment.data.leaks import Leaks
from pivotmt.experiment.data.texts import Data
from pivotmt.experiment.plan import Pair, pair_name
from pivotmt.translator.dev import DevSet


class Allotment:
    def __init__(
        self,
        data: Data,
        pairs: Collection[Pair],
        ends: Pair,
        seed: int,
        *,
        joint_dev: bool,
        reference: bool,
        ready: Collection[Pair] = (),
    ) -> None:
        """Choose each pair's dev set. A `reference` direct system keeps its own, and no other sees its text."""
        self._data = data
        self._shared = data.with_corpora({ends: []}) if reference else data
        devs = {pair: bitext for pair in [*pairs, ends] if (bitext := data.dev(pair))}
        tests = [bitext for pair in [*pairs, *ready, ends] if (bitext := data.test(pair))]
        training = {language: data.training_text(language) for pair in [*pairs, *ready] for language in pair}
        self.leaks = Leaks(training, list(devs.values()), tests)
        self._held = self.leaks.held
        everything = [corpus for pair in pairs for corpus in self._whole(pair)]
        sets = {
            pair: self.leaks.dev(bitext, everything if pair == ends else self._whole(pair))
            for pair, bitext in devs.items()
            if pair != ends or joint_dev or reference
        }
        self.joint_dev = sets.get(ends) if joint_dev else None
        self.dev: dict[Pair, DevSet | None] = {}
        unleaked = {pair: self.corpora(pair) for pair in pairs}
        for pair in pairs:
            if any(self._held.values()) and not any(any(corpus.source_lines) for corpus in unleaked[pair]):
                raise InputError(f"every line of train.{pair_name(pair)} is in a test set", "test on other text")
            given = self.joint_dev if pair == ends and not reference else sets.get(pair)
            dev = self.dev[pair] = given or hold_out(unleaked[pair], seed)[1]
            if dev and not given:
                for language, lines in zip(pair, (dev.source_lines, dev.references[0]), strict=True):
                    self._held[language] |= folded_lines(lines)

    def _whole(self, pair: Pair) -> list[Corpus]:
        return [Corpus(corpus.name, *corpus.contents) for corpus in self._data.required_corpora(pair)]

    def characters(self, pair: Pair) -> int:
        """About how much text a pair is trained on, with that of its LM."""
        sources = [corpus.source_lines for corpus in self._whole(pair)]
        return sum(
            sum(map(len, lines)) for lines in [*sources, *(own.lines for own in self._data.training_text(pair[1]))]
        )

    def corpora(self, pair: Pair) -> list[Corpus]:
        return [corpus_without(corpus, self._held[pair[0]], self._held[pair[1]]) for corpus in self._whole(pair)]

    def text(self, language: str, besides: Sequence[Corpus] = ()) -> list[str]:
        """A language's training text. Corpora cut from one source repeat each other; those lines count once."""
        seen = {line for corpus in besides for line in corpus.target_lines}
        lines: list[str] = []
        # A run without legs has no text but the reference's.
        for text in self._shared.training_text(language) or self._data.training_text(language):
            lines += [line for line in text.lines if line not in seen]
            seen.update(text.lines)
        return lines_without(lines, self._held[language])
