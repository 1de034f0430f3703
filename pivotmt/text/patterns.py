"""What a token is, from Unicode properties alone. Every repeat is possessive or bounded, so matching is linear."""

import functools
import re
import unicodedata
from enum import IntEnum
from typing import Literal

import regex

VERSION = 2  # raised when any text gets other tokens; a saved Tokenizer keeps to the version that it names

# @ and ￭ are tokens of their own here, so no text can produce either mark.
INNER_HYPHEN = "@-@"  # a hyphen that was inside a word, as Moses writes it
CONTINUATION = "￭"  # starts a subword that continues a word

_SCRIPTS = r"\p{Han}\p{Hiragana}\p{Katakana}ーｰ\p{Bopomofo}\p{Yi}\p{Tibetan}\p{Line_Break=Complex_Context}"
UNSPACED_LETTER = rf"[[{_SCRIPTS}]&&\p{{L}}]"
UNSPACED_CHARACTER = rf"[{UNSPACED_LETTER}\u3000-\u303f\uff00-\uffef]"  # with its punctuation
SPACED_CHARACTER = rf"[\w--{UNSPACED_LETTER}--[\p{{M}}&&\p{{Line_Break=Complex_Context}}]]"  # of a word between spaces
WORD_OR_SIGN = rf"{SPACED_CHARACTER}++|(?=\S)\X"  # without a tokenizer; in a script without spaces, each letter
_TWO_SPACED = SPACED_CHARACTER + "{2}"
_UNSPACED_RUN = rf"{UNSPACED_LETTER}[{UNSPACED_LETTER}\p{{M}}\u200c\u200d]*+"
_WORD_CHARACTER = rf"[[\p{{L}}\p{{M}}\p{{N}}_\u200c\u200d]--{UNSPACED_LETTER}]"
# The joiners keep e.g, 3.14, col·lecció and Hebrew acronyms whole; those between digits keep 1.000,50 and 10:30.
_JOINER = r"[\-‐‑'‘.·׳״\u180e\u2060]|(?<=\d)[,:٫٬](?=\d)"
# What Unicode's word boundaries (UAX 29) also keep in a word: signs such as the Armenian question mark, a script's own
# hyphen or abbreviation sign, the quotation mark of a Hebrew acronym, and the colon before an ending, as in EU:n.
_SCRIPT_SIGN = r"[\p{Word_Break=ALetter}&&[\p{P}\p{Sk}]]"
_ACRONYM_MARK = r'["”](?<=\p{Hebrew}.)(?=\p{Hebrew}{1,3}\b)'
_OWN_PUNCTUATION = r"[\u2027[[\p{Pd}\p{Po}]--\p{Common}--\p{Terminal_Punctuation}]]|/(?<=\p{Ethiopic}/)"
_UNSEEN = r"[\u200b\u200e\u200f](?<=\p{L}.)(?=\p{L})"  # a reader sees one word
_SCRIPT_JOINER = rf"{_OWN_PUNCTUATION}|{_UNSEEN}|{_ACRONYM_MARK}|:(?<=\p{{Lu}}:)(?=\p{{Ll}}{{1,5}}\b)"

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
# Letters that only typesetting tells from plain ones: ligatures, digraphs, and the positional forms of Arabic.
_TWINS = re.compile("[‐‑ĲĳǄ-ǌǱ-ǳ\ufb00-\ufb17\ufb50-\ufc5d\ufc64-\ufd3d\ufd50-\ufdf9\ufe80-\ufefc]")
_CASELESS_START = "'‘_ʻʼʽʾʿˀʔǀǁǂǃ" + CONTINUATION  # a word's capital falls on the letter after these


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


def nfc(text: str) -> str:
    """The text with composed accents. Ordering a run of marks takes quadratic time, so a long one is cut (UAX 15)."""
    if unicodedata.is_normalized("NFC", text):
        return text
    return "".join(unicodedata.normalize("NFC", part) for part in compiled(r"(\p{M}{30})").split(text))


def unaccented(text: str, form: Literal["NFD", "NFKD"] = "NFD") -> str:
    """The decomposed text, without the accents of the Latin, Greek and Cyrillic scripts."""
    return compiled(r"[\u0300-\u036f]++").sub("", unicodedata.normalize(form, text))


def normalize(text: str) -> str:
    """Composed accents and plain apostrophes, without soft hyphens and stray byte order marks."""
    return nfc(text.replace("\xad", "").replace("\ufeff", "")).replace("’", "'")


def plain_twins(text: str) -> str:
    """Ligatures as their letters, and every hyphen as the plain one."""
    if text.isascii():
        return text
    return _TWINS.sub(lambda twin: unicodedata.normalize("NFKC", twin[0]).replace("‐", "-"), text)


def find_tokens(text: str, letters: str = "", version: int = VERSION) -> list[str]:
    """The tokens of normalised text, with a " " for each space. Hyphens and apostrophes are still in their words."""
    return compiled(_token_pattern(letters, version)).findall(text)


@functools.cache
def _token_pattern(letters: str, version: int) -> str:
    """The pattern of a token. A sign in `letters` belongs to a word that it touches, but a stop does not end one."""
    part, joiner = f"{_WORD_CHARACTER}++", _JOINER
    if version > 1:
        signs = f"[{_SCRIPT_SIGN}{regex.escape(letters, special_only=False)}]"
        ending = rf"[{signs}--\p{{Terminal_Punctuation}}]"
        part = rf"(?:{part}|{signs}{{1,4}}+(?=\p{{L}})|(?<=[\p{{L}}\p{{M}}]){ending}++)++"
        joiner += "|" + _SCRIPT_JOINER
    word = rf"(?:{_SIGN})?'?{part}(?:(?:{joiner}){part})*+(?:'|-(?=[ ,]))?"
    plain = r"[ ,]|(?:[A-Za-zÀ-ÖØ-öø-ɏЀ-џ]++['\-]?){1,4}+(?<!-)(?=[,.]? )|\.(?= )|\d{1,9}+(?=[,.]? )"  # only saves time
    if letters:  # a word such as @ki@ri is no handle
        spelt = rf"[\p{{L}}\p{{M}}'\-{regex.escape(letters, special_only=False)}]"
        plain += rf"|(?={spelt}{{2,80}}+[\p{{P}}--[@/]]{{0,3}}+ ){word}"
    return "|".join([plain, VERBATIM, _MARKUP, word, _UNSPACED_RUN, _RUN, _SYMBOL])


def signs_as_letters(text: str, letters: str) -> str:
    """The text with a plain letter for each sign that is part of a word, for patterns that look for other things."""
    if letters:
        signs = rf"[{regex.escape(letters, special_only=False)}]"
        text = compiled(rf"{signs}(?:(?<=\p{{L}}{signs}{{1,4}})|(?<!:)(?={signs}{{0,3}}\p{{L}}))").sub("ə", text)
    return compiled(_ACRONYM_MARK).sub("ə", text) if '"' in text or "”" in text else text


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
    """Capitals. Those of the Greek script have no accents, as in CLDR's transform el-Upper."""
    if not text.isascii() and text != "ή" and compiled(r"\p{Greek}").search(text):
        parted = unicodedata.normalize("NFD", text)
        parted = compiled(r"(?<=[αεο]\u0301ι|[αεοη]\u0301υ)(?!\p{M})").sub("\u0308", parted)  # still no diphthong
        return nfc(compiled(r"(?<=\p{Greek}\p{M}{0,3})[\p{M}--[\u0308\u0345]]").sub("", parted).upper())
    return (text.replace("i", "İ") if dotless else text).upper()


def capitalize(token: str, dotless: bool) -> str:
    start = len(token) - len(token.lstrip(_CASELESS_START))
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
