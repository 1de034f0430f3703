"""Known words that unknown ones differ from only in typesetting: ligatures, apostrophes, unaccented capitals."""

import string
from collections.abc import Iterable, Iterator

from pivotmt.spelling.names import Token
from pivotmt.text.patterns import plain_twins, unaccented

# What keyboards and typesetters put for each other. Only an unknown word is ever taken for its twin.
_LETTERS = {"œ": "oe", "æ": "ae", "ı": "i", "ş": "ș", "ţ": "ț", "ŀ": "l·", "ё": "е", "ي": "ی", "ك": "ک", "״": '"'}
_PLAIN = str.maketrans(
    _LETTERS
    | {letter.upper(): twin.upper() for letter, twin in _LETTERS.items()}
    | {chr(ord(letter) + 0xFEE0): letter for letter in string.ascii_letters}  # full width
    | dict.fromkeys("ʼʻ‘׳", "'")
    | dict.fromkeys("\u0640\u200b\u200c\u200d\u200e\u200f\u2060", "")  # these only stretch, join or direct
)
_LONGEST_ACRONYM, _COMMON = 3, 2000  # letters; words


class Twins:
    def __init__(self, words: list[str]) -> None:
        """Index a language's words, which come commonest first."""
        self.words = words
        self.ranks: dict[str, list[int]] = {}  # of the words that differ from their key
        marked = [rank for rank, word in enumerate(words) if not word.isascii()]
        for rank, key in zip(marked, _keys(words[rank] for rank in marked), strict=False):
            self.ranks.setdefault(key, []).append(rank)

    def of(self, tokens: list[Token]) -> Iterator[tuple[Token, str]]:
        """Each token with the words that it may be, the likeliest first."""
        for token, key in zip(tokens, _keys(token.word for token in tokens), strict=False):
            # A short word in capitals may be an acronym, and a name is as its bearer spells it.
            is_doubtful = len(token.word) <= _LONGEST_ACRONYM if token.written.isupper() else token.in_name
            others = [self.words[rank] for rank in self.ranks.get(key, ()) if rank < _COMMON or not is_doubtful]
            yield from ((token, word) for word in [*others, key] if word != token.word and _may_be(token, word))


def _plain(text: str) -> str:
    return plain_twins(text).translate(_PLAIN)


def _keys(words: Iterable[str]) -> list[str]:
    return unaccented(_plain("\n".join(words).casefold()), "NFKD").split("\n")


def _may_be(token: Token, word: str) -> bool:
    """Whether only capitals lack accents that the word has."""
    written, word = _plain(token.written), _plain(word)
    if written.isupper() and len(written) > 1:
        return written == unaccented(written) or written.lower() == word
    return len(written) == len(word) and all(
        own.lower() == other or (own.isupper() and own.lower() == _keys([other])[0])
        for own, other in zip(written, word, strict=True)
    )
