"""The languages of the served models: their codes and names, and which of them a text is in."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

from babel import Locale, UnknownLocaleError

from pivotmt.serve.refusals import Refusal
from pivotmt.text.language_codes import closeness
from pivotmt.text.tokenizer import Tokenizer
from pivotmt.text.vocabulary import SPECIAL_WORDS, Vocabulary

_ALIASES = {"pb": "pt-BR", "zh": "zh-Hans", "zt": "zh-Hant"}  # LibreTranslate's own codes
_LONGEST_CODE = 35
_SAMPLE = 1000  # characters that detection reads
_UNKNOWN_RANK = 1_000_000
_LEAST_KNOWN = 0.5  # of the letters, for a language to be preferred to one whose words no model lists


@dataclass(frozen=True, eq=False)
class Language:
    code: str  # as in BCP 47
    tokenizer: Tokenizer
    vocabulary: Vocabulary  # commonest first

    @cached_property
    def _locale(self) -> Locale | None:
        try:
            return Locale.parse(self.code, sep="-")
        except (UnknownLocaleError, ValueError):
            return None

    @property
    def name(self) -> str:
        return (self._locale and self._locale.english_name) or Locale("en").languages.get(self.code, self.code)

    @property
    def has_words(self) -> bool:
        """Whether a model lists its words, as a pretrained one does not."""
        return len(self.vocabulary) > len(SPECIAL_WORDS)

    def evidence(self, text: str) -> tuple[float, float]:
        """The log-odds of this language against unknown words, by Zipf's law, and the share of letters it knows."""
        words = [word for word in self.tokenizer.tokenize(text[:_SAMPLE]) if any(map(str.isalpha, word))]
        known = [word for word in words if word in self.vocabulary.index]
        odds = sum(math.log(_UNKNOWN_RANK / self.vocabulary.index[word]) for word in known)
        return odds, sum(map(len, known)) / max(sum(map(len, words)), 1)


def public_code(code: str) -> str:
    return code.replace("_", "-")


def named(code: str, languages: Iterable[Language]) -> Language:
    """The language that a client means: FR and fr-CA find fr, unless there is a closer one."""
    wanted = public_code(code[:_LONGEST_CODE]).lower()
    fits = {
        language: (language.code.lower() == wanted, closeness(_ALIASES.get(wanted, wanted), language.code))
        for language in languages
    }
    best = max(fits, key=fits.__getitem__)
    if not any(fits[best]):
        raise Refusal(400, f"{code[:_LONGEST_CODE]} is not supported")
    return best


def detect(text: str, languages: Sequence[Language]) -> list[tuple[Language, float]]:
    """The likely languages, best first, each with a confidence from 0 to 100. Without evidence, the first is best."""
    evidence = [language.evidence(text) for language in languages]
    top, share = max(evidence)
    if share < _LEAST_KNOWN and (unlisted := [language for language in languages if not language.has_words]):
        return [(unlisted[0], 0.0)]
    chances = [math.exp(odds - top) for odds, _ in evidence]
    ranked = sorted(zip(languages, chances, strict=True), key=lambda pair: -pair[1])
    best, *others = [(language, round(100 * share * chance / sum(chances), 1)) for language, chance in ranked]
    return [best, *(other for other in others if other[1] >= 1)]
