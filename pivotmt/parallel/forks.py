"""Work in a forked copy of this process, which shares its memory but not its GIL.

A child only saves time. If there can be none, or it fails in any way, the parent does the work when it wants the
result. So errors are raised as they would be without it, and the work must change nothing but caches, or
files that it writes afresh.
"""

import contextlib
import ctypes
import gc
import logging
import logging.handlers
import os
import pickle
import queue
import signal
import sys
import threading
import warnings
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NoReturn, TypeVar

Result = TypeVar("Result")

_PR_SET_PDEATHSIG = 1  # from Linux's prctl.h


class Bystander(threading.Thread):
    """A thread whose locks no child needs, so that a fork beside it is safe."""


def can_fork() -> bool:
    """Whether a fork is safe now.

    Another thread may hold a lock that the child would wait for, and macOS's libraries do not survive a fork.
    """
    threads = threading.active_count()  # first, so that a bystander that ends now hides no other thread
    bystanders = sum(isinstance(thread, Bystander) for thread in threading.enumerate())
    return sys.platform == "linux" and threads - bystanders <= 1


@contextlib.contextmanager
def forked(work: Callable[[], Result]) -> Iterator[Callable[[], Result]]:
    """Start `work`, and give a function that waits for its result and logs its warnings. The block ends the child."""
    with contextlib.ExitStack() as stack:
        if not can_fork():
            yield work
            return
        reading, writing = os.pipe()
        pipe = stack.enter_context(os.fdopen(reading, "rb"))
        # Ctrl-C waits until the child is sure to be ended. The child itself never sees it.
        signals = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
        try:
            with contextlib.suppress(OSError), warnings.catch_warnings():  # such as a limit on processes
                warnings.simplefilter("ignore", DeprecationWarning)  # about OpenMP's idle threads
                if not (child := os.fork()):
                    _answer(work, writing)
                stack.callback(_end, child)
        finally:
            os.close(writing)
            signal.pthread_sigmask(signal.SIG_SETMASK, signals)

        def result() -> Result:
            try:
                value, records = pickle.loads(pipe.read())
            except (EOFError, pickle.UnpicklingError):
                pass
            else:
                for record in records:
                    logging.getLogger(record.name).handle(record)
                return value
            return work()

        yield result


def _answer(work: Callable[[], object], writing: int) -> NoReturn:
    """The child's whole life. It must not return into the parent's code, nor keep the parent's files locked."""
    try:
        gc.freeze()  # a collection would copy every page that has an object
        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
        _let_go_of_files(but=writing)
        records: queue.SimpleQueue[logging.LogRecord] = queue.SimpleQueue()
        logger = logging.getLogger("pivotmt")
        logger.handlers, logger.propagate = [logging.handlers.QueueHandler(records)], False
        logging.root.handlers = logger.handlers  # for the warnings of other libraries
        logger.setLevel(max(logger.getEffectiveLevel(), logging.WARNING))  # the parent alone shows progress
        with os.fdopen(writing, "wb") as pipe:
            pickle.dump((work(), [records.get() for _ in range(records.qsize())]), pipe, pickle.HIGHEST_PROTOCOL)
    finally:
        os._exit(0)


def _let_go_of_files(but: int) -> None:
    """Make the parent's open files unusable. If they were closed, its objects would write into the child's new ones."""
    unusable = os.open(os.devnull, os.O_PATH)
    for number in [int(link.name) for link in Path("/proc/self/fd").iterdir()]:
        if number > 2 and number not in (but, unusable):
            os.dup2(unusable, number)


def _end(child: int) -> None:
    with contextlib.suppress(ProcessLookupError, ChildProcessError):  # where SIGCHLD is ignored, it may be gone
        os.kill(child, signal.SIGKILL)
        os.waitpid(child, 0)
