"""Messages in JSON: flat or nested, with i18next's plurals, as in browser extensions, or as Flutter's ARB."""

import itertools
import json
import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from pivotmt.documents.document import Format, Passage
from pivotmt.documents.messages import LARGEST_CATALOGUE, Message, message_passages
from pivotmt.documents.plurals import CATEGORIES, plural_sources
from pivotmt.documents.skeleton import Edit, Skeleton, spliced
from pivotmt.documents.sources import Source, limited_lines
from pivotmt.errors import InputError
from pivotmt.translator.results import Translation

_TOKEN = re.compile(r'(?P<string>"(?:[^"\\]++|\\.)*+")(?P<colon>\s*+:)?|[\[\]{},]')
_FORM = re.compile(rf"(.+_)({'|'.join(CATEGORIES)})")
_BESIDE_A_MESSAGE = {"description", "placeholders", "id", "meaning", "comment"}
_DEEPEST, _MOST_STRINGS = 100, 1_000_000

Keys = tuple[str | int, ...]


class _Value(NamedTuple):
    keys: Keys  # from the top
    text: str
    member: int  # where its key starts
    start: int
    end: int


@dataclass
class _String(Skeleton):
    text: str
    source: str

    def filled(self, translations: Iterator[Translation], language: str) -> str:
        text = super().filled(translations, language)
        return self.source if text == self.text else _quoted(text)


class _Locale(Skeleton):
    def filled(self, translations: Iterator[Translation], language: str) -> str:
        return _quoted(language.replace("-", "_"))


@dataclass
class _Forms(Skeleton):
    """Members such as file_one and file_other, and those that the target adds. Its parts are their values."""

    stem: str
    texts: dict[str, str]  # by category
    comma: str
    colon: str

    def filled(self, translations: Iterator[Translation], language: str) -> str:
        filled = dict(zip(self.texts, self.filled_parts(translations, language), strict=True))
        needed = plural_sources(self.texts, language, self.stem.endswith("_ordinal_"))
        sources = {key: key for key in self.texts} | needed
        return self.comma.join(_quoted(self.stem + key) + self.colon + filled[own] for key, own in sources.items())


def _quoted(text: str) -> str:
    return json.dumps(text, ensure_ascii=False).encode(errors="backslashreplace").decode()  # half a pair stays escaped


def _values(source: Source) -> tuple[str, list[_Value]]:
    """A file's text, and the strings in it that are not keys."""
    text = "\n".join([*limited_lines(source.path, source.encoding, LARGEST_CATALOGUE), ""])
    values: list[_Value] = []
    keys: list[str | int] = []
    member = 0
    try:
        json.loads(text, strict=False, parse_int=len, object_pairs_hook=len)  # only to check it
    except (json.JSONDecodeError, RecursionError) as error:
        cause, line = getattr(error, "msg", "it is nested too deeply"), getattr(error, "lineno", 0)
        raise InputError(f"this is not valid JSON ({cause})", "correct it", source.path, line) from None
    for found in _TOKEN.finditer(text):
        if found["colon"]:
            keys[-1], member = json.loads(found["string"], strict=False), found.start()
        elif found["string"]:
            values.append(_Value(tuple(keys), json.loads(found[0], strict=False), member, *found.span()))
        elif found[0] in "[{":
            keys.append(0)
        elif found[0] in "]}":
            keys.pop()
        elif isinstance(keys[-1], int):
            keys[-1] += 1
        if len(keys) > _DEEPEST or len(values) > _MOST_STRINGS:
            cause = f"the limits are {_MOST_STRINGS:,} strings, and {_DEEPEST} levels"
            raise InputError(cause, "cut it into several files", source.path)
    return text, values


def _messages(values: list[_Value]) -> Iterator[_Value]:
    """The values that a program shows. Keys that start with @ or $, and notes beside a message, are about them."""
    members: dict[Keys, set[str | int]] = defaultdict(set)
    for value in values:
        members[value.keys[:1]].update(value.keys[1:2])
    entries = [own - _BESIDE_A_MESSAGE for key, own in members.items() if not _is_note(key)]
    has_entries = all(own in ({"message"}, {"defaultMessage"}) for own in entries)
    for value in values:
        if not (_is_note(value.keys) or (has_entries and not _BESIDE_A_MESSAGE.isdisjoint(value.keys[1:2]))):
            yield value


def _is_note(keys: Keys) -> bool:
    return any(str(key).startswith("@") or key in ("$schema", "$id", "$ref", "$comment") for key in keys)


def read(source: Source) -> list[Skeleton]:
    text, values = _values(source)
    edits: list[Edit] = [(value.start, value.end, _Locale(())) for value in values if value.keys == ("@@locale",)]
    groups: dict[Keys, dict[str, _Value]] = defaultdict(dict)
    for value in _messages(values):
        form = _FORM.fullmatch(str(value.keys[-1])) if value.keys else None
        groups[(*value.keys[:-1], form[1]) if form else (value.start,)][form[2] if form else ""] = value
    for (*_, stem), forms in groups.items():
        own = sorted(forms.values(), key=lambda value: value.start)
        strings = [_String([Message.of(value.text)], value.text, text[value.start : value.end]) for value in own]
        commas = {text[one.end : other.member] for one, other in itertools.pairwise(own)}
        if "other" in forms and commas and all(comma.strip() == "," for comma in commas):
            texts = {key: value.text for key, value in forms.items()}
            colon = text[own[0].member : own[0].start].rpartition('"')[2]
            edits.append((own[0].member, own[-1].end, _Forms(strings, str(stem), texts, min(commas), colon)))
        else:
            edits += [(value.start, value.end, string) for value, string in zip(own, strings, strict=True)]
    return [spliced(text, sorted(edits, key=lambda edit: edit[0]))]


def passages(source: Source) -> list[Passage]:
    found: list[Passage] = []
    for value in _messages(_values(source)[1]):
        key = "".join(f"[{own}]" if isinstance(own, int) else f"/{own}" for own in value.keys).removeprefix("/")
        found += message_passages(value.text.encode(errors="replace").decode(), key)
    return found


FORMAT = Format((".json", ".arb"), read, passages)
