import contextlib
import copy
import fcntl
import gc
import logging
import os
import signal
import threading
from pathlib import Path

import psutil
import pytest
import torch

import pivotmt
from pivotmt.bulk import drafting, sharing, streams
from pivotmt.errors import InputError
from pivotmt.parallel.forks import forked
from pivotmt.tensors.memory import budget_bytes
from pivotmt.translator import shares
from tests.experiment import toy

LINES = list("abcdef")
logger = logging.getLogger("pivotmt.test")


@pytest.fixture
def on_three_cores(model, monkeypatch):
    monkeypatch.setattr(shares, "SMALLEST_SHARE", 1)
    monkeypatch.setattr(threading, "active_count", lambda: 1)  # other tests leave idle threads
    torch.set_num_threads(3)
    children = set(psutil.Process().children())
    yield model.on_every_core
    assert set(psutil.Process().children()) <= children
    assert torch.get_num_threads() == 3


def test_shares_and_their_warnings_come_in_order(on_three_cores, caplog):
    def work(lines, before):
        logger.warning("from line %d", before)
        return [(line, os.getpid(), torch.get_num_threads(), budget_bytes(torch.device("cpu"))) for line in lines]

    lines, processes, threads, budgets = zip(*on_three_cores(work)(LINES, 10), strict=True)
    assert (list(lines), len(set(processes)), set(threads)) == (LINES, 3, {1})
    assert 3 * max(budgets) <= budget_bytes(torch.device("cpu"))
    assert caplog.messages == ["from line 10", "from line 12", "from line 14"]


def test_a_model_translates_the_same_in_shares(on_three_cores, model):
    def work(lines, _):
        return [(os.getpid(), each) for each in model.explain(lines)]

    lines = toy.sentences("fr", 9, 1)
    processes, found = zip(*on_three_cores(work)(lines, 0), strict=True)
    assert len(set(processes)) == 3
    assert list(found) == model.explain(lines)


def test_python_shares_a_large_batch_too(on_three_cores, model, monkeypatch):
    lines, forks, fork, thresholds = toy.sentences("fr", 9, 1), [], os.fork, gc.get_threshold()
    monkeypatch.setattr(os, "fork", lambda: forks.append(1) or fork())
    assert model.translate(lines) == [each.text for each in model.explain(lines)]
    assert (len(forks), gc.get_threshold()) == (2, thresholds)


def test_the_thread_that_reads_a_pipe_prevents_no_fork(monkeypatch):
    done, before = threading.Event(), threading.active_count()
    monkeypatch.setattr(threading, "active_count", lambda: len(threading.enumerate()) - before + 1)

    def lines():
        yield "first"
        done.wait()

    assert next(streams._Arrivals(1, 100).chunks(lines())) == ["first"]
    with forked(os.getpid) as process:
        done.set()
        assert process() != os.getpid()


def test_the_first_error_is_raised(on_three_cores):
    def work(lines, before):
        if before:
            raise InputError("bad", place="text", line=before + 1)
        return lines

    with pytest.raises(InputError, match="text, line 3: bad"):
        on_three_cores(work)(LINES, 0)


def test_an_interrupt_ends_the_children(on_three_cores):
    def work(lines, before):
        return signal.pause() if before else signal.raise_signal(signal.SIGINT)

    with pytest.raises(KeyboardInterrupt):
        on_three_cores(work)(LINES, 0)


def test_the_parent_does_the_share_of_a_killed_child(on_three_cores):
    parent = os.getpid()

    def work(lines, _):
        return lines if os.getpid() == parent else signal.raise_signal(signal.SIGKILL)

    assert on_three_cores(work)(LINES, 0) == LINES


def test_the_parent_works_alone_if_it_may_not_fork(on_three_cores, monkeypatch):
    def refuse():
        raise BlockingIOError

    monkeypatch.setattr(os, "fork", refuse)
    assert on_three_cores(lambda lines, _: lines)(LINES, 0) == LINES


def test_a_child_holds_no_locked_file(on_three_cores, tmp_path):
    with (tmp_path / "lock").open("w") as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        with forked(lambda: Path(f"/proc/self/fd/{file.fileno()}").resolve()) as held:
            assert held() == Path(os.devnull)


def test_another_library_warns_into_the_parents_log(on_three_cores, tmp_path, monkeypatch):
    def work():
        with (tmp_path / "model").open("w"):
            logging.getLogger("library").warning("careful")
        return os.getpid()

    with contextlib.closing(logging.FileHandler(tmp_path / "log")) as log:
        monkeypatch.setattr(logging.root, "handlers", [log])
        with forked(work) as process:
            assert process() != os.getpid()
    assert ((tmp_path / "log").read_text(), (tmp_path / "model").read_text()) == ("careful\n", "")


def test_a_users_class_stays_in_its_process(on_three_cores, model):
    own = copy.copy(model)
    object.__setattr__(own, "__class__", type("Own", (type(model),), {"__module__": "program"}))
    work = own.on_every_core(lambda lines, _: [os.getpid() for _ in lines])
    assert set(work(LINES, 0)) == {os.getpid()}


def test_no_fork_beside_another_thread():
    done = threading.Event()
    (thread := threading.Thread(target=done.wait)).start()
    with forked(os.getpid) as process:
        done.set()
        assert process() == os.getpid()
    thread.join()


def test_a_gpu_has_two_shares_in_hand_and_translates_the_same(model_folder, device, monkeypatch):
    if device.type == "cpu":
        pytest.skip("the CPU's shares go to processes")
    model, lines = pivotmt.load(model_folder, device), toy.sentences("fr", 12, 1)
    monkeypatch.setattr(shares, "SMALLEST_SHARE", 1)
    monkeypatch.setattr(shares, "GPU_SHARE", sum(map(len, lines)) // 3)
    both = threading.Barrier(2, timeout=60)

    def work(own, before):
        both.wait()
        return list(enumerate(model.translate(own), before))

    assert model.on_every_core(work)(lines, 5) == list(enumerate(model.translate(lines), 5))


def test_each_rank_and_a_gpu_get_whole_chunks(device, monkeypatch):
    alone = sharing.bulk_scale(device)
    monkeypatch.setattr(sharing.ranks, "rank_count", lambda: 3)
    assert (alone > 1, sharing.bulk_scale(device)) == (device.type == "cuda", 3 * alone)


@pytest.mark.parametrize("child_dies", [False, True])
def test_each_process_reads_and_writes_its_own_documents(on_three_cores, model, tmp_path, monkeypatch, child_dies):
    lines, parent, write = toy.sentences("fr", 12, 1), os.getpid(), drafting._write
    (folder := tmp_path / "in").mkdir()
    for number, line in enumerate(lines):
        (folder / f"{number:02}.txt").write_text(line)
    (folder / "z.txt").write_bytes(b"\xff\xff")

    def noted(*arguments):
        write(*arguments)
        (tmp_path / f"{os.getpid()}.pid").touch()
        if child_dies and os.getpid() != parent:
            signal.raise_signal(signal.SIGKILL)

    monkeypatch.setattr(drafting, "_write", noted)
    report = pivotmt.translate_folder(model, folder, tmp_path / "out")
    assert (report.translated, list(report.failures), len(list(tmp_path.glob("*.pid")))) == (12, ["z.txt"], 3)
    assert [path.read_text().strip() for path in sorted(tmp_path.glob("out/*.txt"))] == model.translate(lines)


def test_the_cores_share_the_segments_of_one_large_document(on_three_cores, model, tmp_path, monkeypatch):
    (folder := tmp_path / "in").mkdir()
    (folder / "book.txt").write_text("\n\n".join(toy.sentences("fr", 30, 1)))
    forks, fork = [], os.fork
    monkeypatch.setattr(os, "fork", lambda: forks.append(1) or fork())
    assert (pivotmt.translate_folder(model, folder, tmp_path / "out").translated, len(forks)) == (1, 2)
