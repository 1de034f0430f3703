"""Files that clients upload, and the translations that wait for them to download."""

import asyncio
import contextlib
import pickle
import re
import secrets
import sys
import tempfile
from pathlib import Path, PureWindowsPath
from typing import NamedTuple
from urllib.parse import quote

from starlette.requests import Request
from starlette.responses import Response

from pivotmt.documents.document import Document, Format
from pivotmt.documents.formats import format_of
from pivotmt.errors import EncodingError, InputError
from pivotmt.serve import upload_reader
from pivotmt.serve.refusals import Refusal, invalid, too_long
from pivotmt.serve.settings import ServerSettings
from pivotmt.text.files import ARCHIVES

_MOST_DOWNLOADS = 200
_LONGEST_NAME, _LONGEST_STORED_NAME = 200, 60  # characters; the second fits any file system
_PACKAGE_PARENT = Path(__file__).parents[2]


class Upload(NamedTuple):
    given_name: str
    contents: bytes

    @property
    def name(self) -> str:
        return PureWindowsPath(self.given_name[-_LONGEST_NAME:]).name  # which knows both kinds of slash

    @property
    def safe_name(self) -> str:
        """A name under which it can be stored."""
        return re.sub(r"[^\w .()+,-]|^[.-]|^$", "_", self.name[-_LONGEST_STORED_NAME:])


class Files:
    def __init__(self, settings: ServerSettings, languages: list[str]) -> None:
        self.settings, self.languages = settings, languages  # a source language's code may be a file's suffix
        self._reading = asyncio.Lock()
        self._downloads: dict[str, tuple[str, bytes]] = {}  # a name and contents, by token

    def format_of(self, upload: Upload) -> Format:
        if Path(upload.name).suffix.lower() in ARCHIVES:
            raise InputError("file format not supported", "unpack it", upload.name)
        return format_of(upload.safe_name, self.languages)

    def translated_name(self, upload: Upload) -> str:
        return upload.name + self.format_of(upload).added_suffix

    async def read(self, upload: Upload) -> list[Document]:
        """A file's blocks, as `translate` finds them in a folder's documents."""
        try:
            self.format_of(upload)
            if not upload.contents:
                raise invalid("empty file")
            async with asyncio.timeout(self.settings.request_seconds), self._reading:
                with tempfile.TemporaryDirectory(prefix="pivotmt-") as folder:
                    Path(folder, upload.safe_name).write_bytes(upload.contents)
                    blocks = await _read_apart(folder, upload.safe_name, self.languages)
        except TimeoutError:
            raise Refusal(503, "The file could not be read in time; try again, or send its text") from None
        except InputError as error:
            if isinstance(error, EncodingError):
                error.remedy = "save it as UTF-8"
            raise invalid(str(error)) from None
        if (size := sum(len(block.plain_text()) for block in blocks)) > self.settings.characters:
            raise too_long(size, self.settings.characters)
        return blocks

    def offer(self, name: str, contents: bytes) -> str:
        """Keep a translation for a while, and give the token that fetches it."""
        token = secrets.token_urlsafe()
        self._downloads[token] = name, contents
        asyncio.get_running_loop().call_later(self.settings.download_seconds, self._downloads.pop, token, None)
        if len(self._downloads) > _MOST_DOWNLOADS:
            del self._downloads[next(iter(self._downloads))]
        return token

    async def download(self, request: Request) -> Response:
        if (found := self._downloads.get(request.path_params["token"])) is None:
            raise Refusal(404, "There is no such file, or it has expired; translate it again")
        return attachment(*found)


def attachment(name: str, contents: bytes) -> Response:
    disposition = f"attachment; filename*=UTF-8''{quote(name, safe='')}"
    return Response(contents, headers={"Content-Disposition": disposition}, media_type="application/octet-stream")


async def _read_apart(folder: str, name: str, languages: list[str]) -> list[Document]:
    """Read a file in a process that can be ended."""
    child = await asyncio.create_subprocess_exec(
        *(sys.executable, "-m", upload_reader.__name__, folder, name, *languages),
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
    answer = InputError("it is damaged or too large", place=name) if child.returncode else pickle.loads(output)
    if isinstance(answer, InputError):
        raise answer
    return answer
