"""What Punkt (Kiss and Strunk 2006) learns from plain text. Text is counted in bulk; rules run once for each type."""

import functools
import itertools
import math
import unicodedata
from collections import Counter
from collections.abc import Container, Sequence
from typing import NamedTuple

from pivotmt.text.paragraphs import CLOSER, TERMINAL
from pivotmt.text.patterns import compiled

NUMBER = "0"  # the type of every number that could be an ordinal, and of every number after a full stop
LONGEST_WORD = 60
INVISIBLE = r"\p{Cf}"

_CORE = r"[\w\p{M}](?:.*[\w\p{M}])?"
_LAST_WORD = r"(?r)[\w\p{M}][\w\p{M}.,:'’°\-]*(?<=[\w\p{M}])"
_ELIDED = r"^\p{L}{1,4}['’](?=\p{L}{2}|\d|\p{Lu})"
_ORDINAL = r"\d{1,3}(?:\.\d{1,2})?|(?=..)X{0,3}(?:IX|IV|V?I{0,3})"
_SHORT_FORM = r"[\p{Lu}\p{Ll}]|(?:(?:\p{L}\p{M}*){1,2}\.-?)+(?:\p{L}\p{M}*){1,2}"
_STOP = rf"({TERMINAL}){CLOSER}*+ (?:[^\w\s]{{1,3}} )?(?=(\S{{1,{LONGEST_WORD}}}))"
_BLOCK_PARAGRAPHS = 1000
_ABBREVIATION_SCORE, _COLLOCATION_SCORE, _STARTER_SCORE = 0.3, 7.88, 30.0  # the paper's thresholds
_LONGEST_CASELESS = 3  # where verbs come last, many words never occur without a full stop
_SHORT = 3  # letters
_CONSONANTS = r"[[\p{Latin}\p{Cyrillic}\p{Greek}]--[aeiouyæœøıəɛɔаеиоуыэюяієәөүұαεηιουω]]+"
_WITHOUT_VOWELS, _WITH_VOWELS = 3.0, 0.8  # factors of the score, which tell "Mrs." from "Tom." when each is seen once


def visible(text: str) -> str:
    """The text without marks of direction, joiners and other characters that take no room."""
    return text if text.isprintable() else compiled(INVISIBLE).sub("", text)


def core_of(chunk: str) -> str:
    """A run between spaces, without the punctuation around it."""
    if not chunk.isalnum():
        found = compiled(_CORE).search(chunk[:LONGEST_WORD])
        chunk = found[0] if found else ""
    return unicodedata.normalize("NFC", chunk)


def form_before_stop(chunk: str) -> str:
    """The word that a full stop follows directly, or "" if there is none, as in "(sic)."."""
    chunk = chunk[-LONGEST_WORD:]
    if not chunk.isalpha():
        found = compiled(_LAST_WORD).match(chunk)
        chunk = compiled(_ELIDED).sub("", found[0]) if found else ""
    return (
        NUMBER if not chunk.islower() and compiled(_ORDINAL).fullmatch(chunk) else unicodedata.normalize("NFC", chunk)
    )


def type_after_stop(form: str) -> str:
    return NUMBER if form[:1].isdigit() else form.lower()


def is_short_form(word: str) -> bool:
    """An initial, or letters with full stops between them, which need no evidence."""
    return (len(word) == 1 or "." in word) and compiled(_SHORT_FORM).fullmatch(word) is not None


class Followers(NamedTuple):
    """How often a full stop after one type plainly ends a sentence, and how often not."""

    starters: int
    others: int


class Evidence:
    """A text's counts, and what follows from them. A form is a word with its case, and a type one without."""

    def __init__(self, paragraphs: Sequence[str]) -> None:
        chunks, first, stops = _count(paragraphs)
        core, before = functools.cache(core_of), functools.cache(form_before_stop)
        self.total = max(chunks.total(), 1)
        self.forms: Counter[str] = Counter()
        self.types: Counter[str] = Counter()
        self.dotted: Counter[str] = Counter()  # the types that a full stop follows
        self.capitalised: set[str] = set()  # those of them that were seen with one capital
        self.opening: Counter[str] = Counter()  # the forms that open paragraphs
        self.pairs: Counter[tuple[str, str]] = Counter()  # the type before a full stop, or "", and the next form
        for chunk, count in chunks.items():
            self.forms[core(chunk)] += count
            if "." in chunk and (found := compiled(r"(?r)(?<!\.)\.[^\w.]*").match(chunk)):
                form = before(chunk[: found.start()])
                self.dotted[form.lower()] += count
                self.capitalised.add(form.lower() if form.istitle() else "")
        for form, count in self.forms.items():
            self.types[type_after_stop(form)] += count
            if not form.isalnum() and (found := compiled(_ELIDED).match(form)):
                self.types[form[found.end() :].lower()] += count
        for chunk, count in first.items():
            self.opening[core(chunk)] += count
        for (chunk, stop, following), count in stops.items():
            self.pairs[before(chunk).lower() if stop == "." else "", core(following)] += count

    def abbreviations(self) -> set[str]:
        """Short types that cling to a full stop (section 3)."""
        stop_rate = min(max(self.dotted.total(), 1) / self.total, 0.1)
        found = set()
        # A word whose full stop only ever ends a paragraph shows no sign of being one, however it clings.
        inside = self.dotted.keys() & {word for word, _ in self.pairs}
        for word in filter(compiled(r"\p{L}[\p{L}\p{M}.\-]*").fullmatch, inside):
            dotted, bare = self.dotted[word], max(self.types[word] - self.dotted[word], 0)
            letters = unicodedata.normalize("NFD", word.replace(".", ""))
            length = len(letters)
            ratio = 2 * (dotted * math.log(0.99 / stop_rate) + bare * math.log(0.01 / (1 - stop_rate)))
            score = ratio * math.exp(-length - bare * math.log(length)) * (word.count(".") + 1)
            unspeakable = not self.forms[word.upper()] and compiled(_CONSONANTS).fullmatch(letters)
            score *= _WITHOUT_VOWELS if unspeakable else _WITH_VOWELS
            if score >= _ABBREVIATION_SCORE and (word != word.upper() or length <= _LONGEST_CASELESS):
                found.add(word)
        return found

    def before_names(self) -> set[str]:
        """Short types that have a capital and stand before names: too rare for the score, or also seen bare."""
        return {
            word
            for word, after in self.followers(self.starters(Counter())).items()
            if word in self.capitalised and not self.forms[word]
            if len(word) <= _SHORT + 2 * (self.types[word] <= self.dotted[word])
            if after.others > 4 * after.starters + (len(word) >= _SHORT)
        }

    def sure_starts(self, abbreviations: Container[str]) -> Counter[str]:
        """The forms that open a paragraph, or follow a stop that is neither an abbreviation's nor an ordinal's."""
        forms = self.opening.copy()
        for (word, following), count in self.pairs.items():
            if not _is_doubtful(word, abbreviations):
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
            if form[:1].isalpha() and (frequent or (form.istitle() and count > 4 * inside[form] + 2)):
                found.add(form.lower())
        return found

    def collocations(self, abbreviations: Container[str], starts: Counter[str]) -> set[str]:
        """Pairs of types that belong together across a full stop (section 4.2), and short ones before numbers."""
        pairs: Counter[tuple[str, str]] = Counter()
        for (word, following), count in self.pairs.items():
            if following[:1].isdigit() or (count > starts[following] and _is_doubtful(word, abbreviations)):
                pairs[word, type_after_stop(following)] += count

        def belong_together(word: str, following: str, count: int) -> bool:
            if following == NUMBER and word.isalpha() and len(word) <= _SHORT + (count > 1):
                usual = count > 1 or word in self.capitalised or 2 * count > self.types[word]
                return usual and 2 * count > self.dotted[word]
            score = _association(count, self.dotted[word], self.types[following], self.total)
            return count > 1 and score > _COLLOCATION_SCORE and _is_doubtful(word, abbreviations)

        return {" ".join(pair) for pair, count in pairs.items() if belong_together(*pair, count)}

    def followers(self, starters: Container[str]) -> dict[str, Followers]:
        starting: Counter[str] = Counter()
        others: Counter[str] = Counter()
        for (word, following), count in self.pairs.items():
            (starting if not following.islower() and following.lower() in starters else others)[word] += count
        return {word: Followers(starting[word], count) for word, count in others.items()}


def _is_doubtful(word: str, abbreviations: Container[str]) -> bool:
    return word in abbreviations or word == NUMBER or is_short_form(word)


def _count(paragraphs: Sequence[str]) -> tuple[Counter[str], Counter[str], Counter[tuple[str, str, str]]]:
    """The runs between spaces, those that open a paragraph, and each stop with the runs before and after it."""
    chunks: Counter[str] = Counter()
    first: Counter[str] = Counter()
    stops: Counter[tuple[str, str, str]] = Counter()
    for start in range(0, len(paragraphs), _BLOCK_PARAGRAPHS):
        block = list(filter(None, map(str.split, paragraphs[start : start + _BLOCK_PARAGRAPHS])))
        chunks.update(itertools.chain.from_iterable(block))
        first.update(own[0] for own in block)
        text = "\n ".join(map(" ".join, block))
        stops.update(
            (text[text.rfind(" ", 0, found.start()) + 1 : found.start()], found[1], found[2])
            for found in compiled(_STOP).finditer(text)
        )
    return chunks, first, stops


def _association(both: int, first: int, second: int, total: int) -> float:
    """Dunning's log-likelihood ratio for two events, or 0 if they meet less often than by chance."""
    if both * total <= first * second:
        return 0.0

    def entropy(*counts: int) -> float:
        return sum(count * math.log(count) for count in counts if count > 0)

    cells = entropy(both, first - both, second - both, total - first - second + both)
    return 2 * (cells - entropy(first, total - first, second, total - second) + entropy(total))
