"""A line as people type it: the cells that are translated, and what stays around and inside them.

List markers, tabs and the spaces at the edges stay where they are. Tags become paired spans, an entity for a letter
becomes that letter, and a menu's accelerator, as in &Open or Cha_nge, is taken out and put back.
"""

import bisect
import dataclasses
import html
import itertools
import re
from collections.abc import Callable, Container, Iterator, Sequence
from typing import Any, NamedTuple

from pivotmt.text.paragraphs import MARKER
from pivotmt.text.patterns import SPACED_CHARACTER, UNSPACED_CHARACTER, compiled, is_letters, lower
from pivotmt.translator.results import Hop, Translation, laid_out
from pivotmt.translator.segments import Link, Paired, Segment, inner_places

_MARGIN = rf"\s*+(?:{MARKER}|\(?[^\W\d_]\)\s++|\(\d{{1,3}}\)\s++)*+"  # • or a) or (12)
_LETTER_OR_DIGIT = r"[\p{L}\p{N}]"  # a cell without one is copied
_STARTS_WITH_LAYOUT = re.compile(rf"\s|\W+$|{MARKER}|\(?\w{{1,3}}\)\s")
_TAG = r"<(?P<end>/?)(?P<name>[A-Za-z][\w:.\-]*+|\d++)(?:\s[^<>]{0,500}+)?>"
_ENTITY = r"&#?\w{2,10}+;"
# A word with one sign in it, as in &Open, that is no part of an address, an entity or a call.
ACCELERATOR = (
    r"(?<![\w&%${/@:.\\])(?P<head>[\p{L}\p{M}']*+)(?P<sign>[&_])(?P<tail>\p{L}[\p{L}\p{M}]*+)(?![\w;&=(}@/]|\.\w)"
    r"(?<!<[A-Za-z][^<>]{0,500})"  # not in a tag, as in target="_blank"
)
LONGEST_LABEL = 12  # words


class _Cut(NamedTuple):
    """Some characters of a cell that its segment lacks."""

    start: int
    end: int
    text: str = ""  # in their place


class Line:
    """A line's `segments`, and its translation from theirs."""

    def __init__(self, text: str, known: Container[str], ends: Callable[[str], list[int]] | None = None) -> None:
        self.gaps, self.cells, place = [""], [], 0
        parts = re.split("(\t)", text)
        if ends:
            parts = [own[a:b] for own in parts for a, b in itertools.pairwise([0, *ends(own), len(own)])]
        for part in parts:
            margin = compiled(_MARGIN).match(part).end()  # type: ignore[union-attr]
            if compiled(_LETTER_OR_DIGIT).search(words := _without_stray_ends(part[margin:].rstrip())):
                self.gaps[-1] += part[:margin]
                self.cells.append(_Cell(words, place + margin, known))
                self.gaps.append(part[margin + len(words) :])
            else:
                self.gaps[-1] += part
            place += len(part)
        if not self.cells:  # the model still says what a translation of nothing is
            self.cells.append(_Cell("", place, known))
            self.gaps.append("")
        self.segments = [cell.segment for cell in self.cells]

    @staticmethod
    def of(segment: Segment, known: Container[str], ends: Callable[[str], list[int]] | None = None) -> "Line | None":
        """A segment's line. None if it is only words, or if whoever gave it spans has seen to its layout.

        `ends` gives more places at which to cut a cell.
        """
        if segment.fixed or segment.paired or not (_has_layout(segment.text) or (ends and ends(segment.text))):
            return None
        return Line(segment.text, known, ends) if segment.text.strip() or "\t" in segment.text else None

    def translations(self, lists: Sequence[list[Translation]]) -> list[Translation]:
        """The cells' best translations together, then their second best, and so on."""
        return [self._joined(found) for found in ranks_of(lists)]

    def _joined(self, found: list[Translation]) -> Translation:
        parts = [cell.filled(each) for cell, each in zip(self.cells, found, strict=True)]
        return concatenated(parts, self.gaps, [0] * len(parts))


def _has_layout(text: str) -> bool:
    has_sign = "\t" in text or "<" in text or "&" in text or "_" in text  # far faster than a pattern
    return has_sign or text[-1:].isspace() or bool(_STARTS_WITH_LAYOUT.match(text))


def ranks_of(lists: Sequence[list[Translation]]) -> list[list[Translation]]:
    """The first of each list, then the second of each, and so on. A short list repeats its last."""
    return [[own[min(rank, len(own) - 1)] for own in lists] for rank in range(max(map(len, lists)))]


def concatenated(
    parts: Sequence[Translation], gaps: Sequence[str], origins: list[int], fixed_order: Sequence[int] = ()
) -> Translation:
    """Translations in a row, with gaps around them. Their links count from `origins` in the source.

    `fixed_order` picks from all their fixed spans.
    """
    first, texts = parts[0], [each.text for each in parts]
    # Sentences that touch in the source may need a space between them in the target's script.
    spaces = ["", *(" " * (not compiled(UNSPACED_CHARACTER).match(own[-1:])) for own in texts[:-1]), ""]
    gaps = [gap or space for gap, space in zip(gaps, spaces, strict=True)]
    text, starts = _between(gaps, texts)
    hops, in_input = [], origins  # where each part starts in a hop's input
    for own in zip(*(each.hops for each in parts), strict=False):
        outputs = [hop.text for hop in own]
        output, places = _between(gaps if outputs == texts else ["", *"\t" * (len(own) - 1), ""], outputs)
        phrases = tuple(phrase for hop in own for phrase in hop.phrases)
        hops.append(dataclasses.replace(own[0], text=output, phrases=phrases, links=_shifted(own, places, in_input)))
        in_input = places

    def moved(spans: Callable[[Translation], tuple[Any, ...]]) -> tuple[Any, ...]:
        return tuple(
            span._replace(start=span.start + shift, end=span.end + shift)
            for each, shift in zip(parts, starts, strict=True)
            for span in spans(each)
        )

    return dataclasses.replace(
        first,
        text=text,
        score=sum(each.score for each in parts),
        unknown=tuple(dict.fromkeys(word for each in parts for word in each.unknown)),
        pivot_texts=tuple(map("\t".join, zip(*(each.pivot_texts for each in parts), strict=False))),
        hops=tuple(hops),
        links=_shifted(parts, starts, origins),
        fixed=tuple(map(moved(lambda each: each.fixed).__getitem__, fixed_order)),
        paired=(),
        features={
            name: list(map(sum, zip(*(each.features[name] for each in parts), strict=True))) for name in first.features
        },
        total=sum(each.total for each in parts),
        doubts=tuple(doubt for each in parts for doubt in each.doubts),
        failed=next((each.failed for each in parts if each.failed), ""),
        memory=all(each.memory for each in parts),
        copied=tuple(dict.fromkeys(word for each in parts for word in each.copied)),
        confidence=min(each.confidence for each in parts),
        ratings=moved(lambda each: each.ratings),
    )


def _between(gaps: Sequence[str], texts: Sequence[str]) -> tuple[str, list[int]]:
    """The texts with the gaps around them, and where each text starts."""
    parts = [*itertools.chain(*zip(gaps, texts, strict=False)), gaps[-1]]
    return "".join(parts), list(itertools.accumulate(map(len, parts)))[:-1:2]


def _shifted(parts: Sequence[Translation | Hop], starts: list[int], origins: list[int]) -> tuple[Link, ...]:
    return tuple(
        Link(start + shift, end + shift, first + origin, stop + origin)
        for part, shift, origin in zip(parts, starts, origins, strict=True)
        for start, end, first, stop in part.links
    )


class _Cell:
    """The text between two tabs, which starts at `origin` in its line."""

    def __init__(self, text: str, origin: int, known: Container[str]) -> None:
        pairs = sorted(_paired_tags(text)) if "<" in text else []
        self.tags = [text[slice(*tag)] for pair in pairs for tag in pair]
        cuts = [_Cut(*tag, " " * _parts_words(text, *tag)) for pair in pairs for tag in pair]
        cuts += _letter_entities(text)
        accelerator = _accelerator(text, known)
        self.accelerator = text[accelerator.start : accelerator.end + 1] if accelerator else ""
        plain, self.origins, done = "", [], 0  # the place in the line of each character
        for cut in sorted([*cuts, *filter(None, [accelerator]), _Cut(len(text), len(text))]):
            if cut.start >= done:  # an entity may be a part of a tag
                plain += text[done : cut.start] + cut.text
                self.origins += [*range(origin + done, origin + cut.start), *[origin + cut.start] * len(cut.text)]
                done = cut.end
        spans: list[Paired] = []
        holders: list[tuple[int, int]] = []  # the open spans' numbers, and their closing tags' places
        for (_, start), (end, _) in pairs:
            while holders and holders[-1][1] < start:
                holders.pop()
            first, stop = (bisect.bisect_left(self.origins, origin + place) for place in (start, end))
            spans.append(Paired(first, stop, holders[-1][0] if holders else -1))
            holders.append((len(spans) - 1, end))
        self.segment = Segment(plain, paired=tuple(spans))

    def filled(self, translation: Translation) -> Translation:
        """The translation with the tags and the accelerator in it, and with links to the line."""
        marks, place = [], 0  # where each insertion goes; those at one place keep their order
        for item in laid_out(dataclasses.replace(translation, fixed=())):
            if isinstance(item, str):
                place += len(item)
            else:
                marks.append((place, self.tags[item]))
        if self.accelerator:
            bisect.insort(marks, _new_accelerator(self.accelerator, translation), key=lambda mark: mark[0])
        places = [place for place, _ in marks]
        added = list(itertools.accumulate((len(mark) for _, mark in marks), initial=0))
        stretches = (
            translation.text[start:stop] for start, stop in itertools.pairwise([0, *places, len(translation.text)])
        )
        text = "".join(map(str.__add__, stretches, [*(mark for _, mark in marks), ""]))

        def moved(spans: Sequence[Any]) -> tuple[Any, ...]:
            return tuple(
                span._replace(
                    start=span.start + added[bisect.bisect(places, span.start)],
                    end=span.end + added[bisect.bisect_left(places, span.end)],
                )
                for span in spans
            )

        if hops := list(translation.hops):
            hops[0] = dataclasses.replace(hops[0], links=self._traced(hops[0].links))
            if hops[-1].text == translation.text:
                hops[-1] = dataclasses.replace(hops[-1], text=text, links=moved(hops[-1].links))
        return dataclasses.replace(
            translation,
            text=text,
            links=moved(self._traced(translation.links)),
            hops=tuple(hops),
            ratings=moved(translation.ratings),
        )

    def _traced(self, links: Sequence[Link]) -> tuple[Link, ...]:
        """Links to the segment, as links to the line."""
        return tuple(
            Link(start, end, self.origins[first], self.origins[stop - 1] + 1) for start, end, first, stop in links
        )


def _paired_tags(text: str) -> Iterator[tuple[tuple[int, int], tuple[int, int]]]:
    """The places of each opening tag and of its closing one. A tag without a partner stays in the text, as a fact."""
    unclosed: list[tuple[str, tuple[int, int]]] = []
    for tag in compiled(_TAG).finditer(text):
        if not tag["end"]:
            unclosed += [(tag["name"], tag.span())] * (tag[0][-2] != "/" and len(unclosed) < 100)
        elif tag["name"] in (names := [name for name, _ in unclosed]):
            number = len(names) - 1 - names[::-1].index(tag["name"])
            yield unclosed[number][1], tag.span()
            del unclosed[number:]


def _without_stray_ends(text: str) -> str:
    """The text without the closing tags at its end whose elements opened on an earlier line."""
    if not text.endswith(">"):
        return text
    paired_until = max((end for _, (_, end) in _paired_tags(text)), default=0)
    strays = compiled(r"(?r)(?:\s*+</[\w:.\-]++>)++").match(text, paired_until)
    return text[: strays.start()] if strays else text


def _parts_words(text: str, start: int, end: int) -> bool:
    """Whether a tag is all that stands between two elements' words, as in <li>a</li><li>b</li>."""
    return text.startswith("</", start) and text.startswith("<", end) and not text.startswith("</", end)


def _letter_entities(text: str) -> Iterator[_Cut]:
    for found in compiled(_ENTITY).finditer(text):
        letter = html.unescape(found[0])
        if is_letters(letter) or (letter in "'’" and text[found.start() - 1 : found.start()].isalpha()):
            yield _Cut(*found.span(), letter)


def _accelerator(text: str, known: Container[str]) -> _Cut | None:
    """The sign in a short label's one marked word, if the word is known without it, and no name like file_name."""
    found = compiled(ACCELERATOR).findall(text) if text.count(" ") < LONGEST_LABEL else []
    if len(found) != 1:
        return None
    head, sign, tail = found[0]
    word = lower((head + tail).rpartition("'")[2])
    is_name = head and (
        tail[0].isupper()
        or len(word) < 3
        or (min(len(head), len(tail)) > 2 and lower(head) in known and lower(tail) in known)
    )
    if is_name or lower(head + sign + tail) in known or (word not in known and (head or sign == "_")):
        return None
    return _Cut(*compiled(ACCELERATOR).search(text).span("sign"))  # type: ignore[union-attr]


def _new_accelerator(old: str, translation: Translation) -> tuple[int, str]:
    """Where the sign goes: before the same letter, or else the first. A script without spaces adds (&F)."""
    text, taken = translation.text, inner_places(translation.fixed) | {span.start for span in translation.fixed}
    letters = [
        found.start()
        for found in compiled(rf"[{SPACED_CHARACTER}&&\p{{L}}]").finditer(text)
        if found.start() not in taken
    ]
    same = [place for place in letters if lower(text[place]) == lower(old[1])]
    if not letters:
        return len(text.rstrip(".…:：")), f"({old.upper()})"
    return min(same or letters, key=lambda place: text[place - 1 : place].isalpha()), old[0]
