"""The time that candidates may take. It is spent in estimates, not by the clock, so that a rerun tries the same."""

import contextlib
import logging
import os
from collections.abc import Iterator, Sequence

from pivotmt.errors import InputError
from pivotmt.systems.phrase.pair import pair_of
from pivotmt.translator.contract import Capability, Translator

logger = logging.getLogger(__name__)

# Seconds on one core, measured on Europarl.
PER_DEV_CHARACTER = 1e-5  # for a phrase-based leg to translate it
PER_CORPUS_WORD = 2.5e-5  # to translate it, align it and extract its phrases
PER_PHRASE_PAIR = 2e-6  # to triangulate it
# In translations of the dev set.
TUNING, LISTS, NEURAL_LISTS = 20, 12, 5


class Budget:
    def __init__(self, seconds: float) -> None:
        self.seconds, self.spent = seconds, 0.0
        self.skipped: dict[str, str] = {}  # the reason, by candidate

    def affords(self, name: str, seconds: float) -> bool:
        """Spend the time on a candidate, or else skip it."""
        if self.spent + seconds > self.seconds:
            needed = (self.spent + seconds) // 60 + 1
            self.skip(
                name, f"it would take about {seconds / 60:,.1f} minutes; set strategy.minutes={needed:.0f} for it"
            )
            return False
        self.spent += seconds
        return True

    @contextlib.contextmanager
    def skipping(self, name: str) -> Iterator[None]:
        """Skip a candidate that the legs do not allow."""
        try:
            yield
        except InputError as error:
            self.skip(name, str(error))
            if os.sep in str(error):  # the reason is saved with the model, and must not tell of the user's files
                self.skipped[name] = "a file or folder could not be used"

    def skip(self, name: str, reason: str) -> None:
        logger.info("auto: skipped %s: %s", name, reason)
        self.skipped[name] = reason


def table_seconds(routes: Sequence[Sequence[Translator]]) -> float:
    """To make one table of the routes' phrase-based legs."""
    pairs = [pair_of(leg) for legs in routes for leg in legs if leg.can(Capability.TABLE)]
    words = sum(len(pair.corpus.source.sentences.values) for pair in pairs if pair.corpus)
    return PER_CORPUS_WORD * words + PER_PHRASE_PAIR * sum(len(pair.model.table) for pair in pairs)
