"""From one path or two to pairs and documents. A file's suffix names its format."""

import contextlib
import dataclasses
import logging
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from pivotmt.corpus.formats import catalogues, file_pairs, keyed, sheets
from pivotmt.corpus.formats.columns import table_pairs
from pivotmt.corpus.formats.language_labels import Languages, first_named
from pivotmt.corpus.formats.tmx import read_tmx
from pivotmt.corpus.parallel_text import DocumentPair, Material, TextPairs, listed, whole_pairs
from pivotmt.corpus.settings import CorpusSettings
from pivotmt.documents.document import Passage
from pivotmt.documents.formats import FORMATS, PLAIN, format_of, is_scripture
from pivotmt.documents.sources import LARGEST_DOCUMENT, Source, check_size, suffix_of
from pivotmt.documents.unknown_syntax import refuse_syntax
from pivotmt.documents.xml_source import root_name
from pivotmt.errors import EncodingError, InputError
from pivotmt.progress import track
from pivotmt.text.files import display_name, expanded, iter_lines, read_lines
from pivotmt.text.paragraphs import is_mark, one_line, paragraphs_of

logger = logging.getLogger(__name__)

_JOINABLE = (*sheets.TABLE_SUFFIXES, *catalogues.CATALOGUE_SUFFIXES)  # one has both languages, or two have one each
_BILINGUAL = (*_JOINABLE, ".tmx", ".tbx", ".zip")
SUFFIXES = (*FORMATS, *_BILINGUAL)
_XML_FORMATS = ("resources", "xliff")  # the roots of the documents that may be named .xml
_OPENING_LINES = 100
_VREF_LINES = 41_899  # the verses of the eBible corpus's vref.txt


@dataclass(frozen=True)
class Reader:
    """Reads corpora of one language pair from files, folders and OPUS."""

    languages: Languages
    settings: CorpusSettings
    encoding: str
    lines_are_aligned: bool  # what `auto` takes two plain files to be, when nothing in them says otherwise

    def read(self, paths: Sequence[str]) -> list[Material]:
        if len(paths) not in (1, 2):
            raise InputError(f"a corpus is one path or two, not {len(paths)} ({listed(paths)}); name each by itself")
        are_folders = [expanded(path).is_dir() for path in paths]
        if len(paths) == 1:
            return self._folder(paths[0]) if are_folders[0] else self._bilingual(paths[0])
        if all(are_folders):
            return self._folders(paths)
        if list(paths) == ["-", "-"]:
            raise InputError("standard input can stand for only one file; name the others")
        found = self._two_files((paths[0], paths[1]))
        if isinstance(found, TextPairs) and found.unit == "key" and not any(found.target):
            remedy = "if it has drafts, check them and remove their marks"
            raise InputError("nothing in it is translated yet", remedy, display_name(paths[1]))
        is_even = isinstance(found, DocumentPair) and len(found.source) == len(found.target) > _OPENING_LINES
        if is_even and self.settings.format == "auto" and not _is_marked(found.source):
            logger.info("%s are read as documents; if they match line for line, add --format lines", found.name)
        return [found]

    def _bilingual(self, path: str) -> list[Material]:
        suffix = suffix_of(path)
        if path.startswith("opus:") or suffix == ".zip":
            from pivotmt.corpus.formats import opus

            if path.startswith("opus:"):
                return [opus.read_opus(path, self.languages, self.settings)]
            return [opus.read_archive(path, self.languages, path)]
        root = root_name(path) if suffix == ".xml" else ""
        if suffix in (".tmx", ".tbx", ".xml") and root not in _XML_FORMATS:
            return [read_tmx(path, self.languages, self.encoding)]
        if suffix in catalogues.CATALOGUE_SUFFIXES or root == "xliff":
            return [catalogues.read_catalogue(path, self.languages, self.encoding)]
        is_document = suffix not in sheets.TABLE_SUFFIXES and self._is_document(path)
        passages = self._passages(path) if is_document else []
        if any(passage.translation for passage in passages):
            return [TextPairs.of(path, "key", ((key, text, translation) for text, key, translation, _ in passages))]
        if is_document:
            raise InputError(f"{path} is in one language; name its translation after it")
        if suffix not in sheets.TABLE_SUFFIXES and expanded(path).is_file():  # a pipe can be read only once
            self._refuse_syntax(path, iter_lines(path, self.encoding))
        return [*table_pairs(sheets.read_sheets(path, self.encoding), self.languages, self.settings.columns)]

    def _two_files(self, paths: tuple[str, str]) -> Material:
        # A language's code may look like a format, as in train.tab for Tabasaran.
        suffixes = ["" if suffix[1:] in self.languages else suffix for suffix in map(suffix_of, paths)]
        names = [display_name(path) for path in paths]
        if all(suffix in catalogues.CATALOGUE_SUFFIXES for suffix in suffixes):
            return catalogues.join_catalogues(paths, self.languages, self.encoding)
        if any(suffix in (*catalogues.CATALOGUE_SUFFIXES, ".tmx", ".tbx", ".zip") for suffix in suffixes):
            raise InputError(f"{' and '.join(names)} are not two sides of one corpus; name each corpus by itself")
        if any(map(is_scripture, paths)) or any(suffix in sheets.TABLE_SUFFIXES for suffix in suffixes):
            return keyed.join_keyed(names, *map(self._keyed, paths))
        if not any(map(self._is_document, paths)):
            return self._plain(paths, names)
        sides = [self._passages(path) for path in paths]
        if any(passage.key for side in sides for passage in side):
            return keyed.join_keyed(names, *map(self._keyed, paths))
        source, target = ([passage.text for passage in side] for side in sides)
        return DocumentPair(" and ".join(names), source, target)

    def _is_document(self, path: str) -> bool:
        """Whether a file is more than plain text. The setting `format` vouches for one with any other suffix."""
        is_vouched_for = self.settings.format in ("lines", "sentences", "keyed") and suffix_of(path) not in FORMATS
        return is_scripture(path) or (not is_vouched_for and format_of(path, self.languages) is not PLAIN)

    def _passages(self, path: str) -> list[Passage]:
        return format_of(path, self.languages).passages(Source(path, self.encoding))

    def _lines(self, path: str) -> list[str]:
        if not (lines := read_lines(path, self.encoding)):
            raise InputError(f"{display_name(path)} is empty; name a file with text in it")
        self._refuse_syntax(path, iter(lines))
        return lines

    def _refuse_syntax(self, path: str, lines: Iterator[str]) -> None:
        if self.settings.format == "auto" and path != "-":
            with contextlib.suppress(EncodingError):  # the file's own reader judges that
                refuse_syntax(path, lines, "add --set corpus.format=lines")

    def _plain(self, paths: tuple[str, str], names: list[str]) -> Material:
        source, target = sides = [self._lines(path) for path in paths]
        name, form = " and ".join(names), self.settings.format
        if form == "keyed" or (form == "auto" and all(map(keyed.looks_keyed, sides))):
            by_key = [keyed.keyed_lines(lines) for lines in sides]
            if form == "keyed" or keyed.share_keys(*by_key):
                return keyed.join_keyed(names, *by_key)
        has_ranges = any(keyed.RANGE in lines for lines in sides)
        if form == "auto":
            is_vref = has_ranges or len(source) == len(target) == _VREF_LINES
            is_marked = all(map(_is_marked, sides))
            form = "lines" if is_vref or (self.lines_are_aligned and not is_marked) else "documents"
        if form != "lines":
            for own, lines in zip(names, sides, strict=True):
                check_size(own, sum(map(len, lines)), LARGEST_DOCUMENT)
            if form == "sentences":
                return DocumentPair(name, list(map(one_line, source)), list(map(one_line, target)), is_split=True)
            return DocumentPair(name, paragraphs_of(source), paragraphs_of(target))
        if len(source) != len(target):
            raise InputError(
                f"{names[0]} has {len(source)} lines but {names[1]} has {len(target)}; they must match line for line "
                "(to have them aligned, add --set corpus.format=documents)"
            )
        if has_ranges:
            return keyed.vref_pairs(name, source, target)
        return TextPairs(name, "line", range(1, len(source) + 1), source, target)

    def _keyed(self, path: str) -> keyed.Keyed:
        suffix = suffix_of(path)
        if suffix in sheets.TABLE_SUFFIXES:
            tables = sheets.read_sheets(path, self.encoding).values()
            return [entry for rows in tables for entry in keyed.keyed_rows(rows)]
        if self._is_document(path):
            return [(passage.key, passage.text) for passage in self._passages(path) if passage.key]
        lines, references = self._lines(path), expanded(path).with_name("vref.txt")
        if references.is_file() and not keyed.looks_keyed(lines):
            if len(keys := read_lines(references, self.encoding)) != len(lines):
                raise InputError(f"{path} has {len(lines)} lines but {references} has {len(keys)}; they must match")
            return list(zip(keys, lines, strict=True))
        return keyed.keyed_lines(lines)

    def _folder(self, folder: str) -> list[Material]:
        """Files that hold both languages, and documents whose names or subfolders give their language."""
        whole, halves, unknown = [], [], []
        named = {path: file_pairs.name_and_side(path, folder, self.languages, SUFFIXES) for path in self._files(folder)}
        joinable = {
            named[path]
            for path in named
            if suffix_of(path) in _JOINABLE and first_named(path.name, self.languages) is None
        }
        for path, (name, side) in named.items():
            is_half = side is not None and suffix_of(path) in _JOINABLE and {(name, 0), (name, 1)} <= joinable
            if suffix_of(path) in _BILINGUAL and not is_half:
                whole.append(str(path))
            elif side is None:
                unknown.append(path)
            else:
                halves.append((path, name, side))
        found = [part for path in track(whole, "reading") for part in self._bilingual(path)]
        found += self._paired(folder, halves)
        source, target = self.languages
        if not found:
            raise InputError(
                f"{folder} holds no pair of documents; name them like report.{source}.txt and report.{target}.txt, "
                f"or put them in subfolders {source} and {target}"
            )
        if unknown:
            message = "%s: left out %d files named neither %s nor %s (%s)"
            logger.warning(message, folder, len(unknown), source, target, listed(unknown))
        return found

    def _folders(self, sides: Sequence[str]) -> list[Material]:
        if expanded(sides[0]).samefile(expanded(sides[1])):
            return self._folder(sides[0])
        files = [
            (path, file_pairs.name_and_side(path, folder, self.languages, SUFFIXES)[0], side)
            for side, folder in enumerate(sides)
            for path in self._files(folder)
        ]
        if not (found := self._paired(" and ".join(sides), files)):
            raise InputError(f"{' and '.join(sides)} have no file names in common; give each translation the same name")
        return found

    def _files(self, folder: str) -> list[Path]:
        wanted, others = file_pairs.sort_out(file_pairs.files_in(folder), self.languages, SUFFIXES)
        unknown = {path for path in wanted if suffix_of(path) == ".xml" and root_name(str(path)) not in _XML_FORMATS}
        wanted, others = [path for path in wanted if path not in unknown], sorted([*others, *unknown])
        if others:
            logger.warning("%s: left out %d files that are empty or not text (%s)", folder, len(others), listed(others))
        return wanted

    def _paired(self, place: str, files: list[tuple[Path, str, int]]) -> list[Material]:
        """Read files in pairs, by their names. Books of scripture name themselves, so theirs need not match."""
        books = [(str(path), side) for path, _, side in files if is_scripture(path)]
        pairs = file_pairs.pair_by_name(place, (file for file in files if not is_scripture(file[0])))
        reader = dataclasses.replace(self, lines_are_aligned=False)
        found = [reader._two_files(paths) for paths in track(pairs, "reading")]
        if books:
            verses = [[verse for path, own in books if own == side for verse in self._keyed(path)] for side in (0, 1)]
            found.append(keyed.join_keyed([f"the {code} books" for code in self.languages], *verses))
        return found


def read_terms(path: str, languages: Languages, settings: CorpusSettings, encoding: str) -> list[tuple[str, str]]:
    """A dictionary, from any one file that holds both languages."""
    parts = [part for part in Reader(languages, settings, encoding, True).read([path]) if isinstance(part, TextPairs)]
    if not (terms := [pair for part in parts for pair in whole_pairs(part)]):
        raise InputError(f"{display_name(path)} has no term with a translation; name a table of both languages")
    return terms


def _is_marked(lines: list[str]) -> bool:
    """Whether lines have Europarl's marks. A <p> in lower case is more likely a piece of a web page."""
    return any(is_mark(line) and line.strip()[1].isupper() for line in lines[:_OPENING_LINES])
