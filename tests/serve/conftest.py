"""Real servers on free loopback ports, each on a thread of the test's process."""

import contextlib
import dataclasses
import http.client
import json
import logging
import socket
import threading
import time

import pytest

import pivotmt
from pivotmt.serve.models import Catalogue
from pivotmt.serve.server import Server, listening
from pivotmt.serve.service import Service
from pivotmt.serve.settings import ServerSettings
from pivotmt.settings import group_settings
from pivotmt.settings.beam import Beam
from pivotmt.strategies.cascade import Cascade
from pivotmt.systems.text_only import TextOnly
from pivotmt.translator.contract import Translator
from tests.experiment import toy

HEBREW = "חתול כלב ציפור סוס רואה אוהב עוקב מחפש קטן גדול זקן צעיר כאן תמיד מחר שוב"


def _train(source, target):
    with pytest.MonkeyPatch.context() as patch:
        patch.setitem(toy.WORDS, "he", HEBREW)
        sides = [toy.sentences(language, 150, "serve") for language in (source, target)]
    sides[1][::4] = [line.replace("dog", "hound").replace("hund", "köter") for line in sides[1][::4]]
    settings = dict(setting.split("=") for setting in toy.TRAINING)
    return pivotmt.train(source, target, [sides], tune=False, device="cpu", settings=settings)


@pytest.fixture(scope="session")
def translators():
    french, german = _train("fr", "en"), _train("en", "de")
    return {"fr-en": french, "fr-de": Cascade([french, german]), "en-he": _train("en", "he")}


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class Watched(TextOnly):
    """Records its batches, holds them while `gate` is shut, and fails on the word "poison"."""

    inner: Translator
    batches: list = dataclasses.field(default_factory=list)
    gate: threading.Event = dataclasses.field(default_factory=threading.Event)
    source, target = "fr", "en"
    reads, writes = property(lambda self: self.inner.reads), property(lambda self: self.inner.writes)

    def __post_init__(self):
        self.gate.set()

    def translate_texts(self, lines):
        self.batches.append(lines)
        assert self.gate.wait(30)
        if any("poison" in line for line in lines):
            raise KeyError(lines)
        return [line.upper() for line in lines]


@pytest.fixture
def watched(translators):
    model = Watched(translators["fr-en"])
    yield model
    model.gate.set()


class Running:
    def __init__(self, server):
        self.server, self.batcher = server, server.service.batcher
        self.port, self.socket_port = (port.getsockname()[1] for port in (server.ports.web, server.ports.lines))
        self.url = f"http://127.0.0.1:{self.port}"

    @staticmethod
    def until(condition):
        deadline = time.monotonic() + 30
        while not condition():
            assert time.monotonic() < deadline
            time.sleep(0.002)

    def send(self, path, body=None, headers=None, method=None):
        """The connection, once the request is on its way. A dict is sent as JSON."""
        if isinstance(body, dict):
            body, headers = json.dumps(body), {"Content-Type": "application/json"} | (headers or {})
        connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=30)
        connection.request(method or ("GET" if body is None else "POST"), path, body, headers or {})
        return connection

    @staticmethod
    def answer(connection):
        with contextlib.closing(connection):
            response = connection.getresponse()
            is_json = response.headers.get_content_type() == "application/json"
            return response.status, json.loads(response.read()) if is_json else response.read()

    def ask(self, *request, **more):
        return self.answer(self.send(*request, **more))

    def begin(self, q, headers=None, **more):
        return self.send("/translate", {"q": q, "source": "fr", "target": "en"} | more, headers)

    def translate(self, q, **more):
        return self.answer(self.begin(q, **more))

    def multipart(self, path, file=None, **fields):
        parts = [(f'name="{name}"', value.encode()) for name, value in fields.items()]
        parts += [(f'name="file"; filename="{file[0]}"', file[1])] if file else []
        body = b"".join(
            f"--CUT\r\nContent-Disposition: form-data; {h}\r\n\r\n".encode() + v + b"\r\n" for h, v in parts
        )
        return self.ask(path, body + b"--CUT--\r\n", {"Content-Type": "multipart/form-data; boundary=CUT"})

    def connect(self, port=None):
        return socket.create_connection(("127.0.0.1", port or self.socket_port), timeout=30)

    @staticmethod
    def rest(connection):
        with connection, connection.makefile("rb") as reader:
            return reader.read().decode().split("\n")[:-1]

    def lines(self, data):
        connection = self.connect()
        connection.sendall(data)
        connection.shutdown(socket.SHUT_WR)
        return self.rest(connection)


@pytest.fixture
def serve(translators):
    """Starts a server, with changes to its settings."""
    with contextlib.ExitStack() as stack:
        # A server silences the log while it runs, so two that stop out of order would leave it silent.
        log = logging.getLogger("pivotmt")
        stack.callback(log.setLevel, log.level)

        def start(models=translators, key=None, port=0, folders=None, **changes):
            settings = group_settings(ServerSettings, "server", port=port, socket_port=0, **changes)
            catalogue = Catalogue(models if isinstance(models, dict) else {"only": models}, Beam.of("default"))
            server = Server(
                Service(catalogue, settings, key, folders or {}), stack.enter_context(listening(settings, key))
            )
            thread = threading.Thread(target=server.run_until_stopped, daemon=True)
            thread.start()
            stack.callback(thread.join, 30)
            stack.callback(setattr, server, "should_exit", True)
            Running.until(lambda: server.started)
            return Running(server)

        yield start
