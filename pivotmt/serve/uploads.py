"""Files that clients upload, and the translations that wait for them to download."""

import asyncio
import contextlib
import json
import secrets
import sys
import tempfile
from pathlib import Path, PureWindowsPath
from typing import NamedTuple
from urllib.parse import quote

from starlette.requests import Request
from starlette.responses import Response

from pivotmt.bulk.layout import Slot
from pivotmt.corpus.formats.pages import HTML_SUFFIXES
from pivotmt.errors import InputError
from pivotmt.serve import reading
from pivotmt.serve.refusals import Refusal, invalid, too_long
from pivotmt.serve.settings import ServerSettings

_BINARY = (".docx", ".pdf")
SUFFIXES = (".txt", ".md", *HTML_SUFFIXES, *_BINARY)

_MOST_DOWNLOADS = 200
_LONGEST_NAME = 200
_PACKAGE_PARENT = Path(__file__).parents[2]


class Upload(NamedTuple):
    given_name: str
    contents: bytes

    @property
    def name(self) -> str:
        return PureWindowsPath(self.given_name[-_LONGEST_NAME:]).name  # which knows both kinds of slash

    @property
    def suffix(self) -> str:
        return Path(self.name).suffix.lower()

    @property
    def is_html(self) -> bool:
        return self.suffix in HTML_SUFFIXES


class Files:
    def __init__(self, settings: ServerSettings) -> None:
        self.settings = settings
        self._reading = asyncio.Lock()
        self._downloads: dict[str, tuple[str, str]] = {}  # a name and a text, by token

    async def read(self, upload: Upload, *, keep_markup: bool) -> list[Slot]:
        """The file's paragraphs, as `translate` finds them in a folder's documents."""
        # Text under any name, such as news.fr, may be read; but a .csv or .json could not be given back whole.
        if upload.suffix not in SUFFIXES and (keep_markup or b"\0" in upload.contents):
            raise invalid(f"file format not supported; send one of {', '.join(SUFFIXES)}")
        if not upload.contents:
            raise invalid("empty file")
        try:
            async with asyncio.timeout(self.settings.request_seconds), self._reading:
                slots = await self._slots(upload, keep_markup)
        except TimeoutError:
            raise Refusal(503, "The file could not be read in time; try again, or send its text") from None
        if (size := sum(len(slot.before + slot.text + slot.after) for slot in slots)) > self.settings.characters:
            raise too_long(size, self.settings.characters)
        return slots

    async def _slots(self, upload: Upload, keep_markup: bool) -> list[Slot]:
        with tempfile.TemporaryDirectory(prefix="pivotmt-") as folder:
            path = Path(folder, "upload" + (upload.suffix if upload.suffix in SUFFIXES else ".txt"))
            path.write_bytes(upload.contents)
            try:
                if upload.suffix in _BINARY:
                    return await _read_apart(path)
                reader = reading.markup_of if keep_markup and upload.is_html else reading.slots_of
                return await asyncio.to_thread(reader, path)
            except InputError as error:
                cause = str(error).replace(str(path), upload.name)
                if "--encoding" in cause:
                    cause = cause.rpartition("; ")[0] + "; save it as UTF-8"
                raise invalid(cause) from None

    def offer(self, upload: Upload, translation: str) -> str:
        """Keep a translation for a while, and give the token that fetches it."""
        token = secrets.token_urlsafe()
        if upload.is_html:  # the mark overrules any other encoding that the page declares
            translation = "\ufeff" + translation
        self._downloads[token] = upload.name + ".txt" * (upload.suffix in _BINARY), translation
        asyncio.get_running_loop().call_later(self.settings.download_seconds, self._downloads.pop, token, None)
        if len(self._downloads) > _MOST_DOWNLOADS:
            del self._downloads[next(iter(self._downloads))]
        return token

    async def download(self, request: Request) -> Response:
        if (found := self._downloads.get(request.path_params["token"])) is None:
            raise Refusal(404, "There is no such file, or it has expired; translate it again")
        name, text = found
        disposition = f"attachment; filename*=UTF-8''{quote(name, safe='')}"
        return Response(text, headers={"Content-Disposition": disposition}, media_type="text/plain")


async def _read_apart(path: Path) -> list[Slot]:
    """In a process that can be ended."""
    child = await asyncio.create_subprocess_exec(
        *(sys.executable, "-m", reading.__name__, path),
        cwd=_PACKAGE_PARENT,
        stdin=asyncio.subprocess.DEVNULL,
        stdout=asyncio.subprocess.PIPE,
        stderr=asyncio.subprocess.DEVNULL,
        start_new_session=True,  # Ctrl-C is for the server, which lets this finish
    )
    try:
        output, _ = await child.communicate()
    finally:
        with contextlib.suppress(ProcessLookupError):
            child.kill()
    answer = f"cannot read {path}: it is damaged or too large" if child.returncode else json.loads(output)
    if isinstance(answer, str):
        raise InputError(answer)
    return [Slot(*fields) for fields in answer]
