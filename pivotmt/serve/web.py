"""The HTTP side: the routes behind their guard, on connections that are limited in number and in idle time."""

import asyncio
import functools
from typing import Any

import uvicorn
from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.middleware import Middleware
from starlette.middleware.cors import CORSMiddleware
from starlette.requests import Request
from starlette.responses import Response
from starlette.types import Receive, Scope, Send
from uvicorn.protocols.http.h11_impl import H11Protocol

from pivotmt.serve import apertium, corrections, libretranslate, page
from pivotmt.serve.guard import Guard, error_response, turn_away
from pivotmt.serve.refusals import crowded
from pivotmt.serve.service import Service
from pivotmt.serve.settings import ServerSettings

_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; img-src data:; "
    "base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'"
)
_HEADERS = [
    ("Content-Security-Policy", _POLICY),
    ("X-Content-Type-Options", "nosniff"),
    ("Referrer-Policy", "same-origin"),
    ("Cache-Control", "no-store"),
]
_FRESH_SECONDS = 1  # a connection this young may have a request on its way
_LAST_ANSWERS_SECONDS = 2  # to tell clients that their work was given up


def configured(service: Service) -> uvicorn.Config:
    settings = service.settings
    origins = settings.origins if service.key is None else ["*"]
    app = Starlette(
        routes=[route for own in (libretranslate, apertium, corrections, page) for route in own.routes(service)],
        middleware=[
            Middleware(CORSMiddleware, allow_origins=origins, allow_methods=["GET", "POST"], allow_headers=["*"]),
            Middleware(Guard, service),
        ],
        exception_handlers={HTTPException: _as_json},
    )
    protocol: Any = functools.partial(_Connection, settings)
    return uvicorn.Config(
        app,
        http=protocol,
        ws="none",
        lifespan="off",
        log_config=None,
        access_log=False,  # a query string may hold text, or the key
        server_header=False,
        headers=_HEADERS,
        timeout_keep_alive=int(settings.request_seconds) + 1,
        timeout_graceful_shutdown=int(settings.shutdown_seconds) + _LAST_ANSWERS_SECONDS,
    )


async def _as_json(_: Request, error: Exception) -> Response:
    assert isinstance(error, HTTPException)
    return error_response(error.status_code, error.detail, dict(error.headers or {}))


async def _no_room(_: Scope, receive: Receive, send: Send) -> None:
    await turn_away(crowded(), receive, send)


class _Connection(H11Protocol):
    """A connection with limits: uvicorn alone would keep any number for ever, if they never finish their headers."""

    def __init__(self, settings: ServerSettings, **arguments: Any) -> None:
        super().__init__(**arguments)
        self.limits = settings
        self.idle_since = self.loop.time()
        self.watch = self.loop.call_later(settings.request_seconds, self._check)

    @property
    def is_idle(self) -> bool:
        return self.cycle is None or self.cycle.response_complete

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        if len(self.connections) > self.limits.connections and not self._make_room():
            self.app = _no_room
            if len(self.connections) > 2 * self.limits.connections:
                transport.abort()

    def connection_lost(self, exc: Exception | None) -> None:
        self.watch.cancel()
        super().connection_lost(exc)

    def on_response_complete(self) -> None:
        self.idle_since = self.loop.time()
        super().on_response_complete()

    def _make_room(self) -> bool:
        """Close the connection that has been idle longest."""
        others = (other for other in self.connections if isinstance(other, _Connection) and other.is_idle)
        oldest = min((o for o in others if not o.transport.is_closing()), key=lambda o: o.idle_since, default=self)
        if stale := self.loop.time() - oldest.idle_since > _FRESH_SECONDS:
            oldest.transport.abort()
        return stale

    def _check(self) -> None:
        left = self.limits.request_seconds
        if self.is_idle or self.flow.write_paused:
            left -= self.loop.time() - self.idle_since
        if left > 0:
            self.watch = self.loop.call_later(left, self._check)
        else:
            self.transport.abort()
