"""A command under torchrun: joining the other ranks, speaking with one voice, and ending when one of them is gone."""

import contextlib
import datetime
import os
import select
import signal
import socket
import sys
import threading
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, NoReturn

from pivotmt.cli import process

if TYPE_CHECKING:
    from torch.distributed import Store

_FAILED = 1
_RESUME = "run the same command again to resume"
_MOST_SILENT_SECONDS = 300  # a killed process is noticed at once; this is for a machine that vanishes


def _is_first() -> bool:
    return os.environ["RANK"] == "0"


@contextlib.contextmanager
def silence() -> Iterator[None]:
    with open(os.devnull, "w", encoding="utf-8") as nowhere:  # noqa: PTH123, SIM117
        with contextlib.redirect_stdout(nowhere), contextlib.redirect_stderr(nowhere):
            yield


def _forget_default_threads() -> bool:
    """Undo torchrun's one thread for each rank, which leaves cores idle. Says whether the count is open."""
    if os.environ.get("OMP_NUM_THREADS") == "1":
        del os.environ["OMP_NUM_THREADS"]
    return "OMP_NUM_THREADS" not in os.environ


def run_on_first(command: Callable[[], int]) -> int:
    """Run a command that shares no work on the first rank, which has the machine to itself."""
    if not _is_first():
        return 0
    _forget_default_threads()
    os.environ["LOCAL_WORLD_SIZE"] = "1"
    return command()


def run_together(command: Callable[[Callable[[str], object]], int]) -> int:
    """Run a command on all ranks. It is given the function with which to complain, and returns an exit status."""
    neighbours, count = int(os.environ["LOCAL_WORLD_SIZE"]), int(os.environ["WORLD_SIZE"])
    if neighbours == count and sys.platform == "linux":
        os.environ.setdefault("GLOO_SOCKET_IFNAME", "lo")  # nothing needs to leave the machine
    os.environ.setdefault("TORCH_CPP_LOG_LEVEL", "ERROR")  # or each closed connection prints a stack
    threads_are_open = _forget_default_threads()
    with process.long_import():
        import torch

        from pivotmt.parallel import ranks
    if threads_are_open:
        torch.set_num_threads(max(torch.get_num_threads() // neighbours, 1))
    company = _Company(int(os.environ["RANK"]), count)
    try:
        with contextlib.nullcontext() if _is_first() else silence():
            company.join()
            if status := command(company.claim):
                company.claim()  # so that nobody mourns a rank that left on Ctrl-C or a closed pipe
            else:
                ranks.gather(None)  # none leaves while another may still need it
            return status
    except ranks.RankLost as error:
        company.claim(f"lost touch with another rank ({_gist(error)}); {_RESUME}")
    except Exception:
        if company.claim():
            raise
    return _FAILED


def _gist(error: BaseException) -> str:
    """The cause in a message of gloo or NCCL, without the place in their source and the advice."""
    return str(error).partition("\n")[0].split("] ", 1)[-1].split(". ")[0]


def _connect() -> "Store":
    from torch import distributed

    store, _, _ = next(distributed.rendezvous("env://", timeout=datetime.timedelta(seconds=_MOST_SILENT_SECONDS)))
    return distributed.PrefixStore(f"pivotmt-{os.environ['TORCHELASTIC_RESTART_COUNT']}", store)


class _Company:
    """What the ranks tell each other through torchrun's store, which works even while they are out of step."""

    def __init__(self, rank: int, count: int) -> None:
        self.rank, self.count, self.stderr = rank, count, sys.stderr
        self.speaking, self.claimed = threading.RLock(), False
        self.store = _connect()

    def join(self) -> None:
        from pivotmt.parallel import ranks

        signals, sender = socket.socketpair()
        sender.setblocking(False)
        # A handler would have to wait for the main thread, which may be deep in torch.
        signal.signal(signal.SIGTERM, lambda *_: None)
        signal.set_wakeup_fd(sender.detach())
        threading.Thread(target=self._watch, args=(signals,), daemon=True).start()
        stdout = os.dup(1)
        os.dup2(2, 1)  # some versions of gloo greet on standard output
        try:
            ranks.join(_connect(), self.rank, self.count)  # it would block a connection that the watch shared
        finally:
            os.dup2(stdout, 1)
            os.close(stdout)

    def _ended(self, seconds: float) -> bool:
        """Wait for a rank to say why the job ends."""
        with contextlib.suppress(RuntimeError):
            self.store.wait(["ended"], datetime.timedelta(seconds=seconds))
            return True
        return False

    def claim(self, message: str | None = None) -> bool:
        """Whether this rank is the one to say why the job ends. The first has a head start, to finish its log."""
        with self.speaking:
            if self.claimed:
                return False
            self.claimed = True
            try:
                won = not (self.rank and self._ended(0.5)) and self.store.add("claims", 1) == 1
            except RuntimeError:  # the store has gone with torchrun
                won = os.environ["LOCAL_RANK"] == "0"
            if not won:
                self._ended(5)  # leaving now would make torchrun stop the speaker
                return False
            if message:
                print(f"pivotmt: error: {message}", file=self.stderr, flush=True)
            with contextlib.suppress(RuntimeError):
                self.store.set("ended", "")
            return True

    def _watch(self, signals: socket.socket) -> NoReturn:
        try:
            self.claim(self._wait_for_trouble(signals))
        except RuntimeError:
            self.claim(f"lost touch with torchrun; {_RESUME}")
        threading.Event().wait(1)  # the main thread may be tidying up, or printing a traceback
        os._exit(_FAILED)

    def _wait_for_trouble(self, signals: socket.socket) -> str | None:
        """Wait for a reason to end, taking the next rank's pulse. Silence counts our own beats, so all may pause."""
        watched, pulse, silent = (self.rank + 1) % self.count, 0, 0
        while silent < _MOST_SILENT_SECONDS:
            if select.select([signals], [], [], 1)[0] and signal.SIGTERM in signals.recv(64):
                return f"torchrun stopped the job, because a rank died or it was told to; {_RESUME}"
            if self.store.check(["ended"]):
                return None
            self.store.add(f"pulse-{self.rank}", 1)
            before, pulse = pulse, self.store.add(f"pulse-{watched}", 0)
            silent = silent + 1 if pulse == before else 0
        return f"rank {watched} has been silent for {_MOST_SILENT_SECONDS} seconds; {_RESUME}"
