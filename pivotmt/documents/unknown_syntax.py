"""Refusing a file whose syntax no format knows, since translating it as words would wreck it."""

import itertools
import re
from collections.abc import Iterator

from pivotmt.errors import InputError

# Suffixes that are also common codes of languages, such as .pl, .ts, .cs and .ml, are left to the file's first lines.
_SUFFIXES = frozenset(
    """.csv .tsv .jsonl .ndjson .ipynb .sgm .sgml .svg .tmx .tbx .resx .plist
    .yaml .yml .toml .ini .conf .cfg .properties .strings .ftl .mo .ass .ssa .sub .sbv
    .ttml .tex .bib .rst .adoc .asciidoc .org .textile .mdx .rmd .qmd .dita .eml .mht .ics .vcf .css .scss .js .jsx .tsx
    .vue .py .sql .sh .bat .ps1 .php .rb .lua .c .h .cpp .hpp .java .kt .swift .go .rs .xlsx .idml .zip
    .png .jpg .jpeg .gif""".split()  # noqa: SIM905
)
_SAVE_AS = dict.fromkeys([".doc", ".rtf", ".pages"], ".docx") | dict.fromkeys([".ppt", ".odp"], ".pptx")
_SAVE_AS |= dict.fromkeys([".xls", ".ods"], ".xlsx to train on it, or as .txt")
_OPENINGS = {
    "XML or HTML": r"<\?(?:xml|php)|<!(?i:doctype)|<(?i:html)[\s>]|<[\w:]++[^<>]*\sxmlns[:=]",
    "JSON": r'(?:\[\s*+)?\{\s*+"[^"\n]*+"\s*+:',
    "RTF or TeX": r"\{\\rtf|(?:%.*+\s++)*+\\documentclass",
    "USFM": r"\\id \w{3}\b",
    "gettext": r'(?:#.*+\s++)*+msg(?:id|ctxt) "',
    "subtitles": r"WEBVTT|\d++\s++[\d:,.]++ --> ",
    "a program": r"#! ?/",
}
_STATEMENT = re.compile(r"(?:\w\(.*\)| = .*|^\s*(?:use|using|import|print) (?:\S+|.*[\"']));$| \{$|^\s*\}[;,)]*$")
_OPENING_LINES, _SAMPLE = 50, 200  # lines, and characters of each


def refuse_suffix(path: str, suffix: str) -> None:
    if suffix in _SUFFIXES or suffix in _SAVE_AS:
        remedy = f"save it as {_SAVE_AS[suffix]}" if suffix in _SAVE_AS else "save its text as .txt"
        raise InputError(f"file format not supported ({suffix})", remedy, path)


def refuse_syntax(path: str, lines: Iterator[str], if_lines: str = "pipe it to pivotmt translate") -> Iterator[str]:
    """The lines of a file that is named as plain text may be, unless the first of them show that it is not."""
    first = list(itertools.islice(lines, _OPENING_LINES))
    opening = [line[:_SAMPLE].rstrip() for line in first if line.strip()]
    text = "\n".join(opening).lstrip()
    found = [name for name, pattern in _OPENINGS.items() if re.match(pattern, text)]
    statements = sum(map(bool, map(_STATEMENT.search, opening)))
    if found or statements > max(1, len(opening) / 3):  # one alone may be prose: "Having regard to Regulation(EC);"
        remedy = f"give it its format's suffix, or if it is plain lines after all, {if_lines}"
        raise InputError(f"this is not plain text: it has the syntax of {[*found, 'a program'][0]}", remedy, path)
    return itertools.chain(first, lines)
