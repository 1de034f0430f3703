"""OPUS, played by a server on loopback."""

import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from urllib.parse import parse_qsl, urlsplit

import pytest

from pivotmt.corpus.formats.opus import _locate
from pivotmt.errors import InputError
from tests.corpus.samples import pairs, write, zipped

MEMBERS = {"README": "", "Books.en-fr.en": "cat\ndog\n", "Books.en-fr.fr": "chat\nchien\n", "Books.en-fr.xml": ""}
PAIRS = [("chat", "cat"), ("chien", "dog")]


class Opus(BaseHTTPRequestHandler):
    def do_GET(self):
        url, server = urlsplit(self.path), self.server
        server.requests.append(query := dict(parse_qsl(url.query)))
        urls = [server.archive_url.replace("en-fr", pair) for pair in server.pairs if query.get("corpus") == "Books"]
        found = [{"url": url} for url in urls if "source" not in query or "/{source}-{target}.".format(**query) in url]
        body = json.dumps({"corpora": found}).encode() if url.path == "/opusapi/" else server.archive
        self.send_response(server.status)
        self.send_header("Content-Length", str(len(body) + server.more_bytes))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


@pytest.fixture
def server(tmp_path, monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with HTTPServer(("127.0.0.1", 0), Opus) as server:
        home = f"http://127.0.0.1:{server.server_port}"
        server.archive, server.archive_url = zipped(MEMBERS), f"{home}/OPUS-Books/v1/moses/en-fr.txt.zip"
        server.requests, server.status, server.more_bytes = [], 200, 0
        server.pairs = ["en-fr"]
        server.options = {"opus_api": f"{home}/opusapi/", "opus_cache": str(tmp_path / "cache")}
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield server
        server.shutdown()


def test_a_corpus_is_downloaded_once_for_both_directions(server):
    assert pairs("opus:Books", **server.options) == PAIRS
    assert pairs("opus:Books", languages=("en", "fr"), **server.options)[0] == ("cat", "chat")
    query = {"corpus": "Books", "source": "en", "target": "fr", "preprocessing": "moses", "version": "latest"}
    assert server.requests == [query, {}]
    assert pairs("opus:Books@v1", **server.options) == PAIRS
    assert server.requests[2] == query | {"version": "v1"}


@pytest.mark.parametrize(
    ("name", "fault", "message"),
    [
        ("opus:Nothing", {}, "OPUS has no en-fr text in opus:Nothing"),
        ("opus:a/b", {}, "does not name an OPUS corpus"),
        ("opus:Books", {"status": 503}, "cannot download.*Unavailable"),
        ("opus:Books", {"archive": zipped(MEMBERS)[:200]}, "cut short"),
        ("opus:Books", {"more_bytes": 1 << 40}, "the limit"),
    ],
)
def test_a_failed_download_leaves_nothing_in_the_cache(server, tmp_path, name, fault, message):
    vars(server).update(fault)
    with pytest.raises(InputError, match=message):
        pairs(name, **server.options)
    assert not [path for path in tmp_path.rglob("*") if path.is_file()]


def test_an_archive_on_disk_is_read_only_if_the_user_names_it(server, tmp_path):
    path = write(tmp_path / "en-fr.txt.zip", zipped(MEMBERS))
    assert pairs(path) == PAIRS
    with pytest.raises(InputError, match="not an OPUS archive of de and en"):
        pairs(path, languages=("de", "en"))
    server.archive_url = (tmp_path / "en-fr.txt.zip").as_uri()
    with pytest.raises(InputError, match="not a web address"):
        pairs("opus:Books", **server.options)


@pytest.mark.parametrize(("asked", "spelt"), [("zh-CN", "zh_cn"), ("zh", "cmn"), ("pt", "pt_BR"), ("deu", "de")])
def test_a_corpus_may_spell_a_code_in_its_own_way(server, asked, spelt):
    pair = "-".join(sorted(["en", spelt]))
    server.pairs = ["en-fr", pair]
    server.archive = zipped({f"Books.{pair}.en": "cat\n", f"Books.{pair}.{spelt}": "mao\n"})
    assert pairs("opus:Books", languages=(asked, "en"), **server.options) == [("mao", "cat")]


def test_two_regions_are_not_chosen_between(server):
    server.pairs = ["en-zh_cn", "en-zh_tw"]
    with pytest.raises(InputError, match="has en-zh_cn, en-zh_tw; give the codes"):
        pairs("opus:Books", languages=("zh", "en"), **server.options)


@pytest.mark.parametrize(
    ("contents", "message"),
    [
        (None, "no such file"),
        (b"", "is empty"),
        (zipped({}), "holds no files"),
        (zipped(MEMBERS | {"Books.en-fr.fr": b"chat\n\xe9\n"}), "Books.en-fr.fr, line 2: this is not UTF-8"),
        (zipped(MEMBERS | {"News.en-fr.en": "a\nb\n"}), "unpack it"),
    ],
    ids=range(5),
)
def test_a_bad_archive_is_named_for_what_it_is(tmp_path, contents, message):
    with pytest.raises(InputError, match=message):
        pairs(tmp_path / "a.zip" if contents is None else write(tmp_path / "a.zip", contents))


def test_an_archive_packed_again_on_a_mac(tmp_path):
    assert pairs(write(tmp_path / "a.zip", zipped(MEMBERS | {"__MACOSX/._Books.en-fr.fr": b"\0\xff"}))) == PAIRS


def test_the_exact_code_wins_over_an_alias(server, caplog):
    server.pairs, server.archive = ["en-fa", "en-prs_AF"], zipped({"B.en-fa.en": "cat\n", "B.en-fa.fa": "gorbe\n"})
    assert _locate("B", server.options["opus_api"], {"corpus": "Books"}, ("en", "prs")).endswith("en-prs_AF.txt.zip")
    server.pairs = ["en-fa"]
    assert pairs("opus:Books", languages=("prs", "en"), **server.options) == [("gorbe", "cat")]
    assert "has no prs text; taking its fa text" in caplog.text
