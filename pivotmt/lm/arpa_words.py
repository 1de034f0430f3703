"""How words are spelled in ARPA files.

A plain file keeps every word as it is, so that KenLM can score the same text, except for the words that look like
ARPA's markers: those, and whatever looks like one of them escaped, are escaped. In a file for Moses, all are.
"""

import re
from collections.abc import Sequence

from pivotmt.text.escaping import escape, unescape
from pivotmt.text.vocabulary import SPECIAL_WORDS, UNKNOWN, Vocabulary

MARKERS = ["<unk>", "<s>", "</s>"]  # by id
_SPECIAL_WORD = dict(zip(MARKERS, SPECIAL_WORDS, strict=True)) | {"<UNK>": SPECIAL_WORDS[UNKNOWN]}
_ESCAPED_MARKER = re.compile(r"&((?:amp;)*)lt;(?:/?s|unk|UNK)&\1gt;")


def spell(vocabulary: Vocabulary, moses: bool) -> list[str]:
    """Each word of a vocabulary as an ARPA file has it."""
    words = vocabulary.words[len(MARKERS) :]
    return MARKERS + [
        escape(word) if moses or word in _SPECIAL_WORD or _ESCAPED_MARKER.fullmatch(word) else word for word in words
    ]


def unescape_marker(spelling: str) -> str:
    return unescape(spelling) if _ESCAPED_MARKER.fullmatch(spelling) else spelling


def words_of(spellings: Sequence[str], moses: bool) -> list[str]:
    """The word for each of a file's distinct spellings."""
    present = set(spellings)
    words = []
    for spelling in spellings:
        word = _SPECIAL_WORD.get(spelling) or (unescape(spelling) if moses else unescape_marker(spelling))
        # A file may spell one word in two ways. The spelling that Moses would look up gets the word.
        usual = MARKERS[UNKNOWN] if spelling == "<UNK>" else escape(word)
        if (moses or spelling == "<UNK>") and spelling != usual and usual in present:
            word = f"\0{spelling}"
        words.append(word)
    return words
