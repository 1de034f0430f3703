import io
import sys
from types import SimpleNamespace

import pytest

from pivotmt.cli.main import run_command


@pytest.fixture
def command(capsys, monkeypatch):
    """Runs `pivotmt ARGUMENTS` in this process, checks its exit status, and returns its `out` and `err`."""

    def run(*arguments, stdin="", status=0):
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(stdin.encode())))
        returned = run_command([str(argument) for argument in arguments])
        out, err = capsys.readouterr()
        assert returned == status, err
        return SimpleNamespace(out=out, err=err)

    return run
