"""SubRip and WebVTT. Only the cues' text changes; numbers, times, settings, styles and comments stay."""

import functools
import html
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from pivotmt.documents.dealing import Dealt, ends_sentence, line_end, with_dealt_slots
from pivotmt.documents.document import Format
from pivotmt.documents.inline import Atom, Role, prose_atoms
from pivotmt.documents.skeleton import Skeleton
from pivotmt.documents.sources import MEGABYTE, Source, whole_text
from pivotmt.errors import InputError
from pivotmt.translator.results import Translation

_LARGEST_FILE = 20 * MEGABYTE
LONGEST_PAUSE = 3.0  # seconds between two cues of one sentence

_TIME = r"(?:\d{1,9}:)?\d\d?:\d\d?(?:[.,:]\d{1,9})?"
_TIMES = re.compile(rf"\s*({_TIME})\s*--?>\s*({_TIME})")
_MARKUP = re.compile(r"(</?[A-Za-z\d][^<>]*+>|\{(?:\\|[A-Za-z]:)[^{}]*+\}|&#?\w{1,32};|\\[Nnh])")
_STYLE = re.compile(r"<(/?)(b|c|font|i|lang|ruby|rt|s|u)\b", re.IGNORECASE)
_NEW_TURN, _SOUND_END = re.compile(r"\s*(?:[-–—♪♫\[]|>>)"), tuple("]♪♫")
_BREAK = "\0"  # stands for a line break within a cue, until it is known that both lines have text


@dataclass
class _Text(Dealt):
    has_entities: bool = False

    def escaped(self, text: str) -> str:
        return html.escape(text, quote=False) if self.has_entities else text


class _Subtitles(Skeleton):
    def written(self, translations: Iterable[Translation], language: str) -> bytes:
        text = re.sub(r"(?<=\n)\0+|\0(?=[\0\n])", "", self.filled(iter(translations), language))
        head, blank, cues = text.replace(_BREAK, "\n").partition("\n\n")
        return (re.sub(r"(?m)^(Language: *)\S+$", lambda label: label[1] + language, head) + blank + cues).encode()


def _cues(lines: list[str], path: str, is_vtt: bool) -> Iterator[tuple[re.Match[str], int, int]]:
    """Each cue's times, and the range of its text's lines."""
    starts = [(times, number) for number, line in enumerate(lines) if (times := _TIMES.match(line))]
    if not (starts or (is_vtt and len(list(filter(str.strip, lines))) == 1)):
        raise InputError("it has no cues", "each needs a line such as 00:00:01,000 --> 00:00:02,500", path)
    for number, line in enumerate(lines, 1):
        if "-->" in line and re.match(r"[\s\d:.,-]*-->[\s\d:.,-]*(?:$|\w+:)", line) and not _TIMES.match(line):
            raise InputError("these times cannot be read", "write them as 00:00:01,000 --> 00:00:02,500", path, number)
    for (times, start), stop in zip(starts, [*(number for _, number in starts[1:]), len(lines)], strict=False):
        if is_vtt and "" in lines[start:stop]:
            stop = lines.index("", start)
        elif stop < len(lines) and (lines[stop - 1].strip().isdecimal() or (is_vtt and lines[stop - 2].isspace())):
            stop -= 1  # the next one's number or name
        while not lines[stop - 1].strip():
            stop -= 1
        for number in range(start + 2, stop):
            if lines[number].strip().isdecimal() and not lines[number - 1].strip():
                raise InputError("this cue has no times", "add them after its number", path, number + 1)
        yield times, start + 1, stop


def _seconds(time: str) -> float:
    clock = re.split("[.,]", time)[0].split(":")[:3]
    return sum(int(part) * 60**place for place, part in enumerate(reversed(clock)))


def _line_atoms(line: str, cue: int, is_vtt: bool) -> Iterator[Atom]:
    for number, part in enumerate(_MARKUP.split(line)):
        if number % 2 == 0:
            yield from prose_atoms(part)
        elif part[0] == "&":
            yield Atom(Role.TEXT if is_vtt else Role.FIXED, part, html.unescape(part))
        elif style := _STYLE.match(part):
            yield Atom(Role.CLOSING if style[1] else Role.OPENING, part, name=f"{style[2].lower()} in cue {cue}")
        else:
            yield line_end(part) if part[0] == "\\" else Atom(Role.POINT, part)


def _subtitles(source: Source) -> Skeleton:
    lines = whole_text(source, _LARGEST_FILE).split("\n")[:-1]
    is_vtt = lines[0].startswith("WEBVTT")
    atoms: list[Atom] = []
    done, ended, voice, last = 0, -LONGEST_PAUSE - 1, None, ""
    for cue, (times, start, stop) in enumerate(_cues(lines, source.path, is_vtt)):
        for number in (number for number in range(start, stop) if lines[number].strip()):
            own = list(_line_atoms(lines[number], cue, is_vtt))
            text, speaker = "".join(atom.text for atom in own), re.search(r"<v\b[^<>]*", lines[number])
            between = "\n".join([""] * bool(done) + lines[done:number] + [""]) if done < number else _BREAK
            is_apart = (
                not last or _NEW_TURN.match(text) or last.endswith(_SOUND_END) or (speaker and speaker[0] != voice)
            )
            if done < number:
                is_apart = is_apart or ends_sentence(atoms) or _seconds(times[1]) - ended > LONGEST_PAUSE
            atoms += Atom(Role.BOUNDARY, between) if is_apart else line_end(between, between == _BREAK), *own
            done, ended, voice, last = number + 1, _seconds(times[2]), speaker[0] if speaker else voice, text.rstrip()
    atoms.append(Atom(Role.BOUNDARY, "\n".join([""] * bool(done) + lines[done:] + [""])))
    return _Subtitles(with_dealt_slots(atoms, functools.partial(_Text, has_entities=is_vtt)))


FORMAT = Format((".srt", ".vtt"), lambda source: [_subtitles(source)], lambda source: _subtitles(source).passages())
