"""A client's text as pieces to translate, and the white space or markup around them, which stays as it is."""

import html
import re
import textwrap
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field

from pivotmt.text.patterns import UNSPACED_LETTER, compiled, find_tokens

LONGEST_PIECE = 2000  # characters; a longer line is cut into sentences, so that it cannot hold up other clients

# No part can fail once it has begun, so broken markup takes linear time too.
_MARKUP = re.compile(
    r"""<!--.*?(?:-->|\Z)|<(script|style)\b.*?(?:</\1\s*+>|\Z)"""
    r"""|<(?=[a-z/!?])(?P<end>/?)(?P<name>[\w:-]*+)(?:=\s*+"[^"]*+"?|=\s*+'[^']*+'?|[^>])*+>?""",
    re.DOTALL | re.IGNORECASE,
)
_KEPT = re.compile(r"""<(?:code|kbd|samp)[\s>]|\stranslate\s*=\s*["']?no\b|\bnotranslate\b""", re.IGNORECASE)
_VOID = {"area", "base", "br", "col", "embed", "hr", "img", "input", "link", "meta", "source", "track", "wbr"}
_UNSPACED = rf"[{UNSPACED_LETTER}\u3000-\u303f\uff00-\uffef]"


@dataclass
class Outline:
    sentences: Callable[[str], list[str]]
    longest: int = LONGEST_PIECE  # a line up to this length is one piece
    is_html: bool = False
    pieces: list[str] = field(default_factory=list)
    gaps: list[list[str] | None] = field(default_factory=lambda: [[]])  # before each piece and last; None within a line

    def read(self, text: str) -> "Outline":
        for part, is_text in _html_parts(text) if self.is_html else _text_parts(text):
            if is_text and (line := part.strip()):
                before, _, after = part.partition(line)
                self._keep(before)
                self._add(" ".join(html.unescape(line).split()) if self.is_html else line, line)
                self._keep(after)
            else:
                self._keep(part)
        return self

    def gaps_for(self, translations: list[str]) -> list[str]:
        """What stands before each translation, and after the last."""
        return [
            _space_after(translations[number - 1]) if gap is None else "".join(gap)
            for number, gap in enumerate(self.gaps)
        ]

    def filled(self, translations: Iterable[str]) -> str:
        texts = [html.escape(text, quote=False) if self.is_html else text for text in translations]
        return "".join(gap + text for gap, text in zip(self.gaps_for(texts), [*texts, ""], strict=True))

    def _keep(self, part: str) -> None:
        assert self.gaps[-1] is not None
        self.gaps[-1].append(part)

    def _add(self, line: str, as_written: str) -> None:
        if not line:  # such as &nbsp;
            return self._keep(as_written)
        pieces = [line] if len(line) <= self.longest else [p for s in self.sentences(line) for p in _bounded(s)]
        self.pieces += pieces
        self.gaps += [*[None] * (len(pieces) - 1), []]


def without_markup(text: str) -> str:
    return html.unescape(_MARKUP.sub(" ", text))


def _bounded(sentence: str) -> list[str]:
    if len(sentence) <= LONGEST_PIECE:
        return [sentence]
    is_one_token = len(find_tokens(max(sentence.split(), key=len))) == 1  # a long URL, say, which stays whole
    return textwrap.wrap(sentence, LONGEST_PIECE, break_long_words=not is_one_token, break_on_hyphens=False)


def _space_after(sentence: str) -> str:
    return "" if compiled(_UNSPACED).match(sentence[-1:]) else " "


def _text_parts(text: str) -> Iterator[tuple[str, bool]]:
    return ((part, True) for part in re.split("(\n)", text.removeprefix("\ufeff")))


def _html_parts(text: str) -> Iterator[tuple[str, bool]]:
    """Each run of text or markup, and whether to translate it."""
    start, kept, depth = 0, "", 0  # the name of the element that is left as it is, and how deep we are in such
    for tag in _MARKUP.finditer(text):
        yield text[start : tag.start()], not depth
        yield tag[0], False
        start, name = tag.end(), (tag["name"] or "").lower()
        if not name or name in _VOID or tag[0].endswith("/>"):
            continue
        if depth and name == kept:
            depth += -1 if tag["end"] else 1
        elif not depth and _KEPT.search(tag[0]):
            kept, depth = name, 1
    yield text[start:], not depth
