import pytest

from pivotmt.errors import InputError
from pivotmt.serve.server import listening
from pivotmt.serve.settings import ServerSettings
from pivotmt.settings import group_settings


def test_other_sites_cannot_use_a_server_without_a_key(serve, watched):
    server = serve(watched, origins=["https://friend.example"])
    for headers, status in [
        ({"Host": "rebound.example"}, 403),
        ({"Host": "localhost.example"}, 403),
        ({"Host": "[broken"}, 403),
        ({"Origin": "https://other.example"}, 403),
        ({"Origin": "http://127.0.0.1:1"}, 403),
        ({"Origin": "null"}, 403),
        ({"Host": "localhost:80"}, 200),
        ({"Host": "[::1]:80"}, 200),
        ({"Origin": server.url}, 200),
        ({"Origin": "https://friend.example"}, 200),
    ]:
        assert server.translate("a", headers=headers)[0] == status, headers
    assert server.lines(b"POST / HTTP/1.1\r\n\r\nchat\n") == ["\terror: This port takes lines of text, not HTTP"]
    assert len(watched.batches) == 4


def test_a_key_guards_every_way_to_the_models(serve, watched):
    server = serve(watched, key="sésame")
    for path in ("/translate", "/translate_file", "/detect", "/explain", "/read_file", "/check_edit", "/write_file"):
        assert server.ask(path, {}) == (400, {"error": "Please contact the server operator to get an API key"})
        assert server.ask(path, {"api_key": "sesame"}) == (403, {"error": "Invalid API key"})
    assert server.lines(b"a\nb\n") == ["\terror: Invalid API key: send the key as the first line"]
    assert watched.batches == []
    assert server.lines("sésame\r\na\n".encode()) == ["A"]
    response = server.begin("a", {"Host": "a.example", "Origin": "https://b.example"}, api_key="sésame").getresponse()
    assert (response.status, response.headers["Access-Control-Allow-Origin"]) == (200, "*")
    assert serve(watched, key="k").translate("a", headers={"Authorization": "Bearer k"})[0] == 200


def test_an_open_address_needs_a_key():
    settings = group_settings(ServerSettings, "server", host="0.0.0.0", port=0)
    with pytest.raises(InputError, match="needs an API key"), listening(settings, None):
        pass


def test_large_bodies_are_refused(serve, watched):
    server = serve(watched, body_bytes=1000)
    refused = 413, {"error": "Invalid request: the body exceeds the limit of 1000 bytes"}
    assert server.ask("/translate", b"q" * 8_000_000, {"Connection": "close"}) == refused
    assert server.ask("/translate", iter([b"q" * 600] * 2)) == refused
    assert server.ask("/translate", b"", {"Content-Length": "1000000000"}) == refused


def test_silent_clients_are_let_go(serve, watched):
    server = serve(watched, request_seconds=0.3, socket_idle_seconds=0.3)
    silent, halting, on_socket = server.connect(server.port), server.connect(server.port), server.connect()
    halting.sendall(b"POST /translate HTTP/1.1\r\nHost: loc")
    assert server.ask("/translate", b"q", {"Content-Length": "9"})[0] == 408
    assert [server.rest(client) for client in (silent, halting, on_socket)] == [[], [], []]


def test_connections_are_limited_and_idle_ones_give_way(serve, watched, monkeypatch):
    server = serve(watched, connections=1)
    idle, on_socket = server.connect(server.port), server.connect()
    monkeypatch.setattr("pivotmt.serve.web._FRESH_SECONDS", 60)
    assert server.translate("a")[0] == 503
    assert "too many connections" in server.lines(b"a\n")[0]
    server.until(lambda: len(server.server.server_state.connections) == 1)
    monkeypatch.setattr("pivotmt.serve.web._FRESH_SECONDS", 0)
    assert server.translate("a")[0] == 200
    assert server.rest(idle) == []
    on_socket.close()


def test_the_socket_answers_every_line_in_order(serve, watched):
    server = serve(watched, characters=100)
    sent = b"\xef\xbb\xbfa\r\n\n  \ncaf\xe9\n" + b"x" * 101 + b"\nb\n" + b"x" * 300_000 + b"\n\tc"
    assert server.lines(sent) == [
        *("A", "", "  "),
        "\terror: Invalid request: the line is not UTF-8 text",
        "\terror: Invalid request: request (101) exceeds text limit (100)",
        "B",
        "\terror: Invalid request: the line exceeds text limit (100)",
        "\tC",
    ]
    lines = [f"é {number} " * 5 + "." for number in range(5000)]
    assert server.lines("\n".join(lines).encode()) == [line.upper() for line in lines]
