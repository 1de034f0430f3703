"""What stands between a client and the routes: who may ask, how much, and for how long."""

import asyncio
import contextlib
import ipaddress
from dataclasses import dataclass
from urllib.parse import urlsplit

from starlette.datastructures import Headers
from starlette.requests import ClientDisconnect, Request
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from pivotmt.serve.refusals import Refusal, refusal_for
from pivotmt.serve.service import Service

_LINGER_SECONDS = 5


def is_loopback(host: str) -> bool:
    try:
        return host == "localhost" or ipaddress.ip_address(host).is_loopback
    except ValueError:
        return False


def error_response(status: int, message: str, headers: dict[str, str] | None = None) -> JSONResponse:
    return JSONResponse({"error": message}, status, ({"Retry-After": "1"} if status == 503 else {}) | (headers or {}))


async def turn_away(refusal: Refusal, receive: Receive, send: Send) -> None:
    """Answer at once, but hear the client out before closing, or it would see a reset and not the answer."""
    response = error_response(refusal.status, str(refusal), {"Connection": "close"})
    await send({"type": "http.response.start", "status": refusal.status, "headers": response.raw_headers})
    await send({"type": "http.response.body", "body": response.body, "more_body": True})
    with contextlib.suppress(TimeoutError):
        async with asyncio.timeout(_LINGER_SECONDS):
            while (await receive()).get("more_body"):
                pass
    await send({"type": "http.response.body"})


@dataclass
class Guard:
    app: ASGIApp
    service: Service

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        request = Request(scope, receive)
        try:
            self._check_site(request.headers)
            body = await self._body(request)
        except Refusal as refusal:
            return await turn_away(refusal, receive, send)
        except ClientDisconnect:
            return
        answering = asyncio.create_task(self._answer(scope, body, send))
        hanging_up = asyncio.ensure_future(receive())  # after the body, the only message is the disconnection
        try:
            await asyncio.wait([answering, hanging_up], return_when=asyncio.FIRST_COMPLETED)
        finally:
            answering.cancel()
            hanging_up.cancel()

    def _check_site(self, headers: Headers) -> None:
        """Refuse other sites if there is no key: any could post here, or point its own name at this machine."""
        if self.service.key is not None:
            return
        host, origin = headers.get("host", "localhost"), headers.get("origin")
        try:
            name = urlsplit(f"//{host}").hostname or ""
        except ValueError:
            name = ""
        if not is_loopback(name):
            raise Refusal(403, "Without an API key, this server answers only at localhost or a loopback address")
        if origin not in (None, f"http://{host}", *self.service.settings.origins):
            raise Refusal(403, "Pages of other sites may call this server only with an API key, or from server.origins")

    async def _body(self, request: Request) -> bytes:
        limits = self.service.settings
        too_large = Refusal(413, f"Invalid request: the body exceeds the limit of {limits.body_bytes} bytes")
        if int(request.headers.get("content-length", 0)) > limits.body_bytes:
            raise too_large
        body = bytearray()
        try:
            async with asyncio.timeout(limits.request_seconds):
                async for chunk in request.stream():
                    body += chunk
                    if len(body) > limits.body_bytes:
                        raise too_large
        except TimeoutError:
            raise Refusal(408, f"The request did not arrive within {limits.request_seconds:g} seconds") from None
        return bytes(body)

    async def _answer(self, scope: Scope, body: bytes, send: Send) -> None:
        async def replay() -> Message:
            return {"type": "http.request", "body": body}

        try:
            await self.app(scope, replay, send)
        except Exception as error:
            refusal = refusal_for(error)
            await error_response(refusal.status, str(refusal))(scope, replay, send)
