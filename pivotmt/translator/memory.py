"""Whole lines that people have translated, and which of them to trust."""

import dataclasses
import functools
import itertools
import math
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from pivotmt.errors import InputError
from pivotmt.storage import stored
from pivotmt.text.paragraphs import CLOSER, TERMINAL
from pivotmt.text.patterns import compiled
from pivotmt.translator.slots import Slots, key_of, plain

MOST_VOTES = 64  # the latest pairs with a line's key that are looked at
_SHORT = 24  # bytes, or about four words in any script: such a line may mean several things
_CLEAR_MAJORITY = 2 / 3
_LENGTH_VARIANCE, _MOST_DEVIATIONS = 6.8, 3.5  # Gale and Church's, for each character
_BETWEEN_SENTENCES = rf"(?:{TERMINAL})(?:\s?(?:{CLOSER}))*+\K\s+"
_MOST_SENTENCES, _SHORTEST_SENTENCE = 6, 10  # bytes; a shorter one may be an abbreviation
_LEEWAY = 1.4  # the factor by which a sentence's share of a line may differ from that of its translation


class Pair(NamedTuple):
    source: str
    target: str
    is_correction: bool = False  # a person vouches for this very pair; a corpus's may be misaligned


def checked_pairs(sources: Sequence[str], targets: Sequence[str], corrections: bool) -> list[Pair]:
    """The pairs that have text on both sides."""
    if len(sources) != len(targets):
        raise InputError(f"there are {len(sources):,} source lines, but {len(targets):,} translations")
    pairs = [Pair(source, target, corrections) for source, target in zip(sources, targets, strict=True)]
    for number, (source, target, _) in enumerate(pairs, 1):
        if any("\n" in line or "\r" in line for line in (source, target)):
            raise InputError(f"pair {number} has a line break in it", "give each line as a pair of its own")
        if (source + target).encode(errors="replace").decode() != source + target:
            raise InputError(f"pair {number} is not valid Unicode")
    return [pair for pair in pairs if pair.source.strip() and pair.target.strip()]


def without(pairs: Sequence[Pair], sources: Sequence[str], targets: Sequence[str] | None) -> list[Pair]:
    """The pairs that remain without the corrections of these lines or, given `targets`, without those very pairs."""
    given = checked_pairs(sources, sources if targets is None else targets, corrections=True)
    gone = {(plain(source), plain(target)) for source, target, _ in given}
    if targets is None:
        return [pair for pair in pairs if not (pair.is_correction and (plain(pair.source),) * 2 in gone)]
    return [pair for pair in pairs if (plain(pair.source), plain(pair.target)) not in gone]


@stored("learned", private="give back the lines that it has learned")
@dataclass(frozen=True, eq=False)
class Learned:
    """The pairs that a model has learned since its training, oldest first."""

    sources: list[str] = dataclasses.field(default_factory=list)
    targets: list[str] = dataclasses.field(default_factory=list)
    corrections: list[bool] = dataclasses.field(default_factory=list)

    @cached_property
    def pairs(self) -> list[Pair]:
        return list(map(Pair, self.sources, self.targets, self.corrections))

    def added(self, pairs: Sequence[Pair]) -> "Learned":
        sources, targets, corrections = zip(*pairs, strict=True)
        longer = Learned([*self.sources, *sources], [*self.targets, *targets], [*self.corrections, *corrections])
        if "_by_key" in vars(self):  # copying is a hundred times as fast as hashing again
            vars(longer)["_by_key"] = _indexed(dict(self._by_key), pairs)
        vars(longer)["pairs"] = [*self.pairs, *pairs]
        return longer

    def with_key(self, key: int) -> list[Pair]:
        """The pairs with this key, but for a corpus's whose lengths are far off."""
        pairs = self._by_key.get(key, ())
        return [pair for pair in pairs if pair.is_correction or lengths_agree(pair.source, pair.target, self._ratio)]

    @cached_property
    def _ratio(self) -> float:
        return length_ratio(self.sources, self.targets)

    @cached_property
    def _by_key(self) -> dict[int, tuple[Pair, ...]]:
        return _indexed({}, self.pairs)


def _indexed(index: dict[int, tuple[Pair, ...]], pairs: Iterable[Pair]) -> dict[int, tuple[Pair, ...]]:
    for pair in pairs:
        alike = index.get(key := key_of(pair.source), ())
        index[key] = (*alike, pair)
        if not pair.is_correction:
            continue
        earlier = (own for own in reversed(alike) if own.is_correction and plain(own.source) == plain(pair.source))
        for old in _stretches(replaced) if (replaced := next(earlier, None)) else ():
            key = key_of(old.source)
            index[key] = tuple(own for own in index[key] if own != old)
        for new in _stretches(pair):
            key = key_of(new.source)
            index[key] = (*index.get(key, ()), new)
    return index


def _stretches(pair: Pair) -> Iterator[Pair]:
    """A correction's runs of sentences, if they pair up plainly: a document may set a verse as several segments.

    Nobody vouches for the pairing, so they are trusted as a corpus's pairs are.
    """
    split = compiled(_BETWEEN_SENTENCES).split
    if not 1 < len(sources := split(pair.source.strip())) <= _MOST_SENTENCES:
        return
    targets, ratio = split(pair.target.strip()), len(pair.target) / len(pair.source)
    if len(sources) == len(targets) and all(
        len(source.encode()) >= _SHORTEST_SENTENCE and 1 / _LEEWAY < len(target) / len(source) / ratio < _LEEWAY
        for source, target in zip(sources, targets, strict=True)
    ):
        for start, stop in itertools.combinations(range(len(sources) + 1), 2):
            if stop - start < len(sources):
                yield Pair(" ".join(sources[start:stop]), " ".join(targets[start:stop]))


def length_ratio(sources: Iterable[str], targets: Iterable[str]) -> float:
    return sum(map(len, targets)) / max(sum(map(len, sources)), 1)


def lengths_agree(source: str, target: str, ratio: float) -> bool:
    """Whether a target is about as long as its corpus's `length_ratio` leads one to expect."""
    expected, found = len(source) * max(ratio, 1), len(target) / min(ratio, 1)  # in the wordier side's characters
    return abs(found - expected) <= _MOST_DEVIATIONS * math.sqrt(_LENGTH_VARIANCE * (found + expected) / 2)


def recalled(line: str, pairs: Sequence[Pair], slots: Slots) -> Pair | None:
    """The translation that the pairs with a line's key, oldest first, vouch for.

    A correction of this very line is best, then one with other slots, and then what most of a corpus's pairs say.
    """
    own = plain(line)
    is_short = len(own.encode(errors="replace")) <= _SHORT
    same = [pair for pair in pairs if plain(pair.source) == own]

    def is_sound(source: str, target: str) -> bool:
        is_label = is_short and own.count(" ") < 2
        gains_stop = is_label and slots.reads.ends_sentences and _has_stop(target) and not _has_stop(source)
        return not gains_stop and slots.agree(source, target)

    @functools.cache  # a corpus repeats its formulas
    def fit(source: str, target: str, is_correction: bool) -> str | None:
        if (is_correction or is_sound(source, target)) and (text := slots.refilled(source, target, line)):
            return text if source == line else line.replace(line.strip(), text.strip(), 1)  # with the line's own edges
        return None

    def fitted(pairs: Sequence[Pair], corrections: bool) -> Iterable[str]:
        latest = [pair for pair in reversed(pairs) if pair.is_correction == corrections][:MOST_VOTES]
        return filter(None, itertools.starmap(fit, latest))

    if text := next(itertools.chain(fitted(same, True), fitted(pairs, True)), None):
        return Pair(line, text, True)
    if not (votes := Counter(fitted(same, False)) or Counter(fitted(pairs, False))):
        return None
    ((text, count),) = votes.most_common(1)  # of equals, the latest
    is_ambiguous = is_short and count < _CLEAR_MAJORITY * votes.total()
    return None if is_ambiguous else Pair(line, text)


def _has_stop(text: str) -> bool:
    return bool(compiled(r"(?r)[\p{Term}…][\p{P}\s]*").match(text))
