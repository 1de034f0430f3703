"""The server's life: its ports, its log, and its end."""

import asyncio
import contextlib
import errno
import logging
import socket
import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from types import FrameType

import uvicorn

from pivotmt.errors import InputError
from pivotmt.serve import web
from pivotmt.serve.guard import is_loopback
from pivotmt.serve.line_socket import LineSocket
from pivotmt.serve.refusals import Refusal
from pivotmt.serve.service import Service
from pivotmt.serve.settings import ServerSettings

logger = logging.getLogger(__name__)

# Their messages may quote what they were given.
_QUOTING_LOGGERS = ("pivotmt", "python_multipart", "uvicorn", "asyncio")


@dataclass(frozen=True)
class Ports:
    web: socket.socket
    lines: socket.socket | None


@contextlib.contextmanager
def listening(settings: ServerSettings, key: str | None) -> Iterator[Ports]:
    """Open the ports. That comes before the models are loaded, so that a mistake shows at once."""
    try:
        found = socket.getaddrinfo(settings.host.strip("[]"), None, type=socket.SOCK_STREAM)
    except (OSError, UnicodeError):
        raise InputError(f"there is no address '{settings.host}'; give --host one such as 127.0.0.1") from None
    family, *_, (host, *_) = min(found, key=lambda entry: entry[0] != socket.AF_INET)
    if key is None and not is_loopback(str(host)):
        raise InputError(
            f"other machines could reach {settings.host}, so it needs an API key; "
            "set PIVOTMT_API_KEY, or give --api-key-file FILE"
        )
    with contextlib.ExitStack() as stack:
        pages = stack.enter_context(_listener(family, str(host), settings.port, "--port"))
        if settings.socket_port is None:
            yield Ports(pages, None)
        else:
            yield Ports(pages, stack.enter_context(_listener(family, str(host), settings.socket_port, "--socket-port")))


def _listener(family: socket.AddressFamily, host: str, port: int, flag: str) -> socket.socket:
    try:
        listener = socket.create_server((host, port), family=family)
    except OSError as error:
        cause = {
            errno.EADDRINUSE: f"the port is in use; choose another with {flag}",
            errno.EACCES: f"that port needs privileges; choose one above 1023 with {flag}",
            errno.EADDRNOTAVAIL: "that is not an address of this machine; choose another with --host",
        }.get(error.errno or 0, error.strerror)
        raise InputError(f"cannot listen on {host} port {port}: {cause}") from None
    # Connections inherit this. Without it, an answer's body waits 40 ms for the acknowledgement of its headers.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def address_of(listener: socket.socket) -> str:
    host, port, *_ = listener.getsockname()
    return f"[{host}]:{port}" if ":" in host else f"{host}:{port}"


@contextlib.contextmanager
def _only_our_own_log() -> Iterator[None]:
    own = logging.getLogger("pivotmt.serve")
    levels = {log: log.level for log in (own, *map(logging.getLogger, _QUOTING_LOGGERS))}
    own.setLevel(own.getEffectiveLevel())
    for name in _QUOTING_LOGGERS:
        logging.getLogger(name).setLevel(logging.CRITICAL)
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    finally:
        for log, level in levels.items():
            log.setLevel(level)


class Server(uvicorn.Server):
    def __init__(self, service: Service, ports: Ports) -> None:
        super().__init__(web.configured(service))
        self.service, self.ports = service, ports
        self.lines = LineSocket(service, ports.lines) if ports.lines else None

    def run_until_stopped(self) -> None:
        """Serve until SIGINT or SIGTERM, or until `should_exit` is set."""
        with _only_our_own_log(), contextlib.closing(self.service.batcher), self.service.learner:
            self.run([self.ports.web])

    async def startup(self, sockets: list[socket.socket] | None = None) -> None:
        models = self.service.catalogue.models
        if self.lines:
            await self.lines.start()
        await super().startup(sockets)
        for model in models:
            logger.info("%s: %s to %s", model.name, model.source.name, model.target.name)
        if self.lines:
            logger.info("the line socket for %s is at %s", models[0].name, address_of(self.lines.listener))
        logger.info("serving at http://%s", address_of(self.ports.web))

    def handle_exit(self, sig: int, frame: FrameType | None) -> None:
        """Begin to stop, or on a second signal stop at once. uvicorn would raise the signal again, and so fail."""
        self.force_exit, self.should_exit = self.should_exit, True

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        logger.info("stopping, once the work in flight is done")
        giving_up = asyncio.create_task(self._give_up_in_time())
        lines = [self.lines.stop(self.config.timeout_graceful_shutdown or 0)] if self.lines else []
        await asyncio.gather(super().shutdown(sockets), *lines)
        giving_up.cancel()

    async def _give_up_in_time(self) -> None:
        clock = asyncio.get_running_loop().time
        deadline = clock() + self.service.settings.shutdown_seconds
        while True:
            if self.force_exit or clock() > deadline:
                self.service.batcher.refuse_all(Refusal(503, "The server is shutting down"))
            await asyncio.sleep(0.05)
