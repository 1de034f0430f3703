"""What only a real process shows."""

import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from pivotmt.cli.main import COMMANDS

PIVOTMT = [sys.executable, "-m", "pivotmt"]
ROOT = Path(__file__).parents[2]


def test_help_imports_nothing_heavy():
    script = (
        "import sys; from pivotmt.cli.main import COMMANDS, run_command\n"
        "assert not any(run_command([name, '--help']) for name in COMMANDS)\n"
        "sys.exit(' '.join({'torch', 'numpy', 'hydra', 'sacrebleu'} & set(sys.modules)) or None)"
    )
    result = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, cwd=ROOT)
    assert (result.returncode, result.stderr) == (0, "")
    assert all(f"usage: pivotmt {name}" in result.stdout for name in COMMANDS)


@pytest.fixture
def text(tmp_path):
    (tmp_path / "größe").write_text("eins zwei drei vier\n")
    return str(tmp_path / "größe")


def test_splitting_does_not_wait_for_torch(text):
    script = (
        "import sys; from pivotmt.cli.main import run_command\n"
        "sys.exit(run_command(['split', sys.argv[1]]) or 'torch' in sys.modules)"
    )
    result = subprocess.run([sys.executable, "-c", script, text], capture_output=True, text=True, cwd=ROOT)
    assert (result.returncode, result.stdout) == (0, "eins zwei drei vier\n")


def test_output_is_utf8_whatever_the_locale(text):
    environment = os.environ | {"PYTHONIOENCODING": "ascii"}
    result = subprocess.run([*PIVOTMT, "evaluate", text, text], capture_output=True, env=environment, cwd=ROOT)
    assert result.returncode == 0
    assert "größe  100.00".encode() in result.stdout


@pytest.mark.skipif(os.name != "posix", reason="needs POSIX pipes")
def test_a_closed_pipe_is_quiet(text):
    reader, writer = os.pipe()
    os.close(reader)
    result = subprocess.run([*PIVOTMT, "evaluate", text, text], stdout=writer, stderr=subprocess.PIPE, cwd=ROOT)
    os.close(writer)
    assert (result.returncode, result.stderr) == (141, b"")


@pytest.mark.skipif(os.name != "posix", reason="needs named pipes")
def test_ctrl_c_is_quiet(text, tmp_path):
    os.mkfifo(tmp_path / "pipe")
    with subprocess.Popen(
        [*PIVOTMT, "evaluate", text, tmp_path / "pipe"],
        stderr=subprocess.PIPE,
        cwd=ROOT,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # a background job inherits "ignore"
    ) as process:
        with (tmp_path / "pipe").open("w"):  # returns once the command has opened it too
            process.send_signal(signal.SIGINT)
        assert (process.stderr.read(), process.wait()) == (b"", 130)
