"""The rows for software's messages: whether files come back as they were, and whether filled catalogues are sound.

They read every catalogue under DATA/software, with parsers that are not pivotmt's.
"""

import json
import re
import shutil
import subprocess
from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import polib
from lxml import etree

from bench.runner import Bench, Result, Row, Skip
from pivotmt.documents.formats import format_of
from pivotmt.documents.sources import Source
from pivotmt.errors import InputError
from pivotmt.translator.results import Translation

SUFFIXES = (".po", ".pot", ".xlf", ".xliff", ".sdlxliff", ".xml", ".json", ".arb")
TARGET, HELD_OUT = "gl", 4  # one catalogue in so many is filled, and the others are trained on
WORDS = ".//text()[normalize-space()][not(ancestor::*[contains(' bpt ept it ph ', concat(' ', local-name(), ' '))])]"
PLACEHOLDER = re.compile(
    r"%%|%(?:\d+\$|\(\w+\))?[-+#0']*(?:\d+|\*)?(?:\.(?:\d+|\*))?(?:hh?|ll?|[Lzjt])?[a-zA-Z]|\{[\w.:!]*\}|\[X\d+X\]"
)


def _po(path: Path) -> tuple[str, Any]:
    """Its language, and each entry with the original in the place of a missing translation."""
    catalogue = polib.pofile(str(path))
    entries = [
        (own.msgctxt, own.msgid, own.msgid_plural, {*own.flags} - {"fuzzy"}, own.msgstr or own.msgid, _forms(own))
        for own in catalogue
    ]
    comments = re.findall(r"(?m)^#[^,\r\n].*?(?=\r?$)", path.read_text(catalogue.encoding).lstrip("\ufeff"))
    return catalogue.metadata.get("Language", ""), (entries, comments)


def _forms(entry: Any) -> set[str]:
    return {*entry.msgstr_plural.values()} - {"", entry.msgid, entry.msgid_plural}


def _contents(element: Any) -> tuple[str, list[Any]]:
    """Its text, and the tags inside. A space may move across a tag."""
    return "".join(element.itertext()), [(own.tag, dict(own.attrib)) for own in element.iterdescendants()]


def _xml(path: Path) -> tuple[str, Any]:
    """Its language, its elements without targets and states, and the text of each unit's target or else its source."""
    root = etree.parse(path, etree.XMLParser(remove_comments=True, remove_pis=True)).getroot()
    labels = root.xpath("//@trgLang | //@target-language")
    texts = []
    for unit in root.iter("{*}trans-unit", "{*}segment"):
        found = [own for name in ("target", "seg-source", "source") for own in unit.findall("{*}" + name)]
        sentences = defaultdict(list)
        for own in found:
            for sentence in own.findall(".//{*}mrk[@mtype='seg']") or [own]:
                sentences[sentence.get("mid")] += [_contents(sentence)] * bool(sentence.xpath(WORDS))
        texts.append({name: own[:1] for name, own in sentences.items()})
        for target in unit.findall("{*}target"):
            unit.remove(target)
    etree.strip_attributes(root, "state", "subState", "trgLang", "target-language")
    for plurals in root.iter("plurals"):  # the target decides which others there are
        plurals[:] = plurals.findall("item[@quantity='other']")
    shape = [(own.tag, dict(own.attrib), (own.text or "").strip(), (own.tail or "").strip()) for own in root.iter()]
    return next(iter(labels), ""), (shape, texts)


def _json(path: Path) -> tuple[str, Any]:
    contents = json.loads(path.read_bytes())
    return contents.pop("@@locale", "") if isinstance(contents, dict) else "", contents


def round_trip(path: Path, copy: Path) -> str:
    """What becomes of a file under a translator that changes nothing."""
    parse = {".po": _po, ".pot": _po, ".json": _json, ".arb": _json}.get(path.suffix, _xml)
    try:
        language, before = parse(path)
    except (OSError, ValueError, etree.XMLSyntaxError):
        return "not valid"
    try:
        (document,) = format_of(str(path)).read(Source(str(path)))
        same = [Translation(own.text, 0.0, (), (), fixed=own.fixed, paired=own.paired) for own in document.segments]
        copy.write_bytes(document.written(same, language or "en"))
    except InputError:
        return "refused"
    return "the same" if parse(copy)[1] == before else "changed"


def _breaches(source: str, translation: str) -> bool:
    """Whether a placeholder is lost, damaged or invented, or those without a name change their order."""
    sides = [PLACEHOLDER.findall(text) for text in (source, translation)]
    unnamed = [[own for own in side if own[0] == "%" and not re.search(r"[$(]|%%", own)] for side in sides]
    return Counter(sides[0]) != Counter(sides[1]) or unnamed[0] != unnamed[1]


def _filled(bench: Bench, paths: list[Path]) -> Iterator[Row]:
    for folder in ("trained", "emptied", "filled"):
        shutil.rmtree(bench.work / folder, ignore_errors=True)
    for number, path in enumerate(paths):
        catalogue, is_held_out = polib.pofile(str(path)), number % HELD_OUT == 0
        for entry in catalogue if is_held_out else ():
            entry.msgstr, entry.msgstr_plural = "", dict.fromkeys(entry.msgstr_plural, "")
        (place := bench.work / ("emptied" if is_held_out else "trained")).mkdir(exist_ok=True)
        catalogue.save(str(place / f"{number}.po"))
    bench.timed(bench.ours(f"train --src en --tgt {TARGET} --corpus trained -o models/po"), output="models/po")
    result = bench.timed(bench.ours("translate models/po emptied -o filled"), output="filled")
    filled = sorted((bench.work / "filled").glob("*.po"))
    check = ["msgfmt", "--check", "--use-fuzzy", "-o", str(bench.work / "last.mo")]  # or it would skip every draft
    passed = sum(not subprocess.run([*check, path], capture_output=True).returncode for path in filled)
    pairs = [
        (entry.msgid_plural or entry.msgid, entry.msgstr_plural.get(1, entry.msgstr))
        for path in filled
        for entry in polib.pofile(str(path))
        if entry.fuzzy
    ]
    pairs = [pair for pair in pairs if PLACEHOLDER.search(" ".join(pair))]
    broken = [pair for pair in pairs if _breaches(*pair)]
    quality = f"{passed} pass msgfmt; placeholders broken in {len(broken)} of {len(pairs):,} messages"
    yield Row(f"Fill {len(filled)} emptied catalogues", result.rated(quality, broken=broken))

    lines = [PLACEHOLDER.sub(lambda found: f"[X{found.start()}X]", " ".join(text.split())) for text, _ in pairs]
    bench.write("weblate.en", lines)
    result = bench.timed(bench.ours("translate models/po < weblate.en"))
    broken = [pair for pair in zip(lines, bench.lines("last.out"), strict=True) if _breaches(*pair)]
    quality = f"placeholders broken in {len(broken)} of {len(lines):,} messages"
    yield Row("Translate them with Weblate's [X5X]", result.rated(quality, broken=broken))


def catalogues(bench: Bench) -> Iterator[Row]:
    paths = sorted(path for path in (bench.data / "software").rglob("*") if path.suffix in SUFFIXES)
    if not (paths and shutil.which("msgfmt")):
        raise Skip("it needs msgfmt, and catalogues in the folder software")
    paths = paths[:: 4 if bench.quick else 1]
    outcomes = {str(path): round_trip(path, bench.work / f"copy{path.suffix}") for path in paths}
    quality = ", ".join(f"{count} {outcome}" for outcome, count in Counter(outcomes.values()).most_common())
    others = {path: outcome for path, outcome in outcomes.items() if outcome != "the same"}
    yield Row(f"Write {len(paths)} files of messages back unchanged", Result().rated(quality, others=others))
    if len(ours := [path for path in paths if path.suffix == ".po" and TARGET in path.parts]) > 1:
        yield from _filled(bench, ours)
