"""What a token is, from Unicode properties alone. Every repeat is possessive or bounded, so matching is linear."""

import functools
import unicodedata
from enum import IntEnum

import regex

VERSION = 1  # raised when any text gets other tokens; a saved Tokenizer keeps to the version that it names

# @ and ￭ are tokens of their own here, so no text can produce either mark.
INNER_HYPHEN = "@-@"  # a hyphen that was inside a word, as Moses writes it
CONTINUATION = "￭"  # starts a subword that continues a word

_SCRIPTS = r"\p{Han}\p{Hiragana}\p{Katakana}ーｰ\p{Bopomofo}\p{Yi}\p{Tibetan}\p{Line_Break=Complex_Context}"
UNSPACED_LETTER = rf"[[{_SCRIPTS}]&&\p{{L}}]"
UNSPACED_CHARACTER = rf"[{UNSPACED_LETTER}\u3000-\u303f\uff00-\uffef]"  # with its punctuation
SPACED_CHARACTER = rf"[\w--{UNSPACED_LETTER}--[\p{{M}}&&\p{{Line_Break=Complex_Context}}]]"  # of a word between spaces
_TWO_SPACED = SPACED_CHARACTER + "{2}"
_UNSPACED_RUN = rf"{UNSPACED_LETTER}[{UNSPACED_LETTER}\p{{M}}\u200c\u200d]*+"
_WORD_CHARACTER = rf"[[\p{{L}}\p{{M}}\p{{N}}_\u200c\u200d]--{UNSPACED_LETTER}]"
# The joiners keep e.g, 3.14, col·lecció and Hebrew acronyms whole; those between digits keep 1.000,50 and 10:30.
_JOINER = r"[\-‐‑'‘.·׳״\u180e\u2060]|(?<=\d)[,:٫٬](?=\d)"
_WORD = rf"'?{_WORD_CHARACTER}++(?:(?:{_JOINER}){_WORD_CHARACTER}++)*+(?:'|-(?=[ ,]))?"

_URL_CHARACTER = rf"[{_WORD_CHARACTER}/=#%&+~@$\-]"
_URL = (
    r"(?:[A-Za-z][A-Za-z0-9+]{1,15}://|(?:www|WWW)\.(?=\w))"
    rf"(?:[.,:;!?*'|]{{0,8}}+(?:{_URL_CHARACTER}++|\([^ ()]{{0,200}}+\)))++"
)
_EMAIL = r"[A-Za-z0-9][\w.+\-]{0,63}+@[\w\-]{1,63}+(?:\.[\w\-]{1,63}+)++"
_PRINTF = r"(?<!\d)%(?:(?:\d\$|\([\w\-]{1,80}+\))?[\-+#]?\d{0,3}+(?:\.\d{1,3}+)?(?:ll?(?=[dux]))?[A-Za-z]|\d(?!\d))"
_BRACES = r"\$?(?:\{\{[^ {}]{0,80}+\}\}|\{[^ {}]{0,80}+\})"
_MARKUP = r"</?[A-Za-z]\w{0,30}+/?>|&#?[A-Za-z0-9]{2,10}+;"
_EXTENSION = r"(?<![^ ])\.[A-Za-z][A-Za-z0-9]{1,4}+(?!\w)"
_AT_START = r"""(?<![^ (\["“«])"""
_FILE = rf"\.?[{_WORD_CHARACTER}\-]{{1,80}}+(?:\.[A-Za-z0-9]{{1,20}}+){{0,8}}+"
# It has a root or an extension, unlike and/or.
_PATH = (
    rf"{_AT_START}(?:(?:[A-Za-z]:(?=\\)|[~\\]|\.\.?|/{_FILE})(?:[/\\]{_FILE})++[/\\]?"
    rf"|{_FILE}(?:[/\\]{_FILE})++(?<=\.[A-Za-z]{{2,4}}))"
)
_HANDLE = rf"{_AT_START}[@#](?=\p{{L}}){_WORD_CHARACTER}++"
_CODE = r"`[^ `]{1,80}+`|(?<![^ ])--[a-z][a-z0-9\-]{1,40}+(?!\w)|°[CFcf](?!\w)"
VERBATIM = "|".join([_URL, _EMAIL, _PRINTF, _BRACES, _PATH, _EXTENSION, _HANDLE, _CODE])
_SIGN = rf"{_AT_START}[+\-−](?=\d)"

_RUN = r"\.{2,}+|-{2,}+|\|{2,}+|\*{2,}+|={2,}+"
_SYMBOL = r"￭|[🇦-🇿]{2}|.(?:[\p{M}🏻-🏿\U000e0020-\U000e007f]|\u200d\p{So}?)*+"  # with all that makes up one emoji
# The first two choices only save time.
_TOKEN = "|".join(
    [r"[ ,]|[A-Za-zÀ-ÖØ-öø-ɏЀ-џ]++(?=[,.]? )", VERBATIM, _MARKUP, f"(?:{_SIGN})?{_WORD}", _UNSPACED_RUN, _RUN, _SYMBOL]
)


class Kind(IntEnum):
    """What a token is to casing and spacing. The values are part of the model format."""

    WORD = 0
    NUMBER = 1
    VERBATIM = 2  # an address, a path, a handle, a placeholder or a file extension
    UNSPACED = 3  # a word of a script without spaces
    ELISION = 4  # l'
    SUFFIX = 5  # 's, and a subword that continues a word
    EDGE = 6  # what lies beyond either end of a line; this and the later kinds are not words
    TERMINAL = 7
    OPENING = 8
    CLOSING = 9
    JOINING = 10
    DOUBLE_QUOTE = 11
    SINGLE_QUOTE = 12
    SYMBOL = 13
    COMMA = 14
    DASH = 15


_KINDS = {
    Kind.VERBATIM: rf"(?:{VERBATIM})$",
    Kind.SUFFIX: rf"'\w|{CONTINUATION}.",
    Kind.UNSPACED: UNSPACED_LETTER,
    Kind.ELISION: r"\w.*+(?<=')",
    Kind.NUMBER: rf"(?:{_SIGN})?\p{{N}}",
    Kind.WORD: r"[\p{L}\p{M}_]",
    Kind.TERMINAL: r"[\p{Sentence_Terminal}…།]",
    Kind.DOUBLE_QUOTE: '["“”„]',
    Kind.SINGLE_QUOTE: "['‘‚]",
    Kind.OPENING: r"[\p{Ps}\p{Pi}¿¡#$£`]",
    Kind.COMMA: r"\p{Terminal_Punctuation}",
    Kind.CLOSING: r"[\p{Pe}\p{Pf}%‰°®™]",
    Kind.JOINING: rf"{INNER_HYPHEN}|[/\\@་\p{{Cf}}]",
    Kind.DASH: r"\p{Pd}",
    Kind.SYMBOL: "",
}
_KIND = "|".join(f"(?P<{kind.name}>{pattern})" for kind, pattern in _KINDS.items())


@functools.cache
def compiled(pattern: str) -> regex.Pattern[str]:
    """A pattern, compiled on first use, so that a command pays only for those that it needs."""
    return regex.compile(pattern, regex.VERSION1 | regex.DOTALL)


def composed(text: str) -> str:
    """NFC. Ordering a run of marks takes quadratic time, so one that no language has is taken in parts (UAX 15)."""
    if unicodedata.is_normalized("NFC", text):
        return text
    return "".join(unicodedata.normalize("NFC", part) for part in compiled(r"(\p{M}{30})").split(text))


def normalize(text: str) -> str:
    """Composed accents and plain apostrophes, without soft hyphens and stray byte order marks."""
    return composed(text.replace("\xad", "").replace("\ufeff", "")).replace("’", "'")


def find_tokens(text: str) -> list[str]:
    """The tokens of normalised text, with a " " for each space. Hyphens and apostrophes are still in their words."""
    return compiled(_TOKEN).findall(text)


def kind_of(token: str) -> Kind:
    if token.isalpha() and token[0] < "\u0e00":  # the scripts without spaces start at Thai
        return Kind.WORD
    return Kind[compiled(_KIND).match(token).lastgroup]  # type: ignore[union-attr, misc]


def unmarked(token: str) -> str:
    """A token as it stands in running text."""
    return "-" if token == INNER_HYPHEN else token.removeprefix(CONTINUATION) or token


def rejoin_split_words(line: str) -> str:
    """Tokens with spaces between them as text that a tokeniser can cut again. It would take marks for symbols."""
    return compiled(f" ?{INNER_HYPHEN} ?").sub("-", compiled(rf"(?:^| ){CONTINUATION}(?=\S)").sub("", line))


def lower(text: str, dotless: bool = False) -> str:
    """Lower case of the same length. `dotless` pairs I with ı, as Turkish does."""
    return (text.replace("I", "ı") if dotless else text).replace("İ", "i").lower()


def upper(text: str, dotless: bool) -> str:
    return (text.replace("i", "İ") if dotless else text).upper()


def capitalize(token: str, dotless: bool) -> str:
    start = len(token) - len(token.lstrip("'_" + CONTINUATION))
    first = token[start : start + 1]
    return token[:start] + ("İ" if dotless and first == "i" else first.title()) + token[start + 1 :]


def close_curly_quotes(line: str) -> str:
    """Give back its curl to the apostrophe that closes a ‘."""
    return compiled(r"((?<!\w)‘(?:[^‘']++|'(?=\w))*+)'").sub(r"\1’", line) if "‘" in line else line


def curled(line: str) -> str:
    """Curly apostrophes, and an opening quote for one that starts a quotation."""
    if "'" not in line:
        return line
    return compiled(r"(?<![^\s(\[“])'(?=\w(?:[^']++|(?<=\w)'(?=\w))*+(?<=\S)'(?!\w))").sub("‘", line).replace("'", "’")


def is_letters(word: str) -> bool:
    """Whether a word has only letters and combining marks."""
    return word.isalpha() or bool(compiled(r"[\p{L}\p{M}]++").fullmatch(word))


def is_within_word(text: str, place: int) -> bool:
    """Whether a place lies between two letters or digits of a script with spaces."""
    return place > 0 and bool(compiled(_TWO_SPACED).match(text, place - 1))
