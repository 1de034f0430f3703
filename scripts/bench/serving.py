"""The rows for the server: one client's wait, and the throughput of many clients and of the socket."""

import contextlib
import http.client
import json
import os
import shlex
import socket
import statistics
import subprocess
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor

from bench import corpora, models
from bench.runner import HERE, Bench, Failure, Result, Row

CLIENTS, ALONE = 32, 200  # the clients that ask together, and the sentences that one asks for alone


@contextlib.contextmanager
def _server(bench: Bench, model: str) -> Iterator[tuple[int, int]]:
    """The ports of the socket and of the API, which the server logs in that order."""
    command = shlex.split(bench.ours(f"serve {model} --port 0 --socket-port 0").removesuffix(" --quiet"))
    environment = os.environ | {"PYTHONPATH": str(HERE.parent.parent)}
    environment.pop("PIVOTMT_API_KEY", None)
    with subprocess.Popen(command, cwd=bench.work, env=environment, stderr=subprocess.PIPE, text=True) as server:
        try:
            ports = (int(line.rpartition(":")[2]) for line in server.stderr or () if "127.0.0.1:" in line)
            lines, web = next(ports, 0), next(ports, 0)
            if not web:
                raise Failure(f"`{shlex.join(command)}` did not start")
            yield lines, web
        finally:
            server.terminate()


def _client(port: int, sentences: Sequence[str]) -> list[float]:
    """The wait for each sentence, asked for one after another on one connection."""
    waits = []
    with contextlib.closing(http.client.HTTPConnection("127.0.0.1", port)) as connection:
        for sentence in sentences:
            body = json.dumps({"q": sentence, "source": "fr", "target": "en"}).encode()
            began = time.perf_counter()
            connection.request("POST", "/translate", body, {"Content-Type": "application/json"})
            if "translatedText" not in (answer := json.load(connection.getresponse())):
                raise Failure(f"the server answered {answer}")
            waits.append(time.perf_counter() - began)
    return waits


def over_http(port: int, sentences: Sequence[str], clients: int) -> Result:
    began = time.perf_counter()
    with ThreadPoolExecutor(clients) as pool:
        shares = pool.map(lambda number: _client(port, sentences[number::clients]), range(clients))
        waits = [1000 * wait for share in shares for wait in share]
    seconds, median, slow = time.perf_counter() - began, statistics.median(waits), statistics.quantiles(waits, n=20)[-1]
    quality = f"{len(sentences) / seconds:,.0f} sentences/s; median {median:.0f} ms, 95% within {slow:.0f} ms"
    return Result(seconds).rated(quality, median_ms=median, speed=len(sentences) / seconds)


def over_socket(port: int, sentences: Sequence[str]) -> Result:
    began = time.perf_counter()
    with socket.create_connection(("127.0.0.1", port)) as connection, connection.makefile("rb") as answers:
        connection.sendall("\n".join(sentences).encode())
        connection.shutdown(socket.SHUT_WR)
        if sum(not line.startswith(b"\t") for line in answers) != len(sentences):
            raise Failure("the socket did not translate every line")
    seconds = time.perf_counter() - began
    return Result(seconds).rated(f"{len(sentences) / seconds:,.0f} sentences/s", speed=len(sentences) / seconds)


def serving(bench: Bench) -> Iterator[Row]:
    """One test sentence a request. The clients run on the server's own cores."""
    models.tuned(bench)
    sentences = list(filter(None, bench.lines(corpora.europarl(bench, "test.fr"))))
    with _server(bench, models.TUNED) as (lines, web):
        yield Row(f"Serve {len(sentences[:ALONE]):,} sentences to one client", over_http(web, sentences[:ALONE], 1))
        yield Row(f"Serve {len(sentences):,} sentences to {CLIENTS} clients", over_http(web, sentences, CLIENTS))
        yield Row(f"Serve {len(sentences):,} sentences on the socket", over_socket(lines, sentences))
