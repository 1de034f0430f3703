"""The presets that `train` tries where the dev set shows that the corpus has few of the target's word forms."""

import dataclasses
import logging
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from pivotmt.corpus.holding_out import FEWEST_TO_TUNE_ON, Corpus
from pivotmt.systems.phrase.pair import PhraseBased, pair_of
from pivotmt.text.patterns import UNSPACED_LETTER, compiled
from pivotmt.translator.contract import Translator
from pivotmt.translator.dev import DevSet

logger = logging.getLogger(__name__)

RECIPES = ("default", "stems")
_MANY_UNSEEN = 0.15  # of the references' words. So few 4-grams can then match that BLEU is too noisy to climb
_FEWEST_PAIRS, _MOST_CHARACTERS = 1000, 20_000_000  # of the target side; a larger corpus is trained only once
_LINES_AT_ONCE = 1000


def are_worth_trying(corpora: Sequence[Corpus], dev: DevSet) -> bool:
    lines = [line for corpus in corpora for line in corpus.target_lines]
    if len(lines) < _FEWEST_PAIRS or len(dev.source_lines) < FEWEST_TO_TUNE_ON:
        return False
    if sum(map(len, lines)) > _MOST_CHARACTERS:
        return False
    words = _words(dev.references[0])
    unseen = Counter(word for word in words if not compiled(UNSPACED_LETTER).search(word))  # those are whole clauses
    for start in range(0, len(lines), _LINES_AT_ONCE):
        for word in unseen.keys() & _words(lines[start : start + _LINES_AT_ONCE]):
            del unseen[word]
        if unseen.total() <= _MANY_UNSEEN * len(words):
            return False
    return True


def best_of_recipes(train: Callable[[Mapping[str, Any]], Translator], given: Mapping[str, Any]) -> PhraseBased:
    """The pair that tunes best, with the trial in its record. `train` takes settings, and those `given` win."""
    settings = {"tuner.metric": "chrf", **given}
    logger.info("the corpus lacks many of the dev set's target words, so trying the presets %s", ", ".join(RECIPES))
    pairs = {name: pair_of(train(settings | {"preset": name})) for name in RECIPES}
    metric = settings["tuner.metric"]
    scores = {name: max(pair.record["tuning"][f"{metric}_by_round"]) for name, pair in pairs.items()}
    best = max(scores, key=scores.__getitem__)
    logger.info("chose the preset %s; give --preset to train only once", best)
    trial = {"chosen": best, f"dev_{metric}": scores}
    return dataclasses.replace(pairs[best], record=pairs[best].record | {"recipe": trial})


def _words(lines: Sequence[str]) -> list[str]:
    return compiled(r"[\p{L}\p{M}]+").findall(" ".join(lines).lower())
