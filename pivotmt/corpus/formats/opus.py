"""Corpora of OPUS, named as in opus:Tatoeba or opus:Europarl@v8, and the zip archives that it serves them in."""

import http.client
import json
import logging
import math
import re
import urllib.parse
import urllib.request
import zipfile
from collections.abc import Iterator
from pathlib import Path

from pivotmt import audience
from pivotmt.corpus.formats.language_labels import Languages, choose_codes, name_aliases
from pivotmt.corpus.parallel_text import TextPairs, listed
from pivotmt.corpus.settings import CorpusSettings
from pivotmt.documents.sources import LARGEST_CORPUS, MEGABYTE, check_size, refusing_damage
from pivotmt.drafts import draft_for
from pivotmt.errors import InputError
from pivotmt.progress import track
from pivotmt.text.files import byte_blocks, expanded
from pivotmt.text.language_codes import closeness

logger = logging.getLogger(__name__)

_NAME = re.compile(r"opus:(\w[\w.+\-]*)(?:@(\w[\w.\-]*))?")
_MEMBER = re.compile(r"(?!__MACOSX/).*\.(\w+)-(\w+)\.(\1|\2)")  # Tatoeba.en-fr.fr
_ARCHIVE = re.compile(r".*/(\w+)-(\w+)\.txt\.zip")
_TIMEOUT_SECONDS = 60


def read_opus(name: str, languages: Languages, settings: CorpusSettings) -> TextPairs:
    """A corpus of OPUS, which is downloaded if the cache lacks it."""
    import platformdirs

    if not (match := _NAME.fullmatch(name)):
        raise InputError(f"'{name}' does not name an OPUS corpus; write opus:NAME or opus:NAME@VERSION")
    corpus, version = match[1], match[2] or "latest"
    source, target = sorted(code.replace("-", "_") for code in languages)  # OPUS keeps one direction
    cache = expanded(settings.opus_cache) if settings.opus_cache else platformdirs.user_cache_path("pivotmt") / "opus"
    archive = cache / corpus / version / f"{source}-{target}.txt.zip"
    if not archive.exists():
        query = {"corpus": corpus, "preprocessing": "moses", "version": version}
        _download(_locate(name, settings.opus_api, query, (source, target)), archive)
    return read_archive(str(archive), languages, name)


def read_archive(path: str, languages: Languages, name: str) -> TextPairs:
    if not any(byte_blocks(path)):
        raise InputError(f"{path} is empty; copy or download it again")
    audience.note_input(expanded(path))
    with refusing_damage(path, "a zip archive"), zipfile.ZipFile(expanded(path)) as archive:
        found = list(filter(None, map(_MEMBER.fullmatch, archive.namelist())))
        codes = list(filter(None, choose_codes((match[3] for match in found), languages)))
        members = [match[0] for code in codes for match in found if match[3] == code]
        if len(codes) < 2 or len(members) > 2:
            raise InputError(
                f"{path} is not an OPUS archive of {' and '.join(languages)} text: it holds "
                + (f"{listed(archive.namelist())}; unpack it, and name its files" if archive.namelist() else "no files")
            )
        source, target = (_member_lines(archive, member) for member in members)
    name_aliases(name, codes, languages)
    if len(source) != len(target):
        raise InputError(f"{path} has {len(source)} {codes[0]} lines but {len(target)} {codes[1]}; they must match")
    return TextPairs(name, "line", range(1, len(source) + 1), source, target)


def _member_lines(archive: zipfile.ZipFile, member: str) -> list[str]:
    check_size(f"{archive.filename}: {member}", archive.getinfo(member).file_size, LARGEST_CORPUS)
    lines: list[str] = []
    with archive.open(member) as file:
        try:
            lines.extend(line.decode().removeprefix("\ufeff").rstrip("\r\n") for line in file)
        except UnicodeDecodeError:
            place = f"{archive.filename}: {member}, line {len(lines) + 1}"
            raise InputError(f"{place}: this is not UTF-8; unpack it, and name its files and --encoding") from None
    return lines


def _blocks(url: str) -> Iterator[bytes]:
    if not url.startswith(("https://", "http://")):
        raise InputError(f"cannot download {url}: it is not a web address; check corpus.opus_api")
    try:
        with urllib.request.urlopen(url, timeout=_TIMEOUT_SECONDS) as response:
            check_size(url, response.length or 0, LARGEST_CORPUS)
            size = 0
            while block := response.read(MEGABYTE):
                check_size(url, size := size + len(block), LARGEST_CORPUS)
                yield block
    except (OSError, http.client.HTTPException) as error:
        raise InputError(
            f"cannot download {url}: {getattr(error, 'reason', error)}; "
            "try again, or download the corpus in Moses format yourself and name the zip file"
        ) from error


def _archives(api: str, query: dict[str, str]) -> list[re.Match[str]]:
    answer = b"".join(_blocks(f"{api}?{urllib.parse.urlencode(query)}"))
    try:
        return [match for entry in json.loads(answer)["corpora"] if (match := _ARCHIVE.fullmatch(entry["url"]))]
    except (ValueError, KeyError, TypeError):
        raise InputError(f"{api} did not answer with a list of corpora; try again, or check corpus.opus_api") from None


def _locate(name: str, api: str, query: dict[str, str], pair: Languages) -> str:
    """An archive's address. The API compares codes exactly, and corpora spell them differently: zh_CN, zh_cn, cmn."""
    for asked in (query | {"source": pair[0], "target": pair[1]}, query):
        fits: dict[int, dict[str, str]] = {}
        for archive in _archives(api, asked):
            fit = max(math.prod(map(closeness, archive.groups(), codes)) for codes in (pair, pair[::-1]))
            fits.setdefault(2 * fit + (archive.groups() == pair), {})[f"{archive[1]}-{archive[2]}"] = archive[0]
        if best := max(fits, default=0):
            if len(fits[best]) > 1:
                raise InputError(f"{name} has {listed(list(fits[best]))}; give the codes of one of these pairs")
            return next(iter(fits[best].values()))
    raise InputError(
        f"OPUS has no {'-'.join(pair)} text in {name}; check the name, its case and version, on opus.nlpl.eu"
    )


def _download(url: str, archive: Path) -> None:
    """Fetch an archive, which enters the cache only when it is whole."""
    logger.info("downloading %s into %s", url, archive.parent)
    archive.parent.mkdir(parents=True, exist_ok=True)
    with draft_for(archive) as file:
        file.writelines(track(_blocks(url), "megabytes"))
        file.close()
        if not zipfile.is_zipfile(file.name):
            raise InputError(f"the download of {url} was cut short, or is not a zip archive; try again")
        Path(file.name).replace(archive)
