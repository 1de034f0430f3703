import signal
import socket
import subprocess
import sys

import pytest
from libretranslatepy import LibreTranslateAPI

from pivotmt.cli.main import run_command


def test_the_command_serves_and_ends_cleanly(translators, tmp_path):
    translators["fr-en"].save(tmp_path / "fr-en")
    (tmp_path / "key").write_text("\ufeffsesame\r\n", encoding="utf-8")
    (tmp_path / "terms.tsv").write_text("chat\ttomcat\n", encoding="utf-8")
    flags = ["--port", "0", "--api-key-file", tmp_path / "key", "--glossary", tmp_path / "terms.tsv"]
    command = [sys.executable, "-m", "pivotmt", "serve", tmp_path / "fr-en", *flags]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server:
        try:
            url = next(line for line in server.stderr if "http://" in line).split()[-1]
            assert url.startswith("http://127.0.0.1:")
            assert LibreTranslateAPI(url, "sesame").translate("Petit chat voit", "fr", "en") == "Small tomcat sees"
            server.send_signal(signal.SIGTERM)
            assert (server.wait(30), server.stderr.read()) == (0, "stopping, once the work in flight is done\n")
        finally:
            server.kill()


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--port {busy}", "the port is in use; choose another with --port"),
        ("--port 0 --socket-port {busy}", "the port is in use; choose another with --socket-port"),
        ("--port 70000", "server.port must be from 0 to 65535"),
        ("--set server.connections=0", "server.connections must be above 0"),
        ("--api-key=", "--api-key must hold one API key"),
    ],
)
def test_mistakes_show_before_any_model_is_loaded(flags, message, capsys):
    with socket.create_server(("127.0.0.1", 0)) as busy:
        assert run_command(["serve", "no-model", *flags.format(busy=busy.getsockname()[1]).split()]) == 2
    assert message in capsys.readouterr().err


def test_one_pairs_glossary_is_not_forced_on_another(translators, tmp_path, capsys):
    for name in ("fr-en", "fr-de"):
        translators[name].save(tmp_path / name)
    (tmp_path / "terms.tsv").write_text("chat\ttomcat\n", encoding="utf-8")
    models = [str(tmp_path / name) for name in ("fr-en", "fr-de")]
    assert run_command(["serve", *models, "--port", "0", "--glossary", str(tmp_path / "terms.tsv")]) == 2
    assert "head each column with its language" in capsys.readouterr().err


def test_without_the_extra_the_install_line_is_shown(monkeypatch, capsys):
    monkeypatch.setitem(sys.modules, "uvicorn", None)
    assert run_command(["serve", "model"]) == 2
    assert "extra `serve`; run: " in capsys.readouterr().err
