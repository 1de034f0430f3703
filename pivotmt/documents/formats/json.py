"""Messages in JSON: flat or nested, with i18next's plurals, as in browser extensions, or as Flutter's ARB."""

import itertools
import json
import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

from pivotmt.documents.document import Format, Passage
from pivotmt.documents.messages import LARGEST_CATALOGUE, Message, check_language, message_passages
from pivotmt.documents.plurals import CATEGORIES, plural_sources
from pivotmt.documents.skeleton import Edit, Skeleton, spliced
from pivotmt.documents.sources import Source, limited_lines, suffix_of
from pivotmt.errors import InputError
from pivotmt.translator.results import Translation

_TOKEN = re.compile(r'(?P<string>"(?:[^"\\]++|\\.)*+")(?P<colon>\s*+:)?|[\[\]{},]')
_FORM = re.compile(rf"(.+_)({'|'.join(CATEGORIES)})")
_BESIDE_A_MESSAGE = {"description", "placeholders", "id", "meaning", "comment"}
_REVIEW = "@@x-needs-review"  # ARB leaves attributes that start with x- to tools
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


@dataclass
class _Locale(Skeleton):
    label: str = ""  # of the earlier translation at `path`, if there is one
    path: str = ""

    def filled(self, translations: Iterator[Translation], language: str) -> str:
        check_language(self.path, self.label, language)
        return _quoted(self.label or language.replace("-", "_"))


@dataclass
class _Arb(Skeleton):
    """An ARB file, which lists the keys of its drafts in an attribute."""

    source: str

    def filled(self, translations: Iterator[Translation], language: str) -> str:
        text = super().filled(translations, language)
        before, after = (json.loads(own, strict=False, parse_int=len) for own in (self.source, text))
        if not (keys := [key for key in before if before[key] != after[key] and not _is_note((key,))]):
            return text
        member = f'"{_REVIEW}": ' + _quoted(" ".join(dict.fromkeys([*str(before.get(_REVIEW, "")).split(), *keys])))
        if _REVIEW in before:
            return re.sub(rf'"{_REVIEW}"\s*:\s*"(?:[^"\\]|\\.)*"', lambda _: member, text)
        return re.sub(r"\{(\s*)", lambda found: f"{found[0]}{member},{found[1]}", text, count=1)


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


def _quoted(value: Any, indent: str | None = None) -> str:
    text = json.dumps(value, ensure_ascii=False, indent=indent)
    return text.encode(errors="backslashreplace").decode()  # half a pair stays escaped


def _read(source: Source) -> tuple[str, list[_Value]]:
    text = "\n".join([*limited_lines(source.path, source.encoding, LARGEST_CATALOGUE), ""])
    return text, _values(text, source.path)


def _values(text: str, path: str) -> list[_Value]:
    """The strings that are not keys."""
    values: list[_Value] = []
    keys: list[str | int] = []
    member = 0
    try:
        json.loads(text, strict=False, parse_int=len, object_pairs_hook=len)  # only to check it
    except (json.JSONDecodeError, RecursionError) as error:
        cause, line = getattr(error, "msg", "it is nested too deeply"), getattr(error, "lineno", 0)
        raise InputError(f"this is not valid JSON ({cause})", "correct it", path, line) from None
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
            raise InputError(cause, "cut it into several files", path)
    return values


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


def _merged(earlier: Any, source: Any) -> Any:
    """An earlier translation, with the source's messages where it has none or an empty one."""
    if isinstance(earlier, list) and isinstance(source, list):
        return [_merged(*pair) for pair in itertools.zip_longest(earlier, source)]
    if not (isinstance(earlier, dict) and isinstance(source, dict)):
        return source if earlier in (None, "") and source is not None else earlier
    stems = {key: form[1] for key in [*earlier, *source] if (form := _FORM.fullmatch(key))}
    merged = {
        key: _merged(own, source.get(key, source.get(stems[key] + "other") if key in stems else None))
        for key, own in earlier.items()
    }
    plurals = {stems[key] for key in earlier if key in stems and key.endswith("_other")}  # these have their own forms
    added = {key: own for key, own in source.items() if key not in earlier and stems.get(key) not in plurals}
    return merged | {key: own for key, own in added.items() if not (key.startswith("@") and key[1:] in earlier)}


def _completed(earlier: str, source: str, path: str) -> str:
    """The text of `_merged`, indented as the earlier translation is."""
    try:
        old, new = (json.loads(text, strict=False) for text in (earlier, source))
    except ValueError as error:  # a number with thousands of digits
        raise InputError(f"it cannot be merged ({error})", "give -o another name", path) from None
    if type(old) is not type(new) or not isinstance(old, dict | list):
        raise InputError("it is no translation of these messages", "give -o another name", path)
    if (merged := _merged(old, new)) == old:
        return earlier
    indent = re.search(r"\n([ \t]+)", earlier + source)
    return _quoted(merged, indent[1] if indent else None) + "\n"


def read(source: Source) -> list[Skeleton]:
    text, values = _read(source)
    done: dict[Keys, str] = {}
    if source.earlier:
        earlier, found = _read(Source(source.earlier))
        done = {value.keys: value.text for value in found if value.text}
        values = _values(text := _completed(earlier, text, source.earlier), source.earlier)
    locale = _Locale((), done.get(("@@locale",), ""), source.earlier)
    edits: list[Edit] = [(value.start, value.end, locale) for value in values if value.keys == ("@@locale",)]
    groups: dict[Keys, dict[str, _Value]] = defaultdict(dict)
    for value in _messages(values):
        form = _FORM.fullmatch(str(value.keys[-1])) if value.keys else None
        groups[(*value.keys[:-1], form[1]) if form else (value.start,)][form[2] if form else ""] = value
    for (*_, stem), forms in groups.items():
        own = sorted((value for value in forms.values() if value.keys not in done), key=lambda value: value.start)
        strings = [_String([Message.of(value.text)], value.text, text[value.start : value.end]) for value in own]
        commas = {text[one.end : other.member] for one, other in itertools.pairwise(own)}
        if "other" in forms and len(own) == len(forms) > 1 and all(comma.strip() == "," for comma in commas):
            texts = {key: value.text for key, value in forms.items()}
            colon = text[own[0].member : own[0].start].rpartition('"')[2]
            edits.append((own[0].member, own[-1].end, _Forms(strings, str(stem), texts, min(commas), colon)))
        else:
            edits += [(value.start, value.end, string) for value, string in zip(own, strings, strict=True)]
    skeleton = spliced(text, sorted(edits, key=lambda edit: edit[0]))
    return [_Arb([skeleton], text) if suffix_of(source.path) == ".arb" and text.lstrip()[:1] == "{" else skeleton]


def passages(source: Source) -> list[Passage]:
    found: list[Passage] = []
    values = _read(source)[1]
    drafts = {(key,) for value in values if value.keys == (_REVIEW,) for key in value.text.split()}
    for value in _messages(values):
        key = "".join(f"[{own}]" if isinstance(own, int) else f"/{own}" for own in value.keys).removeprefix("/")
        found += message_passages("" if value.keys[:1] in drafts else value.text.encode(errors="replace").decode(), key)
    return found


FORMAT = Format((".json", ".arb"), read, passages, completes=lambda _: True)
