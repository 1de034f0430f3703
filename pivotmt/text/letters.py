"""The signs that a spelling uses as letters, such as + for a vowel or digits for tones, learned from text."""

from collections import Counter
from collections.abc import Container

from pivotmt.text.patterns import UNSPACED_LETTER, compiled

_LETTER = rf"[\p{{L}}\p{{M}}--{UNSPACED_LETTER}]"
# Brackets, quotation marks and most stops never are letters. The other marks have rules of their own.
_SIGN = r"""[[\p{S}\p{Po}--\p{Terminal_Punctuation}--[<>"'·׳״…¿¡￭\ufffd]]:!?]"""
_AROUND_WORDS = "\"'.,;:!?()«»“”„¿¡…"
_FEWEST_WORDS, _LEAST_SHARE = 5, 0.01  # of the distinct words
_LEAST_SHARE_WITH_DIGITS = 0.07  # technical text has some too, as in utf8
_SYLLABLES = 3  # letters; longer parts on both sides of a sign are words, as in key=value


def learn_letters(text: str) -> str:
    """The signs that stand inside many words of a normalised, lowercased text, and do not just join two of them."""
    inner = Counter(compiled(rf"{_SIGN}(?<={_LETTER}.)(?={_LETTER})").findall(text))
    signs = [sign for sign, count in inner.items() if count >= _FEWEST_WORDS and 4 * count > text.count(sign)]
    words = {chunk.strip(_AROUND_WORDS) for chunk in set(text.split())}
    letters = [sign for sign in signs if _is_letter(sign, words)] + _digits_in_spelling(words)
    if len(compiled(r"‘(?=\p{L})").findall(text)) > 4 * text.count("'") + _FEWEST_WORDS:  # nothing closes it
        letters.append("‘")
    return "".join(sorted(letters))


def _digits_in_spelling(words: set[str]) -> list[str]:
    """The digits of words such as sḵwx̱wú7mesh and nei5, where those are many."""
    shape = compiled(rf"(?=.*{_LETTER}{{2}})\d?(?:[{_LETTER}'\-]++\d{{0,2}}+)++")
    spelt = (word for word in words if not word.isalpha() and shape.fullmatch(word))
    digits = [own for word in spelt if (own := set(filter(str.isdecimal, word)))]
    if len(digits) < _LEAST_SHARE_WITH_DIGITS * len(words):
        return []
    counts = Counter(digit for own in digits for digit in own)
    return [digit for digit, count in counts.items() if count >= max(_FEWEST_WORDS, _LEAST_SHARE * len(digits))]


def _is_letter(sign: str, words: set[str]) -> bool:
    having = [word.split(sign) for word in words if sign in word.strip(sign)]
    spelt = sum(_is_one_word(parts, words) for parts in having)
    return spelt >= max(_FEWEST_WORDS, _LEAST_SHARE * len(words), len(having) / 2)


def _is_one_word(parts: list[str], words: Container[str]) -> bool:
    """Whether the parts between a sign are mere syllables, unlike those of and/or, x+y and E&xit."""
    joined, lengths = "".join(parts), list(map(len, parts))
    if joined in words or all(part in words for part in parts if part) or min(lengths) > _SYLLABLES:
        return False
    return max(lengths) > 1 and bool(compiled(rf"[{_LETTER}':!?\-]++").fullmatch(joined))
