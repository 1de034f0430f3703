"""Settings of the whole process, which a command may change and a library may not."""

import atexit
import contextlib
import ctypes
import gc
import io
import logging
import os
import signal
import sys
from collections.abc import Callable, Iterator
from typing import NoReturn

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD, _M_ARENA_MAX = -1, -3, -8  # from glibc's malloc.h
_MEGABYTE = 1 << 20


def _keep_freed_memory() -> None:
    """Make glibc keep large freed blocks, whose pages the kernel would have to zero again for the next tensor."""
    if sys.platform != "linux" or "MALLOC_MMAP_THRESHOLD_" in os.environ:
        return
    libc = ctypes.CDLL(None)
    if hasattr(libc, "gnu_get_libc_version"):
        libc.mallopt(_M_MMAP_THRESHOLD, 1024 * _MEGABYTE)
        libc.mallopt(_M_TRIM_THRESHOLD, 2047 * _MEGABYTE)
        libc.mallopt(_M_ARENA_MAX, 1)  # or what one worker has freed is no use to the next


@ctypes.CFUNCTYPE(None, ctypes.c_int)
def _stop_on_lost_pages(_: int) -> None:
    """Handles SIGBUS, as `signal.signal` cannot: its handlers wait for the faulting instruction to end."""
    cause = "a model's file was written over, as by cp, or became unreadable while it was in use"
    os.write(2, f"pivotmt: error: {cause}; run the command again\n".encode())
    os._exit(2)


def prepare() -> None:
    _keep_freed_memory()
    if sys.platform != "win32":
        ctypes.CDLL(None).signal(signal.SIGBUS, _stop_on_lost_pages)
    # torch's idle threads would spin on the cores that our workers need
    os.environ.setdefault("GOMP_SPINCOUNT", "2000")
    gc.set_threshold(50_000)  # a corpus is millions of lists and strings, none of them in a cycle
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", errors="surrogateescape", newline="\n")
    if isinstance(sys.stderr, io.TextIOWrapper):
        sys.stderr.reconfigure(encoding="utf-8", errors="backslashreplace")


@contextlib.contextmanager
def long_import() -> Iterator[None]:
    """Keep the garbage collector from scanning what an import makes, both now and later."""
    modules = len(sys.modules)
    gc.disable()
    try:
        yield
    finally:
        if len(sys.modules) > modules:
            gc.freeze()
        gc.enable()


class _LogFormat(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        return ("warning: " if record.levelno >= logging.WARNING else "") + record.getMessage()


@contextlib.contextmanager
def logging_to_stderr(quiet: bool) -> Iterator[None]:
    logger, handler = logging.getLogger("pivotmt"), logging.StreamHandler(sys.stderr)
    handler.setFormatter(_LogFormat())
    handlers, level = logger.handlers, logger.level
    logger.handlers = [handler]
    logger.setLevel(logging.WARNING if quiet else logging.INFO)
    try:
        yield
    finally:
        logger.handlers = handlers
        logger.setLevel(level)


def _leave(status: int) -> NoReturn:
    for stream in (sys.stdout, sys.stderr):
        with contextlib.suppress(OSError):  # a closed pipe or a full disk has been dealt with already
            stream.flush()
    os._exit(status)


def run_and_exit(command: Callable[[], int]) -> NoReturn:
    """Exit in the usual order, but without taking torch's modules apart at the end.

    Exit handlers run in reverse, after threads have ended, so a launcher has stopped its workers before ours runs.
    """
    status = 1  # stands if the command ends in a traceback
    atexit.register(lambda: _leave(status))
    prepare()
    status = command()
    sys.exit(status)
