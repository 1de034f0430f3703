"""HTML as pieces to translate, and its tags, which stay as they are.

A sentence with inline elements is translated whole and also from tag to tag. The parts then show where in the whole the
tags belong; if they do not, they are used in its place.
"""

import difflib
import html
import itertools
import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

from pivotmt.bulk.layout import kept_apart
from pivotmt.serve.outline import LONGEST_PIECE, Outline, all_pieces, by_outline
from pivotmt.text.patterns import UNSPACED_LETTER, compiled, lower

# No part can fail once it has begun, so broken markup takes linear time too.
_MARKUP = re.compile(
    r"""<!--.*?(?:-->|\Z)|<(script|style|textarea)\b.*?(?:</\1\s*+>|\Z)"""
    r"""|<(?=[a-z/!?])(?P<end>/?)(?P<name>[\w:-]*+)(?:=\s*+"[^"]*+"?|=\s*+'[^']*+'?|[^>])*+>?""",
    re.DOTALL | re.IGNORECASE,
)
_KEPT = re.compile(r"""<(?:code|kbd|samp|pre|math)[\s>]|\stranslate\s*=\s*["']?no\b|\bnotranslate\b""", re.IGNORECASE)
_VOID = {"area", "base", "br", "col", "embed", "hr", "img", "input", "link", "meta", "source", "track", "wbr"}
_INLINE = {"a", "abbr", "b", "cite", "dfn", "em", "font", "i", "mark", "q", "s", "small", "span", "strong", "time", "u"}
# What each part of a page is, as a letter, so that a pattern can find the sentences.
_TEXT, _OPENS, _CLOSES, _OTHER = "t()."
_SENTENCE = re.compile(r"t?(?:\({1,9}+t\)++t?)++")
_WORD = rf"{UNSPACED_LETTER}\p{{M}}*+|[\w--{UNSPACED_LETTER}]++(?:[.,:]\d++)*+|\S"
_LONG_NUMBER = re.compile(r"&#(?=\d{100})")  # Python refuses to convert the longest


@dataclass(frozen=True)
class _Run:
    """Texts with tags between them. Of several, every second one is inside an inline element."""

    texts: list[str]  # as written
    tags: list[str]
    outlines: list[Outline]  # of each text, and then of the whole if it reads as one

    def filled(self, translations: list[str]) -> str:
        parts = [outline.filled(own) for outline, own in by_outline(self.outlines, translations)]
        whole = parts.pop() if len(parts) > len(self.texts) else ""
        if cut := whole and _cut_like(parts, whole):
            texts = [html.escape(part, quote=False) for part in cut]
            before, after = _margins("".join(self.texts))
            texts[0], texts[-1] = before + texts[0], texts[-1] + after
        else:
            texts = list(map(_in_place, self.texts, parts))
        return "".join(itertools.chain(*zip(texts, [*self.tags, ""], strict=True)))


class Markup:
    def __init__(self, sentences: Callable[[str], list[str]], page: str) -> None:
        self._parts: list[str | _Run] = []
        for texts, tags in _runs(page):
            if not texts:
                self._parts += tags
                continue
            plain = list(map(_unescaped, texts))
            lines = [" ".join(text.split()) for text in plain + ["".join(plain)] * _reads_as_one(plain)]
            self._parts.append(_Run(texts, tags, [Outline(sentences).read(line) for line in lines]))
        self.pieces = all_pieces([each for part in self._parts if isinstance(part, _Run) for each in part.outlines])

    def filled(self, translations: Iterable[str]) -> str:
        remaining = iter(translations)
        return "".join(
            part if isinstance(part, str) else part.filled([next(remaining) for _ in all_pieces(part.outlines)])
            for part in self._parts
        )


def without_markup(page: str) -> str:
    return " ".join(_unescaped(part) for part, role in _parts(page) if role == _TEXT)


def _unescaped(text: str) -> str:
    return html.unescape(_LONG_NUMBER.sub("&amp;#", text))


def _parts(page: str) -> Iterator[tuple[str, str]]:
    """Each run of text or markup, and its role."""
    start, kept, depth = 0, "", 0  # the name of the element that is left as it is, and how deep we are in such
    for tag in _MARKUP.finditer(page):
        yield page[start : tag.start()], _OTHER if depth else _TEXT
        start, name = tag.end(), (tag["name"] or "").lower()
        is_paired, was_kept = name and name not in _VOID and not tag[0].endswith("/>"), depth
        if is_paired and depth and name == kept:
            depth += -1 if tag["end"] else 1
        elif is_paired and not depth and _KEPT.search(tag[0]):
            kept, depth = name, 1
        is_inline = is_paired and name in _INLINE and not (depth or was_kept)
        yield tag[0], _OTHER if not is_inline else _CLOSES if tag["end"] else _OPENS
    yield page[start:], _OTHER if depth else _TEXT


def _runs(page: str) -> Iterator[tuple[list[str], list[str]]]:
    """The texts of each run, and the tags between them. Other markup comes as tags without texts."""
    found = [(part, role) for part, role in _parts(page) if part]
    roles, place = "".join(role for _, role in found), 0
    while place < len(found):
        if not (sentence := _SENTENCE.match(roles, place)):
            yield ([found[place][0]], []) if roles[place] == _TEXT else ([], [found[place][0]])
            place += 1
            continue
        tags: list[str] = []
        texts, previous = [""], _TEXT
        for part, role in found[place : sentence.end()]:
            if role == _TEXT:
                texts[-1] = part
            elif role == previous:
                tags[-1] += part
            else:
                tags.append(part)
                texts.append("")
            previous = role
        yield texts, tags
        place = sentence.end()


def _reads_as_one(texts: list[str]) -> bool:
    """Unlike a row of links, or a word with a tag inside."""
    filled = list(filter(None, texts))
    joints = (left[-1] + right[0] for left, right in itertools.pairwise(filled))
    return (
        len(filled) > 1
        and sum(map(len, texts)) <= LONGEST_PIECE
        and any(map(str.isalpha, "".join(texts[::2])))
        and not any(map(compiled(rf"[\w--{UNSPACED_LETTER}]{{2}}").match, joints))
    )


def _margins(text: str) -> tuple[str, str]:
    """The white space at each end, written or as an entity."""
    ends = (compiled(direction + r"(?:\s|&nbsp;)*").match(text) for direction in ("", "(?r)"))
    before, after = (end[0] for end in ends)  # type: ignore[index]
    return before, after


def _in_place(text: str, translation: str) -> str:
    if not translation:
        return text
    before, after = _margins(text)
    return before + kept_apart(_unescaped(text), html.escape(translation, quote=False)) + after


def _cut_like(parts: list[str], whole: str) -> list[str] | None:
    """`whole` in as many parts, so that every second one says what it does in `parts`, if they can be found in it."""
    found = list(compiled(_WORD).finditer(whole))
    words, own = [lower(word[0]) for word in found], [compiled(_WORD).findall(lower(part)) for part in parts]
    edits = difflib.SequenceMatcher(None, list(itertools.chain(*own)), words).get_opcodes()
    bounds, cuts = list(itertools.accumulate(map(len, own))), [0]
    for marked, start, stop in zip(own[1::2], bounds[::2], bounds[1::2], strict=False):
        same = [at for at in range(len(words)) if words[at : at + len(marked)] == marked]
        span = range(same[0], same[0] + len(marked)) if len(same) == 1 else _counterpart(edits, start, stop)
        is_lost = any(map(str.isalnum, marked)) and not any(words[at][0].isalnum() for at in span)
        if is_lost or not span or found[span[0]].start() < cuts[-1]:
            return None
        cuts += found[span[0]].start(), found[span[-1]].end()
    return [whole[start:stop] for start, stop in itertools.pairwise([*cuts, len(whole)])]


def _counterpart(edits: Iterable[tuple[str, int, int, int, int]], start: int, stop: int) -> range:
    """The words that stand for some others: those that stay, and those that replace none but them."""
    places: list[int] = []
    for edit, first, last, new_first, new_last in edits:
        if edit == "equal":
            places += (at - first + new_first for at in range(max(start, first), min(stop, last)))
        elif edit == "replace" and start <= first and last <= stop:
            places += range(new_first, new_last)
    return range(places[0], places[-1] + 1) if places else range(0)
