"""What a file of finished translations has to teach a model. A whole catalogue may hold only a few corrections."""

from collections.abc import Sequence
from typing import NamedTuple

from pivotmt.translator.contract import Translator
from pivotmt.translator.memory import Pair, checked_pairs
from pivotmt.translator.slots import key_of, plain

_MOST_DRAFTED = 1000  # more new lines than this are a corpus, and not worth the time of a draft


class Lessons(NamedTuple):
    known: list[Pair]  # the model gives these back already
    accepted: list[Pair]  # its own drafts, and training pairs that it did not trust: they must come back from now on
    corrected: list[Pair]  # to be learned last and by themselves, so that the others do not outvote their wording


def lessons(model: Translator, sources: Sequence[str], targets: Sequence[str]) -> Lessons:
    """Sort pairs by what is new in them. Those of one line stay together, so that the latest still wins."""
    pairs = checked_pairs(sources, targets, corrections=True)
    latest = {plain(pair.source): pair for pair in pairs}
    taught = {(plain(pair.source), pair.target.strip()) for pair in model.learned_pairs}

    def is_known(pair: Pair, recalled: Pair | None) -> bool:
        if not recalled or recalled.target.strip() != pair.target.strip():  # a no-break space is a correction too
            return False
        return not recalled.is_correction or (plain(pair.source), pair.target.strip()) in taught

    found = zip(latest.values(), model.recall([pair.source for pair in latest.values()]), strict=True)
    # A correction also serves the lines that differ only in their numbers, so those must be learned along with it.
    keys = {key_of(pair.source) for pair, recalled in found if not is_known(pair, recalled)}
    new = {line: pair for line, pair in latest.items() if key_of(pair.source) in keys}
    familiar = _familiar(model, list(new.values())) if 0 < len(new) <= _MOST_DRAFTED else set()
    result = Lessons([], [], [])
    for pair in pairs:
        line = plain(pair.source)
        (result.known if line not in new else result.accepted if line in familiar else result.corrected).append(pair)
    return result


def _familiar(model: Translator, pairs: list[Pair]) -> set[str]:
    """The `plain` sources of the pairs that the model would write itself, or was trained on."""
    lines = [pair.source for pair in pairs]
    trained = model._trained_pairs(lines, list(map(key_of, lines)))
    return {
        plain(source)
        for (source, target, _), draft, alike in zip(pairs, model.translate(lines), trained, strict=True)
        if plain(target) in map(plain, [draft, *(own.target for own in alike)])
    }
