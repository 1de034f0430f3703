import os
import socket
import subprocess
import sys
import threading

import pytest

from pivotmt.bulk import streams
from pivotmt.errors import InputError
from tests.experiment import toy


def test_a_coprocess_gets_each_answer_before_it_writes_more(model_folder):
    command = [sys.executable, "-m", "pivotmt", "translate", model_folder, "--threads", "1"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as child:
        watchdog = threading.Timer(120, child.kill)
        watchdog.start()
        for french, english in zip(*([*toy.sentences(code, 2, 1), ""] for code in ("fr", "en")), strict=True):
            print(french, file=child.stdin, flush=True)
            assert child.stdout.readline() == english + "\n"
        watchdog.cancel()
    assert child.returncode == 0


def test_lines_that_arrive_meanwhile_make_one_bounded_chunk():
    taken, full = threading.Event(), threading.Event()

    def lines():
        yield "first"
        taken.wait()
        yield from "abc"
        full.set()
        yield "d"

    chunks = streams._Arrivals(3, 100).chunks(lines())
    assert next(chunks) == ["first"]
    taken.set()
    full.wait()
    assert list(chunks) == [["a", "b", "c"], ["d"]]


def test_a_fault_in_a_pipe_comes_after_the_lines_before_it():
    reading, writing = os.pipe()
    os.write(writing, b"chat\n")
    chunks = streams.chunks_of(f"/dev/fd/{reading}", "utf-8", 10)
    assert next(chunks) == ["chat"]
    os.write(writing, b"\xff\n")
    with pytest.raises(InputError, match="line 2"):
        next(chunks)
    os.close(writing)
    os.close(reading)


def test_two_ranks_write_what_one_does(command, model_folder, tmp_path):
    (tmp_path / "in").mkdir()
    for seed in range(5):
        lines = toy.write(tmp_path / "in" / f"{seed}.txt", toy.sentences("fr", 7, seed))
    jobs = [[str(model_folder), lines, "--nbest", "2"], [str(model_folder), f"{tmp_path}/in", "-o", f"{tmp_path}/out"]]
    launch = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node", "2", "--master-addr", "127.0.0.1"]
    outputs = []
    for job in jobs:
        with socket.create_server(("127.0.0.1", 0)) as free:
            port = str(free.getsockname()[1])
        line = [*launch, "--master-port", port, "-m", "pivotmt", "translate", *job, "--device", "cpu"]
        outputs.append(subprocess.run(line, stdout=subprocess.PIPE, check=True, timeout=120).stdout.decode())
    assert outputs == [command("translate", *jobs[0], "--device", "cpu").out, ""]
    for seed in range(5):
        assert (tmp_path / "out" / f"{seed}.txt").read_text().splitlines() == toy.sentences("en", 7, seed)
