"""A program's message: its lines, ICU's plurals and selects, and the marks that stand for a format's inline elements.

The model itself keeps placeholders such as %s and {name}, tags in the text, and accelerators.
"""

import itertools
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import regex

from pivotmt.documents.document import Passage
from pivotmt.documents.inline import Atom, Role, with_slots
from pivotmt.documents.plurals import plural_sources
from pivotmt.documents.skeleton import Part, Skeleton, Slot
from pivotmt.documents.sources import MEGABYTE, Source
from pivotmt.errors import InputError
from pivotmt.text.language_codes import closeness
from pivotmt.text.patterns import compiled
from pivotmt.translator.lines import ACCELERATOR, LONGEST_LABEL
from pivotmt.translator.results import Translation
from pivotmt.translator.segments import Segment, SpanKind

LARGEST_CATALOGUE = 50 * MEGABYTE
MARK = "\uffff"  # the place of an inline element; XML cannot hold this character
STAND_IN = "%s"  # how the model reads an element that stands for a word

_CHOICE = (
    r"(?P<head>\{\s*+(?P<name>[\w.]++)\s*+,\s*+(?P<kind>plural|selectordinal|select)\s*+,(?:\s*+offset:\s*+\d++)?)"
    r"(?:(?P<space>\s*+)(?P<key>[^\s{}]++)(?P<gap>\s*+)(?P<branch>(?&braced)))++(?P<end>\s*+\})"
    r"(?(DEFINE)(?P<braced>\{(?:'[{}]'|[^{}]|(?&braced))*+\}))"
)
_MOST_BRACES, _MOST_WORDINGS = 200, 50
_DEEPEST = 5  # choices inside each other; each may be written six times over, for the target's plural forms
_PIECE = re.compile(
    rf"(?P<mark>{MARK})|(?P<count>(?<!['&])#)|(?P<space>\s+\|\s+|\s+)"
    rf"|(?P<fixed>\{{\s*\w+\s*,\s*[a-z]+\s*(?:,[^{{}}{MARK}]*)?\}}|\$t\([^(){MARK}]*\)|@(?:\.\w+)?:[\w.]*\w"
    rf"|(?<![^\s(\[|'\"“‘«])--?[A-Za-z][\w\-]*|`[^\s`'{MARK}]+[`']"  # a command's option, and `code'
    rf"|<[A-Za-z](?=[^<>]*(?:[\n\t]|  ))[^<>{MARK}]*>)|\w+|."
)
_ADDED_ACCELERATOR = re.compile(r" ?[(（][&_]\w[)）]")  # as in ファイル(&F)


class Wording(NamedTuple):
    """A message with one branch of each choice."""

    branches: tuple[str, ...]
    text: str


@dataclass
class Message(Skeleton):
    """A message, filled as text for its format to escape. A number between two `MARK`s stands for each of its marks."""

    marks: Sequence[Atom] = ()

    @staticmethod
    def of(text: str, marks: Sequence[Atom] = ()) -> "Message":
        numbered = (mark._replace(source=f"{MARK}{number}{MARK}") for number, mark in enumerate(marks))
        return Message(_parts(text, numbered, is_counted=False), marks)

    def with_marks(self, escaped: str) -> str:
        """Its filled and escaped text, with each mark's source in the place of its number."""
        return re.sub(rf"{MARK}(\d+){MARK}", lambda found: str(self.marks[int(found[1])].source), escaped)


@dataclass
class _Choice(Skeleton):
    """ICU's plural or select. Its parts are the branches."""

    frame: dict[str, list[str]]  # what the groups of _CHOICE matched

    def filled(self, translations: Iterator[Translation], language: str) -> str:
        frame, kind = self.frame, self.frame["kind"][0]
        keys = frame["key"]
        filled = dict(zip(keys, self.filled_parts(translations, language), strict=True))
        spaces = dict(zip(keys, zip(frame["space"], frame["gap"], strict=True), strict=True))
        sources = {key: key for key in keys if key != "other"}
        if "other" in keys:
            texts = dict(zip(keys, frame["branch"], strict=True))
            needed = {} if kind == "select" else plural_sources(texts, language, kind == "selectordinal")
            sources = {key: key for key in keys} if needed.keys() <= set(keys) else sources
            sources |= needed | {"other": "other"}
        branches = (f"{spaces[own][0]}{key}{spaces[own][1]}{{{filled[own]}}}" for key, own in sources.items())
        return "".join([*frame["head"], *branches, *frame["end"]])


class _Words(Slot):
    def marked_up(self, items: list[str | int], markup: list[str]) -> str:
        text, is_spaced = "", False
        for item in items:  # a line's end, or a mark that brings its own space, takes the place of a space
            piece = markup[item] if isinstance(item, int) else item.removeprefix(" " * is_spaced)
            text += piece
            if visible := re.sub(rf"{MARK}\d+{MARK}", "", piece) if isinstance(item, int) else item:
                is_spaced = isinstance(item, int) and visible[-1].isspace()
        words = text.strip()
        if edges := text.replace(words, ""):  # gettext counts a line's end there as a part of the message's meaning
            words = edges.join(words.rsplit(" ", 1))
        # In ICU, an apostrophe would quote the brace.
        return words if re.search("'[{#%]", self.segment.text) else re.sub("'(?=[{#])", "’", words)


def _slot(parts: Sequence[Part], segment: Segment) -> Slot:
    return _Words(parts, segment._replace(fixed=tuple(span._replace(kind=SpanKind.ORDERED) for span in segment.fixed)))


def _choices(text: str) -> Iterator[regex.Match[str]]:
    return compiled(_CHOICE).finditer(text) if "," in text and 1 < text.count("{") <= _MOST_BRACES else iter(())


def _parts(text: str, marks: Iterator[Atom], is_counted: bool, depth: int = 0) -> list[Part]:
    atoms: list[Atom] = []
    done = 0
    for found in _choices(text):
        if depth == _DEEPEST:
            raise InputError(f"{found[0][:60]!r} stands inside {_DEEPEST} other choices", "split that message")
        atoms += _atoms(text[done : found.start()], marks, is_counted)
        has_count = is_counted or found["kind"] != "select"
        branches = [Skeleton(_parts(branch[1:-1], marks, has_count, depth + 1)) for branch in found.captures("branch")]
        atoms.append(Atom(Role.FIXED, _Choice(branches, found.capturesdict()), STAND_IN))
        done = found.end()
    atoms += _atoms(text[done:], marks, is_counted)
    shown = [place for place, atom in enumerate(atoms) if atom.text or atom.role is Role.LINE_BREAK]
    for pair in itertools.pairwise(shown):
        if not any(atoms[place].text.strip() for place in pair):  # spaces on both sides of a mark, which would merge
            for place in pair:
                atoms[place] = Atom(Role.BOUNDARY, atoms[place].source)
    return with_slots(atoms, _slot)


def _atoms(text: str, marks: Iterator[Atom], is_counted: bool) -> Iterator[Atom]:
    for found in _PIECE.finditer(text):
        piece = found[0]
        if found["mark"]:
            yield next(marks, Atom(Role.BOUNDARY, piece))
        elif found["fixed"] or (found["count"] and is_counted):
            yield Atom(Role.FIXED, piece, STAND_IN)
        elif found["space"] and (len(piece) > 1 or piece < " "):  # it lays the message out
            yield Atom(Role.LINE_BREAK if piece.strip(" \t\r") == "\n" else Role.BOUNDARY, piece)
        else:
            yield Atom(Role.TEXT, piece, piece)


def _wordings(text: str) -> Iterator[Wording]:
    if not (found := next(_choices(text), None)):
        yield Wording((), text)
        return
    for key, branch in zip(found.captures("key"), found.captures("branch"), strict=True):
        words = branch[1:-1] if found["kind"] == "select" else branch[1:-1].replace("#", f"{{{found['name']}}}")
        for branches, whole in _wordings(text[: found.start()] + words + text[found.end() :]):
            yield Wording(tuple(sorted([f"{found['name']}={'one' if key == '=1' else key}", *branches])), whole)


def _without_accelerator(text: str) -> str:
    """A label without its accelerator's sign. Names such as file_name, MAX_SIZE and R&D stay."""
    text = _ADDED_ACCELERATOR.sub("", text)
    if ("&" not in text and "_" not in text) or text.count(" ") >= LONGEST_LABEL:
        return text
    if len(found := list(compiled(ACCELERATOR).finditer(text))) != 1:
        return text
    head, tail, place = found[0]["head"], found[0]["tail"], found[0].start("sign")
    is_compound = found[0]["sign"] == "_" and head.islower() and min(len(head), len(tail)) > 2
    is_name = head[-1:].isalpha() and (tail[0].isupper() or is_compound)
    return text if is_name else text[:place] + text[place + 1 :]


def message_passages(
    text: str, key: str, translation: str = "", languages: tuple[str, str] = ("", "")
) -> Iterator[Passage]:
    """A message as training reads it: once for each branch, and without an accelerator."""
    texts, translations = (dict(itertools.islice(_wordings(own), _MOST_WORDINGS)) for own in (text, translation))
    for branches, words in texts.items():
        translated = _without_accelerator(translations.get(branches, ""))
        yield Passage(_without_accelerator(words), " ".join([key, *branches]), translated, languages)


def check_nothing_lost(source: Source, passages: Callable[[Source], list[Passage]]) -> None:
    """Refuse to replace a bilingual file that has finished translations which the source lacks."""
    finished = {own[:3] for own in passages(Source(source.earlier)) if own.translation} if source.earlier else None
    if finished and (lost := finished - {own[:3] for own in passages(source)}):
        cause = f"it has translations that {source.path} lacks ({len(lost):,}), and they would be lost"
        remedy = "merge the two first, as msgmerge does, and translate the result to another name"
        raise InputError(cause, remedy, source.earlier)


def check_language(path: str, translated_into: str, language: str) -> None:
    """Refuse to add translations to those of another language. An empty label fits any."""
    if translated_into and not closeness(translated_into, language):
        cause = f"it holds translations into {translated_into}, and the model writes {language}"
        raise InputError(cause, f"name its template, or the file for {language}", path)
