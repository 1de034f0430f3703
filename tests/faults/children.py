"""Commands in forked processes, which can be killed or starved and need not import torch again."""

import itertools
import os
import resource
import signal
import sys
import traceback
import warnings
from dataclasses import dataclass

import psutil

from pivotmt.cli.main import run_command

_CHANGES = ("os.rename", "os.remove", "os.link", "os.mkdir", "os.rmdir")


@dataclass
class Outcome:
    status: int  # negative for a signal
    err: str


def in_child(work, seconds=120):
    """`work` returns the exit status. A hang ends in SIGPROF, after that much CPU time."""
    reading, writing = os.pipe()
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", DeprecationWarning)  # other tests have left idle threads
        child = os.fork()
    if not child:
        status = 1
        try:
            signal.setitimer(signal.ITIMER_PROF, seconds)
            signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job starts with it ignored
            signal.signal(signal.SIGALRM, signal.SIG_DFL)
            signal.alarm(10 * seconds)  # or in SIGALRM, if it only waits
            resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
            sys.stdout, sys.stderr = open(os.devnull, "w"), open(writing, "w", buffering=1)  # noqa: PTH123, SIM115
            status = work()
        except BaseException:
            traceback.print_exc()
        finally:
            os._exit(status)
    os.close(writing)
    with open(reading) as pipe:  # noqa: PTH123
        err = pipe.read()
    return Outcome(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]), err)


def command(arguments, fault=lambda: None):
    def work():
        fault()
        return run_command([*arguments, "--device", "cpu", "--threads", "1", "--quiet"])

    return in_child(work)


def on_each_change(act):
    """Calls `act` with a running count before a file or folder is made, renamed or removed."""
    numbers = itertools.count()

    def hook(event, details):
        if event in _CHANGES or (event == "open" and details[2] & (os.O_WRONLY | os.O_RDWR)):
            act(next(numbers))

    sys.dont_write_bytecode = True
    sys.addaudithook(hook)


def killed_at(change, how=signal.SIGKILL):
    return lambda: on_each_change(lambda number: number == change and signal.raise_signal(how))


def disk_full_at(size, kill=False):
    """No file can grow past `size`. With `kill`, the process dies in the middle of that write."""

    def fault():
        signal.signal(signal.SIGXFSZ, signal.SIG_DFL if kill else signal.SIG_IGN)
        sys.dont_write_bytecode = True
        resource.setrlimit(resource.RLIMIT_FSIZE, (size, size))

    return fault


def limit_memory(megabytes):
    """To that much more than the process has now."""
    size = psutil.Process().memory_info().vms + (megabytes << 20)
    resource.setrlimit(resource.RLIMIT_AS, (size, size))
