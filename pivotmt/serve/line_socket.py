"""A TCP socket that takes a line and gives a line, in order, with the first model."""

import asyncio
import contextlib
import re
import socket
from collections.abc import AsyncIterator
from typing import Any

from pivotmt.serve.pieces import Pieces
from pivotmt.serve.refusals import Refusal, crowded, fault, invalid, too_long
from pivotmt.serve.service import Service
from pivotmt.text.paragraphs import one_line

ERROR = "\terror: "

_BLOCK_BYTES = 1 << 16
_BYTES_A_CHARACTER = 4
_LINGER_SECONDS = 1
_HTTP_REQUEST = re.compile(rb"[A-Z]+ /\S* HTTP/1\.[01]\r")

Line = bytes | Refusal


class LineSocket:
    def __init__(self, service: Service, listener: socket.socket) -> None:
        self.service, self.listener = service, listener
        self._clients: set[asyncio.Task[None]] = set()
        self._reading: set[asyncio.Timeout] = set()
        self._closing = False

    async def start(self) -> None:
        self._server = await asyncio.start_server(self._accept, sock=self.listener, backlog=socket.SOMAXCONN)

    async def stop(self, seconds: float) -> None:
        """Answer the lines that have been read, and read no more."""
        self._server.close()
        self._closing = True
        for wait in self._reading:
            if not wait.expired():
                wait.reschedule(0)
        if self._clients:
            await asyncio.wait(self._clients, timeout=seconds)

    def _accept(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        limit = self.service.settings.connections
        if len(self._clients) >= 2 * limit:
            return writer.transport.abort()
        client = asyncio.create_task(self._serve(reader, writer, is_full=len(self._clients) >= limit))
        self._clients.add(client)
        client.add_done_callback(self._clients.discard)

    async def _serve(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter, is_full: bool) -> None:
        # A simple client sends all its lines before it reads any.
        writer.transport.set_write_buffer_limits(self.service.settings.body_bytes)
        try:
            try:
                if is_full:
                    raise crowded()
                await self._converse(reader, writer)
            except Refusal as refusal:
                writer.write(f"{ERROR}{refusal}\n".encode())
            await self._part(reader, writer)
        except OSError:  # it has hung up, or has stopped reading
            pass
        except Exception as error:
            fault(error)
        finally:
            writer.transport.abort()

    async def _converse(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        limits, blocks, greeted = self.service.settings, self._lines(reader), False
        while True:
            lacks_key = self.service.key is not None and not greeted
            if not (
                lines := await self._next(blocks, limits.request_seconds if lacks_key else limits.socket_idle_seconds)
            ):
                return
            if not greeted:
                lines, greeted = self._after_greeting(lines), True
            writer.write("".join(answer + "\n" for answer in await self._answers(lines)).encode())
            await asyncio.wait_for(writer.drain(), limits.request_seconds)

    async def _next(self, blocks: AsyncIterator[list[Line]], seconds: float) -> list[Line]:
        """The next lines; none if the client has finished or is idle, or if the server is stopping."""
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(seconds) as wait:
                self._reading.add(wait)
                try:
                    return [] if self._closing else await anext(blocks, [])
                finally:
                    self._reading.discard(wait)
        return []

    async def _lines(self, reader: asyncio.StreamReader) -> AsyncIterator[list[Line]]:
        """The whole lines that have arrived. One that is too long is skipped without being held."""
        limit = self.service.settings.characters
        rest, skipping = b"", False
        while block := await reader.read(_BLOCK_BYTES):
            *whole, rest = (rest + block).split(b"\n")
            lines: list[Line] = list(whole[skipping:])
            skipping = skipping and not whole
            if not skipping and len(rest) > _BYTES_A_CHARACTER * limit:
                lines.append(invalid(f"the line exceeds text limit ({limit})"))
                skipping = True
            rest = b"" if skipping else rest
            if lines:
                yield lines
        if rest:
            yield [rest]

    def _after_greeting(self, lines: list[Line]) -> list[Line]:
        first = lines[0] if isinstance(lines[0], bytes) else b""
        if _HTTP_REQUEST.fullmatch(first):  # which any web page could make a browser send
            raise Refusal(400, "This port takes lines of text, not HTTP")
        if self.service.key is None:
            return lines
        if not self.service.accepts(first.decode(errors="replace").strip()):
            raise Refusal(403, "Invalid API key: send the key as the first line")
        return lines[1:]

    async def _answers(self, lines: list[Line]) -> list[str]:
        model = self.service.catalogue.models[0]
        texts = list(map(self._text, lines))
        documents = [Pieces.of_text(text if isinstance(text, str) else "", model.pieces) for text in texts]
        segments = [segment for document in documents for segment in document.segments]
        results, answers = iter(await self.service.batcher.each(model.translate, segments)), []
        for text, document in zip(texts, documents, strict=True):
            own: list[Any] = [next(results) for _ in document.segments]
            failure = next((result for result in (text, *own) if isinstance(result, Refusal)), None)
            if failure:
                answers.append(ERROR + one_line(str(failure)))
            else:
                answer = document.written(own, model.target.code).decode()
                answers.append(" " * answer.startswith(ERROR) + answer)
        return answers

    def _text(self, line: Line) -> str | Refusal:
        if isinstance(line, Refusal):
            return line
        try:
            text = line.decode("utf-8-sig").removesuffix("\r")
        except UnicodeError:
            return invalid("the line is not UTF-8 text")
        limit = self.service.settings.characters
        return text if len(text) <= limit else too_long(len(text), limit)

    async def _part(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        """Read what the client still sends before closing, or a reset would lose the last answers."""
        writer.transport.set_write_buffer_limits(0)
        writer.write_eof()
        await asyncio.wait_for(writer.drain(), self.service.settings.request_seconds)
        async with asyncio.timeout(_LINGER_SECONDS):
            while await reader.read(_BLOCK_BYTES):
                pass
