"""gettext catalogues and templates. Empty translations are filled and marked as fuzzy; every other line stays."""

import codecs
import contextlib
import gettext
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from pivotmt.documents.document import Format, Passage
from pivotmt.documents.messages import Message, check_language, check_nothing_lost, message_passages
from pivotmt.documents.plurals import COUNTS, fits_singular
from pivotmt.documents.skeleton import Part, Skeleton
from pivotmt.documents.sources import LARGEST_DOCUMENT, Source, cut_at_returns, declared_encoding, declared_lines
from pivotmt.errors import InputError
from pivotmt.text.language_codes import closeness, subtags
from pivotmt.translator.results import Translation

_STRINGS = r'(?:\s*+"(?:[^"\\\n]++|\\.|\\\n)*+")++'
_COMMENTS = r"(?:\s++|#.*+|domain\s*+\".*+)*+"
_ENTRY = re.compile(
    rf"(?P<comments>{_COMMENTS})(?P<ids>(?:msgctxt(?P<context>{_STRINGS})\s*+)?msgid(?P<singular>{_STRINGS})\s*+"
    rf"(?:msgid_plural(?P<plural>{_STRINGS})\s*+)?)(?P<forms>(?:\s*+msgstr(?:\s*+\[\s*+\d++\s*+\])?{_STRINGS})++)"
)
_ESCAPE = re.compile(r"((?:\\[0-3]?[0-7]{1,2}|\\x[\dA-Fa-f]{1,2})+)|\\(.)", re.DOTALL)
_LETTERS = dict(zip('\\"ntrabfv', '\\"\n\t\r\a\b\f\v', strict=True))
_ESCAPES = str.maketrans({meaning: "\\" + letter for letter, meaning in _LETTERS.items()})
_FLAGS = re.compile(r"^#,.*", re.MULTILINE)
_UNNAMED = re.compile(r"%[-+#'\d.*]*+([hlLjzt]*[A-Za-z])")
_CREDITS = re.compile(r"translator[-_]credits|Your (?:names|emails)")
_UNSTATED = "nplurals=2; plural=(n != 1);"  # what gettext takes a catalogue without Plural-Forms to mean
_MANY = 5  # a count that takes a language's ordinary plural, where 2 may take a dual


class _Entry(NamedTuple):
    comments: str  # the source up to its first keyword
    ids: str  # the source from there to its first msgstr
    rest: str
    context: str
    originals: list[str]  # the singular, and any plural
    forms: list[str]

    @property
    def is_header(self) -> bool:
        return self.originals == [""] and not self.context

    @property
    def is_message(self) -> bool:
        return bool(self.originals[0]) and not _CREDITS.fullmatch(self.originals[0])

    @property
    def is_fuzzy(self) -> bool:
        return any(re.search(r"\bfuzzy\b", line) for line in _FLAGS.findall(self.comments.rpartition("\n#~")[2]))


@dataclass
class _Catalogue(Skeleton):
    """A catalogue, whose parts are the originals of the entries that have an empty form."""

    path: str
    entries: list[_Entry]
    end: str

    @property
    def header(self) -> dict[str, str]:
        lines = next((entry.forms[0] for entry in self.entries if entry.is_header), "").split("\n")
        return {name: value.strip() for name, _, value in (line.partition(":") for line in lines) if name}

    def filled(self, translations: Iterator[Translation], language: str) -> str:
        drafts, header = iter(self.filled_parts(translations, language)), self._header_for(language)
        counts = _counts_by_form(header["Plural-Forms"])
        text = "" if self.header else f'msgid ""\n{_header_field(header)}\n\n'
        for entry in self.entries:
            if entry.is_header and (header != self.header or entry.is_fuzzy):
                text += re.sub(r"(?m)^#, *fuzzy *\n", "", entry.comments) + entry.ids + _header_field(header)
            elif _is_unfinished(entry):
                text += _drafted(entry, [next(drafts) for _ in entry.originals], counts)
            else:
                text += entry.comments + entry.ids + entry.rest
        return text + self.end

    def _header_for(self, language: str) -> dict[str, str]:
        header = self.header
        label, translated = header.get("Language", ""), [entry for entry in self.entries if entry.is_message]
        translated = [entry for entry in translated if any(entry.forms)]
        check_language(self.path, label if translated else "", language)
        if not (is_ours := closeness(label, language)):
            header["Language"] = language.replace("-", "_")
        sizes = {len(entry.forms) for entry in translated if len(entry.originals) > 1}
        if not ((is_ours or sizes) and _counts_by_form(header.get("Plural-Forms", ""))):
            header["Plural-Forms"] = _UNSTATED if sizes == {2} else _plural_forms(language)
        if "charset=utf-8" not in header.get("Content-Type", "").lower():
            header["Content-Type"] = "text/plain; charset=UTF-8"
        return header


def _is_unfinished(entry: _Entry) -> bool:
    return entry.is_message and not all(entry.forms)


def _drafted(entry: _Entry, drafts: list[str], counts: list[list[int]]) -> str:
    fields = [_field("msgstr", drafts[0])]
    if len(drafts) > 1:
        singular, plural = entry.originals
        first, second = (_UNNAMED.findall(own.replace("%%", "")) for own in entry.originals)
        # msgfmt checks every form against the plural. Only C lets a form leave out arguments, and only the last.
        is_prefix = first == second[: len(first) if "python-format" not in entry.comments else None]
        is_allowed = is_prefix and singular.count("%") <= plural.count("%")
        forms = [drafts[not (is_allowed and fits_singular(singular, plural, own))] for own in counts]
        given = dict(enumerate(entry.forms))
        last = max([len(forms) - 1, *(number for number in given if given[number])])
        texts = [given.get(number) or forms[min(number, len(forms) - 1)] for number in range(last + 1)]
        fields = [_field(f"msgstr[{number}]", text) for number, text in enumerate(texts)]
    comments = entry.comments
    if not entry.is_fuzzy:
        own = comments.rfind("\n#~") + 1  # what stands before that belongs to obsolete entries
        found = re.compile(r"^#[,|]|\Z", re.MULTILINE).search(comments, own)
        start, end = found.span()  # type: ignore[union-attr]
        flag = "#, fuzzy," if comments[start:end] == "#," else "#, fuzzy\n" + comments[start:end]
        comments = comments[:start] + flag + comments[end:]
    return comments + entry.ids + "\n".join(fields)


def _field(keyword: str, text: str) -> str:
    lines = re.findall(r".*\n|.+", text)
    return f"{keyword} " + "\n".join(f'"{line.translate(_ESCAPES)}"' for line in [""] * (len(lines) != 1) + lines)


def _header_field(header: dict[str, str]) -> str:
    return _field("msgstr", "".join(f"{name}: {value}\n" for name, value in header.items()))


def _plural_forms(language: str) -> str:
    from babel.messages.plurals import DEFAULT_PLURAL, PLURALS

    codes = (language.replace("-", "_"), subtags(language)[0])
    header = "nplurals={}; plural={};".format(*next(filter(None, map(PLURALS.get, codes)), DEFAULT_PLURAL))
    counts = _counts_by_form(header)
    if len(counts) == 3 and not counts[1]:  # CLDR's form for millions, which gettext's catalogues do without
        return "nplurals=2; plural=(n > 1);" if 0 in counts[0] else _UNSTATED
    return header


def _counts_by_form(plural_forms: str) -> list[list[int]]:
    """The counts that take each form, or nothing if the header is not valid."""
    if found := re.match(r"nplurals\s*=\s*([1-9])\s*;\s*plural\s*=([^;]+)", plural_forms):
        with contextlib.suppress(ValueError, ArithmeticError):
            forms = list(map(gettext.c2py(found[2]), COUNTS))
            return [[count for count in COUNTS if forms[count] == form] for form in range(int(found[1]))]
    return []


def _unescaped(strings: str, encoding: str) -> str:
    def meaning(found: re.Match[str]) -> str:
        if found[1]:
            return codecs.decode(found[1].encode(), "unicode_escape").encode("latin-1").decode(encoding)
        return _LETTERS.get(found[2], found[2].strip("\n"))

    return _ESCAPE.sub(meaning, "".join(re.findall(r'(?s)"((?:[^"\\]++|\\.)*+)"', strings)))


def _parsed(path: str, text: str, encoding: str) -> _Catalogue:
    entries, place = [], 0
    with contextlib.suppress(UnicodeError):  # the error below names the entry
        while found := _ENTRY.match(text, place):
            ids = [_unescaped(own, encoding) for own in found.group("singular", "plural") if own]
            forms = [_unescaped(own, encoding) for own in re.findall(_STRINGS, found["forms"])]
            context = _unescaped(found["context"] or "", encoding)
            entries.append(_Entry(found["comments"], found["ids"], found["forms"], context, ids, forms))
            place = found.end()
    if (end := re.compile(_COMMENTS).match(text, place).end()) < len(text):  # type: ignore[union-attr]
        line = text.count("\n", 0, end) + 1
        raise InputError("this is not a valid gettext catalogue", "correct the entry that is here", path, line)
    parts: list[Part] = [Message.of(own) for entry in filter(_is_unfinished, entries) for own in entry.originals]
    return _Catalogue(parts, path, entries, text[place:])


def _read(source: Source) -> _Catalogue:
    text = "\n".join([*cut_at_returns(declared_lines(source.path, source.encoding, LARGEST_DOCUMENT)), ""])
    encoding = declared_encoding(source.path) or source.encoding
    if codecs.lookup(encoding).name != "utf-8":  # an escaped byte would mean something else once it is written back
        with contextlib.suppress(UnicodeError):
            high = r"\\\\|((?:\\[23][0-7]{2}|\\x[89A-Fa-f][\dA-Fa-f])+)"
            text = re.sub(high, lambda found: _unescaped(f'"{found[1]}"', encoding) if found[1] else found[0], text)
    return _parsed(source.path, text, encoding)


def _passages(catalogue: _Catalogue) -> Iterator[Passage]:
    language = catalogue.header.get("Language", "")
    counts = _counts_by_form(catalogue.header.get("Plural-Forms", "")) or _counts_by_form(_UNSTATED)
    one, many = (next((form for form, own in enumerate(counts) if count in own), 0) for count in (1, _MANY))
    for entry in catalogue.entries:
        forms = {} if entry.is_fuzzy else dict(enumerate(entry.forms))  # a fuzzy one is a tool's guess
        chosen = [0] if len(entry.originals) == 1 else [one if one != many else -1, many]
        for original, form in zip(entry.originals, chosen, strict=True) if entry.is_message else ():
            yield from message_passages(original, f"{entry.context}|{original}", forms.get(form, ""), ("", language))


def text_passages(path: str, text: str) -> list[Passage]:
    """`passages` for a catalogue that is text already."""
    return list(_passages(_parsed(path, text, "utf-8")))


def passages(source: Source) -> list[Passage]:
    return list(_passages(_read(source)))


def read(source: Source) -> list[Skeleton]:
    check_nothing_lost(source, passages)
    return [_read(source)]


FORMAT = Format((".po", ".pot"), read, passages)
