"""What Punkt (Kiss and Strunk 2006) learns from plain text. Text is counted in bulk, and rules run once for each type."""

import itertools
import math
import unicodedata
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

from pivotmt.text.paragraphs import CLOSER, TERMINAL
from pivotmt.text.patterns import compiled

NUMBER = "0"  # the type of every number that could be an ordinal

_CORE = r"[\w\p{M}](?:.*[\w\p{M}])?"
_ELIDED = r"^\p{L}{1,4}['’](?=\p{L}{2}|\d|\p{Lu})"
_STOP = rf"({TERMINAL}){CLOSER}*+ (?:[^\w\s]{{1,3}} )?(?=(\S+))"
_LONGEST_WORD = 60
# The paper's thresholds.
_ABBREVIATION_SCORE, _COLLOCATION_SCORE, _STARTER_SCORE = 0.3, 7.88, 30.0
_LONGEST_CASELESS = 3  # where verbs come last, many words never occur without a full stop


def core_of(chunk: str) -> str:
    """A run between spaces, without the punctuation around it."""
    if chunk.isalnum():
        return chunk
    found = compiled(_CORE).search(chunk[:_LONGEST_WORD])
    return unicodedata.normalize("NFC", found[0]) if found else ""


def type_before_stop(chunk: str) -> str:
    """The type of the word that a full stop follows directly, or "" if there is none, as in "(sic)."."""
    chunk = chunk[-_LONGEST_WORD:]
    if not chunk.isalpha():
        found = compiled(r"(?r)[\w\p{M}][\w\p{M}.,:'’°\-]*(?<=[\w\p{M}])").match(chunk)
        chunk = compiled(_ELIDED).sub("", found[0]) if found else ""
    if compiled(r"\d{1,3}(?:\.\d{1,2}\.?)?|(?=..)X{0,3}(?:IX|IV|V?I{0,3})").fullmatch(chunk):
        return NUMBER
    return unicodedata.normalize("NFC", chunk).lower()


def is_short_form(word: str) -> bool:
    """An initial, or letters with full stops between them, which need no evidence."""
    return compiled(r"[\p{Lu}\p{Ll}]|(?:\p{L}\p{M}*\p{L}?\.-?)+\p{L}\p{M}*").fullmatch(word) is not None


@dataclass(frozen=True)
class Counts:
    chunks: Counter[str] = field(default_factory=Counter)  # runs between spaces
    first: Counter[str] = field(default_factory=Counter)  # those that open a paragraph
    stops: Counter[tuple[str, str, str]] = field(
        default_factory=Counter
    )  # a chunk up to its stop, that, the next chunk

    @staticmethod
    def of(paragraphs: Sequence[str]) -> "Counts":
        counts, stop = Counts(), compiled(_STOP)
        for start in range(0, len(paragraphs), 1000):
            block = [chunks for chunks in map(str.split, paragraphs[start : start + 1000]) if chunks]
            counts.chunks.update(itertools.chain.from_iterable(block))
            counts.first.update(chunks[0] for chunks in block)
            text = "\n ".join(map(" ".join, block))
            counts.stops.update(
                (text[text.rfind(" ", 0, found.start()) + 1 : found.start()], found[1], found[2])
                for found in stop.finditer(text)
            )
        return counts


class Evidence:
    """The counts by type, and what follows from them."""

    def __init__(self, counts: Counts) -> None:
        self.total = max(counts.chunks.total(), 1)
        self.forms: Counter[str] = Counter()  # with their case
        self.dotted: Counter[str] = Counter()
        self.types: Counter[str] = Counter()
        for chunk, count in counts.chunks.items():
            form = core_of(chunk)
            self.forms[form] += count
            self.types[form.lower()] += count
            if "." in chunk and (found := compiled(r"(?r)(?<!\.)\.[^\w.]*").match(chunk)):
                self.dotted[type_before_stop(chunk[: found.start()])] += count
        self.pairs: Counter[tuple[str, str]] = Counter()  # the type before a full stop, or "", and the next form
        for (chunk, stop, following), count in counts.stops.items():
            self.pairs[type_before_stop(chunk) if stop == "." else "", core_of(following)] += count
        self.opening: Counter[str] = Counter()
        for chunk, count in counts.first.items():
            self.opening[core_of(chunk)] += count

    def abbreviations(self) -> set[str]:
        """Short types that cling to a full stop (section 3), and rare ones that a sentence always runs on from."""
        stop_rate = min(max(self.dotted.total(), 1) / self.total, 0.1)
        running_on: Counter[str] = Counter()
        for (word, following), count in self.pairs.items():
            running_on[word] += count * (following[:1].islower() or following[:1].isdigit())
        found = set()
        for word, dotted in self.dotted.items():
            length, bare = len(unicodedata.normalize("NFD", word.replace(".", ""))), max(self.types[word] - dotted, 0)
            if not compiled(r"\p{L}[\p{L}\p{M}.\-]*").fullmatch(word):
                continue
            if word == word.upper() and length > _LONGEST_CASELESS:
                continue
            ratio = 2 * (dotted * math.log(0.99 / stop_rate) + bare * math.log(0.01 / (1 - stop_rate)))
            score = ratio * math.exp(-length - bare * math.log(length)) * (word.count(".") + 1)
            if score >= _ABBREVIATION_SCORE:
                found.add(word)
        return found

    def after_sure_stops(self, abbreviations: set[str]) -> Counter[str]:
        forms = self.opening.copy()
        for (word, following), count in self.pairs.items():
            if not (word in abbreviations or word == NUMBER or is_short_form(word)):
                forms[following] += count
        return forms

    def starters(self, starts: Counter[str]) -> set[str]:
        """Types whose capital shows that a sentence starts (section 4.1), and those that often start one (4.3)."""
        inside = self.forms - self.opening
        for (_, following), count in self.pairs.items():
            inside[following] -= count
        found = {form for form, count in self.forms.items() if form.islower() and count > 4 * inside[form.capitalize()]}
        sentences = starts.total()
        for form, count in starts.items():
            frequent = count > 1 and _association(count, sentences, self.forms[form], self.total) > _STARTER_SCORE
            if form[:1].isalpha() and (frequent or form.istitle()) and count > inside[form]:
                found.add(form.lower())
        return found

    def collocations(self, abbreviations: set[str], starts: Counter[str]) -> set[str]:
        """Pairs of types that belong together across a full stop (section 4.2)."""
        return {
            f"{word} {following.lower()}"
            for (word, following), count in self.pairs.items()
            if count > max(starts[following], 1)
            and (word in abbreviations or word == NUMBER or is_short_form(word))
            and _association(count, self.dotted[word], self.types[following.lower()], self.total) > _COLLOCATION_SCORE
        }

    def shares_before(self, starters: set[str]) -> dict[str, tuple[int, int]]:
        """For each type with a full stop, how often a sentence plainly starts after it, and how often not."""
        tallies: dict[str, tuple[int, int]] = {}
        for (word, following), count in self.pairs.items():
            starting, other = tallies.get(word, (0, 0))
            starts = not following[:1].islower() and following.lower() in starters
            tallies[word] = starting + count * starts, other + count * (not starts)
        return tallies


def _association(both: int, first: int, second: int, total: int) -> float:
    """Dunning's log-likelihood ratio for two events, or 0 if they meet less often than by chance."""
    if both * total <= first * second:
        return 0.0
    cells = both, first - both, second - both, total - first - second + both
    margins = first, total - first, second, total - second

    def entropy(counts: Sequence[int]) -> float:
        return sum(count * math.log(count) for count in counts if count > 0)

    return 2 * (entropy(cells) - entropy(margins) + entropy([total]))
