"""Corpora of OPUS, named as in opus:Tatoeba or opus:Europarl@v8, and the zip archives that it serves them in."""

import http.client
import json
import logging
import re
import tempfile
import urllib.parse
import urllib.request
import zipfile
from collections.abc import Iterator
from pathlib import Path

from pivotmt.corpus.formats.files import LARGEST_CORPUS, MEGABYTE, check_size, refusing_damage
from pivotmt.corpus.formats.languages import Languages, choose_codes
from pivotmt.corpus.material import Pairs, listed
from pivotmt.corpus.settings import CorpusSettings
from pivotmt.errors import InputError
from pivotmt.progress import track
from pivotmt.text.files import expanded

logger = logging.getLogger(__name__)

_NAME = re.compile(r"opus:(\w[\w.+\-]*)(?:@(\w[\w.\-]*))?")
_MEMBER = re.compile(r".*\.(\w+)-(\w+)\.(\1|\2)")  # Tatoeba.en-fr.fr
_TIMEOUT_SECONDS = 60


def read_opus(name: str, languages: Languages, settings: CorpusSettings) -> Pairs:
    """The network is used only if the cache lacks the corpus."""
    import platformdirs

    if not (match := _NAME.fullmatch(name)):
        raise InputError(f"'{name}' does not name an OPUS corpus; write opus:NAME or opus:NAME@VERSION")
    corpus, version = match[1], match[2] or "latest"
    source, target = sorted(code.replace("-", "_") for code in languages)  # OPUS keeps one direction
    cache = expanded(settings.opus_cache) if settings.opus_cache else platformdirs.user_cache_path("pivotmt") / "opus"
    archive = cache / corpus / version / f"{source}-{target}.txt.zip"
    if not archive.exists():
        query = {"corpus": corpus, "source": source, "target": target, "preprocessing": "moses", "version": version}
        _download(_locate(name, settings.opus_api, query), archive)
    return read_archive(str(archive), languages, name)


def read_archive(path: str, languages: Languages, name: str) -> Pairs:
    with refusing_damage(path, "a zip archive"), zipfile.ZipFile(expanded(path)) as archive:
        members = {match[3]: match[0] for match in map(_MEMBER.fullmatch, archive.namelist()) if match}
        codes = list(filter(None, choose_codes(members, languages)))
        if len(codes) < 2:
            raise InputError(
                f"{path} is not an OPUS archive of {' and '.join(languages)} text: it holds "
                f"{listed(archive.namelist())}; unpack it, and name its files or folders"
            )
        source, target = (_member_lines(archive, members[code]) for code in codes)
    if len(source) != len(target):
        raise InputError(f"{path} has {len(source)} {codes[0]} lines but {len(target)} {codes[1]}; they must match")
    return Pairs(name, "line", range(1, len(source) + 1), source, target)


def _member_lines(archive: zipfile.ZipFile, member: str) -> list[str]:
    check_size(f"{archive.filename}: {member}", archive.getinfo(member).file_size, LARGEST_CORPUS)
    with archive.open(member) as file:
        return [line.decode("utf-8-sig").rstrip("\r\n") for line in file]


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


def _locate(name: str, api: str, query: dict[str, str]) -> str:
    answer = b"".join(_blocks(f"{api}?{urllib.parse.urlencode(query)}"))
    try:
        urls = [str(entry["url"]) for entry in json.loads(answer)["corpora"]]
    except (ValueError, KeyError, TypeError):
        raise InputError(f"{api} did not answer with a list of corpora; try again, or check corpus.opus_api") from None
    pair = f"{query['source']}-{query['target']}"
    if not (archives := [url for url in urls if url.endswith(f"/{pair}.txt.zip")]):
        raise InputError(f"OPUS has no {pair} text in {name}; check the name, its case and version, on opus.nlpl.eu")
    return archives[0]


def _download(url: str, archive: Path) -> None:
    """Only a whole archive enters the cache."""
    logger.info("downloading %s into %s", url, archive.parent)
    archive.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".", dir=archive.parent) as folder:
        draft = Path(folder, archive.name)
        with draft.open("wb") as file:
            file.writelines(track(_blocks(url), "megabytes"))
        if not zipfile.is_zipfile(draft):
            raise InputError(f"the download of {url} was cut short, or is not a zip archive; try again")
        draft.replace(archive)
