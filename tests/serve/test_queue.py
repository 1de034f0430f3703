"""Batches, fairness and failures, with a model that writes its input in capitals when the test lets it."""

import logging
import socket

import pytest


@pytest.fixture
def held(serve, watched):
    """Starts a server whose decoder is busy with a first request."""

    def start(**changes):
        server = serve(watched, **changes)
        watched.gate.clear()
        server.first = server.begin("first")
        server.until(lambda: watched.batches)
        return server

    return start


def queued(server, send):
    before = server.batcher.queued
    sent = send()
    server.until(lambda: server.batcher.queued > before)
    return sent


def test_requests_and_socket_lines_share_a_batch(held, watched):
    server = held()
    requests = [queued(server, lambda q=q: server.begin(q)) for q in ("a", ["b", "c"])]
    client = server.connect()
    queued(server, lambda: client.sendall(b"d\ne\n"))
    client.shutdown(socket.SHUT_WR)
    watched.gate.set()
    assert [server.answer(request)[1]["translatedText"] for request in requests] == ["A", ["B", "C"]]
    assert server.rest(client) == ["D", "E"]
    assert watched.batches == [["first"], ["a", "b", "d", "c", "e"]]


def test_a_small_request_does_not_wait_for_a_big_one(held, watched):
    server, lines = held(), [f"line {number} " * 10 for number in range(1000)]
    big, small = (queued(server, lambda q=q: server.begin(q)) for q in (lines, "small"))
    watched.gate.set()
    assert server.answer(small)[1]["translatedText"] == "SMALL"
    assert server.answer(big)[1]["translatedText"] == [line.upper() for line in lines]
    assert "small" in watched.batches[1]
    assert len(watched.batches[1]) < 150


def test_a_bad_request_fails_alone_and_its_text_is_not_logged(held, watched, caplog):
    caplog.set_level(logging.DEBUG)
    server = held()
    good, bad = (queued(server, lambda q=q: server.begin(q)) for q in ("good", "private poison"))
    watched.gate.set()
    assert (server.answer(good), server.answer(bad)[0]) == ((200, {"translatedText": "GOOD"}), 500)
    one, failure, two = server.lines(b"one\nprivate poison\ntwo\n")
    assert (one, two, failure.startswith("\terror: ")) == ("ONE", "TWO", True)
    server.ask("/translate?q=private&source=private&target=en", b"")
    assert "KeyError" in caplog.text
    assert "private" not in caplog.text


def test_the_work_of_a_client_that_hangs_up_is_dropped(held, watched):
    server = held()
    queued(server, lambda: server.begin("unwanted")).close()
    server.until(lambda: server.batcher.queued == 0)
    server.first.close()
    watched.gate.set()
    assert server.translate("next")[1] == {"translatedText": "NEXT"}
    assert watched.batches == [["first"], ["next"]]


def test_a_full_queue_refuses_big_requests_first_and_makes_the_socket_wait(held, watched):
    server = held(queue_characters=200)
    waiting = queued(server, lambda: server.begin("a" * 100))
    assert server.translate("b" * 100) == (503, {"error": "The server is busy: its queue is full; try again shortly"})
    client = server.connect()
    client.sendall(b"d" * 100)
    client.shutdown(socket.SHUT_WR)
    small = queued(server, lambda: server.begin("c"))
    watched.gate.set()
    assert [server.answer(request)[0] for request in (waiting, small)] == [200, 200]
    assert server.rest(client) == ["D" * 100]


@pytest.mark.parametrize(
    ("seconds", "status", "line"), [(20, 200, "B"), (0.01, 503, "\terror: The server is shutting down")]
)
def test_stopping_finishes_the_work_in_flight_or_gives_it_up_in_time(held, watched, seconds, status, line):
    server = held(shutdown_seconds=seconds)
    request, client, idle = queued(server, lambda: server.begin("a")), server.connect(), server.connect()
    queued(server, lambda: client.sendall(b"b\n"))
    server.server.should_exit = True
    assert server.rest(idle) == []
    if status == 200:
        watched.gate.set()
    assert (server.answer(request)[0], server.rest(client)) == (status, [line])
    watched.gate.set()
